package mirror

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

const (
	// mostInFlight is how many of a producer's batches a broker can recognise when they come again.
	mostInFlight = 5
	// requestSize is where a request stops taking more batches.
	requestSize = 2 << 20
	// replicationTimeout is how long a leader may wait for its followers.
	replicationTimeout = 10 * time.Second
	// A broker forgets a producer a day after the time in its last batch, or sooner if it is told to. It would then
	// take a later batch although it had refused an earlier one, so a batch goes alone unless both of these hold.
	ackedWithin = time.Minute
	datedWithin = 23 * time.Hour
)

// sender writes the sinks of one lane, with several requests in flight.
type sender struct {
	*Worker
	lane lane
	soon alarm
	// These are guarded by mu.
	sinks    []*sink
	inFlight int
	turn     int
	// taken has the partitions in the request that is being made, since by key several flows write each.
	taken map[kafka.TopicPartition]bool
}

// shipment is a parcel in a request.
type shipment struct {
	*parcel
	sink    *sink
	topicID topicID
}

// senderOf starts the sender if it is new. The caller holds mu.
func (w *Worker) senderOf(at lane) *sender {
	s := w.senders[at]
	if s == nil {
		s = &sender{Worker: w, lane: at, soon: newAlarm(), taken: map[kafka.TopicPartition]bool{}}
		w.senders[at] = s
		w.running.Go(func() { s.run(w.life) })
	}
	return s
}

func (s *sender) run(ctx context.Context) {
	for ctx.Err() == nil {
		shipments, wait := s.pick()
		if len(shipments) == 0 {
			s.soon.wait(ctx, wait)
			continue
		}
		request := newProduce(shipments)
		s.running.Go(func() { s.send(ctx, request, shipments) })
		// Concurrent calls have no set order, so the next waits until this one has its place on the connection.
		<-request.placed
	}
}

// pick takes the next parcel of each sink, since a request can hold only one batch of a partition.
func (s *sender) pick() (shipments []shipment, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, size := time.Now(), 0
	wait = time.Minute
	if s.inFlight == mostInFlight {
		return nil, wait
	}
	clear(s.taken)
	passedOver := -1
	for range s.sinks {
		s.turn = (s.turn + 1) % len(s.sinks)
		sink := s.sinks[s.turn]
		if !sink.maySend(s, now) {
			continue
		}
		if now.Before(sink.trouble.retryAt) {
			wait = min(wait, sink.trouble.retryAt.Sub(now))
			continue
		}
		if sink.flow.byKey {
			partition := kafka.TopicPartition{Topic: sink.flow.destination, Partition: sink.partition}
			if s.taken[partition] {
				if passedOver < 0 {
					passedOver = s.turn
				}
				continue
			}
			s.taken[partition] = true
		}
		p := sink.parcels[sink.sent]
		sink.sent, sink.inFlight, sink.via = sink.sent+1, sink.inFlight+1, s
		shipments = append(shipments, shipment{p, sink, sink.flow.destinationID})
		if size += len(p.batch); size >= requestSize {
			break
		}
	}
	if passedOver >= 0 {
		s.turn = passedOver - 1
	}
	s.inFlight += min(len(shipments), 1)
	return shipments, wait
}

func (s *sink) maySend(by *sender, now time.Time) bool {
	if s.sent == len(s.parcels) || s.failed || s.flow.rewinding {
		return false
	}
	return s.sent == 0 || s.sent < mostInFlight && s.via == by && !s.trouble.active() && now.Before(s.knownUntil)
}

// produce is a request that tells when the client has encoded it, which it does just before writing.
type produce struct {
	*kmsg.ProduceRequest
	size   int
	placed alarm
}

func (p *produce) AppendTo(buffer []byte) []byte {
	p.placed.ring()
	return p.ProduceRequest.AppendTo(slices.Grow(buffer, p.size))
}

func newProduce(shipments []shipment) *produce {
	request := &produce{ProduceRequest: kmsg.NewPtrProduceRequest(), placed: newAlarm()}
	request.Acks, request.TimeoutMillis = -1, int32(replicationTimeout/time.Millisecond)
	places := map[string]int{}
	for _, s := range shipments {
		if !s.stamped {
			s.batch.Stamp(s.producer, s.sequence)
			s.stamped = true
		}
		name := s.sink.flow.destination
		place, listed := places[name]
		if !listed {
			place, places[name] = len(request.Topics), len(request.Topics)
			request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: name, TopicID: s.topicID})
			request.size += len(name) + 32
		}
		topic := &request.Topics[place]
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: s.partition, Records: s.batch})
		request.size += len(s.batch) + 16
	}
	return request
}

func (s *sender) send(ctx context.Context, request *produce, shipments []shipment) {
	began := time.Now()
	answer, err := s.destination.broker(s.lane).Request(ctx, request)
	request.placed.ring()
	now := time.Now()
	missing := &failure{words: "the destination's answer left the partition out"}
	var outcomes map[address]outcome
	if response, ok := answer.(*kmsg.ProduceResponse); err == nil && ok {
		outcomes = outcomesIn(response)
	} else if err != nil {
		missing.words = s.destination.explain(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight--
	s.soon.ring()
	for _, shipment := range shipments {
		name := shipment.sink.flow.destination
		got, answered := outcomes[addressIn(name, shipment.topicID, shipment.partition)]
		if !answered {
			got, answered = outcomes[addressIn(name, topicID{}, shipment.partition)]
		}
		if !answered {
			got.failure = missing
		}
		if took := now.Sub(began); got.failure == nil && (s.roundTrip == 0 || took < s.roundTrip) {
			s.roundTrip = took
		}
		shipment.base = got.base
		s.answered(shipment.sink, shipment.parcel, got.failure, now)
	}
}

// outcome has no failure for a batch that was written. base is then the offset of its first record, or negative if the broker doesn't know.
type outcome struct {
	failure *failure
	base    int64
}

func outcomesIn(response *kmsg.ProduceResponse) map[address]outcome {
	outcomes := map[address]outcome{}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			var f *failure
			if refusal := kerr.TypedErrorForCode(answer.ErrorCode); refusal != nil && refusal != kerr.DuplicateSequenceNumber {
				message := answer.ErrorMessage
				if len(answer.ErrorRecords) > 0 && answer.ErrorRecords[0].ErrorMessage != nil {
					message = answer.ErrorRecords[0].ErrorMessage
				}
				f = &failure{refusal: refusal, words: describe(refusal, message)}
			}
			outcomes[addressIn(topic.Topic, topic.TopicID, answer.Partition)] = outcome{f, answer.BaseOffset}
		}
	}
	return outcomes
}
