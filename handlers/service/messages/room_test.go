package messages

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
)

func TestLargeHitsAreAllFoundButNotAllKeptWhole(t *testing.T) {
	w := newWorld(t, quick())
	const count = mostKept/textInScript + 10
	w.write(slices.Repeat([][]byte{bytes.Repeat([]byte("hit "), textInScript/4)}, count)...)
	request := SearchRequest{Wanted: message.Wanted{Text: "hit"}, Bounds: records.Bounds{Hits: 500}}
	found := w.await(w.held(must(w.BeginSearch(t.Context(), w.person("ann"), orders, request)).ID)).Found
	if len(found) != count {
		t.Fatalf("found %d", len(found))
	}
	if first, last := found[0].Value, found[count-1].Value; first.Cut || !last.Cut || len(last.Text) != 400 || last.Size != textInScript || last.Note == "" {
		t.Errorf("the first is cut: %t; the last has %d of %d bytes, with the note %q", first.Cut, len(last.Text), last.Size, last.Note)
	}
}

func TestWhatOthersHaveLeftMakesRoom(t *testing.T) {
	all := map[string]*lease{}
	begin := func(person int64) (*lease, bool) {
		var owner service.Actor
		owner.ID = person
		one := newLease(owner, orders, func(Ending) {})
		return one, admit(all, one, 2, 2, time.Hour)
	}
	left, _ := begin(1)
	watched, _ := begin(2)
	if _, admitted := begin(3); admitted {
		t.Error("one that is looked at made room")
	}
	left.seen = left.seen.Add(-2 * time.Hour)
	if _, admitted := begin(3); !admitted || all[left.id] != nil || all[watched.id] == nil {
		t.Errorf("admitted: %t, beside %v", admitted, all)
	}
}
