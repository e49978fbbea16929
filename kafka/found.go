package kafka

import "slices"

// FoundKind is a kind of thing that the search box finds.
type FoundKind string

// The kinds, as addresses and the API spell them.
const (
	FoundTopic     FoundKind = "topic"
	FoundGroup     FoundKind = "group"
	FoundPrincipal FoundKind = "principal"
	FoundSubject   FoundKind = "subject"
	FoundStream    FoundKind = "stream"
	FoundSpec      FoundKind = "spec"
	FoundChange    FoundKind = "change"
)

// FoundKinds lists them in the order of the results.
func FoundKinds() []FoundKind {
	return []FoundKind{FoundTopic, FoundGroup, FoundPrincipal, FoundSubject, FoundStream, FoundSpec, FoundChange}
}

// Found is one result of the search box.
type Found struct {
	Kind FoundKind `json:"kind"`
	// Name is the reason of a change, and ID its number.
	Name string `json:"name"`
	ID   int64  `json:"id,omitempty"`
	// Cluster is the destination of a stream. A spec has none.
	Cluster string `json:"cluster,omitempty"`
	// State is that of a group, a stream or a change, or "archived" for such a spec.
	State string `json:"state,omitempty"`
	// Exact is set if the text is the whole name, or the change's number.
	Exact bool `json:"exact,omitempty"`
}

// FoundList is the results of one kind.
type FoundList struct {
	Kind FoundKind
	// Items are the part that was asked for, of Total.
	Items []Found
	Total int
	// More is set if the count stopped at Total.
	More bool
}

// Searched is a cluster's list of one kind, as the search box had it. With a zero ReadAt there was none to search.
type Searched struct {
	Cluster string
	Kind    FoundKind
	Freshness
	// Gaps say, a sentence each, why the list may lack names.
	Gaps []string
}

// Whole reports whether the list was there, with nothing known to be missing from it.
func (s Searched) Whole() bool {
	return !s.ReadAt.IsZero() && s.Problem == "" && len(s.Gaps) == 0
}

// Finds is the answer of the search box.
type Finds struct {
	Text string
	// Lists has the kinds with results. Those with an exact match come first.
	Lists    []FoundList
	Searched []Searched
}

// Whole reports whether nothing is known to have been out of reach.
func (f Finds) Whole() bool {
	return !slices.ContainsFunc(f.Searched, func(s Searched) bool { return !s.Whole() })
}
