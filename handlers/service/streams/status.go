package streams

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// meterOf gives an empty meter for a stream that hasn't been started yet.
func (s *Service) meterOf(stream store.Stream) *meter {
	if r := s.runner(stream.ID); r != nil {
		return &r.meter
	}
	return &meter{crew: s.crew}
}

// reading is a stream's status before it is fitted to a person.
type reading struct {
	kafka.StreamStatus
	notes  []note
	counts counts
	// heldBack is why no worker gets routes.
	heldBack string
}

// read takes the stream as it is stored, so an order shows at once.
func (m *meter) read(stream store.Stream) reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := reading{notes: m.seen.notes, counts: m.earlier.plus(m.report)}
	r.Stream, r.ChangeID, r.CreatedAt, r.Mode = stream.Stream, stream.ChangeID, stream.CreatedAt, stream.Control.Mode
	r.Total, r.TopicCount, r.Counts = r.counts.Traffic, len(m.routes), map[kafka.PartitionState]int{}
	if len(m.recent) > 0 {
		r.Now = sampleOf(m.recent[len(m.recent)-1])
	}
	partitions := m.partitions()
	r.Now.At = time.Now()
	r.Now.Lag, r.Now.Delay, r.LagKnown = lagOf(partitions, r.Now.At)

	held := map[kafka.TopicPartition]bool{}
	for _, partition := range stream.Control.Paused {
		held[partition] = true
	}
	hands := m.crew.hands(stream)
	r.Workers, r.heldBack = m.shares(stream, hands), whyHeldBack(hands)
	omitted := m.omitted(partitions, hands)
	r.Pending = pendingOf(r.Workers)
	unowned, awaited := m.whyUnowned(r.Workers), map[string]bool{}
	for _, share := range r.Workers {
		awaited[share.Worker.ID] = share.Pending && share.Worker != localWorker
	}
	r.Partitions = make([]kafka.PartitionStatus, len(partitions))
	for i, p := range partitions {
		c, claimed := m.claims[p.TopicPartition]
		var owner kafka.WorkerIdentity
		if claimed && c.leftAt.IsZero() {
			owner = c.worker
		}
		switch mayFlow := len(r.Pending) > 0 || r.Mode == kafka.ModeRunning && !held[p.TopicPartition]; {
		case awaited[owner.ID]:
			// It is as its worker says, until that has heard.
		case omitted[p.TopicPartition] && mayFlow:
			p.State = kafka.PartitionCopying
		case owner.ID == "" && unowned != "" && mayFlow:
			p.Problem = unowned
		case r.Mode == kafka.ModeStopped:
			p.State, p.Problem, p.Halt = kafka.PartitionStopped, "", nil
		case p.Halt == nil && (r.Mode == kafka.ModePaused || held[p.TopicPartition]):
			p.State, p.Problem = kafka.PartitionPaused, ""
		}
		rate := m.rates[p.TopicPartition]
		r.Partitions[i] = kafka.PartitionStatus{PartitionReport: p, Held: held[p.TopicPartition], RecordsPerSecond: rate.records, BytesPerSecond: rate.bytes, Worker: owner.Name}
		r.Counts[p.State]++
	}
	refused := map[string]bool{}
	for _, n := range r.notes {
		if n.Severity == kafka.Error {
			refused[n.Subject] = true
		}
	}
	r.Refused, r.CutOver = len(refused), stream.Control.CutOver
	r.State, r.Problem = m.stateOf(&r)
	return r
}

