package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/api"
	"kastellan/handlers/service/groups"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

// realGroups is a console on Apache Kafka, with a topic of two partitions. Each has the records 0 to 9, a minute apart, as in "1:7".
type realGroups struct {
	*site
	t      *testing.T
	broker *kafkatest.Broker
	franz  *kgo.Client
	java   kafkatest.JavaClient
	editor *caller
	topic  string
	first  time.Time
}

func newRealGroups(t *testing.T, login string) *realGroups {
	t.Helper()
	broker := kafkatest.Shared(t, kafkatest.Secured)
	settings := kafkatest.Settings(t, broker.Properties(kafkatest.Admin))
	r := &realGroups{
		site: newSite(t, named(t, "prod", 1, broker.Properties(login))), t: t, broker: broker, java: broker.Java(t, broker.Properties(kafkatest.Admin)),
		franz: must(kgo.NewClient(append(must(settings.FranzOptions(settings.Tokens())), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)),
		topic: kafkatest.Prefix() + "orders", first: time.Now().Add(-time.Hour).Truncate(time.Second),
	}
	t.Cleanup(r.franz.Close)
	r.editor = r.script(grants.Editor)
	must(kadm.NewClient(r.franz).CreateTopic(t.Context(), 2, 1, nil, r.topic))
	var records []*kgo.Record
	for i := range int32(20) {
		records = append(records, &kgo.Record{Topic: r.topic, Partition: i / 10, Value: fmt.Appendf(nil, "%d:%d", i/10, i%10), Timestamp: r.first.Add(time.Duration(i%10) * time.Minute)})
	}
	r.check(r.franz.ProduceSync(t.Context(), records...).FirstErr())
	return r
}

func (r *realGroups) await(group, what string, holds func(api.ConsumerGroup) bool) (found api.ConsumerGroup) {
	r.t.Helper()
	var answer reply
	defer func() {
		if r.t.Failed() {
			r.t.Logf("the last answer was %s", answer.body)
		}
	}()
	eventually(r.t, "group "+group+" "+what, func() bool {
		answer = r.editor.get(groupRoute(group, ""))
		found = decode[api.ConsumerGroup](answer)
		return answer.status == http.StatusOK && holds(found)
	})
	return found
}

// agrees compares the API's partitions with the rows of kafka-consumer-groups, and gives the committed offsets.
func (r *realGroups) agrees(group string) string {
	r.t.Helper()
	dash := func(n *int64) string {
		if n == nil {
			return "-"
		}
		return fmt.Sprint(*n)
	}
	var theirs, ours, committed []string
	for line := range strings.Lines(r.broker.RunWarm(r.t, kafkatest.GroupsTool, "--describe", "--group", group)) {
		if fields := strings.Fields(line); len(fields) > 6 && fields[1] == r.topic {
			theirs = append(theirs, strings.Join(fields[2:7], " "))
		}
	}
	for _, p := range decode[api.ConsumerGroup](r.editor.get(groupRoute(group, "")).want(r.t, http.StatusOK)).Partitions {
		if committed = append(committed, dash(p.Committed)); p.Owner == "" && p.Committed != nil {
			p.Owner = "-"
		}
		if p.Owner != "" {
			ours = append(ours, fmt.Sprint(p.Partition, " ", dash(p.Committed), " ", dash(p.End), " ", dash(p.Lag), " ", p.Owner))
		}
	}
	if slices.Sort(theirs); !slices.Equal(ours, theirs) {
		r.t.Errorf("the console has %q, and Kafka's tool %q", ours, theirs)
	}
	return strings.Join(committed, " ")
}

func (r *realGroups) approved(group, route, body string) int64 {
	r.t.Helper()
	change := decode[api.Change](r.editor.send(http.MethodPost, groupRoute(group, route), `{`+body+`"reason":"r"}`).want(r.t, http.StatusCreated))
	r.check(r.Changes.Approve(r.t.Context(), r.actors[grants.Approver], change.ID, change.Digest, ""))
	return change.ID
}

func (r *realGroups) apply(id int64) reply {
	return r.editor.send(http.MethodPost, fmt.Sprintf("/api/v1/changes/%d/apply", id), "{}")
}

func (r *realGroups) ends(id int64, state store.State, words string) {
	r.t.Helper()
	r.apply(id).want(r.t, http.StatusAccepted)
	change := r.ended(id)
	if last := change.Events[len(change.Events)-1].Text; change.State != state || !strings.Contains(last, words) {
		r.t.Fatalf("change %d is %s: %s", id, change.State, last)
	}
}

func (r *realGroups) reset(group, body, want string) int64 {
	r.t.Helper()
	id := r.approved(group, "/reset", strings.ReplaceAll(body, "TOPIC", `"topic":"`+r.topic+`"`)+",")
	if r.ends(id, store.StateApplied, ""); r.agrees(group) != want {
		r.t.Errorf("after %s the group is at %s, want %s", body, r.agrees(group), want)
	}
	return id
}

func TestALiveGroupOfEitherProtocolIsResetOnRealKafka(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"classic", "consumer"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := newRealGroups(t, kafkatest.Admin)
			group, java := r.topic+"/<b>50%", r.java.With("group.protocol", protocol).With("client.id", "<i>app")
			r.reset(group, `"to":"offset","offset":6,TOPIC,"partitions":[0]`, "6 -")
			leave := java.Join(t, group, r.topic)
			live := r.await(group, "has its partitions", func(g api.ConsumerGroup) bool {
				return g.State == "Stable" && len(g.Members) == 1 && len(g.Members[0].Assigned) == 2
			})
			if r.agrees(group) != "6 -" || string(live.Type) != protocol || *live.Lag != 4 || !live.LagPartial || live.Members[0].ClientID != "<i>app" || live.Members[0].Host != "/127.0.0.1" {
				t.Errorf("the group is %+v", live)
			}
			r.check(r.Groups.Refresh(t.Context(), r.actors[grants.Viewer], "prod"))
			listed := decode[api.GroupList](r.editor.get("/api/v1/clusters/prod/groups?topic=" + r.topic))
			if len(listed.Items) != 1 || *listed.Items[0].Lag != 4 || *listed.Items[0].MemberCount != 1 || listed.Items[0].Type != live.Type || len(listed.Gaps) > 0 {
				t.Errorf("the list is %+v", listed)
			}

			// It is approved while the consumer runs, which then reads on, commits and stops.
			id := r.approved(group, "/reset", `"to":"time","time":"`+r.first.Add(450*time.Second).Format(time.RFC3339)+`",`)
			deletion := r.approved(group, "/delete", "")
			r.apply(id).want(t, http.StatusConflict, "keeps its approvals", "has 1 member")
			r.apply(deletion).want(t, http.StatusConflict, "has 1 member")
			leave()
			must(java.Consume(group, r.topic))
			r.await(group, "is empty", func(g api.ConsumerGroup) bool { return g.State == "Empty" })
			r.ends(id, store.StateApplied, "")
			r.editor.get(fmt.Sprintf("/api/v1/changes/%d/offsets", id)).want(t, http.StatusOK, `"basis":"applied"`, `"read_again":4`, `"partition":1,"before":10,"after":8`)
			if at := r.agrees(group); at != "8 8" {
				t.Errorf("the group is at %s", at)
			}
			if read := must(java.Consume(group, r.topic)); !slices.Equal(slices.Sorted(slices.Values(read)), []string{"0:8", "0:9", "1:8", "1:9"}) {
				t.Errorf("after the reset, a consumer read %v", read)
			}
			r.await(group, "is empty", func(g api.ConsumerGroup) bool { return g.State == "Empty" })

			deletion = r.approved(group, "/delete", "")
			r.ends(deletion, store.StateApplied, "")
			r.editor.get(groupRoute(group, "")).want(t, http.StatusNotFound)
			if strings.Contains(r.broker.RunWarm(t, kafkatest.GroupsTool, "--list"), group) {
				t.Error("Kafka's tool still lists the group")
			}
			r.reset(group, fmt.Sprintf(`"to":"before","change":%d`, deletion), "10 10")
		})
	}
}

