package messages

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"kastellan/handlers/service"
)

// lease is what a tail and a search share: each is one person's, and lasts while they look at it and may.
type lease struct {
	id    string
	owner service.Actor
	at    Place
	seen  time.Time
	// stop ends its work, and says why. It can be called again.
	stop func(why Ending)
}

func newLease(owner service.Actor, at Place, stop func(Ending)) *lease {
	return &lease{id: rand.Text(), owner: owner, at: at, seen: time.Now(), stop: stop}
}

func (l *lease) held() *lease { return l }

type leased interface{ held() *lease }

// visit finds the actor's own, and notes that they are still there. Another person's answers as one that has ended.
func visit[T leased](ctx context.Context, s *Service, all map[string]T, actor service.Actor, action string, at Place, id string) (found T, err error) {
	if err := s.authorize(ctx, actor, action, at); err != nil {
		return found, err
	}
	s.mu.Lock()
	one, exists := all[id]
	if exists && one.held().owner.ID == actor.ID && one.held().at == at {
		one.held().seen = time.Now()
		s.mu.Unlock()
		return one, nil
	}
	s.mu.Unlock()
	gone := &service.Error{Kind: service.NotFound, Field: "id", Hidden: exists, Message: "it has ended, or is someone else's; its records were only in memory"}
	return found, service.RecordRefusal(ctx, s.db, at.entry(actor, action, ""), gone)
}

// admit adds one, in place of the owner's least recent if they have too many. When all room is taken, another person's
// that nobody has looked at for idle may go too. It reports whether there was room. The caller holds mu.
func admit[T leased](all map[string]T, one T, mostEach, most int, idle time.Duration) bool {
	others := func(other T) bool { return other.held().owner.ID != one.held().owner.ID }
	spare := slices.DeleteFunc(slices.Collect(maps.Values(all)), others)
	tooMany := len(spare) >= mostEach
	if !tooMany {
		spare = slices.DeleteFunc(slices.Collect(maps.Values(all)), func(other T) bool { return others(other) && time.Since(other.held().seen) <= idle })
	}
	if tooMany || len(spare) > 0 && len(all) >= most {
		oldest := slices.MinFunc(spare, func(a, b T) int { return a.held().seen.Compare(b.held().seen) }).held()
		oldest.stop(Abandoned)
		delete(all, oldest.id)
	}
	if len(all) >= most {
		return false
	}
	all[one.held().id] = one
	return true
}

// Run ends the tails and searches of people who have left, signed out or lost the right, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.pace.Sweep):
			sweep(ctx, s, s.searches)
			sweep(ctx, s, s.tails)
		}
	}
}

func sweep[T leased](ctx context.Context, s *Service, all map[string]T) {
	s.mu.Lock()
	looked := slices.Collect(maps.Values(all))
	s.mu.Unlock()
	for _, one := range looked {
		l := one.held()
		may, err := s.stillMay(ctx, l)
		if err != nil && ctx.Err() == nil {
			s.log.Error("checking who reads messages", "error", err)
		}
		s.mu.Lock()
		if idle := time.Since(l.seen); !may || idle > s.pace.Forgotten {
			l.stop(Abandoned)
			delete(all, l.id)
		} else if idle > s.pace.Abandoned {
			l.stop(Abandoned)
		}
		s.mu.Unlock()
	}
}

func (s *Service) stillMay(ctx context.Context, l *lease) (bool, error) {
	if signedIn, err := s.db.Holds(ctx, l.owner.Credential, l.owner.ID, s.db.Now()); err != nil || !signedIn {
		return false, err
	}
	rights, err := s.db.Rights(ctx, l.owner.ID)
	return err == nil && rights.Messages(l.at.Cluster).Cover(l.at.Topic), err
}

// Close stops the searches, and waits for them.
func (s *Service) Close() {
	s.mu.Lock()
	for _, one := range s.searches {
		one.stop(Cancelled)
	}
	s.mu.Unlock()
	s.running.Wait()
}
