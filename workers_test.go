package main

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/handlers/api"
	"kastellan/store"
)

// freezeAndWake has two streams taken over, while the pause of the third waits for the frozen worker, though not for the dead one.
func freezeAndWake(p *plant, two *server) {
	t, copied := p.t, p.copyIn("held")
	frozenAt := time.Now()
	p.recovers("a worker is frozen", func() {
		p.signal(two, syscall.SIGSTOP)
		if paused := call[api.Stream](t, p.console, http.MethodPost, "/streams/held/pause", ""); !slices.Contains(paused.Pending, "two") {
			t.Errorf("the pause waits for %v", paused.Pending)
		}
	})
	p.await("the pause holds", func() (bool, any) {
		stream := p.stream("held")
		return len(stream.Pending) == 0, stream
	})
	t.Logf("a worker is frozen: a pause is pending for %.1f s", time.Since(frozenAt).Seconds())
	for _, member := range must(p.source.Admin.DescribeGroups(t.Context(), copied))[copied].Members {
		if strings.HasPrefix(member.ClientID, "kastellan-two-") {
			t.Error("the pause holds though the frozen worker is still in the group")
		}
	}
	atPause := p.destination.Ends(t, copied)
	p.recovers("it wakes, and has its share", func() {
		p.signal(two, syscall.SIGCONT)
		p.await("it has heard of the pause", func() (bool, any) {
			stream := p.stream("held")
			return slices.ContainsFunc(stream.Partitions, func(p api.StreamPartition) bool { return p.Worker == "two" && p.State == "paused" }), stream
		})
		p.sharedBy("four", "three", "two")
	})
	// It may finish the few rounds that it was writing when it froze.
	for partition, end := range p.destination.Ends(t, copied) {
		if end > atPause[partition]+20 {
			t.Errorf("partition %d grew from %d to %d in the pause", partition, atPause[partition], end)
		}
	}
	call[api.Stream](t, p.console, http.MethodPost, "/streams/held/resume", "")
}

// cutOver has a group that has read so many rounds go on in the copy, whose ledger several workers have written.
func cutOver(p *plant, read int64) {
	t, group, offsets := p.t, p.topic+"-reader", kadm.Offsets{}
	for partition := range int32(sharedPartitions) {
		offsets.AddOffset(p.topic, partition, read, -1)
	}
	p.check(p.source.Admin.CommitAllOffsets(t.Context(), group, offsets))
	id := call[api.Change](t, p.console, http.MethodPost, "/streams/same/cut-over", `{"reason": "A test"}`).ID
	call[api.Change](t, p.console, http.MethodPost, fmt.Sprintf("/changes/%d/apply", id), "")
	if change := p.console.await(t, id, ended); change.State != store.StateApplied {
		t.Fatalf("the cut-over is %+v", change)
	}
	if members := must(p.source.Admin.DescribeGroups(t.Context(), p.copyIn("same")))[p.copyIn("same")].Members; len(members) > 0 {
		t.Errorf("after the cut-over, the stream's group has %+v", members)
	}
	carried := must(p.destination.Admin.FetchOffsets(t.Context(), group))[p.copyIn("same")]
	for partition, records := range p.destination.Read(t, p.copyIn("same")) {
		left := map[int64]bool{}
		for _, record := range records[carried[int32(partition)].At:] {
			_, round := parseRecord(record.Key, record.Value)
			left[round] = true
		}
		// What a failure repeated may come again, but nothing is skipped, and the group doesn't start over.
		for round := read + 1; round <= p.written.Load(); round++ {
			if !left[round] || left[1] {
				t.Fatalf("in partition %d the group goes on at %d, though it had read %d rounds", partition, carried[int32(partition)].At, read)
			}
		}
	}
}

func TestOnKafkaWorkersShareStreamsThroughEveryFailure(t *testing.T) {
	p := newPlant(t)
	p.await("the stream waits for a worker", func() (bool, any) {
		stream := p.stream("same")
		return stream.State == "waiting" && strings.Contains(stream.Problem, "waits for a worker"), stream
	})
	one, two, three := p.hire("one"), p.hire("two"), p.hire("three")
	p.sharedBy("one", "three", "two")
	p.settled()

	p.recovers("a worker is killed", func() { p.signal(one, syscall.SIGKILL) })
	p.sharedBy("three", "two")

	var four *server
	p.recovers("a worker is added, and has its share", func() {
		four = p.hire("four")
		p.sharedBy("four", "three", "two")
	})

	p.settled()
	midway := p.written.Load()
	freezeAndWake(p, two)

	p.recovers("the console is stopped", func() { p.console.stop(t) })
	metrics := regexp.MustCompile(`http://\S+`).FindString(must(four.output.ReadString('\n')))
	p.await("a worker says that it copies without the console", func() (bool, any) {
		series := fetch(t, metrics)
		return strings.Contains(series, "kastellan_worker_console_up 0") && strings.Contains(series, "brooklin_"), series
	})
	if health := fetch(t, strings.TrimSuffix(metrics, "metrics")+"healthz"); health != "ok\n" {
		t.Errorf("its health is %q", health)
	}
	p.recovers("a worker gets SIGTERM, with no console", func() { two.stop(t) })
	p.serve()
	p.sharedBy("four", "three")

	p.stopWriting()
	p.settled()
	cutOver(p, midway)
	three.stop(t)
	four.stop(t)
	p.verify()
	p.await("only those that said no goodbye are listed, as gone", func() (bool, any) {
		workers := call[api.List[api.Worker]](t, p.console, http.MethodGet, "/workers", "").Items
		return slices.EqualFunc(workers, []string{"one", "two"}, func(w api.Worker, name string) bool { return w.Name == name && w.State == "gone" }), workers
	})
	p.console.stop(t)
	for _, process := range []*server{two, three, four, p.console} {
		if log := process.log.String(); strings.Contains(log, p.workerToken) || strings.Contains(log, "level=ERROR") {
			t.Errorf("a log has the token or an error: %s", log)
		}
	}
}
