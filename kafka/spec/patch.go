package spec

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/usertext"
)

// patcher collects the edits that change one entry where it stands. Its methods report whether they could.
type patcher struct {
	cutter
	// aliased are the nodes that are read in another place too, and so must stay.
	aliased map[*yaml.Node]bool
}

func (o *outline) aliased() map[*yaml.Node]bool {
	aliased := map[*yaml.Node]bool{}
	for _, s := range o.sections {
		walk(s.root, func(node *yaml.Node) {
			if node.Alias != nil {
				walk(node.Alias, func(inside *yaml.Node) { aliased[inside] = true })
			}
		})
	}
	return aliased
}

// entry makes an entry that means before mean after.
func (p *patcher) entry(entry *yaml.Node, known keys, before, after form) bool {
	if entry.Kind != yaml.MappingNode || p.aliased[entry] {
		return false
	}
	set, unset := after.beyond(before), before.lackedBy(after)
	for _, under := range []string{"others", "labels"} {
		outside := func(k formKey) bool { return k.under != under }
		innerSet, innerUnset := slices.DeleteFunc(slices.Clone(set), outside), slices.DeleteFunc(slices.Clone(unset), outside)
		i := ownPair(entry, known, under)
		if len(innerSet)+len(innerUnset) == 0 {
			continue
		}
		if i < 0 {
			// A new mapping would hide a merged one.
			if len(innerUnset) > 0 || ownPair(entry, known, "<<") >= 0 {
				return false
			}
			continue
		}
		inside := func(k formKey) bool { return k.under == under }
		unset = slices.DeleteFunc(unset, inside)
		switch inner := entry.Content[i+1]; {
		case p.aliased[inner]:
			return false
		case inner.Kind == yaml.AliasNode && len(innerUnset) == 0:
			p.override(entry, i, innerSet)
		case inner.Kind != yaml.AliasNode && len(inner.Content) == 2*len(innerUnset) && ownPair(inner, keys{}, "<<") < 0:
			// Nothing of it stays, so it goes, and any new keys bring a new one.
			unset = append(unset, formKey{key: under})
			continue
		case inner.Kind != yaml.MappingNode || !p.mapping(inner, keys{}, under, innerSet, innerUnset):
			return false
		}
		set = slices.DeleteFunc(set, inside)
	}
	return p.mapping(entry, known, "", set, unset)
}

// ownPair is the index of a key that is written in the mapping itself, or -1.
func ownPair(mapping *yaml.Node, known keys, name string) int {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if known.spell(mapping.Content[i].Value) == name {
			return i
		}
	}
	return -1
}

// override turns an alias into a mapping that merges it, and has keys of its own.
func (p *patcher) override(entry *yaml.Node, i int, set form) {
	key, alias := entry.Content[i], entry.Content[i+1]
	h, merge := handOf(entry), "<<: *"+alias.Value
	pairs := h.pairs(set, set[0].under)
	if h.flow {
		p.edits = append(p.edits, edit{p.start(alias), p.end(alias), "{" + merge + ", " + strings.Join(pairs, ", ") + "}"})
		return
	}
	next := p.lineAfter(alias)
	p.edits = append(p.edits, edit{p.skip(p.start(key), keyAndColon), p.end(alias), "\n" + strings.Repeat(" ", key.Column+1) + merge},
		edit{next, next, reindent(strings.Join(pairs, "\n"), 0, key.Column+1)})
}

func (p *patcher) lineAfter(node *yaml.Node) int {
	if node.Kind == yaml.ScalarNode && node.Value == "" && node.Style == 0 {
		return p.lineStart(node.Line + 1)
	}
	return p.lineStart(p.lineAt(p.end(node)-1) + 1)
}

