package mirror

import (
	"crypto/rand"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/ledger"
)

const (
	// mostUnwritten bounds the full pages that wait for a ledger that can't be written, to about 16 MiB.
	mostUnwritten = 8192
	// manyUnwritten has them written before the next checkpoint is due.
	manyUnwritten = 256
	// rewriteAfter keeps the page of a quiet partition from the ledger's retention.
	rewriteAfter = 24 * time.Hour
)

// page is a feed's part of the ledger. The worker's mu guards it, and the caller holds that for all in this file.
type page struct {
	ledger.Page
	// key is that of its records. It is random, so that no worker can overwrite another's page.
	key [16]byte
	// placed is set once Start is known.
	placed    bool
	version   int
	writtenAt time.Time
}

func (w *Worker) keepsLedger() bool {
	return len(w.job.Stream.Groups) > 0 && w.job.Stream.Partitioning == kafka.ByIdentity
}

func (w *Worker) bookOf(f *feed) ledger.Book {
	return ledger.Book{
		SourceCluster: w.job.Stream.SourceID, Topic: f.Topic, TopicID: kafka.TopicIDText(f.sourceID), Copy: f.destination, CopyID: kafka.TopicIDText(f.destinationID), Partition: f.Partition,
	}
}

// pageOf gives a feed's page, brought up to its position. A feed that has gone back, or to another topic, gets a new one.
func (w *Worker) pageOf(f *feed) *page {
	book, position := w.bookOf(f), f.position.offset
	switch p := f.page; {
	case p == nil || p.Book != book || position < p.To:
		f.page = newPage(book, position)
	case position > p.To:
		p.To = position
		w.touch(p)
	}
	return f.page
}

func newPage(book ledger.Book, from int64) *page {
	p := &page{Page: ledger.Page{Book: book, From: from, To: from}}
	_, _ = rand.Read(p.key[:]) // It never fails.
	return p
}

func (w *Worker) place(p *page, start int64) {
	p.placed, p.Start, p.End = true, start, start
	w.touch(p)
}

func (w *Worker) touch(p *page) {
	if p.version++; p.placed {
		w.unwritten[p] = true
	}
}

// enter notes where a parcel's records went, before its feed's position passes them.
func (w *Worker) enter(p *parcel) {
	f, upTo := p.shares[0].round.feed, p.shares[0].upTo.offset
	open := w.pageOf(f)
	if p.base < 0 {
		// A broker that has forgotten where it put a batch still says that it has it. No page covers those records.
		f.page = newPage(open.Book, upTo)
		return
	}
	runs := p.runs
	if p.forwarded {
		runs = []ledger.Run{{Source: upTo - int64(p.batch.Count()), Count: int64(p.batch.Count())}}
	}
	if !open.placed {
		w.place(open, p.base)
	}
	next := p.base
	for _, run := range runs {
		if run.Destination, next = next, next+run.Count; !open.Add(run) {
			open = w.turnPage(f, run.Destination, min(open.To, run.Source))
			open.Add(run)
		}
	}
	w.touch(open)
}

func (w *Worker) turnPage(f *feed, start, from int64) *page {
	full := f.page
	w.touch(full)
	switch waiting := len(w.unwritten) - len(w.feeds); {
	case waiting > mostUnwritten:
		delete(w.unwritten, full)
		w.incidents.add(kafka.TopicPartition{}, "the ledger of offsets has fallen too far behind, and gets holes; a group that stands in one is put earlier in the copy")
	case waiting > manyUnwritten:
		w.commitSoon.ring()
	}
	f.page = newPage(full.Book, from)
	w.place(f.page, start)
	return f.page
}

// hasBook reports whether a feed's position speaks of the topics that there are now.
func (f *feed) hasBook() bool {
	return f.loaded && len(f.flow.sinks) > 0 && f.destination == f.flow.destination && f.destinationID == f.flow.destinationID &&
		!f.halt.is(kafka.HaltSourceReplaced)
}

// updatePages takes in what the feeds have passed without copying anything.
func (w *Worker) updatePages(now time.Time) {
	for _, f := range w.feeds {
		if !f.hasBook() {
			continue
		}
		if p := w.pageOf(f); now.Sub(p.writtenAt) > rewriteAfter {
			w.touch(p)
		}
	}
}
