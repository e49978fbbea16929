package streams

import (
	"fmt"
	"slices"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

func (w *world) haltsCome(to ...kafka.HaltCause) {
	w.t.Helper()
	kafkatest.Await(w.t, func() error {
		if causes := must(w.db.StreamHalts(w.ctx, 1)); !slices.Equal(causes, to) {
			return fmt.Errorf("the causes are still %q", causes)
		}
		return nil
	})
}

func (p *puppet) halts(cause kafka.HaltCause, indexes ...int) {
	for _, i := range indexes {
		p.share.Partitions[i].Halt, p.share.Partitions[i].Problem = &kafka.Halt{Cause: cause}, string(cause)
	}
	p.report()
}

func TestAWorkersHaltIsAuditedOnce(t *testing.T) {
	w := puppetWorld(t)
	p := w.puppet("one", "1", 0, 1, 2)
	p.halts(kafka.HaltOutOfRange, 0, 1)
	w.haltsCome(kafka.HaltOutOfRange)

	w.restart()
	p.acknowledge()
	p.halts(kafka.HaltOutOfRange, 2)
	w.until("s", func(s kafka.StreamStatus) bool { return s.Counts[kafka.PartitionHalted] == 3 })
	p.halts("made up", 2)
	w.haltsCome("other", kafka.HaltOutOfRange)

	p.owns(9, 0, 1, 2)
	p.report()
	w.haltsCome()
	p.halts(kafka.HaltOutOfRange, 1)
	w.haltsCome(kafka.HaltOutOfRange)
	w.wantAudited("stream.halt", store.OutcomeFailed, "partition 0 of t: out-of-range (and 1 more partition)", "partition 2 of t: made up", "partition 1 of t: out-of-range")
}

func TestAHaltIsOverOnlyAfterEnoughWholeLooksInARow(t *testing.T) {
	tooLarge := map[kafka.HaltCause]string{kafka.HaltTooLarge: ""}
	told, _ := halts{}.after(tooLarge, true)
	isNewAfter := func(looks int, whole bool) bool {
		for range looks {
			told, _ = told.after(nil, whole)
		}
		var fresh []kafka.HaltCause
		told, fresh = told.after(tooLarge, true)
		return len(fresh) > 0
	}
	if isNewAfter(calmLooks-1, true) || isNewAfter(1, true) || isNewAfter(10*calmLooks, false) || !isNewAfter(calmLooks, true) {
		t.Errorf("got %+v", told)
	}
}
