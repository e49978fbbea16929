package messages

import (
	"context"
	"fmt"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
)

// registryLog is the topic in which Confluent's registry and Karapace keep their schemas, unless they are told otherwise.
const registryLog = "_schemas"

// Target says what a test record would meet in a topic.
func (s *Service) Target(ctx context.Context, actor service.Actor, at Place) (message.Target, error) {
	if err := s.authorize(ctx, actor, actionProduce, at); err != nil {
		return message.Target{}, err
	}
	target, _, err := s.assess(ctx, actor, at)
	return target, err
}

func (s *Service) assess(ctx context.Context, actor service.Actor, at Place) (target message.Target, clusterID string, err error) {
	// These are judged by name, so that the answer is the same before a broker has created them.
	internal := strings.HasPrefix(at.Topic, "__") || at.Topic == registryLog
	if !internal {
		err = s.inTurn(ctx, at, func() error {
			return s.useTopic(ctx, at, func(topic *records.Topic) error {
				target.Partitions, clusterID, internal = topic.Partitions(), topic.ClusterID, topic.Internal
				return nil
			})
		})
	}
	if internal {
		target.Refusal = at.Topic + " is an internal topic, whose owner a stray record can break"
	}
	if err != nil || internal {
		return target, clusterID, err
	}
	compaction := s.compaction(ctx, at)
	if compaction != "" {
		target.Cautions = append(target.Cautions, compaction+", so Kafka then deletes the earlier records with the same key")
	}
	switch guard := s.clusters.Policies(at.Cluster, clusterID).Guarding(at.Topic); {
	case guard != nil && guard.Binds() && compaction != "":
		target.Refusal = fmt.Sprintf("policy %q guards the records of %s, and %s, so a test record could delete one", guard.Name, at.Topic, compaction)
	case guard != nil:
		target.Cautions = append(target.Cautions, fmt.Sprintf("policy %q guards the records of %s, so a test record can't simply be deleted again", guard.Name, at.Topic))
	}
	streams, err := s.streamCautions(ctx, actor, at, clusterID)
	target.Cautions = append(target.Cautions, streams...)
	return target, clusterID, err
}

// compaction is empty only if the topic is known not to be compacted.
func (s *Service) compaction(ctx context.Context, at Place) string {
	if state, err := s.clusters.Read(ctx, at.Cluster, kafka.Scope{Topics: []string{at.Topic}}); err == nil {
		for _, configs := range []map[string]string{state.Topics[at.Topic].Overrides, state.Topics[at.Topic].Inherited} {
			if policy, found := configs[kafka.CleanupPolicy]; found && strings.Contains(policy, "compact") {
				return "the topic is compacted"
			} else if found {
				return ""
			}
		}
	}
	return "the topic may be compacted, since its configs can't be read"
}

func (s *Service) streamCautions(ctx context.Context, actor service.Actor, at Place, clusterID string) (cautions []string, err error) {
	streams, err := s.db.Streams(ctx)
	for _, stream := range streams {
		if stream.Control.CutOver.Done() {
			continue
		}
		name := "a stream"
		if actor.Rights.SeesStream(stream.Stream) {
			name = "stream " + stream.Name
		}
		if stream.SourceID == clusterID && stream.Matcher()(at.Topic) {
			cautions = append(cautions, name+" copies the topic, so the record also goes to another cluster")
		}
		source, named := strings.CutPrefix(at.Topic, stream.Prefix)
		if stream.DestinationID == clusterID && (stream.Rename == at.Topic || stream.Rename == "" && named && stream.Matcher()(source)) {
			cautions = append(cautions, "the topic is a copy that "+name+" writes, so it would have a record that its source lacks")
		}
	}
	return cautions, err
}
