package drift

import (
	"context"
	"maps"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

var everything = []string{grants.All}

// namesByID has the clusters that have answered at some time.
func (s *Service) namesByID() map[string][]string {
	names := map[string][]string{}
	for _, c := range s.clusters.List(service.Operator()) {
		if c.ID != "" {
			names[c.ID] = append(names[c.ID], c.Name)
		}
	}
	return names
}

// registryName is the first of a cluster's names that has a registry.
func (s *Service) registryName(id string) string {
	names := s.namesByID()[id]
	if i := slices.IndexFunc(names, s.clusters.HasRegistry); i >= 0 {
		return names[i]
	}
	return ""
}

func (s *Service) deployments(ctx context.Context, id string) ([]store.Change, error) {
	all, err := s.db.Deployments(ctx)
	return slices.DeleteFunc(all, func(d store.Change) bool { return d.ClusterID != id }), err
}

// revisionOn is a revision under one name of a cluster, which decides the entries that hold.
type revisionOn struct {
	store.RevisionID
	cluster string
}

// applied parses only the revisions that the checker hasn't seen, and leaves it with those that are applied now.
func (s *Service) applied(ctx context.Context, id string, c *checker) (applied plan.Applied, err error) {
	deployments, err := s.deployments(ctx, id)
	if err != nil {
		return applied, err
	}
	s.mu.Lock()
	seen, current := c.disabled, map[revisionOn][]plan.Claim{}
	s.mu.Unlock()
	for _, d := range deployments {
		key := revisionOn{store.RevisionID{SpecID: d.SpecID, Number: d.Revision}, d.Cluster}
		disabled, known := seen[key]
		if !known {
			if disabled, err = s.disabledIn(ctx, key); err != nil {
				return applied, err
			}
		}
		current[key] = disabled
		for _, claim := range disabled {
			claim.Spec = d.Spec
			applied.Disabled = append(applied.Disabled, claim)
		}
	}
	s.mu.Lock()
	c.disabled = current
	s.mu.Unlock()
	applied.Claims, err = s.db.Claims(ctx, id)
	return applied, err
}

func (s *Service) disabledIn(ctx context.Context, revision revisionOn) ([]plan.Claim, error) {
	text, err := s.specs.Text(ctx, store.Revision{SpecID: revision.SpecID, Number: revision.Number})
	if err != nil {
		return nil, err
	}
	parsed, _, err := s.specs.Parse(ctx, text)
	if err != nil {
		return nil, err
	}
	return plan.DisabledIn("", parsed.For(revision.cluster)), nil
}

// copies lists the topics that streams write on a cluster.
func (s *Service) copies(ctx context.Context, id string) (map[string]bool, error) {
	streams, err := s.db.Streams(ctx)
	copies := map[string]bool{}
	for _, stream := range streams {
		if stream.DestinationID != id {
			continue
		}
		topics, err := s.db.StreamTopics(ctx, stream.ID)
		if err != nil {
			return nil, err
		}
		for _, topic := range topics {
			copies[topic.Copy] = true
		}
	}
	return copies, err
}

// read asks under one name of a cluster, and under the others only for what that one's login doesn't get.
func (s *Service) read(ctx context.Context, id string, scope kafka.Scope) (state *kafka.State, err error) {
	var connected, others []string
	for _, c := range s.clusters.List(service.Operator()) {
		if c.ID == id && c.Status == kafka.Connected {
			connected = append(connected, c.Name)
		} else if c.ID == id {
			others = append(others, c.Name)
		}
	}
	err = service.Errorf(service.Unavailable, "no name stands for cluster %s any more", id)
	for i, name := range slices.Concat(connected, others) {
		more, unreachable := s.clusters.Read(ctx, name, scope)
		if unreachable != nil && i == 0 {
			err = unreachable
		}
		if unreachable != nil || more.ClusterID != id {
			continue
		}
		state = completed(state, more, scope)
		unread := plan.UnreadIn(state, scope)
		if !unread.Any() {
			break
		}
		scope = kafka.Scope{Topics: unread.Topics, ACLs: unread.ACLs != "", Quotas: unread.Quotas != ""}
	}
	if state != nil {
		return state, ctx.Err()
	}
	return nil, err
}

// completed is a state with what another read got of a scope.
func completed(first, more *kafka.State, scope kafka.Scope) *kafka.State {
	if first == nil {
		return more
	}
	state := *first
	state.Topics, state.Denied = maps.Clone(first.Topics), more.Denied
	for _, name := range scope.Topics {
		if delete(state.Topics, name); !more.Absent[name] {
			state.Topics[name] = more.Topics[name]
		}
	}
	if scope.ACLs {
		state.ACLs, state.ACLAccess = more.ACLs, more.ACLAccess
	}
	if scope.Quotas {
		state.Quotas, state.QuotaAccess = more.Quotas, more.QuotaAccess
	}
	return &state
}
