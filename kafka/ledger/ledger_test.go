package ledger

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"kastellan/kafka"
)

var book = Book{SourceCluster: "c", Topic: "in", TopicID: "A", Copy: "out", CopyID: "B", Partition: 3}

func pageOf(from, to, start int64, runs ...Run) Page {
	p := Page{Book: book, From: from, To: from, Start: start, End: start}
	for _, run := range runs {
		if !p.Add(run) {
			panic(run)
		}
	}
	p.To = to
	return p
}

// Users' clusters hold these bytes.
const storedPage = "01" + "0163" + "02696e" + "0141" + "036f7574" + "0142" + "03" + "0a" + "9003" + "05" + "000004" + "0201ac02"

func TestPageFormat(t *testing.T) {
	p := pageOf(10, 400, 5, Run{10, 5, 3}, Run{13, 8, 1}, Run{16, 10, 300})
	stored, _ := hex.DecodeString(storedPage)
	read, err := Decode(stored)
	if !bytes.Equal(p.Encode(), stored) || err != nil || read.Book != book || read.To != 400 || read.End != 310 ||
		!slices.Equal(slices.Collect(read.Runs()), []Run{{10, 5, 4}, {16, 10, 300}}) {
		t.Errorf("wrote %x, read %+v, %v", p.Encode(), read, err)
	}
}

func FuzzDecode(f *testing.F) {
	stored, _ := hex.DecodeString(storedPage)
	f.Add(stored, int64(12))
	f.Fuzz(func(t *testing.T, value []byte, offset int64) {
		p, err := Decode(value)
		if err != nil {
			return
		}
		again, err := Decode(p.Encode())
		if place := p.translate(max(0, offset)); err != nil || !bytes.Equal(again.Encode(), p.Encode()) || place < p.Start || place > p.End {
			t.Errorf("%+v came back as %+v, %v; offset %d is at %d", p, again, err, offset, place)
		}
	})
}

