// Package koc is `kastellan koc`: kafka-object-creator's command line, on the console's parser,
// planner and apply function. It has no database and no review.
package koc

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"kastellan/handlers"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
)

// Status is an exit status other than 0. What led to it has been printed.
type Status int

// The statuses, which pipelines test for.
const (
	// Faulty is an invalid entry, a refused request or, in a diff, a difference.
	Faulty Status = 1
	// NoValidInput is a diff with nothing to compare.
	NoValidInput Status = 2
	// CannotRun is koc's -1.
	CannotRun Status = 255
)

func (s Status) Error() string {
	return "exit status " + strconv.Itoa(int(s))
}

// Command is `kastellan koc`.
func Command() *cobra.Command {
	command := &cobra.Command{
		Use:   "koc [-Dkey=value]... [flags] [FILE.{yaml,yml,csv}]...",
		Short: "Stand in for kafka-object-creator: apply, compare or export, with no review",
		Long: "Creates and deletes the topics and ACLs of the files at once, as kafka-object-creator does, with its\n" +
			"configuration file, -D options and KOC__ variables. Nothing is reviewed, and no audit log is kept.\n\n" +
			"The exit status is 0 if all went well; 1 for an invalid entry, a refused request or, with -d, a difference;\n" +
			"2 if -d has no valid input; and 255 if it can't run.",
		Example:               "  kastellan koc -Dkoc.config=etc/config.properties -r 3 topics.yaml\n  kastellan koc -d topics.yaml\n  kastellan koc --get-yaml --dir exports",
		DisableFlagsInUseLine: true,
	}
	var given commandLine
	given.register(command.Flags())
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		fmt.Fprintf(command.OutOrStdout(), "ERROR %s; see kastellan koc --help\n", flagProblem(err))
		return CannotRun
	})
	command.RunE = func(command *cobra.Command, files []string) error {
		given.files = files
		ctx, stop := handlers.CatchFirstSignal(command.Context())
		defer stop()
		r := openReport(command.OutOrStdout(), command.ErrOrStderr(), given.logDir())
		defer r.close()
		err := run(ctx, given, r)
		if status := Status(0); err != nil && !errors.As(err, &status) {
			if ctx.Err() != nil {
				err = errors.New("interrupted; nothing was written")
			}
			r.fail("%v", err)
			err = CannotRun
		}
		if r.listErrors() > 0 && err == nil {
			return Faulty
		}
		return err
	}
	return command
}

func run(ctx context.Context, given commandLine, r *report) error {
	o, err := resolve(given, r)
	if err != nil {
		return err
	}
	var in input
	if o.mode != exporting {
		if in = readInput(o, r); o.mode == comparing && len(in.Topics)+len(in.ACLs) == 0 {
			r.fail("the input has no valid topic or ACL to compare")
			return NoValidInput
		}
	}
	r.progress("Connecting to the cluster")
	client, err := connect(ctx, o)
	if err != nil {
		return err
	}
	defer client.Close()
	switch o.mode {
	case exporting:
		return export(ctx, client, o, r)
	case comparing:
		return compare(ctx, client, in, r)
	default:
		return execute(ctx, client, o, in, r)
	}
}

// connect makes sure that the cluster answers, within the connection timeout.
func connect(ctx context.Context, o options) (*cluster.Client, error) {
	// Java takes a relative path from the working folder, not from the file that has it.
	settings, err := conn.FromTrusted(o.kafka, ".")
	if err != nil {
		return nil, fmt.Errorf("the connection's settings: %w", err)
	}
	client, err := cluster.Open(settings)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, o.connectionTimeout)
	defer cancel()
	if _, err := client.Probe(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("no connection to the cluster: %w", err)
	}
	return client, nil
}
