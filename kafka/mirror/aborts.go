package mirror

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/batch"
)

// aborts follows the aborted transactions through a fetch. The broker sends their batches, and lists where each began.
type aborts struct {
	coming []kmsg.FetchResponseTopicPartitionAbortedTransaction
	// open has the producers between the start of such a transaction and its marker.
	open map[int64]bool
}

func newAborts(listed []kmsg.FetchResponseTopicPartitionAbortedTransaction) aborts {
	if len(listed) == 0 {
		return aborts{}
	}
	slices.SortFunc(listed, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return aborts{coming: listed, open: map[int64]bool{}}
}

// skips takes the batches in order, and reports whether one is a marker or was aborted.
func (a *aborts) skips(b batch.Batch) bool {
	for len(a.coming) > 0 && a.coming[0].FirstOffset < b.NextOffset() {
		a.open[a.coming[0].ProducerID], a.coming = true, a.coming[1:]
	}
	if b.Aborts() {
		delete(a.open, b.ProducerID())
	}
	return b.Control() || b.Transactional() && a.open[b.ProducerID()]
}
