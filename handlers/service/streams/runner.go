package streams

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/mirror"
	"kastellan/store"
)

// drainPatience is how long an order waits for what is in flight. A cluster that is down never acknowledges it.
const drainPatience = 10 * time.Second

// runner has the console's own worker for one stream, and the stream's keeper and meter.
type runner struct {
	*Service
	id      int64
	name    string
	cancel  context.CancelFunc
	meter   meter
	carrier carrier

	toKeep, toSteer service.Signal
	// heldBack is set if steer last found a worker astray.
	heldBack atomic.Bool

	// steering guards all below it. Whoever holds it reads the store afresh, so orders never arrive out of turn.
	steering sync.Mutex
	ended    bool
	worker   *mirror.Worker
	job      job
	orders   mirror.Orders
}

// job is what a worker can't change once it has started.
type job struct {
	stream              kafka.Stream
	source, destination *conn.Settings
}

func (s *Service) jobOf(stream kafka.Stream) (job, error) {
	source, err := s.clusters.ReadLogin(stream.Source, stream.SourceID)
	if err != nil {
		return job{}, err
	}
	destination, err := s.clusters.WriteLogin(stream.Destination, stream.DestinationID)
	if err != nil {
		return job{}, err
	}
	return job{stream, source, destination}, nil
}

func (j job) equal(other job) bool {
	return j.stream.Equal(other.stream) && j.source == other.source && j.destination == other.destination
}

func (r *runner) run(ctx context.Context) {
	var loops sync.WaitGroup
	k := newKeeper(r)
	loops.Go(func() { service.Repeat(ctx, r.pace.Look, r.toKeep, func(woken bool) { k.keep(ctx, woken) }) })
	loops.Go(func() { service.Repeat(ctx, r.pace.Look, nil, func(bool) { r.logFailure(ctx, r.keepCarrying(ctx)) }) })
	loops.Go(func() {
		service.Repeat(ctx, r.pace.Sample, nil, func(bool) {
			if r.meter.sample(time.Now()) {
				r.toSteer.Raise()
			}
		})
	})
	loops.Go(func() { r.watchHalts(ctx) })
	service.Repeat(ctx, r.pace.Retry, r.toSteer, func(bool) { r.logFailure(ctx, r.steer(ctx)) })

	r.steering.Lock()
	r.ended = true
	r.stopWorker()
	r.logFailure(r.closing, r.record(context.WithoutCancel(ctx)))
	r.steering.Unlock()
	r.meter.sample(time.Now())
	loops.Wait()
}

// notice is told how the stream stands in the store, and never waits.
func (r *runner) notice(stream store.Stream, applied bool) {
	wanted, _ := r.jobOf(stream.Stream) // Without a login it is the empty job, and steer says why.
	if r.meter.differs(stream, wanted) {
		r.toSteer.Raise()
	}
	// Any change may have put right what kept a topic from joining.
	if applied {
		r.toKeep.Raise()
	}
}

// steer brings the worker in line with the store.
func (r *runner) steer(ctx context.Context) error {
	// The other workers don't wait for this one's drain.
	r.post(ctx)
	defer r.post(ctx)
	r.steering.Lock()
	defer r.steering.Unlock()
	if r.ended {
		return nil
	}
	stream, err := r.current(ctx, r.db.Reader)
	if err != nil {
		return unlessGone(err)
	}
	wanted, problem := r.jobOf(stream.Stream)
	stopped := stream.Control.Mode == kafka.ModeStopped
	if stopped || !wanted.equal(r.job) {
		r.stopWorker()
	}
	if err := r.record(ctx); err != nil {
		return err
	}
	topics, err := r.db.StreamTopics(ctx, r.id)
	if err != nil {
		return err
	}
	routes := routesOf(stream.Stream, topics, r.meter.survey())
	orders := mirror.Orders{Routes: routes, Control: stream.Control}
	heldBack := len(astray(r.crew.hands(stream))) > 0
	if r.heldBack.Store(heldBack); heldBack {
		orders.Routes = nil
	}
	switch {
	case stopped || problem != nil || r.engine == nil:
	case r.worker == nil && len(orders.Routes) > 0:
		r.worker, problem = r.engine.Start(mirror.Job{Stream: stream.Stream, Source: *wanted.source, Destination: *wanted.destination, OnIncident: r.meter.tell}, orders)
	case r.worker != nil && !reflect.DeepEqual(orders, r.orders):
		patience, cancel := r.patience()
		defer cancel()
		if err := r.worker.Update(patience, orders); err != nil {
			r.meter.fail("", "what was in flight could not be drained in time, so some records may be copied twice: "+err.Error())
		}
	}
	r.job, r.orders = wanted, orders
	r.meter.steered(stream, wanted, r.worker, routes, problem)
	return nil
}

// current gives store.ErrNotFound for a stream that was deleted, even if another has its name by now.
func (r *runner) current(ctx context.Context, from store.Reader) (store.Stream, error) {
	stream, err := from.Stream(ctx, r.name)
	if err == nil && stream.ID != r.id {
		err = store.ErrNotFound
	}
	return stream, err
}

func unlessGone(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// patience outlasts the runner, so that a drain goes on at shutdown and leaves no duplicates.
func (r *runner) patience() (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.closing, drainPatience)
}

func (r *runner) stopWorker() {
	if r.worker == nil {
		return
	}
	ctx, cancel := r.patience()
	defer cancel()
	if err := r.worker.Stop(ctx); err != nil {
		r.meter.fail("", "the stream stopped before all was drained and committed, so some records may be copied twice: "+err.Error())
	}
	r.worker = nil
	r.meter.retire()
}

// isJoined doesn't count a topic that joined before the stream's prefix was changed.
func isJoined(stream kafka.Stream, topic store.StreamTopic) bool {
	return topic.Joined && topic.Copy == stream.CopyOf(topic.Topic)
}

// routesOf leaves out the topics that the source no longer has.
func routesOf(stream kafka.Stream, topics []store.StreamTopic, seen survey) []kafka.Route {
	var routes []kafka.Route
	matches := stream.Matcher()
	for _, topic := range topics {
		if isJoined(stream, topic) && matches(topic.Topic) && !seen.gone[topic.Topic] {
			routes = append(routes, kafka.Route{Source: topic.Topic, Destination: topic.Copy, Starts: topic.Starts, StartsID: topic.StartsID, Checkpointed: topic.Checkpointed})
		}
	}
	return routes
}

func sameCheckpoints(a, b kafka.Stream) bool {
	return a.SourceID == b.SourceID && a.GroupID == b.GroupID
}

// record stores what the worker's reports have shown: new checkpoints, and resets that have done their work.
func (r *runner) record(ctx context.Context) error {
	checkpointed, spent := r.meter.news()
	if len(checkpointed) == 0 && len(spent) == 0 {
		return nil
	}
	return r.db.Write(ctx, func(tx *store.Tx) error {
		stream, err := r.current(ctx, tx.Reader)
		if err != nil || !sameCheckpoints(stream.Stream, r.meter.stored().Stream) {
			return unlessGone(err)
		}
		for topic, partitions := range checkpointed {
			err = errors.Join(err, tx.SetCheckpointed(ctx, r.id, topic, partitions))
		}
		if err != nil {
			return err
		}
		stream.Control.Resets = slices.DeleteFunc(stream.Control.Resets, func(reset kafka.Reset) bool { return slices.Contains(spent, reset) })
		return tx.TidyStreamControl(ctx, r.id, stream.Control)
	})
}
