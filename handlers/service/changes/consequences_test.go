package changes_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/store"
)

const deletion = "topics: [{name: NS-a, disabled: true}]"

// withRecords has a topic of two partitions, with ten records in the first.
func withRecords(t *testing.T, approvals int) (*world, *embedded.Cluster, applications) {
	w, fake := onFake(t, approvals)
	apps := newApplications(w, fake.Properties())
	apps.create("NS-a", 2, nil)
	apps.write("NS-a", 0, 10, 10, time.Now())
	return w, fake, apps
}

// hold keeps a cluster from answering one kind of request until the test ends.
func hold(t *testing.T, fake *embedded.Cluster, key kmsg.Key) {
	ended := t.Context().Done()
	fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		fake.SleepControl(func() { <-ended })
		return nil, nil, false
	})
}

func TestAWaitingChangeShowsCurrentFactsAndAnAppliedOneKeepsItsOwn(t *testing.T) {
	w, _, apps := withRecords(t, 1)
	w.SetFactTimes(time.Minute, time.Minute)
	proposed := w.propose(deletion)
	w.tells(proposed, "up to 10 records", "No consumer group")
	w.NoError(w.Approve(w.Ctx, w.approver, proposed.ID, proposed.Digest, ""))

	apps.write("NS-a", 1, 5, 10, time.Now())
	apps.consume("late", "NS-a")
	w.tells(must(w.Stored(w.Ctx, w.Editor, proposed.ID)), "up to 10 records")
	later := w.get(proposed.ID)
	w.tells(later, "up to 15 records", "1 group reads topic NS-a now: late")
	if later.Digest != proposed.Digest || later.State != store.StateApproved || !later.Plan.FactsAt.After(proposed.Plan.FactsAt) || later.Outdated != "" || later.Plan.Findings[0].Line != 1 {
		t.Errorf("the change is now %+v, with %+v", later, later.Plan.Findings)
	}

	apps.write("NS-a", 1, 1, 10, time.Now())
	applied := w.ends(later, store.StateApplied, "")
	w.tells(applied, "up to 16 records", "now: late")
	if again := w.get(applied.ID); again.Plan.Digest != proposed.Digest || !again.Plan.FactsAt.Equal(applied.Plan.FactsAt) || w.told(again) != w.told(applied) {
		t.Errorf("an applied change has moved: %+v", again.Plan)
	}
}

func TestAWaitingChangeSaysThatItsTopicIsAnother(t *testing.T) {
	w, _, apps := withRecords(t, 1)
	w.SetFactTimes(time.Minute, time.Minute)
	change := w.propose(deletion)
	must(apps.admin.DeleteTopic(w.Ctx, w.own("NS-a")))
	apps.create("NS-a", 1, nil)
	w.tells(w.get(change.ID), "applying it would find it stale")
	w.doesNotTell(w.get(change.ID), "loses")
}

func TestStoredFactsStandInForThoseOfASilentCluster(t *testing.T) {
	w, fake, apps := withRecords(t, 1)
	change, seen := w.propose(deletion), w.propose(deletion)
	apps.write("NS-a", 1, 1, 10, time.Now())
	w.SetFactTimes(time.Minute, time.Minute)
	w.tells(w.get(seen.ID), "up to 11 records")
	hold(t, fake, kmsg.Metadata)
	w.SetFactTimes(time.Minute, 50*time.Millisecond)
	w.tells(w.get(seen.ID), "up to 11 records")
	later := w.get(change.ID)
	if w.tells(later, "up to 10 records"); later.Outdated != "the cluster didn't answer in time" || !later.Plan.FactsAt.Equal(change.Plan.FactsAt) {
		t.Errorf("the facts of %v are outdated since %q", later.Plan.FactsAt, later.Outdated)
	}
}

func TestProposingOutlastsABrokerThatGivesNoOffsets(t *testing.T) {
	w, fake, _ := withRecords(t, 0)
	hold(t, fake, kmsg.ListOffsets)
	w.SetFactTimes(300*time.Millisecond, 0)
	change := w.propose(deletion)
	w.tells(change, "warning: deleting topic NS-a loses all its records", "unknown, since a broker didn't answer in time")
	w.doesNotTell(change, "empty", "0 records")
	// The call that is held is not in the way of those that write.
	w.ends(change, store.StateApplied, "")
}

