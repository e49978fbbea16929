package service

import (
	"context"
	"sync"
	"time"
)

// Shared keeps values that are dear to work out, for the others who ask meanwhile or soon after. They must not change them.
type Shared[K comparable, V any] struct {
	// For is how long a value is kept, and Most how many are. One more is worked out, and not shared.
	For  time.Duration
	Most int
	// Outdates, if set, reports whether the value of a new key makes that of another useless.
	Outdates func(newer, older K) bool

	mu    sync.Mutex
	byKey map[K]*share[V]
}

type share[V any] struct {
	done   chan struct{}
	expiry *time.Timer
	// These are set before done is closed.
	value V
	kept  bool
}

// Get gives the key's value, from work unless there is one. work says whether its result is dear enough to keep.
// Whoever has waited for one that isn't works out their own, so that it is as new as their question.
func (s *Shared[K, V]) Get(ctx context.Context, key K, work func() (value V, keep bool, err error)) (V, error) {
	one, first := s.join(key)
	if one != nil && !first {
		select {
		case <-one.done:
		case <-ctx.Done():
			return *new(V), ctx.Err()
		}
		if one.kept {
			return one.value, nil
		}
	}
	if first {
		defer s.settle(key, one)
	}
	value, keep, err := work()
	if first {
		one.value, one.kept = value, keep && err == nil
	}
	return value, err
}

func (s *Shared[K, V]) join(key K) (one *share[V], first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if one = s.byKey[key]; one != nil {
		return one, false
	}
	for older, other := range s.byKey {
		if s.Outdates != nil && s.Outdates(key, older) {
			s.drop(older, other)
		}
	}
	if len(s.byKey) >= s.Most {
		return nil, false
	}
	if s.byKey == nil {
		s.byKey = map[K]*share[V]{}
	}
	s.byKey[key] = &share[V]{done: make(chan struct{})}
	return s.byKey[key], true
}

func (s *Shared[K, V]) settle(key K, one *share[V]) {
	defer close(one.done)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !one.kept || s.byKey[key] != one {
		s.drop(key, one)
		return
	}
	one.expiry = time.AfterFunc(s.For, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.drop(key, one)
	})
}

// drop needs the lock.
func (s *Shared[K, V]) drop(key K, one *share[V]) {
	if s.byKey[key] == one {
		delete(s.byKey, key)
	}
	if one.expiry != nil {
		one.expiry.Stop()
	}
}
