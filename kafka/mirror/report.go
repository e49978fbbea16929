package mirror

import (
	"cmp"
	"slices"
	"time"

	"kastellan/kafka"
)

// concern is a part of a worker that can have a problem. Earlier ones explain later ones.
type concern int

const (
	ofSource concern = iota
	ofDestination
	ofGroup
	ofCommits
	ofTopics
	ofLedger
	concerns
)

// setProblem takes the empty text for none. The caller holds mu.
func (w *Worker) setProblem(of concern, words string) {
	if words != "" && (of != ofTopics || w.problems[of] != words) {
		w.incidents.add(kafka.TopicPartition{}, words)
	}
	w.problems[of] = words
}

// Report says how far the worker is. It makes no call.
func (w *Worker) Report() kafka.StreamReport {
	w.mu.Lock()
	defer w.mu.Unlock()
	report := kafka.StreamReport{
		Partitions: make([]kafka.PartitionReport, 0, len(w.feeds)), Traffic: w.traffic,
		Forwarded: w.forwarded, Reencoded: w.reencoded, Errors: w.incidents.count(), Problem: cmp.Or(w.problems[:]...),
	}
	now := time.Now()
	for _, fl := range w.flows {
		sinkTrouble := fl.lastingTrouble(now)
		for _, f := range fl.feeds {
			report.Partitions = append(report.Partitions, f.report(now, sinkTrouble))
		}
	}
	slices.SortFunc(report.Partitions, func(a, b kafka.PartitionReport) int { return a.Compare(b.TopicPartition) })
	return report
}

func (fl *flow) lastingTrouble(now time.Time) string {
	for _, s := range fl.sinks {
		if s.trouble.lasting(now) {
			return s.trouble.words
		}
	}
	return ""
}

func (f *feed) report(now time.Time, sinkTrouble string) kafka.PartitionReport {
	report := kafka.PartitionReport{
		TopicPartition: f.TopicPartition, State: kafka.PartitionCopying, Traffic: f.traffic,
		Position: f.position.offset, Checkpoint: f.saved.offset, End: f.end, CurrentAt: f.currentAt(now),
	}
	problem := cmp.Or(f.obstacle, sinkTrouble)
	if f.trouble.lasting(now) {
		problem = cmp.Or(problem, f.trouble.words)
	}
	switch {
	case f.halt != nil:
		report.State, report.Problem, report.Halt = kafka.PartitionHalted, f.halt.words, new(f.halt.Halt)
	case f.paused:
		report.State = kafka.PartitionPaused
	case problem != "":
		report.State, report.Problem = kafka.PartitionWaiting, problem
	case !f.claimed():
		report.State, report.Problem = kafka.PartitionWaiting, kafka.JustStarting
	}
	return report
}

func (f *feed) currentAt(now time.Time) time.Time {
	latest := f.recordAt
	if f.caughtUpAt.After(latest) {
		latest = f.caughtUpAt
	}
	switch {
	case latest.IsZero():
		return f.since
	case latest.After(now):
		return now
	}
	return latest
}
