package clusters

import (
	"context"
	"maps"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
)

// Sources reads clusters as the streams that copy from them do: with the read login, where a cluster has one.
// Its methods are otherwise those of the Service. The caller has authorized each.
type Sources struct{ service *Service }

// Sources is for all that is read of a stream's source, since the console's own login may not see its topics.
func (s *Service) Sources() Sources {
	return Sources{s}
}

// Read reads a source afresh.
func (s Sources) Read(ctx context.Context, name string, scope kafka.Scope) (*kafka.State, error) {
	return s.read(name, scope, func(m *member, scope kafka.Scope) (*kafka.State, error) {
		state, err := m.client.Read(ctx, scope)
		return state, s.service.observe(ctx, m, state, err)
	})
}

// Recent is Read for previews.
func (s Sources) Recent(ctx context.Context, name string, scope kafka.Scope) (*kafka.State, error) {
	return s.ReadWithin(ctx, name, scope, recentFor)
}

// ReadWithin reuses a read that is younger than maxAge.
func (s Sources) ReadWithin(ctx context.Context, name string, scope kafka.Scope, maxAge time.Duration) (*kafka.State, error) {
	return s.read(name, scope, func(m *member, scope kafka.Scope) (*kafka.State, error) {
		return s.service.refresh(ctx, m, scope, maxAge)
	})
}

// read asks the console's own login for the configs that the read login is refused, since a consumer's ACLs don't include them.
func (s Sources) read(name string, scope kafka.Scope, with func(*member, kafka.Scope) (*kafka.State, error)) (state *kafka.State, err error) {
	err = s.service.use(name, func(m *member) error {
		if state, err = with(m.source(), scope); err != nil {
			return err
		}
		if err := mustBeLive(name, state.ClusterID); err != nil || m.reader == nil {
			return err
		}
		refused := slices.DeleteFunc(slices.Clone(scope.Topics), func(topic string) bool { return !state.Denied[topic] || state.Topics[topic].Name == "" })
		if len(refused) == 0 {
			return nil
		}
		own, err := with(m, kafka.Scope{Topics: refused})
		if err == nil {
			state = withConfigs(state, own, refused)
		}
		return err
	})
	return state, err
}

func withConfigs(state, from *kafka.State, names []string) *kafka.State {
	filled := *state
	filled.Topics, filled.Denied = maps.Clone(state.Topics), maps.Clone(state.Denied)
	for _, name := range names {
		if topic, other := state.Topics[name], from.Topics[name]; other.Overrides != nil && other.ID == topic.ID {
			topic.Overrides, topic.Inherited = other.Overrides, other.Inherited
			filled.Topics[name] = topic
			delete(filled.Denied, name)
		}
	}
	return &filled
}

// Use lends the client that reads a source. A read has just shown which cluster it leads to.
func (s Sources) Use(name string, work func(*cluster.Client) error) error {
	return s.service.use(name, func(m *member) error { return work(m.source().client) })
}

// UseProven first makes sure that this very client leads to the cluster with this id.
func (s Sources) UseProven(ctx context.Context, name, clusterID string, work func(*cluster.Client) error) error {
	return s.service.use(name, func(m *member) error { return s.service.useProven(ctx, m.source(), clusterID, work) })
}
