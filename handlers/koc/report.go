package koc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/term"

	"kastellan/kafka"
)

// report is koc's output: standard output, a log of everything, and a log of warnings and errors.
type report struct {
	out             io.Writer
	all, errorsOnly io.Writer
	files           []*os.File
	// errors wait for the end of the output, where koc lists them.
	errors []string

	// terminal is nil unless someone is watching.
	terminal     io.Writer
	showProgress bool
}

// openReport starts both logs afresh. A run goes on without them, as koc's does.
func openReport(out, stderr io.Writer, dir string) *report {
	r := &report{out: out}
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		r.terminal = stderr
	}
	err := os.MkdirAll(dir, 0o755) //nolint:gosec // Pipelines collect the logs as another user, and they hold no secret.
	for name, into := range map[string]*io.Writer{"koc-report.log": &r.all, "koc-error-report.log": &r.errorsOnly} {
		*into = io.Discard
		file, createErr := os.Create(filepath.Join(dir, name)) //nolint:gosec // The user names the folder.
		if createErr == nil {
			*into, r.files = file, append(r.files, file)
		} else if err == nil {
			err = createErr
		}
	}
	if err != nil {
		r.warn("the log files can't be written: %v", err)
	}
	return r
}

func (r *report) close() {
	var err error
	for _, file := range r.files {
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		r.print("WARN  the log files may be incomplete: " + err.Error() + "\n")
	}
}

// oneLine keeps a broker's or a file's text from passing for a line of the log.
var oneLine = strings.NewReplacer("\n", " ", "\r", " ", "\x1b", " ")

func logLine(level, message string) string {
	return fmt.Sprintf("%s %-5s %s\n", time.Now().Format("2006-01-02 15:04:05.000"), level, oneLine.Replace(message))
}

func (r *report) print(text string) {
	if r.showProgress {
		r.showProgress = false
		fmt.Fprintf(r.terminal, "\r\x1b[K")
	}
	fmt.Fprintf(r.out, "%s", text)
}

// progress replaces a line on a terminal, and leaves no trace in a pipeline's output.
func (r *report) progress(format string, args ...any) {
	if r.terminal != nil {
		r.showProgress = true
		fmt.Fprintf(r.terminal, "\r\x1b[K"+format, args...)
	}
}

// record writes lines to the log of everything only, in one write.
func (r *report) record(messages ...string) {
	var text strings.Builder
	for _, message := range messages {
		text.WriteString(logLine("INFO", message))
	}
	fmt.Fprintf(r.all, "%s", text.String())
}

func (r *report) info(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	r.record(message)
	r.print("INFO  " + oneLine.Replace(message) + "\n")
}

func (r *report) warn(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	fmt.Fprintf(io.MultiWriter(r.all, r.errorsOnly), "%s", logLine("WARN", message))
	r.print("WARN  " + oneLine.Replace(message) + "\n")
}

func (r *report) fail(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	fmt.Fprintf(io.MultiWriter(r.all, r.errorsOnly), "%s", logLine("ERROR", message))
	r.errors = append(r.errors, message)
}

func (r *report) finding(place string, finding kafka.Finding) {
	switch finding.Severity {
	case kafka.Error:
		r.fail("%s%s", place, finding.Message)
	case kafka.Warning:
		r.warn("%s%s", place, finding.Message)
	default:
		r.info("%s%s", place, finding.Message)
	}
}

// listErrors ends the output, and returns how many errors there were.
func (r *report) listErrors() int {
	for _, message := range r.errors {
		r.print("ERROR " + oneLine.Replace(message) + "\n")
	}
	r.print("")
	return len(r.errors)
}
