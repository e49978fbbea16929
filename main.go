// Command kastellan is a web console that keeps Kafka topics, ACLs and mirror streams as reviewed YAML.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"kastellan/handlers/cli"
	"kastellan/handlers/koc"
	"kastellan/handlers/pipeline"
	"kastellan/web"
)

func main() {
	root := &cobra.Command{
		Use:               "kastellan",
		Short:             "Keep Kafka topics, ACLs and mirror streams as YAML: review each change, apply it, audit it",
		Version:           ownVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetVersionTemplate("kastellan {{.Version}}\n")
	root.AddCommand(
		web.DemoCommand(), web.ServeCommand(), web.HealthCommand(), web.WorkerCommand(),
		pipeline.Plan(), pipeline.Propose(), pipeline.Apply(),
		cli.User(), cli.Token(), cli.Backup(), cli.Restore(),
		cli.Validate(), cli.Schema(), cli.EncryptPassword(), cli.Import(), cli.Kraft(), cli.Completion(),
		koc.Command(),
	)
	cli.CompleteValues(root)
	if err := root.ExecuteContext(context.Background()); err != nil {
		if status := koc.Status(0); errors.As(err, &status) {
			os.Exit(int(status))
		}
		if errors.Is(err, pipeline.ErrChanges) {
			os.Exit(pipeline.StatusChanges)
		}
		if !errors.Is(err, cli.ErrReported) {
			fmt.Fprintln(os.Stderr, "kastellan:", err)
		}
		os.Exit(1)
	}
}
