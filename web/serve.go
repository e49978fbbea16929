package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"kastellan/handlers/cli"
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
		if anyone, err := console.Accounts.Any(ctx); err == nil && !anyone {
			log.Warn("nobody can sign in yet; add a person with: kastellan user add NAME --role admin --password-stdin --config " + *path)
		}
		fmt.Fprintf(command.OutOrStdout(), "kastellan is listening on http://%s\n", listener.Addr())
		return console.Serve(ctx, listener)
	}
	return command
}

// untilSignal ends at the first interrupt. A second one ends the process at once.
func untilSignal(parent context.Context) context.Context {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}
