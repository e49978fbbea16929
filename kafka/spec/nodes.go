package spec

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/usertext"
)

// field is a key with its value, aliases resolved. The zero value is a key that isn't there.
type field struct {
	name       string
	key, value *yaml.Node
}

func (f field) missing() bool { return f.key == nil }
func (f field) blank() bool   { return f.missing() || usertext.IsNull(f.value) }

// keys are the keys that a mapping takes, in any spelling.
type keys struct {
	names  []string
	folded map[string]string
}

func newKeys(names ...string) keys {
	k := keys{names: names, folded: map[string]string{}}
	for _, name := range names {
		k.folded[usertext.Fold(name)] = name
	}
	return k
}

// spell gives a key its usual spelling. It leaves an unknown key as it is.
func (k keys) spell(key string) string {
	if name, known := k.folded[usertext.Fold(key)]; known {
		return name
	}
	return key
}

func (k keys) has(key string) bool {
	_, known := k.folded[usertext.Fold(key)]
	return known
}

// repeats says what a key that comes twice in a mapping means.
type repeats int

const (
	// onlyOnce is for entries, where a repeat is usually a lost dash that would merge two of them.
	onlyOnce repeats = iota
	lastWins
)

// fields reads a mapping that has a fixed set of keys.
func (p *parser) fields(node *yaml.Node, what string, known keys, policy repeats) (map[string]field, bool) {
	pairs, ok := p.pairs(node, what, known, policy)
	fields := make(map[string]field, len(pairs))
	for _, pair := range pairs {
		if known.has(pair.name) {
			fields[pair.name] = pair
		} else {
			p.errorf(pair.key, "unknown key %s in %s; %s", usertext.Quote(pair.name), what, adviceForKey(pair.name, known))
		}
	}
	return fields, ok
}

// pairs reads a mapping with its merge keys filled in.
func (p *parser) pairs(node *yaml.Node, what string, known keys, policy repeats) ([]field, bool) {
	if p.stopped {
		return nil, false
	}
	if usertext.Resolve(node).Kind != yaml.MappingNode {
		p.errorf(node, `%s must be made of "key: value" lines%s`, what, invisibleCause(usertext.Resolve(node).Value))
		return nil, false
	}
	m := merger{parser: p, known: known, policy: policy, seen: map[string]origin{}}
	m.add(usertext.Resolve(node), 0)
	return m.pairs, !p.stopped
}

// merger collects the pairs of a mapping. Its own keys win over merged ones, and an earlier
// merge over a later one.
type merger struct {
	*parser
	known  keys
	policy repeats
	pairs  []field
	seen   map[string]origin
}

type origin struct {
	mapping *yaml.Node
	index   int
}

func (m *merger) add(mapping *yaml.Node, depth int) {
	if depth > usertext.MaxDepth {
		m.stop(mapping, "merge keys are nested more than %d deep, or merge themselves", usertext.MaxDepth)
	}
	if !m.spend(mapping, 1+len(mapping.Content)/2) {
		return
	}
	var merges []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], usertext.Resolve(mapping.Content[i+1])
		switch {
		case key.Tag != "!!merge":
			m.addPair(mapping, key, value)
		case value.Kind != yaml.SequenceNode:
			merges = append(merges, value)
		case m.spend(key, len(value.Content)):
			merges = append(merges, value.Content...)
		}
	}
	for _, merge := range merges {
		if usertext.Resolve(merge).Kind != yaml.MappingNode {
			m.errorf(merge, `"<<" merges only mappings`)
			continue
		}
		m.add(usertext.Resolve(merge), depth+1)
	}
}

