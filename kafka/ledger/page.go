// Package ledger is the record of which offset each copied record got, by which consumers' offsets are translated.
// Workers write its pages to a topic of the destination. docs/reference/engine.md has the format.
package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"math"
)

// Book is a partition and its copy. A topic that is created again has another id, and so another book.
type Book struct {
	// The topics' ids are empty before Kafka 2.8.
	SourceCluster, Topic, TopicID string
	Copy, CopyID                  string
	Partition                     int32
}

// Run is records whose offsets have no gap on either side.
type Run struct {
	Source, Destination, Count int64
}

// Page has every record that one worker copied from a stretch of the source.
type Page struct {
	Book
	// The stretch is from From up to To. What was copied of it lies from Start up to End.
	From, To, Start, End int64

	// runs has three numbers for each: the gaps before it on either side, and its count.
	runs []byte
	// last lets the last run grow. Its count is at runs[countAt:].
	last    Run
	countAt int
}

// fullPage is small, since a page is written again whenever it has grown.
const fullPage = 2 << 10

// Add takes the next run. It reports false if that needs a new page: this one is full, or the run isn't after it.
func (p *Page) Add(run Run) bool {
	passed := max(p.From, p.last.Source+p.last.Count)
	switch {
	case run.Source < p.To || run.Destination < p.End:
		return false
	case p.last.Count > 0 && run.Source == passed && run.Destination == p.End:
		p.last.Count += run.Count
	case len(p.runs) >= fullPage:
		return false
	default:
		p.runs = appendNumber(appendNumber(p.runs, run.Source-passed), run.Destination-p.End)
		p.last, p.countAt = run, len(p.runs)
	}
	p.runs = appendNumber(p.runs[:p.countAt], p.last.Count)
	p.To, p.End = run.Source+run.Count, run.Destination+run.Count
	return true
}

// Runs gives them in order.
func (p *Page) Runs() iter.Seq[Run] {
	return func(yield func(Run) bool) {
		run, numbers := Run{Source: p.From, Destination: p.Start}, reader{data: p.runs}
		for len(numbers.data) > 0 {
			run = Run{run.Source + run.Count + numbers.number(), run.Destination + run.Count + numbers.number(), numbers.number()}
			if !yield(run) {
				return
			}
		}
	}
}

// translate gives the place of the first record at or after an offset.
func (p *Page) translate(offset int64) int64 {
	for run := range p.Runs() {
		if offset < run.Source+run.Count {
			return run.Destination + max(0, offset-run.Source)
		}
	}
	return p.End
}

const format = 1

// Encode gives the value of the page's record.
func (p *Page) Encode() []byte {
	value := append(make([]byte, 0, 200+len(p.runs)), format)
	for _, text := range p.texts() {
		value = append(appendNumber(value, int64(len(*text))), *text...)
	}
	for _, number := range []int64{int64(p.Partition), p.From, p.To, p.Start} {
		value = appendNumber(value, number)
	}
	return append(value, p.runs...)
}

func (b *Book) texts() []*string {
	return []*string{&b.SourceCluster, &b.Topic, &b.TopicID, &b.Copy, &b.CopyID}
}

// ErrNotAPage is for a record that another program wrote, or a later release.
var ErrNotAPage = errors.New("the record is not a page of the ledger")

// Decode reads a page, to which nothing can be added. It keeps no part of value.
func Decode(value []byte) (Page, error) {
	if len(value) == 0 || value[0] != format {
		return Page{}, ErrNotAPage
	}
	var p Page
	r := reader{data: value[1:]}
	for _, text := range p.texts() {
		*text = r.text()
	}
	partition, from, to, start := r.number(), r.number(), r.number(), r.number()
	p.Partition, p.From, p.To, p.Start, p.End = int32(partition&math.MaxInt32), from, from, start, start
	p.runs = bytes.Clone(r.data)
	for !r.broken && len(r.data) > 0 {
		sourceGap, copyGap, count := r.number(), r.number(), r.number()
		p.To, p.End = p.To+sourceGap+count, p.End+copyGap+count
		r.broken = r.broken || count == 0 || max(p.To, p.End) > mostOffset
	}
	if r.broken || partition > math.MaxInt32 || to < p.To {
		return Page{}, ErrNotAPage
	}
	p.To = to
	return p, nil
}

// mostOffset keeps sums from overflowing.
const mostOffset = 1 << 60

func appendNumber(to []byte, number int64) []byte {
	return binary.AppendUvarint(to, uint64(number)) //nolint:gosec // None is negative.
}

type reader struct {
	data   []byte
	broken bool
}

func (r *reader) number() int64 {
	number, size := binary.Uvarint(r.data)
	if size <= 0 || number > mostOffset {
		*r = reader{broken: true}
		return 0
	}
	r.data = r.data[size:]
	return int64(number)
}

func (r *reader) text() (text string) {
	size := r.number()
	if size > int64(len(r.data)) {
		*r = reader{broken: true}
		return ""
	}
	text, r.data = string(r.data[:size]), r.data[size:]
	return text
}
