package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// defaultBatchLimit is Kafka's default max.message.bytes, for a login that may not read configs.
const defaultBatchLimit = 1048588

// topicID is zero on brokers before 2.8.
type topicID [16]byte

// String is a word for the zero id too, since a checkpoint's words are read by their places.
func (id topicID) String() string { return cmp.Or(kafka.TopicIDText(id), "AAAAAAAAAAAAAAAAAAAAAA") }

// replaces reports whether both ids are known, and differ.
func (id topicID) replaces(old topicID) bool {
	return id != old && id != topicID{} && old != topicID{}
}

// topic is what a cluster last said of one. The zero value is a topic that isn't there.
type topic struct {
	id      topicID
	leaders []leader
	denied  bool
	// batchLimit is read only on the destination.
	batchLimit int
	// lacksZstd is set before Kafka 2.1.
	lacksZstd bool
}

// leader has a negative broker while there is none.
type leader struct{ broker, epoch int32 }

func (t topic) has(partition int32) bool { return int(partition) < len(t.leaders) }

func (t topic) leaderOf(partition int32) leader {
	if !t.has(partition) {
		return leader{broker: -1}
	}
	return t.leaders[partition]
}

// watch keeps a link's topics current until ctx ends.
func (w *Worker) watch(ctx context.Context, l *link) {
	subscription := subscription{group: w.group}
	for {
		w.mu.Lock()
		wanted := l.wanted
		w.mu.Unlock()
		topics, err := l.look(ctx, wanted, l == w.destination)
		if ctx.Err() != nil {
			return
		}
		w.learn(l, topics, err)
		if l == w.source && err == nil {
			subscription.follow(topics)
		}
		// Many topics are read less often. Failures ring the alarm, and the first pause bounds how often.
		scale := time.Duration(1 + len(wanted)/200)
		if !sleep(ctx, scale*50*time.Millisecond) || !l.lookSoon.wait(ctx, scale*w.engine.options.LookEvery) {
			return
		}
	}
}

// otherCluster is an address that leads elsewhere than when the stream was approved.
type otherCluster struct{ id string }

func (o otherCluster) Error() string { return "it answers as cluster " + o.id }

func (w *Worker) learn(l *link, topics map[string]topic, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	problem := ""
	if other, moved := errors.AsType[otherCluster](err); moved {
		l.topics, problem = nil, fmt.Sprintf("%s is not used, since %v, not %s", l.role, other, l.clusterID)
	} else if err != nil {
		problem = l.explain(err)
	} else {
		l.topics = topics
	}
	if l == w.source {
		w.setProblem(ofSource, problem)
	} else {
		w.setProblem(ofDestination, problem)
	}
	w.arrange()
}

func (l *link) look(ctx context.Context, names []string, withLimits bool) (map[string]topic, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = make([]kmsg.MetadataRequestTopic, len(names)), false
	for i := range names {
		request.Topics[i].Topic = &names[i]
	}
	response, err := request.RequestWith(ctx, l.clients[0])
	if err != nil {
		return nil, err
	}
	if id := conn.ClusterID(response); response.ClusterID != nil && id != l.clusterID {
		return nil, otherCluster{id}
	}
	topics := make(map[string]topic, len(names))
	for _, answer := range response.Topics {
		if answer.Topic != nil {
			topics[*answer.Topic] = topicOf(answer, response.Version)
		}
	}
	if withLimits {
		err = l.readLimits(ctx, topics)
	}
	return topics, err
}

func topicOf(answer kmsg.MetadataResponseTopic, version int16) topic {
	if answer.ErrorCode != 0 {
		return topic{denied: answer.ErrorCode == kerr.TopicAuthorizationFailed.Code}
	}
	t := topic{id: answer.TopicID, leaders: make([]leader, len(answer.Partitions)), batchLimit: defaultBatchLimit, lacksZstd: version < kafka.MetadataOf21}
	for _, partition := range answer.Partitions {
		if version < kafka.MetadataOf24 {
			// During a reassignment such a broker tells an outdated epoch, for which the leader would refuse every fetch.
			partition.LeaderEpoch = -1
		}
		if partition.Partition >= 0 && t.has(partition.Partition) {
			t.leaders[partition.Partition] = leader{partition.Leader, partition.LeaderEpoch}
		}
	}
	return t
}

func (l *link) readLimits(ctx context.Context, topics map[string]topic) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for name, t := range topics {
		if t.has(0) {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{kafka.MaxMessageBytes},
			})
		}
	}
	if len(request.Resources) == 0 {
		return nil
	}
	response, err := request.RequestWith(ctx, l.clients[0])
	if err != nil {
		return err
	}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			if t, asked := topics[resource.ResourceName]; asked && config.Name == kafka.MaxMessageBytes && config.Value != nil {
				if limit, err := strconv.Atoi(*config.Value); err == nil {
					t.batchLimit = limit
					topics[resource.ResourceName] = t
				}
			}
		}
	}
	return nil
}