func (m *merger) addPair(mapping, key, value *yaml.Node) {
	written, ok := m.scalar(usertext.Resolve(key), "a key")
	if !ok {
		return
	}
	pair := field{name: m.known.spell(written), key: key, value: value}
	first, seen := m.seen[pair.name]
	switch {
	case !seen:
		m.seen[pair.name] = origin{mapping, len(m.pairs)}
		m.pairs = append(m.pairs, pair)
	case first.mapping != mapping || m.pairs[first.index].key == key:
		// Overridden, or merged twice.
	case m.policy == lastWins:
		m.warnf(key, `%s is also on line %d, and that one is ignored; put "---" between them to keep both`,
			usertext.Quote(pair.name), m.pairs[first.index].key.Line)
		m.pairs[first.index] = pair
	default:
		m.errorf(key, `%s is already set on line %d; if a new entry starts here, it needs a "- "`,
			usertext.Quote(pair.name), m.pairs[first.index].key.Line)
	}
}

// maxScalar is the longest string of Kafka's protocol.
const maxScalar = 32767

// scalar is a value's text as written, never through a number or a boolean.
func (p *parser) scalar(node *yaml.Node, what string) (string, bool) {
	switch {
	case !p.spend(node, len(node.Value)/bytesPerValue):
	case node.Kind != yaml.ScalarNode:
		p.errorf(node, `%s must be a single value; put quotes around text that contains ": " or starts with a bracket`, what)
	case len(node.Value) > maxScalar:
		p.errorf(node, "%s is longer than the %d bytes that Kafka takes", what, maxScalar)
	case strings.Contains(node.Value, usertext.Unreadable):
		p.errorf(node, "%s has characters that can't be read; save the file as UTF-8", what)
	case strings.ContainsRune(node.Value, 0):
		p.errorf(node, "%s contains a NUL character", what)
	case node.Style&yaml.TaggedStyle != 0 && !isPlainTag(node.Tag):
		p.errorf(node, "the tag %s is not supported; put quotes around text that starts with !", usertext.Quote(node.Tag))
	default:
		return node.Value, true
	}
	return "", false
}

func isPlainTag(tag string) bool {
	return tag == "!!str" || tag == "!!int" || tag == "!!float" || tag == "!!bool" || tag == "!!null"
}

// text reads a field that must have a value. A plain null or ~ is refused rather than guessed at.
func (p *parser) text(f field) (string, bool) {
	if usertext.IsNull(f.value) {
		if f.value.Value == "" {
			p.errorf(f.key, "%s has no value", f.name)
		} else {
			p.errorf(f.value, "%s has no value; put quotes around %s if that is the text", f.name, f.value.Value)
		}
		return "", false
	}
	return p.scalar(f.value, f.name)
}

// list reads the scalars of a list. A single value is a list of one.
func (p *parser) list(f field) (items []*yaml.Node, ok bool) {
	if f.blank() {
		return nil, true
	}
	nodes := []*yaml.Node{f.value}
	if f.value.Kind == yaml.SequenceNode {
		nodes = f.value.Content
	}
	if !p.spend(f.key, len(nodes)) {
		return nil, false
	}
	what := "an item of " + f.name
	for _, node := range nodes {
		node = usertext.Resolve(node)
		if usertext.IsNull(node) || node.Kind == yaml.ScalarNode && node.Value == "" {
			p.errorf(node, "%s is empty", what)
		} else if _, valid := p.scalar(node, what); valid {
			items = append(items, node)
		}
	}
	return items, len(items) == len(nodes)
}

// word reads one of a fixed set of words, in any letter case and with any separators.
func word[S ~string](p *parser, node *yaml.Node, what string, choices []S) (S, bool) {
	folded := usertext.Fold(node.Value)
	for _, choice := range choices {
		if usertext.Fold(string(choice)) == folded {
			return choice, true
		}
	}
	p.errorf(node, "unknown %s %s; %s", what, usertext.Quote(node.Value), usertext.Suggest(node.Value, choices))
	return "", false
}

// choice reads a field that holds such a word.
func choice[S ~string](p *parser, f field, fallback S, choices ...S) S {
	if f.missing() {
		return fallback
	}
	if _, ok := p.text(f); !ok {
		return ""
	}
	chosen, _ := word(p, f.value, f.name, choices)
	return chosen
}
