package impact

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// judgeUnknownDefaults covers removed overrides whose successor couldn't be learnt.
func (j *topicJudge) judgeUnknownDefaults() {
	j.rank = rank{harm: harmTrims}
	_, after := j.cleanups()
	for _, name := range judgedConfigs {
		if _, known := j.after(name); known || compactionDelays[name] != "" && !after.compacts {
			continue
		}
		risk, why := "may delete records that are kept now", ""
		if name == kafka.MaxMessageBytes || name == kafka.MinInsyncReplicas {
			risk = "may refuse writes that are taken now"
		}
		if j.measured() {
			why = ". That default is unknown, since neither a broker's configs nor a topic that inherits it could be read"
		}
		j.say(kafka.Warning, "%s of topic %s goes back to the broker's default, which %s%s", name, j.Name, risk, why)
	}
}

// compactionDelays are the configs that keep records from compaction for a while, with what lowering them does to younger ones.
var compactionDelays = map[string]string{
	kafka.MinCompactionLagMs: "overwritten values deletable",
	kafka.DeleteRetentionMs:  "tombstones deletable, so a consumer that is further behind can miss deletions",
}

// judgeCompactionDelays is for a topic that is compacted already, and stays so.
func (j *topicJudge) judgeCompactionDelays() {
	for _, name := range slices.Sorted(maps.Keys(compactionDelays)) {
		if before, after := j.numbers(name); j.lowered(name) && before >= 0 {
			j.say(kafka.Warning, "topic %s gets %s in place of %s, which makes younger %s", j.Name,
				j.setting(name, "of "+usertext.Duration(after)), usertext.Duration(before), compactionDelays[name])
		}
	}
}

// judgeCleanup leaves a policy that starts deleting to judgeRetention.
func (j *topicJudge) judgeCleanup() {
	before, after := j.cleanups()
	held := totalOf(j.facts.Partitions, recordsHeld)
	j.rank = rank{harmTrims, held.sum}
	if j.startsCompacting() {
		share := ""
		switch {
		case !j.measured():
		case held.none():
			share = ". It is empty now"
		case held.unknown > 0:
			share = ". How many records it holds is unknown, since " + held.why
		default:
			share = ". It holds up to " + recordCount(held.sum) + "; how many of them go is unknown, since keys aren't read"
		}
		j.say(kafka.Warning, "topic %s starts being compacted: all but the last record of each key become deletable, as do records without a key, "+
			"and producers that send no key are refused%s", j.Name, share)
	}
	if before.compacts && after.compacts {
		j.judgeCompactionDelays()
	}
	j.rank.harm = harmRisks
	switch {
	case before.deletes && !after.deletes:
		j.say(kafka.Note, "topic %s no longer deletes records by age or size, so it can grow without limit", j.Name)
	case !after.deletes && (j.lowered(kafka.RetentionMs) || j.lowered(kafka.RetentionBytes)):
		j.say(kafka.Note, "the shorter retention of topic %s deletes nothing while its cleanup.policy lacks delete", j.Name)
	}
	if before.compacts && !after.compacts {
		j.say(kafka.Note, "topic %s is no longer compacted, so overwritten values and tombstones stay as long as any other record", j.Name)
	}
}

// keptFrom is the lowest offset that the new limits keep. Brokers delete whole segments, so they may keep more.
func (j *topicJudge) keptFrom(p kafka.PartitionFacts) kafka.Fact[int64] {
	held := recordsHeld(p)
	if !held.Known {
		return held
	}
	if held.Value == 0 {
		return p.Oldest
	}
	age, size := j.tightened()
	from := p.Oldest.Value
	switch {
	case age < 0:
	case !p.Kept.Known:
		return p.Kept
	case p.Kept.Value == kafka.None:
		from = p.End.Value
	default:
		from = max(from, min(p.Kept.Value, p.End.Value))
	}
	switch {
	case size < 0:
	case j.tiered():
		return kafka.Unknown[int64]("brokers don't tell the size of what is in tiered storage")
	case !p.Bytes.Known:
		return p.Bytes
	case p.Bytes.Value > size:
		from = max(from, p.Oldest.Value+proportion(held.Value, p.Bytes.Value-size, p.Bytes.Value))
	}
	return kafka.Known(from)
}

// proportion is n × part / whole, rounded up.
func proportion(n, part, whole int64) int64 {
	if part >= whole {
		return n
	}
	return int64(math.Ceil(float64(n) * float64(part) / float64(whole)))
}

func (j *topicJudge) deletableRecords(p kafka.PartitionFacts) kafka.Fact[int64] {
	return offsetsBetween(p.Oldest, j.keptFrom(p))
}

// deletableBytes takes a partition's records to be of one size.
func (j *topicJudge) deletableBytes(p kafka.PartitionFacts) kafka.Fact[int64] {
	switch records := j.deletableRecords(p); {
	case !records.Known || records.Value == 0:
		return records
	case j.tiered():
		return kafka.Unknown[int64]("some may be in tiered storage")
	case !p.Bytes.Known:
		return p.Bytes
	default:
		return kafka.Known(proportion(p.Bytes.Value, records.Value, recordsHeld(p).Value))
	}
}

