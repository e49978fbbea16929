package streams

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/store"
)

const (
	// missesNeeded is more than one, since a worker is out of its group for a moment when it joins anew.
	missesNeeded = 2
	// keptGone is how long a worker that is gone is still listed and looked for.
	keptGone = time.Hour
)

// roll is what a stream's groups have said of the silent workers. The crew's mu guards it.
type roll struct {
	asking  bool
	askedAt time.Time
	// mark and group are the stream's before the groups were asked, and empty for one that is deleted.
	mark  string
	group groupAt
	// misses are by worker id.
	misses map[string]misses
}

// misses counts the answers in a row that lacked a worker, since it was last heard.
type misses struct {
	count   int
	heardAt time.Time
}

// lacks reports whether the stream's groups have done without a worker, which then has none of its partitions.
func (r *roll) lacks(m *member) bool {
	return r != nil && r.misses[m.ID].count >= missesNeeded && r.misses[m.ID].heardAt.Equal(m.HeardAt)
}

// groupAt is a consumer group on a cluster.
type groupAt struct{ cluster, clusterID, group string }

func groupOf(stream kafka.Stream) groupAt {
	return groupAt{stream.Source, stream.SourceID, stream.GroupID}
}

// question asks for the silent workers in each group that they may be in for one stream: its own, and those of the definitions that they last followed.
type question struct {
	mark   string
	group  groupAt
	groups map[groupAt]bool
	silent []store.Worker
}

// watchCrew acts on what becomes of the workers, until ctx ends.
func (s *Service) watchCrew(ctx context.Context) {
	var remnants []remnant
	service.Repeat(ctx, s.pace.Sample/2, s.toCall, func(bool) {
		s.crew.shed()
		s.logFailure(ctx, s.callRoll(ctx))
		remnants = s.release(remnants)
	})
}

// callRoll asks nothing while all workers report. Each stream is asked apart, so that a dead source holds up no other's answer.
func (s *Service) callRoll(ctx context.Context) (err error) {
	if !s.crew.anySilent() {
		return nil
	}
	streams, err := s.db.Streams(ctx)
	if err != nil {
		return err
	}
	for id, q := range s.crew.questions(streams, s.pace) {
		s.running.Go(func() {
			present, err := s.membersOf(ctx, q.groups)
			s.crew.answer(id, q, present, err)
		})
	}
	for _, id := range s.crew.expired(streams) {
		err = errors.Join(err, s.dismiss(ctx, id))
	}
	return err
}

func (c *crew) anySilent() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.silent()) > 0
}

// silent is called with mu held.
func (c *crew) silent() []*member {
	now := time.Now()
	return slices.DeleteFunc(slices.Collect(maps.Values(c.members)), func(m *member) bool { return !c.isSilent(m, now) })
}

// questions are those that are due, by stream id. Each must get its answer.
func (c *crew) questions(streams []store.Stream, pace Pace) map[int64]question {
	c.mu.Lock()
	defer c.mu.Unlock()
	silent, questions := c.silent(), map[int64]question{}
	for _, stream := range streams {
		questions[stream.ID] = question{mark: markOf(stream), group: groupOf(stream.Stream), groups: map[groupAt]bool{groupOf(stream.Stream): true}}
	}
	for _, m := range silent {
		for id, followed := range m.Follows {
			if questions[id].groups == nil {
				questions[id] = question{groups: map[groupAt]bool{}}
			}
			for _, definition := range followed.Definitions() {
				// One that has stopped is in no group, and the source that it had may be gone for good.
				if !followed.Stopped {
					questions[id].groups[groupOf(definition)] = true
				}
			}
		}
	}
	maps.DeleteFunc(c.rolls, func(id int64, r *roll) bool { return questions[id].groups == nil && !r.asking })
	for id, q := range questions {
		if c.rolls[id] == nil {
			c.rolls[id] = &roll{}
		}
		r, pause := c.rolls[id], pace.Retry
		for _, m := range silent {
			if q.silent = append(q.silent, m.Worker); !r.lacks(m) {
				pause = pace.Sample
			}
		}
		if r.asking || r.mark == q.mark && time.Since(r.askedAt) < pause {
			delete(questions, id)
			continue
		}
		r.asking, r.askedAt, questions[id] = true, time.Now(), q
	}
	return questions
}

// membersOf gives the client ids in some groups.
func (s *Service) membersOf(ctx context.Context, groups map[groupAt]bool) (map[string]bool, error) {
	present := map[string]bool{}
	for at := range groups {
		// Another cluster's empty group would prove nothing.
		err := s.clusters.Sources().UseProven(ctx, at.cluster, at.clusterID, func(client *cluster.Client) error {
			group, err := client.Group(ctx, at.group)
			if group.Denied {
				return errors.New("the group may not be described")
			}
			for _, m := range group.Members {
				present[m.ClientID] = true
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return present, nil
}

// answer takes a failure as saying nothing. What was known stands, but not for a later order.
func (c *crew) answer(id int64, q question, present map[string]bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.rolls[id]
	if r.asking = false; err != nil {
		return
	}
	before := r.misses
	r.mark, r.group, r.misses = q.mark, q.group, map[string]misses{}
	for _, worker := range q.silent {
		if missed := before[worker.ID]; !present[worker.ClientID()] {
			if !missed.heardAt.Equal(worker.HeardAt) {
				missed = misses{heardAt: worker.HeardAt}
			}
			missed.count++
			r.misses[worker.ID] = missed
		}
	}
}

// stateOf is called with mu held.
func (c *crew) stateOf(m *member, streams []store.Stream) kafka.WorkerState {
	if !c.isSilent(m, time.Now()) {
		return kafka.WorkerOnline
	}
	for id, followed := range m.Follows {
		if !followed.Stopped && !c.rolls[id].lacks(m) {
			return kafka.WorkerSilent
		}
	}
	for _, stream := range streams {
		// Nothing is asked of a stopped stream's source, which may be lost, about a worker that has stopped too.
		if stopped := m.Follows[stream.ID].Stopped && stream.Control.Mode == kafka.ModeStopped; !stopped && !c.rolls[stream.ID].lacks(m) {
			return kafka.WorkerSilent
		}
	}
	return kafka.WorkerGone
}

// successorOf is the worker that a member has been restarted as, or nil. It is called with mu held.
func (c *crew) successorOf(m *member) *member {
	for _, other := range c.members {
		if other.Name == m.Name && other.StartedAt.After(m.HeardAt) {
			return other
		}
	}
	return nil
}

// mostDispensable is the silent worker that was heard longest ago, of those that have been restarted. It is empty if there is none.
func (c *crew) mostDispensable() (id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range slices.SortedFunc(slices.Values(c.silent()), func(a, b *member) int { return a.HeardAt.Compare(b.HeardAt) }) {
		if c.successorOf(m) != nil {
			return m.ID
		}
	}
	return ""
}

// expired are the ids of the workers that are gone, and have been restarted or away for long.
func (c *crew) expired(streams []store.Stream) (ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.silent() {
		if c.stateOf(m, streams) == kafka.WorkerGone && (time.Since(m.HeardAt) > keptGone || c.successorOf(m) != nil) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}
