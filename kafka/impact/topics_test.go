package impact_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/impact"
	"kastellan/kafka/plan"
)

var topicDefaults = map[string]string{
	"cleanup.policy": "delete", "retention.ms": "604800000", "retention.bytes": "-1", "min.insync.replicas": "1", "max.message.bytes": "1048588",
	"min.compaction.lag.ms": "0", "delete.retention.ms": "86400000",
}

// pairs reads "a=1 b=2".
func pairs(text string) map[string]string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

// stepOnOrders gives fields their values, and removes those whose value is "-".
func stepOnOrders(action plan.Action, fields string) plan.Step {
	step := plan.Step{Action: action, Kind: plan.KindTopic, Name: "orders"}
	for name, value := range pairs(fields) {
		field := plan.Field{Name: name, After: &plan.Value{Text: value}}
		if value == "-" {
			field.After = nil
		}
		step.Fields = append(step.Fields, field)
	}
	return step
}

// withOrders has a topic of two partitions and three replicas. Each partition has the offsets 100 to 1,100 in a
// MiB, of which the first 250 are older than any cutoff. The second has lost a replica.
func withOrders(overrides string, steps ...plan.Step) impact.Input {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	whole := kafka.PartitionFacts{
		Oldest: kafka.Known[int64](100), End: kafka.Known[int64](1100), Kept: kafka.Known[int64](350),
		Newest: kafka.Known(now.Add(-48 * time.Hour).UnixMilli()), Bytes: kafka.Known[int64](1 << 20), InSync: kafka.Known(3),
	}
	short := whole
	short.InSync.Value = 2
	return impact.Input{
		Steps: steps,
		State: &kafka.State{ClusterID: "here", ReadAt: now, DefaultReplicationFactor: 1, Topics: map[string]kafka.Topic{
			"orders": {Name: "orders", Partitions: 2, ReplicationFactor: 3, MostReplicas: 3, Overrides: pairs(overrides), Inherited: topicDefaults},
		}},
		Facts: &kafka.Facts{Topics: map[string]kafka.TopicFacts{"orders": {Partitions: []kafka.PartitionFacts{whole, short}, Batches: kafka.Known([]int{500, 3000})}}},
	}
}

// wantTold wants one finding for each part, in order. A part is a severity and some words.
func wantTold(t *testing.T, in impact.Input, parts ...string) {
	t.Helper()
	var lines []string
	for _, finding := range impact.Topics(in) {
		if finding.Ground != kafka.Consequence || finding.Subject == "" {
			t.Errorf("%+v lacks its ground or its subject", finding)
		}
		lines = append(lines, string(finding.Severity)+": "+finding.Naming(func(string) bool { return true }).Message)
	}
	matches := len(lines) == len(parts)
	for i := 0; matches && i < len(parts); i++ {
		severity, words, _ := strings.Cut(parts[i], ": ")
		matches = strings.HasPrefix(lines[i], severity) && strings.Contains(lines[i], words)
	}
	if !matches {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(lines, "\n"), strings.Join(parts, "\n"))
	}
}

