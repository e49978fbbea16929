package streams

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

const listedStream = "streams: [{name: s, source: a, topics: [t]}]"

func TestOfTwoStreamsTheFirstToJoinKeepsACopy(t *testing.T) {
	w := fakeWorld(t)
	w.b.create(1, "own.x")
	// The patterns meet only in a name that no sample has.
	w.apply("b", `streams: [{name: second, source: b, pattern: 'own\.(x|.q.)', prefix: dr.}, {name: first, source: a, pattern: 'dr\.own\.p.r'}]`)
	w.becomes("first", kafka.StreamWaiting, "a has no topic for it yet")
	w.a.create(1, "dr.own.pqr")
	w.caughtUp("first", 1)
	w.b.create(1, "own.pqr")
	status := w.becomes("second", kafka.StreamHalted, "topic own.pqr can't be copied")
	if !strings.Contains(status.Findings[0].Message, "streams second and first would both write topic dr.own.pqr") || status.TopicCount != 1 || len(status.Incidents) != 1 {
		t.Errorf("got %+v", status)
	}
	onlyB := service.Actor{Rights: grants.Of(grants.Grant{Role: grants.Viewer, Cluster: "b"})}
	if shown := fmt.Sprintf("%+v", must(w.Get(w.ctx, onlyB, "second"))); strings.Contains(shown, "first") {
		t.Errorf("it names a stream that the reader may not see: %s", shown)
	}
	w.becomes("first", kafka.StreamRunning, "")
}

func TestALaterTopicThatWouldLoopDoesNotJoin(t *testing.T) {
	w := fakeWorld(t)
	w.apply("b", "streams: [{name: there, source: a, pattern: 'p.r'}]")
	w.apply("a", "streams: [{name: back, source: b, pattern: '.q.'}]")
	w.a.create(1, "pqr", "par")
	w.a.write("par", 0, 2)
	w.b.comesToHave("par", 2)
	status := w.becomes("there", kafka.StreamHalted, "topic pqr can't be copied")
	if !strings.Contains(status.Findings[0].Message, "then stream back copies pqr on b to pqr on a") || w.b.ends("pqr") != nil {
		t.Errorf("got %+v", status.Findings)
	}
	w.apply("a", "streams: [{name: back, disabled: true}]")
	w.caughtUp("there", 2)
}

func TestACreationThatKeepsFailingIsAuditedOnce(t *testing.T) {
	w := fakeWorld(t)
	var tries atomic.Int32
	w.b.fake.ControlKey(kmsg.CreateTopics.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		w.b.fake.KeepControl()
		request, response := r.(*kmsg.CreateTopicsRequest), r.ResponseKind().(*kmsg.CreateTopicsResponse)
		if request.ValidateOnly || tries.Add(1) > 4 {
			return nil, nil, false
		}
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "t", ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: new("not on Fridays")}}
		return response, nil, true
	})
	w.a.create(1, "t")
	w.apply("b", listedStream)
	status := w.caughtUp("s", 1)
	if len(status.Incidents) != 1 || !strings.Contains(status.Incidents[0].Message, "could not create topic t on b: not on Fridays") || len(status.Findings) > 0 {
		t.Errorf("got %+v", status)
	}
	w.wantAudited("topic.create", store.OutcomeFailed, "create topic t for stream s: not on Fridays")
	w.wantAudited("topic.create", store.OutcomeOK, "create topic t for stream s")
}

func TestACrashLeavesNoCreationUnaudited(t *testing.T) {
	w := fakeWorld(t)
	w.apply("b", "streams: [{name: s, source: a, pattern: '.*'}]")
	w.check(w.Stop(w.ctx, w.admin, Order{Stream: "s"}))
	stream := must(w.db.Stream(w.ctx, "s"))
	w.b.create(1, "sent")
	// This is what a console leaves that dies during the call.
	w.write(func(tx *store.Tx) (err error) {
		for topic, id := range map[string]int64{"sent": stream.ID, "unsent": stream.ID, "orphan": stream.ID + 1} {
			step := plan.Step{Action: plan.Create, Kind: plan.KindTopic, Name: topic}
			err = errors.Join(err, tx.AddSentStep(w.ctx, &store.SentStep{StreamID: id, Stream: "s", Cluster: "b", Topic: topic, Step: step}))
		}
		return err
	})
	// Settling doesn't wait for the source.
	w.a.fake.Close()
	w.restart()
	w.until("s", func(kafka.StreamStatus) bool {
		left := must(w.db.SentSteps(w.ctx, stream.ID))
		return len(left) == 1 && !left[0].MissedAt.IsZero() && len(must(w.db.OrphanedSteps(w.ctx))) == 0
	})
	w.wantAudited("topic.create", store.OutcomeOK, "create topic sent for stream s: the console had no answer; the cluster shows that it was done")
	w.wantAudited("topic.create", store.OutcomeFailed, "create topic unsent")
	w.wantAudited("topic.create", "in-doubt", "create topic orphan")
}

