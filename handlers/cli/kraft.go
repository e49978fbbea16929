package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"

	"github.com/spf13/cobra"

	"kastellan/handlers"
	"kastellan/kafka/grants"
	"kastellan/kafka/kraft"
	"kastellan/kafka/kraftserve"
	"kastellan/store/config"
)

// Kraft is `kastellan kraft`.
func Kraft() *cobra.Command {
	return group("kraft", "Read a KRaft cluster's metadata log, with no broker running", kraftExport(), kraftServe(), kraftHistory())
}

// logReader is kraft.Read, or something that does more on the way.
type logReader func(fs.FS, kraft.Until) (*kraft.Image, error)

// logCommand makes a command that takes a log, and the function that reads that and reports on standard error.
func logCommand(name, short, long string) (*cobra.Command, func(logReader) (logFolder, *kraft.Image, error)) {
	command := &cobra.Command{
		Use: name + " DIR", Short: short, Args: cobra.ExactArgs(1),
		Long: long + "\nDIR is a " + kraft.FolderName + " folder, its parent, or a node's server.properties. No file is changed.",
	}
	untilText := command.Flags().String("until", "", "read only what was written before this `OFFSET` or time, such as 2026-03-01T09:30:00Z")
	return command, func(read logReader) (logFolder, *kraft.Image, error) {
		until, err := kraft.ParseUntil(*untilText)
		if err == nil && until == (kraft.Until{}) && command.Flags().Changed("until") {
			// From an unset variable, it would quietly read the mistake too.
			err = errors.New("it is empty")
		}
		if err != nil {
			return logFolder{}, nil, fmt.Errorf("--until: %w", err)
		}
		folder, err := findLog(command.Flags().Arg(0))
		if err != nil {
			return folder, nil, err
		}
		image, err := read(os.DirFS(folder.path), until)
		if err != nil {
			return folder, nil, folder.explain(err)
		}
		folder.report(command.ErrOrStderr(), image)
		return folder, image, nil
	}
}

func kraftExport() *cobra.Command {
	command, read := logCommand("export", "Write the log's topics and ACLs as a spec",
		"Writes a spec on standard output, as the console's export of the live cluster would have.")
	var asked kraft.Selection
	command.Flags().StringArrayVar(&asked.Clusters, "cluster", nil, "limit the spec to the cluster of this `NAME` in the console")
	command.Flags().StringVar(&asked.Prefix, "prefix", "", "take only names that start with `TEXT`")
	command.Flags().BoolVar(&asked.WithQuotas, "quotas", false, "take quotas too")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := grants.CheckPrefix(asked.Prefix); err != nil {
			return fmt.Errorf("--prefix: %w", err)
		}
		for _, name := range asked.Clusters {
			if err := config.CheckClusterName(name); err != nil {
				return fmt.Errorf("--cluster: %w", err)
			}
		}
		_, image, err := read(kraft.Read)
		if err != nil {
			return err
		}
		exported, err := image.Export(asked)
		if err != nil {
			return err
		}
		warn(command.ErrOrStderr(), exported.LeftOut...)
		_, err = io.WriteString(command.OutOrStdout(), exported.Text)
		return err
	}
	return command
}

func kraftHistory() *cobra.Command {
	command, read := logCommand("history", "List what was done to topics, configs, ACLs, quotas and credentials",
		"Prints the offset and the time of each change, as far back as the folder goes. Either is a value for --until.")
	command.RunE = func(command *cobra.Command, _ []string) error {
		_, _, err := read(func(files fs.FS, until kraft.Until) (*kraft.Image, error) {
			out := bufio.NewWriter(command.OutOrStdout())
			image, err := kraft.History(files, until, func(event kraft.Event) {
				fmt.Fprintf(out, "%d\t%s\t%s\n", event.Offset, event.At.Format(kraft.TimeLayout), event.What)
			})
			return image, cmp.Or(out.Flush(), err)
		})
		return err
	}
	return command
}

func kraftServe() *cobra.Command {
	command, read := logCommand("serve", "Answer Kafka's read-only admin requests from the log",
		"Lets Kafka's topic, ACL and config tools, and the console, list and describe the cluster. It reads the log once, and refuses writes.")
	listen := command.Flags().String("listen", "127.0.0.1:9092", "the `ADDR` to listen on")
	command.RunE = func(command *cobra.Command, _ []string) error {
		folder, image, err := read(kraft.Read)
		if err != nil {
			return err
		}
		stderr := command.ErrOrStderr()
		server := kraftserve.Server{Image: image, Properties: folder.properties, Dropped: func(client net.Addr, why error) {
			fmt.Fprintf(stderr, "closed the connection from %s: %v\n", client, why)
		}}
		if server.ClusterID, err = folder.clusterID(); err != nil {
			server.ClusterID = "unknown"
			warn(stderr, fmt.Sprintf("The cluster's id is served as %q: %v.", server.ClusterID, err))
		}
		ctx, stop := handlers.CatchFirstSignal(command.Context())
		defer stop()
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *listen)
		if err != nil {
			return fmt.Errorf("%w; --listen takes another address, such as 127.0.0.1:19092", err)
		}
		if local, isTCP := listener.Addr().(*net.TCPAddr); isTCP && !local.IP.IsLoopback() {
			warn(stderr, "There is no login and no TLS, so whoever reaches this address sees every topic's name, config and ACL.")
		}
		fmt.Fprintf(command.OutOrStdout(), "Serving cluster %s read-only on %s\n", server.ClusterID, listener.Addr())
		return server.Serve(ctx, listener)
	}
	return command
}
