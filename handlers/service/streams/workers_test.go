package streams

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

func TestAStreamAddsUpItsWorkers(t *testing.T) {
	w := puppetWorld(t)
	w.becomes("s", kafka.StreamWaiting, "waits for a worker")
	checkpointed := func() int { return must(w.db.StreamTopics(w.ctx, 1))[0].Checkpointed }
	lags := func(names string, lag int64) kafka.StreamStatus {
		t.Helper()
		return w.until("s", func(s kafka.StreamStatus) bool { return owners(s) == names && s.Now.Lag == lag })
	}
	lacking := w.puppet("lacking", "l")
	lacking.share.Running, lacking.share.Refusal = false, "there is no login for cluster b"
	lacking.report()
	w.becomes("s", kafka.StreamWaiting, "on worker lacking, there is no login for cluster b")

	// The partition that nobody has is read from the source, and hides the checkpoints after it.
	one := w.puppet("one", "1", 0, 2)
	lags("/one//one", 2+10+2)
	w.until("s", func(kafka.StreamStatus) bool { return checkpointed() == 1 })
	two, _ := w.puppet("two", "2", 1), w.puppet("spare", "s")
	if s := lags("/one/two/one", 6); s.State != kafka.StreamRunning || len(s.Workers) != 4 || s.Workers[1].Partitions != 2 || !s.Workers[2].Running {
		t.Errorf("the stream is %+v", s)
	}
	w.until("s", func(kafka.StreamStatus) bool { return checkpointed() == 3 })

	two.owns(9, 1, 2)
	two.report()
	lags("/one/two/two", 2+1+1)

	one.join(must(w.db.Stream(w.ctx, "s")).GroupID)
	one.hush()
	lags("//two/two", 10+1+1)
	w.becomes("s", kafka.StreamWaiting, "partition 0 of t: no worker reports it, and a silent one may have it: one")
	if checkpointed() != 3 {
		t.Error("a silent worker took checkpoints with it")
	}
}

func TestCountsAndIncidentsArriveOnceWhoeverRestarts(t *testing.T) {
	w := puppetWorld(t)
	p := w.puppet("one", "1", 0, 1, 2)
	copies := func(records int64, incident string) {
		p.share.Total.Records += records
		p.share.Incidents = append(p.share.Incidents, kafka.Incident{At: time.Now().Add(p.ahead), Message: incident})
	}
	want := func(records int64, incidents string) {
		t.Helper()
		s, got := must(w.Get(w.ctx, w.admin, "s")), ""
		for _, incident := range s.Incidents {
			if got += strings.TrimPrefix(incident.Message, "on worker one, "); time.Since(incident.At).Abs() > 30*time.Minute {
				t.Errorf("%+v is by the worker's clock", incident)
			}
		}
		if s.Total.Records != records || got != incidents {
			t.Errorf("got %d records and the incidents %q, want %d and %q", s.Total.Records, got, records, incidents)
		}
	}
	// The first answer is lost, and the second report arrives after the third.
	copies(5, "a")
	must(w.deliver(p.compose()))
	copies(2, "b")
	late := p.compose()
	copies(1, "c")
	p.report()
	must(w.deliver(late))
	want(8, "cba")
	kafkatest.Await(t, func() error {
		var charted int64
		for _, span := range must(w.db.StreamSpans(w.ctx, 1, time.Hour, time.Time{})) {
			charted += span.Records
		}
		if charted != 8 {
			return fmt.Errorf("the history has %d records", charted)
		}
		return nil
	})

	w.restart()
	p.ahead = -time.Hour
	copies(100, "d")
	p.report()
	p.report()
	want(100, "dcba")
	w.workersCome(func(all []kafka.WorkerStatus) bool {
		return strings.Contains(fmt.Sprint(all[0].Problems), "behind the console's")
	})

	late = p.compose()
	copies(3, "e")
	p.Leaving = true
	p.report()
	_, err := w.deliver(late)
	w.refused(err, service.Conflict, "has said goodbye")
	p = w.puppet("one", "2")
	copies(1, "f")
	p.report()
	want(104, "fedcba")
}

