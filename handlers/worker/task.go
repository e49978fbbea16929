package worker

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/mirror"
)

const (
	// drainPatience is how long an order waits for what is in flight. A cluster that is down never acknowledges it.
	drainPatience = 10 * time.Second
	// retryEvery is for a stream that couldn't be started.
	retryEvery = 5 * time.Second
	// keptIncidents is as many as the console keeps of a stream.
	keptIncidents = 100
)

// task runs the stream of one name. It has its own goroutine, so that no stream waits for another's drain.
type task struct {
	process *Process
	log     *slog.Logger
	life    context.Context //nolint:containedctx // It is the task's lifetime.
	end     context.CancelFunc
	toSteer signal
	// followed belongs to run's goroutine. It is what the worker was last given.
	followed kafka.Assignment

	// mu guards all below it. Only run's goroutine sets the worker.
	mu sync.Mutex
	// wanted is nil once the stream has been deleted. interrupt ends a look at the clusters that new orders have overtaken.
	wanted    *kafka.Assignment
	interrupt context.CancelFunc
	worker    *mirror.Worker
	// share lacks what the present worker has to say. Its StreamID is 0 while there is no stream.
	share kafka.ShareReport
}

func newTask(ctx context.Context, p *Process, name string) *task {
	t := &task{process: p, log: p.log.With("stream", name), toSteer: newSignal(), interrupt: func() {}}
	t.life, t.end = context.WithCancel(ctx)
	return t
}

func (t *task) order(wanted *kafka.Assignment) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !reflect.DeepEqual(wanted, t.wanted) {
		t.wanted = wanted
		t.interrupt()
		t.toSteer.raise()
	}
}

// closeIfIdle ends the task of a deleted stream, once that has drained.
func (t *task) closeIfIdle() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := t.wanted == nil && t.share.StreamID == 0
	if idle {
		t.end()
	}
	return idle
}

func (t *task) run() {
	for t.life.Err() == nil {
		t.steer()
		t.toSteer.wait(t.life, retryEvery)
	}
	t.stop()
}

func (t *task) steer() {
	looking, cancel := context.WithCancel(t.life)
	defer cancel()
	var wanted kafka.Assignment
	t.mu.Lock()
	if t.interrupt = cancel; t.wanted != nil {
		wanted = *t.wanted
	}
	t.mu.Unlock()

	toRun := wanted.StreamID != 0 && wanted.Control.Mode != kafka.ModeStopped
	orders := mirror.Orders{Routes: wanted.Routes, Control: wanted.Control}
	if !toRun || wanted.StreamID != t.followed.StreamID || !wanted.Stream.Equal(t.followed.Stream) {
		t.stop()
	} else if t.worker != nil && !reflect.DeepEqual(wanted, t.followed) {
		t.drain("what was in flight could not be drained in time", func(ctx context.Context) error { return t.worker.Update(ctx, orders) })
	}
	t.followed = wanted
	// Whatever is started from here on begins with these orders, so they are acknowledged without waiting for a cluster.
	t.acknowledge(wanted)
	if t.worker != nil || wanted.StreamID == 0 {
		return
	}
	job, err := t.process.jobOf(wanted.Stream)
	if err == nil && toRun && len(wanted.Routes) > 0 {
		if err = prove(looking, job); err == nil {
			err = t.start(job, orders)
		}
	}
	if looking.Err() == nil || err == nil {
		t.refuse(err)
	}
}

func (t *task) acknowledge(followed kafka.Assignment) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.share.StreamID != followed.StreamID {
		t.share = kafka.ShareReport{StreamID: followed.StreamID}
	}
	if t.share.Mark != followed.Mark {
		t.share.Mark = followed.Mark
		t.process.toReport.raise()
	}
}

// refuse takes nil for a stream that the worker can run.
func (t *task) refuse(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.share.Refusal = ""
		return
	}
	if t.share.Refusal == "" {
		t.log.Warn("the worker takes no part in the stream", "reason", err)
	}
	t.share.Refusal = err.Error()
}

func (t *task) start(job mirror.Job, orders mirror.Orders) error {
	job.OnIncident = t.tell
	worker, err := t.process.Engine.Start(job, orders)
	if err != nil {
		return err
	}
	t.log.Info("joining the stream's group", "group", job.Stream.GroupID)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.worker = worker
	return nil
}

func (t *task) stop() {
	if t.worker == nil {
		return
	}
	t.drain("the stream stopped before all was drained and committed", t.worker.Stop)
	t.log.Info("left the stream's group")
	t.mu.Lock()
	defer t.mu.Unlock()
	t.share.Total, t.worker = t.share.Total.Plus(t.worker.Report().Counts()), nil
}

// drain outlasts the task, so that a shutdown leaves no duplicates.
func (t *task) drain(failure string, settle func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.life), drainPatience)
	defer cancel()
	if err := settle(ctx); err != nil {
		t.tell(kafka.Incident{At: time.Now(), Message: failure + ", so some records may be copied twice: " + err.Error()})
		t.mu.Lock()
		defer t.mu.Unlock()
		t.share.Total.Errors++
	}
}

func (t *task) tell(incident kafka.Incident) {
	if incident.Topic == "" {
		t.log.Warn(incident.Message)
	} else {
		t.log.Warn(incident.Message, "topic", incident.Topic, "partition", incident.Partition)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.share.Incidents = append(t.share.Incidents, incident)
	t.dropIncidents(int64(len(t.share.Incidents) - keptIncidents))
}

// dropIncidents drops the oldest. It is called with mu held.
func (t *task) dropIncidents(count int64) {
	count = min(max(0, count), int64(len(t.share.Incidents)))
	t.share.Incidents, t.share.Earlier = t.share.Incidents[count:], t.share.Earlier+count
}

func (t *task) report() (share kafka.ShareReport, said bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	share = t.share
	share.Incidents = slices.Clone(share.Incidents)
	if t.worker != nil {
		report := t.worker.Report()
		share.Running, share.Problem, share.Partitions, share.Total = true, report.Problem, report.Partitions, share.Total.Plus(report.Counts())
	}
	return share, share.StreamID != 0
}

// confirm is told what a console has answered for.
func (t *task) confirm(shares []kafka.ShareReport) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(shares, func(s kafka.ShareReport) bool { return s.StreamID == t.share.StreamID }); i >= 0 {
		t.share.Counted = shares[i].Total
		t.dropIncidents(shares[i].Earlier + int64(len(shares[i].Incidents)) - t.share.Earlier)
	}
}
