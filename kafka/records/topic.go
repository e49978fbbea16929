package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/batch"
	"kastellan/kafka/conn"
)

// Topic is a topic that is open for one goroutine.
type Topic struct {
	Name, ClusterID string
	Internal        bool

	id [16]byte
	// leaders has -1 for a partition without one.
	leaders []int32
	reader  *Reader
	client  *kgo.Client
	scanner batch.Scanner
}

// Open finds a topic's leaders. The caller closes it.
func (r *Reader) Open(ctx context.Context, name string) (*Topic, error) {
	client, err := r.borrow()
	if err != nil {
		return nil, fmt.Errorf("making a Kafka client: %w", err)
	}
	t := &Topic{Name: name, reader: r, client: client}
	if err := t.findLeaders(ctx); err != nil {
		t.Close()
		return nil, t.explain(err, "describe")
	}
	return t, nil
}

// Close gives its connections back.
func (t *Topic) Close() {
	t.reader.giveBack(t.client)
}

// Partitions is their number.
func (t *Topic) Partitions() int {
	return len(t.leaders)
}

func (t *Topic) findLeaders(ctx context.Context) error {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation, request.Topics = false, []kmsg.MetadataRequestTopic{{Topic: &t.Name}}
	response, err := call[*kmsg.MetadataResponse](ctx, t, t.client, request)
	if err != nil {
		return err
	}
	if len(response.Topics) != 1 {
		return errNoAnswer
	}
	topic := response.Topics[0]
	switch err := kerr.ErrorForCode(topic.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		return ErrNoTopic
	case err != nil:
		return err
	case len(topic.Partitions) == 0:
		return errNoAnswer
	case t.leaders != nil && (topic.TopicID != t.id || len(topic.Partitions) < len(t.leaders)):
		return errOtherTopic
	}
	t.ClusterID = cmp.Or(conn.ClusterID(response), t.ClusterID)
	t.id, t.Internal, t.leaders = topic.TopicID, topic.IsInternal, slices.Repeat([]int32{-1}, len(topic.Partitions))
	for _, p := range topic.Partitions {
		if t.has(p.Partition) {
			t.leaders[p.Partition] = p.Leader
		}
	}
	return nil
}

func (t *Topic) has(partition int32) bool {
	return partition >= 0 && int(partition) < len(t.leaders)
}

func (t *Topic) check(field string, partition int32) error {
	if t.has(partition) {
		return nil
	}
	return &BadRequest{field, fmt.Sprintf("topic %s has no partition %d; its last is %d", t.Name, partition, len(t.leaders)-1)}
}

// What ListOffsets takes in place of a time, and the isolation levels.
const (
	latest, earliest               = -1, -2
	readUncommitted, readCommitted = 0, 1
)

// A partition gets this many tries, with a look for its leader in between.
const (
	tries      = 3
	retryPause = 150 * time.Millisecond
)

// listOffsets hands each working lane its offset at a time, or else sets its trouble.
func (t *Topic) listOffsets(ctx context.Context, lanes []*lane, at int64, isolation int8, set func(*lane, int64)) error {
	lanes = slices.DeleteFunc(slices.Clone(lanes), func(l *lane) bool { return l.trouble != nil })
	for try := 1; ; try++ {
		byLeader := map[int32][]*lane{}
		for _, l := range lanes {
			byLeader[t.leaders[l.partition]] = append(byLeader[t.leaders[l.partition]], l)
		}
		var calls sync.WaitGroup
		for leader, led := range byLeader {
			calls.Go(func() { t.listOffsetsAt(ctx, leader, led, at, isolation, set) })
		}
		calls.Wait()
		if lanes = slices.DeleteFunc(lanes, func(l *lane) bool { return !passes(l.trouble) }); len(lanes) == 0 || try == tries {
			return ctx.Err()
		}
		if err := t.lookAgain(ctx); err != nil {
			return err
		}
	}
}

func (t *Topic) listOffsetsAt(ctx context.Context, leader int32, lanes []*lane, at int64, isolation int8, set func(*lane, int64)) {
	request, asked := kmsg.NewPtrListOffsetsRequest(), map[int32]*lane{}
	request.IsolationLevel, request.Topics = isolation, []kmsg.ListOffsetsRequestTopic{{Topic: t.Name}}
	for _, l := range lanes {
		item := kmsg.NewListOffsetsRequestTopicPartition()
		item.Partition, item.Timestamp = l.partition, at
		request.Topics[0].Partitions, asked[l.partition], l.trouble = append(request.Topics[0].Partitions, item), l, errNoAnswer
	}
	response, err := callLeader[*kmsg.ListOffsetsResponse](ctx, t, leader, request)
	if err != nil {
		for _, l := range lanes {
			l.trouble = err
		}
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if l := asked[p.Partition]; l != nil {
				if l.trouble = kerr.ErrorForCode(p.ErrorCode); l.trouble == nil {
					set(l, p.Offset)
				}
			}
		}
	}
}

// callLeader leaves out franz-go's own routing and retries, under which one dead broker holds up all partitions.
func callLeader[R kmsg.Response](ctx context.Context, t *Topic, leader int32, request kmsg.Request) (none R, _ error) {
	if leader < 0 {
		return none, kerr.LeaderNotAvailable
	}
	return call[R](ctx, t, t.client.Broker(int(leader)), request)
}

// passes reports whether another try may go better. One after a timeout would take as long again.
func passes(trouble error) bool {
	var slow interface{ Timeout() bool }
	if refusal, refused := errors.AsType[*kerr.Error](trouble); refused {
		return refusal.Retriable
	}
	return trouble != nil && !errors.Is(trouble, errDamaged) && (!errors.As(trouble, &slow) || !slow.Timeout())
}

func (t *Topic) lookAgain(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(retryPause):
		return t.findLeaders(ctx)
	}
}
