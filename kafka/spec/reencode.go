package spec

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/usertext"
)

// reencode writes a valid text anew without the chosen entries. It loses the layout, so it is
// for what cutting can't do, such as a list that two documents share.
func reencode(text string, chosen selection, bare bool) string {
	// The comments around a root are on its document, which the parser doesn't keep.
	var documents, roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		document := &yaml.Node{}
		if decoder.Decode(document) != nil {
			break
		}
		documents, roots = append(documents, document), append(roots, document.Content...)
	}
	r := relinker{bare: bare, names: map[*yaml.Node]string{}, taken: map[string]bool{}}
	changed := map[*yaml.Node]*yaml.Node{}
	for _, s := range sectionsOf(roots) {
		changed[s.root] = s.without(chosen)
	}
	for i, document := range documents {
		if root := changed[document.Content[0]]; root != nil {
			document.Content[0] = root
		}
		documents[i] = r.copy(document)
	}
	return encode(documents...)
}

// without is a new root, or nil if nothing leaves. The old nodes stay as they are, for their aliases.
func (s section) without(chosen selection) *yaml.Node {
	root := *s.root
	root.Anchor, root.Content = "", slices.Clone(root.Content)
	if root.Kind == yaml.AliasNode {
		root = yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "<<"}, s.root}}
	}
	var changed *yaml.Node
	for kind, list := range s.lists {
		leaving, staying := partition(list.entries, chosen.of(kind, list))
		if len(leaving) == 0 {
			continue
		}
		changed = &root
		value := &yaml.Node{Kind: yaml.SequenceNode, Style: list.value.Style & yaml.FlowStyle, Content: staying}
		if i := s.valueIndex(list); i >= 0 {
			root.Content[i] = value
		} else {
			root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: listNames[kind]}, value)
		}
	}
	return changed
}

// relinker copies a tree so that each anchor is written where it is first used, under a name of its own.
type relinker struct {
	bare  bool
	names map[*yaml.Node]string
	taken map[string]bool
}

func (r *relinker) copy(written *yaml.Node) *yaml.Node {
	node := usertext.Resolve(written)
	out := &yaml.Node{}
	if !r.bare {
		out.HeadComment, out.LineComment, out.FootComment = written.HeadComment, written.LineComment, written.FootComment
	}
	if name, known := r.names[node]; known {
		out.Kind, out.Value = yaml.AliasNode, name
		return out
	}
	out.Kind, out.Style, out.Tag, out.Value = node.Kind, node.Style, node.Tag, node.Value
	steady(out)
	if out.Anchor = node.Anchor; out.Anchor != "" {
		for r.taken[out.Anchor] {
			out.Anchor += "-" + strconv.Itoa(len(r.taken))
		}
		r.names[node], r.taken[out.Anchor] = out.Anchor, true
	}
	for _, child := range node.Content {
		out.Content = append(out.Content, r.copy(child))
	}
	return out
}
