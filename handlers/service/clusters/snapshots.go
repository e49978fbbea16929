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
)

const (
	// quickRead is the longest read that a page waits for, rather than show what is known to be out of date.
	quickRead = 400 * time.Millisecond
	// refreshPatience is how long a caller who asks for a new read waits for it.
	refreshPatience = 15 * time.Second
	// longestRead ends a read whose calls each keep their own deadline.
	longestRead = 5 * time.Minute
)

// Snapshot is the last good read of a cluster. Its value is shared, and never changed.
type Snapshot[T any] struct {
	// Value is nil until a read has succeeded.
	Value *T
	kafka.Freshness
	// ClusterID is the cluster that the value is of.
	ClusterID string
	// Err is why the latest read failed, or nil.
	Err error
}

// Snapshots keeps one kind of read of each cluster, so that lists needn't wait for Kafka. A cluster is read
// by one goroutine at a time, which waits for no other cluster. The caller has authorized each call.
type Snapshots[T any] struct {
	service *Service
	every   time.Duration
	// sight and read are those of Kafka, or of the cluster's registry.
	sight func(name string) (sighting, error)
	read  func(sighting) (value *T, clusterID string, err error)

	mu    sync.Mutex
	slots map[string]*slot[T]
}

// slot is the snapshot of one name, for as long as that has the same settings and is the same cluster.
type slot[T any] struct {
	of   sighting
	last Snapshot[T]
	pacing
	// landed is closed when the read in flight ends. It is nil without one.
	landed chan struct{}
}

// NewSnapshots makes snapshots that are read again after every, or later if reading is slow or nobody looks.
// Without Run, they are read only when they are asked for.
func NewSnapshots[T any](s *Service, every time.Duration, read func(context.Context, *cluster.Client) (*T, error)) *Snapshots[T] {
	return &Snapshots[T]{service: s, every: every, slots: map[string]*slot[T]{}, sight: s.sighting, read: func(of sighting) (value *T, id string, err error) {
		id, err = s.readProven(of.member, func(ctx context.Context, client *cluster.Client) (err error) {
			value, err = read(ctx, client)
			return err
		})
		return value, id, err
	}}
}

