package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// leaderSizes has the size of each log of each broker, or why that broker's are unknown.
type leaderSizes map[int]kafka.Fact[map[kafka.TopicPartition]int64]

// of adds up a topic's logs on their leaders.
func (s leaderSizes) of(topic *kafka.PlacedTopic) kafka.Fact[int64] {
	var sum int64
	for _, p := range topic.Placed {
		logs := s[int(p.Leader)]
		size, found := logs.Value[kafka.TopicPartition{Topic: topic.Name, Partition: p.Number}]
		switch {
		case p.Leader == kafka.NoLeader:
			return kafka.Unknown[int64]("a partition has no leader")
		case logs.Why != "":
			return kafka.Unknown[int64](logs.Why)
		case !found:
			return kafka.Unknown[int64]("a leader has no log of it yet")
		}
		sum += size
	}
	return kafka.Known(sum)
}

// readDisks asks every live broker at once, and fills in its Dirs.
func (c *Client) readDisks(ctx context.Context, brokers []kafka.SurveyedBroker) leaderSizes {
	logs := make([]map[kafka.TopicPartition]int64, len(brokers))
	var reads sync.WaitGroup
	for i := range brokers {
		if !brokers[i].Gone {
			reads.Go(func() { logs[i] = c.readDisk(ctx, &brokers[i]) })
		}
	}
	reads.Wait()
	sizes := leaderSizes{}
	for i, broker := range brokers {
		sizes[broker.ID] = kafka.Fact[map[kafka.TopicPartition]int64]{Value: logs[i], Known: broker.Dirs.Known, Why: broker.Dirs.Why}
	}
	return sizes
}

func (c *Client) readDisk(ctx context.Context, broker *kafka.SurveyedBroker) map[kafka.TopicPartition]int64 {
	response, err := c.logDirs(ctx, clamp32(broker.ID), kmsg.NewPtrDescribeLogDirsRequest())
	if err != nil {
		why, silent := c.whyNoDisks(err)
		broker.Dirs, broker.Silent = kafka.Unknown[[]kafka.LogDir](why), silent
		return nil
	}
	sizes, dirs := map[kafka.TopicPartition]int64{}, make([]kafka.LogDir, len(response.Dirs))
	for i, answer := range response.Dirs {
		dir := kafka.LogDir{Path: answer.Dir, Total: volumeBytes(answer.TotalBytes), Free: volumeBytes(answer.UsableBytes)}
		if failure := kerr.TypedErrorForCode(answer.ErrorCode); failure != nil {
			dir.Problem = failure.Message
		}
		for _, topic := range answer.Topics {
			for _, p := range topic.Partitions {
				// A future log is a copy on its way to this disk: it takes room, but is no replica yet.
				if dir.Bytes += p.Size; !p.IsFuture {
					dir.Replicas++
					sizes[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = p.Size
				}
			}
		}
		dirs[i] = dir
	}
	slices.SortFunc(dirs, func(a, b kafka.LogDir) int { return strings.Compare(a.Path, b.Path) })
	broker.Dirs = kafka.Known(dirs)
	return sizes
}

// whyNoDisks tells a broker that doesn't answer from one that refuses or, as hosted ones may, lacks the request.
func (c *Client) whyNoDisks(failure error) (why string, silent bool) {
	if _, refused := errors.AsType[*kerr.Error](failure); refused {
		return c.why(failure), false
	}
	if looksUnoffered(failure) {
		return "the broker lacks DescribeLogDirs", false
	}
	return c.why(failure), true
}

func volumeBytes(bytes int64) kafka.Fact[int64] {
	if bytes < 0 {
		return kafka.Unknown[int64]("the broker doesn't tell, as none does before Kafka 3.3")
	}
	return kafka.Known(bytes)
}

// logDirs gives a broker's answer, or its refusal as an error.
func (c *Client) logDirs(ctx context.Context, broker int32, request *kmsg.DescribeLogDirsRequest) (*kmsg.DescribeLogDirsResponse, error) {
	const firstWithErrorCode = 3
	response, err := askBroker[*kmsg.DescribeLogDirsResponse](ctx, c, broker, request)
	switch {
	case err != nil:
		return nil, err
	case len(response.Dirs) == 0 && response.Version < firstWithErrorCode:
		// That is how brokers before 3.2 refuse.
		return nil, kerr.ClusterAuthorizationFailed
	}
	return response, kerr.ErrorForCode(response.ErrorCode)
}
