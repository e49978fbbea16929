package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/ledger"
	"kastellan/kafka/plan"
	"kastellan/store"
)

var ledgerPartition = kafka.TopicPartition{Topic: kafka.LedgerTopic}

// ledgerCopy is what the console has read of one destination's ledger. All streams to that cluster share it.
type ledgerCopy struct {
	// turn has one place, which guards all below it.
	turn    chan struct{}
	topicID string
	next    int64
	oldest  int64
	index   ledger.Index
}

// withLedger lends a destination's ledger, read to its end.
func (s *Service) withLedger(ctx context.Context, client *cluster.Client, clusterID string, work func(*ledger.Index, ledger.Loader) error) error {
	s.mu.Lock()
	l := s.ledgers[clusterID]
	if l == nil {
		l = &ledgerCopy{turn: make(chan struct{}, 1)}
		s.ledgers[clusterID] = l
	}
	s.mu.Unlock()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := l.catchUp(ctx, client); err != nil {
		return err
	}
	return work(&l.index, func(at int64) (ledger.Page, error) {
		stretch, err := client.Stretch(ctx, ledgerPartition, at, 1)
		if err != nil {
			return ledger.Page{}, err
		}
		if len(stretch.Entries) == 0 || stretch.Entries[0].Offset != at {
			return ledger.Page{}, errors.New("the ledger was compacted while it was read")
		}
		return ledger.Decode(stretch.Entries[0].Value)
	})
}

func (l *ledgerCopy) catchUp(ctx context.Context, client *cluster.Client) error {
	for end := int64(kafka.NoOffset); end == kafka.NoOffset || l.next < end; {
		stretch, err := client.Stretch(ctx, ledgerPartition, l.next, 4<<20)
		if err != nil {
			return err
		}
		// The topic was created again, or has lost its end.
		if l.next > 0 && (stretch.TopicID != l.topicID || stretch.End < l.next) {
			l.index, l.next, l.oldest, end = ledger.Index{}, 0, 0, kafka.NoOffset
			continue
		}
		for _, entry := range stretch.Entries {
			// Anything else leaves a hole at worst, and a group in a hole is put earlier.
			if page, err := ledger.Decode(entry.Value); err == nil {
				l.index.Add(entry.Offset, string(entry.Key), page)
			}
		}
		if stretch.Oldest > l.oldest {
			l.index.Forget(stretch.Oldest)
		}
		if stretch.Next == l.next && l.next < stretch.End {
			return fmt.Errorf("topic %s gives no record at offset %d", kafka.LedgerTopic, l.next)
		}
		if end == kafka.NoOffset {
			end = stretch.End
		}
		l.topicID, l.next, l.oldest = stretch.TopicID, stretch.Next, stretch.Oldest
	}
	return nil
}

// keepLedger creates the ledger's topic for a stream with groups, if the destination lacks it.
func (k *keeper) keepLedger(ctx context.Context, stream store.Stream, listing *kafka.State) error {
	if _, exists := listing.Topics[kafka.LedgerTopic]; exists || len(stream.Groups) == 0 {
		return nil
	}
	step := plan.CreateLedger()
	if time.Since(k.ledgerTriedAt) >= k.pace.Retry {
		k.ledgerTriedAt = time.Now()
		if err := k.createLedger(ctx, stream, step); err != nil {
			return err
		}
	}
	if failed := k.failures[step.String()]; failed.why != "" {
		return service.Errorf(service.Unavailable, "groups' offsets can't be translated, since the stream could not %s on %s: %s", step, stream.Destination, failed.why)
	}
	return nil
}

func (k *keeper) createLedger(ctx context.Context, stream store.Stream, step plan.Step) error {
	release, err := k.changes.TakeTurn(ctx, stream.DestinationID)
	if err != nil {
		return err
	}
	defer release()
	now, err := k.read(ctx, stream.Destination, stream.DestinationID, kafka.Scope{Topics: []string{step.Name}}, 0)
	if err != nil {
		return err
	}
	owners, err := k.db.TopicOwners(ctx, stream.DestinationID)
	switch {
	case err != nil:
		return err
	case len(owners[step.Name]) > 0 && now.Absent[step.Name]:
		k.failures[step.String()] = failure{why: "a spec owns that name; apply it to create the topic"}
	case now.Absent[step.Name]:
		return k.carryOut(ctx, stream, []store.SentStep{{StreamID: k.id, Stream: k.name, ChangeID: stream.ChangeID, Cluster: stream.Destination, Step: step}})
	case now.Topics[step.Name].Name == "":
		k.failures[step.String()] = failure{why: "the login " + now.Principal + " may not describe it"}
	default:
		delete(k.failures, step.String())
	}
	return nil
}
