package changes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/kafka/replicas"
	"kastellan/store"
)

const slowRate = 1000

// moving is a world whose cluster is also looked at, and meddled with, from outside the console.
type moving struct {
	*world
	fake    *embedded.Cluster
	outside *cluster.Client
}

// onThreeFakes has the topics of the spec shop with one replica. The last partition of each takes minutes at slowRate, and the others are empty.
func onThreeFakes(t *testing.T, approvals int, topics ...string) moving {
	t.Helper()
	t.Parallel()
	fake := must(embedded.Start(3))
	t.Cleanup(fake.Close)
	w := moving{newWorld(t, configured(t, "prod", approvals, fake.Properties())), fake, kafkatest.Open(t, fake.Properties())}
	for _, name := range topics {
		w.NoError(fake.CreateUnreplicated(w.Ctx, name, 0, 0, 600_000))
	}
	return w
}

// restartWith stops the service as a shutdown does, and starts another on the same store.
func (w *world) restartWith(doubted time.Duration) {
	w.Patience.Doubted = doubted
	w.RestartChanges()
	w.Service = w.Changes
	w.NoError(w.Recover(w.Ctx))
}

func (w *world) proposeMove(spec, text string, rate int64) changes.Detail {
	w.saveAs(w.Editor, spec, text)
	return w.proposeAs(w.Editor, changes.Proposal{Spec: spec, Cluster: "prod", Options: plan.Options{Throttle: &rate}})
}

func (w *world) startMove(change changes.Detail) int64 {
	w.TB.Helper()
	if err := w.Apply(w.Ctx, w.Editor, change.ID, nil); err != nil {
		w.TB.Fatal(err, change.Plan.Findings)
	}
	return change.ID
}

// movesUntil waits for a change that is still applying to show something.
func (w *world) movesUntil(id int64, shows func(*store.Moving) bool) *store.Moving {
	w.TB.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(10 * time.Millisecond) {
		change := w.get(id)
		if change.State != store.StateApplying || time.Now().After(deadline) {
			w.TB.Fatalf("change %d is %s: %s\n%+v", id, change.State, lastWords(change), change.Moving)
		}
		if change.Moving != nil && shows(change.Moving) {
			return change.Moving
		}
	}
}

func lastWords(change changes.Detail) string {
	return change.Events[len(change.Events)-1].Text
}

func (w *world) endsAs(id int64, state store.State, words string) changes.Detail {
	w.TB.Helper()
	change := w.Await(id)
	if change.State != state || !strings.Contains(lastWords(change), w.own(words)) {
		w.TB.Fatalf("the change is %s: %s\nwant %s: %s", change.State, lastWords(change), state, words)
	}
	return change
}

func twoDone(m *store.Moving) bool { return m.PartitionsDone == 2 }

// halfway starts a slow move of a topic to three replicas, and returns when only its last partition is left.
func (w moving) halfway(topic, more string) int64 {
	w.TB.Helper()
	id := w.startMove(w.proposeMove(topic, "topics: [{name: "+topic+", replication.factor: 3"+more+"}]", slowRate))
	w.movesUntil(id, twoDone)
	return id
}

// throttles lists what the cluster has set, with the values of rates.
func (w moving) throttles(topics ...string) string {
	var settings []replicas.Setting
	for broker := range int32(3) {
		settings = append(settings, replicas.Setting{Broker: broker, Name: replicas.LeaderRate}, replicas.Setting{Broker: broker, Name: replicas.FollowerRate})
	}
	for _, topic := range topics {
		settings = append(settings, replicas.Setting{Topic: topic, Name: replicas.LeaderReplicas}, replicas.Setting{Topic: topic, Name: replicas.FollowerReplicas})
	}
	values, failures := w.outside.Throttles(w.Ctx, settings)
	var set []string
	for _, s := range settings {
		if w.NoError(failures[s]); values[s] != "" && s.Topic == "" {
			set = append(set, fmt.Sprint(s.Broker, "=", values[s]))
		} else if values[s] != "" {
			set = append(set, s.Topic)
		}
	}
	return strings.Join(slices.Compact(set), " ")
}

func (w moving) hasThrottles(want string, topics ...string) {
	w.TB.Helper()
	kafkatest.Await(w.TB, func() error {
		if got := w.throttles(topics...); got != want {
			return fmt.Errorf("the throttles are %q, want %q", got, want)
		}
		return nil
	})
}

func (w moving) ordersHas(want string) {
	const topic = "orders"
	w.TB.Helper()
	if got := must(w.outside.Layout(w.Ctx, []string{topic}, false)).Describe(topic); got != "topic "+topic+" has "+want {
		w.TB.Errorf("%s, want %s", got, want)
	}
}