func TestAnOrderIsPendingUntilEveryWorkerHasItOrIsGone(t *testing.T) {
	w := puppetWorld(t)
	one, two := w.puppet("one", "1", 0, 1), w.puppet("two", "2", 2)
	leave := two.join(must(w.db.Stream(w.ctx, "s")).GroupID)
	w.order(kafka.ModePaused)
	w.wantPending("one", "two")
	if s := must(w.Get(w.ctx, w.admin, "s")); s.Counts[kafka.PartitionPaused] > 0 {
		t.Errorf("partitions show as paused before their workers say so: %v", s.Counts)
	}
	one.acknowledge()
	two.acknowledge()
	w.wantPending()

	// two may have heard the resume, so its word on the first pause doesn't count.
	w.order(kafka.ModeRunning)
	w.order(kafka.ModePaused)
	one.acknowledge()
	w.restart()
	<-w.Service.started
	w.wantPending("two")
	two.hush()
	w.rollsCalled()
	ended, cancel := context.WithCancel(w.ctx)
	cancel()
	w.refused(w.runner(1).awaitWorkers(ended), service.Unavailable, "waits for 1 worker to acknowledge: two")
	leave()
	w.check(w.runner(1).awaitWorkers(w.ctx))
	w.workersCome(func(all []kafka.WorkerStatus) bool { return all[1].State == kafka.WorkerGone })

	// With the source down there is no word on the next order, but an admin's.
	w.a.fake.Close()
	w.order(kafka.ModeStopped)
	one.acknowledge()
	w.wantPending("two")
	w.refused(w.ForgetWorker(w.ctx, w.admin, one.ID), service.Conflict, "still reports")
	w.check(w.ForgetWorker(w.ctx, w.admin, two.ID))
	w.wantPending()
	w.wantAudited("worker.forget", store.OutcomeOK, "forgot worker two")
	two.report()
	w.wantPending("two")
}

func TestASilentWorkerIsLookedForInTheGroupThatItLastHad(t *testing.T) {
	w := puppetWorld(t)
	p := w.puppet("one", "1", 0, 1, 2)
	leave := p.join(must(w.db.Stream(w.ctx, "s")).GroupID)
	p.hush()
	w.apply("b", "streams: [{name: s, source: a, topics: [t], group-id: another}]")
	w.rollsCalled()
	w.wantPending("one")

	w.apply("b", "streams: [{name: s, disabled: true}]")
	w.rollsCalled()
	if shares := must(w.Workers(w.ctx, w.admin))[0].Shares; len(shares) != 1 || !shares[0].Deleted || shares[0].Stream != "s" {
		t.Errorf("the worker has %+v", shares)
	}
	outsider := service.Actor{Rights: grants.Of(grants.Grant{Role: grants.Admin, Prefix: "other."})}
	if seen := must(w.Workers(w.ctx, outsider))[0]; len(seen.Shares) > 0 || seen.Token != "" || seen.Address != "" {
		t.Errorf("an outsider sees %+v", seen)
	}
	leave()
	w.workersCome(func(all []kafka.WorkerStatus) bool {
		return all[0].State == kafka.WorkerGone && len(all[0].Shares) == 0
	})
}

func TestARestartIsToldFromADuplicate(t *testing.T) {
	w := puppetWorld(t)
	first, _ := w.puppet("pod", "1", 0), w.puppet("pod", "2")
	first.report()
	w.workersCome(func(all []kafka.WorkerStatus) bool {
		return len(all) == 2 && strings.Contains(fmt.Sprint(all[0].Problems), "same name") && slices.Equal(all[0].Problems, all[1].Problems)
	})
	outsider := service.Actor{Rights: grants.Of(grants.Grant{Role: grants.Viewer, Prefix: "other."})}
	if seen := must(w.Workers(w.ctx, outsider))[0]; len(seen.Shares) > 0 {
		t.Errorf("an outsider sees %+v", seen)
	}
	first.hush()
	w.workersCome(func(all []kafka.WorkerStatus) bool {
		return len(all) == 1 && all[0].ID == "00000002" && len(all[0].Problems) == 0
	})
}

