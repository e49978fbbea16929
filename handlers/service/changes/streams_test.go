package changes_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

// withSource has prod, which needs no approval, and the cluster src under the names src and src2, with the topics a.1, a.2 and b.1.
func withSource(t *testing.T, approvals int) (w *world, prod, src *embedded.Cluster) {
	t.Helper()
	prod, src = servicetest.Fake(t), servicetest.Fake(t)
	w = newWorld(t, allowingEmergency(configured(t, "prod", 0, prod.Properties())),
		configured(t, "src", approvals, src.Properties()), configured(t, "src2", 0, src.Properties()))
	w.Editor = w.Holder("copier", reading(grants.Editor, grants.All, grants.All))
	w.NoError(errors.Join(src.CreateTopic("a.1", 2, nil), src.CreateTopic("a.2", 1, nil), src.CreateTopic("b.1", 1, nil)))
	return w, prod, src
}

func (w *world) client(properties map[string]string, more ...kgo.Opt) *kgo.Client {
	settings := kafkatest.Settings(w.TB, properties)
	client := must(kgo.NewClient(append(must(settings.FranzOptions(settings.Tokens())), more...)...))
	w.TB.Cleanup(client.Close)
	return client
}

// produce writes to the first partition.
func (w *world) produce(properties map[string]string, topic string, records int) {
	client := w.client(properties, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for range records {
		w.NoError(client.ProduceSync(w.Ctx, &kgo.Record{Topic: w.own(topic), Value: []byte("a record")}).FirstErr())
	}
}

func (w *world) proposeTo(cluster, spec, text string) changes.Detail {
	w.saveAs(w.Editor, spec, text)
	return w.proposeAs(w.Editor, proposal(spec, cluster))
}

func (w *world) streamNames() string {
	var names []string
	for _, stream := range must(w.DB.Streams(w.Ctx)) {
		names = append(names, stream.Name)
	}
	return strings.Join(names, " ")
}

// hasTopics wants the topics of stream s to be these, and then marks them joined, as a running console would.
func (w *world) hasTopics(want string) {
	w.TB.Helper()
	id := must(w.DB.Stream(w.Ctx, "s")).ID
	var got []string
	for _, topic := range must(w.DB.StreamTopics(w.Ctx, id)) {
		got = append(got, fmt.Sprint(topic.Topic, " ", topic.Starts, " ", topic.Joined))
		topic.Joined, topic.Made, topic.Checkpointed = true, true, 1
		w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error { return tx.PutStreamTopic(w.Ctx, id, topic) }))
	}
	if strings.Join(got, ", ") != w.own(want) {
		w.TB.Errorf("the stream has the topics %q, want %s", got, want)
	}
}