func TestEditsOfATopic(t *testing.T) {
	const byAge = "up to 500 records of topic orders deletable, 25% of what it holds, or about 512 KiB"
	for _, c := range []struct {
		has, edit string
		action    plan.Action
		want      []string
	}{
		{edit: "retention.ms=3600000", want: []string{"warning: retention.ms of 1 hour makes " + byAge}},
		{has: "retention.ms=-1", edit: "retention.ms=9223372036854775807", want: []string{"warning: years makes"}},
		{has: "retention.ms=-1", edit: "retention.ms=-", want: []string{"warning: of 7 days (the broker's default) makes " + byAge}},
		{has: "retention.ms=1000", edit: "retention.ms=-"},
		{edit: "retention.ms=-1"},
		{edit: "retention.ms=604800000 segment.ms=1"},
		{edit: "retention.bytes=262144", want: []string{"warning: about 1,500 records of topic orders deletable, 75% of what it holds, or about 1.5 MiB"}},
		{edit: "retention.bytes=0", want: []string{"warning: about 2,000 records of topic orders deletable, all of what it holds"}},
		{edit: "retention.bytes=1048576", want: []string{"note: makes no record of topic orders deletable yet"}},
		{edit: "retention.bytes=1000000 retention.ms=1000", want: []string{"warning: of 1 second with retention.bytes of 977 KiB a partition makes about 500 records"}},
		{has: "remote.storage.enable=true", edit: "retention.bytes=1", want: []string{"warning: How many is unknown, since brokers don't tell the size"}},
		{has: "remote.storage.enable=true", edit: "retention.ms=1", want: []string{"warning: 25% of what it holds. Their size is unknown"}},
		{has: "remote.storage.enable=true", edit: "remote.storage.enable=false", want: []string{"warning: turning off tiered storage"}},
		{has: "remote.storage.enable=true", action: plan.Delete, want: []string{"warning: 2.0 MiB on the brokers, and an unknown amount in tiered storage"}},

		{has: "cleanup.policy=compact", edit: "retention.ms=1000", want: []string{"note: deletes nothing while"}},
		{has: "cleanup.policy=compact", edit: "cleanup.policy=compact,delete", want: []string{"warning: now has delete, so retention.ms of 7 days makes " + byAge}},
		{has: "cleanup.policy=compact", edit: "cleanup.policy=-", want: []string{"warning: " + byAge, "note: is no longer compacted"}},
		{has: "cleanup.policy=compact retention.ms=-1", edit: "cleanup.policy=delete", want: []string{"note: is no longer compacted"}},
		{edit: "cleanup.policy=compact", want: []string{"warning: It holds up to 2,000 records", "note: can grow without limit"}},
		{has: "cleanup.policy=compact min.compaction.lag.ms=2592000000", edit: "min.compaction.lag.ms=-", want: []string{"warning: (the broker's default) in place of 30 days, which makes younger overwritten values deletable"}},
		{has: "cleanup.policy=compact", edit: "delete.retention.ms=60000", want: []string{"warning: delete.retention.ms of 1 minute in place of 1 day, which makes younger tombstones deletable"}},
		{has: "cleanup.policy=compact", edit: "delete.retention.ms=172800000 min.compaction.lag.ms=1"},
		{edit: "delete.retention.ms=1"},
		{edit: "cleanup.policy=", want: []string{"note: can grow without limit"}},

		{action: plan.AddPartitions, edit: "partitions=4", want: []string{"warning: about 50% of the keys"}},
		{action: plan.AddPartitions, edit: "partitions=1001", want: []string{"warning: over 99% of the keys"}},
		{has: "cleanup.policy=compact", action: plan.AddPartitions, edit: "partitions=3", want: []string{"warning: compaction never removes the old ones"}},

		{edit: "min.insync.replicas=2"},
		{edit: "min.insync.replicas=3", want: []string{"warning: at once, since fewer than 3 replicas are in sync on 1 partition", "warning: while any one of its brokers is down"}},
		{edit: "min.insync.replicas=5", want: []string{"warning: fewer than 3 replicas are in sync", "warning: 5 but replication factor 3"}},
		{has: "min.insync.replicas=2", edit: "min.insync.replicas=-", want: []string{"warning: 1 (the broker's default), topic orders can acknowledge a write that only one broker has"}},
		{has: "min.insync.replicas=2", action: "reassign", edit: "replication.factor=2", want: []string{"warning: 2 and replication factor 2"}},
		{has: "min.insync.replicas=2", action: "reassign", edit: "replication.factor=1", want: []string{"warning: 2 but replication factor 1"}},
		{has: "min.insync.replicas=2", action: "reassign", edit: "replication.factor=4"},
		{has: "min.insync.replicas=3", edit: "segment.ms=1"},
		{has: "min.insync.replicas=4", action: "reassign", edit: "replication.factor=5", want: []string{"warning: refuses writes with acks=all from the start of the move"}},

		{edit: "max.message.bytes=3000", want: []string{"note: the largest of 2 has 2.9 KiB"}},
		{edit: "max.message.bytes=2999", want: []string{"warning: 1 of 2 would have been refused"}},
		{edit: "max.message.bytes=9999999"},
	} {
		t.Run(fmt.Sprint(c.has, " to ", c.action, c.edit), func(t *testing.T) {
			wantTold(t, withOrders(c.has, stepOnOrders(cmp.Or(c.action, plan.Alter), c.edit)), c.want...)
		})
	}
}

