// Package pipeline is `kastellan plan`, `propose` and `apply`, which call a console from CI.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kastellan/handlers"
	"kastellan/handlers/cli"
	"kastellan/handlers/client"
	"kastellan/kafka/usertext"
)

// ErrChanges ends a command with StatusChanges. The changes have been printed.
var ErrChanges = errors.New("there are changes")

// StatusChanges is the exit status for ErrChanges.
const StatusChanges = 2

const (
	consoleVariable = "KASTELLAN_CONSOLE"
	caFileVariable  = "KASTELLAN_CA_FILE"
)

const (
	asText     = "text"
	asMarkdown = "markdown"
	asJSON     = "json"
)

var formats = []string{asText, asMarkdown, asJSON}

// session is one run of a command.
type session struct {
	command                 *cobra.Command
	address, caFile, format string
	timeout                 time.Duration
	console                 *client.Console
	report                  *report
}

// action is a command's own part. check takes its one argument, and contacts nobody.
type action interface {
	check(s *session, argument string) error
	run(ctx context.Context, s *session) error
}

// newCommand adds what the three commands share. Every error, also one in the flags, ends as a report.
func newCommand(command *cobra.Command, timeout time.Duration, work action) *cobra.Command {
	s := &session{command: command, report: newReport(command.Name())}
	command.Long += "\n\nThe token comes from " + handlers.TokenVariable + "."
	flags := command.Flags()
	flags.StringVar(&s.address, "console", "", "the console's `URL` (default: "+consoleVariable+")")
	flags.StringVar(&s.caFile, "ca-file", "", "a PEM `FILE` with the only authorities to trust (default: "+caFileVariable+", or else the system's)")
	flags.StringVar(&s.format, "format", asText, "the output's `FORMAT`: "+usertext.Join(formats))
	flags.DurationVar(&s.timeout, "timeout", timeout, "give up after this `DURATION`")
	cli.Choices(command, "format", formats...)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		s.format = formatAmong(os.Args[1:])
		return s.finish(fmt.Errorf("%w; see kastellan %s --help", err, command.Name()))
	})
	command.RunE = func(command *cobra.Command, arguments []string) error {
		// Go's own status for a crash is 2, which a pipeline would take for changes.
		debug.SetTraceback("crash")
		ctx, stop := handlers.CatchFirstSignal(command.Context())
		defer stop()
		err := s.prepare(work, arguments)
		if err == nil {
			err = work.run(ctx, s)
		}
		return s.finish(err)
	}
	return command
}

// formatAmong finds --format although another flag is wrong, at which parsing has stopped.
func formatAmong(arguments []string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	format := flags.String("format", asText, "")
	_ = flags.Parse(arguments) // The first error is the one to report.
	return *format
}

func (s *session) prepare(work action, arguments []string) (err error) {
	s.address = cmp.Or(s.address, strings.TrimSpace(os.Getenv(consoleVariable)))
	switch {
	case !slices.Contains(formats, s.format):
		return fmt.Errorf("--format is %s, but must be one of %s", usertext.Quote(s.format), usertext.Join(formats))
	case len(arguments) != 1:
		return fmt.Errorf("got %s; write kastellan %s", usertext.Count(len(arguments), "argument"), s.command.Use)
	case s.timeout <= 0:
		return errors.New("--timeout must be above zero, such as 10m")
	}
	if err := cmp.Or(s.refuseEmptyFlags(), work.check(s, arguments[0])); err != nil {
		return err
	}
	if s.address == "" {
		return errors.New("give the console's address as --console or " + consoleVariable)
	}
	s.console, err = client.New(s.address, os.Getenv(handlers.TokenVariable), cmp.Or(s.caFile, os.Getenv(caFileVariable)))
	if err == nil && handlers.Exposed(s.console.Address) {
		s.tell("warning: the token crosses the network unencrypted; use https")
	}
	return err
}

// refuseEmptyFlags keeps an unset variable in a script from turning off --digest, or from picking another spec or console.
func (s *session) refuseEmptyFlags() (err error) {
	s.command.Flags().Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		if isList && len(list.GetSlice()) == 0 || flag.Value.Type() == "string" && strings.TrimSpace(flag.Value.String()) == "" {
			err = fmt.Errorf("--%s is empty", flag.Name)
		}
	})
	return err
}

func (s *session) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("the --timeout of %s has passed", s.timeout))
}

// tell writes to standard error, so that standard output has only the report.
func (s *session) tell(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(s.command.ErrOrStderr(), forLogs(printable(line)))
	}
}

func (s *session) finish(err error) error {
	r, out := s.report, s.command.OutOrStdout()
	r.conclude(err)
	var printed string
	switch s.format {
	case asJSON:
		printed = r.json()
	case asMarkdown:
		printed = r.markdown()
	default:
		printed = r.text(screenOf(out))
	}
	if _, writeErr := io.WriteString(out, printed); err == nil && writeErr != nil {
		err = writeErr
	}
	switch {
	case err != nil:
		s.tell("kastellan: %v", err)
		return cli.ErrReported
	case r.Result == changes:
		return ErrChanges
	}
	return nil
}
