package spec

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parcel is the entries that leave one list of the source. They stay together.
type parcel struct {
	*page
	origin  *section
	kind    int
	entries []*yaml.Node
	spans   []span
	// want is what the entries must mean in the target.
	want Spec
}

func (o *outline) parcels(chosen selection) []parcel {
	var parcels []parcel
	spans := map[*yaml.Node][]span{}
	for i := range o.sections {
		for kind, list := range o.sections[i].lists {
			picks := chosen.of(kind, list)
			if !slices.Contains(picks, true) {
				continue
			}
			if spans[list.value] == nil {
				spans[list.value] = o.spans(list.value)
			}
			p := parcel{page: o.page, origin: &o.sections[i], kind: kind}
			p.entries, _ = partition(list.entries, picks)
			p.spans, _ = partition(spans[list.value], picks)
			p.want = o.objects(kind, list, picks)
			parcels = append(parcels, p)
		}
	}
	return parcels
}

func (o *outline) objects(kind int, list entryList, picks []bool) (picked Spec) {
	if kind == topicList {
		picked.Topics, _ = partition(o.spec.Topics[list.first:][:len(picks)], picks)
		return picked
	}
	if kind == streamList {
		picked.Streams, _ = partition(o.spec.Streams[list.first:][:len(picks)], picks)
		return picked
	}
	if kind == quotaList {
		picked.Quotas, _ = partition(o.spec.Quotas[list.first:][:len(picks)], picks)
		return picked
	}
	if kind == schemaList {
		picked.Schemas, _ = partition(o.spec.Schemas[list.first:][:len(picks)], picks)
		return picked
	}
	picked.ACLs, _ = partition(o.spec.ACLs[list.first:][:len(picks)], picks)
	for i := range picked.ACLs {
		// The source's expectations stay behind.
		picked.ACLs[i].Unexpected = nil
	}
	return picked
}

// fits reports whether the entries would mean the same in a document.
func (p parcel) fits(doc document) bool {
	reader := newParser()
	for i, entry := range p.entries {
		var same bool
		switch p.kind {
		case topicList:
			topic, valid := reader.topic(entry, doc)
			same = valid && topic.same(p.want.Topics[i])
		case aclList:
			acl, valid := reader.acl(entry, doc)
			same = valid && acl.same(p.want.ACLs[i])
		case quotaList:
			quota, valid := reader.quota(entry, doc)
			same = valid && quota.same(p.want.Quotas[i])
		case schemaList:
			schema, _, valid := reader.schema(entry, doc)
			same = valid && schema.same(p.want.Schemas[i])
		default:
			stream, valid := reader.stream(entry, doc)
			same = valid && stream.same(p.want.Streams[i])
		}
		if !same {
			return false
		}
	}
	return true
}

// standsAlone also rules out an anchor, which could hide one of the target's.
func standsAlone(entry *yaml.Node) bool {
	return !contains(entry, func(node *yaml.Node) bool { return node.Anchor != "" || node.Kind == yaml.AliasNode })
}

// block writes the entries as items of a block list, as they were written if that can be.
func (p parcel) block(flat *flattener, indent int) string {
	list := p.origin.lists[p.kind]
	var out strings.Builder
	for i, entry := range p.entries {
		s := p.spans[i]
		body := p.body(list.value, s)
		out.WriteString(p.above(s))
		switch {
		case flat.bare || !standsAlone(entry):
			out.WriteString(flat.block(entry, list.keys, body))
		case isFlow(list.value):
			out.WriteString("- " + strings.TrimLeft(reindent(body, s.indent, 2), " "))
		default:
			out.WriteString(reindent(body, s.indent, 0))
		}
		if out.Len() > MaxBytes {
			break
		}
	}
	return reindent(out.String(), 0, indent)
}

// flow writes each entry on one line. It fails if that would lose a comment.
func (p parcel) flow(flat *flattener) ([]string, bool) {
	list := p.origin.lists[p.kind]
	items := make([]string, len(p.entries))
	for i, entry := range p.entries {
		s := p.spans[i]
		body := p.body(list.value, s)
		switch {
		case s.head < s.first || strings.Contains(body, "#"):
			return nil, false
		case isFlow(list.value) && standsAlone(entry) && !strings.Contains(body, "\n"):
			items[i] = body
		default:
			items[i] = flat.flow(entry, list.keys)
		}
	}
	return items, true
}