func TestACreationThatLandsLateIsAudited(t *testing.T) {
	w := fakeWorld(t)
	w.apply("b", "topics: [{name: owned}]\nstreams: [{name: s, source: a, pattern: '.*'}]")
	id := must(w.db.Stream(w.ctx, "s")).ID
	leaves := func(want ...string) {
		w.until("s", func(kafka.StreamStatus) bool {
			return slices.EqualFunc(must(w.db.SentSteps(w.ctx, id)), want, func(sent store.SentStep, topic string) bool {
				return sent.Topic == topic && !sent.MissedAt.IsZero()
			})
		})
	}
	send := func(topic string, missedAt time.Time) {
		step := plan.Step{Action: plan.Create, Kind: plan.KindTopic, Name: topic}
		w.write(func(tx *store.Tx) error {
			return tx.AddSentStep(w.ctx, &store.SentStep{StreamID: id, Stream: "s", Cluster: "b", Topic: topic, Step: step, MissedAt: missedAt})
		})
	}
	send("never", time.Now().Add(-lateWrites))
	send("owned", time.Now())
	send("retried", time.Now())
	send("late", time.Time{})
	leaves("owned", "retried", "late")
	w.restart()
	w.a.create(1, "retried")
	leaves("owned", "late")
	w.b.create(1, "late")
	leaves("owned")
	w.wantAudited("topic.create", store.OutcomeFailed, "create topic late")
	w.wantAudited("topic.create", store.OutcomeOK, "create topic owned", "create topic retried for stream s",
		"create topic late for stream s: the call had no answer, and the cluster carried it out late")
}

func TestFailuresAreForgottenWithTheirTopics(t *testing.T) {
	k := newKeeper(&runner{})
	k.failures = map[string]failure{"kept": {topic: "t"}, "gone": {topic: "u"}, "unsettled": {topic: "u", inDoubt: true}}
	k.match(kafka.Stream{Pattern: ".*"}, &kafka.State{Topics: map[string]kafka.Topic{"t": {Name: "t", Partitions: 1}}}, nil)
	if _, kept := k.failures["gone"]; kept || len(k.failures) != 2 {
		t.Errorf("got %v", k.failures)
	}
}

func TestAResetIsSpentOnceItsHaltIsOver(t *testing.T) {
	partition := at("t", 0)[0]
	for _, c := range []struct {
		state      kafka.PartitionState
		checkpoint int64
		spent      int
	}{
		{kafka.PartitionCopying, 3, 1}, {kafka.PartitionPaused, 3, 1},
		{kafka.PartitionPaused, kafka.NoOffset, 0}, {kafka.PartitionHalted, 3, 0}, {kafka.PartitionWaiting, 3, 0},
	} {
		var m meter
		m.stream.Control.Resets = []kafka.Reset{{TopicPartition: partition, To: kafka.FromEnd}}
		m.report.Partitions = []kafka.PartitionReport{{TopicPartition: partition, State: c.state, Checkpoint: c.checkpoint}}
		m.look()
		if _, spent := m.news(); len(spent) != c.spent {
			t.Errorf("%s at %d: spent %v", c.state, c.checkpoint, spent)
		}
	}
}

func TestADeletedCopyIsCreatedAgainOnlyWhenAsked(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "t")
	w.a.write("t", 0, 3)
	w.apply("b", listedStream)
	w.caughtUp("s", 1)
	w.b.delete("t")
	w.becomes("s", kafka.StreamHalted, "its copy t was deleted from b")
	w.restart()
	w.becomes("s", kafka.StreamHalted, "its copy t was deleted from b")
	w.wantAudited("topic.create", store.OutcomeOK, "create topic t")

	w.check(errors.Join(w.Stop(w.ctx, w.admin, Order{Stream: "s"}), w.Resume(w.ctx, w.admin, Order{Stream: "s"})))
	w.becomes("s", kafka.StreamHalted, "created again on the destination")
	w.reset("s", kafka.FromOldest, at("t", 0))
	w.b.comesToHave("t", 3)
	w.until("s", func(kafka.StreamStatus) bool { return len(must(w.db.Stream(w.ctx, "s")).Control.Resets) == 0 })
	w.wantAudited("stream.reset", store.OutcomeOK, "reset stream s: partition 0 of t (destination-replaced) to oldest")
}

