package streams

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/mirror"
	"kastellan/kafka/policy"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

func TestMain(m *testing.M) { kafkatest.Run(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a console with the clusters a and b, which need no approvals.
type world struct {
	*Service
	t     *testing.T
	ctx   context.Context //nolint:containedctx // It is the test's.
	dir   string
	a, b  *side
	specs *specs.Service
	admin service.Actor
	stop  func()
	// noEngine holds from the next restart.
	noEngine bool
	policies []policy.Shared
}

func fakeWorld(t *testing.T) *world {
	t.Parallel()
	return newWorld(t, fakeSide(t), fakeSide(t))
}

func newWorld(t *testing.T, a, b *side) *world {
	w := &world{t: t, ctx: t.Context(), dir: t.TempDir(), a: a, b: b}
	w.open()
	t.Cleanup(func() { w.stop() })
	w.admin.Rights = grants.Of(grants.Everything(grants.Admin))
	w.write(func(tx *store.Tx) (err error) {
		if w.admin.Person, err = tx.AddPerson(w.ctx, "admin", "a hash"); err != nil {
			return err
		}
		return tx.AddGrant(w.ctx, store.Holder{Person: "admin"}, grants.Everything(grants.Admin))
	})
	return w
}

type failing struct{ t *testing.T }

func (f failing) Write(line []byte) (int, error) {
	f.t.Errorf("the console logged: %s", line)
	return len(line), nil
}

func (w *world) open() {
	db := must(store.Open(w.ctx, w.dir))
	all := must(clusters.Open(w.ctx, db, must(secret.Open(w.dir)), config.Config{Policies: w.policies, Clusters: []config.Cluster{
		{Name: "a", Settings: kafkatest.Settings(w.t, w.a.properties), Read: w.a.reading, Write: w.a.writing, Registry: w.a.registry},
		{Name: "b", Settings: kafkatest.Settings(w.t, w.b.properties), Read: w.b.reading, Write: w.b.writing, Registry: w.b.registry},
	}}))
	log := slog.New(slog.NewTextHandler(failing{w.t}, &slog.HandlerOptions{Level: slog.LevelError}))
	w.specs = specs.New(db, all.NamesFor)
	changed := changes.New(db, w.specs, all, log, apply.DefaultPatience)
	const often = 100 * time.Millisecond
	engine := mirror.NewEngine(mirror.Options{CommitEvery: often, LookEvery: often, RetryEvery: 5 * often})
	if w.noEngine {
		engine = nil
	}
	s := New(db, all, changed, engine, log, Pace{Look: often, Review: time.Hour, Retry: 2 * often, Sample: often, Save: 5 * often, Silent: 10 * time.Minute})
	changed.AddForms(s.Forms())
	w.check(errors.Join(s.Recover(w.ctx), changed.Recover(w.ctx)))
	running, cancel := context.WithCancel(w.ctx)
	ended := make(chan struct{})
	go func() {
		s.Run(running)
		close(ended)
	}()
	w.Service, w.stop = s, func() {
		cancel()
		<-ended
		grace, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), 5*time.Second)
		defer cancel()
		changed.Close(grace)
		err := s.Close(grace)
		all.Close()
		w.check(errors.Join(err, db.Close()))
	}
}

func (w *world) restart() {
	w.stop()
	w.open()
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) write(work func(*store.Tx) error) {
	w.t.Helper()
	w.check(w.db.Write(w.ctx, work))
}

func (w *world) refused(err error, kind service.Kind, part string) {
	w.t.Helper()
	if !service.Is(err, kind) || !strings.Contains(err.Error(), part) {
		w.t.Errorf("got %v (kind %d), want kind %d with %q", err, service.AsError(err).Kind, kind, part)
	}
}

// apply takes a text through a change, as the spec that is named after the cluster.
func (w *world) apply(cluster, text string) {
	w.t.Helper()
	name := "on-" + cluster
	must(w.specs.Save(w.ctx, w.admin, specs.Draft{Name: name, Text: text, Base: specs.AnyBase}))
	id := must(w.changes.Propose(w.ctx, w.admin, changes.Proposal{Spec: name, Cluster: cluster, Reason: "A test"}))
	change := must(w.changes.Get(w.ctx, w.admin, id))
	if err := w.changes.Apply(w.ctx, w.admin, id, change.Plan.Destroys()); err != nil {
		w.t.Fatal(err, change.Plan.Findings)
	}
	kafkatest.Await(w.t, func() error {
		if change = must(w.changes.Get(w.ctx, w.admin, id)); change.State == store.StateApplying {
			return errors.New("the change is still being applied")
		}
		return nil
	})
	if change.State != store.StateApplied {
		w.t.Fatalf("the change is %s: %+v", change.State, change.Events)
	}
}

func (w *world) until(name string, holds func(kafka.StreamStatus) bool) (status kafka.StreamStatus) {
	w.t.Helper()
	kafkatest.Await(w.t, func() error {
		if status = must(w.Get(w.ctx, w.admin, name)); !holds(status) {
			return fmt.Errorf("the stream is still %+v", status)
		}
		return nil
	})
	return status
}

// becomes waits for a state, with some words in the problem.
func (w *world) becomes(name string, state kafka.StreamState, words string) kafka.StreamStatus {
	w.t.Helper()
	return w.until(name, func(s kafka.StreamStatus) bool { return s.State == state && strings.Contains(s.Problem, words) })
}

// caughtUp waits until a number of partitions are copied to their ends, and the store knows that they have checkpoints.
func (w *world) caughtUp(name string, partitions int) kafka.StreamStatus {
	w.t.Helper()
	return w.until(name, func(s kafka.StreamStatus) bool {
		checkpointed := 0
		for _, topic := range must(w.db.StreamTopics(w.ctx, must(w.db.Stream(w.ctx, name)).ID)) {
			checkpointed += topic.Checkpointed
		}
		return s.State == kafka.StreamRunning && checkpointed >= partitions && len(s.Partitions) == partitions &&
			!slices.ContainsFunc(s.Partitions, func(p kafka.PartitionStatus) bool { return p.Checkpoint != p.End })
	})
}

// audited has the details of the entries of an action and an outcome, oldest first.
func (w *world) audited(action, outcome string) (details []string) {
	for _, entry := range slices.Backward(must(w.db.Entries(w.ctx, store.AuditFilter{Limit: 1000}))) {
		if entry.Action == action && entry.Outcome == outcome {
			details = append(details, entry.Detail)
		}
	}
	return details
}

func (w *world) wantAudited(action, outcome string, starts ...string) {
	w.t.Helper()
	if got := w.audited(action, outcome); !slices.EqualFunc(got, starts, strings.HasPrefix) {
		w.t.Errorf("the log has %q as %s %s, want %q", got, action, outcome, starts)
	}
}

func at(topic string, partitions ...int32) (all []kafka.TopicPartition) {
	for _, partition := range partitions {
		all = append(all, kafka.TopicPartition{Topic: topic, Partition: partition})
	}
	return all
}

func (w *world) reset(name string, to kafka.ResetTo, partitions []kafka.TopicPartition) {
	w.t.Helper()
	var resets []kafka.Reset
	for _, partition := range partitions {
		resets = append(resets, kafka.Reset{TopicPartition: partition, To: to})
	}
	w.check(w.Reset(w.ctx, w.admin, Order{Stream: name}, resets))
}
