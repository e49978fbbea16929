package access

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/kafka/whocan"
)

const (
	// afresh is for answers: a script creates an ACL, and asks straight away.
	afresh time.Duration = 0
	// listAge is how long lists reuse a read, so that paging through a large cluster doesn't read it each time.
	listAge = 10 * time.Second
)

// catalogs keeps the last index of each cluster.
type catalogs struct {
	mu     sync.Mutex
	byName map[string]*lastCatalog
}

// lastCatalog is locked while the next is made, so that people who ask at once don't each make one.
type lastCatalog struct {
	sync.Mutex
	*whocan.Catalog
}

// of also forgets the clusters that have been removed.
func (c *catalogs) of(cluster string, names []string) *lastCatalog {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]*lastCatalog{}
	}
	maps.DeleteFunc(c.byName, func(name string, _ *lastCatalog) bool { return !slices.Contains(names, name) })
	if c.byName[cluster] == nil {
		c.byName[cluster] = &lastCatalog{}
	}
	return c.byName[cluster]
}

// index also reports whether the bindings or the settings are others than last time.
func (l *lastCatalog) index(state *kafka.State, settings kafka.Authorizer) (_ *whocan.Catalog, moved bool) {
	l.Lock()
	defer l.Unlock()
	earlier := l.Catalog
	l.Catalog = whocan.New(state, settings, earlier)
	return l.Catalog, earlier != nil && earlier.Index != l.Index
}

// loaded is a cluster as one person sees it. Its State and Index are whole.
type loaded struct {
	whocan.View
	cluster string
	actor   service.Actor
}

// deniedError is a cluster that answers, but doesn't let the console list ACLs.
type deniedError struct{ error }

func (e deniedError) Unwrap() error { return e.error }

// IsDenied tells a cluster that forbids listing its ACLs from one that can't be reached. Both are Unavailable.
func IsDenied(err error) bool {
	return errors.As(err, new(deniedError))
}

// load is for anyone with a grant on the cluster. One with no authorizer loads, and has no bindings.
func (s *Service) load(ctx context.Context, actor service.Actor, cluster string, maxAge time.Duration) (*loaded, error) {
	if err := s.clusters.Require(actor, cluster); err != nil {
		return nil, err
	}
	state, err := s.clusters.ReadWithin(ctx, cluster, kafka.Scope{ACLs: true}, maxAge)
	if err != nil {
		return nil, err
	}
	l, moved, err := s.view(actor, cluster, state)
	if moved {
		// A list must not contradict an answer.
		s.clusters.NewEdition(cluster)
	}
	return l, err
}

// loadList keeps a large cluster's state longer for pages, which show its age and offer to read it again.
func (s *Service) loadList(ctx context.Context, actor service.Actor, cluster string) (*loaded, error) {
	if actor.Via != service.ViaBrowser {
		return s.load(ctx, actor, cluster, listAge)
	}
	if err := s.clusters.Require(actor, cluster); err != nil {
		return nil, err
	}
	state, err := s.largeStates.Get(ctx, s.clusters.Edition(cluster), func() (*kafka.State, bool, error) {
		state, err := s.clusters.ReadWithin(ctx, cluster, kafka.Scope{ACLs: true}, listAge)
		// A refusal's page says to allow the login and reload.
		return state, err == nil && clusters.IsLarge(state) && state.ACLAccess != kafka.ACLsDenied, err
	})
	if err != nil {
		return nil, err
	}
	l, _, err := s.view(actor, cluster, state)
	return l, err
}

func (s *Service) view(actor service.Actor, cluster string, state *kafka.State) (_ *loaded, moved bool, _ error) {
	if state.ACLAccess == kafka.ACLsDenied {
		return nil, false, deniedError{service.Errorf(service.Unavailable,
			"%s may not list the ACLs of %s; that takes describe on the cluster", kafka.Visible(state.Principal), cluster)}
	}
	catalog, moved := s.catalogs.of(cluster, s.clusters.Names()).index(state, s.clusters.Authorizer(cluster, state))
	return &loaded{catalog.For(actor.Rights.On(grants.Viewer, cluster)), cluster, actor}, moved, nil
}

// loadFor takes grants on all the names in an inquiry.
func (s *Service) loadFor(ctx context.Context, actor service.Actor, cluster string, inquiry Inquiry, maxAge time.Duration) (*loaded, error) {
	for _, question := range inquiry.Questions() {
		if err := s.mayAskAbout(ctx, actor, cluster, question.Resource()); err != nil {
			return nil, err
		}
	}
	return s.load(ctx, actor, cluster, maxAge)
}

// Refresh reads a cluster again, for the lists that follow.
func (s *Service) Refresh(ctx context.Context, actor service.Actor, cluster string) error {
	if err := s.clusters.Require(actor, cluster); err != nil {
		return err
	}
	defer s.clusters.NewEdition(cluster)
	_, err := s.load(ctx, actor, cluster, afresh)
	return err
}

// mayAskAbout refuses a resource outside the actor's grants, whether it exists or not.
func (s *Service) mayAskAbout(ctx context.Context, actor service.Actor, cluster string, r kafka.Resource) error {
	covered := actor.Rights.On(grants.Viewer, cluster)
	err := s.clusters.Require(actor, cluster)
	if err == nil && !covered.Cover(grants.NameOf(r)) {
		err = service.Errorf(service.Forbidden, "your grants on %s don't cover %s %s; they cover the topics, groups and transactional ids that start with %s",
			cluster, r.Type, usertext.Quote(r.Name), usertext.JoinSome(covered.Prefixes(), 5))
	}
	entry := actor.Entry("access.ask", r.Name)
	entry.Cluster = cluster
	return service.RecordRefusal(ctx, s.db, entry, err)
}
