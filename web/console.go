// Package web is the server: it wires the services together, and serves them.
package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"kastellan/handlers"
	"kastellan/handlers/metrics"
	"kastellan/handlers/service/access"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/audit"
	"kastellan/handlers/service/browse"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/credentials"
	"kastellan/handlers/service/datastreams"
	"kastellan/handlers/service/drift"
	"kastellan/handlers/service/finder"
	"kastellan/handlers/service/groups"
	"kastellan/handlers/service/history"
	"kastellan/handlers/service/messages"
	"kastellan/handlers/service/notify"
	"kastellan/handlers/service/promotion"
	"kastellan/handlers/service/schemas"
	"kastellan/handlers/service/specs"
	"kastellan/handlers/service/streams"
	"kastellan/kafka/apply"
	"kastellan/kafka/mirror"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
	"kastellan/web/front"
)

// shutdownGrace is how long, by default, running applies may take to finish, and streams to drain. It is under the 30 seconds that Kubernetes waits.
const shutdownGrace = 20 * time.Second

// Console is the services on one data folder.
type Console struct {
	handlers.Services
	db      *store.Store
	unlock  func() error
	metrics config.Metrics

	reporter *metrics.Reporter
	brooklin config.Brooklin
	door     front.Door
	ready    readiness
	grace    time.Duration
}

// Open locks the data folder, and starts to settle what an earlier run left unfinished.
func Open(ctx context.Context, configuration config.Config, log *slog.Logger) (*Console, error) {
	log = front.WithRequestIDs(log)
	unlock, err := store.LockForServing(configuration.DataDir)
	if err != nil {
		return nil, err
	}
	slow := time.AfterFunc(5*time.Second, func() {
		log.Info("still opening the database; the first start of a new release migrates it, which takes a while with a long audit log")
	})
	db, err := store.Open(ctx, configuration.DataDir)
	if slow.Stop(); err != nil {
		return nil, errors.Join(err, unlock())
	}
	c := &Console{db: db, unlock: unlock, metrics: configuration.Metrics}
	c.Services = handlers.Services{Audit: audit.New(db), Log: log}
	c.door, c.ready = newDoor(configuration, log), readiness{probe: db.Probe, log: log, patience: readyWithin}
	box, err := secret.Open(configuration.DataDir)
	if err == nil {
		c.Clusters, err = clusters.Open(ctx, db, box, configuration)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close(), unlock())
	}
	if locked, _ := c.Clusters.Decrypted(); len(locked) > 0 {
		log.Warn("stored logins can't be decrypted; put back the "+secret.FileName+" that they were saved with, or give them again in the browser", "clusters", locked)
	}
	c.grace = cmp.Or(configuration.ShutdownGrace, shutdownGrace)
	c.Accounts, c.Specs = accounts.New(db, c.Clusters.Names), specs.New(db, c.Clusters.NamesFor)
	if err := c.Accounts.UseSSO(ctx, configuration.SSO, configuration.PublicURL); err != nil {
		c.Clusters.Close()
		return nil, errors.Join(err, db.Close(), unlock())
	}
	c.Changes = changes.New(db, c.Specs, c.Clusters, log, apply.DefaultPatience)
	c.Drift = drift.New(db, c.Specs, c.Clusters, c.Changes, log, configuration.DriftEvery)
	c.Access = access.New(db, c.Clusters, c.Specs, c.Changes)
	c.Promotion = promotion.New(db, c.Clusters, c.Specs, c.Changes)
	c.History = history.New(db, c.Specs, c.Clusters, c.Changes, log)
	c.Credentials = credentials.New(db, c.Clusters, c.Changes, apply.DefaultPatience, credentials.DefaultHold)
	c.Groups = groups.New(db, c.Clusters, c.Changes, apply.DefaultPatience)
	c.Messages = messages.New(db, c.Clusters, log, messages.DefaultPace)
	engine := mirror.NewEngine(mirror.Options{})
	c.reporter = metrics.New(engine, metrics.Console, configuration.Metrics, log)
	if configuration.NoLocalWorker {
		engine = nil
	}
	c.Streams = streams.New(db, c.Clusters, c.Changes, engine, log, streams.DefaultPace)
	c.Changes.AddForms(c.Streams.Forms())
	c.brooklin, c.Datastreams = configuration.Brooklin, datastreams.New(db, c.Specs, c.Clusters, c.Changes, c.Streams, log,
		datastreams.Options{TransportProvider: configuration.Brooklin.DefaultTransportProvider, Patience: datastreams.DefaultPatience})
	c.Schemas = schemas.New(db, c.Clusters)
	c.Browse = browse.New(db, c.Clusters)
	c.Finder = finder.New(finder.Sources{Clusters: c.Clusters, Browse: c.Browse, Groups: c.Groups, Schemas: c.Schemas, Streams: c.Streams, Specs: c.Specs, Changes: c.Changes})
	// It comes first, so that a new webhook hears how interrupted applies end.
	if c.Notify, err = notify.Open(ctx, db, c.Clusters, c.Changes, configuration, log, notify.DefaultPace); err != nil {
		return nil, errors.Join(err, c.Close(ctx))
	}
	if err := errors.Join(c.Streams.Recover(ctx), c.Changes.Recover(ctx), c.Messages.Recover(ctx)); err != nil {
		return nil, errors.Join(err, c.Close(ctx))
	}
	return c, nil
}

// Close gives running applies a while to finish and streams to drain, even if ctx has ended, and releases the data folder.
func (c *Console) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.grace)
	defer cancel()
	var applies sync.WaitGroup
	applies.Go(func() { c.Changes.Close(ctx) })
	err := c.Streams.Close(ctx)
	applies.Wait()
	c.Messages.Close()
	c.Clusters.Close()
	return errors.Join(err, c.db.Close(), c.unlock())
}

// Serve answers requests and runs the background jobs until ctx ends.
func (c *Console) Serve(ctx context.Context, listener net.Listener) error {
	for _, name := range c.Clusters.IdlePolicies() {
		c.Log.Warn("a policy has browser_clusters that match no cluster yet", "policy", name)
	}
	ctx, cancel := context.WithCancel(ctx)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer cancel()
	context.AfterFunc(ctx, c.Changes.Drain)
	jobs.Go(func() { c.Clusters.Watch(ctx) })
	jobs.Go(func() { c.checkSSO(ctx) })
	jobs.Go(func() { c.Browse.Run(ctx) })
	jobs.Go(func() { c.Finder.Run(ctx) })
	jobs.Go(func() { c.Changes.Watch(ctx) })
	jobs.Go(func() { c.Drift.Run(ctx) })
	jobs.Go(func() { c.Groups.Run(ctx) })
	jobs.Go(func() { c.History.Run(ctx) })
	jobs.Go(func() { c.Datastreams.Run(ctx) })
	jobs.Go(func() { c.Streams.Run(ctx) })
	jobs.Go(func() { c.Schemas.Run(ctx) })
	jobs.Go(func() { c.Notify.Run(ctx) })
	jobs.Go(func() { c.Messages.Run(ctx) })
	jobs.Go(func() { c.reporter.Run(ctx) })
	context.AfterFunc(ctx, func() { c.ready.stopping.Store(true) })
	return serveHTTP(ctx, listener, c.door.Before(c.Routes()), c.Log)
}
