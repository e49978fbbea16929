package mirror

import (
	"testing"
	"time"

	"kastellan/kafka"
)

func TestTotalsOutlastWorkersAndThenJoinTheirSources(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kafka.ByIdentity, 2)
	w.job.Stream.Source = "east"
	var worker *Worker
	for range 2 {
		w.write(5, 10)
		worker = w.start()
		w.awaitCopied(worker)
		if running := w.engine.activities.read(time.Now().Add(2 * remembered)); len(running.Streams) != 1 || running.Streams[0].Partitions != 2 || len(running.Topics) != 1 {
			t.Errorf("a stream that has run for long has %+v", running)
		}
		if err := worker.Stop(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if open := worker.tally.wire.connections.Load(); open != 0 {
		t.Errorf("%d connections count as open", open)
	}
	stopped := w.engine.Activity()
	stream := stopped.Streams[0]
	if stream.Read.Records != 20 || stream.Acknowledged != stream.Read || stopped.Topics["out"] != stream.Read || stream.Load != (Load{}) || !stream.LostAt.IsZero() {
		t.Errorf("after two workers it is %+v", stopped)
	}
	if later := w.engine.activities.read(time.Now().Add(2 * remembered)); len(later.Streams)+len(later.Topics) > 0 || later.Former["east"] != stream.Totals {
		t.Errorf("two hours later it is %+v, and was %+v", later, stream.Totals)
	}
}
