package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// leaderPatience is how long a silent leader holds up the partitions of the others.
const leaderPatience = 5 * time.Second

// Logs reads where each partition of some topics starts and ends, and says of one that can't be read why. A topic that doesn't
// exist is left out. Unless from is zero, it also finds the first record from that time on.
func (c *Client) Logs(ctx context.Context, names []string, from time.Time) (map[string]kafka.TopicLog, error) {
	logs, byLeader, err := c.findLogs(ctx, names)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	var reads sync.WaitGroup
	for leader, partitions := range byLeader {
		reads.Go(func() {
			// In this order the start is never past the end, and a record that comes after the search for a time is not before the end.
			c.readOffsets(ctx, leader, partitions, func(p led) (int64, *kafka.Fact[int64]) { return oldestOffset, &p.facts.Oldest })
			c.readOffsets(ctx, leader, partitions, func(p led) (int64, *kafka.Fact[int64]) { return endOffset, &p.facts.End })
			if !from.IsZero() {
				c.readOffsets(ctx, leader, partitions, func(p led) (int64, *kafka.Fact[int64]) { return max(from.UnixMilli(), 0), &p.facts.Kept })
			}
		})
	}
	reads.Wait()
	return logs, nil
}

func (c *Client) findLogs(ctx context.Context, names []string) (map[string]kafka.TopicLog, map[int32][]led, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	logs, byLeader := make(map[string]kafka.TopicLog, len(names)), map[int32][]led{}
	// A member can subscribe to any text.
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return kafka.CheckTopicName(name) != nil })
	if len(names) == 0 {
		return logs, byLeader, nil
	}
	topics := make([]kmsg.MetadataRequestTopic, len(names))
	for i := range names {
		topics[i].Topic, logs[names[i]] = &names[i], kafka.TopicLog{Unread: c.why(errNoAnswer)}
	}
	response, err := c.metadata(ctx, topics)
	if err != nil {
		return nil, nil, err
	}
	leaderless := kafka.Unknown[int64](c.why(kerr.LeaderNotAvailable))
	for _, answer := range response.Topics {
		switch {
		case answer.Topic == nil:
		case answer.ErrorCode == kerr.UnknownTopicOrPartition.Code:
			delete(logs, *answer.Topic)
		case answer.ErrorCode != 0:
			logs[*answer.Topic] = kafka.TopicLog{Unread: c.why(kerr.ErrorForCode(answer.ErrorCode))}
		default:
			log := kafka.TopicLog{ID: kafka.TopicIDText(answer.TopicID)}
			log.Partitions = slices.Repeat([]kafka.PartitionFacts{{Oldest: leaderless, End: leaderless, Kept: leaderless}}, len(answer.Partitions))
			for _, p := range answer.Partitions {
				if p.Leader >= 0 && p.Partition >= 0 && int(p.Partition) < len(log.Partitions) {
					at := kafka.TopicPartition{Topic: *answer.Topic, Partition: p.Partition}
					byLeader[p.Leader] = append(byLeader[p.Leader], led{TopicPartition: at, facts: &log.Partitions[p.Partition]})
				}
			}
			logs[*answer.Topic] = log
		}
	}
	return logs, byLeader, nil
}
