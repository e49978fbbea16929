package clusters

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
)

// List describes the clusters that the actor has a grant on, as they were last seen, without contacting any.
func (s *Service) List(actor service.Actor) []kafka.Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	var described []kafka.Cluster
	for _, m := range s.members {
		if actor.Rights.Sees(m.Name) {
			described = append(described, s.describe(actor, m))
		}
	}
	return described
}

// describe is for a caller who holds mu.
func (s *Service) describe(actor service.Actor, m *member) kafka.Cluster {
	id := s.ids[m.Name]
	rules := s.rules(m.Name, id)
	c := kafka.Cluster{
		Name: m.Name, InFile: m.inFile, ID: id, Approvals: rules.Approvals, Emergency: rules.Emergency,
		Aliases: slices.DeleteFunc(s.namesOf(id, m.Name), func(name string) bool { return !actor.Rights.Sees(name) }),
		Status:  m.status, Problem: m.problem, AnswersAs: m.answersAs, CheckedAt: m.checkedAt,
	}
	if m.client != nil {
		c.Servers, c.Protocol, c.Principal, c.Ignored = m.Settings.Servers, m.Settings.Protocol(), m.Settings.Principal(), m.Settings.Ignored
	}
	c.Registry = s.registries[m.Name].describe()
	for _, login := range m.logins() {
		c.Logins = append(c.Logins, login.describeLogin(id))
	}
	if c.Status == kafka.OtherCluster && c.AnswersAs == id {
		// It has just been confirmed.
		c.Status, c.Problem = kafka.NotChecked, ""
	}
	if actor.RequireAdmin() == nil {
		c.LowerBy, c.LowerTo = m.stored.LowerBy, m.stored.LowerTo
		if former := s.strictestFormer(id); former.Approvals > m.Approvals && former.Approvals == c.Approvals {
			c.FormerName = former.Name
		}
	}
	return c
}

// Overview is a cluster's page. Contents is nil if the cluster can't be read; its status then says why.
type Overview struct {
	Cluster  kafka.Cluster
	Contents *kafka.Contents
}

// overviewAge is how long an overview reuses what was learned of a cluster.
const overviewAge = 2 * time.Second

// Overview contacts a cluster, unless that was done a moment ago.
func (s *Service) Overview(ctx context.Context, actor service.Actor, name string) (Overview, error) {
	return s.overview(ctx, actor, name, func() (*kafka.Contents, error) {
		state, err := s.ReadWithin(ctx, name, kafka.Scope{ACLs: true}, overviewAge)
		if err != nil {
			return nil, err
		}
		contents := s.contents(actor, name, state)
		if contents.Topics, err = s.listedTopics(ctx, actor, name, state); err != nil {
			return nil, err
		}
		return contents, nil
	})
}

// Glance is Overview without the topics, for a page that has those from a snapshot. It stays quick on a huge cluster.
func (s *Service) Glance(ctx context.Context, actor service.Actor, name string) (Overview, error) {
	return s.overview(ctx, actor, name, func() (*kafka.Contents, error) {
		state, err := s.recentAccess(ctx, name, overviewAge)
		if err != nil {
			return nil, err
		}
		return s.contents(actor, name, state), nil
	})
}

func (s *Service) overview(ctx context.Context, actor service.Actor, name string, read func() (*kafka.Contents, error)) (Overview, error) {
	if err := s.Require(actor, name); err != nil {
		return Overview{}, err
	}
	const loginPatience = 3 * time.Second
	var probing sync.WaitGroup
	probing.Go(func() {
		// A login that hangs doesn't hold the page up: Watch finds it out.
		ctx, cancel := context.WithTimeout(ctx, loginPatience)
		defer cancel()
		s.probeLogins(ctx, name, overviewAge)
	})
	contents, err := read()
	probing.Wait()
	if err != nil && !service.Is(err, service.Unavailable) {
		return Overview{}, err
	}
	c, err := s.standing(actor, name)
	return Overview{Cluster: c.Cluster, Contents: contents}, err
}

// recentAccess waits for a read within maxAge, unless the cluster has so many ACLs that a page shouldn't: those are read behind it.
func (s *Service) recentAccess(ctx context.Context, name string, maxAge time.Duration) (*kafka.State, error) {
	const manyACLs, maxAgeOfMany = 5000, 10 * time.Minute
	last, pace, _ := s.access.look(name)
	since, patience := later(time.Now().Add(-maxAge), pace.written), refreshPatience
	switch {
	case last.Value == nil && last.Err == nil:
		patience = longestRead
	case last.Err == nil && len(last.Value.ACLs) > manyACLs:
		since = time.Now().Add(-maxAgeOfMany)
	}
	snapshot, err := s.access.await(ctx, name, since, patience)
	return snapshot.Value, cmp.Or(err, snapshot.Err)
}

// readAccess also records what it learns in the cluster's status, such as that the login may not list ACLs.
func (s *Service) readAccess(ctx context.Context, client *cluster.Client) (*kafka.State, error) {
	state, err := client.ReadAccess(ctx)
	for _, m := range s.all() {
		if m.client == client {
			err = s.observe(ctx, m, state, err)
		}
	}
	return state, err
}

// contents is the part of a state that the actor's grants cover, without the topics.
func (s *Service) contents(actor service.Actor, name string, state *kafka.State) *kafka.Contents {
	covered := actor.Rights.On(grants.Viewer, name)
	contents := &kafka.Contents{Brokers: state.Brokers, ACLAccess: state.ACLAccess, Partial: !covered.Cover(grants.All)}
	contents.Authorizer, contents.Disagreements = s.authorizerFor(actor, name, state)
	if !contents.Partial {
		contents.Bindings = len(state.ACLs)
		return contents
	}
	for acl := range state.ACLs {
		if covered.Cover(grants.NameOf(acl.Resource)) {
			contents.Bindings++
		}
	}
	return contents
}

func (s *Service) listedTopics(ctx context.Context, actor service.Actor, name string, state *kafka.State) ([]kafka.ListedTopic, error) {
	owners, err := s.db.TopicOwners(ctx, state.ClusterID)
	if err != nil {
		return nil, err
	}
	known, err := actor.KnownSpecs(ctx, s.db.Reader)
	if err != nil {
		return nil, err
	}
	names := actor.Rights.On(grants.Viewer, name).Sorted(slices.Collect(maps.Keys(state.Topics)))
	topics := make([]kafka.ListedTopic, len(names))
	for i, name := range names {
		topics[i] = kafka.ListedTopic{Topic: state.Topics[name], Managed: len(owners[name]) > 0, Owners: known.Among(owners[name])}
	}
	return topics, nil
}