func TestASourceTopicThatGoesAndComesBack(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(2, "t", "u")
	w.a.write("t", 0, 3)
	w.apply("b", "streams: [{name: s, source: a, pattern: '[tu]'}]")
	w.caughtUp("s", 4)
	w.a.delete("t")
	w.caughtUp("s", 2)

	w.a.create(1, "t")
	w.a.write("t", 0, 5)
	w.becomes("s", kafka.StreamHalted, "partition 0 of t")
	w.reset("s", kafka.FromOldest, at("t", 0))
	w.b.comesToHave("t", 8, 0)
	w.caughtUp("s", 3)
	// The partition is new to this topic, though the earlier one had it.
	must(w.a.admin.UpdatePartitions(w.ctx, 2, "t"))
	w.caughtUp("s", 4)

	// With its copy gone too, nothing is left to be confused with.
	w.a.delete("u")
	w.b.delete("u")
	w.until("s", func(kafka.StreamStatus) bool { return len(must(w.db.StreamTopics(w.ctx, 1))) == 1 })
	w.a.create(1, "u")
	w.a.write("u", 0, 1)
	w.b.comesToHave("u", 1)
}

func TestATopicThatIsDroppedAndAddedAgainKeepsItsRecord(t *testing.T) {
	w := fakeWorld(t)
	const both = "streams: [{name: s, source: a, topics: [t, u]}]"
	w.a.create(1, "t", "u")
	w.apply("b", both)
	w.caughtUp("s", 2)
	before := must(w.db.StreamTopics(w.ctx, 1))[1]
	w.apply("b", listedStream)
	w.caughtUp("s", 1)
	w.apply("b", both)
	w.caughtUp("s", 2)
	if after := must(w.db.StreamTopics(w.ctx, 1))[1]; !after.Made || after.MadeID != before.MadeID {
		t.Errorf("it was %+v, and is %+v", before, after)
	}
	w.apply("b", listedStream)
	if dropped := must(w.db.StreamTopics(w.ctx, 1))[1]; dropped.Joined || dropped.Checkpointed != 1 {
		t.Errorf("while it is dropped, it is %+v", dropped)
	}
}

func TestAStreamNeverAltersATopicThatASpecOwns(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "t")
	w.apply("b", "topics: [{name: t, partitions: 1}]\n"+listedStream)
	w.caughtUp("s", 1)
	must(w.a.admin.UpdatePartitions(w.ctx, 2, "t"))
	w.becomes("s", kafka.StreamHalted, "its copy t on b has 1, and another spec owns that")
	w.a.write("t", 0, 1)
	w.a.write("t", 1, 2)
	w.b.comesToHave("t", 1)
	w.apply("b", "topics: [{name: t, partitions: 2}]\n"+listedStream)
	w.b.comesToHave("t", 1, 2)
	w.caughtUp("s", 2)
}

func TestASteadyStreamReadsNoConfigsAndWritesNothing(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "t")
	w.apply("b", listedStream)
	w.caughtUp("s", 1)
	var listings, topicConfigs atomic.Int32
	w.a.fake.ControlKey(kmsg.DescribeConfigs.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		w.a.fake.KeepControl()
		// Each listing comes with a read of the broker's defaults.
		if r.(*kmsg.DescribeConfigsRequest).Resources[0].ResourceType == kmsg.ConfigResourceTypeBroker {
			listings.Add(1)
		} else if listings.Load() > 2 {
			topicConfigs.Add(1)
		}
		return nil, nil, false
	})
	kafkatest.Await(t, func() error {
		if listings.Load() < 10 {
			return errors.New("the keeper doesn't look")
		}
		return nil
	})
	if topicConfigs.Load() > 0 {
		t.Errorf("it read configs %d times", topicConfigs.Load())
	}
	w.wantAudited("topic.create", store.OutcomeOK, "create topic t")
}
