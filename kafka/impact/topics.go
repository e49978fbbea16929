package impact

import (
	"cmp"
	"fmt"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// topicHarm orders findings of one severity, from the worst.
type topicHarm int

const (
	harmOverall topicHarm = iota
	harmDeletesWhatIsRead
	harmStopsWrites
	harmDeletes
	harmTrims
	harmReorders
	harmRisks
)

// rank is a harm, and how many records it touches. Findings of equal rank stay together.
type rank struct {
	harm    topicHarm
	records int64
}

type rankedFinding struct {
	kafka.Finding
	rank
}

// topicReport gathers what is said of all topics.
type topicReport struct {
	Input
	findings []rankedFinding
	streams  *plan.StreamGraph
	// checkpoints are the groups of the console's own streams, which are told of as streams.
	checkpoints map[string]bool
	// deletions and trimmed are for the summaries, and surveyed are the topics whose groups were looked for.
	deletions, trimmed []topicLoss
	surveyed           []string
}

// topicJudge tells of one topic.
type topicJudge struct {
	*topicReport
	*topicEdit
	facts kafka.TopicFacts
	rank  rank
}

// Topics tells the consequences of the steps on topics, worst first.
func Topics(in Input) kafka.Findings {
	edits := topicEdits(in)
	if len(edits) == 0 {
		return nil
	}
	r := &topicReport{Input: in, streams: plan.NewStreamGraph(runningStreams(in)), checkpoints: map[string]bool{}}
	for _, stream := range in.Streams {
		if stream.SourceID == in.State.ClusterID {
			r.checkpoints[stream.GroupID] = true
		}
	}
	for _, e := range edits {
		j := &topicJudge{topicReport: r, topicEdit: e}
		if in.Facts != nil {
			j.facts = in.Facts.Topics[e.Name]
		}
		if j.facts.Partitions == nil {
			j.facts.Partitions = make([]kafka.PartitionFacts, e.Partitions)
		}
		j.judge()
	}
	r.summarize()
	r.tellUnseenGroups()
	slices.SortStableFunc(r.findings, func(a, b rankedFinding) int {
		return cmp.Or(cmp.Compare(a.harm, b.harm), cmp.Compare(b.records, a.records))
	})
	findings := make(kafka.Findings, len(r.findings))
	for i, finding := range r.findings {
		findings[i] = finding.Finding
	}
	return findings.WorstFirst()
}

// runningStreams are those that copy before the steps and after. One that the steps make has no checkpoints to lose.
func runningStreams(in Input) []kafka.Stream {
	return slices.DeleteFunc(plan.StreamsAfter(in.Streams, in.Steps), func(stream kafka.Stream) bool {
		return in.CutOver[stream.Name] || !slices.ContainsFunc(in.Streams, func(other kafka.Stream) bool { return other.Name == stream.Name })
	})
}

func (j *topicJudge) judge() {
	if j.outdated {
		j.rank = rank{harm: harmOverall}
		j.say(kafka.Warning, "topic %s has been created, deleted or hidden from the login since this was proposed, so applying it would find it stale", j.Name)
		return
	}
	if j.deleted {
		j.judgeDeletion()
	}
	if j.inPlace() {
		j.judgeUnknownDefaults()
		j.judgeCleanup()
		j.judgeRetention()
		j.judgeTiers()
		j.judgeGrowth()
		j.judgeBatchLimit()
		j.judgeCatchingUp()
	}
	if j.inPlace() || j.created {
		j.judgeInSync()
	}
}

// tell adds a finding, and returns it for more to be set before the next is added.
func (r *topicReport) tell(severity kafka.Severity, at rank, topic, message string) *kafka.Finding {
	r.findings = append(r.findings, rankedFinding{kafka.Finding{Severity: severity, Message: message, Ground: kafka.Consequence, Subject: topic}, at})
	return &r.findings[len(r.findings)-1].Finding
}

func (j *topicJudge) say(severity kafka.Severity, format string, args ...any) *kafka.Finding {
	finding := j.tell(severity, j.rank, j.Name, fmt.Sprintf(format, args...))
	finding.Position = j.Places[j.Name]
	return finding
}

func (j *topicJudge) sayOfStream(severity kafka.Severity, stream kafka.Stream, format string, args ...any) {
	words := fmt.Sprintf(format, args...)
	finding := j.say(severity, "stream %s %s", stream.Name, words)
	finding.Streams, finding.Brief = stream.Name, "a mirror stream "+words
}

// measured reports whether facts were asked for. Where they weren't, nothing is called unknown.
func (j *topicJudge) measured() bool { return j.Facts != nil }

// empty reports whether the topic is known to hold nothing.
func (j *topicJudge) empty() bool { return totalOf(j.facts.Partitions, recordsHeld).none() }

// setting names a config's new value, in words.
func (j *topicJudge) setting(name, value string) string {
	if j.fallsBack(name) {
		return name + " " + value + " (the broker's default)"
	}
	return name + " " + value
}

// topicLoss is what one topic loses.
type topicLoss struct {
	topic          string
	records, bytes total
	// read is set if a group reads it now.
	read bool
	// tiered is set if the bytes leave out some that are in tiered storage.
	tiered bool
}

// fewestSummarized is how many topics it takes for a sentence on them all.
const fewestSummarized = 4

func (r *topicReport) summarize() {
	r.summarizeLosses(r.deletions, "this deletes %s")
	r.summarizeLosses(r.trimmed, "this makes records of %s deletable")
}

func (r *topicReport) summarizeLosses(losses []topicLoss, opening string) {
	if len(losses) < fewestSummarized {
		return
	}
	var records, bytes int64
	read, unknown := 0, 0
	for _, loss := range losses {
		records, bytes = records+loss.records.sum, bytes+loss.bytes.sum
		if loss.records.unknown+loss.bytes.unknown > 0 || loss.tiered {
			unknown++
		}
		if loss.read {
			read++
		}
	}
	message, severity := fmt.Sprintf(opening, usertext.Count(len(losses), "topic")), kafka.Warning
	switch {
	case r.Facts == nil:
	case unknown == 0 && records == 0:
		message, severity = message+", which hold no records", kafka.Note
	case unknown == 0:
		message += fmt.Sprintf(": up to %s in all, about %s", recordCount(records), usertext.Bytes(bytes))
	case records == 0:
		message += fmt.Sprintf(". For %s of them, how much is lost is unknown", usertext.Number(unknown))
	default:
		message += fmt.Sprintf(": up to %s where they could be counted. For %s of them, the records or the bytes are unknown", recordCount(records), usertext.Number(unknown))
	}
	if read > 0 {
		message += fmt.Sprintf(". Groups are reading %s of them now", usertext.Number(read))
		severity = kafka.Warning
	}
	// Whoever may see a plan may see each of its steps, so any of the names will do as the subject.
	r.tell(severity, rank{harm: harmOverall}, losses[0].topic, message)
}