func (m *meter) stateOf(r *reading) (kafka.StreamState, string) {
	switch problem := cmp.Or(m.problem, r.heldBack, m.report.Problem, m.workersProblem(r.Workers), m.seen.problem); {
	case r.Mode == kafka.ModeStopped:
		return kafka.StreamStopped, cmp.Or(m.problem, m.seen.problem)
	case r.Mode == kafka.ModePaused:
		return kafka.StreamPaused, problem
	case m.problem != "":
		return kafka.StreamHalted, problem
	case r.Counts[kafka.PartitionHalted] > 0:
		return kafka.StreamHalted, r.firstProblem(kafka.PartitionHalted)
	case r.Refused > 0:
		return kafka.StreamHalted, r.firstRefusal()
	case problem != "":
		return kafka.StreamWaiting, problem
	case r.firstProblem(kafka.PartitionWaiting) != "":
		return kafka.StreamWaiting, r.firstProblem(kafka.PartitionWaiting)
	case m.seen.changeID == r.ChangeID && len(m.seen.sizes) == 0:
		return kafka.StreamWaiting, r.Source + kafka.NoTopicYet
	case !slices.ContainsFunc(r.Workers, isRunning) || r.Counts[kafka.PartitionCopying]+r.Counts[kafka.PartitionPaused] == 0:
		return kafka.StreamStarting, ""
	}
	return kafka.StreamRunning, ""
}

func isRunning(share kafka.WorkerShare) bool { return share.Running }

// workersProblem leaves out a worker that the stream does without.
func (m *meter) workersProblem(shares []kafka.WorkerShare) string {
	nobody := !slices.ContainsFunc(shares, isRunning)
	for _, share := range shares {
		if share.Problem != "" && share.Worker != localWorker && (nobody && !m.hasEngine || share.Running && (share.Partitions > 0 || !m.uncoveredAt.IsZero())) {
			return "on worker " + share.Worker.Name + ", " + share.Problem
		}
	}
	if len(shares) == 0 && m.stream.ID != 0 {
		return "it waits for a worker, since this console copies nothing itself"
	}
	return ""
}

// omitted are the partitions that no worker names, if the slim reports leave out enough to account for them all.
func (m *meter) omitted(partitions []kafka.PartitionReport, hands []hand) map[kafka.TopicPartition]bool {
	count := 0
	for _, h := range hands {
		count += h.Omitted
	}
	if count == 0 {
		return nil
	}
	unnamed, routed := map[kafka.TopicPartition]bool{}, m.routed()
	for _, p := range partitions {
		if c, claimed := m.claims[p.TopicPartition]; routed[p.Topic] && (!claimed || !c.leftAt.IsZero()) {
			unnamed[p.TopicPartition] = true
		}
	}
	if len(unnamed) > count {
		return nil
	}
	return unnamed
}

// longestRebalance is above the time in which a group gives a dead worker's partitions to others.
const longestRebalance = 30 * time.Second

// whyUnowned is what to say of a partition that no worker reports, or empty while that is to be expected.
func (m *meter) whyUnowned(shares []kafka.WorkerShare) string {
	var silent []string
	for _, share := range shares {
		if share.State == kafka.WorkerSilent {
			silent = append(silent, share.Worker.Name)
		}
	}
	switch {
	case len(silent) > 0:
		return "no worker reports it, and a silent one may have it: " + usertext.JoinSome(silent, 3)
	case slices.ContainsFunc(shares, isRunning) && !m.uncoveredAt.IsZero() && time.Since(m.uncoveredAt) > longestRebalance:
		return "no worker reports it; the stream's group may have a member that this console doesn't know"
	}
	return ""
}

func (r *reading) firstProblem(state kafka.PartitionState) string {
	for _, p := range r.Partitions {
		if p.State == state && p.Problem != "" && p.Problem != kafka.JustStarting {
			return fmt.Sprintf("partition %d of %s: %s", p.Partition, p.Topic, p.Problem) + andMore(r.Counts[state]-1, "partition")
		}
	}
	return ""
}

func (r *reading) firstRefusal() string {
	for _, n := range r.notes {
		if n.Severity == kafka.Error {
			return n.inBrief().Message + andMore(r.Refused-1, "topic")
		}
	}
	return ""
}

func andMore(count int, noun string) string {
	if count == 0 {
		return ""
	}
	return " (and " + usertext.Count(count, "more "+noun) + ")"
}
