package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/mirror"
	"kastellan/kafka/usertext"
	"kastellan/store/config"
)

const (
	reportEvery = time.Second
	// afterFreeze is enough for a heartbeat and a report. The console may have taken the worker for dead, and an order for done.
	afterFreeze = 3 * time.Second
	// remindEvery is how often the log says that the console is still away.
	remindEvery = time.Minute
)

// Process runs the streams that a console orders, with logins of its own.
type Process struct {
	kafka.WorkerIdentity
	// Engine is for measuring.
	Engine *mirror.Engine

	console   *Console
	clusters  []config.Cluster
	log       *slog.Logger
	startedAt time.Time
	toReport  signal
	// answered says whether the console took the last report.
	answered atomic.Bool

	// These belong to Run's goroutine. The tasks are by the stream's name, so a stream never runs beside a deleted one whose group it has.
	tasks    map[string]*task
	running  sync.WaitGroup
	digest   string
	warnedAt time.Time
	// slimmedAt is when a whole report last failed where a slim one got through.
	slimmedAt time.Time
}

// New makes a worker. Of the engine's options it sets Name and AfterFreeze.
func New(name string, console *Console, clusters []config.Cluster, options mirror.Options, log *slog.Logger) (*Process, error) {
	if err := kafka.CheckWorkerName(name); err != nil {
		return nil, fmt.Errorf("%s can't name a worker; for --name, %w", usertext.Quote(name), err)
	}
	identity := kafka.WorkerIdentity{ID: strings.ToLower(rand.Text()[:12]), Name: name}
	options.Name, options.AfterFreeze = identity.ClientID(), afterFreeze
	return &Process{
		WorkerIdentity: identity, Engine: mirror.NewEngine(options), console: console, clusters: clusters, log: log,
		startedAt: time.Now(), toReport: newSignal(), tasks: map[string]*task{},
	}, nil
}

// Run follows the console until ctx ends or the token is revoked. Then it drains, leaves the groups and says goodbye.
func (p *Process) Run(ctx context.Context) error {
	if p.console.exposed() {
		p.log.Warn("the console's address is plain http, so others on the network can read the token and forge orders; use https", "console", p.console.address.String())
	}
	working, stop := context.WithCancel(ctx)
	defer stop()
	p.running.Go(func() { p.listen(working) })
	var err error
	for err == nil && working.Err() == nil {
		if err = p.exchange(working); err == nil {
			p.toReport.wait(working, reportEvery)
		}
	}
	stop()
	p.running.Wait()
	if err != nil || p.digest == "" {
		return err
	}
	goodbye := p.report()
	goodbye.Leaving = true
	if _, err := p.send(context.WithoutCancel(ctx), goodbye); err != nil {
		p.log.Warn("the console didn't hear the goodbye, and will see from the groups that this worker has gone", "error", err)
	}
	return nil
}

// listen has a report sent as soon as the orders change. Should it fail, they still come with the next one.
func (p *Process) listen(ctx context.Context) {
	for digest := ""; ctx.Err() == nil; {
		if latest, err := p.console.wait(ctx, digest); err == nil && latest != digest {
			digest = latest
			p.toReport.raise()
		} else {
			signal(nil).wait(ctx, reportEvery)
		}
	}
}

func (p *Process) report() kafka.WorkerReport {
	report := kafka.WorkerReport{WorkerIdentity: p.WorkerIdentity, Version: service.Version(), Digest: p.digest}
	for _, t := range p.tasks {
		if share, said := t.report(); said {
			report.Shares = append(report.Shares, share)
		}
	}
	report.Now, report.Uptime = time.Now(), max(1, time.Since(p.startedAt))
	return report
}

// exchange gives an error only if the worker is to end.
func (p *Process) exchange(ctx context.Context) error {
	report := p.report()
	// A report that is under way at a shutdown is finished, or the console might know a worker that says no goodbye.
	orders, err := p.send(context.WithoutCancel(ctx), report)
	if err != nil {
		return p.judge(err)
	}
	if !p.answered.Swap(true) {
		p.warnedAt = time.Time{}
		p.log.Info("the console answers", "console", p.console.address.String())
	}
	for _, t := range p.tasks {
		t.confirm(report.Shares)
	}
	if orders.Digest != p.digest {
		p.digest = orders.Digest
		p.follow(ctx, orders.Streams)
	}
	maps.DeleteFunc(p.tasks, func(_ string, t *task) bool { return t.closeIfIdle() })
	return nil
}

// judge ends a worker that has had orders only if an admin has revoked its token. A console that merely doesn't know
// the token may be another one, or have been restored from an old backup, and that is no reason to stop mirroring.
func (p *Process) judge(err error) error {
	p.answered.Store(false)
	if refused, ok := errors.AsType[*refusal](err); ok {
		if refused.Code == tokenRevoked || p.digest == "" && (refused.Code == tokenUnknown || refused.Code == otherVersion) {
			return err
		}
	}
	if time.Since(p.warnedAt) >= remindEvery {
		p.warnedAt = time.Now()
		p.log.Warn("the console takes no report; the worker goes on with the orders that it has", "streams", len(p.tasks), "error", err)
	}
	return nil
}

func (p *Process) follow(ctx context.Context, assignments []kafka.Assignment) {
	wanted := map[string]*kafka.Assignment{}
	for i, assignment := range assignments {
		name := assignment.Stream.Name
		if wanted[name] = &assignments[i]; p.tasks[name] == nil {
			t := newTask(ctx, p, name)
			p.tasks[name] = t
			p.running.Go(t.run)
		}
	}
	for name, t := range p.tasks {
		t.order(wanted[name])
	}
}

// signal wakes a loop. Raising it never waits, and several times count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) wait(ctx context.Context, most time.Duration) {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(most):
	}
}
