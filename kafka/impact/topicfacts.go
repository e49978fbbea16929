package impact

import (
	"cmp"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// The bounds of one read of facts. Deleted topics come first.
const (
	mostMeasuredTopics     = 1000
	mostMeasuredPartitions = 20_000
	mostSampledPartitions  = 24
	samplesPerTopic        = 3
	mostPeers              = 20
)

// DefaultsNeeded is the first read for some steps, since what else matters depends on its answers. Mostly it is empty.
func DefaultsNeeded(in Input) kafka.FactScope {
	var scope kafka.FactScope
	edits := topicEdits(in)
	for _, name := range judgedConfigs {
		if slices.ContainsFunc(edits, func(e *topicEdit) bool {
			if !e.fallsBack(name) || e.created && name != kafka.MinInsyncReplicas {
				return false
			}
			_, known := e.after(name)
			return !known
		}) {
			scope.Defaults = append(scope.Defaults, name)
		}
	}
	for name, topic := range in.State.Topics {
		if len(scope.Defaults) == 0 || len(scope.Peers) == mostPeers {
			break
		}
		if topic.Overrides == nil && !in.State.Denied[name] {
			scope.Peers = append(scope.Peers, name)
		}
	}
	return scope
}

// FactsNeeded is what to read for some steps. However many they are, it is bounded.
func FactsNeeded(in Input) kafka.FactScope {
	var scope kafka.FactScope
	partitions, samples := 0, 0
	edits := slices.DeleteFunc(topicEdits(in), func(e *topicEdit) bool { return e.outdated || e.created && !e.deleted })
	sampled := len(slices.DeleteFunc(slices.Clone(edits), func(e *topicEdit) bool { return !e.refusesMore() }))
	// The steps come with the deletes first.
	for _, e := range edits {
		request := kafka.FactRequest{Topic: e.Topic, LastWrite: e.deleted}
		if e.deleted || e.trims() || e.grows() {
			scope.Readers, request.Contents = append(scope.Readers, e.Topic), true
		}
		if age, _ := e.tightened(); age >= 0 {
			request.Cutoff = time.UnixMilli(max(in.State.ReadAt.UnixMilli()-age, 0))
		}
		if e.refusesMore() {
			request.Samples = min(samplesPerTopic, max(mostSampledPartitions/sampled, 1), e.Partitions, mostSampledPartitions-samples)
			samples += request.Samples
		}
		request.Contents = request.Contents || request.Samples > 0 || e.startsCompacting()
		wanted := request.Contents || e.touches(kafka.MinInsyncReplicas)
		if wanted && len(scope.Topics) < mostMeasuredTopics && partitions+e.Partitions <= mostMeasuredPartitions {
			scope.Topics, partitions = append(scope.Topics, request), partitions+e.Partitions
		}
	}
	return scope
}

// beyondBounds is why a fact is missing that FactsNeeded left out.
const beyondBounds = "this plan touches more topics than are read for one"

// total is a sum over a topic's partitions, some of which may be unknown.
type total struct {
	sum            int64
	known, unknown int
	why            string
}

func (t *total) add(fact kafka.Fact[int64]) {
	if fact.Known {
		t.sum, t.known = t.sum+fact.Value, t.known+1
	} else {
		t.unknown, t.why = t.unknown+1, cmp.Or(t.why, fact.Why, beyondBounds)
	}
}

func totalOf(partitions []kafka.PartitionFacts, fact func(kafka.PartitionFacts) kafka.Fact[int64]) (t total) {
	for _, p := range partitions {
		t.add(fact(p))
	}
	return t
}

// none reports whether it is known to be nothing.
func (t total) none() bool { return t.unknown == 0 && t.sum == 0 }

// gap follows the sum in a sentence, if that leaves out some partitions.
func (t total) gap() string {
	if t.unknown == 0 {
		return ""
	}
	return " in " + usertext.Number(t.known) + " of its " + usertext.Count(t.known+t.unknown, "partition")
}

// rest ends a message whose sum has a gap.
func (t total) rest() string {
	if t.unknown == 0 {
		return ""
	}
	return ". The rest is unknown, since " + t.why
}

// offsetsBetween counts from one offset up to another, so it includes transaction markers and what compaction has removed.
func offsetsBetween(from, to kafka.Fact[int64]) kafka.Fact[int64] {
	if !from.Known || !to.Known {
		return kafka.Unknown[int64](cmp.Or(from.Why, to.Why))
	}
	return kafka.Known(max(to.Value-from.Value, 0))
}

func recordsHeld(p kafka.PartitionFacts) kafka.Fact[int64] { return offsetsBetween(p.Oldest, p.End) }

func bytesHeld(p kafka.PartitionFacts) kafka.Fact[int64] { return p.Bytes }

func recordCount(n int64) string { return usertext.Count(int(n), "record") }