func (w moving) minInsync() string {
	const topic = "orders"
	return must(w.outside.Read(w.Ctx, kafka.Scope{Topics: []string{topic}})).Topics[topic].Overrides[kafka.MinInsyncReplicas]
}

// starts counts the requests that start a reassignment.
func (w moving) starts() *kfake.FaultHandle {
	return w.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.AlterPartitionAssignments}, Observe: true, Count: -1, When: startsMove})
}

func startsMove(request kmsg.Request) bool {
	topics := request.(*kmsg.AlterPartitionAssignmentsRequest).Topics
	return len(topics) > 0 && topics[0].Partitions[0].Replicas != nil
}

func writesConfigs(request kmsg.Request) bool {
	return !request.(*kmsg.IncrementalAlterConfigsRequest).ValidateOnly
}

func (w moving) refuse(key kmsg.Key, err *kerr.Error, when func(kmsg.Request) bool) *kfake.FaultHandle {
	return w.fake.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: err, Count: -1, When: when})
}

func TestAMoveComesAfterAllButTheStepThatNeedsIt(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	const text = `
topics: [{name: orders, partitions: 4, replication.factor: 3, others: {min.insync.replicas: 2, retention.ms: 5}}, {name: new}]
acls: [{resource-type: topic, mask: orders, principals: [User:a], operations: [read]}]`
	change := w.proposeMove("shop", text, slowRate)
	w.finds(change, kafka.Note, "topic orders gains 6 replicas: about 1.1 MiB to copy, which takes about 20 minutes at 1 kB/s")
	id := w.startMove(change)
	got := w.movesUntil(id, func(m *store.Moving) bool { return m.PartitionsDone == 3 && m.BytesCopied > 0 })
	if got.Partitions != 4 || got.Bytes < 1_200_000 || got.BytesCopied > got.Bytes/2 || servicetest.Outcomes(w.get(id)) != "done done done done sent waiting" || w.minInsync() != "" {
		t.Errorf("halfway, the steps are %s, with %+v", servicetest.Outcomes(w.get(id)), got)
	}
	w.hasThrottles("0=1000 1=1000 2=1000 orders", "orders")

	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, id, 2000, ""))
	w.hasThrottles("0=2000 1=2000 2=2000 orders", "orders")
	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, id, replicas.Unthrottled, "It is night"))
	w.endsAs(id, store.StateApplied, "")
	w.ordersHas("4 partitions with 3 replicas")
	if again := w.propose(text).Plan; len(again.Steps) > 0 || w.minInsync() != "2" || w.throttles("orders") != "" {
		t.Errorf("afterwards the plan has %v, and the throttles are %q", again.Steps, w.throttles("orders"))
	}
	for _, action := range []string{"topic.reassign", "change.throttle", "throttle.set", "throttle.clear"} {
		if len(must(w.DB.Entries(w.Ctx, store.AuditFilter{Action: action, Limit: 10}))) == 0 {
			t.Errorf("the audit log has no %s", action)
		}
	}
}

func TestAMoveReservesOnlyItsTopicsAndItsSpec(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	early := w.proposeMove("other", "topics: [{name: orders, others: {segment.ms: 5}}]", slowRate)
	id := w.halfway("orders", "")
	w.converge("topics: [{name: unrelated}]")

	const reserved = "change 2 is moving the replicas of topic orders"
	w.Refused(w.Apply(w.Ctx, w.Editor, early.ID, nil), service.Conflict, reserved)
	w.Refused(w.get(early.ID).NoApply, service.Conflict, reserved)
	w.finds(w.proposeMove("other", "topics: [{name: orders, disabled: true}]", slowRate), kafka.Warning, reserved)
	w.finds(w.proposeMove("third", "topics: [{name: orders, replication.factor: 2}]", slowRate), kafka.Error, "is being reassigned already")
	w.Refused(w.Apply(w.Ctx, w.Editor, w.proposeMove("orders", "topics: [{name: more}]", slowRate).ID, nil), service.Conflict, "change 2, of the same spec")

	w.NoError(w.CancelMove(w.Ctx, w.Editor, id, ""))
	w.Await(id)
	w.ends(early, store.StateApplied, "")
}