func TestResetsMeetTheEndsOfALogOnRealKafka(t *testing.T) {
	t.Parallel()
	r := newRealGroups(t, kafkatest.Admin)
	group, admin := r.topic+".idle", kadm.NewClient(r.franz)
	r.reset(group, `"to":"earliest",TOPIC`, "0 0")
	var kept kadm.Offsets
	kept.AddOffset(r.topic, 0, 3, -1)
	exact := r.approved(group, "/reset", `"to":"offset","offset":2,"topic":"`+r.topic+`",`)
	r.check(must(admin.DeleteRecords(t.Context(), kept)).Error())
	r.editor.get(groupRoute(group, "")).want(t, http.StatusOK, `"out_of_range":1`, `"lag":20`)
	r.ends(exact, store.StateStale, "offset 2 is outside partition 0")
	first := r.reset(group, `"to":"latest"`, "10 10")
	r.reset(group, fmt.Sprintf(`"to":"before","change":%d`, first), "3 0")
	r.reset(group, `"to":"time","time":"`+r.first.Add(30*time.Minute).Format(time.RFC3339)+`"`, "10 10")
	r.reset(group, `"to":"time","time":"1999-01-01 00:00","zone":"UTC"`, "3 0")

	grown := r.approved(group, "/reset", `"to":"latest",`)
	r.check(must(admin.CreatePartitions(t.Context(), 1, r.topic)).Error())
	r.await(group, "has a third partition", func(g api.ConsumerGroup) bool { return len(g.Partitions) == 3 })
	r.ends(grown, store.StateStale, "reviewed for 2 partitions")
}

