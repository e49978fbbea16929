package streams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"kastellan/kafka"
	"kastellan/store"
)

// crew is the workers in other processes. A meter may call it while locked, and it calls no meter.
type crew struct {
	// patience is how long a worker may say nothing before it counts as silent.
	patience time.Duration
	// enlisting keeps the members in step with the database. It is taken before mu, and held during a write.
	enlisting sync.Mutex

	mu sync.Mutex
	// since is when the members were read from the database. Nobody is silent for the time before.
	since   time.Time
	members map[string]*member
	// left has the workers that have just said goodbye, so that a report that was overtaken doesn't bring one back.
	left map[string]goodbye
	// rolls are by stream id.
	rolls map[int64]*roll
}

type goodbye struct {
	at     time.Time
	uptime time.Duration
}

type member struct {
	store.Worker
	unsaved bool
	// These are from its last report, and zero until it has made one to this process.
	uptime, ahead time.Duration
	shares        map[int64]*share
	// weight is that of its shares' partitions.
	weight int
}

// share is a member's last report of a stream. It is replaced, never changed.
type share struct {
	kafka.ShareReport
	rates map[kafka.TopicPartition]rate
	// The next rates are measured from this traffic, at this uptime.
	traffic map[kafka.TopicPartition]kafka.Traffic
	ratedAt time.Duration
}

func newCrew(patience time.Duration) *crew {
	return &crew{patience: patience, members: map[string]*member{}, left: map[string]goodbye{}, rolls: map[int64]*roll{}}
}

// Recover reads which workers may be mirroring. Run does so too, but until then no order shows as pending.
func (s *Service) Recover(ctx context.Context) error {
	c := s.crew
	c.enlisting.Lock()
	defer c.enlisting.Unlock()
	if !c.since.IsZero() {
		return nil
	}
	workers, err := s.db.Workers(ctx)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, worker := range workers {
		c.members[worker.ID] = &member{Worker: worker}
	}
	c.since = time.Now()
	return nil
}

// isSilent is called with mu held.
func (c *crew) isSilent(m *member, now time.Time) bool {
	return now.Sub(m.HeardAt) > c.patience && now.Sub(c.since) > c.patience
}

// sorted is called with mu held.
func (c *crew) sorted() []*member {
	return slices.SortedFunc(maps.Values(c.members), func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.ID, b.ID))
	})
}

// hand is one worker in one stream.
type hand struct {
	kafka.WorkerIdentity
	state kafka.WorkerState
	// pending is set if it may follow something other than the stream as it was asked for.
	pending bool
	// astray is set if it may copy the stream with other checkpoints.
	astray bool
	// share is empty unless the worker is online.
	share
}

// hands has every member, sorted. A nil crew has none.
func (c *crew) hands(stream store.Stream) (hands []hand) {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now, mark, roll := time.Now(), markOf(stream), c.rolls[stream.ID]
	for _, m := range c.sorted() {
		h := hand{WorkerIdentity: m.WorkerIdentity, state: kafka.WorkerOnline, pending: m.Follows[stream.ID].Mark != mark}
		h.astray = m.hasOtherCheckpoints(stream)
		switch silent := c.isSilent(m, now); {
		case silent && m.Follows[stream.ID].Stopped && stream.Control.Mode == kafka.ModeStopped:
			h.state, h.pending = kafka.WorkerGone, false
		case silent && roll.lacks(m):
			// It may have come back into the group between that answer and the order.
			h.state, h.pending = kafka.WorkerGone, h.pending && roll.mark != mark
			h.astray = h.astray && roll.group != groupOf(stream.Stream)
		case silent:
			h.state = kafka.WorkerSilent
		case m.shares[stream.ID] != nil:
			h.share = *m.shares[stream.ID]
		}
		hands = append(hands, h)
	}
	return hands
}

// shed drops what is no longer shown of the silent workers. Their counts stay, to count on from.
func (c *crew) shed() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.silent() {
		if m.weight > 0 {
			m.shed()
		}
	}
}

func (m *member) shed() {
	for id, s := range m.shares {
		m.shares[id] = &share{ShareReport: kafka.ShareReport{StreamID: id, Total: s.Total, Earlier: s.Earlier}}
	}
	m.weight = 0
}

// saveCrew stores what the workers have acknowledged. What a crash loses of that only makes an order pending again.
func (s *Service) saveCrew(ctx context.Context) error {
	s.crew.enlisting.Lock()
	defer s.crew.enlisting.Unlock()
	var heard []store.Worker
	s.crew.mu.Lock()
	for _, m := range s.crew.members {
		if m.unsaved {
			heard, m.unsaved = append(heard, m.Worker), false
		}
	}
	s.crew.mu.Unlock()
	if len(heard) == 0 {
		return nil
	}
	return s.db.Write(ctx, func(tx *store.Tx) (err error) {
		for _, worker := range heard {
			err = errors.Join(err, tx.SetWorkerHeard(ctx, worker))
		}
		return err
	})
}

// dismiss forgets a worker. Should it report again, it is a member again.
func (s *Service) dismiss(ctx context.Context, id string) error {
	s.crew.enlisting.Lock()
	defer s.crew.enlisting.Unlock()
	return s.strikeOff(ctx, id)
}

// strikeOff is called with enlisting held.
func (s *Service) strikeOff(ctx context.Context, id string) error {
	err := s.db.Write(ctx, func(tx *store.Tx) error { return tx.DeleteWorker(ctx, id) })
	if err == nil {
		s.crew.remove(id)
	}
	return err
}

func (c *crew) remove(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.members, id)
}
