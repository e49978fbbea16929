package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/embedded"
)

const sessions = "analytics.sessions"

// addSessions gives a cluster a month of records, and a group that has read only the first ten days.
func addSessions(ctx context.Context, running *embedded.Cluster) error {
	const days, perDay = 30, 400
	producer, err := running.Producer()
	if err != nil {
		return err
	}
	defer producer.Close()
	err = running.CreateTopic(sessions, 1, map[string]string{"retention.ms": "3888000000"})
	records := make([]embedded.Record, days*perDay)
	for i := range records {
		age := time.Duration(len(records)-i) * 24 * time.Hour / perDay
		records[i] = embedded.Record{Topic: sessions, Value: fmt.Appendf(nil, `{"session":%q}`, rand.Text()), Time: time.Now().Add(-age)}
	}
	// Among the latest batches is a large one.
	for _, count := range []int{len(records) - 750, 600, 50, 50, 50} {
		err, records = errors.Join(err, producer.Produce(ctx, records[:count]...)), records[count:]
	}
	return errors.Join(err, running.Commit(ctx, "analytics.monthly-report", sessions, 10*perDay))
}

// overlookConsequences leaves a change open that looks harmless in its diff.
func (s *story) overlookConsequences(ctx context.Context, author service.Actor) {
	s.write(ctx, author, "storefront", "Take the shop's topics under review, and tidy them")
	s.propose(ctx, author, "storefront", "prod", "Tidy up the shop's topics")
}
