package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"kastellan/handlers"
	"kastellan/handlers/cli"
	"kastellan/handlers/metrics"
	"kastellan/handlers/worker"
	"kastellan/kafka/mirror"
	"kastellan/store/config"
	"kastellan/web/front"
)

// WorkerCommand is `kastellan worker`.
func WorkerCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "worker --console URL --config FILE", Short: "Run a console's streams on this machine", Args: cobra.NoArgs,
		Long: "Run a console's streams on this machine, with the Kafka logins of this configuration file.\nThe worker's token comes from " + worker.TokenVariable + ".",
	}
	path := cli.ConfigFlag(command)
	address := command.Flags().String("console", "", "the console's `URL`")
	_ = command.MarkFlagRequired("console") // The flag exists.
	name := command.Flags().String("name", "", "the `NAME` that pages show for this process (default: the host's)")
	caFile := command.Flags().String("ca-file", "", "a PEM `FILE` of the CAs to trust for the console, in place of the system's")
	command.RunE = func(command *cobra.Command, _ []string) error {
		console, consoleErr := worker.NewConsole(*address, os.Getenv(worker.TokenVariable))
		if consoleErr == nil && *caFile != "" {
			consoleErr = console.Trust(*caFile)
		}
		configuration, err := config.Load(*path)
		if err := errors.Join(consoleErr, err); err != nil {
			return err
		}
		if len(configuration.Clusters) == 0 {
			return fmt.Errorf("%s has no clusters; a worker needs its own login for each that its streams use, under the console's name for it", *path)
		}
		if !command.Flags().Changed("name") {
			*name, _ = os.Hostname() // New asks for --name if there is none.
		}
		log := front.NewLog(command.ErrOrStderr(), configuration.Log)
		process, err := worker.New(*name, console, configuration.Clusters, mirror.Options{}, log)
		if err != nil {
			return err
		}
		ctx, stop := handlers.CatchFirstSignal(command.Context())
		defer stop()
		// The file may be the console's too, whose key this machine needn't have.
		if !configuration.Metrics.TLS {
			configuration.TLS = config.TLS{}
		}
		ports, err := newPorts(ctx, configuration.TLS, log)
		if err != nil {
			return err
		}
		defer ports.close()
		scraped, err := ports.open(ctx, "metrics.listen", configuration.Metrics.Listen, configuration.Metrics.TLS)
		if err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "kastellan worker %s works for %s\n", process.Name, *address)
		if scraped != nil {
			fmt.Fprintf(command.OutOrStdout(), "Its metrics are at %s%s\n", urlOf(scraped), metricsPath)
		}
		return work(ctx, process, scraped, configuration.Metrics, log)
	}
	return command
}

// work reports on a worker until it has drained. The listener may be nil.
func work(ctx context.Context, process *worker.Process, scraped net.Listener, settings config.Metrics, log *slog.Logger) error {
	reporter := metrics.New(process.Engine, metrics.Worker, settings, log)
	reporting, drained := context.WithCancel(context.WithoutCancel(ctx))
	jobs, working := errgroup.WithContext(ctx)
	jobs.Go(func() error {
		defer drained()
		return process.Run(working)
	})
	jobs.Go(func() error {
		reporter.Run(reporting)
		return nil
	})
	if scraped != nil {
		routes := http.NewServeMux()
		routes.Handle(http.MethodGet+" "+metricsPath, reporter.Handler(process.Collector()))
		// It says nothing of the console, since a worker that is restarted while that is down has no orders.
		routes.HandleFunc(http.MethodGet+" /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
		jobs.Go(func() error { return serveHTTP(reporting, scraped, newDoor(config.Config{}, log).Before(routes), log) })
	}
	return jobs.Wait()
}
