package kafkatest

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic is a topic to create.
type Topic struct {
	Name       string
	Partitions int
	// Replicas are the brokers of every partition, its leader first. Without them the partitions
	// have one replica each, and go to the brokers in turn.
	Replicas []int32
	Configs  map[string]string
}

// CreateTopic returns when every partition's leader answers.
func (c *Cluster) CreateTopic(tb testing.TB, topic Topic) {
	tb.Helper()
	wanted := kmsg.NewCreateTopicsRequestTopic()
	wanted.Topic, wanted.NumPartitions, wanted.ReplicationFactor = topic.Name, -1, -1
	for partition := range topic.Partitions {
		replicas := topic.Replicas
		if replicas == nil {
			replicas = []int32{int32(partition%len(c.Brokers) + 1)}
		}
		wanted.ReplicaAssignment = append(wanted.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: replicas})
	}
	for name, value := range topic.Configs {
		wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, wanted)
	Await(tb, func() error {
		response, err := request.RequestWith(tb.Context(), c.client)
		if err != nil {
			return err
		}
		// A broker that has just come back may not count yet.
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
		if err != nil && !errors.Is(err, kerr.InvalidReplicaAssignment) && !kerr.IsRetriable(err) {
			tb.Fatalf("creating %s: %v", topic.Name, err)
		}
		return err
	})
	Await(tb, func() error {
		if ends, err := c.TryEnds(tb, topic.Name); len(ends) != topic.Partitions {
			return fmt.Errorf("%s has %d partitions: %w", topic.Name, len(ends), err)
		}
		return nil
	})
}

// DeleteTopics returns when no broker lists the topics.
func (c *Cluster) DeleteTopics(tb testing.TB, topics ...string) {
	tb.Helper()
	deleted, err := c.Admin.DeleteTopics(tb.Context(), topics...)
	if err := errors.Join(err, deleted.Error()); err != nil {
		tb.Fatalf("deleting %s: %v", topics, err)
	}
	for id := range c.Brokers {
		Await(tb, func() error {
			all, err := kmsg.NewPtrMetadataRequest().RequestWith(tb.Context(), c.client.Broker(id+1))
			if err == nil && slices.ContainsFunc(all.Topics, func(t kmsg.MetadataResponseTopic) bool { return slices.Contains(topics, *t.Topic) }) {
				return fmt.Errorf("broker %d still lists one of %s", id+1, topics)
			}
			return err
		})
	}
}

// Configure sets a config of a topic.
func (c *Cluster) Configure(tb testing.TB, topic, name, value string) {
	tb.Helper()
	altered, err := c.Admin.AlterTopicConfigs(tb.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic)
	if err != nil || altered[0].Err != nil {
		tb.Fatalf("setting %s of %s: %v %v", name, topic, err, altered)
	}
}

// TryEnds asks once for a topic's high watermarks, by partition.
func (c *Cluster) TryEnds(tb testing.TB, topic string) ([]int64, error) {
	listed, err := c.Admin.ListEndOffsets(tb.Context(), topic)
	if err := errors.Join(err, listed.Error()); err != nil {
		return nil, err
	}
	ends := make([]int64, len(listed[topic]))
	for partition := range ends {
		ends[partition] = listed[topic][int32(partition)].Offset
	}
	return ends, nil
}

// Ends waits for an answer to TryEnds.
func (c *Cluster) Ends(tb testing.TB, topic string) (ends []int64) {
	tb.Helper()
	Await(tb, func() (err error) {
		ends, err = c.TryEnds(tb, topic)
		return err
	})
	return ends
}

// AwaitPartitions waits until something holds for every partition of a topic.
func (c *Cluster) AwaitPartitions(tb testing.TB, topic string, holds func(kadm.PartitionDetail) bool) {
	tb.Helper()
	Await(tb, func() error { return c.everyPartition(tb, topic, holds) })
}

func (c *Cluster) everyPartition(tb testing.TB, topic string, holds func(kadm.PartitionDetail) bool) error {
	metadata, err := c.Admin.Metadata(tb.Context(), topic)
	if err := errors.Join(err, metadata.Topics.Error()); err != nil {
		return err
	}
	for _, partition := range metadata.Topics[topic].Partitions {
		if !holds(partition) {
			return fmt.Errorf("the partition is still %+v", partition)
		}
	}
	return nil
}

// MoveLeaders makes a broker lead every partition of a topic that has a replica on both.
func (c *Cluster) MoveLeaders(tb testing.TB, topic string, leader int32) {
	tb.Helper()
	var order kadm.AlterPartitionAssignmentsReq
	var partitions kadm.TopicsSet
	for partition := range int32(len(c.Ends(tb, topic))) {
		order.Assign(topic, partition, []int32{leader, 3 - leader})
		partitions.Add(topic, partition)
	}
	Await(tb, func() error {
		_, assigning := c.Admin.AlterPartitionAssignments(tb.Context(), order)
		_, electing := c.Admin.ElectLeaders(tb.Context(), kadm.ElectPreferredReplica, partitions)
		return errors.Join(assigning, electing, c.everyPartition(tb, topic, func(p kadm.PartitionDetail) bool { return p.Leader == leader }))
	})
}

// Batch is a batch in a log, as Kafka's dump tool prints it.
type Batch struct {
	BaseOffset, LastOffset int64
	// Count is 0 for magic 0 and 1.
	Count, Size, Magic                    int
	Codec                                 string
	Transactional, Control, DeleteHorizon bool
}

var dumpField = regexp.MustCompile(`(\w+): (\S+)`)

// Batches are those of partition 0 of each topic, according to Kafka's dump tool. Each must have one replica.
func (c *Cluster) Batches(tb testing.TB, topics ...string) map[string][]Batch {
	tb.Helper()
	var segments []string
	for _, topic := range topics {
		for _, broker := range c.Brokers {
			found, _ := filepath.Glob(broker.File("data/" + topic + "-0/*.log"))
			segments = append(segments, found...)
		}
	}
	var dump string
	c.java.call(tb, "dump", javaCall{Files: segments}, &dump)
	batches, topic := map[string][]Batch{}, ""
	for line := range strings.Lines(dump) {
		if segment, found := strings.CutPrefix(line, "Dumping "); found {
			topic = strings.TrimSuffix(filepath.Base(filepath.Dir(segment)), "-0")
		}
		fields := map[string]string{}
		for _, match := range dumpField.FindAllStringSubmatch(line, -1) {
			fields[match[1]] = match[2]
		}
		if fields["magic"] == "" {
			continue
		}
		number := func(name string) int {
			n, _ := strconv.Atoi(fields[name])
			return n
		}
		batches[topic] = append(batches[topic], Batch{
			BaseOffset: int64(number("baseOffset")), LastOffset: int64(number("lastOffset")),
			Count: number("count"), Size: number("size"), Magic: number("magic"), Codec: fields["compresscodec"],
			Transactional: fields["isTransactional"] == "true", Control: fields["isControl"] == "true",
			DeleteHorizon: strings.HasPrefix(fields["deleteHorizonMs"], "OptionalLong["),
		})
	}
	return batches
}
