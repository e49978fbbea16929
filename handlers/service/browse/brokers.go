package browse

import (
	"cmp"
	"context"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
)

// Summary is a cluster's brokers and figures. With a prefix grant they count only the topics that it covers, and have no disks.
func (s *Service) Summary(ctx context.Context, actor service.Actor, name string) (kafka.Summary, kafka.Freshness, error) {
	snapshot, err := s.snapshot(ctx, actor, name)
	if err != nil {
		return kafka.Summary{}, snapshot.Freshness, err
	}
	return snapshot.Value.summaryFor(covered(actor, name)), snapshot.Freshness, nil
}

func (s *survey) summaryFor(names grants.Names) kafka.Summary {
	if names.Cover(grants.All) {
		return s.whole
	}
	return s.Summarize(names.Cover)
}

// Broker is one broker of the snapshot, with its configs as they are now. Those take a grant without a prefix.
func (s *Service) Broker(ctx context.Context, actor service.Actor, name string, id int) (kafka.BrokerDetail, error) {
	snapshot, err := s.snapshot(ctx, actor, name)
	if err != nil {
		return kafka.BrokerDetail{}, err
	}
	summary := snapshot.Value.summaryFor(covered(actor, name))
	at := slices.IndexFunc(summary.Brokers, func(b kafka.BrokerLoad) bool { return b.ID == id })
	if at < 0 {
		return kafka.BrokerDetail{}, service.Errorf(service.NotFound, "%s has no broker %d", name, id)
	}
	broker := kafka.BrokerDetail{
		BrokerLoad: summary.Brokers[at], IsController: summary.Controller == kafka.Known(id), Partial: summary.Partial,
		Ailing: ailingOn(id, visible(actor, name, snapshot.Value.Survey)), Freshness: snapshot.Freshness,
	}
	switch {
	case broker.Partial:
		broker.Configs.Why = "a broker's configs take a grant without a prefix"
	case broker.Gone:
		broker.Configs.Why = broker.Dirs.Why
	case snapshot.Err != nil:
		broker.Configs.Why = snapshot.Problem
	default:
		err = s.live(ctx, name, func(ctx context.Context, c *cluster.Client) error {
			broker.Configs = c.BrokerConfigs(ctx, id)
			return nil
		})
	}
	if service.Is(err, service.Unavailable) {
		broker.Configs.Why, err = err.Error(), nil
	}
	return broker, err
}

func (s *Service) live(ctx context.Context, name string, read func(context.Context, *cluster.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, livePatience)
	defer cancel()
	return s.clusters.UseToRead(ctx, name, func(c *cluster.Client) error { return read(ctx, c) })
}

func ailingOn(broker int, topics []*kafka.PlacedTopic) (ailing []kafka.AilingPartition) {
	for _, topic := range topics {
		if worst, _ := topic.Health.Worst(); worst == kafka.Healthy {
			continue
		}
		for _, p := range topic.Placed {
			if condition, _ := p.Health(topic.MinInSync).Worst(); condition != kafka.Healthy && p.On(broker) {
				ailing = append(ailing, kafka.AilingPartition{Topic: topic.Name, Partition: p, Condition: condition})
			}
		}
	}
	slices.SortStableFunc(ailing, func(a, b kafka.AilingPartition) int { return cmp.Compare(severity(b.Condition), severity(a.Condition)) })
	return ailing
}

var conditions = kafka.Conditions()

func severity(condition kafka.Condition) int {
	return slices.Index(conditions, condition)
}