func (p *patcher) mapping(mapping *yaml.Node, known keys, under string, set, unset form) bool {
	dropped := map[int]bool{}
	for _, k := range unset {
		i := ownPair(mapping, known, k.key)
		if i < 0 || contains(mapping.Content[i+1], func(node *yaml.Node) bool { return p.aliased[node] }) {
			return false
		}
		dropped[i] = true
	}
	var added form
	for _, k := range set {
		switch i := ownPair(mapping, known, k.key); {
		case i < 0 || k.under != under:
			added = append(added, k)
		case contains(mapping.Content[i+1], func(node *yaml.Node) bool { return p.aliased[node] }):
			return false
		default:
			p.replace(mapping, i, k)
		}
	}
	return p.drop(mapping, dropped) && (len(added) == 0 || p.add(mapping, handOf(mapping).pairs(added, under)))
}

func (p *patcher) replace(mapping *yaml.Node, i int, k formKey) {
	key, value := mapping.Content[i], mapping.Content[i+1]
	h, colon := handOf(mapping), p.skip(p.start(key), keyAndColon)
	// The lines of a block scalar go under its key.
	indented := func(text string) string {
		return strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", key.Column-1))
	}
	switch {
	case k.list && p.shorten(value, k.values):
	case usertext.IsNull(value) && value.Value == "":
		p.edits = append(p.edits, edit{colon, colon, " " + indented(h.value(k, 0))})
	case value.Kind == yaml.ScalarNode && value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0, value.Kind == yaml.AliasNode, isFlow(value):
		p.edits = append(p.edits, edit{p.start(value), p.end(value), indented(h.value(k, value.Style))})
	default:
		p.edits = append(p.edits, edit{colon, p.end(value), " " + indented(h.value(k, 0))})
	}
}

// shorten takes items out of a list, if that is enough. The others keep their comments.
func (p *patcher) shorten(list *yaml.Node, values []string) bool {
	if list.Kind != yaml.SequenceNode {
		return false
	}
	lacking := map[string]bool{}
	for _, value := range values {
		lacking[value] = true
	}
	leaving := make([]bool, len(list.Content))
	for i, item := range list.Content {
		leaving[i] = !lacking[item.Value]
		delete(lacking, item.Value)
	}
	switch {
	case len(lacking) > 0:
		return false
	case isFlow(list):
		p.flow(p.spans(list), leaving)
	default:
		p.block(entryList{}, p.spans(list), leaving)
	}
	return true
}

func (p *patcher) drop(mapping *yaml.Node, dropped map[int]bool) bool {
	leading := true
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		start := p.start(key)
		switch leading = leading && dropped[i]; {
		case !dropped[i]:
		case !isFlow(mapping) && isBlank(p.text[p.lineStart(key.Line):start]) && (!leading || i == 0 || !dash.MatchString(p.line(mapping.Line))):
			p.edits = append(p.edits, edit{start: p.lineStart(key.Line), end: p.lineAfter(value)})
		case !leading:
			p.edits = append(p.edits, edit{start: p.end(mapping.Content[i-1]), end: p.end(value)})
		case i+2 < len(mapping.Content):
			// The next key takes its place after the dash or the brace.
			p.edits = append(p.edits, edit{start: start, end: p.start(mapping.Content[i+2])})
		default:
			return false
		}
	}
	return true
}

// add puts pairs after the last one that doesn't have a block of its own.
func (p *patcher) add(mapping *yaml.Node, pairs []string) bool {
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		switch key, value := mapping.Content[i], mapping.Content[i+1]; {
		case isFlow(mapping):
			p.edits = append(p.edits, edit{p.end(value), p.end(value), ", " + strings.Join(pairs, ", ")})
			return true
		case value.Kind == yaml.ScalarNode && key.Value != SchemaText || value.Kind == yaml.AliasNode || isFlow(value) || i == 0:
			next := p.lineAfter(value)
			p.edits = append(p.edits, edit{next, next, reindent(strings.Join(pairs, "\n"), 0, key.Column-1)})
			return true
		}
	}
	return false
}
