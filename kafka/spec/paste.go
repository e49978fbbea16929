package spec

import (
	"slices"
	"strings"
)

// maxCandidates is how many of the target's last documents are tried, so that the work stays linear.
const maxCandidates = 16

// with is the text with the parcels added, in the gentlest way that keeps every meaning.
func (o *outline) with(parcels []parcel) (string, bool) {
	for _, way := range []struct{ join, bare bool }{{join: true}, {}, {bare: true}} {
		p := paster{outline: o, flat: newFlattener(way.bare), joined: map[slot][]parcel{}}
		for _, one := range parcels {
			if !way.join || !p.join(one) {
				p.apart = append(p.apart, one)
			}
		}
		if text, want := p.paste(); want.reads(text) {
			return text, true
		}
	}
	return "", false
}

// paster collects the edits that add entries to a text.
type paster struct {
	*outline
	flat  *flattener
	edits []edit
	// joined go into a list of the target, and apart into new documents.
	joined map[slot][]parcel
	apart  []parcel
}

type slot struct{ section, kind int }

// join looks for a document that can take a parcel. One that has such a list already comes first.
func (p *paster) join(one parcel) bool {
	for _, missing := range []bool{false, true} {
		for i := len(p.sections) - 1; i >= max(0, len(p.sections)-maxCandidates); i-- {
			s := p.sections[i]
			if s.lists[one.kind].missing() == missing && s.takes(one) {
				p.joined[slot{i, one.kind}] = append(p.joined[slot{i, one.kind}], one)
				return true
			}
		}
	}
	return false
}

func (s section) takes(one parcel) bool {
	list := s.lists[one.kind]
	// What has an anchor may be read in another place too.
	if s.root.Anchor != "" || s.root.Alias != nil || list.missing() && isFlow(s.root) {
		return false
	}
	if !list.missing() {
		if i := s.valueIndex(list); i < 0 || s.root.Content[i] != list.value || list.value.Anchor != "" {
			return false
		}
	}
	if s.needsFlow(list) {
		if _, ok := one.flow(newFlattener(true)); !ok {
			return false
		}
	}
	return one.fits(s.document)
}

func (s section) needsFlow(list entryList) bool {
	return isFlow(s.root) || len(list.entries) > 0 && isFlow(list.value)
}

// paste returns the new text, and what it should declare.
func (p *paster) paste() (string, *Spec) {
	want := &Spec{Documents: slices.Clone(p.spec.Documents)}
	for i, s := range p.sections {
		topics, acls, streams, quotas := s.lists[topicList], s.lists[aclList], s.lists[streamList], s.lists[quotaList]
		want.Topics = append(want.Topics, p.spec.Topics[topics.first:][:len(topics.entries)]...)
		want.ACLs = append(want.ACLs, p.spec.ACLs[acls.first:][:len(acls.entries)]...)
		want.Streams = append(want.Streams, p.spec.Streams[streams.first:][:len(streams.entries)]...)
		want.Quotas = append(want.Quotas, p.spec.Quotas[quotas.first:][:len(quotas.entries)]...)
		want.Schemas = append(want.Schemas, p.spec.Schemas[s.lists[schemaList].first:][:len(s.lists[schemaList].entries)]...)
		// A new key can start where a list ends, and must come after that list's new entries.
		for _, kind := range s.kinds() {
			if parcels := p.joined[slot{i, kind}]; len(parcels) > 0 {
				p.extend(s, kind, parcels)
				want.add(parcels...)
			}
		}
	}
	p.appendDocuments(want)
	return p.apply(p.edits), want
}

func (s *Spec) add(parcels ...parcel) {
	for _, one := range parcels {
		s.Topics, s.ACLs = append(s.Topics, one.want.Topics...), append(s.ACLs, one.want.ACLs...)
		s.Streams, s.Quotas = append(s.Streams, one.want.Streams...), append(s.Quotas, one.want.Quotas...)
		s.Schemas = append(s.Schemas, one.want.Schemas...)
	}
}

func (p *paster) insert(offset int, text string) {
	p.edits = append(p.edits, edit{offset, offset, text})
}

func (p *paster) extend(s section, kind int, parcels []parcel) {
	list := s.lists[kind]
	if s.needsFlow(list) {
		p.extendFlow(list, parcels)
		return
	}
	var at, indent int
	switch {
	case list.missing():
		at = p.lineStart(p.documentEnd(s.root))
		margin := indentOf(p.line(s.root.Line))
		p.insert(at, reindent(listNames[kind]+":", 0, margin))
		indent = margin + 2
	case len(list.entries) == 0:
		colon := p.skip(p.start(list.key), keyAndColon)
		end := colon
		if isFlow(list.value) || list.value.Value != "" {
			end = p.end(list.value)
		}
		p.edits = append(p.edits, edit{start: colon, end: end})
		at, indent = p.lineStart(p.lineAt(end-1)+1), list.key.Column+1
	default:
		last := p.spans(list.value)[len(list.entries)-1]
		at, indent = p.lineStart(last.after), last.indent
	}
	for _, one := range parcels {
		p.insert(at, one.block(p.flat, indent))
	}
}

func (p *paster) extendFlow(list entryList, parcels []parcel) {
	var items []string
	for _, one := range parcels {
		more, _ := one.flow(p.flat)
		items = append(items, more...)
	}
	if len(list.entries) == 0 {
		p.edits = append(p.edits, edit{p.start(list.value), p.end(list.value), "[" + strings.Join(items, ", ") + "]"})
		return
	}
	last := p.flowSpan(list.entries[len(list.entries)-1])
	if !last.alone {
		p.insert(last.end, ", "+strings.Join(items, ", "))
		return
	}
	lines := strings.Join(items, ",\n")
	if last.next == last.end {
		p.insert(last.end, ",")
	} else {
		lines += ","
	}
	p.insert(p.lineStart(last.after), reindent(lines, 0, last.indent))
}

// appendDocuments starts a document for each of the source's that has parcels left.
func (p *paster) appendDocuments(want *Spec) {
	end := len(p.text)
	for i, one := range p.apart {
		if i == 0 || one.origin != p.apart[i-1].origin {
			want.Documents = append(want.Documents, one.origin.clusters)
			p.insert(end, "---\n"+p.flat.setting(one.origin.fields["clusters"]))
		}
		if one.kind == topicList {
			p.insert(end, p.flat.setting(one.origin.fields["defaults"]))
		}
		p.insert(end, listNames[one.kind]+":\n"+one.block(p.flat, 2))
		want.add(one)
	}
}
