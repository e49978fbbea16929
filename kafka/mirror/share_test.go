package mirror

import (
	"testing"
	"time"

	"kastellan/kafka"
)

func TestWorkersShareTheRateLimitByTheirPartitions(t *testing.T) {
	source := &link{topics: map[string]topic{"a": {leaders: make([]leader, 6)}, "b": {leaders: make([]leader, 2)}, "dropped": {leaders: make([]leader, 9)}}}
	for _, c := range []struct{ limit, partitions, want int64 }{{8000, 8, 8000}, {8000, 3, 3000}, {8000, 9, 8000}, {2, 1, 1}, {0, 3, 0}} {
		w := Worker{job: Job{Stream: kafka.Stream{MaxBytesPerSecond: c.limit}}, source: source, feeds: map[kafka.TopicPartition]*feed{}}
		w.orders = index(Orders{Routes: []kafka.Route{{Source: "a"}, {Source: "b"}}})
		for partition := range int32(c.partitions) {
			w.feeds[kafka.TopicPartition{Partition: partition}] = nil
		}
		if w.shareRate(); w.rate != c.want {
			t.Errorf("%+v: got %d", c, w.rate)
		}
	}
}

func TestAWorkerHoldsStillAfterAFreeze(t *testing.T) {
	w, start := Worker{engine: NewEngine(Options{AfterFreeze: 3 * time.Second})}, time.Now()
	for _, c := range []struct {
		second time.Duration
		dazed  bool
	}{{0, false}, {4, false}, {15, true}, {17, true}, {18, false}} {
		if w.isDazed(start.Add(c.second*time.Second)) != c.dazed {
			t.Errorf("at second %d, dazed isn't %t", c.second, c.dazed)
		}
	}
}