func TestTheMinimumThatHoldsDuringAMoveIsTheOneJudged(t *testing.T) {
	for _, c := range []struct {
		has, edit    string
		waits, stops bool
	}{
		{has: "4", edit: "3"},
		{has: "5", edit: "4", stops: true},
		{has: "3", edit: "4", waits: true},
		{has: "4", edit: "-", waits: true, stops: true},
	} {
		alter := stepOnOrders(plan.Alter, "min.insync.replicas="+c.edit)
		alter.AfterMove = c.waits
		told := fmt.Sprint(impact.Topics(withOrders("min.insync.replicas="+c.has, alter, stepOnOrders(plan.Reassign, "replication.factor=6"))))
		if strings.Contains(told, "set min.insync.replicas to 3 in this change") != c.stops {
			t.Errorf("%+v: got %s", c, told)
		}
	}
}

func TestAReplacementIsJudgedByWhatItWillInherit(t *testing.T) {
	in := withOrders("", stepOnOrders(plan.Delete, ""), stepOnOrders(plan.Create, "retention.ms=1"))
	in.Facts.Defaults = pairs("min.insync.replicas=2")
	wantTold(t, in, "warning: recreating topic orders loses up to 2,000 records, for good. One copy of it takes 2.0 MiB. Its last write is stamped 2029-12-31 03:04:05 UTC, 2 days before",
		"warning: min.insync.replicas 2 (the broker's default) but replication factor 1")
}

func TestStreamsAreToldAsStreamsAndNeverAsGroups(t *testing.T) {
	for edit, want := range map[string][]string{
		"":                    {"warning: No consumer group", "warning: stream out reads topic orders: up to 1,900 records that it hasn't copied", "warning: stream in writes topic orders"},
		"retention.ms=1":      {"warning: deletable", "warning: stream out has yet to copy about 150 records"},
		"partitions=4":        {"warning: keys", "warning: stream out copies topic orders by identity", "warning: stream in writes topic orders by key"},
		"max.message.bytes=1": {"warning: refuses", "warning: stream in writes topic orders, and halts"},
	} {
		in := withOrders("", stepOnOrders(map[bool]plan.Action{true: plan.Delete, false: plan.Alter}[edit == ""], edit))
		in.Streams, in.CutOver = []kafka.Stream{
			{Name: "out", SourceID: "here", DestinationID: "there", Pattern: "ord.*", GroupID: "checkpoints", Partitioning: kafka.ByIdentity},
			{Name: "in", SourceID: "there", DestinationID: "here", Topics: []string{"sales"}, Rename: "orders", Partitioning: kafka.ByKey},
			{Name: "over", SourceID: "here", DestinationID: "there", Topics: []string{"orders"}},
		}, map[string]bool{"over": true}
		in.Facts.Readers = map[string][]kafka.Reader{"orders": {{Group: "checkpoints", Live: true, Offsets: map[int32]int64{0: 200}}}}
		wantTold(t, in, want...)
		for _, finding := range impact.Topics(in)[1:] {
			if brief := finding.InBrief().Message; !strings.HasPrefix(brief, "a mirror stream ") {
				t.Errorf("someone who may not see the stream is told %q", brief)
			}
		}
	}
}