func TestAStreamFromCreateToDelete(t *testing.T) {
	w, _, src := withSource(t, 0)
	var woken atomic.Int32
	w.OnApplied(func() { woken.Add(1) })
	stream := func(keys string) string { return "streams: [{name: s, source: src, start: latest, " + keys + "}]" }
	w.produce(src.Properties(), "a.1", 2)

	change := w.propose(stream("topics: [a.1, later]"))
	w.finds(change, kafka.Note, "which is now 2 records")
	w.finds(change, kafka.Note, "creates 1 topic on prod, with the source's partitions and configs: a.1")
	w.finds(change, kafka.Warning, "topic later doesn't exist on src")
	w.produce(src.Properties(), "a.1", 1)
	w.ends(change, store.StateApplied, "")
	w.hasTopics("a.1 [3 0] false")

	w.produce(src.Properties(), "a.1", 1)
	w.converge(stream("pattern: 'a.*'"))
	w.hasTopics("a.1 [3 0] true, a.2 [0] false")
	w.finds(w.converge(stream("topics: [a.1], prefix: x.")), kafka.Warning, "each partition with a checkpoint halts")
	w.hasTopics("a.1 [3 0] false")
	w.converge(stream("topics: [a.1], rename: x.a.1"))
	w.hasTopics("a.1 [3 0] true")
	altered := w.converge(stream("topics: [a.1], rename: x.a.1, group-id: other"))
	w.finds(altered, kafka.Warning, "starts afresh")
	if topic := must(w.DB.StreamTopics(w.Ctx, must(w.DB.Stream(w.Ctx, "s")).ID))[0]; !topic.Made || topic.Checkpointed > 0 {
		t.Errorf("with another group, the topic is %+v", topic)
	}
	w.hasTopics("a.1 [4 0] false")

	entries := must(w.DB.Entries(w.Ctx, store.AuditFilter{ChangeID: altered.ID, Object: "s", Limit: 10}))
	if len(entries) != 1 || entries[0].Action != "stream.alter" || entries[0].After != `{"group-id":"other"}` || !strings.Contains(entries[0].Before, "kastellan.") {
		t.Errorf("the audit log has %+v", entries)
	}
	for _, text := range []string{"topics: []", "streams: [{name: s, disabled: true}]"} {
		w.converge(stream("topics: [a.1]"))
		w.finds(w.converge(text), kafka.Warning, "the topics that it wrote stay")
		if claims := must(w.DB.Claims(w.Ctx, altered.ClusterID)); w.streamNames() != "" || len(claims) > 0 {
			t.Errorf("after %s, there are the streams %q and the claims %v", text, w.streamNames(), claims)
		}
	}
	if w.Close(w.Ctx); woken.Load() != 9 {
		t.Errorf("nine applies woke the listener %d times", woken.Load())
	}
}

