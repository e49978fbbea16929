package clusters

import (
	"context"

	"kastellan/kafka/records"
)

// UseTopic lends the way to a topic's records, if that leads to the cluster which the name stands for. The caller has authorized it.
func (s *Service) UseTopic(ctx context.Context, name, topic string, work func(*records.Topic) error) error {
	return s.use(name, func(m *member) error {
		opened, err := m.client.OpenTopic(ctx, topic)
		if err != nil {
			return err
		}
		defer opened.Close()
		if err := s.identify(ctx, m, opened.ClusterID); err != nil {
			return err
		}
		if err := mustBeLive(name, opened.ClusterID); err != nil {
			return err
		}
		return work(opened)
	})
}
