package changes_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/replicas"
	"kastellan/store"
)

const (
	toThree     = "topics: [{name: orders, replication.factor: 3}]"
	thenTwoSync = ", others: {min.insync.replicas: 2}"
	soon        = 300 * time.Millisecond
)

func hindered(words string) func(*store.Moving) bool {
	return func(m *store.Moving) bool { return strings.Contains(m.Problem, words) }
}

func TestARestartGoesOnWithAMoveAndDoesNotRepeatIt(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	id := w.halfway("orders", thenTwoSync)
	starts := w.starts()
	w.restartWith(soon)
	w.movesUntil(id, twoDone)
	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, id, replicas.DefaultRate, ""))
	w.endsAs(id, store.StateApplied, "")
	if starts.Hits() > 0 || w.minInsync() != "2" || w.throttles("orders") != "" {
		t.Errorf("%d more starts, and the throttles are %q", starts.Hits(), w.throttles("orders"))
	}
}

// A kill can come after the moves are recorded, and before or after they are sent.
func TestAfterAKillOnlyWhatWasNotSentIsSent(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	change := w.proposeMove("shop", toThree, replicas.DefaultRate)
	w.crash(change, 1)
	moves := must(apply.Assign(w.Ctx, w.outside, change.Plan, apply.Patience{}))
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
		return tx.AddMoves(w.Ctx, store.Moves{ChangeID: change.ID, Topics: moves, Throttle: replicas.DefaultRate})
	}))
	w.NoError(w.outside.Reassign(w.Ctx, []cluster.Reassignment{{Topic: "orders", Replicas: moves[0].Shifts[0].To}})[0])
	repeats := w.refuse(kmsg.AlterPartitionAssignments, kerr.InvalidRequest, func(request kmsg.Request) bool {
		return request.(*kmsg.AlterPartitionAssignmentsRequest).Topics[0].Partitions[0].Partition == 0
	})
	w.restartWith(soon)
	w.endsAs(change.ID, store.StateApplied, "")
	if w.ordersHas("3 partitions with 3 replicas"); repeats.Hits() > 0 || w.throttles("orders") != "" {
		t.Errorf("%d repeats, and the throttles are %q", repeats.Hits(), w.throttles("orders"))
	}
}

func TestAMoveThatIsRefusedFailsAndLeavesNoThrottle(t *testing.T) {
	for words, fault := range map[string]func(moving){
		"the cluster refused to move partition 0": func(w moving) { w.refuse(kmsg.AlterPartitionAssignments, kerr.ClusterAuthorizationFailed, startsMove) },
		"the cluster refused the throttle on":     func(w moving) { w.refuse(kmsg.IncrementalAlterConfigs, kerr.PolicyViolation, writesConfigs) },
	} {
		t.Run(words, func(t *testing.T) {
			w := onThreeFakes(t, 0, "orders")
			fault(w)
			change := w.endsAs(w.startMove(w.proposeMove("shop", toThree, slowRate)), store.StateFailed, "3 partitions with 1 replica, because "+words)
			if w.throttles("orders") != "" || len(change.Moving.Uncleared) > 0 || len(must(w.DB.ThrottledClusters(w.Ctx))) > 0 {
				t.Errorf("the throttles are %q: %s", w.throttles("orders"), lastWords(change))
			}
		})
	}
}

func TestAMoveWaitsForItsThrottle(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	change, starts := w.proposeMove("shop", toThree, replicas.DefaultRate), w.starts()
	unanswered := w.refuse(kmsg.IncrementalAlterConfigs, kerr.UnknownServerError, writesConfigs)
	w.movesUntil(w.startMove(change), hindered("waits for its throttle"))
	if held := must(w.DB.Throttles(w.Ctx, change.ClusterID)); starts.Hits() > 0 || len(held) != 8 {
		t.Errorf("%d starts, and the store has %v", starts.Hits(), held)
	}
	unanswered.Remove()
	w.endsAs(change.ID, store.StateApplied, "")
	w.hasThrottles("", "orders")
}

func TestAThrottleThatCannotBeClearedIsClearedLater(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	id := w.halfway("orders", "")
	unanswered := w.refuse(kmsg.IncrementalAlterConfigs, kerr.UnknownServerError, writesConfigs)
	w.NoError(w.CancelMove(w.Ctx, w.Editor, id, ""))
	change := w.endsAs(id, store.StateFailed, "The throttle on broker 0, broker 1, broker 2, topic orders could not be cleared yet")
	w.restartWith(soon)
	unanswered.Remove()
	w.NoError(w.ClearThrottles(w.Ctx))
	if len(change.Moving.Uncleared) != 4 || len(w.get(id).Moving.Uncleared) > 0 || w.throttles("orders") != "" {
		t.Errorf("the throttles are %q", w.throttles("orders"))
	}
}

func TestAThrottleThatIsRemovedDuringAMoveIsSetAgain(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	w.halfway("orders", "")
	if failures := w.outside.SetThrottles(w.Ctx, replicas.Throttles{
		{Broker: 0, Name: replicas.LeaderRate}: "", {Broker: 0, Name: replicas.FollowerRate}: "",
		{Broker: 1, Name: replicas.LeaderRate}: "1001", {Broker: 1, Name: replicas.FollowerRate}: "1001",
	}, cluster.Write); len(failures) > 0 {
		t.Fatal(failures)
	}
	w.NoError(w.ClearThrottles(w.Ctx))
	w.hasThrottles("0=1000 1=1001 2=1000 orders", "orders")
}

