package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka/apply"
	"kastellan/store"
)

func TestAShutdownFinishesTheApplyAndStartsNoOther(t *testing.T) {
	t.Parallel()
	o, ctx := newOrdeal(t, installing{settings: "shutdown_grace: 2m"}), t.Context()
	queued, late := o.approved("queued", "topics: [{name: queued}]"), o.approved("late", "topics: [{name: late}]")
	struck := o.tap.at(3, o.tap.hush)
	o.begin(o.change)
	o.awaitStrike(struck)
	if status, answer := o.begin(queued); status != http.StatusAccepted {
		t.Fatalf("%d %s", status, answer)
	}
	// This request has begun before the signal, and gets its body after it.
	conn := must(new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(o.url, "http://")))
	defer conn.Close() //nolint:errcheck // The console has closed it.
	body, answers := confirming(late), bufio.NewReader(conn)
	must(fmt.Fprintf(conn, "POST %s/changes/%d/apply HTTP/1.1\r\nHost: console\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
		api.Prefix, late.ID, o.token, len(body)))
	must(0, must(http.ReadResponse(answers, nil)).Body.Close()) //nolint:bodyclose // It is.

	must(0, o.Process.Signal(syscall.SIGTERM))
	o.until("the queued change has ended", func() bool { return strings.Contains(o.said.String(), fmt.Sprintf("change=%d", queued.ID)) })
	_, _ = conn.Write([]byte(body))
	// A very slow machine has cut the request off by now.
	if answer, err := http.ReadResponse(answers, nil); err == nil && (answer.Body.Close() != nil || answer.StatusCode != http.StatusConflict) {
		t.Errorf("an apply during the shutdown got %s", answer.Status)
	}
	o.tap.resume(true)
	if err := o.Wait(); err != nil {
		t.Error(err)
	}

	db := o.look()
	for id, want := range map[int64]store.State{o.change.ID: store.StateApplied, queued.ID: store.StateFailed, late.ID: store.StateOpen} {
		if got := must(db.Change(ctx, id)).State; got != want {
			t.Errorf("change %d was left %s, not %s", id, got, want)
		}
	}
	o.serve()
	if words := lastWords(o.outcome(queued)); !strings.Contains(words, "before the change had its turn. Nothing was written") {
		t.Errorf("the queued change says %q", words)
	}
	o.judge(true)
}

func TestAShutdownRecordsAnApplyThatTheClusterDoesNotAnswer(t *testing.T) {
	t.Parallel()
	// The first call is one of franz-go, and the third one of librdkafka. Neither would time out during the test.
	for call, late := range map[int]bool{1: false, 3: true} {
		t.Run(fmt.Sprint("call-", call), func(t *testing.T) {
			t.Parallel()
			o, ctx := newOrdeal(t, installing{settings: "shutdown_grace: 1s", timeout: longestTimeout}), t.Context()
			struck := o.tap.at(call, o.tap.hush)
			o.begin(o.change)
			o.awaitStrike(struck)
			o.stopWithin(longestTimeout / 10)

			db := o.look()
			events := must(db.Events(ctx, o.change.ID))
			if end := events[len(events)-1]; end.Kind != store.EventKind(store.StateFailed) || !strings.HasPrefix(end.Text, "The console was stopped during the apply") {
				t.Errorf("it ends with %+v", end)
			}
			journal := must(db.Journal(ctx, o.change.ID))
			doubts := slices.DeleteFunc(journal, func(r apply.Result) bool { return r.Outcome == apply.Done })
			audited := must(db.Entries(ctx, store.AuditFilter{ChangeID: o.change.ID, Text: string(apply.InDoubt), Limit: -1}))
			if len(doubts) == 0 || len(audited) != len(doubts) || slices.ContainsFunc(doubts, func(r apply.Result) bool { return r.Outcome != apply.InDoubt }) {
				t.Errorf("the journal has %+v, and the audit log %d steps in doubt", doubts, len(audited))
			}
			o.tap.resume(late)
			o.serve()
			o.until("the start has settled the doubts", func() bool {
				return !slices.ContainsFunc(o.outcome(o.change).Steps, func(step api.Step) bool { return step.Outcome == apply.InDoubt })
			})
			o.judge(true)
		})
	}
}
