package impact

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// These are the consequences for producers: where their keys go, and which writes are refused.

// keysMoved is the share of keys whose hash leaves another remainder with more partitions. Of every
// lcm(before, after) hashes, only the first `before` keep theirs.
func keysMoved(before, after int) string {
	divisor := after
	for rest := before; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	share := percentage(int64(after-divisor), int64(after))
	if strings.HasPrefix(share, "over") {
		return share
	}
	return "about " + share
}

func (j *topicJudge) judgeGrowth() {
	if !j.grows() {
		return
	}
	after, severity, effect := j.shape(spec.Partitions, 0), kafka.Warning, "so a key's new records may be read before its old ones"
	j.rank = rank{harmReorders, totalOf(j.facts.Partitions, recordsHeld).sum}
	if _, cleanup := j.cleanups(); j.empty() {
		severity, effect = kafka.Note, "but it is empty, so no order is broken"
	} else if cleanup.compacts {
		effect += ", and compaction never removes the old ones"
	}
	j.say(severity, "going from %d to %d partitions moves %s of the keys of topic %s to another partition, %s",
		j.Partitions, after, keysMoved(j.Partitions, after), j.Name, effect)
	live, _ := j.groups()
	j.sayOfGroups(kafka.Note, live, j.standing, "a consumer with auto.offset.reset=latest skips what the new partitions get before it finds them. %s topic %s now",
		groupsDo(len(live), "reads", "read"), j.Name)
	for _, stream := range j.streams.Reading(j.State.ClusterID, j.Name) {
		if stream.Partitioning == kafka.ByIdentity {
			j.sayOfStream(kafka.Warning, stream, "copies topic %s by identity, so keys move in its copy too. If a spec owns the copy, the new partitions wait until that spec has them", j.Name)
		}
	}
	for _, stream := range j.streams.Writing(j.State.ClusterID, j.Name) {
		if stream.Partitioning == kafka.ByIdentity {
			j.sayOfStream(kafka.Note, stream, "writes topic %s by identity, so it leaves empty the partitions that its source lacks", j.Name)
		} else {
			j.sayOfStream(kafka.Warning, stream, "writes topic %s by key, so the keys that it copies move too", j.Name)
		}
	}
}

func (j *topicJudge) judgeBatchLimit() {
	if !j.refusesMore() {
		return
	}
	_, limit := j.numbers(kafka.MaxMessageBytes)
	sizes := j.facts.Batches.Value
	larger := len(slices.DeleteFunc(slices.Clone(sizes), func(size int) bool { return int64(size) <= limit }))
	severity, sample := kafka.Warning, ""
	j.rank = rank{harm: harmRisks}
	switch {
	case !j.measured():
	case !j.facts.Batches.Known:
		sample = ". How large its batches are is unknown, since " + cmp.Or(j.facts.Batches.Why, beyondBounds)
	case len(sizes) == 0 && j.empty():
		severity, sample = kafka.Note, ". It has no batches to judge by"
	case len(sizes) == 0:
		sample = ". How large its batches are is unknown, since " + cmp.Or(totalOf(j.facts.Partitions, recordsHeld).why, "the sample had none")
	case larger == 0:
		severity = kafka.Note
		sample = fmt.Sprintf(". In a sample of its latest batches, the largest of %s has %s; others may be larger", usertext.Number(len(sizes)), usertext.Bytes(int64(slices.Max(sizes))))
	default:
		j.rank = rank{harmStopsWrites, int64(larger)}
		sample = fmt.Sprintf(". In a sample of its latest batches, %s of %s would have been refused, and the largest has %s",
			usertext.Number(larger), usertext.Number(len(sizes)), usertext.Bytes(int64(slices.Max(sizes))))
	}
	j.say(severity, "with %s, topic %s refuses any larger batch%s", j.setting(kafka.MaxMessageBytes, "of "+usertext.Bytes(limit)), j.Name, sample)
	for _, stream := range j.streams.Writing(j.State.ClusterID, j.Name) {
		j.sayOfStream(kafka.Warning, stream, "writes topic %s, and halts on a record above the new max.message.bytes", j.Name)
	}
}

