package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Readiness is the live facts that a cut-over depends on.
type Readiness struct {
	Stream    kafka.Stream
	Mode      kafka.RunMode
	CheckedAt time.Time
	// SourceProblem and DestinationProblem say why a cluster couldn't be read.
	SourceProblem, DestinationProblem string
	// Partitions are those of the source, sorted.
	Partitions []Backlog
	// Refusals say why topics can't be copied. Unjoined are the other topics that aren't copied yet.
	Refusals, Unjoined []string
	// Silent are the workers that couldn't acknowledge a stop now.
	Silent []string
	// Committed has what each group has committed on the source, in the stream's topics.
	Committed map[string]map[kafka.TopicPartition]int64
	// Reading are the groups that have committed since an earlier look.
	Reading []string
	Groups  []kafka.CarriedGroup
	// GroupsAreNewer is set if they are from a round that began after Partitions were read.
	GroupsAreNewer bool
	// WorkersProblem is what the stream waits for, or empty.
	WorkersProblem string
	// Intruded are the copies that have grown since an earlier look, though no stream had anything to write there.
	Intruded []string
	// Access is nil if it wasn't looked at.
	Access *Access
	// Schemas is nil if they weren't looked at, if the source has no Schema Registry, or if both clusters have the same.
	Schemas *SchemaIDs
}

// Backlog is how far a partition of the source is from being drained.
type Backlog struct {
	kafka.TopicPartition
	TopicID string
	// Checkpoint is where the stream would go on. End is where the committed records end, and Written where all do.
	Oldest, Checkpoint, End, Written int64
	// Growing is set if it has had records since an earlier look.
	Growing, Paused bool
	// Halt is why it is halted, or empty.
	Halt string
}

// Since marks what has moved on the source.
func (r *Readiness) Since(earlier Readiness) {
	if r.SourceProblem != "" || earlier.SourceProblem != "" {
		return
	}
	before := map[kafka.TopicPartition]Backlog{}
	for _, p := range earlier.Partitions {
		before[p.TopicPartition] = p
	}
	for i, p := range r.Partitions {
		was := before[p.TopicPartition]
		r.Partitions[i].Growing = p.Written != was.Written || p.TopicID != was.TopicID
	}
	for _, group := range r.Stream.Groups {
		for partition, offset := range r.Committed[group] {
			if was, had := earlier.Committed[group][partition]; !had || was != offset {
				r.Reading = append(r.Reading, group)
				break
			}
		}
	}
}

// IdleSince lists the topics of which the stream has had nothing to copy since an earlier look. It comes after Since.
func (r Readiness) IdleSince(earlier Readiness) []string {
	idle := map[string]bool{}
	for _, p := range earlier.Partitions {
		idle[p.Topic] = r.SourceProblem == ""
	}
	for _, p := range slices.Concat(earlier.Partitions, r.Partitions) {
		idle[p.Topic] = idle[p.Topic] && p.Checkpoint >= p.Written
	}
	for _, p := range r.Partitions {
		idle[p.Topic] = idle[p.Topic] && !p.Growing
	}
	maps.DeleteFunc(idle, func(_ string, is bool) bool { return !is })
	return slices.Sorted(maps.Keys(idle))
}

// Lag counts the offsets that aren't copied and checkpointed.
func (r Readiness) Lag() (lag int64) {
	for _, p := range r.Partitions {
		lag += max(0, p.End-p.Checkpoint)
	}
	return lag
}

// ConcernKind says what a concern asks of people.
type ConcernKind string

// Trouble must be put right. Traffic ends when the source's clients are stopped. A Doubt couldn't be checked, and a Caveat is only good to know.
const (
	Trouble ConcernKind = "trouble"
	Doubt   ConcernKind = "doubt"
	Traffic ConcernKind = "traffic"
	Caveat  ConcernKind = "caveat"
)

// Concern is something that stands between a stream and a clean cut-over.
type Concern struct {
	Kind ConcernKind `json:"kind"`
	// Holds is set if a cut-over waits for it.
	Holds   bool   `json:"holds"`
	Message string `json:"message"`
}

// Concerns are sorted by kind, the worst first.
type Concerns []Concern

func (cs *Concerns) hold(kind ConcernKind, format string, args ...any) {
	*cs = append(*cs, Concern{kind, true, fmt.Sprintf(format, args...)})
}

func (cs *Concerns) mention(kind ConcernKind, format string, args ...any) {
	*cs = append(*cs, Concern{kind, false, fmt.Sprintf(format, args...)})
}

// Holding has the messages of those that a cut-over waits for.
func (cs Concerns) Holding() (messages []string) {
	for _, c := range cs {
		if c.Holds {
			messages = append(messages, c.Message)
		}
	}
	return messages
}

// ReadinessVerdict sums the concerns up.
type ReadinessVerdict string

