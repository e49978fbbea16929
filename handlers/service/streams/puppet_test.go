package streams

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

// puppetWorld has no engine, and the stream s of a topic t with three partitions of ten records.
func puppetWorld(t *testing.T) *world {
	w := fakeWorld(t)
	w.noEngine = true
	w.restart()
	w.write(func(tx *store.Tx) error { return tx.AddWorkerToken(w.ctx, "east", "admin", []byte("a hash")) })
	w.a.create(3, "t")
	for partition := range int32(3) {
		w.a.write("t", partition, 10)
	}
	w.apply("b", listedStream)
	w.until("s", func(s kafka.StreamStatus) bool { return s.TopicCount == 1 && s.Now.Lag == 30 })
	return w
}

// puppet is a worker that says what the test has it say.
type puppet struct {
	w *world
	kafka.WorkerReport
	share  kafka.ShareReport
	orders kafka.WorkerOrders
	// ahead is the error of its clock.
	ahead time.Duration
}

// puppet has acknowledged the stream, and has these partitions at offset 8.
func (w *world) puppet(name, id string, partitions ...int32) *puppet {
	p := &puppet{w: w}
	p.WorkerIdentity = kafka.WorkerIdentity{ID: "0000000" + id, Name: name}
	p.report()
	p.share.Running = true
	p.owns(8, partitions...)
	p.acknowledge()
	return p
}

func (p *puppet) owns(position int64, partitions ...int32) {
	p.share.Partitions = nil
	for _, partition := range at("t", partitions...) {
		p.share.Partitions = append(p.share.Partitions, kafka.PartitionReport{TopicPartition: partition, State: kafka.PartitionCopying, Position: position, Checkpoint: position, End: 10})
	}
}

// compose gives a report that shares no memory with the puppet, as one from the network doesn't.
func (p *puppet) compose() (report kafka.WorkerReport) {
	p.Uptime, p.Now, p.Shares = p.Uptime+time.Millisecond, time.Now().Add(p.ahead), nil
	if p.share.StreamID != 0 {
		p.Shares = []kafka.ShareReport{p.share}
	}
	p.w.check(json.Unmarshal(must(json.Marshal(p.WorkerReport)), &report))
	return report
}

func (w *world) deliver(report kafka.WorkerReport) (kafka.WorkerOrders, error) {
	return w.Report(w.ctx, store.WorkerToken{ID: 1}, "127.0.0.1", report)
}

func (p *puppet) report() {
	p.orders = must(p.w.deliver(p.compose()))
	p.share.Counted, p.share.Earlier, p.share.Incidents = p.share.Total, p.share.Earlier+int64(len(p.share.Incidents)), nil
}

func (p *puppet) acknowledge() {
	p.report()
	p.share.StreamID, p.share.Mark = p.orders.Streams[0].StreamID, p.orders.Streams[0].Mark
	p.report()
}

// hush makes it a worker that has long been silent.
func (p *puppet) hush() {
	c := p.w.crew
	c.enlisting.Lock()
	defer c.enlisting.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.since = time.Now().Add(-2 * c.patience)
	c.members[p.ID].StartedAt, c.members[p.ID].HeardAt = c.since.Add(-time.Minute), c.since
}

// join makes it a member of a group on the source, until leave is called.
func (p *puppet) join(group string) (leave func()) {
	a := p.w.a
	client := must(kgo.NewClient(append(must(kafkatest.Settings(a.t, a.properties).FranzOptions(nil)),
		kgo.ClientID(p.ClientID()), kgo.ConsumerGroup(group), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit())...))
	a.t.Cleanup(client.Close)
	client.PollRecords(p.w.ctx, 1)
	return client.Close
}

// rollsCalled waits until the groups have answered often enough to have written off a worker that isn't in them.
func (w *world) rollsCalled() {
	for range missesNeeded + 2 {
		since := time.Now()
		kafkatest.Await(w.t, func() error {
			w.crew.mu.Lock()
			defer w.crew.mu.Unlock()
			if r := w.crew.rolls[1]; r == nil || r.askedAt.Before(since) {
				return fmt.Errorf("the roll is %+v", r)
			}
			return nil
		})
	}
}

func (w *world) wantPending(names ...string) {
	w.t.Helper()
	if got := must(w.Get(w.ctx, w.admin, "s")).Pending; !slices.Equal(got, names) {
		w.t.Errorf("%q are pending, want %q", got, names)
	}
}

// order stores a mode as Pause and the others do, without their wait for the workers.
func (w *world) order(mode kafka.RunMode) {
	w.write(func(tx *store.Tx) error { return tx.SetStreamControl(w.ctx, 1, kafka.StreamControl{Mode: mode}) })
	w.check(w.runner(1).steer(w.ctx))
}

func (w *world) workersCome(to func([]kafka.WorkerStatus) bool) {
	w.t.Helper()
	kafkatest.Await(w.t, func() error {
		if workers := must(w.Workers(w.ctx, w.admin)); !to(workers) {
			return fmt.Errorf("the workers are still %+v", workers)
		}
		return nil
	})
}

func owners(s kafka.StreamStatus) (names string) {
	for _, p := range s.Partitions {
		names += "/" + p.Worker
	}
	return names
}
