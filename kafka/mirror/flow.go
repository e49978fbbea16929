package mirror

import (
	"bytes"
	"math"
	"slices"
	"time"

	"kastellan/kafka/batch"
	"kastellan/kafka/ledger"
)

// flow is feeds and sinks that share a producer, and so rewind together: one partition and its copy
// by identity, and a bundle of partitions and the whole copy by key.
type flow struct {
	destination   string
	destinationID topicID
	byKey         bool
	// bundle is 0 by identity.
	bundle int32
	feeds  []*feed
	// sinks has every partition by key, and else the one.
	sinks    []*sink
	producer batch.Producer
	// inherited is set once checkpoints have been read. The producer that they gave is good only for the topic inheritedFor.
	inherited    bool
	inheritedFor topicID
	// batchLimit is the topic's max.message.bytes, and provenLimit a lower one that refusals have shown, or 0.
	batchLimit, provenLimit int
	// rewinding is set while a rewind waits for the answers to what is in flight.
	rewinding bool
	// generation changes whenever a cut that is running would be wrong.
	generation int
	// failing counts its sinks that are in trouble.
	failing int
	// narrowed is set if a sink may have mostRecords.
	narrowed bool
}

// sink is a partition of the destination.
type sink struct {
	flow      *flow
	partition int32
	// sender is nil while the partition has no leader. via has what is in flight.
	sender, via *sender
	// parcels are in order. The first `sent` have been sent, and inFlight of them have no answer yet.
	parcels        []*parcel
	sent, inFlight int
	// failed is set from a bad answer until all the answers are in.
	failed   bool
	sequence int32
	// knownUntil is how long the broker surely knows the producer.
	knownUntil time.Time
	trouble    trouble
	// mostRecords narrows a refusal down to one record, or is 0.
	mostRecords int32
	// end is the offset after its last batch, and is kept only where the copy has no id.
	end int64
}

// parcel is a batch on its way to a sink.
type parcel struct {
	batch     batch.Batch
	partition int32
	shares    []share
	forwarded bool
	// runs has the source offsets of a batch that was made anew for a stream with a ledger, and base is where the destination put it.
	runs []ledger.Run
	base int64
	// haul is the memory that the batch lies in.
	haul *haul

	producer      batch.Producer
	sequence      int32
	stamped, done bool
	failure       *failure
}

// share says that a parcel holds a round's records for its sink up to a point.
type share struct {
	round   *round
	upTo    point
	records int32
}

// haul is memory that is freed when the last parcel in it is.
type haul struct {
	bytes   int64
	parcels int
	parked  bool
}

func (fl *flow) limit() int {
	if fl.provenLimit > 0 {
		return min(fl.batchLimit, fl.provenLimit)
	}
	return fl.batchLimit
}

// partitions is the number to hash keys by, or 0 by identity.
func (fl *flow) partitions() int32 {
	if !fl.byKey {
		return 0
	}
	return int32(len(fl.sinks)) //nolint:gosec // Kafka counts partitions in 32 bits.
}

func (fl *flow) sinkOf(partition int32) *sink {
	if fl.byKey {
		return fl.sinks[partition]
	}
	return fl.sinks[0]
}

// enqueue gives a parcel its sequence. The caller holds mu, as for all below.
func (w *Worker) enqueue(fl *flow, p *parcel, in *haul) {
	s := fl.sinkOf(p.partition)
	p.producer, p.sequence = fl.producer, s.sequence
	s.sequence = (s.sequence + p.batch.Count()) & math.MaxInt32
	s.parcels = append(s.parcels, p)
	w.tally.queue(fl.destination, p)
	for _, share := range p.shares {
		share.round.pending++
	}
	if !p.forwarded {
		in = &haul{bytes: int64(len(p.batch))}
	}
	w.lodge(p, in)
	if s.trouble.active() || s.sender == nil {
		w.park(p)
	}
	s.wake()
}

func (w *Worker) lodge(p *parcel, in *haul) {
	if p.haul, in.parcels = in, in.parcels+1; in.parcels == 1 {
		w.hold(in.bytes)
	}
}

func (w *Worker) release(p *parcel) {
	if p.haul.parcels--; p.haul.parcels == 0 {
		w.hold(-p.haul.bytes)
		if p.haul.parked {
			w.parked -= p.haul.bytes
		}
	}
}

// park copies a parcel that may wait long out of its fetch, whose memory other partitions need. It is not in flight.
func (w *Worker) park(p *parcel) {
	if p.haul.parked {
		return
	}
	w.release(p)
	p.batch = bytes.Clone(p.batch)
	w.lodge(p, &haul{bytes: int64(len(p.batch)), parked: true})
	w.parked += p.haul.bytes
}

// rewind drops what isn't acknowledged, and has the feeds read it again under a new epoch.
func (w *Worker) rewind(fl *flow) {
	fl.rewinding = true
	fl.generation++
	w.finishRewind(fl)
}

func (w *Worker) finishRewind(fl *flow) {
	if !fl.rewinding || slices.ContainsFunc(fl.sinks, func(s *sink) bool { return s.inFlight > 0 }) {
		return
	}
	for _, s := range fl.sinks {
		for _, p := range s.parcels {
			w.release(p)
		}
		s.parcels, s.sent, s.failed, s.sequence, s.knownUntil = nil, 0, false, 0, time.Time{}
	}
	for _, f := range fl.feeds {
		f.rewind(fl.partitions())
	}
	fl.rewinding, fl.producer = false, nextEpoch(fl.producer)
	w.loadSoon.ring()
	w.commitSoon.ring()
	w.wakeFetchers()
}

func (s *sink) wake() {
	if s.sender != nil {
		s.sender.soon.ring()
	}
}