// A stream is ReadyOnceQuiet if all that is left is to stop the source's clients.
const (
	NotReady       ReadinessVerdict = "not-ready"
	Unsure         ReadinessVerdict = "unknown"
	ReadyOnceQuiet ReadinessVerdict = "ready-once-quiet"
	Ready          ReadinessVerdict = "ready"
)

// Verdict goes by the worst.
func (cs Concerns) Verdict() ReadinessVerdict {
	if len(cs) == 0 {
		return Ready
	}
	return map[ConcernKind]ReadinessVerdict{Trouble: NotReady, Doubt: Unsure, Traffic: ReadyOnceQuiet, Caveat: Ready}[cs[0].Kind]
}

// Concerns judges the facts.
func (r Readiness) Concerns() Concerns {
	var cs Concerns
	if r.SourceProblem != "" {
		cs.hold(Trouble, "the source can't be read: %s", r.SourceProblem)
	}
	if r.DestinationProblem != "" {
		cs.hold(Trouble, "the destination can't be read: %s", r.DestinationProblem)
	}
	if r.Mode != kafka.ModeRunning {
		cs.mention(Trouble, "the stream is %s, so it can't be drained; resume it first", r.Mode)
	}
	if len(r.Silent) > 0 {
		cs.hold(Trouble, "no stop can be acknowledged by %s; bring each back or, once it is shut down, have an admin forget it on the Workers page", usertext.JoinSome(r.Silent, 5))
	}
	r.judgeTopics(&cs)
	r.judgePartitions(&cs)
	if len(r.Intruded) > 0 {
		cs.hold(Trouble, "something other than the stream is writing to %s on %s, and a stream back would leave those records out; stop it until the cut-over is applied",
			usertext.JoinSome(r.Intruded, 5), r.Stream.Destination)
	}
	if r.SourceProblem == "" && r.DestinationProblem == "" {
		r.judgeGroups(&cs)
	}
	if r.Access != nil {
		r.Access.judge(&cs, r.Stream)
	}
	if r.Schemas != nil {
		r.Schemas.judge(&cs, r.Stream)
	}
	order := []ConcernKind{Trouble, Doubt, Traffic, Caveat}
	slices.SortStableFunc(cs, func(a, b Concern) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	return cs
}

func (r Readiness) judgeTopics(cs *Concerns) {
	const most = 3
	for _, refusal := range r.Refusals[:min(most, len(r.Refusals))] {
		cs.hold(Trouble, "%s", refusal)
	}
	if more := len(r.Refusals) - most; more > 0 {
		cs.hold(Trouble, "%s can't be copied either", usertext.Count(more, "more topic"))
	}
	if len(r.Unjoined) > 0 {
		cs.hold(Trouble, "the stream doesn't copy %s yet", usertext.JoinSome(r.Unjoined, 5))
	}
}

func (r Readiness) judgePartitions(cs *Concerns) {
	var halted, paused, growing, open, shrunk places
	var why string
	for _, p := range r.Partitions {
		if p.Halt != "" && why == "" {
			why = p.Halt
		}
		halted.addIf(p.Halt != "", p.TopicPartition)
		paused.addIf(p.Paused && p.Checkpoint < p.Written, p.TopicPartition)
		growing.addIf(p.Growing, p.TopicPartition)
		open.addIf(p.End < p.Written && !p.Growing, p.TopicPartition)
		shrunk.addIf(p.Checkpoint > p.Written && p.Halt == "", p.TopicPartition)
	}
	if len(halted) > 0 {
		cs.hold(Trouble, "the stream is halted in %s: %s", halted, why)
	}
	if len(paused) > 0 {
		cs.hold(Trouble, "the stream is paused in %s, with records left to copy; resume that", paused)
	}
	if len(shrunk) > 0 {
		cs.hold(Trouble, "the stream's checkpoint is past the end of %s", shrunk)
	}
	if len(growing) > 0 {
		cs.hold(Traffic, "producers are still writing to %s on %s", growing, r.Stream.Source)
	}
	if len(open) > 0 {
		cs.hold(Traffic, "a transaction is open in %s on %s; it must be committed or aborted, or time out", open, r.Stream.Source)
	}
	if lag := r.Lag(); lag > 0 {
		cs.hold(Traffic, "the stream has %s left to copy", usertext.Count(int(lag), "record"))
	}
}

// places are partitions, to be named in a sentence.
type places []string

func (ps *places) addIf(holds bool, p kafka.TopicPartition) {
	if holds {
		*ps = append(*ps, fmt.Sprintf("%s:%d", p.Topic, p.Partition))
	}
}

func (ps places) String() string {
	if len(ps) == 1 {
		return "partition " + ps[0]
	}
	return "partitions " + usertext.JoinSome(ps, 3)
}
