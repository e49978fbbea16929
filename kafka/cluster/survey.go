package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// extrasPatience is how long a survey waits for what it can do without, since it matters most when a broker hangs.
const extrasPatience = 5 * time.Second

// Listing is a Survey without disks, sizes and the controller: in a healthy cluster, one Metadata call.
func (c *Client) Listing(ctx context.Context) (*kafka.Survey, error) {
	return c.aside().survey(ctx, false)
}

// Survey reads the brokers and every topic's partitions. It gives all topics or an error; sizes, disks and
// the controller are unknown where they can't be read.
func (c *Client) Survey(ctx context.Context) (*kafka.Survey, error) {
	return c.aside().survey(ctx, true)
}

func (c *Client) survey(ctx context.Context, withDisks bool) (*kafka.Survey, error) {
	listing, cancel := c.deadline(ctx)
	defer cancel()
	response, err := c.metadata(listing, nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel = context.WithTimeout(ctx, extrasPatience)
	defer cancel()
	survey := &kafka.Survey{Brokers: c.surveyedBrokers(response)}
	var sizes leaderSizes
	var extras sync.WaitGroup
	if withDisks {
		extras.Go(func() { survey.Controller = c.controller(ctx, response) })
		extras.Go(func() { sizes = c.readDisks(ctx, survey.Brokers) })
	}
	if survey.Topics, err = c.placeTopics(ctx, response.Topics); err == nil {
		c.readMinimums(ctx, survey.Topics)
	}
	if extras.Wait(); err != nil {
		return nil, err
	}
	for i := range survey.Topics {
		if survey.Topics[i].Judge(); withDisks {
			survey.Topics[i].Bytes = sizes.of(&survey.Topics[i])
		}
	}
	return survey, nil
}

func (c *Client) surveyedBrokers(response *kmsg.MetadataResponse) []kafka.SurveyedBroker {
	racks := map[int]string{}
	for _, b := range response.Brokers {
		racks[int(b.NodeID)] = *cmp.Or(b.Rack, new(""))
	}
	var brokers []kafka.SurveyedBroker
	for _, broker := range brokersIn(response) {
		brokers = append(brokers, kafka.SurveyedBroker{Broker: broker, Rack: racks[broker.ID]})
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			for _, id := range p.Replicas {
				if _, met := racks[int(id)]; !met {
					racks[int(id)] = ""
					brokers = append(brokers, kafka.SurveyedBroker{Broker: kafka.Broker{ID: int(id)}, Gone: true, Dirs: kafka.Unknown[[]kafka.LogDir]("the broker is down")})
				}
			}
		}
	}
	slices.SortFunc(brokers, func(a, b kafka.SurveyedBroker) int { return cmp.Compare(a.ID, b.ID) })
	return brokers
}

// placeTopics sorts topics by name, and leaves out those caught while they are created or deleted.
func (c *Client) placeTopics(ctx context.Context, answers []kmsg.MetadataResponseTopic) ([]kafka.PlacedTopic, error) {
	// The controller answers this, and may be what is down. Joining replicas then count as behind.
	moves, _ := inTime(ctx, c, func(ctx context.Context) (map[string]topicMoves, error) { return c.movesAmong(ctx, answers) })
	topics := make([]kafka.PlacedTopic, 0, len(answers))
	for _, answer := range answers {
		err := kerr.ErrorForCode(answer.ErrorCode)
		switch {
		case answer.Topic == nil, errors.Is(err, kerr.UnknownTopicOrPartition):
		case err != nil && !errors.Is(err, kerr.LeaderNotAvailable):
			// Without its name, since everyone with a grant on the cluster is told why a snapshot is stale.
			return nil, fmt.Errorf("describing a topic: %w", err)
		case len(answer.Partitions) > 0:
			topics = append(topics, placedFrom(answer, moves[*answer.Topic]))
		}
	}
	slices.SortFunc(topics, func(a, b kafka.PlacedTopic) int { return strings.Compare(a.Name, b.Name) })
	return topics, nil
}

func placedFrom(answer kmsg.MetadataResponseTopic, moves topicMoves) kafka.PlacedTopic {
	topic := kafka.PlacedTopic{Topic: topicFrom(answer, moves), Placed: make([]kafka.Partition, len(answer.Partitions))}
	for i, p := range answer.Partitions {
		topic.Placed[i] = kafka.Partition{
			Number: p.Partition, Leader: max(p.Leader, kafka.NoLeader), Replicas: p.Replicas, InSync: p.ISR, Offline: p.OfflineReplicas, Joining: moves[p.Partition].AddingReplicas,
		}
	}
	slices.SortFunc(topic.Placed, func(a, b kafka.Partition) int { return cmp.Compare(a.Number, b.Number) })
	return topic
}

// readMinimums reads min.insync.replicas only where a partition is short of replicas, which is nowhere in a healthy cluster.
func (c *Client) readMinimums(ctx context.Context, topics []kafka.PlacedTopic) {
	const topicsPerCall = 2000
	short := map[string]*kafka.PlacedTopic{}
	var resources []kmsg.DescribeConfigsRequestResource
	for i := range topics {
		if topic := &topics[i]; slices.ContainsFunc(topic.Placed, kafka.Partition.Short) {
			short[topic.Name], topic.MinInSync = topic, kafka.Unknown[int]("the topic's configs can't be read")
			resources = append(resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic.Name, ConfigNames: []string{kafka.MinInsyncReplicas}})
		}
	}
	for chunk := range slices.Chunk(resources, topicsPerCall) {
		request := kmsg.NewPtrDescribeConfigsRequest()
		request.Resources = chunk
		answers, _ := askAll[*kmsg.DescribeConfigsResponse](ctx, c, request)
		for _, answer := range answers {
			for _, resource := range answer.Resources {
				if topic := short[resource.ResourceName]; topic != nil && resource.ErrorCode == 0 {
					topic.MinInSync = minimumIn(configEntries(resource.Configs))
				}
			}
		}
	}
}

func minimumIn(configs []kafka.ConfigEntry) kafka.Fact[int] {
	for _, config := range configs {
		if config.Name == kafka.MinInsyncReplicas && config.Value != nil {
			if minimum, err := strconv.Atoi(*config.Value); err == nil {
				return kafka.Known(minimum)
			}
		}
	}
	return kafka.Unknown[int]("the broker doesn't tell " + kafka.MinInsyncReplicas)
}

// controller asks the quorum, since under KRaft the controller that Metadata names is a broker picked at random.
func (c *Client) controller(ctx context.Context, metadata *kmsg.MetadataResponse) kafka.Fact[int] {
	id, err := inTime(ctx, c, func(ctx context.Context) (int32, error) {
		id := metadata.ControllerID
		_, err := c.ifSpoken(ctx, metadata.Brokers, kmsg.DescribeQuorum, func(broker kmsg.Requestor) (err error) {
			id, err = quorumLeader(ctx, broker)
			return err
		})
		return id, err
	})
	switch {
	case err != nil:
		return kafka.Unknown[int](c.why(err))
	case id < 0:
		return kafka.Unknown[int]("none is elected")
	}
	return kafka.Known(int(id))
}

func quorumLeader(ctx context.Context, broker kmsg.Requestor) (int32, error) {
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	response, err := request.RequestWith(ctx, broker)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil || len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return 0, cmp.Or(err, errNoAnswer)
	}
	quorum := response.Topics[0].Partitions[0]
	return quorum.LeaderID, kerr.ErrorForCode(quorum.ErrorCode)
}