// judgeCatchingUp is for a topic with fewer replicas than min.insync.replicas. A leader asks for no more than there
// are replicas, but it counts the new ones from the start of the move, long before they are in sync.
func (j *topicJudge) judgeCatchingUp() {
	was, minimum := j.numbers(kafka.MinInsyncReplicas)
	if j.minimumWaits {
		minimum = was
	}
	if has := j.ReplicationFactor; j.shape(spec.ReplicationFactor, has) > has && minimum > int64(has) {
		j.rank = rank{harm: harmStopsWrites}
		j.say(kafka.Warning, "topic %s refuses writes with acks=all from the start of the move until the new replicas have caught up, since it has %s and min.insync.replicas %d. "+
			"Consumers see no other new writes until then either. To avoid that, set min.insync.replicas to %d in this change, and raise it in the next. Otherwise pause its producers, or shorten the wait with a higher throttle",
			j.Name, usertext.Count(has, "replica"), minimum, has)
	}
}

// judgeInSync goes by the minimum that a leader enforces, which from Kafka 3.7 is at most the number of replicas.
func (j *topicJudge) judgeInSync() {
	was, minimum := j.numbers(kafka.MinInsyncReplicas)
	replicas := int64(j.shape(spec.ReplicationFactor, j.ReplicationFactor))
	if j.created {
		replicas = int64(j.shape(spec.ReplicationFactor, j.State.DefaultReplicationFactor))
	}
	if minimum < 1 || replicas < 1 || !j.created && minimum == was && replicas == int64(j.ReplicationFactor) {
		return
	}
	setting := j.setting(kafka.MinInsyncReplicas, strconv.FormatInt(minimum, 10))
	if !j.created && minimum > was {
		j.judgePresentReplicas(setting, min(minimum, replicas, int64(j.MostReplicas)), min(was, int64(j.MostReplicas)))
	}
	j.rank = rank{harm: harmRisks}
	switch {
	case minimum > replicas:
		j.say(kafka.Warning, "topic %s would have %s but replication factor %d. Kafka then asks for every replica and no more, "+
			"so writes with acks=all stop while any is away; brokers before 3.7 refuse them all", j.Name, setting, replicas)
	case minimum == replicas && replicas > 1:
		j.say(kafka.Warning, "topic %s would have %s and replication factor %d, so writes with acks=all stop while any one of its brokers is down or restarting", j.Name, setting, replicas)
	case minimum == 1 && !j.created && min(was, int64(j.ReplicationFactor)) > 1:
		j.say(kafka.Warning, "with %s, topic %s can acknowledge a write that only one broker has, and lose it with that broker", setting, j.Name)
	}
}

// judgePresentReplicas finds the partitions that take writes now, and wouldn't with the new minimum.
func (j *topicJudge) judgePresentReplicas(setting string, needed, neededNow int64) {
	if !j.measured() || needed <= neededNow {
		return
	}
	short := totalOf(j.facts.Partitions, func(p kafka.PartitionFacts) kafka.Fact[int64] {
		fact := kafka.Fact[int64]{Known: p.InSync.Known, Why: p.InSync.Why}
		if int64(p.InSync.Value) < needed {
			fact.Value = 1
		}
		return fact
	})
	switch {
	case short.sum > 0:
		j.rank = rank{harmStopsWrites, short.sum}
		j.say(kafka.Warning, "with %s, topic %s refuses writes with acks=all at once, since fewer than %d replicas are in sync on %s%s",
			setting, j.Name, needed, usertext.Count(int(short.sum), "partition"), short.rest())
	case short.unknown > 0:
		j.rank = rank{harm: harmRisks}
		j.say(kafka.Warning, "whether every partition of topic %s has %d replicas in sync is unknown, since %s", j.Name, needed, short.why)
	}
}
