package mirror

import (
	"testing"

	"kastellan/kafka/batch"
)

// Groups on users' clusters hold this text.
const storedCheckpoint = "kastellan/1 AQAAAAAAAAAAAAAAAAAAAA AgAAAAAAAAAAAAAAAAAAAA 7000 3 orders"

func TestCheckpointFormat(t *testing.T) {
	want := checkpoint{point{42, 5}, topicID{1}, topicID{2}, "orders", batch.Producer{ID: 7000, Epoch: 3}, false}
	if got := parseCheckpoint(want.point, storedCheckpoint); got != want || want.metadata() != storedCheckpoint {
		t.Errorf("read %+v, wrote %q", got, want.metadata())
	}
	if want.bundled = true; parseCheckpoint(want.point, storedCheckpoint+" key") != want || want.metadata() != storedCheckpoint+" key" {
		t.Errorf("by key, wrote %q", want.metadata())
	}
	for _, foreign := range []string{"", "brooklin", "kastellan/1 a b 1 1 c", "kastellan/2" + storedCheckpoint[11:]} {
		if got := parseCheckpoint(want.point, foreign); got != (checkpoint{point: at(42), producer: noProducer}) {
			t.Errorf("%q reads as %+v", foreign, got)
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	f.Add(storedCheckpoint)
	f.Fuzz(func(t *testing.T, metadata string) {
		read := parseCheckpoint(at(9), metadata)
		if again := parseCheckpoint(at(9), read.metadata()); again != read || read.offset != 9 {
			t.Errorf("%+v came back as %+v", read, again)
		}
	})
}
