package streams

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

func TestAFalseReportShutsNoWorkerOut(t *testing.T) {
	w := puppetWorld(t)
	p := w.puppet("one", "1", 0, 1, 2)
	deliver := func(uptime time.Duration, leaving bool) error {
		report := p.compose()
		report.Uptime, report.Leaving = report.Uptime+uptime, leaving
		_, err := w.deliver(report)
		return err
	}
	isHeard := func(position int64) {
		t.Helper()
		p.owns(position, 0, 1, 2)
		p.report()
		w.until("s", func(s kafka.StreamStatus) bool { return s.Now.Lag == 3*(10-position) })
	}
	w.refused(deliver(time.Hour, false), service.Conflict, "its uptime can't be")
	isHeard(1)

	w.check(deliver(0, true))
	isHeard(2)

	w.check(deliver(30*time.Second, true))
	w.refused(deliver(0, false), service.Conflict, "has said goodbye")
	w.crew.mu.Lock()
	left := w.crew.left[p.ID]
	left.at = left.at.Add(-longestWay)
	w.crew.left[p.ID] = left
	w.crew.mu.Unlock()
	isHeard(3)

	// A clock that has jumped looks the same as a false uptime, and either lasts only until the worker counts as silent.
	p.hush()
	w.check(deliver(24*time.Hour, false))
	p.hush()
	isHeard(4)
}

func TestARestartedWorkerMakesRoomInAFullCrew(t *testing.T) {
	w := puppetWorld(t)
	w.a.fake.Close()
	fill := func(name func(int) string) {
		c := w.crew
		c.enlisting.Lock()
		defer c.enlisting.Unlock()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.since = time.Now().Add(-2 * c.patience)
		clear(c.members)
		for i := range mostWorkers {
			id, at := fmt.Sprintf("crashed%d", i), c.since.Add(time.Duration(i)*time.Millisecond)
			c.members[id] = &member{Worker: store.Worker{WorkerIdentity: kafka.WorkerIdentity{ID: id, Name: name(i)}, StartedAt: at, HeardAt: at}}
		}
	}
	report := kafka.WorkerReport{WorkerIdentity: kafka.WorkerIdentity{ID: "00000000", Name: "new"}, Uptime: 1}
	fill(func(i int) string { return fmt.Sprint("pod", i) })
	_, err := w.deliver(report)
	w.refused(err, service.TooMany, "which is the most")

	fill(func(i int) string { return fmt.Sprint("pod", min(i, 1)) })
	must(w.deliver(report))
	w.crew.mu.Lock()
	defer w.crew.mu.Unlock()
	if all := w.crew.members; len(all) != mostWorkers || all["crashed0"] == nil || all["crashed1"] != nil {
		t.Errorf("there are %d members, with %v and %v", len(all), all["crashed0"], all["crashed1"])
	}
}

func TestASlimReportLeavesAStreamRunning(t *testing.T) {
	w := puppetWorld(t)
	p := w.puppet("one", "1")
	p.share.Omitted = 3
	p.report()
	w.becomes("s", kafka.StreamRunning, "")
	m := &w.runner(1).meter
	m.mu.Lock()
	m.uncoveredAt = time.Now().Add(-2 * longestRebalance)
	m.mu.Unlock()
	if s := must(w.Get(w.ctx, w.admin, "s")); s.State != kafka.StreamRunning || s.Now.Lag != 30 || s.Workers[0].Partitions != 3 {
		t.Errorf("the stream is %+v", s)
	}
	if problems := fmt.Sprint(must(w.Workers(w.ctx, w.admin))[0].Problems); !strings.Contains(problems, "only the partitions in trouble") {
		t.Errorf("the worker has the problems %s", problems)
	}
	p.share.Omitted = 2
	p.report()
	w.becomes("s", kafka.StreamWaiting, "no worker reports it")
	p.owns(8, 1)
	p.share.Partitions[0].Halt = &kafka.Halt{Cause: kafka.HaltOutOfRange}
	p.report()
	w.becomes("s", kafka.StreamHalted, "")
}

func TestWhatIsKeptOfReportsIsBounded(t *testing.T) {
	w := puppetWorld(t)
	large, p := w.puppet("large", "1", 0), w.puppet("one", "2")
	kept := func(id string) share {
		w.crew.mu.Lock()
		defer w.crew.mu.Unlock()
		return *w.crew.members[id].shares[1]
	}
	w.crew.mu.Lock()
	w.crew.members[large.ID].weight = mostWeight - 1
	w.crew.mu.Unlock()
	p.owns(8, 1, 2)
	p.share.Partitions[1].Halt = &kafka.Halt{Cause: kafka.HaltOutOfRange}
	p.report()
	if s := kept(p.ID); len(s.Partitions) != 1 || s.Partitions[0].Halt == nil || s.Omitted != 1 {
		t.Errorf("with room for one partition, it keeps %+v", s)
	}
	large.hush()
	kafkatest.Await(t, func() error {
		if s := kept(large.ID); s.Partitions != nil || s.rates != nil || s.traffic != nil {
			return fmt.Errorf("of a silent worker it keeps %+v", s)
		}
		return nil
	})
	if p.report(); len(kept(p.ID).Partitions) != 2 {
		t.Errorf("with room again, it keeps %+v", kept(p.ID))
	}
}

func TestOnlyAKnownStreamsFirstShareIsTidied(t *testing.T) {
	var report kafka.WorkerReport
	for _, id := range []int64{1, 1, 2, 2} {
		report.Shares = append(report.Shares, kafka.ShareReport{StreamID: id, Partitions: []kafka.PartitionReport{{TopicPartition: at("t", 0)[0]}}})
	}
	matched := 0
	shares := tidiedShares(report, map[int64]posted{1: {matches: func(string) bool { matched++; return true }}}, time.Now())
	if matched != 1 || len(shares) != 2 || len(shares[0].Partitions) != 1 || shares[1].Partitions != nil {
		t.Errorf("%d matches give %+v", matched, shares)
	}
}