func TestACancelSaysWhereItLeftTheTopicAndPlanningAgainFinishes(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	id := w.halfway("orders", ", others: {min.insync.replicas: 2}")
	w.Refused(w.CancelMove(w.Ctx, w.person("viewer", grants.Viewer), id, ""), service.Forbidden, "editor")
	w.NoError(w.CancelMove(w.Ctx, w.approver, id, "The disks are busy"))
	const left = "2 partitions with 3 replicas and 1 partition with 1 replica"
	change := w.endsAs(id, store.StateFailed, "approver cancelled the move: topic orders has "+left)
	w.ordersHas(left)
	if servicetest.Outcomes(change) != "failed skipped" || w.throttles("orders") != "" || w.minInsync() != "" {
		t.Errorf("the steps are %s, and the throttles %q", servicetest.Outcomes(change), w.throttles("orders"))
	}
	w.Refused(w.CancelMove(w.Ctx, w.Editor, id, ""), service.Conflict, "is not moving replicas")

	again := w.proposeMove("orders", "topics: [{name: orders, replication.factor: 2}]", replicas.DefaultRate)
	w.finds(again, kafka.Note, "topic orders gains 1 replica")
	w.finds(again, kafka.Note, "topic orders drops 2 replicas")
	w.endsAs(w.startMove(again), store.StateApplied, "")
	w.ordersHas("3 partitions with 2 replicas")
}

func TestOnlyAnApproverLetsAMoveGoFasterThanReviewed(t *testing.T) {
	w := onThreeFakes(t, 1, "orders")
	change := w.proposeMove("shop", "topics: [{name: orders, replication.factor: 3}]", 2000)
	w.NoError(w.Approve(w.Ctx, w.approver, change.ID, change.Digest, ""))
	w.Refused(w.ThrottleMove(w.Ctx, w.Editor, change.ID, 1000, ""), service.Conflict, "is not moving replicas")
	w.movesUntil(w.startMove(change), twoDone)
	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, change.ID, 1000, ""))
	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, change.ID, 2000, ""))
	w.Refused(w.ThrottleMove(w.Ctx, w.Editor, change.ID, 5, ""), service.Invalid, "a throttle is from")
	w.Refused(w.ThrottleMove(w.Ctx, w.Editor, change.ID, replicas.Unthrottled, ""), service.Forbidden, "reviewed at 2 kB/s")
	w.NoError(w.ThrottleMove(w.Ctx, w.approver, change.ID, replicas.DefaultRate, ""))
	w.endsAs(change.ID, store.StateApplied, "")
}

func TestThrottlesOfOthersAreKeptAndPutBack(t *testing.T) {
	w := onThreeFakes(t, 0, "a", "b")
	list := replicas.Setting{Topic: "a", Name: replicas.LeaderReplicas}
	set := func(broker int32, rate string) {
		w.NoError(apply.Unthrottled(w.outside.SetThrottles(w.Ctx, replicas.Throttles{{Broker: broker, Name: replicas.LeaderRate}: rate, {Broker: broker, Name: replicas.FollowerRate}: rate}, cluster.Write)).
			First(replicas.Throttles{{Broker: broker, Name: replicas.LeaderRate}: rate}))
	}
	set(0, "7777")
	w.NoError(w.outside.SetThrottles(w.Ctx, replicas.Throttles{list: "9:9"}, cluster.Write)[list])
	first := w.halfway("a", "")
	w.finds(w.get(first), kafka.Warning, "there is a throttle already on broker 0, of 7777 bytes a second")
	second := w.startMove(w.proposeMove("b", "topics: [{name: b, replication.factor: 3}]", 1500))
	w.movesUntil(second, twoDone)
	w.hasThrottles("0=1000 1=1000 2=1000 a b", "a", "b")

	w.NoError(w.CancelMove(w.Ctx, w.Editor, first, ""))
	w.Await(first)
	w.hasThrottles("0=1500 1=1500 2=1500 a b", "a", "b")
	set(1, "1234")
	w.NoError(w.CancelMove(w.Ctx, w.Editor, second, ""))
	w.Await(second)
	w.hasThrottles("0=7777 1=1234 a", "a", "b")
	if values, _ := w.outside.Throttles(w.Ctx, []replicas.Setting{list}); values[list] != "9:9" || len(must(w.DB.ThrottledClusters(w.Ctx))) > 0 {
		t.Errorf("the topic's own list is now %q", values[list])
	}
}

func TestAProposalHasTheLowestThrottleOfItsClustersNames(t *testing.T) {
	fake := must(embedded.Start(2))
	t.Cleanup(fake.Close)
	prod, alias := configured(t, "prod", 0, fake.Properties()), configured(t, "alias", 0, fake.Properties())
	prod.Throttle, alias.Throttle = new(replicas.Unthrottled), new(int64(3000))
	w := newWorld(t, prod, alias)
	w.NoError(fake.CreateUnreplicated(w.Ctx, "orders", 0))
	must(w.Clusters.Read(w.Ctx, "alias", kafka.Scope{}))
	if rate, _ := w.propose("topics: [{name: orders, replication.factor: 2}]").Plan.Throttle(); rate != 3000 {
		t.Errorf("the throttle is %d", rate)
	}
}
