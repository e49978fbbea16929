package replicas

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"kastellan/kafka/usertext"
)

// Standing is a move as a layout shows it.
type Standing struct {
	// Gone is set if the topic has been deleted.
	Gone bool
	// Each shift is in one of these. Untouched have their old replicas, and Diverted are neither ours nor as they were.
	Done, Moving, Untouched, Diverted []Shift
	// Doubtful is set if a partition that looks done has a new replica that isn't in sync. So does
	// one that was cancelled, to a broker that hasn't heard of it yet.
	Doubtful bool
}

// StandingOf sorts the shifts of a move.
func (l *Layout) StandingOf(move Move) (s Standing) {
	topic, exists := l.Topics[move.Topic]
	if !exists || topic.ID != move.TopicID {
		return Standing{Gone: true}
	}
	for _, shift := range move.Shifts {
		switch p := l.partition(move, shift); {
		case sameBrokers(p.Target, shift.To):
			s.Moving = append(s.Moving, shift)
		case p.Target == nil && sameBrokers(p.Replicas, shift.To):
			s.Done, s.Doubtful = append(s.Done, shift), s.Doubtful || len(without(shift.Added(), p.InSync)) > 0
		case p.Target == nil && sameBrokers(p.Replicas, shift.From):
			s.Untouched = append(s.Untouched, shift)
		default:
			s.Diverted = append(s.Diverted, shift)
		}
	}
	return s
}

// partition is empty if a broker that lags doesn't list it yet.
func (l *Layout) partition(move Move, shift Shift) Partition {
	if partitions := l.Topics[move.Topic].Partitions; int(shift.Partition) < len(partitions) {
		return partitions[shift.Partition]
	}
	return Partition{Leader: NoLeader}
}

// Reached reports whether every partition has the factor, also those that had no shift or were added since.
func (l *Layout) Reached(move Move) bool {
	s := l.StandingOf(move)
	return !s.Gone && len(s.Done) == len(move.Shifts) && !slices.ContainsFunc(l.Topics[move.Topic].Partitions, func(p Partition) bool {
		return p.Target == nil && len(p.Replicas) != move.Factor
	})
}

// MayCancel is false while only new replicas are in sync: going back would lose what only they have.
func (l *Layout) MayCancel(move Move, shift Shift) bool {
	return len(within(shift.From, l.partition(move, shift).InSync)) > 0
}

// Describe says how many replicas the partitions of a topic have.
func (l *Layout) Describe(topic string) string {
	counts, moving := map[int]int{}, 0
	for _, p := range l.Topics[topic].Partitions {
		if p.Target != nil {
			moving++
		} else {
			counts[len(p.Replicas)]++
		}
	}
	var parts []string
	for _, replicas := range slices.Backward(slices.Sorted(maps.Keys(counts))) {
		parts = append(parts, usertext.Count(counts[replicas], "partition")+" with "+usertext.Count(replicas, "replica"))
	}
	if moving > 0 {
		parts = append(parts, usertext.Count(moving, "partition")+" in another reassignment")
	}
	return "topic " + topic + " has " + strings.Join(parts, " and ")
}

// Progress is how far moves have got.
type Progress struct {
	Partitions, PartitionsDone int
	// Copies is how many replicas are added.
	Copies int
	// Bytes is what all copies will hold, at the partitions' present sizes. Neither figure counts unless Sized is set.
	Bytes, BytesCopied int64
	Sized              bool
	// Busiest is the most bytes that one broker has still to send, or to fetch.
	Busiest int64
	// Down are the brokers that copies wait for, and Offline counts the partitions that have no leader to copy from.
	Down    []int32
	Offline int
}

// ProgressOf measures moves, started or not.
func (l *Layout) ProgressOf(moves ...Move) Progress {
	progress := Progress{Sized: true}
	sends, fetches := map[int32]int64{}, map[int32]int64{}
	for _, move := range moves {
		standing := l.StandingOf(move)
		progress.Partitions += len(move.Shifts)
		progress.PartitionsDone += len(standing.Done)
		for i, shift := range slices.Concat(standing.Done, standing.Moving, standing.Untouched) {
			p, done := l.partition(move, shift), i < len(standing.Done)
			if !done && !l.Live(p.Leader) {
				progress.Offline++
			}
			size, sized := p.Size()
			for _, broker := range shift.Added() {
				copied, told := p.Sizes[broker]
				if copied = min(copied, size); done {
					copied = size
				} else if !l.Live(broker) && !slices.Contains(progress.Down, broker) {
					progress.Down = append(progress.Down, broker)
				}
				progress.Sized = progress.Sized && sized && (told || done || !slices.Contains(p.Replicas, broker))
				progress.Copies, progress.Bytes, progress.BytesCopied = progress.Copies+1, progress.Bytes+size, progress.BytesCopied+copied
				sends[p.Leader] += size - copied
				fetches[broker] += size - copied
				progress.Busiest = max(progress.Busiest, sends[p.Leader], fetches[broker])
			}
		}
	}
	return progress
}

// Takes is how long the rest takes at a rate, with no new writes.
func (p Progress) Takes(rate int64) (took time.Duration, known bool) {
	if !p.Sized || rate == Unthrottled {
		return 0, false
	}
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(p.Busiest/rate, century)) * time.Second, true
}

// Roughly says a time that is an estimate.
func Roughly(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "under a minute"
	case d < 100*time.Minute:
		return "about " + usertext.Count(int(d.Round(time.Minute).Minutes()), "minute")
	case d < 48*time.Hour:
		return "about " + usertext.Count(int(d.Round(time.Hour).Hours()), "hour")
	}
	return "about " + usertext.Count(int(d.Hours()/24+0.5), "day")
}

// stallAfter outlasts the pauses of a throttle, which lets a fetch through and then waits until the average is down.
const stallAfter = 2 * time.Minute

// Watch tells a move that is slow from one that gets nowhere. The zero value is ready.
type Watch struct {
	gainedAt time.Time
	done     int
	// least is the fewest bytes that have been left, since a partition last finished.
	least int64
}

// Stalled takes each measurement in turn. It says why the move doesn't advance, or is empty.
func (w *Watch) Stalled(p Progress, at time.Time) string {
	left := p.Bytes - p.BytesCopied
	switch {
	case !p.Sized:
		w.gainedAt, w.least = at, math.MaxInt64
	case w.gainedAt.IsZero() || p.PartitionsDone > w.done || left < w.least:
		w.gainedAt, w.least, w.done = at, left, p.PartitionsDone
	}
	switch idle := at.Sub(w.gainedAt); {
	case len(p.Down) > 0:
		return "it waits for " + Numbered("broker", p.Down) + " to come back"
	case p.Offline > 0:
		return "there is no leader to copy from for " + usertext.Count(p.Offline, "partition")
	case idle < stallAfter:
		return ""
	case left == 0:
		return fmt.Sprintf("no partition has finished for %s; Kafka waits for each replica that stays to be in sync", Roughly(idle))
	default:
		return fmt.Sprintf("what is left to copy hasn't shrunk for %s; the throttle may be lower than what producers write", Roughly(idle))
	}
}