func TestALoginThatMayOnlyDescribeWritesNothingOnRealKafka(t *testing.T) {
	t.Parallel()
	r := newRealGroups(t, kafkatest.Limited)
	group := r.topic + ".idle"
	must(r.java.Consume(group, r.topic))
	r.editor.get(groupRoute(group, "")).want(t, http.StatusBadGateway, "may not describe group")
	acls := kadm.NewACLs().Allow("User:" + kafkatest.Limited).Topics(r.topic).Groups(group).ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe)
	must(kadm.NewClient(r.franz).CreateACLs(t.Context(), acls))
	r.await(group, "can be described", func(g api.ConsumerGroup) bool { return len(g.Partitions) == 2 && g.State == "Empty" })
	r.check(r.Groups.Refresh(t.Context(), r.actors[grants.Viewer], "prod"))
	r.editor.get("/api/v1/clusters/prod/groups").want(t, http.StatusOK, group, "is told only of the groups that it may describe")
	r.ends(r.approved(group, "/reset", `"to":"earliest",`), store.StateFailed, "needs read on group")
	r.ends(r.approved(group, "/delete", ""), store.StateFailed, "needs delete on group")
	r.editor.get("/api/v1/changes/1").want(t, http.StatusOK, `"outcome":"failed"`, "is as it was")
	if at := r.agrees(group); at != "10 10" {
		t.Errorf("the group is at %s", at)
	}
}

// joinAs joins a classic group of another protocol than the consumers', as a Connect worker does.
func (r *realGroups) joinAs(group, protocol string) {
	request := kmsg.NewPtrJoinGroupRequest()
	request.Group, request.ProtocolType, request.InstanceID, request.SessionTimeoutMillis, request.RebalanceTimeoutMillis = group, protocol, new("worker-1"), 300_000, 300_000
	request.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "sessioned", Metadata: []byte("no subscription")}}
	eventually(r.t, "the worker has joined", func() bool {
		response, err := request.RequestWith(r.t.Context(), r.franz)
		return err == nil && response.ErrorCode == 0
	})
}

// beatAsStreams gives a function that sends the next heartbeat of a Kafka Streams member with one task for each partition.
func (r *realGroups) beatAsStreams(group string) func() {
	request := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	request.Group, request.MemberID, request.ProcessID, request.RebalanceTimeoutMillis = group, "Ep1DeZ3zQ7u0kAAAAAAAAA", new("process"), 300_000
	request.ActiveTasks, request.StandbyTasks, request.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	request.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{SubtopologyID: "0", SourceTopics: []string{r.topic}}}}
	return func() {
		response := must(request.RequestWith(r.t.Context(), r.franz.Broker(1)))
		r.check(kerr.ErrorForCode(response.ErrorCode))
		request.MemberEpoch, request.Topology = response.MemberEpoch, nil
	}
}

func TestGroupsOfEveryTypeAreListedOnRealKafka(t *testing.T) {
	t.Parallel()
	r := newRealGroups(t, kafkatest.Admin)
	connect, registry, share, streams := r.topic+".connect", r.topic+".registry", r.topic+".share", r.topic+".streams"
	r.joinAs(connect, "connect")
	r.joinAs(registry, "sr")
	r.java.With("group.protocol", "share").Join(t, share, r.topic)
	beat := r.beatAsStreams(streams)
	beat()
	r.await(streams, "has its tasks", func(g api.ConsumerGroup) bool {
		beat()
		return len(g.Members) == 1 && len(g.Members[0].Assigned) == 2 && g.Partitions[1].Owner == g.Members[0].ID
	})
	r.await(share, "has a member", func(g api.ConsumerGroup) bool { return len(g.Members) == 1 })

	viewer, pages := r.actors[grants.Viewer], r.signedIn(grants.Viewer)
	r.check(r.Groups.Refresh(t.Context(), viewer, "prod"))
	var types []kafka.GroupType
	for _, group := range must(r.Groups.List(t.Context(), viewer, "prod", groups.Query{Text: r.topic})).Groups {
		if types = append(types, group.Type); group.Members != 1 || group.NoMembers != "" || group.NoOffsets != "" {
			t.Errorf("the list has %+v", group)
		}
		r.editor.get(groupRoute(group.Name, "")).want(t, http.StatusOK, `"lag":null`, `"type":"`+string(group.Type))
	}
	if !slices.Equal(types, []kafka.GroupType{kafka.ConnectGroup, kafka.OtherGroup, kafka.ShareGroup, kafka.StreamsGroup}) {
		t.Errorf("the types are %v", types)
	}
	pages.get("/clusters/prod/groups/group?name="+connect).want(t, http.StatusOK, "workers of a Kafka Connect cluster", "worker-1")
	pages.get("/clusters/prod/groups/group?name="+share).want(t, http.StatusOK, "This is a share group", r.topic)
	for group, words := range map[string]string{connect: "no consumers", share: "kafka-share-groups", streams: "state stores"} {
		r.editor.send(http.MethodPost, groupRoute(group, "/reset/preview"), `{"to":"latest","topic":"`+r.topic+`"}`).want(t, http.StatusOK, words)
	}
}
