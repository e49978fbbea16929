package spec

import (
	"fmt"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// outline is a valid spec together with the nodes and the text that it was read from.
type outline struct {
	*page
	spec     *Spec
	sections []section
}

// section is a document that isn't empty.
type section struct {
	document
	root   *yaml.Node
	fields map[string]field
	// lists are topics, acls, streams, quotas and schemas, whether the document has them or not.
	lists [listKinds]entryList
}

type entryList struct {
	field
	keys    keys
	entries []*yaml.Node
	// first is the index of the first entry in the spec's Topics, ACLs, Streams, Quotas or Schemas.
	first int
}

const (
	topicList = iota
	aclList
	streamList
	quotaList
	schemaList
	listKinds
)

var listNames = [listKinds]string{topicList: "topics", aclList: "acls", streamList: "streams", quotaList: "quotas", schemaList: "schemas"}

func newOutline(text, role string) (*outline, error) {
	text = usertext.DecodeString(text)
	p := newParser()
	roots, _ := p.parse(text)
	if p.findings.HasError() {
		return nil, fixFirst("the "+role+" spec", p.findings)
	}
	return &outline{page: newPage(text), spec: p.spec, sections: sectionsOf(roots)}, nil
}

func fixFirst(what string, findings kafka.Findings) error {
	first := findings.Of(kafka.Error)[0]
	return fmt.Errorf("%s has errors that must be fixed first; on line %d, %s", what, first.Line, first.Message)
}

// sectionsOf takes the roots of a valid spec, in which each entry is one of Topics, ACLs, Streams, Quotas or Schemas.
func sectionsOf(roots []*yaml.Node) []section {
	p := newParser()
	var sections []section
	var counts [listKinds]int
	for _, root := range roots {
		if usertext.IsNull(usertext.Resolve(root)) {
			continue
		}
		s := section{root: root}
		s.fields, _ = p.fields(root, "a spec", documentKeys, lastWins)
		s.document = p.settings(s.fields)
		for kind, known := range [listKinds]keys{topicList: topicKeys, aclList: aclKeys, streamList: streamKeys, quotaList: quotaKeys, schemaList: schemaKeys} {
			f := s.fields[listNames[kind]]
			s.lists[kind] = entryList{field: f, keys: known, entries: p.entries(f), first: counts[kind]}
			counts[kind] += len(s.lists[kind].entries)
		}
		sections = append(sections, s)
	}
	return sections
}

// kinds lists a document's lists in the order of the text, and then those that it lacks.
func (s section) kinds() []int {
	kinds := []int{topicList, aclList, streamList, quotaList, schemaList}
	place := func(kind int) []int {
		if key := s.lists[kind].key; key != nil {
			return []int{key.Line, key.Column}
		}
		return []int{math.MaxInt}
	}
	slices.SortStableFunc(kinds, func(a, b int) int { return slices.Compare(place(a), place(b)) })
	return kinds
}

// valueIndex is where the root itself holds a list's value, or -1 if the key is missing or merged in.
func (s section) valueIndex(list entryList) int {
	for i := 0; i+1 < len(s.root.Content); i += 2 {
		if s.root.Content[i] == list.key {
			return i + 1
		}
	}
	return -1
}

// walk visits a node and all that is written inside it. It follows no alias.
func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

func contains(node *yaml.Node, test func(*yaml.Node) bool) (found bool) {
	walk(node, func(n *yaml.Node) { found = found || test(n) })
	return found
}
