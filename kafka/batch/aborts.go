package batch

import (
	"cmp"
	"slices"
)

// Aborted is a transaction that a fetch lists. Its fields are those of the protocol.
type Aborted struct {
	ProducerID, FirstOffset int64
}

// Aborts follows the aborted transactions through a fetch. The broker sends their batches, and lists where each began.
type Aborts struct {
	coming []Aborted
	// open has the producers between the start of such a transaction and its marker.
	open map[int64]bool
}

// NewAborts keeps the list.
func NewAborts(listed []Aborted) Aborts {
	if len(listed) == 0 {
		return Aborts{}
	}
	slices.SortFunc(listed, func(a, b Aborted) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return Aborts{coming: listed, open: map[int64]bool{}}
}

// Skips takes the batches in order, and reports whether one is a marker or was aborted.
func (a *Aborts) Skips(b Batch) bool {
	for len(a.coming) > 0 && a.coming[0].FirstOffset < b.NextOffset() {
		a.open[a.coming[0].ProducerID], a.coming = true, a.coming[1:]
	}
	if b.Aborts() {
		delete(a.open, b.ProducerID())
	}
	return b.Control() || b.Transactional() && a.open[b.ProducerID()]
}
