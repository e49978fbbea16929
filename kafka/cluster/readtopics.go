package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"kastellan/kafka"
)

// configsPerCall keeps an answer near 1 MB. librdkafka matches answers to requests in quadratic time.
const configsPerCall = 250

// addTopics records a Metadata answer.
func (c *Client) addTopics(ctx context.Context, state *kafka.State, answers []kmsg.MetadataResponseTopic) error {
	moves, err := c.movesAmong(ctx, answers)
	// A login for topics only still works, and so does a cluster before Kafka 2.4.
	untold := errors.Is(err, kerr.ClusterAuthorizationFailed) || err != nil && c.lacksAPI(ctx, kmsg.ListPartitionReassignments)
	if err != nil && !untold {
		return err
	}
	for _, answer := range answers {
		if answer.Topic == nil {
			continue
		}
		name := *answer.Topic
		switch err := kerr.ErrorForCode(answer.ErrorCode); {
		case err == nil && len(answer.Partitions) > 0:
			topic := topicFrom(answer, moves[name])
			topic.MayBeReassigning = untold && isCatchingUp(answer)
			state.Topics[name], state.Lacks.TopicIDs = topic, state.Lacks.TopicIDs || topic.ID == ""
		case err == nil, errors.Is(err, kerr.LeaderNotAvailable):
			// Without its name, here and below: a listing has every team's topics, and whoever plans is told the error.
			return fmt.Errorf("a topic %w", errMoving)
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			state.Absent[name] = true
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			state.Denied[name] = true
		default:
			return fmt.Errorf("describing a topic: %w", err)
		}
	}
	return nil
}

func topicFrom(answer kmsg.MetadataResponseTopic, moves topicMoves) kafka.Topic {
	topic := kafka.Topic{Name: *answer.Topic, ID: kafka.TopicIDText(answer.TopicID), Internal: answer.IsInternal, Reassigning: len(moves) > 0}
	for _, partition := range answer.Partitions {
		topic.CountPartition(len(partition.Replicas) - len(moves[partition.Partition].RemovingReplicas))
	}
	return topic
}

func isCatchingUp(topic kmsg.MetadataResponseTopic) bool {
	return slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) < len(p.Replicas) })
}

// topicMoves has a topic's reassignments, by partition.
type topicMoves map[int32]kmsg.ListPartitionReassignmentsResponseTopicPartition

// movesAmong lists the reassignments, if any replica of these topics is catching up. Meanwhile a
// partition lists both old and new replicas, which must not look like another replication factor.
func (c *Client) movesAmong(ctx context.Context, answers []kmsg.MetadataResponseTopic) (map[string]topicMoves, error) {
	moves := map[string]topicMoves{}
	if !slices.ContainsFunc(answers, isCatchingUp) {
		return moves, nil
	}
	response, err := kmsg.NewPtrListPartitionReassignmentsRequest().RequestWith(ctx, c.franz)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("listing reassignments: %w", err)
	}
	for _, topic := range response.Topics {
		moves[topic.Topic] = topicMoves{}
		for _, partition := range topic.Partitions {
			moves[topic.Topic][partition.Partition] = partition
		}
	}
	return moves, nil
}

// readTopics settles each name: it is absent, denied, or there with its configs.
func (c *Client) readTopics(ctx context.Context, state *kafka.State, names []string) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	// A listing silently leaves out what the login may not describe.
	var unlisted []kmsg.MetadataRequestTopic
	for _, name := range names {
		if _, listed := state.Topics[name]; !listed {
			unlisted = append(unlisted, kmsg.MetadataRequestTopic{Topic: &name})
		}
	}
	if len(unlisted) > 0 {
		response, err := c.metadata(ctx, unlisted)
		if err != nil {
			return err
		}
		if err := c.addTopics(ctx, state, response.Topics); err != nil {
			return err
		}
	}
	existing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return state.Topics[name].Name == "" })
	if err := c.readConfigs(ctx, state, existing); err != nil {
		return err
	}
	for _, name := range names {
		if !state.Knows(name) {
			return fmt.Errorf("reading topic %s: %w", name, errNoAnswer)
		}
	}
	return nil
}

func (c *Client) readConfigs(ctx context.Context, state *kafka.State, names []string) error {
	recorder := configRecorder{state: state}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for chunk := range slices.Chunk(names, configsPerCall) {
		resources := make([]confluent.ConfigResource, len(chunk))
		for i, name := range chunk {
			resources[i] = confluent.ConfigResource{Type: confluent.ResourceTopic, Name: name}
		}
		group.Go(func() error {
			if c.franzOnly {
				return c.describeWithFranz(ctx, chunk, &recorder)
			}
			return c.withAdmin(ctx, func(admin *confluent.AdminClient) error {
				results, err := despiteLeavers(func() ([]confluent.ConfigResourceResult, error) {
					return admin.DescribeConfigs(ctx, resources, c.requestTimeout())
				})
				if err != nil {
					return fmt.Errorf("reading topic configs: %w", c.settings.Diagnose(err))
				}
				return recorder.record(results)
			})
		})
	}
	return group.Wait()
}

// despiteLeavers repeats a read that librdkafka gave up because it dropped the broker, as it does with one that leaves the cluster's metadata.
func despiteLeavers[T any](read func() (T, error)) (T, error) {
	for attempt := 1; ; attempt++ {
		answer, err := read()
		if failure, is := errors.AsType[confluent.Error](err); !is || failure.Code() != confluent.ErrDestroyBroker || attempt == 3 {
			return answer, err
		}
	}
}

// configRecorder puts DescribeConfigs answers into a state.
type configRecorder struct {
	mu    sync.Mutex
	state *kafka.State
	// inherited is the last topic's, which the next one shares if it is equal, as it mostly is.
	inherited map[string]string
}

func (r *configRecorder) record(results []confluent.ConfigResourceResult) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	inherited := map[string]string{}
	for _, result := range results {
		switch result.Error.Code() {
		case confluent.ErrNoError:
		case confluent.ErrTopicAuthorizationFailed:
			r.state.Denied[result.Name] = true
			continue
		case confluent.ErrUnknownTopicOrPart:
			return fmt.Errorf("topic %s %w", result.Name, errMoving)
		default:
			return fmt.Errorf("reading the configs of topic %s: %w", result.Name, result.Error)
		}
		topic := r.state.Topics[result.Name]
		topic.Overrides = map[string]string{}
		clear(inherited)
		for name, entry := range result.Config {
			if entry.Source == confluent.ConfigSourceDynamicTopic {
				topic.Overrides[name] = entry.Value
			} else {
				inherited[name] = entry.Value
			}
		}
		if !maps.Equal(inherited, r.inherited) {
			r.inherited = maps.Clone(inherited)
		}
		topic.Inherited = r.inherited
		r.state.Topics[result.Name] = topic
	}
	return nil
}
