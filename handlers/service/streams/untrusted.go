package streams

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

const (
	longestWord, longestProblem = 100, 2000
	// highestCount leaves room to add up what all workers say.
	highestCount = 1 << 60
	// oldestTime keeps a time within what the database and a Duration can hold.
	oldestTime = 100 * 365 * 24 * time.Hour
)

var workerID = regexp.MustCompile(`^[a-z0-9]{8,32}$`)

// checkReport refuses what no worker would send. What only may be odd is left to tidied, since a worker that is refused gets no orders.
func checkReport(report kafka.WorkerReport) error {
	if err := kafka.CheckWorkerName(report.Name); err != nil {
		return service.BadField("Name", "%s can't name a worker: %v", usertext.Quote(report.Name), err)
	}
	if !workerID.MatchString(report.ID) {
		return service.BadField("ID", "the worker's id is %s, but must be 8 to 32 small letters and digits", usertext.Quote(report.ID))
	}
	if report.Uptime <= 0 || report.Uptime > oldestTime {
		return service.BadField("Uptime", "the worker's uptime is %s", report.Uptime)
	}
	for _, share := range report.Shares {
		for _, c := range []kafka.StreamCounts{share.Total, share.Counted} {
			if numbers := []int64{c.Records, c.Bytes, c.Forwarded, c.Reencoded, c.Errors, share.Earlier}; slices.Min(numbers) < 0 || slices.Max(numbers) > highestCount {
				return service.BadField("Shares", "a count of stream %d is negative or impossibly high", share.StreamID)
			}
		}
	}
	return nil
}

// plain is a worker's text as one line of printable characters.
func plain(text string, most int) string {
	if len(text) > most {
		text = text[:most] + "…"
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, ""))
}

// tidiedShares has each stream's first share. Of a stream that the console doesn't have, only the mark is of use.
func tidiedShares(report kafka.WorkerReport, streams map[int64]posted, now time.Time) (shares []kafka.ShareReport) {
	seen := map[int64]bool{}
	for _, share := range report.Shares {
		switch stream, exists := streams[share.StreamID]; {
		case seen[share.StreamID]:
		case exists:
			shares = append(shares, tidied(share, stream.matches, report.Now, now))
		default:
			shares = append(shares, kafka.ShareReport{StreamID: share.StreamID, Mark: plain(share.Mark, longestWord), Running: share.Running})
		}
		seen[share.StreamID] = true
	}
	return shares
}

// tidied keeps of a report what fits the stream, and moves its times from the worker's clock to the console's.
func tidied(share kafka.ShareReport, matches func(topic string) bool, theirNow, now time.Time) kafka.ShareReport {
	ours := func(theirs time.Time) time.Time { return now.Add(-min(max(0, theirNow.Sub(theirs)), oldestTime)) }
	known := map[string]bool{}
	fits := func(topic string) bool {
		if _, checked := known[topic]; !checked {
			known[topic] = kafka.CheckTopicName(topic) == nil && matches(topic)
		}
		return known[topic]
	}
	share.Mark, share.Refusal, share.Problem = plain(share.Mark, longestWord), plain(share.Refusal, longestProblem), plain(share.Problem, longestProblem)
	// The clone lets go of the room that the others took.
	share.Partitions = slices.Clone(slices.DeleteFunc(share.Partitions, func(p kafka.PartitionReport) bool { return p.Partition < 0 || !fits(p.Topic) }))
	if share.Omitted = min(max(0, share.Omitted), mostWeight); len(share.Partitions) == 0 {
		share.Partitions = nil
	}
	for i, p := range share.Partitions {
		if !p.CurrentAt.IsZero() {
			p.CurrentAt = ours(p.CurrentAt)
		}
		share.Partitions[i] = tidiedPartition(p)
	}
	share.Earlier += int64(max(0, len(share.Incidents)-keptIncidents))
	share.Incidents = newest(share.Incidents, keptIncidents)
	for i, incident := range share.Incidents {
		if !fits(incident.Topic) {
			incident.TopicPartition = kafka.TopicPartition{}
		}
		share.Incidents[i] = kafka.Incident{At: ours(incident.At), TopicPartition: incident.TopicPartition, Message: plain(incident.Message, longestProblem)}
	}
	return share
}

func tidiedPartition(p kafka.PartitionReport) kafka.PartitionReport {
	for _, offset := range []*int64{&p.Position, &p.Checkpoint, &p.End} {
		*offset = max(*offset, kafka.NoOffset)
	}
	p.Problem, p.Records, p.Bytes = plain(p.Problem, longestProblem), max(0, p.Records), max(0, p.Bytes)
	switch {
	case p.Halt != nil:
		choices := slices.DeleteFunc([]kafka.ResetTo{kafka.FromOldest, kafka.FromCheckpoint, kafka.FromEnd}, func(to kafka.ResetTo) bool { return !slices.Contains(p.Halt.Choices, to) })
		p.State, p.Halt = kafka.PartitionHalted, &kafka.Halt{Cause: kafka.HaltCause(plain(string(p.Halt.Cause), longestWord)), Key: plain(p.Halt.Key, longestProblem), Choices: choices}
	case p.State != kafka.PartitionCopying && p.State != kafka.PartitionPaused:
		p.State = kafka.PartitionWaiting
	}
	return p
}

// addUp stops at highestCount. Neither number is negative.
func addUp(a, b int64) int64 {
	return min(min(a, highestCount)+min(b, highestCount), highestCount)
}