// newLimits names what tightens, as the subject of a sentence.
func (j *topicJudge) newLimits() string {
	var limits []string
	age, size := j.tightened()
	if age >= 0 {
		limits = append(limits, j.setting(kafka.RetentionMs, "of "+usertext.Duration(age)))
	}
	if size >= 0 {
		limits = append(limits, j.setting(kafka.RetentionBytes, "of "+usertext.Bytes(size)+" a partition"))
	}
	words := strings.Join(limits, " with ")
	if before, _ := j.cleanups(); !before.deletes {
		return "cleanup.policy now has delete, so " + words
	}
	return words
}

func (j *topicJudge) judgeRetention() {
	if !j.trims() {
		return
	}
	loss := topicLoss{topic: j.Name, records: totalOf(j.facts.Partitions, j.deletableRecords), bytes: totalOf(j.facts.Partitions, j.deletableBytes)}
	j.rank = rank{harmTrims, loss.records.sum}
	if j.measured() && loss.records.none() {
		j.say(kafka.Note, "%s makes no record of topic %s deletable yet", j.newLimits(), j.Name)
		return
	}
	live, idle := j.groups()
	loss.read = len(live) > 0
	j.trimmed = append(j.trimmed, loss)
	j.say(kafka.Warning, "%s makes %s", j.newLimits(), j.trimInWords(loss))
	if j.measured() {
		j.judgeLaggards(slices.Concat(live, idle))
	}
}

// judgeLaggards tells of the groups and streams that haven't got past what becomes deletable, or aren't known to have.
func (j *topicJudge) judgeLaggards(groups []kafka.Reader) {
	var behind, doubtful []kafka.Reader
	for _, group := range groups {
		if unread := j.unread(group, j.keptFrom, false); unread.sum > 0 {
			behind = append(behind, group)
		} else if unread.unknown > 0 || group.OffsetsUnknown {
			doubtful = append(doubtful, group)
		}
	}
	missed := func(group kafka.Reader) string {
		unread := j.unread(group, j.keptFrom, false)
		if unread.unknown > 0 {
			return recordCount(unread.sum) + " where they could be counted"
		}
		return recordCount(unread.sum)
	}
	j.sayOfGroups(kafka.Warning, behind, missed, "%s yet to read some of what topic %s may lose", groupsDo(len(behind), "has", "have"), j.Name)
	j.sayOfGroups(kafka.Warning, doubtful, j.standing, "whether %s read all that topic %s may lose is unknown", groupsDo(len(doubtful), "has", "have"), j.Name)
	for _, stream := range j.streams.Reading(j.State.ClusterID, j.Name) {
		group, found := j.checkpointsOf(stream)
		if unread := j.unread(group, j.keptFrom, false); unread.sum > 0 {
			j.sayOfStream(kafka.Warning, stream, "has yet to copy about %s that topic %s may lose, and halts if they go first", recordCount(unread.sum), j.Name)
		} else if unread.unknown > 0 || !found {
			j.sayOfStream(kafka.Warning, stream, "reads topic %s, and whether it has copied all that may be deleted is unknown", j.Name)
		}
	}
}

func (j *topicJudge) trimInWords(loss topicLoss) string {
	records := loss.records
	if !j.measured() {
		return "older records of topic " + j.Name + " deletable"
	}
	if records.sum == 0 {
		return "older records of topic " + j.Name + " deletable. How many is unknown, since " + records.why
	}
	// By age the count is a bound. By size it rests on the records' mean size.
	roughly := "up to"
	if _, size := j.tightened(); size >= 0 {
		roughly = "about"
	}
	words := fmt.Sprintf("%s %s of topic %s deletable%s", roughly, recordCount(records.sum), j.Name, records.gap())
	if held := totalOf(j.facts.Partitions, recordsHeld); records.unknown == 0 {
		words += ", " + percentage(records.sum, held.sum) + " of what it holds"
	}
	if loss.bytes.unknown > records.unknown {
		return words + records.rest() + ". Their size is unknown, since " + loss.bytes.why
	}
	return words + ", or about " + usertext.Bytes(loss.bytes.sum) + records.rest()
}

// percentage never rounds to none or to all.
func percentage(part, whole int64) string {
	switch percent := math.Round(100 * float64(part) / float64(whole)); {
	case part >= whole:
		return "all"
	case percent < 1:
		return "under 1%"
	case percent > 99:
		return "over 99%"
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}

func (j *topicJudge) judgeTiers() {
	if after, known := j.after(remoteStorage); j.tiered() && j.touches(remoteStorage) && (!known || !plan.SameValue(remoteStorage, after, "true")) {
		j.rank = rank{harm: harmDeletes}
		j.say(kafka.Warning, "turning off tiered storage for topic %s deletes the records that are only there. How many is unknown", j.Name)
	}
}
