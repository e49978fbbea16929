package mirror

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// failure is a bad answer to a parcel. With no refusal, there was no answer.
type failure struct {
	refusal *kerr.Error
	words   string
}

// answered takes answers in any order. The caller holds mu, as for all in this file.
func (w *Worker) answered(s *sink, p *parcel, failure *failure, now time.Time) {
	s.inFlight--
	if failure == nil {
		p.done = true
	} else {
		p.failure, s.failed = failure, true
	}
	for s.sent > 0 && s.parcels[0].done {
		w.acknowledge(s, s.parcels[0], now)
		s.parcels[0] = nil
		s.parcels, s.sent = s.parcels[1:], s.sent-1
	}
	// Those behind a parcel that failed are refused for their sequence, so only the first failure says anything.
	if s.failed && s.inFlight == 0 {
		first := s.parcels[0]
		for _, again := range s.parcels[:s.sent] {
			again.done = false
		}
		s.sent, s.failed = 0, false
		if !s.flow.rewinding {
			w.recover(s, first, now)
		}
	}
	w.finishRewind(s.flow)
	s.wake()
}

func (w *Worker) acknowledge(s *sink, p *parcel, now time.Time) {
	w.release(p)
	w.endTrouble(s)
	w.watchEnd(s, p)
	if s.knownUntil = now.Add(ackedWithin); p.batch.MaxTimestamp() < now.Add(-datedWithin).UnixMilli() {
		s.knownUntil = now
	}
	if s.mostRecords *= 2; s.mostRecords > 1<<16 {
		s.mostRecords = 0
	}
	if p.forwarded {
		w.forwarded++
	} else {
		w.reencoded++
	}
	if w.keepsLedger() {
		w.enter(p)
	}
	records, bytes := int64(p.batch.Count()), int64(len(p.batch))
	w.traffic.Records, w.traffic.Bytes = w.traffic.Records+records, w.traffic.Bytes+bytes
	for _, share := range p.shares {
		r, f := share.round, share.round.feed
		f.traffic.Records += int64(share.records)
		f.traffic.Bytes += bytes * int64(share.records) / records
		if r.pending--; s.flow.byKey {
			r.acked.raise(s.partition, share.upTo.offset)
		} else {
			f.position = share.upTo
		}
		rounds := len(f.rounds)
		if f.advance(); len(f.rounds) < rounds {
			w.wakeFetchers()
		}
	}
}

func (w *Worker) endTrouble(s *sink) {
	if s.trouble.active() {
		s.trouble = trouble{}
		s.flow.failing--
	}
}

// recover decides what follows from the failure of a sink's first parcel.
func (w *Worker) recover(s *sink, p *parcel, now time.Time) {
	fl := s.flow
	switch p.failure.refusal {
	case nil:
		w.postpone(s, now, p.failure.words)
		return
	case kerr.MessageTooLarge, kerr.RecordListTooLarge:
		w.tooLarge(s, p)
	case kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.CorruptMessage, kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat:
		w.refused(s, p)
	case kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed:
		for _, share := range p.shares {
			f := share.round.feed
			w.haltAt(f, kafka.HaltNotAuthorized, f.position.offset, fmt.Sprintf("%s may not write to topic %s", w.destination.login(), fl.destination))
		}
	case kerr.InvalidProducerEpoch, kerr.ProducerFenced, kerr.InvalidProducerIDMapping:
		// Another worker has the partition. If that is so, the group refuses the commit of a new producer.
		fl.producer = noProducer
	case kerr.OutOfOrderSequenceNumber:
		w.incidents.add(kafka.TopicPartition{}, fmt.Sprintf("partition %d of %s has lost track of what the stream wrote; if the destination "+
			"had an unclean leader election, it may have lost records that it had acknowledged", s.partition, fl.destination))
	case kerr.UnknownProducerID:
		// Retention has removed all that the producer wrote.
	default:
		w.postpone(s, now, "the destination answers: "+p.failure.words)
		return
	}
	w.endTrouble(s)
	w.rewind(fl)
}

// postpone sends the same bytes again later, which the broker recognises if it has them. It gives them up only
// if they take the memory that other partitions need.
func (w *Worker) postpone(s *sink, now time.Time, words string) {
	if !s.trouble.active() {
		s.flow.failing++
	}
	s.trouble.fail(now, words)
	for _, p := range s.parcels {
		w.park(p)
	}
	if !s.trouble.lasting(now) {
		w.destination.lookSoon.ring()
		return
	}
	w.incidents.add(kafka.TopicPartition{}, words)
	if w.parked > mostParked {
		w.rewind(s.flow)
	}
}

func (w *Worker) tooLarge(s *sink, p *parcel) {
	if p.batch.Count() > 1 {
		s.flow.provenLimit = len(p.batch) / 2
		return
	}
	f, offset := p.shares[0].round.feed, p.shares[0].upTo.offset-1
	w.haltAt(f, kafka.HaltTooLarge, offset, fmt.Sprintf("the record at offset %d takes %s, which is more than topic %s allows on the destination; "+
		"raise its max.message.bytes", offset, usertext.Bytes(int64(len(p.batch))), s.flow.destination))
}

// refused halves the batch until it is one record, so that all before that is copied and only its partition halts.
func (w *Worker) refused(s *sink, p *parcel) {
	if err := p.batch.Verify(); err != nil && p.forwarded {
		w.haltCorrupt(p.shares[0].round.feed, p.shares[0].upTo.offset-int64(p.batch.Count()), err)
		return
	}
	if s.mostRecords = p.batch.Count() / 2; s.mostRecords > 0 {
		s.flow.narrowed = true
		return
	}
	f, offset := p.shares[0].round.feed, p.shares[0].upTo.offset-1
	words := fmt.Sprintf("the destination refuses the record at offset %d: %s", offset, p.failure.words)
	if p.failure.refusal == kerr.UnsupportedForMessageFormat {
		words += "; a copy needs a message.format.version of 0.11.0 or later"
	}
	w.haltAt(f, kafka.HaltRefused, offset, words)
}
