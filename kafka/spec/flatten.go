package spec

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/usertext"
)

// flattener writes parts of a valid spec so that they stand alone: with no anchor, alias or merge key.
type flattener struct {
	// room is in bytes. With aliases, a small text can stand for more than a spec may hold.
	room int
	// bare drops the comments, which the library can misplace.
	bare bool
}

func newFlattener(bare bool) *flattener {
	return &flattener{room: MaxBytes, bare: bare}
}

// block writes an entry as an item of a block list. Its body tells its comments from its neighbours'.
func (f *flattener) block(entry *yaml.Node, known keys, body string) string {
	own := map[string]bool{}
	for line := range strings.Lines(body) {
		own[strings.TrimSpace(line)] = true
	}
	flat := f.copy(entry, known, !f.bare)
	walk(flat, func(node *yaml.Node) {
		for _, comment := range []*string{&node.HeadComment, &node.FootComment} {
			if first, _, _ := strings.Cut(*comment, "\n"); !own[strings.TrimSpace(first)] {
				*comment = ""
			}
		}
	})
	return encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{flat}})
}

// flow writes an entry on one line.
func (f *flattener) flow(entry *yaml.Node, known keys) string {
	flat := f.copy(entry, known, false)
	flat.Style = yaml.FlowStyle
	return strings.TrimSuffix(encode(flat), "\n")
}

// setting writes a document's clusters or defaults, if it has them.
func (f *flattener) setting(setting field) string {
	if setting.blank() {
		return ""
	}
	value := f.copy(setting.value, topicKeys, !f.bare)
	walk(value, func(node *yaml.Node) { node.FootComment = "" })
	return encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: setting.name}, value}})
}

func (f *flattener) copy(written *yaml.Node, known keys, comments bool) *yaml.Node {
	node := usertext.Resolve(written)
	flat := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	if f.room -= len(node.Value) + 1; f.room < 0 {
		// No entry is valid with this, so the edit is refused.
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!full"}
	}
	if comments {
		flat.HeadComment, flat.LineComment, flat.FootComment = written.HeadComment, written.LineComment, written.FootComment
	}
	steady(flat)
	// The comments at an anchor are about that place.
	comments = comments && node == written
	if node.Kind == yaml.MappingNode {
		flat.Content = f.copyPairs(node, known, comments)
		return flat
	}
	for _, item := range node.Content {
		flat.Content = append(flat.Content, f.copy(item, known, comments))
	}
	return flat
}

func (f *flattener) copyPairs(mapping *yaml.Node, known keys, comments bool) []*yaml.Node {
	own := map[*yaml.Node]*yaml.Node{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		own[mapping.Content[i]] = mapping.Content[i+1]
	}
	var content []*yaml.Node
	pairs, _ := newParser().pairs(mapping, "an entry", known, onlyOnce)
	for _, pair := range pairs {
		written, isOwn := own[pair.key]
		if !isOwn {
			written = pair.value
		}
		key, value := f.copy(pair.key, known, comments && isOwn), f.copy(written, known, comments && isOwn)
		if value.Kind != yaml.ScalarNode && !isFlow(value) && value.LineComment != "" {
			key.LineComment, value.LineComment = value.LineComment, ""
		}
		content = append(content, key, value)
	}
	return content
}

// steady respells the scalars that the library would write with another meaning, or oddly.
func steady(node *yaml.Node) {
	switch {
	case usertext.IsNull(node) && node.Value == "":
		node.Value = "null"
	case node.Tag == "!!merge" && node.Value == "<<":
		node.Tag = ""
	case node.Kind == yaml.ScalarNode && (node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(node.Value, "\n")):
		node.Style = yaml.DoubleQuotedStyle
	}
}

// encode returns nothing if the library fails, which no verification lets through.
func encode(documents ...*yaml.Node) string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, document := range documents {
		if encoder.Encode(document) != nil {
			return ""
		}
	}
	if encoder.Close() != nil {
		return ""
	}
	return out.String()
}
