package clusters

import (
	"context"
	"time"

	"kastellan/kafka"
)

const (
	// recentFor is how long a preview reuses a read.
	recentFor = 20 * time.Second
	// failureFor keeps each keystroke from waiting on a dead cluster again.
	failureFor = 3 * time.Second
)

type recentRead struct {
	state *kafka.State
	err   error
	at    time.Time
	// forgotten is when the cluster was last written. A read that began before then isn't kept.
	forgotten time.Time
}

// Read reads a cluster afresh. The caller has authorized it.
func (s *Service) Read(ctx context.Context, name string, scope kafka.Scope) (state *kafka.State, err error) {
	err = s.use(name, func(m *member) error {
		state, err = m.client.Read(ctx, scope)
		return s.observe(ctx, m, state, err)
	})
	return state, err
}

// Recent is Read for previews: it reuses a read of a moment ago, and adds only what that lacks.
func (s *Service) Recent(ctx context.Context, name string, scope kafka.Scope) (*kafka.State, error) {
	return s.ReadWithin(ctx, name, scope, recentFor)
}

// ReadWithin is Recent with a limit of the caller's on the age of the read.
func (s *Service) ReadWithin(ctx context.Context, name string, scope kafka.Scope, maxAge time.Duration) (state *kafka.State, err error) {
	err = s.use(name, func(m *member) error {
		state, err = s.refresh(ctx, m, scope, maxAge)
		return err
	})
	return state, err
}

func (s *Service) refresh(ctx context.Context, m *member, scope kafka.Scope, maxAge time.Duration) (*kafka.State, error) {
	select {
	case m.reading <- struct{}{}:
		defer func() { <-m.reading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.mu.Lock()
	last := m.recent
	if m.status == kafka.OtherCluster {
		// What was kept is of the cluster that it used to be, or is the refusal that an admin may just have lifted.
		last = recentRead{}
	}
	s.mu.Unlock()
	if last.err != nil && time.Since(last.at) < failureFor {
		return nil, last.err
	}
	var state *kafka.State
	var err error
	began := time.Now()
	if last.state != nil && time.Since(last.state.ReadAt) < maxAge {
		if state, err = m.client.Extend(ctx, last.state, scope); state == last.state {
			return state, nil
		}
	} else {
		state, err = m.client.Read(ctx, scope)
	}
	if err = s.observe(ctx, m, state, err); err != nil {
		state = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil && m.recent.forgotten.Before(began) {
		m.recent = recentRead{state: state, err: err, at: time.Now()}
	}
	return state, err
}

// Forget drops the recent reads of a cluster that has been written to, under all its names.
func (s *Service) Forget(clusterID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.members {
		if s.ids[m.Name] == clusterID {
			m.recent = recentRead{forgotten: time.Now()}
			m.source().recent, m.written = m.recent, m.recent.forgotten
		}
	}
}
