package mirror

import (
	"crypto/sha256"
	"fmt"
	"math"
	"time"

	"kastellan/kafka"
)

// halt stops one feed. Its methods take nil for none.
type halt struct {
	kafka.Halt
	words string
	// at is the offset that can't be copied. All before it still is. It is NoOffset if nothing can be.
	at int64
	// retryAt is zero if only a person can end it.
	retryAt time.Time
}

// barrier is the offset before which a feed must stop. A retry takes only the record that failed.
func (h *halt) barrier(now time.Time) int64 {
	switch {
	case h == nil:
		return math.MaxInt64
	case h.retryAt.IsZero() || now.Before(h.retryAt):
		return h.at
	case h.at == kafka.NoOffset:
		return math.MaxInt64
	}
	return h.at + 1
}

func (h *halt) passedBy(position int64) bool {
	return h != nil && !h.retryAt.IsZero() && h.at != kafka.NoOffset && position > h.at
}

func (h *halt) is(cause kafka.HaltCause) bool { return h != nil && h.Cause == cause }

func (h *halt) needsPerson() bool { return h != nil && h.retryAt.IsZero() }

func (h *halt) retryNow(cause kafka.HaltCause) {
	if h.is(cause) {
		h.retryAt = time.Now()
	}
}

// setHalt takes the facts that tell the halt from any other. The caller holds mu, as for all below.
func (w *Worker) setHalt(f *feed, h *halt, facts string) {
	h.Key = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s", h.Cause, f.sourceID, facts)))
	if f.halt == nil || f.halt.Key != h.Key || !h.needsPerson() {
		w.incidents.add(f.TopicPartition, h.words)
	}
	f.halt = h
}

// haltAt is for what someone can put right on a cluster, after which the feed goes on by itself.
func (w *Worker) haltAt(f *feed, cause kafka.HaltCause, offset int64, words string) {
	if !f.halt.needsPerson() {
		h := &halt{Halt: kafka.Halt{Cause: cause}, words: words, at: offset, retryAt: time.Now().Add(w.engine.options.RetryEvery)}
		w.setHalt(f, h, fmt.Sprint(offset))
	}
}

func (w *Worker) haltCorrupt(f *feed, offset int64, err error) {
	w.haltAt(f, kafka.HaltCorrupt, offset, fmt.Sprintf("the source's batch at offset %d can't be read: %v", offset, err))
}

// haltUnreadable ends with the next fetch that works.
func (w *Worker) haltUnreadable(f *feed) {
	if f.halt.barrier(time.Now()) != kafka.NoOffset {
		w.haltAt(f, kafka.HaltNotAuthorized, kafka.NoOffset, fmt.Sprintf("%s may not read topic %s", w.source.login(), f.Topic))
	}
}

func (w *Worker) haltForPerson(f *feed, cause kafka.HaltCause, facts, words string, choices ...kafka.ResetTo) {
	w.setHalt(f, &halt{Halt: kafka.Halt{Cause: cause, Choices: choices}, words: words, at: kafka.NoOffset}, facts)
	w.loadSoon.ring()
}

func (w *Worker) haltOutOfRange(f *feed) {
	words := fmt.Sprintf("the source doesn't have offset %d, which is the next to copy: retention or a deletion removed it first, "+
		"or the log lost its end", f.next.offset)
	w.haltForPerson(f, kafka.HaltOutOfRange, fmt.Sprint(f.next.offset), words, kafka.FromOldest, kafka.FromEnd)
}

func (w *Worker) haltWithoutCheckpoint(f *feed) {
	words := fmt.Sprintf("group %s has lost the partition's checkpoint: the group or the topic was deleted, or the stream was stopped "+
		"for longer than the source's offsets.retention.minutes", w.job.Stream.GroupID)
	if int(f.Partition) >= w.orders.routes[f.Topic].Checkpointed {
		words = fmt.Sprintf("group %s has no offset for the partition, and the stream has start: none", w.job.Stream.GroupID)
	}
	w.haltForPerson(f, kafka.HaltCheckpointLost, "", words, kafka.FromOldest, kafka.FromEnd)
}

// checkTopics halts a feed whose position speaks of a topic that has been replaced. It lifts that
// again if the news came from a broker that was behind.
func (w *Worker) checkTopics(f *feed, source, target topic) {
	if !f.loaded || !source.has(0) {
		return
	}
	if f.sourceID == (topicID{}) {
		f.sourceID = source.id
	}
	if f.destinationID == (topicID{}) && f.destination == f.flow.destination {
		f.destinationID = target.id
	}
	switch {
	case source.id.replaces(f.sourceID):
		if !f.halt.is(kafka.HaltSourceReplaced) {
			// Kafka deleted the checkpoint with the topic. Saving it again keeps the halt over a restart.
			f.saved.point = at(kafka.NoOffset)
		}
		words := fmt.Sprintf("topic %s was deleted and created again on the source, so the checkpoint is that of a topic that is gone", f.Topic)
		w.haltForPerson(f, kafka.HaltSourceReplaced, source.id.String(), words, kafka.FromOldest, kafka.FromEnd)
	case target.id.replaces(f.destinationID), f.destination != f.flow.destination && target.has(0):
		words := fmt.Sprintf("topic %s was deleted and created again on the destination, so it lacks what was copied before", f.destination)
		if f.destination != f.flow.destination {
			words = fmt.Sprintf("the stream now writes topic %s, which lacks what was copied to %s before", f.flow.destination, f.destination)
		}
		w.haltForPerson(f, kafka.HaltDestinationReplaced, fmt.Sprint(f.destinationID, target.id, f.destination, " ", f.flow.destination), words,
			kafka.FromOldest, kafka.FromCheckpoint)
	case f.halt.is(kafka.HaltSourceReplaced), f.halt.is(kafka.HaltDestinationReplaced) && target.has(0):
		f.halt = nil
	}
}
