// Package datastreams does the work of Brooklin's API. A stream that is made here gets a spec of its own, and
// making, updating and deleting it are changes of that spec, under the same rules as any other.
package datastreams

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/handlers/service/streams"
	"kastellan/store"
)

// Options are the service's settings.
type Options struct {
	// TransportProvider is the destination of a datastream that names none.
	TransportProvider string
	// Patience is how long a call waits for a stream to stop, or for its change to be applied.
	Patience time.Duration
}

// DefaultPatience is Brooklin's.
const DefaultPatience = 90 * time.Second

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	specs    *specs.Service
	clusters *clusters.Service
	changes  *changes.Service
	streams  *streams.Service
	log      *slog.Logger
	options  Options

	untidy service.Signal

	mu sync.Mutex
	// busy has the streams that a call is writing to. Each channel is closed when that call ends.
	busy map[string]chan struct{}
}

// New makes the service.
func New(db *store.Store, specs *specs.Service, clusters *clusters.Service, changes *changes.Service, streams *streams.Service, log *slog.Logger, options Options) *Service {
	s := &Service{
		db: db, specs: specs, clusters: clusters, changes: changes, streams: streams, log: log, options: options,
		untidy: service.NewSignal(), busy: map[string]chan struct{}{},
	}
	changes.OnApplied(s.untidy.Raise)
	return s
}

// WrongStatusError refuses an action that the stream's status doesn't allow. It is also a Conflict.
type WrongStatusError struct{ error }

func (e WrongStatusError) Unwrap() error { return e.error }

// TimeoutError is a stream that hasn't stopped or paused in time. The order holds.
type TimeoutError struct{ error }

func (e TimeoutError) Unwrap() error { return e.error }

// inTurn runs one call at a time for each name, so that each finds what the one before it has left.
func (s *Service) inTurn(ctx context.Context, name string, call func() error) error {
	for {
		s.mu.Lock()
		other := s.busy[name]
		if other == nil {
			s.busy[name] = make(chan struct{})
		}
		s.mu.Unlock()
		if other == nil {
			break
		}
		select {
		case <-other:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		close(s.busy[name])
		delete(s.busy, name)
	}()
	return call()
}

// refused audits a refusal, and returns it.
func (s *Service) refused(ctx context.Context, actor service.Actor, action, name string, err error) error {
	return service.RecordRefusal(ctx, s.db, actor.Entry("datastream."+action, name), err)
}

// poll asks until the answer is yes, and reports whether that came in time.
func poll(ctx context.Context, patience time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 20 * time.Millisecond; !done(); pause = min(2*pause, 500*time.Millisecond) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
	return true
}
