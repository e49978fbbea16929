package web

import (
	"context"
	"errors"
	"net"

	"golang.org/x/sync/errgroup"

	"kastellan/handlers/service"
	"kastellan/handlers/worker"
	"kastellan/kafka/mirror"
)

// Serve is the console's, with two workers beside its own engine. They stop first, so that it hears their goodbyes.
func (d *Demo) Serve(ctx context.Context, listener net.Listener) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	jobs, working := errgroup.WithContext(ctx)
	jobs.Go(func() error { return d.Console.Serve(serving, listener) })
	err := d.work(working, "http://"+listener.Addr().String())
	stop()
	return errors.Join(err, jobs.Wait())
}

// work runs the workers in this process, though they reach the console over HTTP as any other does.
func (d *Demo) work(ctx context.Context, address string) error {
	token, err := d.Accounts.CreateWorkerToken(context.WithoutCancel(ctx), service.Operator(), "mirrors")
	if err != nil {
		return err
	}
	console, err := worker.NewConsole(address, token)
	if err != nil {
		return err
	}
	var workers errgroup.Group
	for _, name := range []string{"mirror-1", "mirror-2"} {
		workers.Go(func() error {
			process, err := worker.New(name, console, d.clusters.All, mirror.Options{}, d.Log)
			if err != nil {
				return err
			}
			return process.Run(ctx)
		})
	}
	return workers.Wait()
}