// Run starts each read that is due, until ctx ends. Closing the Service ends those in flight.
func (s *Snapshots[T]) Run(ctx context.Context) {
	tick := time.NewTicker(min(s.every, time.Second))
	defer tick.Stop()
	for {
		names := s.service.Names()
		s.mu.Lock()
		maps.DeleteFunc(s.slots, func(name string, _ *slot[T]) bool { return !slices.Contains(names, name) })
		for _, name := range names {
			if slot, err := s.slot(name); err == nil && slot.due(time.Now(), s.every) {
				s.start(slot)
			}
		}
		s.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

// Peek never waits. The value is nil if the cluster hasn't been read yet, or can't be.
func (s *Snapshots[T]) Peek(name string) Snapshot[T] {
	snapshot, _, _ := s.look(name)
	return snapshot
}

// Get waits for a cluster's first read. After that it waits only for a moment, and only where the snapshot is
// out of date and the cluster quick to read. It fails only if there is no value; a stale one comes with its Err.
func (s *Snapshots[T]) Get(ctx context.Context, name string) (Snapshot[T], error) {
	snapshot, pace, known := s.look(name)
	switch {
	case !known:
		return snapshot, snapshot.Err
	case pace.began.IsZero():
		return s.await(ctx, name, time.Time{}, longestRead)
	case pace.worthWaiting(time.Now(), s.every):
		return s.await(ctx, name, pace.currentFrom(), 3*quickRead)
	}
	return snapshot, snapshot.missing(name)
}

// Refresh waits for a read that begins after the call. Callers share one, and a pause comes between two, so that
// nobody can hammer a cluster. If it takes too long, the last snapshot comes back. It fails as Get does.
func (s *Snapshots[T]) Refresh(ctx context.Context, name string) (Snapshot[T], error) {
	return s.await(ctx, name, time.Now(), refreshPatience)
}

// Within is Refresh, unless the latest read began less than maxAge ago and after the console's last write.
func (s *Snapshots[T]) Within(ctx context.Context, name string, maxAge time.Duration) (Snapshot[T], error) {
	// Taken first, so that a read which the look starts is new enough.
	since := time.Now().Add(-maxAge)
	_, pace, _ := s.look(name)
	return s.await(ctx, name, later(since, pace.written), refreshPatience)
}

// missing is the error of a snapshot without a value.
func (s Snapshot[T]) missing(name string) error {
	switch {
	case s.Value != nil:
		return nil
	case s.Err != nil:
		return s.Err
	}
	return service.Errorf(service.Unavailable, "cluster %s is still being read; try again in a moment", name)
}

// look notes that somebody wants a snapshot, and starts a read if one is due.
func (s *Snapshots[T]) look(name string) (snapshot Snapshot[T], pace pacing, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slot, err := s.slot(name)
	if err != nil {
		return Snapshot[T]{Err: err, Freshness: kafka.Freshness{Problem: err.Error()}}, pacing{}, false
	}
	if slot.looked = time.Now(); slot.due(slot.looked, s.every) {
		s.start(slot)
	}
	return slot.snapshot(), slot.pacing, true
}

// await waits until a read that began after since has ended.
func (s *Snapshots[T]) await(ctx context.Context, name string, since time.Time, patience time.Duration) (Snapshot[T], error) {
	giveUp := time.After(patience)
	for {
		s.mu.Lock()
		slot, err := s.slot(name)
		if err != nil {
			s.mu.Unlock()
			return Snapshot[T]{}, err
		}
		slot.looked, slot.wanted = time.Now(), later(slot.wanted, since)
		done := slot.began.After(since)
		if !done && slot.due(slot.looked, s.every) {
			s.start(slot)
		}
		snapshot, landed := slot.snapshot(), slot.landed
		var rested <-chan time.Time
		if landed == nil {
			rested = time.After(time.Until(slot.rested()))
		}
		s.mu.Unlock()
		if done {
			return snapshot, snapshot.missing(name)
		}
		select {
		case <-landed:
		case <-rested:
		case <-giveUp:
			return snapshot, snapshot.missing(name)
		case <-ctx.Done():
			return snapshot, ctx.Err()
		}
	}
}

// slot gives a name's slot, and a new one if its settings or its cluster have changed. The caller holds mu.
func (s *Snapshots[T]) slot(name string) (*slot[T], error) {
	now, err := s.sight(name)
	if err != nil {
		delete(s.slots, name)
		return nil, err
	}
	kept := s.slots[name]
	if kept == nil || kept.of.member != now.member || kept.of.registry != now.registry || kept.last.ClusterID != "" && kept.last.ClusterID != now.id || kept.last.Value != nil && now.disowned {
		kept = &slot[T]{of: now, pacing: pacing{looked: time.Now()}}
		s.slots[name] = kept
	}
	kept.written = now.written
	return kept, nil
}

func (s *slot[T]) snapshot() Snapshot[T] {
	snapshot := s.last
	snapshot.Reading, snapshot.Behind = s.landed != nil, s.written.After(snapshot.ReadAt)
	return snapshot
}

// start reads in the background, unless that is under way. The caller holds mu.
func (s *Snapshots[T]) start(slot *slot[T]) {
	if slot.landed != nil {
		return
	}
	landed, began := make(chan struct{}), time.Now()
	slot.landed = landed
	go func() {
		defer close(landed)
		value, id, err := s.read(slot.of)
		s.mu.Lock()
		defer s.mu.Unlock()
		slot.landed, slot.began, slot.took, slot.failed = nil, began, time.Since(began), err != nil
		if err != nil {
			slot.last.Err, slot.last.Problem, slot.last.ClusterID = err, service.AsError(err).Message, cmp.Or(slot.last.ClusterID, id)
		} else {
			slot.last = Snapshot[T]{Value: value, ClusterID: id, Freshness: kafka.Freshness{ReadAt: began}}
		}
	}()
}
