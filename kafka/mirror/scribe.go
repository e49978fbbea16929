package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
)

// ledgerTimeout is how long the ledger can hold a checkpoint back. Copying matters more than translating.
const ledgerTimeout = 5 * time.Second

// openScribe makes the client that writes the ledger. A page that comes twice is harmless, and without idempotence a write can be given up.
func (w *Worker) openScribe() (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(w.destination.options, []kgo.Opt{
		kgo.DisableIdempotentWrite(), kgo.DefaultProduceTopic(kafka.LedgerTopic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(256 << 10), kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RecordDeliveryTimeout(callTimeout), kgo.MaxBufferedRecords(1 << 20),
	})...)
}

// anchor places the pages of feeds that have copied nothing yet: what they copy will come after the copy's present end.
func (w *Worker) anchor(ctx context.Context) {
	if !w.keepsLedger() {
		return
	}
	// A record in flight may already be before that end.
	waits := func(f *feed) bool {
		return f.hasBook() && f.obstacle == "" && len(f.rounds) == 0 && !w.pageOf(f).placed
	}
	copies, pages := map[kafka.TopicPartition]*feed{}, map[*feed]*page{}
	w.pickFeeds(func(f *feed) bool {
		if waits(f) {
			copies[kafka.TopicPartition{Topic: f.destination, Partition: f.Partition}], pages[f] = f, f.page
		}
		return false
	})
	if len(copies) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	ends := map[*feed]int64{}
	// What fails is tried again at the next look.
	if response, _ := offsetsRequest(copies, false).RequestWith(ctx, w.destination.clients[0]); response != nil {
		_ = takeOffsets(response, copies, ends)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for f, end := range ends {
		if waits(f) && f.page == pages[f] {
			w.place(f.page, end)
		}
	}
}

// writeLedger writes the pages that have changed. It gives the checkpoints that they cover, or nil if it failed.
// A failure is a problem in the report, and never stops the copying.
func (w *Worker) writeLedger(ctx context.Context) map[*feed]checkpoint {
	if !w.keepsLedger() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	select {
	case w.scribing <- struct{}{}:
		defer func() { <-w.scribing }()
	case <-ctx.Done():
		return nil
	}
	if w.hasNewLedger() {
		// franz-go never accepts a topic that was created again.
		w.scribe.PurgeTopicsFromClient(kafka.LedgerTopic)
	}
	copies, covered, err := w.copyPages()
	if err == nil {
		err = w.produce(ctx, copies)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if err != nil {
		if w.ledgerTrouble.fail(now, w.explainLedger(err)); w.ledgerTrouble.lasting(now) && w.life.Err() == nil {
			w.setProblem(ofLedger, "records are copied, but groups' offsets can't be translated, since "+w.ledgerTrouble.words)
		}
		return nil
	}
	w.ledgerTrouble = trouble{}
	w.setProblem(ofLedger, "")
	return covered
}

// hasNewLedger has the open pages written again if the topic was replaced.
func (w *Worker) hasNewLedger() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	was, topic := w.ledgerID, w.destination.topics[kafka.LedgerTopic]
	if topic.has(0) {
		w.ledgerID = topic.id
	}
	if !w.ledgerID.replaces(was) {
		return false
	}
	for _, f := range w.feeds {
		if f.page != nil {
			w.touch(f.page)
		}
	}
	return true
}

var errNoLedger = errors.New("the ledger's topic is missing")

// pageCopy is a page as it was at one moment.
type pageCopy struct {
	page    *page
	version int
	value   []byte
}

func (w *Worker) copyPages() (copies []pageCopy, covered map[*feed]checkpoint, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.updatePages(time.Now())
	switch topic := w.destination.topics[kafka.LedgerTopic]; {
	case len(w.unwritten) == 0:
	case topic.denied:
		return nil, nil, kerr.TopicAuthorizationFailed
	case !topic.has(0):
		return nil, nil, errNoLedger
	}
	covered = map[*feed]checkpoint{}
	for p := range w.unwritten {
		copies = append(copies, pageCopy{p, p.version, p.Encode()})
	}
	for _, f := range w.feeds {
		covered[f] = f.checkpoint()
	}
	return copies, covered, nil
}

// produce returns when ctx ends, even if a request is still out. Each page counts as it is acknowledged, so that a backlog shrinks over a slow link too.
func (w *Worker) produce(ctx context.Context, copies []pageCopy) error {
	type answer struct {
		pageCopy
		err error
	}
	answers := make(chan answer, len(copies))
	for _, c := range copies {
		w.scribe.TryProduce(ctx, &kgo.Record{Key: c.page.key[:], Value: c.value}, func(_ *kgo.Record, err error) { answers <- answer{c, err} })
	}
	for range copies {
		select {
		case a := <-answers:
			if a.err != nil {
				return a.err
			}
			w.mu.Lock()
			if a.page.writtenAt = time.Now(); a.page.version == a.version {
				delete(w.unwritten, a.page)
			}
			w.mu.Unlock()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (w *Worker) explainLedger(err error) string {
	switch {
	case errors.Is(err, errNoLedger):
		return fmt.Sprintf("the destination has no topic %s", kafka.LedgerTopic)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Sprintf("%s may not write to topic %s", w.destination.login(), kafka.LedgerTopic)
	}
	return fmt.Sprintf("topic %s can't be written: %s", kafka.LedgerTopic, w.destination.explain(err))
}

// closeLedger is writeLedger for a drain. It outlasts a leader that moves, since the next owner can't write these pages.
func (w *Worker) closeLedger(ctx context.Context) (covered map[*feed]checkpoint) {
	last, cancel := withLastWord(ctx)
	defer cancel()
	for began := time.Now(); w.keepsLedger(); {
		w.anchor(ctx)
		if covered = w.writeLedger(last); covered != nil || time.Since(began) > grace || !sleep(last, 100*time.Millisecond) {
			break
		}
	}
	return covered
}