func TestAStreamsBacklogAndGroupOnKafka(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	login, prod := broker.Properties(kafkatest.Admin), servicetest.Fake(t)
	w := newWorld(t, configured(t, "prod", 0, prod.Properties()), configured(t, "src", 0, login), configured(t, "limited", 0, broker.Properties(kafkatest.Limited)))
	w.Editor = w.admin
	w.ends(w.proposeTo("src", "source", "topics: [{name: NS-orders, partitions: 2}]"), store.StateApplied, "")
	w.produce(login, "NS-orders", 5)
	const text = "streams: [{name: s, source: src, topics: NS-orders, group-id: NS-old}]"
	change := w.propose(text)
	w.finds(change, kafka.Note, "a backlog of 5 records, about ")
	w.finds(change, kafka.Note, "in 1 topic with 2 partitions")
	w.finds(w.propose(strings.Replace(text, "src", "limited", 1)), kafka.Error, "may not use group NS-old on limited")

	member := w.client(login, kgo.ClientID("old-mirror"), kgo.ConsumerGroup(w.own("NS-old")), kgo.ConsumeTopics(w.own("NS-orders")), kgo.DisableAutoCommit())
	w.NoError(member.CommitRecords(w.Ctx, member.PollRecords(w.Ctx, 1).Records()...))
	w.finds(w.propose(text), kafka.Error, "while that has other members; stop them first: old-mirror")
	w.ends(change, store.StateStale, "can't take over group NS-old")
	member.Close()
	change = w.propose(text)
	w.finds(change, kafka.Warning, "takes over the existing group NS-old on src, which has offsets for 1 partition")
	w.finds(change, kafka.Note, "a backlog of 4 records")

	open := w.client(login, kgo.TransactionalID(w.own("NS-open")), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	w.NoError(errors.Join(open.BeginTransaction(), open.ProduceSync(w.Ctx, &kgo.Record{Topic: w.own("NS-orders")}).FirstErr()))
	w.converge("streams: [{name: s, source: src, topics: NS-orders, start: latest}]")
	// The open transaction is copied if it commits.
	w.hasTopics("NS-orders [5 0] false")
}

func TestWhatAPlanSaysOfAStream(t *testing.T) {
	w, prod, _ := withSource(t, 0)
	w.NoError(prod.CreateTopic("full", 1, nil))
	w.produce(prod.Properties(), "full", 1)
	w.ends(w.proposeTo("prod", "theirs", "streams: [{name: in, source: src, topics: b.1, group-id: g}]"), store.StateApplied, "")
	w.ends(w.proposeTo("src", "back", "streams: [{name: out, source: prod, topics: a.2}]"), store.StateApplied, "")
	for _, c := range []struct {
		text     string
		severity kafka.Severity
		want     string
	}{
		{"streams: [{name: s, source: scr, topics: a.1}]", kafka.Error, `did you mean "src"`},
		{"streams: [{name: in, disabled: true}]", kafka.Error, "while spec theirs owns it"},
		{"streams: [{name: out, source: src, topics: a.1}]", kafka.Error, "a stream has one destination"},
		{"streams: [{name: s, source: prod, topics: full}]", kafka.Error, "onto itself"},
		{"streams: [{name: s, source: src2, topics: a.2}]", kafka.Error, "a mirror loop would bring records back"},
		{"streams: [{name: s, source: src2, pattern: 'b.*'}]", kafka.Error, "streams s and in would both write topic b.1"},
		{"streams: [{name: s, source: src, topics: a.1, rename: x}, {name: t, source: src, topics: b.1, rename: x}]", kafka.Error, "streams s and t would both write"},
		{"streams: [{name: s, source: src2, topics: a.1, group-id: g}]", kafka.Error, "both keep their checkpoints in group g"},
		{"topics: [{name: a.1, partitions: 1}]\nstreams: [{name: s, source: src, topics: a.1}]", kafka.Error, "raise them there"},
		{"topics: [{name: a.1, partitions: 2}]\nstreams: [{name: s, source: src, topics: a.1}]", kafka.Note, "a backlog of 0 records"},
		{"streams: [{name: s, source: src, pattern: 'none'}]", kafka.Warning, "matches no topic on src yet"},
		{"streams: [{name: s, source: src, topics: a.1, rename: full}]", kafka.Warning, "after the records that prod already holds in full"},
		{"streams: [{name: s, source: src, topics: a.1, rename: full}]", kafka.Warning, "adds partitions on prod"},
	} {
		change := w.propose(c.text)
		if w.finds(change, c.severity, c.want); change.Blocked != (c.severity == kafka.Error) {
			t.Errorf("%s: found %v", c.text, change.Plan.Findings)
		}
	}
	w.NoError(errors.Join(prod.CreateTopic("b.1", 1, nil), prod.CreateTopic("a.2", 1, nil)))
	change := w.propose("topics: [{name: b.1, disabled: true}, {name: a.2, partitions: 3, recreate: true}]")
	w.finds(change, kafka.Warning, "stream in writes topic b.1")
	w.finds(change, kafka.Warning, "stream out reads topic a.2")
}

func TestStreamsEndBeforeTopicsAndStartAfterThemAllAtOnce(t *testing.T) {
	w, _, _ := withSource(t, 0)
	w.converge("topics: [{name: x}]\nstreams: [{name: old, source: src, topics: b.1, group-id: g}, {name: s, source: src, topics: [a.1, a.2]}]")
	// The new stream takes a topic from one stream, and the group from another.
	const text = "topics: [{name: x, disabled: true}, {name: y}]\nstreams: [{name: new, source: src, topics: a.2, group-id: g}, {name: s, source: src, topics: a.1}]"
	w.saveAs(w.Editor, "shop", text)
	if got := w.steps("shop"); !slices.Equal(got, []string{"delete stream old", "delete topic x", "create topic y", "create stream new", "alter stream s"}) {
		t.Errorf("the steps are %q", got)
	}
	if w.converge(text); w.streamNames() != "new s" {
		t.Errorf("the streams are %s", w.streamNames())
	}
}

func TestTwoAppliesAtOnceMakeNoLoopAndShareNoName(t *testing.T) {
	for second, words := range map[string]string{
		"{name: t, source: prod, topics: a.1}":   "stream s would be part of a mirror loop",
		"{name: s, source: prod, topics: other}": "another change has just made a stream named s",
	} {
		w, prod, _ := withSource(t, 0)
		first := w.propose("topics: [{name: x}]\nstreams: [{name: s, source: src, topics: a.1}]")
		other := w.proposeTo("src", "back", "streams: ["+second+"]")
		// The first has passed all its checks when it waits here.
		waiting, resume := make(chan struct{}), make(chan struct{})
		prod.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			if isWrite(request) {
				close(waiting)
				prod.SleepControl(func() { <-resume })
			}
			return nil, nil, false
		})
		w.NoError(w.Apply(w.Ctx, w.Editor, first.ID, nil))
		<-waiting
		w.ends(other, store.StateApplied, "")
		close(resume)
		first = w.Await(first.ID)
		if streams := must(w.DB.Streams(w.Ctx)); servicetest.Outcomes(first) != "done failed" || !strings.Contains(first.Results[1].Detail, words) || len(streams) != 1 || streams[0].Source != "prod" {
			t.Errorf("the first came to %v, and the streams are %v", first.Results, streams)
		}
	}
}