func TestTranslation(t *testing.T) {
	const exact, behind, earlier = kafka.FitExact, kafka.FitBehind, kafka.FitEarlier
	plain, all := pageOf(0, 100, 0, Run{0, 0, 100}), kafka.OffsetRange{End: 1000}
	for name, c := range map[string]struct {
		pages  []Page
		held   kafka.OffsetRange
		offset int64
		want   Place
	}{
		"in a run":                      {[]Page{plain}, all, 50, Place{50, exact, 0}},
		"in a gap":                      {[]Page{pageOf(0, 30, 0, Run{0, 0, 10}, Run{20, 15, 10})}, all, 12, Place{15, exact, 0}},
		"after a last marker":           {[]Page{pageOf(0, 11, 0, Run{0, 0, 10})}, all, 11, Place{10, exact, 0}},
		"past what is copied":           {[]Page{plain}, all, 150, Place{100, behind, 0}},
		"an empty partition":            {[]Page{pageOf(0, 0, 0)}, kafka.OffsetRange{}, 0, Place{0, exact, 0}},
		"an emptied partition":          {[]Page{pageOf(70, 70, 0)}, kafka.OffsetRange{}, 70, Place{0, exact, 0}},
		"no page":                       {nil, all, 70, Place{kafka.NoOffset, behind, 0}},
		"before the stream's start":     {[]Page{pageOf(70, 80, 0, Run{70, 0, 10})}, all, 20, Place{0, exact, 50}},
		"before the ledger's start":     {[]Page{pageOf(70, 80, 60, Run{70, 60, 10})}, all, 20, Place{0, earlier, 0}},
		"in a lost page":                {[]Page{plain, pageOf(200, 210, 180, Run{200, 180, 10})}, all, 150, Place{100, earlier, 0}},
		"skipped by a reset":            {[]Page{plain, pageOf(200, 210, 100, Run{200, 100, 10})}, all, 150, Place{100, exact, 50}},
		"before a reset":                {[]Page{plain, pageOf(200, 210, 100, Run{200, 100, 10})}, all, 50, Place{50, exact, 100}},
		"before a lost page":            {[]Page{plain, pageOf(200, 210, 180, Run{200, 180, 10})}, all, 50, Place{50, exact, 0}},
		"a reset after a crash":         {[]Page{plain, pageOf(80, 80, 100), pageOf(200, 210, 100, Run{200, 100, 10})}, all, 80, Place{80, behind, 100}},
		"a woken worker's empty page":   {[]Page{pageOf(80, 100, 0, Run{80, 0, 20}), pageOf(100, 600, 20, Run{100, 20, 500}), pageOf(80, 80, 400)}, all, 80, Place{0, earlier, 0}},
		"a lost end, written over":      {[]Page{plain, pageOf(100, 130, 40, Run{100, 40, 30})}, kafka.OffsetRange{End: 70}, 50, Place{40, earlier, 0}},
		"after a replay":                {[]Page{plain, pageOf(80, 120, 110, Run{80, 110, 40})}, all, 90, Place{120, exact, 0}},
		"during a replay":               {[]Page{plain, pageOf(80, 95, 110, Run{80, 110, 15})}, all, 90, Place{95, behind, 0}},
		"removed from the copy":         {[]Page{plain}, kafka.OffsetRange{Oldest: 60, End: 100}, 50, Place{60, exact, 10}},
		"lost by the copy's new leader": {[]Page{plain}, kafka.OffsetRange{End: 40}, 50, Place{40, earlier, 0}},
	} {
		var index Index
		for i, p := range c.pages {
			index.Add(int64(i), fmt.Sprint(i), p)
		}
		if got, err := index.Translate(book, c.offset, c.held, nil); got != c.want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

// The source forks at offset 10, after the stream has copied up to 30.
func TestAnOffsetInLostRecordsIsPlacedBeforeThoseThatReplacedThem(t *testing.T) {
	const exact, earlier = kafka.FitExact, kafka.FitEarlier
	lost, replaced, all := pageOf(0, 30, 0, Run{0, 0, 30}), pageOf(10, 60, 30, Run{10, 30, 50}), kafka.OffsetRange{End: 1000}
	for name, c := range map[string]struct {
		pages  []Page
		held   kafka.OffsetRange
		offset int64
		want   Place
	}{
		"it has read all that is lost":     {[]Page{lost, replaced}, all, 30, Place{30, earlier, 0}},
		"only the copy has the rest":       {[]Page{replaced, lost}, all, 20, Place{20, earlier, 0}},
		"the new log is shorter":           {[]Page{lost, pageOf(10, 15, 30, Run{10, 30, 5})}, all, 30, Place{30, exact, 0}},
		"a crash left an early checkpoint": {[]Page{lost, pageOf(8, 60, 30, Run{8, 30, 52})}, all, 30, Place{30, earlier, 0}},
		"the new log begins with a marker": {[]Page{lost, pageOf(11, 60, 30, Run{11, 30, 49})}, all, 30, Place{30, earlier, 0}},
		"the new records were replayed":    {[]Page{pageOf(10, 60, 80, Run{10, 80, 50}), lost, replaced}, all, 30, Place{30, earlier, 0}},
		"a reset has left records out":     {[]Page{lost, replaced, pageOf(70, 75, 80, Run{70, 80, 5})}, all, 30, Place{30, earlier, 10}},
		"the copy's retention has passed":  {[]Page{lost, replaced}, kafka.OffsetRange{Oldest: 34, End: 80}, 30, Place{34, earlier, 0}},
		"it was copied once":               {[]Page{lost}, all, 20, Place{20, exact, 0}},
		"it has read on past the lost":     {[]Page{lost, replaced}, all, 45, Place{65, exact, 0}},
		"no page":                          {nil, all, 30, Place{kafka.NoOffset, kafka.FitBehind, 0}},
	} {
		var index Index
		for i, p := range c.pages {
			index.Add(int64(i), fmt.Sprint(i), p)
		}
		usual, err := index.Translate(book, c.offset, c.held, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := index.FirstCopy(book, c.offset, usual, c.held, nil); got != c.want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

// history is a source with gaps, copied by workers that may crash, and whose pages may be lost.
type history struct {
	// copied has each record's source offset, or -1 for another producer's.
	copied   []int64
	pages    []Page
	position int64
}

func newHistory(dice *rand.Rand, crashes, losses bool) (h history) {
	exists := make([]bool, 3000)
	for offset := range exists {
		exists[offset] = dice.IntN(3) > 0
	}
	for range 1 + dice.IntN(5) {
		if crashes {
			h.position -= dice.Int64N(1 + min(h.position, 50))
		}
		p := pageOf(h.position, h.position, int64(len(h.copied)))
		for stop := min(h.position+dice.Int64N(2500), int64(len(exists))); h.position < stop; h.position++ {
			if dice.IntN(100) == 0 {
				h.copied = append(h.copied, -1)
			}
			if run := (Run{h.position, int64(len(h.copied)), 1}); exists[h.position] {
				if h.copied = append(h.copied, h.position); !p.Add(run) {
					h.pages, p = append(h.pages, p), pageOf(p.To, run.Source+1, run.Destination, run)
				}
			}
		}
		p.To = h.position
		h.pages = append(h.pages, p)
	}
	h.pages = slices.DeleteFunc(h.pages, func(Page) bool { return losses && dice.IntN(3) == 0 })
	dice.Shuffle(len(h.pages), func(i, j int) { h.pages[i], h.pages[j] = h.pages[j], h.pages[i] })
	return h
}

func TestAConsumerSkipsNothingAndWithoutACrashRepeatsNothing(t *testing.T) {
	loads := 0
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 0))
		crashes, losses := seed%2 == 1, seed%4 >= 2
		h := newHistory(dice, crashes, losses)
		var index Index
		for at, p := range h.pages {
			index.held += dice.IntN(2) * mostHeld
			index.Add(int64(at), fmt.Sprint(at), p)
		}
		for range 50 {
			offset := dice.Int64N(h.position + 1)
			place, err := index.Translate(book, offset, kafka.OffsetRange{End: int64(len(h.copied))}, func(at int64) (Page, error) {
				loads++
				return Decode(h.pages[at].Encode())
			})
			if err != nil || !crashes && !losses && place.Fit != kafka.FitExact {
				t.Fatalf("seed %d: offset %d gives %+v, %v", seed, offset, place, err)
			}
			read := map[int64]bool{}
			for _, record := range h.copied[max(0, place.Offset):] {
				if read[record] = true; 0 <= record && record < offset && !crashes && place.Fit == kafka.FitExact {
					t.Fatalf("seed %d: from offset %d at %+v, record %d comes again", seed, offset, place, record)
				}
			}
			if i := slices.IndexFunc(h.copied, func(record int64) bool { return record >= offset && !read[record] }); i >= 0 {
				t.Fatalf("seed %d: from offset %d at %+v, record %d is skipped", seed, offset, place, h.copied[i])
			}
		}
	}
	if loads == 0 {
		t.Error("no page was read again")
	}
}

func TestRetentionTakesPagesOutOfTheIndex(t *testing.T) {
	var index Index
	index.Add(0, "a", pageOf(0, 10, 0, Run{0, 0, 10}))
	index.Add(1, "b", pageOf(10, 20, 10, Run{10, 10, 10}))
	index.Add(2, "b", pageOf(10, 30, 10, Run{10, 10, 20}))
	index.Forget(2)
	for offset, want := range map[int64]Place{5: {0, kafka.FitEarlier, 0}, 25: {25, kafka.FitExact, 0}} {
		if got, _ := index.Translate(book, offset, kafka.OffsetRange{End: 30}, nil); got != want {
			t.Errorf("offset %d: got %+v", offset, got)
		}
	}
}
