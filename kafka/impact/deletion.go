package impact

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

func (j *topicJudge) judgeDeletion() {
	loss := topicLoss{topic: j.Name, records: totalOf(j.facts.Partitions, recordsHeld), bytes: totalOf(j.facts.Partitions, bytesHeld), tiered: j.tiered()}
	live, idle := j.groups()
	reading, writing := j.streams.Reading(j.State.ClusterID, j.Name), j.streams.Writing(j.State.ClusterID, j.Name)
	loss.read, j.rank = len(live) > 0, rank{harmDeletes, loss.records.sum}
	if len(live)+len(reading)+len(writing) > 0 {
		j.rank.harm = harmDeletesWhatIsRead
	}
	j.deletions = append(j.deletions, loss)

	severity, message := j.lossInWords(loss)
	if j.measured() && len(live)+len(idle) == 0 && j.Facts.Unseen == "" {
		message += ". No consumer group reads it, or has offsets on it"
	}
	j.say(severity, "%s", message)
	j.sayOfGroups(kafka.Warning, live, j.standing, "%s topic %s now", groupsDo(len(live), "reads", "read"), j.Name)
	idleSeverity := kafka.Note
	for _, group := range idle {
		if !j.lag(group).none() {
			idleSeverity = kafka.Warning
		}
	}
	j.sayOfGroups(idleSeverity, idle, j.standing, "%s offsets on topic %s, though not reading it now", groupsDo(len(idle), "loses its", "lose their"), j.Name)
	for _, stream := range reading {
		j.sayOfStream(kafka.Warning, stream, "reads topic %s: %s, and it halts on a new topic of that name until someone resets it", j.Name, j.uncopied(stream))
	}
	for _, stream := range writing {
		j.sayOfStream(kafka.Warning, stream, "writes topic %s: a new topic of that name lacks what was copied, so the stream halts on it until someone resets it", j.Name)
	}
}

func (j *topicJudge) lossInWords(loss topicLoss) (kafka.Severity, string) {
	deed := "deleting topic " + j.Name
	if j.created {
		deed = "recreating topic " + j.Name
	}
	switch records := loss.records; {
	case !j.measured():
		return kafka.Warning, deed + " loses all its records, for good"
	case records.none():
		return kafka.Note, deed + " loses no records, since it is empty"
	case records.sum == 0 && loss.bytes.sum == 0:
		return kafka.Warning, deed + " loses all its records, for good. How many, their size and the last write are unknown, since " + records.why
	case records.sum == 0:
		return kafka.Warning, deed + " loses all its records, for good. How many is unknown, since " + records.why + j.sizeInWords(loss.bytes) + j.lastWrite()
	default:
		return kafka.Warning, fmt.Sprintf("%s loses up to %s%s, for good%s%s%s", deed, recordCount(records.sum), records.gap(), records.rest(), j.sizeInWords(loss.bytes), j.lastWrite())
	}
}

func (j *topicJudge) sizeInWords(bytes total) string {
	if bytes.known == 0 {
		return ". Its size is unknown, since " + bytes.why
	}
	words := ". One copy of it takes " + usertext.Bytes(bytes.sum) + bytes.gap()
	if j.tiered() {
		words += " on the brokers, and an unknown amount in tiered storage"
	}
	return words
}

// lastWrite says "stamped", since most topics keep the time that the producer gave.
func (j *topicJudge) lastWrite() string {
	newest, why := int64(kafka.None), ""
	for _, p := range j.facts.Partitions {
		if p.Newest.Known {
			newest = max(newest, p.Newest.Value)
		} else {
			why = cmp.Or(why, p.Newest.Why, beyondBounds)
		}
	}
	if newest < 0 {
		return ". Its last write is unknown, since " + cmp.Or(why, "its records have no timestamps")
	}
	at, which := time.UnixMilli(newest), "Its last write"
	if why != "" {
		which = "The last write that could be seen"
	}
	age := humanize.RelTime(at, j.State.ReadAt, "before this check", "in the future")
	if j.State.ReadAt.Sub(at).Abs() < 10*time.Second {
		age = "seconds before this check"
	}
	return fmt.Sprintf(". %s is stamped %s UTC, %s", which, at.UTC().Format(time.DateTime), age)
}

func (j *topicJudge) uncopied(stream kafka.Stream) string {
	if group, found := j.checkpointsOf(stream); found {
		// A partition without a checkpoint may be wholly uncopied.
		if lag := j.unread(group, func(p kafka.PartitionFacts) kafka.Fact[int64] { return p.End }, true); lag.none() {
			return "it has copied all that is there now"
		} else if lag.unknown == 0 {
			return "up to " + recordCount(lag.sum) + " that it hasn't copied yet would be lost"
		}
	}
	return "what it hasn't copied yet is lost"
}
