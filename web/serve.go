package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"kastellan/handlers/cli"
	"kastellan/handlers/ui"
	"kastellan/store/config"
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
		ctx := untilSignal(command.Context())
		log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
		console, err := Open(ctx, configuration, log)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, console.Close(ctx)) }()
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", configuration.Listen)
		if err != nil {
			return err
		}
		defer listener.Close()
		var scraped net.Listener
		if address := configuration.Metrics.Listen; address != "" {
			if scraped, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
				return fmt.Errorf("metrics.listen: %w", err)
			}
			defer scraped.Close()
		}
		var scripted net.Listener
		if address := configuration.Brooklin.Listen; address != "" {
			if scripted, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
				return fmt.Errorf("brooklin.listen: %w", err)
			}
			defer scripted.Close()
		}
		firstLink, err := console.Accounts.FirstLink(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "kastellan is listening on http://%s\n", listener.Addr())
		if scraped != nil {
			fmt.Fprintf(command.OutOrStdout(), "Its metrics are at http://%s%s\n", scraped.Addr(), metricsPath)
		}
		if scripted != nil {
			fmt.Fprintf(command.OutOrStdout(), "Brooklin's API is at http://%s/datastream\n", scripted.Addr())
		}
		if firstLink != "" {
			fmt.Fprintf(command.OutOrStdout(), "\nNobody can sign in yet. This link makes the first admin, and works once:\n\n  http://%s%s\n\n",
				browsable(listener.Addr()), ui.WelcomePath(firstLink))
		}
		servers, serving := errgroup.WithContext(ctx)
		servers.Go(func() error { return console.Serve(serving, listener) })
		if scraped != nil {
			servers.Go(func() error { return console.ServeMetrics(serving, scraped) })
		}
		if scripted != nil {
			servers.Go(func() error { return console.ServeBrooklin(serving, scripted) })
		}
		return servers.Wait()
	}
	return command
}

// browsable turns the address of every interface, which browsers refuse, into loopback.
func browsable(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(tcp.Port))
	}
	return address.String()
}

// untilSignal ends at the first interrupt. A second one ends the process at once.
func untilSignal(parent context.Context) context.Context {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}
