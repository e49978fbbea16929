package clusters

import (
	"context"
	"errors"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/store"
)

const probeEvery = 30 * time.Second

// Watch probes each cluster now and then, until ctx ends. That keeps statuses current, and
// finds the names that are one cluster.
func (s *Service) Watch(ctx context.Context) {
	var watchers sync.WaitGroup
	for _, m := range s.members {
		watchers.Go(func() {
			for {
				state, err := m.client.Probe(ctx)
				_ = s.observe(ctx, m, state, err) // The status now says it.
				select {
				case <-ctx.Done():
					return
				case <-time.After(probeEvery):
				}
			}
		})
	}
	watchers.Wait()
}

// observe records how a read went, and turns its error into one for a person.
func (s *Service) observe(ctx context.Context, m *member, state *kafka.State, err error) error {
	if ctx.Err() != nil {
		// The caller gave up, which says nothing about the cluster.
		return ctx.Err()
	}
	s.setStatus(m, state, err)
	if err != nil {
		return service.Errorf(service.Unavailable, "cluster %s can't be read: %v", m.Name, err)
	}
	return s.identify(ctx, m.Name, state.ClusterID)
}

func (s *Service) setStatus(m *member, state *kafka.State, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.problem, m.checkedAt = "", time.Now()
	var failure *conn.Failure
	switch {
	case errors.As(err, &failure):
		m.status, m.problem = failure.Status, err.Error()
	case err != nil:
		m.status, m.problem = kafka.Unreachable, err.Error()
	case state.ACLAccess == kafka.ACLsDenied, state.ACLAccess == kafka.ACLsNotRead && m.status == kafka.NotAuthorized:
		m.status = kafka.NotAuthorized
	default:
		m.status = kafka.Connected
	}
}

// identify stores the id that a name answers with, so that it is known while the cluster is down.
func (s *Service) identify(ctx context.Context, name, id string) error {
	s.mu.Lock()
	same := s.ids[name] == id
	s.mu.Unlock()
	if same {
		return nil
	}
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		stored, err := tx.ClusterIDs(ctx)
		if err != nil || stored[name] == id {
			return err
		}
		entry := service.Console().Entry("cluster.identify", name)
		entry.Cluster, entry.Detail, entry.After = name, name+" answers as cluster "+id, service.Values{"id": id}.JSON()
		if stored[name] != "" {
			entry.Before = service.Values{"id": stored[name]}.JSON()
		}
		return errors.Join(tx.SetClusterID(ctx, name, id), tx.Audit(ctx, entry))
	})
	if err == nil {
		s.mu.Lock()
		s.ids[name] = id
		s.mu.Unlock()
	}
	return err
}
