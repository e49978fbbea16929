package browse

import (
	"context"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/usertext"
)

// Topic is one topic, with the specs that own it.
type Topic struct {
	kafka.TopicDetail
	// Owners are those that the person may know of. Managed counts the others too.
	Owners    []string
	Managed   bool
	ClusterID string
	// Stale has a Problem if the cluster couldn't be asked, and the topic is as the snapshot had it.
	Stale kafka.Freshness
}

// Topic asks the cluster for all about a topic, so one that was made a moment ago is found. If the cluster can't be read, it gives what the snapshot has.
func (s *Service) Topic(ctx context.Context, actor service.Actor, clusterName, name string) (Topic, error) {
	return s.topic(ctx, actor, clusterName, name, (*cluster.Client).DescribeTopic)
}

// Find is Topic without configs, offsets and sizes.
func (s *Service) Find(ctx context.Context, actor service.Actor, clusterName, name string) (Topic, error) {
	return s.topic(ctx, actor, clusterName, name, (*cluster.Client).PlaceTopic)
}

func (s *Service) topic(ctx context.Context, actor service.Actor, clusterName, name string, read func(*cluster.Client, context.Context, string) (kafka.TopicDetail, error)) (topic Topic, _ error) {
	const noSuchTopic = "%s has no topic named %s"
	missing := service.Errorf(service.NotFound, noSuchTopic, clusterName, usertext.Quote(name))
	switch err := s.clusters.Require(actor, clusterName); {
	case err != nil:
		return topic, err
	case !covered(actor, clusterName).Cover(name):
		return topic, service.Hide(noSuchTopic, clusterName, usertext.Quote(name))
	case kafka.CheckTopicName(name) != nil:
		return topic, missing
	}
	snapshot := s.surveys.Peek(clusterName)
	var last *kafka.PlacedTopic
	if snapshot.Value != nil {
		last = snapshot.Value.Topic(name)
	}
	// A cluster that is known to be down isn't waited for again, if there is something to show.
	// One that only fails to list all its topics may well describe one.
	err, status := snapshot.Err, s.lastContact(actor, clusterName).Status
	if err == nil || last == nil || status == kafka.Connected || status == kafka.NotAuthorized {
		err = s.live(ctx, clusterName, func(ctx context.Context, c *cluster.Client) (err error) {
			switch topic.TopicDetail, err = read(c, ctx, name); {
			case errors.Is(err, cluster.ErrNoSuchTopic):
				return missing
			case errors.Is(err, cluster.ErrTopicDenied):
				return service.Errorf(service.Forbidden, "the console's login on %s, %s, may not describe topic %s", clusterName, c.Principal(), name)
			case err != nil:
				return service.Errorf(service.Unavailable, "cluster %s can't be read: %v", clusterName, err)
			}
			return nil
		})
	}
	if service.Is(err, service.Unavailable) && last != nil && s.surveys.Peek(clusterName).Value != nil {
		topic.TopicDetail, topic.Stale = lastSeen(last), kafka.Freshness{ReadAt: snapshot.ReadAt, Problem: err.Error()}
	} else if err != nil {
		return topic, err
	}
	return s.owned(ctx, actor, clusterName, topic)
}

func lastSeen(topic *kafka.PlacedTopic) kafka.TopicDetail {
	const why = "the cluster can't be read"
	unknown := kafka.Unknown[int64](why)
	detail := kafka.TopicDetail{
		PlacedTopic: *topic, Configs: kafka.Unknown[[]kafka.ConfigEntry](why),
		Logs: slices.Repeat([]kafka.PartitionFacts{{Oldest: unknown, End: unknown, Bytes: unknown}}, len(topic.Placed)),
	}
	if !detail.MinInSync.Known {
		detail.MinInSync.Why = why
	}
	return detail
}

func (s *Service) lastContact(actor service.Actor, name string) kafka.Cluster {
	for _, c := range s.clusters.List(actor) {
		if c.Name == name {
			return c
		}
	}
	return kafka.Cluster{}
}

func (s *Service) owned(ctx context.Context, actor service.Actor, clusterName string, topic Topic) (Topic, error) {
	topic.ClusterID = s.lastContact(actor, clusterName).ID
	listed, err := s.withOwners(ctx, actor, topic.ClusterID, []*kafka.PlacedTopic{&topic.PlacedTopic})
	if err != nil {
		return topic, err
	}
	topic.Owners, topic.Managed = listed[0].Owners, listed[0].Managed
	return topic, nil
}
