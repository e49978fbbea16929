package mirror

import (
	"context"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/batch"
)

// nextEpoch gives the producer that comes after one, which fences it.
func nextEpoch(producer batch.Producer) batch.Producer {
	if producer == noProducer || producer.Epoch >= math.MaxInt16-1 {
		return noProducer
	}
	return batch.Producer{ID: producer.ID, Epoch: producer.Epoch + 1}
}

// inherit follows the producer of the flow's last owner, from the first checkpoints that are read. The caller holds mu.
func (fl *flow) inherit() {
	if fl.inherited {
		return
	}
	fl.inherited = true
	last := checkpoint{producer: noProducer}
	for _, f := range fl.feeds {
		// By identity, all partitions can have one id, which bundles must never share.
		usable := f.saved.bundled == fl.byKey && f.saved.destinationID != topicID{} && f.saved.producer != noProducer
		if usable && (last.producer == noProducer || f.saved.producer.ID == last.producer.ID && f.saved.producer.Epoch > last.producer.Epoch) {
			last = f.saved
		}
	}
	fl.producer, fl.inheritedFor = nextEpoch(last.producer), last.destinationID
	fl.checkInheritance()
}

// checkInheritance drops a producer that may be of another cluster, once the copy's id is known. Nothing is sent before that.
func (fl *flow) checkInheritance() {
	if len(fl.sinks) == 0 || fl.inheritedFor == (topicID{}) {
		return
	}
	if fl.inheritedFor != fl.destinationID {
		fl.producer = noProducer
	}
	fl.inheritedFor = topicID{}
}

// loadProducers gets new ids for the flows that lack one. Sequences run by partition, so flows can
// share an id unless they write the same topic by key.
func (w *Worker) loadProducers(ctx context.Context) {
	for bundle := range int32(bundles) {
		if !w.loadProducer(ctx, bundle) {
			return
		}
	}
}

func (w *Worker) loadProducer(ctx context.Context, bundle int32) (ok bool) {
	lacks := func(f *feed) bool {
		return f.loaded && f.obstacle == "" && !f.halt.needsPerson() && f.flow.producer == noProducer && !f.flow.rewinding
	}
	needs := func(f *feed) bool { return f.flow.bundle == bundle && lacks(f) }
	feeds := w.pickFeeds(needs)
	if len(feeds) == 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionTimeoutMillis = -1
	response, err := request.RequestWith(ctx, w.destination.clients[0])
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		feeds = append(feeds, w.pickFeeds(func(f *feed) bool { return f.flow.bundle > bundle && lacks(f) })...)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if errors.Is(err, kerr.ClusterAuthorizationFailed) {
		w.loadFailed(feeds, w.destination.login()+" may not write to any topic; before Kafka 2.8 it also needs idempotentwrite on the cluster")
		return false
	} else if err != nil {
		w.loadFailed(feeds, w.destination.explain(err))
		return false
	}
	for _, f := range feeds {
		if f.trouble = (trouble{}); needs(f) {
			f.flow.producer = batch.Producer{ID: response.ProducerID, Epoch: response.ProducerEpoch}
		}
	}
	w.commitSoon.ring()
	w.wakeFetchers()
	return true
}
