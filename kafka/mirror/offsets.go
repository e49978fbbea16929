package mirror

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// Kafka's numbers for read_committed, and for the two ends of a log.
const (
	readCommitted   = 1
	latestTimestamp = -1
	oldestTimestamp = -2
)

// measure reads the ends of the feeds that no fetch has told of lately, so that the lag of a paused one is true.
func (w *Worker) measure(ctx context.Context) {
	feeds := w.pickFeeds(func(f *feed) bool { return f.leader.broker >= 0 && time.Since(f.endAt) >= w.engine.options.LookEvery/2 })
	if len(feeds) == 0 {
		return
	}
	began := time.Now()
	ends, _ := w.listOffsets(ctx, feeds, false) // The watcher reports a source that is down.
	w.mu.Lock()
	defer w.mu.Unlock()
	for f, end := range ends {
		if f.endAt.Before(began) {
			f.hearEnd(began, end)
		}
	}
}

// listOffsets asks the leaders side by side. The error says why some feeds are missing from the answer.
func (w *Worker) listOffsets(ctx context.Context, feeds []*feed, oldest bool) (map[*feed]int64, error) {
	byLeader := map[int32]map[kafka.TopicPartition]*feed{}
	w.mu.Lock()
	for _, f := range feeds {
		if broker := f.leader.broker; broker >= 0 {
			if byLeader[broker] == nil {
				byLeader[broker] = map[kafka.TopicPartition]*feed{}
			}
			byLeader[broker][f.TopicPartition] = f
		}
	}
	w.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var calls sync.WaitGroup
	var merging sync.Mutex
	offsets, failure := map[*feed]int64{}, error(kerr.LeaderNotAvailable)
	for broker, led := range byLeader {
		calls.Go(func() {
			response, err := offsetsRequest(led, oldest).RequestWith(ctx, w.source.broker(lane{broker: broker}))
			merging.Lock()
			defer merging.Unlock()
			if err == nil {
				err = takeOffsets(response, led, offsets)
			}
			if err != nil {
				failure = err
			}
		})
	}
	calls.Wait()
	return offsets, failure
}

func offsetsRequest(feeds map[kafka.TopicPartition]*feed, oldest bool) *kmsg.ListOffsetsRequest {
	topics := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for partition := range feeds {
		item := kmsg.NewListOffsetsRequestTopicPartition()
		if item.Partition, item.Timestamp = partition.Partition, latestTimestamp; oldest {
			item.Timestamp = oldestTimestamp
		}
		topics[partition.Topic] = append(topics[partition.Topic], item)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = readCommitted
	for name, partitions := range topics {
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: name, Partitions: partitions})
	}
	return request
}

func takeOffsets(response *kmsg.ListOffsetsResponse, feeds map[kafka.TopicPartition]*feed, offsets map[*feed]int64) (err error) {
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			f := feeds[kafka.TopicPartition{Topic: topic.Topic, Partition: answer.Partition}]
			if refusal := kerr.ErrorForCode(answer.ErrorCode); refusal != nil {
				err = errors.Join(err, refusal)
			} else if f != nil && answer.Offset >= 0 {
				offsets[f] = answer.Offset
			}
		}
	}
	return err
}
