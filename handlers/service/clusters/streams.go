package clusters

import (
	"cmp"
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Login is how the console itself reaches a cluster, unless the name has come to stand for another.
// The pointer stays the same until the settings are edited. The caller has authorized it, and only reads them.
func (s *Service) Login(name, clusterID string) (*conn.Settings, error) {
	return s.login(name, clusterID, func(m *member) *member { return m })
}

// ReadLogin is Login for a stream that reads the cluster.
func (s *Service) ReadLogin(name, clusterID string) (*conn.Settings, error) {
	return s.login(name, clusterID, (*member).source)
}

// WriteLogin is Login for a stream that writes records to the cluster.
func (s *Service) WriteLogin(name, clusterID string) (*conn.Settings, error) {
	return s.login(name, clusterID, func(m *member) *member { return cmp.Or(m.writer, m) })
}

// login also gives one that hasn't answered yet, since the engine checks the cluster's id before it uses a connection.
func (s *Service) login(name, clusterID string, pick func(*member) *member) (*conn.Settings, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch m := s.find(name); {
	case m == nil:
		return nil, service.Errorf(service.Unavailable, "the console no longer has a cluster named %s", name)
	case m.client == nil, m.answersAs != "":
		return nil, service.Errorf(service.Unavailable, "cluster %s is not used, since %s", name, m.problem)
	case s.ids[name] != clusterID:
		return nil, service.Errorf(service.Unavailable, "%s is now cluster %s, not %s", name, s.ids[name], clusterID)
	case pick(m).leadsAstray(clusterID):
		return nil, pick(m).failure()
	default:
		return &pick(m).Settings, nil
	}
}

// requireNoStreams lets stopped streams pass: one whose destination is gone can be deleted only once no name stands for that.
func requireNoStreams(ctx context.Context, r store.Reader, name string) error {
	streams, err := r.Streams(ctx)
	var using []string
	for _, stream := range streams {
		if (stream.Source == name || stream.Destination == name) && stream.Control.Mode != kafka.ModeStopped {
			using = append(using, stream.Name)
		}
	}
	if len(using) > 0 {
		return service.Errorf(service.Conflict, "cluster %s is used by %s (%s); delete or stop each first", name, usertext.Count(len(using), "stream"), usertext.JoinSome(using, 5))
	}
	return err
}