func TestAStreamThatWasNotWrittenIsPlannedAgain(t *testing.T) {
	w, _, src := withSource(t, 0)
	const text = "streams: [{name: s, source: src, topics: a.1, start: latest}]"
	change := w.propose(text)
	w.crash(change, 1)
	w.NoError(w.Recover(w.Ctx))
	if got := w.Await(change.ID); got.State != store.StateFailed || servicetest.Outcomes(got) != "failed" || w.streamNames() != "" {
		t.Errorf("after a crash the change is %s (%s), with the streams %q", got.State, servicetest.Outcomes(got), w.streamNames())
	}
	fault := src.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: "a.1", Err: kerr.UnknownServerError, Count: -1})
	change = w.ends(w.propose(text), store.StateFailed, "the source of stream s can't be used")
	w.finds(change, kafka.Warning, "a backlog that can't be measured")
	fault.Remove()
	w.converge(text)
}

func TestASourceThatIsDownHoldsUpOnlyWhatWidensItsStreams(t *testing.T) {
	w, _, src := withSource(t, 0)
	w.converge("streams: [{name: s, source: src, topics: [a.1, a.2]}]")
	src.Close()
	w.converge("topics: [{name: x}]\nstreams: [{name: s, source: src, topics: [a.1, a.2]}]")
	w.converge("streams: [{name: s, source: src, topics: [a.1], max-bytes-per-second: 1000}]")
	w.finds(w.propose("streams: [{name: s, source: src, topics: [a.1]}]"), kafka.Error, "can't be checked against its source")
	w.converge("topics: []")
}

func TestAStreamMovesToAnotherSpec(t *testing.T) {
	w, _, _ := withSource(t, 0)
	w.converge("streams: [{name: s, source: src, topics: a.1}]")
	w.saveAs(w.Editor, "other", "topics: []")
	w.NoError(w.moveFromShop("other", "stream:s"))
	if left, arrived := w.steps("shop"), w.steps("other"); len(left)+len(arrived) > 0 || must(w.DB.Revision(w.Ctx, "other", store.Latest)).Streams != 1 {
		t.Errorf("after the move, the plans are %q and %q", left, arrived)
	}
	w.saveAs(w.Editor, "other", "topics: []")
	if got := w.steps("other"); !slices.Equal(got, []string{"delete stream s"}) {
		t.Errorf("without the stream, its new spec plans %q", got)
	}
}

func TestLeavingStartNoneWarnsThatWaitingPartitionsAreCopiedWhole(t *testing.T) {
	w, _, src := withSource(t, 0)
	w.produce(src.Properties(), "a.1", 2)
	w.converge("streams: [{name: s, source: src, topics: [a.1], start: none}]")
	w.finds(w.propose("streams: [{name: s, source: src, topics: [a.1], start: latest}]"), kafka.Warning, "from its oldest record, whatever its start")
}
