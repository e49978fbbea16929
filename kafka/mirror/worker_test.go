package mirror

import (
	"testing"

	"kastellan/kafka"
)

func TestAStopAndAStartRepeatNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, partitioning kafka.Partitioning) {
		w := newWorld(t, partitioning, 4)
		for range 3 {
			for range 20 {
				w.write(50, 400)
			}
			worker := w.start()
			w.await(worker, "a first record", func(r kafka.StreamReport) bool { return r.Records > 0 })
			if err := worker.Stop(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		w.awaitCopied(w.start())
		if duplicates := w.check(); duplicates > 0 || len(w.incidents) > 0 {
			t.Errorf("%d duplicates, incidents %v", duplicates, w.incidents)
		}
	})
}
