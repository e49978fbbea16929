package mirror

import (
	"maps"
	"testing"

	"kastellan/kafka"
)

func feedAt(position int64, rounds ...*round) *feed {
	f := newFeed(kafka.TopicPartition{}, &flow{})
	f.moveTo(at(position))
	f.rounds, f.next = rounds, rounds[len(rounds)-1].end
	return f
}

func TestARewindDuringATruncationSkipsNothing(t *testing.T) {
	for fork, want := range map[int64]int64{180: 100, 60: 60} {
		f := feedAt(100, &round{end: at(200), pending: 1})
		f.truncated = new(at(fork))
		if f.rewind(0); f.next.offset != want || f.position.offset != want {
			t.Errorf("a fork at %d left the feed at %d and %d", fork, f.position.offset, f.next.offset)
		}
	}
}

func TestARewindKeepsOnlyMarksThatCoverAllBeforeThem(t *testing.T) {
	for before, want := range map[int32]map[int32]int64{4: nil, 8: {0: 90, 5: 200}} {
		f := feedAt(0,
			&round{end: at(100), pending: 1, acked: marks{before, map[int32]int64{0: 90}}},
			&round{end: at(200), pending: 1, acked: marks{8, map[int32]int64{5: 200}}})
		if f.rewind(8); !maps.Equal(f.ahead.upTo, want) {
			t.Errorf("from %d to 8 partitions: %v", before, f.ahead.upTo)
		}
	}
}
