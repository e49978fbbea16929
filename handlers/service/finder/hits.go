package finder

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kastellan/kafka"
)

// rank is how well a name fits the text. Less is better.
type rank int

const (
	same rank = iota
	sameButForCase
	atStart
	atWord
	inside
	absent
)

func (r rank) exact() bool { return r <= sameButForCase }

type hit struct {
	name, cluster, state string
	id                   int64
	rank                 rank
}

func (h hit) found(kind kafka.FoundKind) kafka.Found {
	return kafka.Found{Kind: kind, Name: h.name, ID: h.id, Cluster: h.cluster, State: h.state, Exact: h.rank.exact()}
}

// hits gathers what fits one text.
type hits struct {
	text, lower string
	words       []string
	byKind      map[kafka.FoundKind][]hit
	moreChanges bool
}

func newHits(text string) *hits {
	lower := strings.ToLower(text)
	return &hits{text: text, lower: lower, words: strings.Fields(lower), byKind: map[kafka.FoundKind][]hit{}}
}

// rank wants each word somewhere in the name, and goes by the first.
func (h *hits) rank(name string) rank {
	lower := strings.ToLower(name)
	switch {
	case len(h.words) == 0 || slices.ContainsFunc(h.words, func(word string) bool { return !strings.Contains(lower, word) }):
		return absent
	case name == h.text:
		return same
	case lower == h.lower:
		return sameButForCase
	case strings.HasPrefix(lower, h.words[0]):
		return atStart
	}
	for from := 1; ; from++ {
		next := strings.Index(lower[from:], h.words[0])
		if next < 0 {
			return inside
		}
		from += next
		if before, _ := utf8.DecodeLastRuneInString(lower[:from]); !unicode.IsLetter(before) && !unicode.IsDigit(before) {
			return atWord
		}
	}
}

func (h *hits) add(kind kafka.FoundKind, candidate hit) {
	if candidate.rank != absent {
		h.byKind[kind] = append(h.byKind[kind], candidate)
	}
}

func (h *hits) offer(kind kafka.FoundKind, name, cluster, state string) {
	h.add(kind, hit{name: name, cluster: cluster, state: state, rank: h.rank(name)})
}

// sorted puts the best first. Among equals, changes go from the newest, and all else by name.
func (h *hits) sorted(kind kafka.FoundKind) []hit {
	slices.SortFunc(h.byKind[kind], func(a, b hit) int {
		if order := cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.id, a.id), strings.Compare(a.name, b.name)); order != 0 {
			return order
		}
		return strings.Compare(a.cluster, b.cluster)
	})
	return h.byKind[kind]
}