func TestAPartitionThatRefusesLeavesTheOthersCounted(t *testing.T) {
	w, fake, _ := withRecords(t, 1)
	fake.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		asked, response := request.(*kmsg.ListOffsetsRequest).Topics[0], request.ResponseKind().(*kmsg.ListOffsetsResponse)
		first := kmsg.ListOffsetsResponseTopicPartition{Offset: map[int64]int64{-1: 10}[asked.Partitions[0].Timestamp], Timestamp: 1e12}
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: asked.Topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{first, {Partition: 1, ErrorCode: kerr.NotLeaderForPartition.Code}}}}
		return response, nil, true
	})
	w.tells(w.propose(deletion), "up to 10 records in 1 of its 2 partitions", "The rest is unknown, since a partition has no leader", "The last write that could be seen is stamped 2001-09-09")
}

func TestGroupsOutsideTheReadersGrantsAreCounted(t *testing.T) {
	w, _, apps := withRecords(t, 1)
	apps.commit("NS-ours", "NS-a", 3)
	apps.commit("theirs", "NS-a", 4)
	team := w.Holder("team", grants.Grant{Role: grants.Editor, Prefix: w.prefix})
	w.saveAs(team, "shop", deletion)
	proposal := changes.Proposal{Spec: "shop", Cluster: "prod"}
	whole := w.proposeAs(team, proposal)
	w.tells(whole, "2 groups lose their offsets", "NS-ours (lag 7)")
	w.tells(whole, "theirs (lag 6)")
	for _, narrow := range []changes.Detail{must(w.Get(w.Ctx, team, whole.ID)), {Plan: must(w.Rehearse(w.Ctx, team, proposal)).Plan}} {
		w.tells(narrow, "2 groups lose their offsets", ": NS-ours (lag 7), 1 outside your grants")
		if shown := string(must(json.Marshal(narrow.Plan))); strings.Contains(shown, "theirs") {
			t.Errorf("the team is shown %s", shown)
		}
	}
}

func TestTypingReadsNoFacts(t *testing.T) {
	w, fake, _ := withRecords(t, 1)
	var calls atomic.Int32
	for _, key := range []kmsg.Key{kmsg.ListOffsets, kmsg.ListGroups, kmsg.DescribeLogDirs, kmsg.Fetch} {
		fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			calls.Add(1)
			return nil, nil, false
		})
	}
	typed := changes.Detail{Plan: must(w.Preview(w.Ctx, w.Editor, specs.Draft{Name: "shop", Text: w.own(deletion), Base: specs.NoBase}, "prod")).Plan}
	if told := w.told(typed); told != "warning: deleting topic NS-a loses all its records, for good" || calls.Load() > 0 {
		t.Errorf("%d calls were made to say: %s", calls.Load(), told)
	}
}

func TestManyDeletionsAreSummedUp(t *testing.T) {
	w, fake, _ := withRecords(t, 1)
	text := "topics:\n  - {name: NS-a, disabled: true}\n"
	for i := range 1100 {
		w.NoError(fake.CreateTopic(fmt.Sprint(w.prefix, "z", i), 1, nil))
		text += fmt.Sprintf("  - {name: NS-z%d, disabled: true}\n", i)
	}
	w.SetFactTimes(time.Minute, time.Minute)
	w.tells(w.propose(text), "warning: this deletes 1,101 topics: up to 10 records where they could be counted. For 101 of them, the records or the bytes are unknown",
		"topic NS-a loses up to 10", "unknown, since this plan touches more topics than are read for one")
}

func TestOffsetsThatAreRefusedAreNotToldAsNone(t *testing.T) {
	w, fake, apps := withRecords(t, 1)
	apps.commit("busy", "NS-a", 3)
	apps.consume("busy", "NS-a")
	fake.ControlKey(kmsg.OffsetFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.OffsetFetchResponse)
		response.Groups = []kmsg.OffsetFetchResponseGroup{{Group: "busy", ErrorCode: kerr.UnknownServerError.Code}}
		return response, nil, true
	})
	w.tells(w.propose(deletion), "busy (1 member, lag unknown)")
}

func TestTopicsBeyondTheSamplesSayWhy(t *testing.T) {
	w, fake := onFake(t, 1)
	text := "topics:\n"
	for i := range 25 {
		w.NoError(fake.CreateTopic(fmt.Sprint(w.prefix, i), 1, nil))
		text += fmt.Sprintf("  - {name: NS-%d, others: {max.message.bytes: 1000, retention.ms: 1000}}\n", i)
	}
	w.tells(w.propose(text), "How large its batches are is unknown, since this plan touches more topics")
}
