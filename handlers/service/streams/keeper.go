package streams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// keeper decides which topics a stream copies, and keeps the destination able to take them. It has one goroutine.
type keeper struct {
	*runner
	// notes are by source topic, and so is when each was last examined.
	notes    map[string][]note
	examined map[string]time.Time
	// failures are by step, in words.
	failures      map[string]failure
	ledgerTriedAt time.Time
}

// failure is why the destination didn't take a step for a source topic.
type failure struct {
	// topic is empty for the ledger.
	topic, why string
	// inDoubt outlasts the topic, or each look at the step would audit it again.
	inDoubt bool
}

func newKeeper(r *runner) *keeper {
	return &keeper{runner: r, notes: map[string][]note{}, examined: map[string]time.Time{}, failures: map[string]failure{}}
}

// keep is one round. If it is thorough, it examines every topic, and not only those that are due.
func (k *keeper) keep(ctx context.Context, thorough bool) {
	stream, err := k.current(ctx, k.db.Reader)
	if err == nil {
		if thorough || stream.ChangeID != k.meter.survey().changeID {
			clear(k.examined)
			k.ledgerTriedAt = time.Time{}
		}
		err = k.round(ctx, stream)
	}
	if ctx.Err() != nil || errors.Is(err, store.ErrNotFound) {
		return
	}
	var problem string
	if err != nil {
		problem = service.AsError(err).Message
	}
	if service.Is(err, service.Internal) {
		k.logFailure(ctx, err)
	}
	var notes []note
	for _, topic := range slices.Sorted(maps.Keys(k.notes)) {
		notes = append(notes, k.notes[topic]...)
	}
	// The wording of one outage can differ from try to try.
	if problem != "" && k.meter.survey().problem == "" {
		k.meter.fail("", problem)
	}
	k.meter.surveyed(func(s *survey) { s.changeID, s.problem, s.notes = stream.ChangeID, problem, notes })
}

func (k *keeper) round(ctx context.Context, stream store.Stream) error {
	if stream.Control.CutOver.Done() {
		// Its source may be gone for good, and what a stream back writes there is no lag.
		clear(k.notes)
		return k.settle(ctx, stream)
	}
	source, err := k.readSource(ctx, stream.Stream, kafka.Scope{})
	if err != nil {
		// Settling needs only the destination.
		return cmp.Or(err, k.settle(ctx, stream))
	}
	rows, err := k.rows(ctx)
	if err != nil {
		return err
	}
	topics := k.match(stream.Stream, source, rows)
	// A lesser problem keeps nothing from being copied.
	var lesser error
	// The lag matters most when the destination is down, so it comes first.
	if blind, last := k.meter.blind(); blind {
		lesser = k.measure(ctx, stream, source, rows, last)
	} else {
		k.meter.surveyed(func(s *survey) { s.partitions, s.measuredAt = nil, time.Time{} })
	}
	if err := k.settle(ctx, stream); err != nil {
		return err
	}
	if stream.Control.Mode == kafka.ModeStopped {
		clear(k.notes)
		return lesser
	}
	destination, err := k.read(ctx, stream.Destination, stream.DestinationID, kafka.Scope{}, k.pace.Look)
	if err != nil {
		return err
	}
	lesser = cmp.Or(k.keepLedger(ctx, stream, destination), lesser)
	if due := k.due(stream.Stream, topics, rows, source, destination); len(due) > 0 {
		if err := k.examine(ctx, stream, due, destination); err != nil {
			return err
		}
	}
	return lesser
}

// read shares what another stream or a preview has read within maxAge.
func (k *keeper) read(ctx context.Context, name, clusterID string, scope kafka.Scope, maxAge time.Duration) (*kafka.State, error) {
	state, err := k.clusters.ReadWithin(ctx, name, scope, maxAge)
	return state, mustBe(name, clusterID, state, err)
}

// readSource is read with the source's read login.
func (k *keeper) readSource(ctx context.Context, stream kafka.Stream, scope kafka.Scope) (*kafka.State, error) {
	state, err := k.clusters.Sources().ReadWithin(ctx, stream.Source, scope, k.pace.Look)
	return state, mustBe(stream.Source, stream.SourceID, state, err)
}

func (k *keeper) rows(ctx context.Context) (map[string]store.StreamTopic, error) {
	topics, err := k.db.StreamTopics(ctx, k.id)
	rows := make(map[string]store.StreamTopic, len(topics))
	for _, topic := range topics {
		rows[topic.Topic] = topic
	}
	return rows, err
}

// match lists the stream's topics, with those that have joined and that the source no longer has.
func (k *keeper) match(stream kafka.Stream, source *kafka.State, rows map[string]store.StreamTopic) []string {
	topics := plan.CopiedTopics(stream, source)
	sizes, gone, matches := map[string]int{}, map[string]bool{}, stream.Matcher()
	for _, name := range topics {
		if topic, exists := source.Topics[name]; exists {
			sizes[name] = topic.Partitions
		}
	}
	for name, row := range rows {
		if row.Copy != "" && sizes[name] == 0 && matches(name) {
			gone[name], topics = true, append(topics, name)
		}
	}
	slices.Sort(topics)
	topics = slices.Compact(topics)
	isOther := func(name string) bool {
		_, found := slices.BinarySearch(topics, name)
		return !found
	}
	maps.DeleteFunc(k.notes, func(name string, _ []note) bool { return isOther(name) })
	maps.DeleteFunc(k.examined, func(name string, _ time.Time) bool { return isOther(name) })
	maps.DeleteFunc(k.failures, func(_ string, f failure) bool { return f.topic != "" && isOther(f.topic) && !f.inDoubt })
	k.meter.surveyed(func(s *survey) {
		for _, name := range topics {
			if s.sizes[name] != sizes[name] {
				delete(k.examined, name)
			}
		}
		if !maps.Equal(s.gone, gone) {
			k.toSteer.Raise()
		}
		s.sizes, s.gone = sizes, gone
		s.noteIDs(source, topics)
	})
	return topics
}

// due picks the topics whose configs are worth reading now. While nothing changes, the two listings are all that a round reads.
func (k *keeper) due(stream kafka.Stream, topics []string, rows map[string]store.StreamTopic, source, destination *kafka.State) []string {
	straining := k.meter.straining()
	return slices.DeleteFunc(slices.Clone(topics), func(name string) bool {
		topic, exists := source.Topics[name]
		itsCopy, copied := destination.Topics[stream.CopyOf(name)]
		pause := k.pace.Review
		switch {
		case slices.ContainsFunc(k.notes[name], func(n note) bool { return n.Severity == kafka.Error }):
			pause = k.pace.Retry
		case !exists && (copied || rows[name].Copy == ""):
		case !copied || !isJoined(stream, rows[name]):
			pause = 0
		case straining[name], stream.Partitioning == kafka.ByIdentity && itsCopy.Partitions < topic.Partitions:
			pause = k.pace.Look
		}
		return time.Since(k.examined[name]) < pause
	})
}

// conclude replaces what is said of the topics that were examined. Each new error is an incident.
func (k *keeper) conclude(topics []string, notes []note) {
	told := map[kafka.Finding]bool{}
	for _, topic := range topics {
		for _, n := range k.notes[topic] {
			told[n.Finding] = true
		}
		delete(k.notes, topic)
		k.examined[topic] = time.Now()
	}
	for _, n := range notes {
		k.notes[n.Subject] = append(k.notes[n.Subject], n)
		if n.Severity == kafka.Error && !told[n.Finding] {
			k.meter.fail(n.Subject, n.inBrief().Message)
		}
	}
}
