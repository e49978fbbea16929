package access

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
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
	byName map[string]*whocan.Catalog
}

func (c *catalogs) last(cluster string) *whocan.Catalog {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[cluster]
}

// keep also forgets the clusters that have been removed.
func (c *catalogs) keep(cluster string, catalog *whocan.Catalog, clusters []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]*whocan.Catalog{}
	}
	c.byName[cluster] = catalog
	maps.DeleteFunc(c.byName, func(name string, _ *whocan.Catalog) bool { return !slices.Contains(clusters, name) })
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
	if state.ACLAccess == kafka.ACLsDenied {
		return nil, deniedError{service.Errorf(service.Unavailable,
			"%s may not list the ACLs of %s; that takes describe on the cluster", kafka.Visible(state.Principal), cluster)}
	}
	catalog := whocan.New(state, s.clusters.Authorizer(cluster, state), s.catalogs.last(cluster))
	s.catalogs.keep(cluster, catalog, s.clusters.Names())
	return &loaded{catalog.For(actor.Rights.On(grants.Viewer, cluster)), cluster, actor}, nil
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
