package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/replicas"
)

// Layout reads where the replicas of some topics are, and their sizes as far as brokers tell. With load, it lists
// every topic to count each broker's replicas. A login that may not read this gets a Refusal.
func (c *Client) Layout(ctx context.Context, topics []string, load bool) (*replicas.Layout, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	// The controller is asked first: what it has finished, the brokers then show or soon will.
	running, err := c.reassignments(ctx)
	if err != nil {
		return nil, err
	}
	asked, wanted := []kmsg.MetadataRequestTopic{}, map[string]bool{}
	for _, name := range topics {
		asked, wanted[name] = append(asked, kmsg.MetadataRequestTopic{Topic: &name}), true
	}
	if load {
		asked = nil
	}
	response, err := c.metadata(ctx, asked)
	if err != nil {
		return nil, err
	}
	layout := &replicas.Layout{ClusterID: conn.ClusterID(response), Racks: map[int32]string{}, Load: map[int32]int{}, Topics: map[string]replicas.Topic{}}
	for _, broker := range response.Brokers {
		layout.Racks[broker.NodeID] = *cmp.Or(broker.Rack, new(""))
	}
	for _, answer := range response.Topics {
		name := *cmp.Or(answer.Topic, new(""))
		for _, partition := range answer.Partitions {
			held := partition.Replicas
			if target := running[name][partition.Partition]; target != nil {
				held = target
			}
			for _, broker := range held {
				layout.Load[broker]++
			}
		}
		if !wanted[name] || answer.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			continue
		}
		if layout.Topics[name], err = placedTopic(answer, running[name]); err != nil {
			return nil, fmt.Errorf("describing topic %s: %w", name, err)
		}
	}
	c.readReplicaSizes(ctx, layout)
	return layout, nil
}

func placedTopic(answer kmsg.MetadataResponseTopic, targets map[int32][]int32) (replicas.Topic, error) {
	topic := replicas.Topic{ID: kafka.TopicIDText(answer.TopicID), Partitions: make([]replicas.Partition, len(answer.Partitions))}
	for _, p := range answer.Partitions {
		if p.Partition < 0 || int(p.Partition) >= len(topic.Partitions) || len(p.Replicas) == 0 {
			return topic, errNoAnswer
		}
		topic.Partitions[p.Partition] = replicas.Partition{Leader: p.Leader, Replicas: p.Replicas, InSync: p.ISR, Target: targets[p.Partition], Sizes: map[int32]int64{}}
	}
	return topic, itemError(answer.ErrorCode, nil)
}

// reassignments has the replicas that each partition on the move is to end with.
func (c *Client) reassignments(ctx context.Context) (map[string]map[int32][]int32, error) {
	request := kmsg.NewPtrListPartitionReassignmentsRequest()
	request.TimeoutMillis = c.timeoutMillis()
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil && c.lacksAPI(ctx, kmsg.ListPartitionReassignments) {
		return nil, unsupported("the cluster has no API for reassignments, which came with Kafka 2.4")
	} else if err != nil {
		return nil, c.settings.Diagnose(err)
	}
	if err := itemError(response.ErrorCode, nil); err != nil {
		return nil, fmt.Errorf("listing reassignments: %w", err)
	}
	targets := map[string]map[int32][]int32{}
	for _, topic := range response.Topics {
		targets[topic.Topic] = map[int32][]int32{}
		for _, p := range topic.Partitions {
			targets[topic.Topic][p.Partition] = slices.DeleteFunc(p.Replicas, func(broker int32) bool { return slices.Contains(p.RemovingReplicas, broker) })
		}
	}
	return targets, nil
}

// readReplicaSizes asks each broker apart, since a merged answer doesn't say whose a size is. It serves estimates only.
func (c *Client) readReplicaSizes(ctx context.Context, layout *replicas.Layout) {
	// One slow broker must leave a forecast time for the rest, within the deadline of facts.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	var asking sync.WaitGroup
	var mu sync.Mutex
	for broker := range layout.Racks {
		request := kmsg.NewPtrDescribeLogDirsRequest()
		for name, topic := range layout.Topics {
			asked := kmsg.DescribeLogDirsRequestTopic{Topic: name}
			for i := range topic.Partitions {
				if slices.Contains(topic.Partitions[i].Replicas, broker) {
					asked.Partitions = append(asked.Partitions, int32(i))
				}
			}
			if len(asked.Partitions) > 0 {
				request.Topics = append(request.Topics, asked)
			}
		}
		if len(request.Topics) == 0 {
			continue
		}
		asking.Go(func() {
			response, err := request.RequestWith(ctx, c.at(broker))
			if err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			recordSizes(layout, broker, response)
		})
	}
	asking.Wait()
}

func recordSizes(layout *replicas.Layout, broker int32, response *kmsg.DescribeLogDirsResponse) {
	for _, dir := range response.Dirs {
		for _, topic := range dir.Topics {
			partitions := layout.Topics[topic.Topic].Partitions
			for _, p := range topic.Partitions {
				if !p.IsFuture && p.Partition >= 0 && int(p.Partition) < len(partitions) {
					partitions[p.Partition].Sizes[broker] = p.Size
				}
			}
		}
	}
}

// Reassignment gives a partition other replicas. With none, it cancels the one that is running.
type Reassignment struct {
	Topic     string
	Partition int32
	Replicas  []int32
}

func (r Reassignment) key() string {
	return fmt.Sprint(r.Topic, " ", r.Partition)
}

// Reassign starts or cancels reassignments, and returns a result for each. It doesn't wait for them.
func (c *Client) Reassign(ctx context.Context, all []Reassignment) []error {
	results, err := c.alterAssignments(ctx, all)
	return inOrder(all, Reassignment.key, results, err)
}

// MayReassign asks for no reassignment at all, which a controller refuses to a login that may not ask for one.
func (c *Client) MayReassign(ctx context.Context) error {
	_, err := c.alterAssignments(ctx, nil)
	return err
}

func (c *Client) alterAssignments(ctx context.Context, all []Reassignment) (map[string]error, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	request := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	request.TimeoutMillis, request.AllowReplicationFactorChange = c.timeoutMillis(), true
	for _, r := range all {
		if last := len(request.Topics) - 1; last < 0 || request.Topics[last].Topic != r.Topic {
			request.Topics = append(request.Topics, kmsg.AlterPartitionAssignmentsRequestTopic{Topic: r.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: r.Partition, Replicas: r.Replicas})
	}
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return nil, c.settings.Diagnose(err)
	}
	results := map[string]error{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			// A partition that has just finished has nothing to cancel.
			if p.ErrorCode == kerr.NoReassignmentInProgress.Code {
				p.ErrorCode = 0
			}
			results[Reassignment{Topic: topic.Topic, Partition: p.Partition}.key()] = itemError(p.ErrorCode, p.ErrorMessage)
		}
	}
	return results, itemError(response.ErrorCode, nil)
}
