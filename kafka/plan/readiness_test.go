package plan

import (
	"fmt"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/grants"
)

func TestTheVerdictOfReadiness(t *testing.T) {
	stream := kafka.Stream{Name: "s", Source: "a", Destination: "b", Topics: []string{"orders"}, Groups: []string{"g"}}
	listed := &kafka.State{ACLAccess: kafka.ACLsListed}
	access := func(source, destination *kafka.State) func(*Readiness) {
		return func(r *Readiness) { r.Access = CompareAccess(stream, stream.Topics, source, destination, nil) }
	}
	behind := func(offset int64, newer bool) func(*Readiness) {
		return func(r *Readiness) {
			r.Groups[0].Offsets[0].Source, r.Groups[0].Offsets[0].Fit, r.GroupsAreNewer, r.WorkersProblem = offset, kafka.FitBehind, newer, "no ledger"
		}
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
		{func(r *Readiness) { r.Groups[0].Offsets[0].PastEpoch = true }, Ready, false, "past the end of its leader epoch"},
		{func(r *Readiness) { r.Groups[0].Offsets[0].Uncopied = 2 }, NotReady, true, "that it hasn't read and b doesn't have"},
		{behind(10, true), NotReady, true, "would read records again: no ledger"},
		{behind(10, false), Ready, false, ""},
		{behind(11, true), Ready, false, "has committed past the end"},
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

func TestATopicIsIdleOnlyIfBothLooksFindNothingToCopy(t *testing.T) {
	look := func(figures ...[2]int64) (r Readiness) {
		for i, f := range figures {
			r.Partitions = append(r.Partitions, Backlog{TopicPartition: kafka.TopicPartition{Topic: fmt.Sprint("t", i)}, Checkpoint: f[0], End: f[1], Written: f[1]})
		}
		return r
	}
	earlier, now := look([2]int64{5, 5}, [2]int64{4, 5}, [2]int64{5, 5}), look([2]int64{5, 5}, [2]int64{5, 5}, [2]int64{6, 6}, [2]int64{0, 0})
	now.Since(earlier)
	if got := fmt.Sprint(now.IdleSince(earlier)); got != "[t0]" {
		t.Errorf("got %s", got)
	}
}

func TestAReaderThatOnlyBindingsOutsideTheGrantsNameIsHidden(t *testing.T) {
	stream := kafka.Stream{Source: "a", Destination: "b", Topics: []string{"orders"}}
	acl := func(permission kafka.Permission, principal, host, prefix string) kafka.ACL {
		resource := kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Prefixed, Name: prefix}
		return kafka.ACL{Resource: resource, Permission: permission, Principal: principal, Host: host, Operation: kafka.OpRead}
	}
	state := func(acls ...kafka.ACL) *kafka.State {
		s := &kafka.State{ACLAccess: kafka.ACLsListed, ACLs: map[kafka.ACL]bool{acl(kafka.Allow, kafka.Everyone, "*", "orders"): true}}
		for _, one := range acls {
			s.ACLs[one] = true
		}
		return s
	}
	source := state(acl(kafka.Deny, "User:secret1", "10.0.0.1", "o"), acl(kafka.Allow, "User:host", "*", "orders"), acl(kafka.Allow, "User:known", "*", "orders"))
	destination := state(acl(kafka.Deny, "User:secret2", "*", "o"), acl(kafka.Deny, "User:host", "10.0.0.2", "o"),
		acl(kafka.Deny, "User:known", "*", "o"), acl(kafka.Deny, "User:plain", "10.0.0.3", "orders"))
	access := CompareAccess(stream, stream.Topics, source, destination, nil)
	rights := grants.Of(grants.Grant{Role: grants.Viewer, Prefix: "orders"})
	access.NarrowTo(rights.On(grants.Viewer, "a"), rights.On(grants.Viewer, "b"))
	var listed []string
	for _, reader := range access.All {
		listed = append(listed, reader.Principal)
	}
	if got := fmt.Sprint(listed, access.Hidden, access.Lacking); got != "[User:* User:known User:plain] 3 4" {
		t.Errorf("got %s", got)
	}
}
