package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"kastellan/handlers"
	"kastellan/handlers/service/backups"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
	"kastellan/store/config"
	"kastellan/store/secret"
)

// Backup is `kastellan backup`.
func Backup() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup FILE --config FILE",
		Short: "Write a consistent copy of the database, also while the console serves",
		Long:  "Writes a checked copy of the database. " + secret.FileName + " is not in it: keep a copy of that in another place.",
		Args:  cobra.ExactArgs(1),
	}
	configPath := ConfigFlag(command)
	replace := command.Flags().Bool("replace", false, "write over an earlier backup of this database")
	command.RunE = func(command *cobra.Command, args []string) error {
		outline, err := config.Outline(*configPath)
		if err != nil {
			return err
		}
		// An interrupt still removes the draft.
		ctx, stop := handlers.CatchSignals(command.Context())
		defer stop()
		backup, err := backups.Write(ctx, outline.DataDir, args[0], *replace)
		if err != nil {
			return err
		}
		if backup.Audit.Problem != "" {
			return fmt.Errorf("the audit chain is broken: %s; the copy was saved as %s", backup.Audit.Problem, backup.Path)
		}
		out := command.OutOrStdout()
		fmt.Fprintf(out, "Wrote %s (%s), and checked it.\n", backup.Path, humanize.IBytes(uint64(max(backup.Size, 0))))
		if backup.Audit.Entries > 0 {
			fmt.Fprintf(out, "Its audit log ends at entry %d, with hash %s.\n", backup.Audit.Entries, backup.Audit.Head)
		}
		_, err = fmt.Fprintf(out, "%s is not in it. Keep a copy of that in another place: it decrypts the logins of clusters that were added in the browser.\n",
			filepath.Join(outline.DataDir, secret.FileName))
		return err
	}
	return command
}

// Restore is `kastellan restore`.
func Restore() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore FILE --config FILE [--key FILE]",
		Short: "Put a backup in place of the database, while the console is stopped",
		Long: "Checks a backup, and makes it the database. What it replaces is kept in the data folder.\n\n" +
			"A backup doesn't know what happened after it. So its open changes are withdrawn, its streams stopped,\n" +
			"its sessions and tokens ended, and its waiting notifications not sent.",
		Args: cobra.ExactArgs(1),
	}
	configPath := ConfigFlag(command)
	var restoring backups.Restoring
	command.Flags().StringVar(&restoring.KeyFile, "key", "", "the `FILE` with the backup's "+secret.FileName+" (default: the data folder keeps its own)")
	command.Flags().BoolVar(&restoring.KeepTokens, "keep-tokens", false, "let the backup's API and worker tokens work, even those that were revoked since")
	command.Flags().BoolVar(&restoring.BrokenChain, "accept-broken-chain", false, "restore it even if its audit log doesn't verify")
	command.RunE = func(command *cobra.Command, args []string) error {
		outline, err := config.Outline(*configPath)
		if err != nil {
			return err
		}
		ctx, stop := handlers.CatchSignals(command.Context())
		defer stop()
		restoring.DataDir, restoring.Backup = outline.DataDir, args[0]
		restored, err := backups.Restore(ctx, restoring)
		if restored.Aside != "" {
			defer fmt.Fprintf(command.OutOrStdout(), "\nThe files that were there are in %s.\n", restored.Aside)
		}
		if err == nil {
			printRestored(command.OutOrStdout(), restoring, restored)
		}
		return err
	}
	return command
}

func printRestored(out io.Writer, asked backups.Restoring, r backups.Restored) {
	fmt.Fprintf(out, "Restored %s into %s. Everyone has to sign in again.\n", asked.Backup, asked.DataDir)
	note := func(applies bool, format string, args ...any) {
		if applies {
			fmt.Fprintf(out, "- "+format+"\n", args...)
		}
	}
	note(r.Audit.Problem != "", "Its audit chain is broken: %s.", r.Audit.Problem)
	note(r.Withdrawn > 0, "Withdrew %s. Propose again what is still needed.", usertext.Count(r.Withdrawn, "open change"))
	note(r.Interrupted > 0, "It was taken while %s ran. The next start reads the cluster, and sends no further step.", usertext.Count(r.Interrupted, "change"))
	note(len(r.Streams) > 0, "Stopped %s: %s. Resume those that are still to copy.", usertext.Count(len(r.Streams), "stream"), usertext.JoinSome(r.Streams, 20))
	note(r.Tokens+r.WorkerTokens > 0, "Revoked %s and %s. Make new ones with `kastellan token create`.", usertext.Count(r.Tokens, "API token"), usertext.Count(r.WorkerTokens, "worker token"))
	note(len(r.Locked) > 0, "The logins of %s can't be decrypted. Put the backup's %s into the data folder, or give them again in the browser.", usertext.Join(r.Locked), secret.FileName)
	note(!r.UndoneKnown, "People, passwords and grants are as in the backup. Take away again any access that was taken away since.")
	note(len(r.Undone) > 0, "These came after the backup, and are undone. Do again those that took access away:")
	for _, entry := range r.Undone {
		fmt.Fprintf(out, "    %s  %s  %s: %s\n", entry.At.Format(time.RFC3339), entry.Action, kafka.Visible(entry.Object), kafka.Visible(entry.Detail))
	}
}
