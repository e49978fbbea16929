package plan

import (
	"fmt"
	"strings"
	"testing"

	"kastellan/kafka"
)

func TestTheVerdictOfReadiness(t *testing.T) {
	stream := kafka.Stream{Name: "s", Source: "a", Destination: "b", Topics: []string{"orders"}, Groups: []string{"g"}}
	listed := &kafka.State{ACLAccess: kafka.ACLsListed}
	access := func(source, destination *kafka.State) func(*Readiness) {
		return func(r *Readiness) { r.Access = CompareAccess(stream, stream.Topics, source, destination, nil) }
	}
	for _, c := range []struct {
		edit    func(*Readiness)
		verdict ReadinessVerdict
		holds   bool
		words   string
	}{
		{access(listed, listed), Ready, false, ""},
		{access(listed, &kafka.State{ACLAccess: kafka.ACLsNoAuthorizer}), Unsure, false, "b has no authorizer"},
		{access(&kafka.State{ACLAccess: kafka.ACLsNoAuthorizer}, listed), Unsure, false, "a has no authorizer"},
		{access(&kafka.State{ACLAccess: kafka.ACLsListed, MayBeOpen: true}, listed), Unsure, false, "may be open to everyone"},
		{func(r *Readiness) { r.Partitions[0].Checkpoint = 4 }, ReadyOnceQuiet, true, "6 records left to copy"},
		{func(r *Readiness) { r.Partitions[0].Written = 11 }, ReadyOnceQuiet, true, "a transaction is open"},
		{func(r *Readiness) { r.Partitions[0].Paused = true }, Ready, false, ""},
		{func(r *Readiness) { r.Partitions[0].Checkpoint = 11 }, NotReady, true, "past the end"},
		{func(r *Readiness) { r.Partitions[0].Halt = "the copy was replaced" }, NotReady, true, "halted in partition orders:0: the copy was replaced"},
		{func(r *Readiness) { r.Unjoined = []string{"new"} }, NotReady, true, "doesn't copy new yet"},
		{func(r *Readiness) { r.Refusals = []string{"topic x can't be copied"} }, NotReady, true, "topic x"},
		{func(r *Readiness) { r.Silent = []string{"worker east"} }, NotReady, true, "worker east"},
		{func(r *Readiness) { r.Groups[0].Problem = "denied" }, NotReady, true, "can't be carried over: denied"},
		{func(r *Readiness) { r.Groups[0].Offsets[0].Fit = kafka.FitEarlier }, Ready, false, "isn't exact"},
		{func(r *Readiness) { r.Groups[0].Offsets[0].Uncopied = 2 }, Ready, false, "before the stream began"},
		{func(r *Readiness) { r.Groups[0].Offsets[0].Translated = kafka.NoOffset }, NotReady, true, "can't be translated"},
		{func(r *Readiness) { r.Groups[0].DestinationMembers, r.Groups[0].Offsets[0].Destination = 2, 1 }, NotReady, true, "2 members on b, so its offsets can't be written"},
	} {
		at := kafka.TopicPartition{Topic: "orders"}
		r := Readiness{
			Stream: stream, Mode: kafka.ModeRunning, Partitions: []Backlog{{TopicPartition: at, Checkpoint: 10, End: 10, Written: 10}},
			Groups: []kafka.CarriedGroup{{Name: "g", Offsets: []kafka.CarriedOffset{{TopicPartition: at, Source: 5, Translated: 3, Destination: 3, Fit: kafka.FitExact}}}},
		}
		c.edit(&r)
		concerns := r.Concerns()
		if concerns.Verdict() != c.verdict || len(concerns.Holding()) > 0 != c.holds || !strings.Contains(fmt.Sprint(concerns), c.words) || concerns.Findings().HasError() {
			t.Errorf("want %s with %q, got %s with %v", c.verdict, c.words, concerns.Verdict(), concerns)
		}
	}
}

func TestTheWayBackOfAPrefixHasAStreamForEachTopic(t *testing.T) {
	stream := kafka.Stream{Name: "s", Source: "a", Destination: "b", Pattern: ".*", Prefix: "dr."}
	var got []string
	for _, back := range WayBack(stream, []string{"x", "y"}) {
		got = append(got, fmt.Sprint(back.Name, " ", back.Source, back.Topics, back.Clusters, back.Rename))
	}
	if want := "s-back b[dr.x] [a]x; s-back-2 b[dr.y] [a]y"; strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
}
