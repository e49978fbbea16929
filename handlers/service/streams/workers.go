package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// toleratedDrift is above the time that a report may take on its way.
const toleratedDrift = 30 * time.Second

// Workers lists the console's own engine, if it has one, and then the others by name. It calls no cluster.
func (s *Service) Workers(ctx context.Context, actor service.Actor) ([]kafka.WorkerStatus, error) {
	streams, err := s.db.Streams(ctx)
	tokens, tokensErr := s.db.WorkerTokens(ctx)
	if err := errors.Join(err, tokensErr); err != nil {
		return nil, err
	}
	shares := map[string][]kafka.WorkerShare{}
	for _, stream := range streams {
		if actor.Rights.SeesStream(stream.Stream) {
			for _, share := range s.meterOf(stream).read(stream).Workers {
				shares[share.Worker.ID] = append(shares[share.Worker.ID], share)
			}
		}
	}
	workers := s.crew.statuses(streams, tokens, actor)
	if s.engine != nil {
		local := kafka.WorkerStatus{WorkerIdentity: localWorker, State: kafka.WorkerOnline, Version: service.Version(), StartedAt: s.startedAt, HeardAt: time.Now()}
		workers = slices.Insert(workers, 0, local)
	}
	for i := range workers {
		workers[i].Shares = append(shares[workers[i].ID], workers[i].Shares...)
	}
	return workers, nil
}

// statuses have only the shares of deleted streams.
func (c *crew) statuses(streams []store.Stream, tokens []store.WorkerToken, actor service.Actor) (workers []kafka.WorkerStatus) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.sorted() {
		w := kafka.WorkerStatus{WorkerIdentity: m.WorkerIdentity, State: c.stateOf(m, streams), Version: m.Version, StartedAt: m.StartedAt, HeardAt: m.HeardAt}
		var token store.WorkerToken
		if i := slices.IndexFunc(tokens, func(t store.WorkerToken) bool { return t.ID == m.TokenID }); i >= 0 {
			token = tokens[i]
		}
		if w.Problems = c.problemsOf(m, token); actor.RequireAdmin() == nil {
			w.Token, w.Address = token.Name, m.Address
		}
		for _, id := range slices.Sorted(maps.Keys(m.Follows)) {
			deleted := !slices.ContainsFunc(streams, func(s store.Stream) bool { return s.ID == id })
			if stream := m.Follows[id].Stream; deleted && !m.Follows[id].Stopped && !c.rolls[id].lacks(m) && actor.Rights.SeesStream(stream) {
				w.Shares = append(w.Shares, kafka.WorkerShare{Stream: stream.Name, Worker: m.WorkerIdentity, State: w.State, Pending: true, Deleted: true})
			}
		}
		workers = append(workers, w)
	}
	return workers
}

// problemsOf is called with mu held.
func (c *crew) problemsOf(m *member, token store.WorkerToken) (problems []string) {
	if !token.RevokedAt.IsZero() {
		problems = append(problems, "its token has been revoked")
	}
	if c.successorOf(m) != nil {
		problems = append(problems, "it ended without a goodbye, and has been started again")
	}
	for _, other := range c.members {
		// Each has been heard since the other started, so neither is the other's restart.
		if other != m && other.Name == m.Name && other.HeardAt.After(m.StartedAt) && m.HeardAt.After(other.StartedAt) {
			problems = append(problems, "another process has the same name; both work, but give each its own --name")
			break
		}
	}
	for _, share := range m.shares {
		if share.Omitted > 0 {
			problems = append(problems, "its reports name only the partitions in trouble, since all are too many for the console, or for a proxy or the link to it")
			break
		}
	}
	if m.ahead.Abs() > toleratedDrift {
		direction := map[bool]string{true: "ahead of", false: "behind"}[m.ahead > 0]
		problems = append(problems, fmt.Sprintf("its clock is %s %s the console's, so its lag in time may be off by as much", m.ahead.Abs().Round(time.Second), direction))
	}
	return problems
}

// ForgetWorker has orders no longer wait for a silent worker, on an admin's word that it mirrors no more.
func (s *Service) ForgetWorker(ctx context.Context, actor service.Actor, id string) error {
	c := s.crew
	c.enlisting.Lock()
	defer c.enlisting.Unlock()
	entry := actor.Entry("worker.forget", id)
	err := service.AsAdmin(ctx, s.db, actor, &entry, func(tx *store.Tx) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		m := c.members[id]
		if m == nil {
			return service.Errorf(service.NotFound, "there is no worker with the id %s; it may have left already", usertext.Quote(id))
		}
		if entry.Object = m.Name; !c.isSilent(m, time.Now()) {
			return service.Errorf(service.Conflict, "worker %s still reports; stop it, or revoke its token", m.Name)
		}
		entry.Detail = fmt.Sprintf("forgot worker %s (%s), last heard at %s", m.Name, id, m.HeardAt.UTC().Format(time.RFC3339))
		return tx.DeleteWorker(ctx, id)
	})
	if err == nil {
		c.remove(id)
	}
	return err
}

// shares says what each worker does in a stream. It is called with mu held.
func (m *meter) shares(stream store.Stream, hands []hand) []kafka.WorkerShare {
	var shares []kafka.WorkerShare
	if m.hasEngine {
		shares = append(shares, kafka.WorkerShare{
			Stream: stream.Name, Worker: localWorker, State: kafka.WorkerOnline, Running: m.worker != nil, Problem: cmp.Or(m.problem, m.report.Problem), Pending: m.lagsBehind(stream),
		})
	}
	for _, h := range hands {
		if h.state != kafka.WorkerGone || h.pending {
			shares = append(shares, kafka.WorkerShare{Stream: stream.Name, Worker: h.WorkerIdentity, State: h.state, Running: h.Running, Partitions: h.Omitted, Problem: cmp.Or(h.Refusal, h.Problem), Pending: h.pending})
		}
	}
	byID := map[string]*kafka.WorkerShare{}
	for i := range shares {
		byID[shares[i].Worker.ID] = &shares[i]
	}
	for partition, c := range m.claims {
		if share, rate := byID[c.worker.ID], m.rates[partition]; share != nil && c.leftAt.IsZero() {
			share.Partitions, share.RecordsPerSecond, share.BytesPerSecond = share.Partitions+1, share.RecordsPerSecond+rate.records, share.BytesPerSecond+rate.bytes
		}
	}
	return shares
}
