package mirror

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/batch"
)

func newAborts(listed []kmsg.FetchResponseTopicPartitionAbortedTransaction) batch.Aborts {
	aborted := make([]batch.Aborted, len(listed))
	for i, transaction := range listed {
		aborted[i] = batch.Aborted{ProducerID: transaction.ProducerID, FirstOffset: transaction.FirstOffset}
	}
	return batch.NewAborts(aborted)
}
