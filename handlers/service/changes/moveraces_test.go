package changes_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/replicas"
	"kastellan/store"
)

func TestACancelWhileTheThrottleIsSetStartsNoMove(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	change, starts := w.proposeMove("shop", toThree, slowRate), w.starts()
	release := must(w.TakeTurn(w.Ctx, "throttles of "+change.ClusterID))
	w.movesUntil(w.startMove(change), func(m *store.Moving) bool { return !m.ReadAt.IsZero() })
	w.NoError(w.CancelMove(w.Ctx, w.Editor, change.ID, ""))
	release()
	w.endsAs(change.ID, store.StateFailed, "cancelled the move: topic orders has 3 partitions with 1 replica")
	if starts.Hits() > 0 || w.throttles("orders") != "" {
		t.Errorf("%d starts, and the throttles are %q", starts.Hits(), w.throttles("orders"))
	}
}

func TestACancelSkipsAStepThatWaitsForTheClustersTurn(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	id := w.halfway("orders", thenTwoSync)
	release := must(w.TakeTurn(w.Ctx, w.get(id).ClusterID))
	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, id, replicas.DefaultRate, ""))
	w.hasThrottles("", "orders")
	// Nothing shows that the follower has begun to wait.
	time.Sleep(soon)
	w.NoError(w.CancelMove(w.Ctx, w.Editor, id, ""))
	release()
	if got := servicetest.Outcomes(w.endsAs(id, store.StateFailed, "The steps after it were skipped")); got != "done skipped" || w.minInsync() != "" {
		t.Errorf("the steps are %s", got)
	}
}

func TestAFullDiskLosesNoAnswerToAStepAfterAMove(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	id := w.halfway("orders", thenTwoSync)
	release := must(w.TakeTurn(w.Ctx, w.get(id).ClusterID))
	w.NoError(w.ThrottleMove(w.Ctx, w.Editor, id, replicas.DefaultRate, ""))
	w.Until("the move is recorded", func() bool { return servicetest.Outcomes(w.get(id)) == "done waiting" })
	makeRoom := w.FillDisk()
	release()
	makeRoom()
	if got := servicetest.Outcomes(w.Await(id)); got != "done done" {
		t.Errorf("the steps are %s", got)
	}
}

func TestTheForecastOfAMoveHasTheDeadlineOfOtherFacts(t *testing.T) {
	w := onThreeFakes(t, 0, "orders")
	w.SetFactTimes(time.Minute, time.Minute)
	waiting := w.propose(toThree)
	hold(t, w.fake, kmsg.AlterPartitionAssignments)
	w.SetFactTimes(soon, time.Minute)
	tooMany := w.propose("topics: [{name: orders, replication.factor: 4}]")
	w.finds(tooMany, kafka.Warning, "or of whether it can be done: a broker didn't answer in time")
	w.finds(tooMany, kafka.Error, "the cluster has 3 live brokers")
	later := w.get(waiting.ID)
	if w.tells(later, "topic orders gains 6 replicas"); later.Outdated != "the cluster didn't answer in time" {
		t.Errorf("the facts are outdated since %q", later.Outdated)
	}
}