func TestAMoveOntoABrokerThatGoesDownIsStalledAndCanBeCancelled(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	// Broker 2 is the controller.
	w.NoError(w.fake.MoveTopicPartition("orders", 2, 1))
	id := w.halfway("orders", "")
	w.NoError(w.fake.RemoveNode(0))
	w.movesUntil(id, func(m *store.Moving) bool { return m.Stalled == "it waits for broker 0 to come back" })
	w.NoError(w.CancelMove(w.Ctx, w.Editor, id, ""))
	w.endsAs(id, store.StateFailed, "The throttle on broker 0 could not be cleared yet")
}

func TestACancelWaitsForAClusterThatCannotBeRead(t *testing.T) {
	for _, givesUp := range []bool{false, true} {
		t.Run(map[bool]string{false: "it comes back", true: "an admin gives up"}[givesUp], func(t *testing.T) {
			w := onThreeFakes(t, 0, "orders")
			id := w.halfway("orders", "")
			unread := w.refuse(kmsg.ListPartitionReassignments, kerr.UnknownServerError, nil)
			if got := w.movesUntil(id, hindered("can't be read")); got.PartitionsDone != 2 {
				t.Errorf("the last figures are gone: %+v", got)
			}
			w.Refused(w.GiveUpMove(w.Ctx, w.admin, id, ""), service.Conflict, "has been cancelled")
			w.NoError(w.CancelMove(w.Ctx, w.Editor, id, ""))
			w.Refused(w.GiveUpMove(w.Ctx, w.Editor, id, ""), service.Forbidden, "admin")
			if givesUp {
				w.NoError(w.GiveUpMove(w.Ctx, w.admin, id, ""))
				if got := servicetest.Outcomes(w.endsAs(id, store.StateFailed, "topic orders may still be moving")); got != "in-doubt" {
					t.Errorf("the step is %s", got)
				}
			}
			unread.Remove()
			w.endsAs(id, store.StateFailed, "editor cancelled the move")
			w.NoError(errors.Join(w.ClearThrottles(w.Ctx), w.SettleDoubts(w.Ctx)))
			w.hasThrottles("", "orders")
		})
	}
}

func TestWhatOthersDoToAMoveEndsItTruthfully(t *testing.T) {
	reassign := func(to ...int32) func(moving) error {
		return func(w moving) error {
			return w.outside.Reassign(w.Ctx, []cluster.Reassignment{{Topic: "orders", Partition: 2, Replicas: to}})[0]
		}
	}
	for words, meddle := range map[string]func(moving) error{
		"1 partition with 1 replica, because something else cancelled": reassign(),
		"topic orders was deleted meanwhile":                           func(w moving) error { return w.fake.DeleteTopic("orders") },
		"because something else cancelled its reassignment, replaced": func(w moving) error {
			leader := w.fake.LeaderFor("orders", 2)
			return reassign(leader, (leader+1)%3)(w)
		},
	} {
		t.Run(words, func(t *testing.T) {
			w := onThreeFakes(t, 0, "orders")
			id := w.halfway("orders", thenTwoSync)
			w.NoError(meddle(w))
			if got := servicetest.Outcomes(w.endsAs(id, store.StateFailed, words)); got != "failed skipped" || w.throttles() != "" || len(must(w.DB.ThrottledClusters(w.Ctx))) > 0 {
				t.Errorf("the steps are %s, and the throttles %q", got, w.throttles())
			}
		})
	}
}

func TestTheStepAfterAMoveIsNotRunOnAStalePlan(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	id := w.halfway("orders", thenTwoSync)
	w.NoError(w.outside.AlterConfigs(w.Ctx, []cluster.TopicWrite{{Name: "orders", Set: map[string]string{kafka.MinInsyncReplicas: "3"}}}, cluster.Write)[0])
	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, id, replicas.DefaultRate, ""))
	if got := servicetest.Outcomes(w.endsAs(id, store.StateFailed, "it would now be (min.insync.replicas 3 → 2)")); got != "done skipped" || w.minInsync() != "3" {
		t.Errorf("the steps are %s", got)
	}
}

func TestAMoveThatCannotWorkIsAnErrorInThePlan(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	w.finds(w.propose("topics: [{name: orders, replication.factor: 4}]"), kafka.Error, "4 replicas take as many brokers, and the cluster has 3 live brokers")
	calls := w.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.AlterPartitionAssignments, kmsg.DescribeLogDirs}, Observe: true, Count: -1})
	typed := must(w.Preview(w.Ctx, w.Editor, specs.Draft{Name: "new", Text: "topics: [{name: orders, replication.factor: 4}]", Base: specs.NoBase}, "prod"))
	if !typed.Plan.Blocked() || calls.Hits() > 0 {
		t.Errorf("as someone types, %d calls find %v", calls.Hits(), typed.Plan.Findings)
	}
	unsized := w.refuse(kmsg.DescribeLogDirs, kerr.ClusterAuthorizationFailed, nil)
	w.finds(w.propose(toThree), kafka.Note, "topic orders gains 6 replicas, whose size is unknown")
	unsized.Remove()
	change := w.propose(toThree)
	w.NoError(w.fake.RemoveNode(0))
	w.ends(change, store.StateStale, "the cluster has 2 live brokers")
}