func TestAFindingListsOnlySomeGroups(t *testing.T) {
	in := withOrders("", stepOnOrders(plan.Delete, ""))
	in.Facts.Readers = map[string][]kafka.Reader{}
	for i := range 25 {
		in.Facts.Readers["orders"] = append(in.Facts.Readers["orders"], kafka.Reader{Group: fmt.Sprint("g", i), Offsets: map[int32]int64{1: 1100}})
	}
	wantTold(t, in, "warning: loses", "note: g9 (lag 0), 15 more")
}

func TestFactsThatAreMissingAreNeverZero(t *testing.T) {
	for _, step := range []plan.Step{
		stepOnOrders(plan.Delete, ""), stepOnOrders(plan.Alter, "retention.ms=1"), stepOnOrders(plan.Alter, "retention.bytes=1"),
		stepOnOrders(plan.Alter, "cleanup.policy=delete,compact"), stepOnOrders(plan.Alter, "max.message.bytes=1"), stepOnOrders(plan.Alter, "min.insync.replicas=2"),
	} {
		in := withOrders("", step)
		in.Facts = &kafka.Facts{}
		wantTold(t, in, "warning: unknown, since")
		if in.Facts = nil; strings.Contains(fmt.Sprint(impact.Topics(in)), "unknown") {
			t.Errorf("with no facts asked for: %v", impact.Topics(in))
		}
	}
}

func TestOnlyStepsThatNeedFactsHaveThemRead(t *testing.T) {
	in := withOrders("", stepOnOrders(plan.Alter, "retention.ms=-1 segment.ms=5"), plan.Step{Action: plan.Create, Kind: plan.KindTopic, Name: "new"})
	if facts, defaults := impact.FactsNeeded(in), impact.DefaultsNeeded(in); len(facts.Topics)+len(facts.Readers)+len(defaults.Defaults) > 0 {
		t.Errorf("%+v and %+v are read", facts, defaults)
	}
}

func TestReadersWhoseProgressIsUnknownAreNotTakenToBeAhead(t *testing.T) {
	in := withOrders("", stepOnOrders(plan.Alter, "retention.ms=1"))
	in.Streams = []kafka.Stream{{Name: "out", SourceID: "here", DestinationID: "there", Topics: []string{"orders"}, GroupID: "checkpoints"}}
	in.Facts.Readers = map[string][]kafka.Reader{"orders": {
		{Group: "ahead", Offsets: map[int32]int64{0: 900}}, {Group: "both", Offsets: map[int32]int64{0: 300, 1: 300}},
		{Group: "second", Offsets: map[int32]int64{1: 1000}}, {Group: "unread", Live: true, Members: 1, OffsetsUnknown: true},
	}}
	in.Facts.Topics["orders"].Partitions[1].Kept = kafka.Unknown[int64]("it is late")
	wantTold(t, in, "warning: in 1 of its 2 partitions", "warning: may lose: both (50 records where they could be counted)",
		"warning: whether 2 groups have read all that topic orders may lose is unknown: unread (1 member, lag unknown), second (lag 100)",
		"warning: stream out reads topic orders, and whether it has copied all that may be deleted is unknown")
}

func TestAnEmptySampleIsNoEmptyTopic(t *testing.T) {
	in := withOrders("", stepOnOrders(plan.Alter, "max.message.bytes=1"))
	empty := kafka.PartitionFacts{Oldest: kafka.Known[int64](5), End: kafka.Known[int64](5)}
	partitions := []kafka.PartitionFacts{empty, empty}
	in.Facts.Topics["orders"] = kafka.TopicFacts{Partitions: partitions, Batches: kafka.Known[[]int](nil)}
	wantTold(t, in, "note: It has no batches to judge by")
	partitions[1].End = kafka.Unknown[int64]("a partition has no leader")
	wantTold(t, in, "warning: unknown, since a partition has no leader")
}
