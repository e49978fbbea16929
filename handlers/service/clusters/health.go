package clusters

import (
	"context"
	"errors"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
)

const probeEvery = 30 * time.Second

// Watch probes each cluster now and then, until ctx ends. That keeps statuses current, and
// finds the names that are one cluster.
func (s *Service) Watch(ctx context.Context) {
	var probes sync.WaitGroup
	defer probes.Wait()
	service.Repeat(ctx, probeEvery, nil, func(bool) {
		for _, name := range s.Names() {
			probes.Go(func() { _ = s.use(name, func(m *member) error { return s.probe(ctx, m) }) }) // The status now says it.
			probes.Go(func() { s.probeLogins(ctx, name, 0) })
			probes.Go(func() { s.probeRegistry(ctx, name) })
		}
	})
}

// probe does nothing while an earlier one still waits for its answer.
func (s *Service) probe(ctx context.Context, m *member) error {
	if s.setProbing(m, true) {
		return nil
	}
	defer s.setProbing(m, false)
	state, err := m.client.Probe(ctx)
	return s.observe(ctx, m, state, err)
}

func (s *Service) setProbing(m *member, probing bool) (was bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was, m.probing = m.probing, probing
	return was
}

// observe records how a read went, and turns its error into one for a person.
func (s *Service) observe(ctx context.Context, m *member, state *kafka.State, err error) error {
	if ctx.Err() != nil {
		// The caller gave up, which says nothing about the cluster.
		return ctx.Err()
	}
	if m.owner != nil {
		return s.observeLogin(ctx, m, state, err)
	}
	if err != nil {
		s.setStatus(m, state, err)
		return service.Errorf(service.Unavailable, "cluster %s can't be read: %v", m.Name, err)
	}
	if err := s.identify(ctx, m, state.ClusterID); err != nil {
		return err
	}
	s.setStatus(m, state, nil)
	return nil
}

func statusOf(state *kafka.State, err error) kafka.Status {
	var failure *conn.Failure
	switch {
	case errors.As(err, &failure):
		return failure.Status
	case err != nil:
		return kafka.Unreachable
	case state.ACLAccess == kafka.ACLsDenied:
		return kafka.NotAuthorized
	}
	return kafka.Connected
}

func (s *Service) setStatus(m *member, state *kafka.State, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.problem, m.checkedAt = "", time.Now()
	if err != nil {
		m.problem = err.Error()
	} else {
		m.answersAs = ""
	}
	// A read that left the ACLs out doesn't show that they can now be listed.
	if err != nil || state.ACLAccess != kafka.ACLsNotRead || m.status != kafka.NotAuthorized {
		m.status = statusOf(state, err)
	}
}
