package worker

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/mirror"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// These are as version 1 has them. A renamed field of the vocabulary must not change that.
const (
	reportV1 = `{"ID":"00000000","Name":"w","Version":"v1","Uptime":5,"Digest":"d","Leaving":true,"Later":1,"Shares":[{"StreamID":1,"Mark":"m","Running":true,"Refusal":"r","Problem":"p",
		"Partitions":[{"topic":"t","partition":2,"State":"halted","Problem":"q","Halt":{"Cause":"corrupt","Key":"k","Choices":["end"]},"Position":3,"Checkpoint":4,"End":5,"Records":6,"Bytes":7}],
		"Total":{"Records":1,"Bytes":2,"Forwarded":3,"Reencoded":4,"Errors":5},"Counted":{"Records":1},"Incidents":[{"Message":"i"}],"Earlier":8}]}`
	ordersV1 = `{"Digest":"d","Streams":[{"StreamID":1,"Mark":"m","Stream":{"name":"s"},"Control":{"mode":"paused"},
		"Routes":[{"Source":"a","Destination":"b","Starts":[7],"StartsID":"i","Checkpointed":1}]}]}`
)

func TestVersion1IsStillUnderstood(t *testing.T) {
	partition := kafka.PartitionReport{
		TopicPartition: kafka.TopicPartition{Topic: "t", Partition: 2}, State: kafka.PartitionHalted, Problem: "q", Position: 3, Checkpoint: 4, End: 5,
		Halt: &kafka.Halt{Cause: kafka.HaltCorrupt, Key: "k", Choices: []kafka.ResetTo{kafka.FromEnd}}, Traffic: kafka.Traffic{Records: 6, Bytes: 7},
	}
	report := kafka.WorkerReport{WorkerIdentity: kafka.WorkerIdentity{ID: "00000000", Name: "w"}, Version: "v1", Uptime: 5, Digest: "d", Leaving: true, Shares: []kafka.ShareReport{{
		StreamID: 1, Mark: "m", Running: true, Refusal: "r", Problem: "p", Partitions: []kafka.PartitionReport{partition}, Incidents: []kafka.Incident{{Message: "i"}}, Earlier: 8,
		Total:   kafka.StreamCounts{Traffic: kafka.Traffic{Records: 1, Bytes: 2}, Forwarded: 3, Reencoded: 4, Errors: 5},
		Counted: kafka.StreamCounts{Traffic: kafka.Traffic{Records: 1}},
	}}}
	if got := must(decodeReport([]byte(reportV1))); !reflect.DeepEqual(got, report) {
		t.Errorf("the report is %+v", got)
	}
	orders := kafka.WorkerOrders{Digest: "d", Streams: []kafka.Assignment{{
		StreamID: 1, Mark: "m", Stream: kafka.Stream{Name: "s"}, Control: kafka.StreamControl{Mode: kafka.ModePaused},
		Routes: []kafka.Route{{Source: "a", Destination: "b", Starts: []int64{7}, StartsID: "i", Checkpointed: 1}},
	}}}
	if got := must(decodeAnswer(http.StatusOK, []byte(ordersV1))); !reflect.DeepEqual(got, orders) {
		t.Errorf("the orders are %+v", got)
	}
}

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{ordersV1, ordersV1[:40], "{}", "null", `{"Code":"token-revoked","Detail":"d"}`} {
		f.Add(http.StatusOK, []byte(seed))
		f.Add(http.StatusUnauthorized, []byte(seed))
	}
	f.Fuzz(func(t *testing.T, status int, answer []byte) {
		orders, err := decodeAnswer(status, answer)
		if (err == nil) != (orders.Digest != "") || err == nil && status != http.StatusOK || err != nil && (orders.Streams != nil || err.Error() == "") {
			t.Errorf("got %+v and %v", orders, err)
		}
	})
}

func TestPlainHTTPIsQuietOnlyOnLoopback(t *testing.T) {
	for address, exposed := range map[string]bool{
		"http://127.0.0.1:8080": false, "http://[::1]:8080/console/": false, "http://LOCALHOST": false, "https://kastellan.example.com": false,
		"http://kastellan.example.com": true, "http://192.0.2.1:8080": true, "http://localhost.example.com": true,
	} {
		if must(NewConsole(address, "kstw_X\n")).exposed() != exposed {
			t.Errorf("%s: exposed isn't %t", address, exposed)
		}
	}
}

func TestWhichAnswersEndAWorker(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	const revoked, unknown = `{"Code":"token-revoked","Detail":"revoked"}`, `{"Code":"token-unknown","Detail":"unknown"}`
	for _, c := range []struct {
		status             int
		body, words        string
		console            bool
		endsNew, endsLater bool
	}{
		{http.StatusUnauthorized, revoked, "revoked", true, true, true},
		{http.StatusUnauthorized, unknown, "unknown", true, true, false},
		{http.StatusNotFound, `{"Code":"other-version","Detail":"v2"}`, "v2", true, true, false},
		{http.StatusInternalServerError, `{"Detail":"its disk is full"}`, "disk", true, false, false},
		{http.StatusOK, `{"Digest":"other","Streams":[{`, "cut off", true, false, false},
		{http.StatusUnauthorized, revoked, "a proxy", false, false, false},
		{http.StatusOK, `{"Digest":"other"}`, "a proxy", false, false, false},
		{http.StatusTemporaryRedirect, "", `/sign-in\", which`, true, false, false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if w.Header().Set("Location", elsewhere.URL+"/sign-in?state=secret"); c.console {
				w.Header().Set(consoleHeader, version)
			}
			http.Error(w, c.body, c.status)
		}))
		for digest, ends := range map[string]bool{"": c.endsNew, "earlier": c.endsLater} {
			var log strings.Builder
			p := must(New("w", must(NewConsole(server.URL, "kstw_X")), nil, mirror.Options{}, slog.New(slog.NewTextHandler(&log, nil))))
			p.digest = digest
			err := p.exchange(t.Context())
			if said := errors.Join(err, errors.New(log.String())).Error(); (err != nil) != ends || p.digest != digest || !strings.Contains(said, c.words) {
				t.Errorf("%+v, with the orders %q: %s", c, digest, said)
			}
		}
		server.Close()
	}
}
