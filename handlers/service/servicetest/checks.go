package servicetest

import (
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/store"
)

// NoError ends the test at the first error.
func (w *World) NoError(errs ...error) {
	w.TB.Helper()
	for _, err := range errs {
		if err != nil {
			w.TB.Fatal(err)
		}
	}
}

// Refused wants an error of a kind, with some words in it.
func (w *World) Refused(err error, kind service.Kind, part string) {
	w.TB.Helper()
	if !service.Is(err, kind) || !strings.Contains(err.Error(), part) {
		w.TB.Errorf("got %v (kind %d), want kind %d with %q", err, service.AsError(err).Kind, kind, part)
	}
}

// Contains wants each part in a text.
func (w *World) Contains(text string, parts ...string) {
	w.TB.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.TB.Errorf("no %q in %s", part, text)
		}
	}
}

// Finds wants a finding of a severity, with some words in it.
func (w *World) Finds(findings kafka.Findings, severity kafka.Severity, part string) {
	w.TB.Helper()
	if !slices.ContainsFunc(findings.Of(severity), func(f kafka.Finding) bool { return strings.Contains(f.Message, part) }) {
		w.TB.Errorf("no %s with %q among %v", severity, part, findings)
	}
}

// Until waits for something to hold.
func (w *World) Until(what string, holds func() bool) {
	w.TB.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.TB.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Await gives a change once it is not being applied.
func (w *World) Await(id int64) changes.Detail {
	w.TB.Helper()
	w.Until("the apply has ended", func() bool {
		change, err := w.DB.Change(w.Ctx, id)
		return err != nil || change.State != store.StateApplying
	})
	change, err := w.Changes.Get(w.Ctx, w.Editor, id)
	w.NoError(err)
	return change
}

// Ended is Await that wants a state, with some words in the last event.
func (w *World) Ended(id int64, state store.State, words ...string) changes.Detail {
	w.TB.Helper()
	change, last := w.Await(id), ""
	if len(change.Events) > 0 {
		last = change.Events[len(change.Events)-1].Text
	}
	if change.State != state || slices.ContainsFunc(words, func(part string) bool { return !strings.Contains(last, part) }) {
		w.TB.Fatalf("change %d is %s: %s\nwant %s: %s", id, change.State, last, state, words)
	}
	return change
}

// Ends is Start and then Ended.
func (w *World) Ends(id int64, state store.State, words ...string) changes.Detail {
	w.TB.Helper()
	w.Start(id)
	return w.Ended(id, state, words...)
}

// Outcomes are those of a change's steps, such as "done failed skipped".
func Outcomes(change changes.Detail) string {
	var words []string
	for _, result := range change.Results {
		words = append(words, string(result.Outcome))
	}
	return strings.Join(words, " ")
}
