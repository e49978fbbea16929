// Package messages reads, searches and writes the records of a topic. Nothing of a record, or of what is
// looked for, goes to the database, the audit log or the console's log.
package messages

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/records"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Pace says how long things wait.
type Pace struct {
	// Sweep is how often tails and searches are checked for whether their person is still there.
	Sweep time.Duration
	// A search that nobody has looked at for Abandoned stops. A search or tail is forgotten after Forgotten.
	Abandoned, Forgotten time.Duration
	// Turn is the wait for one of a cluster's reads, and Registry that for a schema.
	Turn, Registry time.Duration
}

// DefaultPace suits people with a browser.
var DefaultPace = Pace{Sweep: time.Second, Abandoned: 20 * time.Second, Forgotten: 10 * time.Minute, Turn: 5 * time.Second, Registry: 2 * time.Second}

// mostReads is the pages, polls of tails and test records that one cluster serves at a time.
const mostReads = 8

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	clusters *clusters.Service
	log      *slog.Logger
	pace     Pace
	schemas  schemaCache
	running  sync.WaitGroup

	// mu guards all below it, and what changes of each search and lease.
	mu       sync.Mutex
	turns    map[string]chan struct{}
	searches map[string]*search
	tails    map[string]*tail
}

// New makes the service.
func New(db *store.Store, clusters *clusters.Service, log *slog.Logger, pace Pace) *Service {
	return &Service{
		db: db, clusters: clusters, log: log, pace: pace,
		turns: map[string]chan struct{}{}, searches: map[string]*search{}, tails: map[string]*tail{},
	}
}

// Place is a topic of a cluster.
type Place struct {
	Cluster, Topic string
}

// The audited actions.
const (
	actionRead    = "message.read"
	actionTail    = "message.tail"
	actionSearch  = "message.search"
	actionProduce = "message.produce"
)

func (p Place) entry(actor service.Actor, action, detail string) store.Entry {
	entry := actor.Entry(action, p.Topic)
	entry.Cluster, entry.Prefix, entry.Detail = p.Cluster, usertext.Shorten(p.Topic), detail
	if kafka.CheckTopicName(p.Topic) == nil {
		entry.Prefix = p.Topic
	}
	return entry
}

const noSuchTopic = "cluster %s has no topic %s"

// authorize audits a refusal.
func (s *Service) authorize(ctx context.Context, actor service.Actor, action string, at Place) error {
	err := s.clusters.Require(actor, at.Cluster)
	switch {
	case err != nil:
	case !actor.Rights.On(grants.Viewer, at.Cluster).Cover(at.Topic):
		err = service.Hide(noSuchTopic, at.Cluster, usertext.Quote(at.Topic))
	case kafka.CheckTopicName(at.Topic) != nil:
		err = service.Errorf(service.NotFound, noSuchTopic, at.Cluster, usertext.Quote(at.Topic))
	case action == actionProduce && !actor.Rights.Produce(at.Cluster).Cover(at.Topic):
		err = service.Errorf(service.Forbidden, "writing to %s on %s takes a grant with the right to write test records; ask an admin for one", at.Topic, at.Cluster)
	case action != actionProduce && !actor.Rights.Messages(at.Cluster).Cover(at.Topic):
		err = service.Errorf(service.Forbidden, "reading %s on %s takes a grant with the right to read messages; ask an admin for one", at.Topic, at.Cluster)
	}
	return service.RecordRefusal(ctx, s.db, at.entry(actor, action, ""), err)
}

// MaySearch refuses, and audits, an actor whom a search would.
func (s *Service) MaySearch(ctx context.Context, actor service.Actor, at Place) error {
	return s.authorize(ctx, actor, actionSearch, at)
}

// MayProduce refuses, and audits, an actor without the right to write test records.
func (s *Service) MayProduce(ctx context.Context, actor service.Actor, at Place) error {
	return s.authorize(ctx, actor, actionProduce, at)
}

func (s *Service) audit(ctx context.Context, entry store.Entry) error {
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.Audit(ctx, entry) })
}

// inTurn waits a while for one of the cluster's own turns, so that a slow cluster takes none of another's.
func (s *Service) inTurn(ctx context.Context, at Place, work func() error) error {
	s.mu.Lock()
	if s.turns[at.Cluster] == nil {
		s.turns[at.Cluster] = make(chan struct{}, mostReads)
	}
	turns := s.turns[at.Cluster]
	s.mu.Unlock()
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
		return work()
	case <-time.After(s.pace.Turn):
		return service.Errorf(service.TooMany, "cluster %s is busy with %d other reads of messages; try again in a moment", at.Cluster, mostReads)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// useTopic does work that only calls Kafka, and turns its errors into those for a person.
func (s *Service) useTopic(ctx context.Context, at Place, work func(*records.Topic) error) error {
	return at.explain(ctx, "read", s.clusters.UseTopic(ctx, at.Cluster, at.Topic, work))
}

func (p Place) explain(ctx context.Context, verb string, err error) error {
	bad, isBad := errors.AsType[*records.BadRequest](err)
	switch {
	case !service.Is(err, service.Internal):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case isBad:
		return service.BadField(bad.Field, "%s", bad.Message)
	case errors.Is(err, records.ErrNoTopic):
		return service.Errorf(service.NotFound, noSuchTopic, p.Cluster, usertext.Quote(p.Topic))
	}
	return service.Errorf(service.Unavailable, "%s can't be %s: %v", p, verb, err)
}

func (p Place) String() string {
	return fmt.Sprintf("topic %s on %s", p.Topic, p.Cluster)
}
