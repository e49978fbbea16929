package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/spf13/cobra"

	"kastellan/handlers"
	"kastellan/store/config"
	"kastellan/web/demo"
)

// DemoCommand is `kastellan demo`.
func DemoCommand() *cobra.Command {
	command := &cobra.Command{Use: "demo", Short: "Run the console on embedded clusters, with sample history", Args: cobra.NoArgs}
	address := command.Flags().String("listen", config.DefaultListen, "the loopback `ADDRESS` to listen on")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		ctx, stop := handlers.CatchFirstSignal(command.Context())
		defer stop()
		listener, err := listenOnLoopback(ctx, *address, !command.Flags().Changed("listen"))
		if err != nil {
			return err
		}
		defer listener.Close()
		d, err := OpenDemo(ctx, slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})))
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, d.Close(ctx)) }()
		out := command.OutOrStdout()
		fmt.Fprintf(out, "The kastellan demo is at http://%s\n\n", listener.Addr())
		for _, login := range d.Logins.Main {
			fmt.Fprintf(out, "  name: %-10s password: %s   (%s)\n", login.Name, login.Password, login.Hint)
		}
		fmt.Fprintf(out, "\nTo see only what one team sees:\n\n")
		for _, login := range d.Logins.Teams {
			fmt.Fprintf(out, "  %-14s %s   (%s)\n", login.Name, login.Password, login.Hint)
		}
		fmt.Fprintf(out, "\nA Kafka user, for Access > Check a client:\n\n  %-14s %s   (%s)\n", d.clusters.Client.Name, d.clusters.Client.Password, d.clusters.Client.Hint)
		fmt.Fprintln(out, "\nIts clusters are imitations in memory. Ctrl-C stops it, and nothing is kept.")
		return d.Serve(ctx, listener)
	}
	return command
}

// listenOnLoopback takes any free port if the address is only the default, and is taken.
func listenOnLoopback(ctx context.Context, address string, orAnyPort bool) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if ip, _ := netip.ParseAddr(host); err != nil || host != "localhost" && !ip.IsLoopback() {
		return nil, fmt.Errorf("--listen is %q, but the demo listens on loopback only, such as %s", address, config.DefaultListen)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil && orAnyPort {
		return listenOnLoopback(ctx, net.JoinHostPort(host, "0"), false)
	}
	return listener, err
}

// Demo is a console on embedded clusters and a temporary data folder.
type Demo struct {
	*Console
	Logins   demo.Logins
	clusters *demo.Clusters
	receiver *demo.Receiver
	dir      string
}

// OpenDemo starts the clusters, and makes their history through the services.
func OpenDemo(ctx context.Context, log *slog.Logger) (_ *Demo, err error) {
	d := &Demo{}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.Close(ctx))
		}
	}()
	if d.dir, err = os.MkdirTemp("", "kastellan-demo-"); err != nil {
		return nil, err
	}
	if d.clusters, err = demo.StartClusters(ctx); err != nil {
		return nil, err
	}
	if d.receiver, err = demo.StartReceiver(ctx); err != nil {
		return nil, err
	}
	configuration := config.Config{DataDir: d.dir, Clusters: d.clusters.Configured, DriftEvery: time.Minute, Emergency: true, Webhooks: d.receiver.Webhooks}
	if configuration.Policies, err = demo.Policies(); err != nil {
		return nil, err
	}
	if d.Console, err = Open(ctx, configuration, log); err != nil {
		return nil, err
	}
	d.Logins, err = demo.Seed(ctx, d.Services, d.db, d.clusters)
	return d, err
}

// Close stops everything, and removes the data.
func (d *Demo) Close(ctx context.Context) error {
	var err error
	if d.Console != nil {
		err = d.Console.Close(ctx)
	}
	if d.receiver != nil {
		err = errors.Join(err, d.receiver.Close())
	}
	if d.clusters != nil {
		d.clusters.Close()
	}
	return errors.Join(err, os.RemoveAll(d.dir))
}
