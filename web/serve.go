package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"kastellan/handlers"
	"kastellan/handlers/cli"
	"kastellan/handlers/ui"
	"kastellan/store/config"
	"kastellan/web/front"
)

// ServeCommand is `kastellan serve`.
func ServeCommand() *cobra.Command {
	command := &cobra.Command{Use: "serve --config FILE", Short: "Run the console on real clusters", Args: cobra.NoArgs}
	path := cli.ConfigFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		configuration, err := config.Load(*path)
		if err != nil {
			return err
		}
		ctx, stop := handlers.CatchFirstSignal(command.Context())
		defer stop()
		log := front.NewLog(command.ErrOrStderr(), configuration.Log)
		ports, err := newPorts(ctx, configuration.TLS, log)
		if err != nil {
			return err
		}
		defer ports.close()
		console, err := Open(ctx, configuration, log)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, console.Close(ctx)) }()
		if err := console.checkPrefix(); err != nil {
			return err
		}
		if path := configuration.PublicPath(); path != configuration.PathPrefix && configuration.PublicURL != "" {
			log.Warn("public_url has a path, but pages link to the root of their host; if a proxy serves the console under that path, set it as path_prefix too", "path", path)
		}
		go releaseMemory(ctx)
		return console.serveOn(ctx, ports, configuration, command.OutOrStdout())
	}
	return command
}

// serveOn opens the configuration's listeners, says where they are, and serves them until ctx ends.
func (c *Console) serveOn(ctx context.Context, ports *ports, configuration config.Config, out io.Writer) error {
	listener, err := ports.open(ctx, "listen", configuration.Listen, configuration.TLS.On())
	if err != nil {
		return err
	}
	scraped, err := ports.open(ctx, "metrics.listen", configuration.Metrics.Listen, configuration.Metrics.TLS)
	if err != nil {
		return err
	}
	scripted, err := ports.open(ctx, "brooklin.listen", configuration.Brooklin.Listen, configuration.Brooklin.TLS)
	if err != nil {
		return err
	}
	firstLink, err := c.Accounts.FirstLink(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "kastellan is listening on %s%s\n", urlOf(listener), configuration.PathPrefix)
	if scraped != nil {
		fmt.Fprintf(out, "Its metrics are at %s%s\n", urlOf(scraped), metricsPath)
	}
	if scripted != nil {
		fmt.Fprintf(out, "Brooklin's API is at %s/datastream\n", urlOf(scripted))
	}
	if firstLink != "" {
		fmt.Fprintf(out, "\nNobody can sign in yet. This link makes the first admin, and works once:\n\n  %s%s\n\n",
			browsable(configuration, listener.Addr()), ui.WelcomePath(firstLink))
	}
	servers, serving := errgroup.WithContext(ctx)
	servers.Go(func() error { return c.Serve(serving, listener) })
	if scraped != nil {
		servers.Go(func() error { return c.ServeMetrics(serving, scraped) })
	}
	if scripted != nil {
		servers.Go(func() error { return c.ServeBrooklin(serving, scripted) })
	}
	return servers.Wait()
}

// browsable is the console's address for a printed link. With a certificate or a proxy, a browser needs the outside one.
func browsable(configuration config.Config, address net.Addr) string {
	if configuration.PublicURL != "" && (configuration.TLS.On() || configuration.PathPrefix != "" || len(configuration.TrustedProxies) > 0) {
		return configuration.PublicURL
	}
	return localURL(configuration, address.String())
}
