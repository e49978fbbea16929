package demo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/embedded"
)

const (
	pageViews = "storefront.page-views"
	searches  = "storefront.searches"
	// recommender reads the page views, in a group that the stream carries over.
	recommender = "storefront.recommendations"
	beat        = 250 * time.Millisecond
)

// startTraffic fills the topics that the demo's stream copies. They keep an hour, which bounds the demo's memory.
func (c *Clusters) startTraffic(ctx context.Context, prod *embedded.Cluster) error {
	brief := map[string]string{"retention.ms": "3600000"}
	err := errors.Join(prod.CreateTopic(pageViews, 6, brief), prod.CreateTopic(searches, 3, brief),
		prod.Allow(ctx, "User:recommendations", kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: pageViews}, kafka.OpRead),
		prod.Allow(ctx, "User:recommendations", kafka.Resource{Type: kafka.ResourceGroup, Pattern: kafka.Literal, Name: recommender}, kafka.OpRead))
	if err != nil {
		return err
	}
	producer, err := prod.Producer()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var visitors sync.WaitGroup
	visitors.Go(func() { c.browse(ctx, producer) })
	// Its client has the settings that the producer has just been made with.
	visitors.Go(func() { _ = prod.Consume(ctx, recommender, pageViews) })
	c.quiet = func() {
		cancel()
		visitors.Wait()
	}
	return nil
}

// browse plays the shop's visitors until ctx ends.
func (c *Clusters) browse(ctx context.Context, producer *embedded.Producer) {
	defer producer.Close()
	beats, cleaning := time.Tick(beat), time.Tick(time.Minute)
	for {
		select {
		case <-ctx.Done():
			return
		case <-cleaning:
			for _, running := range c.running {
				running.ApplyRetention()
			}
		case now := <-beats:
			// Someone who tries the demo may delete a topic. The visitors go on with the other.
			patient, cancel := context.WithTimeout(ctx, beat)
			_ = producer.Produce(patient, visits(now)...)
			cancel()
		}
	}
}

// visits are the records of one beat. Two slow waves make their rate rise and fall, at around 120 a second.
//
//nolint:gosec // The dice only vary sample data.
func visits(now time.Time) []embedded.Record {
	wave := func(period float64) float64 { return math.Sin(2 * math.Pi * float64(now.UnixMilli()) / 1000 / period) }
	perSecond := 120 + 40*wave(170) + 15*wave(41) + 10*rand.NormFloat64()
	records := make([]embedded.Record, max(0, int(perSecond*beat.Seconds())))
	for i := range records {
		visitor := fmt.Appendf(nil, "visitor-%d", rand.IntN(5000))
		records[i] = embedded.Record{Topic: pageViews, Key: visitor, Value: fmt.Appendf(nil, `{"page":"/products/%d"}`, rand.IntN(900))}
		if rand.IntN(4) == 0 {
			records[i] = embedded.Record{Topic: searches, Key: visitor, Value: fmt.Appendf(nil, `{"results":%d}`, rand.IntN(60))}
		}
	}
	return records
}
