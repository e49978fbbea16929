package streams

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// These halt a stream without being the halt of a partition.
const (
	haltOfStream kafka.HaltCause = "cannot-run"
	haltOfTopic  kafka.HaltCause = "topic-refused"
)

// calmLooks is how many looks in a row must lack a cause for it to be over. After a restart or a
// rebalance, a partition reads as copying until it has come to the same record again.
const calmLooks = 15

// halts remembers which causes the audit log has told, so that it tells a halt once, whatever
// the number of partitions, workers and restarts.
type halts struct {
	// calm has the causes that are told, each with the number of looks that have lacked it.
	calm map[kafka.HaltCause]int
}

func (r *runner) watchHalts(ctx context.Context) {
	var told halts
	service.Repeat(ctx, r.pace.Sample, nil, func(bool) {
		// An order is in the store before the meter has it.
		stream, err := r.current(ctx, r.db.Reader)
		if err == nil && told.calm == nil {
			err = told.load(ctx, r.db.Reader, r.id)
		}
		if err == nil {
			err = r.tellHalts(ctx, &told, stream)
		}
		r.logFailure(ctx, unlessGone(err))
	})
}

func (h *halts) load(ctx context.Context, from store.Reader, streamID int64) error {
	causes, err := from.StreamHalts(ctx, streamID)
	if err != nil {
		return err
	}
	h.calm = map[kafka.HaltCause]int{}
	for _, cause := range causes {
		h.calm[cause] = 0
	}
	return nil
}

func (r *runner) tellHalts(ctx context.Context, told *halts, stream store.Stream) error {
	causes, whole := r.meter.haltCauses(stream)
	next, fresh := told.after(causes, whole)
	if len(fresh) == 0 && len(next.calm) == len(told.calm) {
		*told = next
		return nil
	}
	err := r.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := r.current(ctx, tx.Reader); err != nil {
			return err
		}
		if err := tx.SetStreamHalts(ctx, r.id, slices.Sorted(maps.Keys(next.calm))); err != nil || len(fresh) == 0 {
			return err
		}
		problems := make([]string, len(fresh))
		for i, cause := range fresh {
			problems[i] = causes[cause]
		}
		entry := service.Console().Entry("stream.halt", stream.Name)
		entry.Cluster, entry.Prefix, entry.Outcome = stream.Destination, grants.PrefixOf(stream.Stream), store.OutcomeFailed
		entry.Detail, entry.After = strings.Join(problems, "; "), service.Values{"source": stream.Source, "causes": usertext.Join(fresh)}.JSON()
		return tx.Audit(ctx, entry)
	})
	if err == nil {
		*told = next
	}
	return err
}

// after takes one look, and gives the causes that are new. A look that isn't whole can't show that a cause is over.
func (h halts) after(causes map[kafka.HaltCause]string, whole bool) (next halts, fresh []kafka.HaltCause) {
	next.calm = map[kafka.HaltCause]int{}
	for cause, looks := range h.calm {
		if !whole {
			next.calm[cause] = 0
		} else if looks+1 < calmLooks {
			next.calm[cause] = looks + 1
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		if _, told := h.calm[cause]; !told {
			fresh = append(fresh, cause)
		}
		next.calm[cause] = 0
	}
	return next, fresh
}

// haltCauses says what halts a stream, with words for each cause. whole is set if it runs, and every partition has told how it stands.
func (m *meter) haltCauses(stream store.Stream) (causes map[kafka.HaltCause]string, whole bool) {
	r := m.read(stream)
	whole = (r.State == kafka.StreamRunning || r.State == kafka.StreamHalted) && r.Counts[kafka.PartitionWaiting] == 0
	if r.State != kafka.StreamHalted {
		return nil, whole
	}
	m.mu.Lock()
	problem := m.problem
	m.mu.Unlock()
	if problem != "" {
		return map[kafka.HaltCause]string{haltOfStream: problem}, false
	}
	causes = map[kafka.HaltCause]string{}
	counts := map[kafka.HaltCause]int{}
	for _, p := range r.Partitions {
		if p.Halt == nil {
			continue
		}
		// A worker can report any word, and each would be a message.
		cause := p.Halt.Cause
		if !slices.Contains(partitionHalts, cause) {
			cause = "other"
		}
		if counts[cause]++; counts[cause] == 1 {
			causes[cause] = fmt.Sprintf("partition %d of %s: %s", p.Partition, p.Topic, p.Problem)
		}
	}
	for cause, count := range counts {
		causes[cause] += andMore(count-1, "partition")
	}
	if r.Refused > 0 {
		causes[haltOfTopic] = r.firstRefusal()
	}
	return causes, whole
}

var partitionHalts = []kafka.HaltCause{
	kafka.HaltTooLarge, kafka.HaltRefused, kafka.HaltNotAuthorized, kafka.HaltCorrupt,
	kafka.HaltOutOfRange, kafka.HaltSourceReplaced, kafka.HaltDestinationReplaced, kafka.HaltCheckpointLost,
}
