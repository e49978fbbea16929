package streams

import (
	"fmt"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

const regroupedStream = "streams: [{name: s, source: a, topics: [t], group-id: another}]"

// rejoined waits until the stream's topic has joined, which is all else that routes need.
func (w *world) rejoined() {
	w.until("s", func(s kafka.StreamStatus) bool {
		return s.TopicCount == 1 && w.runner(1).meter.stored().GroupID == s.GroupID && must(w.db.StreamTopics(w.ctx, 1))[0].Joined
	})
	w.check(w.runner(1).steer(w.ctx))
}

func (p *puppet) getsRoutes() {
	p.w.t.Helper()
	kafkatest.Await(p.w.t, func() error {
		if p.acknowledge(); len(p.orders.Streams[0].Routes) == 0 {
			return fmt.Errorf("the orders are %+v", p.orders)
		}
		return nil
	})
}

func TestNobodyCopiesInANewGroupWhileAWorkerMayInTheOld(t *testing.T) {
	w := puppetWorld(t)
	quick, slow := w.puppet("quick", "1"), w.puppet("slow", "2")
	// This one is cut off between its first orders and its word on them.
	mute := &puppet{w: w}
	mute.WorkerIdentity = kafka.WorkerIdentity{ID: "00000003", Name: "mute"}
	mute.report()
	leave := mute.join(must(w.db.Stream(w.ctx, "s")).GroupID)
	w.apply("b", regroupedStream)
	w.noEngine = false
	w.restart()
	heldBackBy := func(names string) {
		t.Helper()
		w.rejoined()
		quick.acknowledge()
		w.becomes("s", kafka.StreamWaiting, "to leave the former group, or two would write at once: "+names)
		if s := must(w.Get(w.ctx, w.admin, "s")); len(quick.orders.Streams[0].Routes) > 0 || s.Workers[0].Running {
			t.Fatalf("the orders are %+v, and the console's worker is %+v", quick.orders, s.Workers[0])
		}
	}
	heldBackBy("mute, slow")
	slow.acknowledge()
	mute.hush()
	w.rollsCalled()
	heldBackBy("mute")
	leave()
	quick.getsRoutes()
	w.b.comesToHave("t", 10, 10, 10)
}

func TestWorkersWaitForTheConsolesOwnToLeaveTheOldGroup(t *testing.T) {
	w := puppetWorld(t)
	w.noEngine = false
	w.restart()
	p := w.puppet("one", "1")
	w.rejoined()
	r := w.runner(1)
	// It stands for a drain that takes long.
	r.steering.Lock()
	w.apply("b", regroupedStream)
	w.until("s", func(kafka.StreamStatus) bool { return must(w.db.StreamTopics(w.ctx, 1))[0].Joined })
	for range 2 {
		w.board.outdate()
		p.acknowledge()
	}
	r.steering.Unlock()
	if len(p.orders.Streams[0].Routes) > 0 {
		t.Errorf("the orders are %+v", p.orders)
	}
	p.getsRoutes()
}

func TestATopicWaitsForADeletedStreamThatAWorkerStillRuns(t *testing.T) {
	for name, c := range map[string]struct{ cluster, text, harm string }{
		"back":    {"a", "streams: [{name: next, source: b, topics: [t]}]", "would make a mirror loop"},
		"renamed": {"b", "streams: [{name: next, source: a, topics: [t], partitioning: key}]", "writes the same copy"},
	} {
		t.Run(name, func(t *testing.T) {
			w := puppetWorld(t)
			p := w.puppet("one", "1", 0, 1, 2)
			leave := p.join(must(w.db.Stream(w.ctx, "s")).GroupID)
			p.hush()
			w.apply("b", "streams: [{name: s, disabled: true}]")
			w.apply(c.cluster, c.text)
			if s := w.becomes("next", kafka.StreamHalted, "worker one may still run"); s.TopicCount != 0 || !strings.Contains(s.Problem, c.harm) {
				t.Errorf("the stream is %+v", s)
			}
			leave()
			w.until("next", func(s kafka.StreamStatus) bool { return s.TopicCount == 1 && s.Refused == 0 })
		})
	}
}

func TestAWorkerThatHasStoppedIsGoneWithoutAWordFromTheSource(t *testing.T) {
	w := puppetWorld(t)
	stopped, unheard := w.puppet("stopped", "1"), w.puppet("unheard", "2")
	w.a.fake.Close()
	w.order(kafka.ModeStopped)
	stopped.share.Running = false
	stopped.acknowledge()
	stopped.hush()
	unheard.hush()
	states := func() {
		t.Helper()
		if all := must(w.Workers(w.ctx, w.admin)); all[0].State != kafka.WorkerGone || all[1].State != kafka.WorkerSilent {
			t.Errorf("the workers are %+v", all)
		}
	}
	states()
	w.wantPending("unheard")
	w.write(func(tx *store.Tx) error { return tx.DeleteStream(w.ctx, "s") })
	states()
}

func TestARoutineSteerLeavesTheBoard(t *testing.T) {
	w := puppetWorld(t)
	// This service doesn't run, so nothing else outdates its board.
	r := &runner{Service: New(w.db, w.clusters, w.changes, nil, w.log, w.pace), id: 1, name: "s"}
	r.meter.crew = r.crew
	sheet := r.board.current()
	must(r.ordersOn(w.ctx, sheet))
	if w.check(r.steer(w.ctx)); r.board.current() != sheet {
		t.Error("the board was outdated for nothing")
	}
	w.order(kafka.ModePaused)
	if w.check(r.steer(w.ctx)); r.board.current() == sheet {
		t.Error("the board has missed an order")
	}
}
