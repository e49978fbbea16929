package web

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

// onLostCheckpoint has the stream copy, from a to copy.a on prod. Of its two partitions, the first is halted.
func onLostCheckpoint(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		ctx, editor := s.t.Context(), s.actors[grants.Editor]
		change := s.approved("shop", "topics: [{name: a, partitions: 2}]")
		s.check(s.Changes.Apply(ctx, editor, change.ID, nil))
		s.ended(change.ID)
		s.check(s.Accounts.AddGrant(ctx, service.Operator(), store.Holder{Person: editor.Name}, grants.Grant{Role: grants.Viewer, Messages: true}))
		s.check(s.db.Write(ctx, func(tx *store.Tx) error {
			s.check(tx.PutStream(ctx, kafka.Stream{
				Name: "copy", Source: "prod", SourceID: change.ClusterID, Destination: "prod", DestinationID: change.ClusterID,
				Topics: []string{"a"}, Prefix: "copy.", Partitioning: kafka.ByIdentity, Start: kafka.Earliest, GroupID: "mirror",
			}, change.ID))
			return tx.PutStreamTopic(ctx, 1, store.StreamTopic{Topic: "a", Checkpointed: 1})
		}))
		// The end of any apply makes the console look for streams at once.
		s.check(s.Changes.Apply(ctx, editor, s.approved("other", "topics: [{name: b}]").ID, nil))
		eventually(s.t, "one partition halts", func() bool {
			counts := must(s.Streams.Get(ctx, editor, "copy")).Counts
			return counts[kafka.PartitionHalted] == 1 && counts[kafka.PartitionCopying] == 1
		})
		return path, body
	}
}

func TestStreamsInTheAPIAndInMetrics(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	path, _ := onLostCheckpoint("/api/v1/streams/copy", "")(s)
	script := s.script(grants.Editor)
	stream := decode[api.Stream](script.get(path).want(t, http.StatusOK, `"name":"copy"`, `"state":"halted"`, `"lag":0`, `"partitions":[{`))
	if halt := stream.Partitions[0].Halt; halt.Cause != kafka.HaltCheckpointLost || stream.Partitions[0].Checkpoint != nil || !strings.Contains(stream.Errors[0].Message, "checkpoint") {
		t.Errorf("got %+v", stream)
	}
	script.get("/api/v1/streams").want(t, http.StatusOK, `"items":[{"name":"copy"`)
	eventually(t, "the history has the halt's error", func() bool {
		history := decode[api.StreamHistory](script.get(path+"/history?minutes=5").want(t, http.StatusOK))
		return history.To.Sub(history.From) == 5*time.Minute && slices.ContainsFunc(history.Samples, func(sample api.StreamSample) bool { return sample.Errors > 0 })
	})
	script.get(path+"/history?minutes=43200").want(t, http.StatusOK, `"step_seconds":3600`)
	script.get(path+"/history?minutes=43201").want(t, http.StatusUnprocessableEntity, "minutes")
	script.get("/api/v1/clusters/prod/groups/mirror").want(t, http.StatusOK, `"checkpoints_of":"copy"`, `"carried_away_by":[]`, `"changes":[]`)
	s.stranger().get("/metrics").want(t, http.StatusOK, `kastellan_stream_state{state="halted",stream="copy"} 1`, `kastellan_stream_state{state="running",stream="copy"} 0`,
		`kastellan_stream_partitions{state="halted",stream="copy"} 1`, `kastellan_stream_lag_records{stream="copy"} 0`, "go_goroutines", "process_cpu_seconds_total")

	for _, bad := range []struct {
		verb, body string
		status     int
		words      string
	}{
		{"pause", `{"partitions":[]}`, http.StatusUnprocessableEntity, "partitions"},
		{"pause", `{"partition":[{"topic":"a","partition":0}]}`, http.StatusUnprocessableEntity, "partition"},
		{"pause", `{"partitions":[{"topic":"a"}]}`, http.StatusUnprocessableEntity, "partition"},
		{"pause", `{"partitions":[{"topic":"a","partition":2}]}`, http.StatusUnprocessableEntity, "its last is 1"},
		{"pause", `{"partitions":[{"topic":"copy.a","partition":0}]}`, http.StatusUnprocessableEntity, "copies no topic"},
		{"stop", `{"partitions":[{"topic":"a","partition":0}]}`, http.StatusUnprocessableEntity, "as a whole"},
		{"reset", `{"partitions":[]}`, http.StatusUnprocessableEntity, "name each halted partition"},
		{"reset", `{"partitions":[{"topic":"a","partition":1,"to":"end"}]}`, http.StatusConflict, "is not halted"},
		{"reset", `{"partitions":[{"topic":"a","partition":0,"to":"end","halt_key":"old"}]}`, http.StatusConflict, "another reason"},
		{"reset", `{"partitions":[{"topic":"a","partition":0,"to":"latest"}]}`, http.StatusUnprocessableEntity, "the choices are oldest, end"},
	} {
		script.send(http.MethodPost, path+"/"+bad.verb, bad.body).want(t, bad.status, bad.words)
	}
	script.send(http.MethodPost, path+"/pause", `{"partitions":[{"topic":"a","partition":1}]}`).want(t, http.StatusOK, `"partition":1,"state":"paused"`)
	script.send(http.MethodPost, path+"/stop", "").want(t, http.StatusOK, `"state":"stopped"`)

	s.person("outsider", grants.Grant{Role: grants.Admin, Prefix: "copy."})
	outsider := s.script("outsider")
	if hidden, none := outsider.get(path), outsider.get(path+"2"); hidden.status != http.StatusNotFound || hidden.body != strings.Replace(none.body, "copy2", "copy", 1) {
		t.Errorf("a hidden stream gives %s, and none gives %s", hidden.body, none.body)
	}
	outsider.get(path+"/history").want(t, http.StatusNotFound)
	outsider.get("/api/v1/streams").want(t, http.StatusOK, `"items":[]`)
}

func TestMetricsWithATokenOrTheirOwnListener(t *testing.T) {
	t.Parallel()
	open := func(metrics config.Metrics) *caller {
		console := must(Open(t.Context(), config.Config{DataDir: t.TempDir(), Metrics: metrics}, errorsFail(t)))
		return (&site{url: serve(t, console, console.Close)}).stranger()
	}
	guarded := open(config.Metrics{Token: "sesame"})
	guarded.get("/metrics").want(t, http.StatusUnauthorized, "metrics.token")
	guarded.send(http.MethodGet, "/metrics", "", "Authorization", "Bearer sesam").want(t, http.StatusUnauthorized)
	guarded.send(http.MethodGet, "/metrics", "", "Authorization", "bearer sesame").want(t, http.StatusOK, "go_goroutines")

	apart := open(config.Metrics{Listen: "127.0.0.1:0"})
	if r := apart.get("/metrics"); r.status == http.StatusOK {
		t.Errorf("the console's own address has the metrics too: %.100s", r.body)
	}
}