func TestAResetIsSpentOnlyOnASureWord(t *testing.T) {
	w := puppetWorld(t)
	owner, woken := w.puppet("owner", "1", 0), w.puppet("woken", "2")
	owner.share.Partitions[0].Halt = &kafka.Halt{Cause: kafka.HaltOutOfRange, Key: "k", Choices: []kafka.ResetTo{kafka.FromEnd}}
	owner.report()
	w.becomes("s", kafka.StreamHalted, "")
	w.write(func(tx *store.Tx) error {
		return tx.SetStreamControl(w.ctx, 1, kafka.StreamControl{Mode: kafka.ModeRunning, Resets: []kafka.Reset{{TopicPartition: at("t", 0)[0], HaltKey: "k", To: kafka.FromEnd}}})
	})
	w.check(w.runner(1).steer(w.ctx))
	unspent := func(why string) {
		t.Helper()
		w.runner(1).meter.sample(time.Now())
		if w.check(w.runner(1).steer(w.ctx)); len(must(w.db.Stream(w.ctx, "s")).Control.Resets) != 1 {
			t.Fatal("the reset was spent on the word of a worker " + why)
		}
	}
	woken.owns(9, 0)
	woken.acknowledge()
	unspent("whose partition another claims too")
	woken.owns(9)
	woken.report()
	owner.owns(8, 0)
	owner.report()
	unspent("that hasn't heard of it")
	owner.acknowledge()
	w.until("s", func(kafka.StreamStatus) bool { return len(must(w.db.Stream(w.ctx, "s")).Control.Resets) == 0 })
}

// FuzzReport takes a report as far as a stream's status, twice.
func FuzzReport(f *testing.F) {
	odd := kafka.PartitionReport{TopicPartition: at("t", 0)[0], State: "<b>", Problem: "a\nb\x1b" + strings.Repeat("é", 5000), Position: math.MinInt64, End: math.MaxInt64}
	other := odd
	other.Partition, other.Halt = 1, &kafka.Halt{Choices: []kafka.ResetTo{"nowhere"}}
	f.Add(must(json.Marshal(kafka.WorkerReport{WorkerIdentity: kafka.WorkerIdentity{ID: "00000000", Name: "w"}, Uptime: 1, Shares: []kafka.ShareReport{{
		StreamID: 1, Running: true, Problem: "\x00", Total: kafka.StreamCounts{Traffic: kafka.Traffic{Records: highestCount}},
		Partitions: []kafka.PartitionReport{odd, other, odd, {TopicPartition: at("secret", 0)[0]}, {TopicPartition: at("t", 99)[0]}},
		Incidents:  []kafka.Incident{{TopicPartition: at("secret", 0)[0], Message: "\r\n"}},
	}}})))
	f.Fuzz(func(t *testing.T, body []byte) {
		var report kafka.WorkerReport
		if json.Unmarshal(body, &report) != nil || checkReport(report) != nil {
			return
		}
		stream, now := store.Stream{ID: 1, Stream: kafka.Stream{Topics: []string{"t"}}}, time.Now()
		m := meter{crew: newCrew(time.Hour), stream: stream, seen: survey{sizes: map[string]int{"t": 3}}}
		m.crew.members[report.ID] = &member{}
		streams := map[int64]posted{1: {matches: stream.Matcher()}}
		report.Shares = tidiedShares(report, streams, now)
		for range 2 {
			m.sample(time.Now())
			all, _ := m.crew.take(report, "", streams, now)
			for _, n := range all {
				m.hear(n, now)
			}
			report.Uptime++
		}
		wantTidy(t, &m)
	})
}

func wantTidy(t *testing.T, m *meter) {
	r, texts := m.read(m.stream), []string{}
	for _, p := range r.Partitions {
		if texts = append(texts, p.Problem); p.Topic != "t" || p.Partition > 2 || !slices.Contains(partitionStates, p.State) || p.Lag() < 0 {
			t.Errorf("it has %+v", p)
		}
	}
	for _, incident := range m.incidents {
		if texts = append(texts, incident.Message); incident.Topic != "" && incident.Topic != "t" || incident.At.After(time.Now()) {
			t.Errorf("it has %+v", incident)
		}
	}
	for _, text := range append(texts, r.Problem) {
		if !utf8.ValidString(text) || len(text) > 2*longestProblem || strings.ContainsAny(text, "\x00\n\r\x1b") {
			t.Errorf("it has the text %q", text)
		}
	}
	if r.Now.Lag < 0 || r.Total.Records < 0 || r.Now.RecordsPerSecond < 0 {
		t.Errorf("it has %+v and %+v", r.Now, r.Total)
	}
}
