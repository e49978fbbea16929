package spec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// RenameClusters replaces names in every clusters list, of documents and of entries, and in the source
// of each stream. All renames happen at once, so a swap works. The text may have errors, if they hide no list.
func RenameClusters(text string, names map[string]string) (string, error) {
	for _, name := range names {
		if name == "" || !utf8.ValidString(name) {
			return "", errors.New("a new cluster name is empty or unreadable; give each cluster a name")
		}
	}
	before, decoded := newParser(), usertext.DecodeString(text)
	roots, whole := before.parse(decoded)
	if !whole {
		return "", fixFirst("the spec", before.findings)
	}
	r := renamer{page: newPage(decoded), names: names, listed: map[*yaml.Node]bool{}}
	for _, root := range roots {
		r.visit(root, "", false)
	}
	if r.stray && before.findings.HasError() {
		return "", fixFirst("the spec", before.findings)
	}
	if len(r.edits) == 0 {
		return text, nil
	}
	renamed := r.apply(r.edits)
	after := newParser()
	newRoots, whole := after.parse(usertext.DecodeString(renamed))
	if !whole || !r.sameTrees(roots, newRoots, "") || !r.expected(before.spec).same(after.spec) ||
		len(after.findings.Of(kafka.Error)) > len(before.findings.Of(kafka.Error)) {
		return "", fmt.Errorf("renaming would change more of the spec than the names of its clusters; change %s by hand in the editor",
			usertext.JoinSome(slices.DeleteFunc(before.spec.ClusterNames(), r.stays), 5))
	}
	return renamed, nil
}

const clustersKey = "clusters"

// renamer goes by the keys rather than by the parser, which skips a list that is overridden or in a broken entry.
type renamer struct {
	*page
	names map[string]string
	edits []edit
	// listed are the anchors that are written in a clusters list.
	listed map[*yaml.Node]bool
	// stray means that an old name is in another place, which may be a list with a misspelled key.
	stray bool
}

func (r *renamer) stays(name string) bool { return r.under(clustersKey, name) == name }

// under is what a value under a key should be afterwards.
func (r *renamer) under(key, value string) string {
	if name, renamed := r.names[value]; renamed && key == clustersKey {
		return name
	}
	return value
}

// keyOf is the key that a node's child is under. A key is under none.
func keyOf(node *yaml.Node, child int, outer string) string {
	switch {
	case node.Kind != yaml.MappingNode:
		return outer
	case child%2 == 0:
		return ""
	case schemaKeys.spell(outer) == SchemaText, streamKeys.spell(outer) == "labels":
		// The keys inside a schema, and the names of labels, are not the spec's.
		return outer
	}
	key := topicKeys.spell(usertext.Resolve(node.Content[child-1]).Value)
	// A stream's source is a cluster's name like any in a list.
	if streamKeys.spell(key) == "source" && outer != "others" && outer != "defaults" {
		return clustersKey
	}
	return key
}

func (r *renamer) visit(node *yaml.Node, key string, flow bool) {
	if node.Anchor != "" {
		r.listed[node] = key == clustersKey
	}
	switch {
	case node.Kind == yaml.AliasNode:
		r.alias(node, key, flow)
	case node.Kind != yaml.ScalarNode:
		for i, child := range node.Content {
			r.visit(child, keyOf(node, i, key), isFlow(node))
		}
	case !r.affects(node):
	case key == clustersKey:
		r.edits = append(r.edits, edit{r.valueStart(node), r.end(node), spelled(r.names[node.Value], node.Style, flow)})
	case key != "name" && key != "mask":
		r.stray = true
	}
}

func (r *renamer) affects(node *yaml.Node) bool {
	node = usertext.Resolve(node)
	return node.Kind == yaml.ScalarNode && !usertext.IsNull(node) && !r.stays(node.Value)
}

// alias writes out a value that a clusters list shares with something else, since only one of them changes.
func (r *renamer) alias(node *yaml.Node, key string, flow bool) {
	shared := node.Alias
	if r.listed[shared] == (key == clustersKey) {
		return
	}
	var text string
	switch {
	case r.affects(shared):
		text = spelled(r.under(key, shared.Value), shared.Style, flow)
	case shared.Kind == yaml.SequenceNode && slices.ContainsFunc(shared.Content, r.affects):
		items := make([]string, len(shared.Content))
		for i, item := range shared.Content {
			item = usertext.Resolve(item)
			items[i] = spelled(r.under(key, item.Value), item.Style, true)
		}
		text = "[" + strings.Join(items, ", ") + "]"
	default:
		return
	}
	r.stray = r.stray || key != clustersKey && key != "name" && key != "mask"
	r.edits = append(r.edits, edit{r.start(node), r.end(node), text})
}

// spelled writes a name with the quotes that were there, and adds quotes only where YAML needs them.
func spelled(name string, style yaml.Style, flow bool) string {
	quoted := strconv.Quote(name)
	switch {
	case style&yaml.DoubleQuotedStyle != 0 || name == "<<" || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }):
		return quoted
	case style&yaml.SingleQuotedStyle != 0:
		return "'" + strings.ReplaceAll(name, "'", "''") + "'"
	}
	probes := []string{"- " + name}
	if flow {
		probes = append(probes, "["+name+"]")
	}
	for _, probe := range probes {
		roots, _ := usertext.YAMLDocuments(probe)
		if len(roots) != 1 || len(roots[0].Content) != 1 || roots[0].Content[0].Value != name || usertext.IsNull(roots[0].Content[0]) {
			return quoted
		}
	}
	return name
}

// sameTrees also covers the entries that have errors, which a Spec leaves out.
func (r *renamer) sameTrees(before, after []*yaml.Node, key string) bool {
	return slices.EqualFunc(before, after, func(a, b *yaml.Node) bool { return r.sameTree(a, b, key) })
}

func (r *renamer) sameTree(before, after *yaml.Node, key string) bool {
	if before.Kind == yaml.AliasNode && after.Kind == yaml.AliasNode {
		// Its value is compared at the anchor.
		return before.Value == after.Value
	}
	before, after = usertext.Resolve(before), usertext.Resolve(after)
	if before.Kind != after.Kind || len(before.Content) != len(after.Content) || usertext.IsNull(before) != usertext.IsNull(after) {
		return false
	}
	for i, child := range before.Content {
		if !r.sameTree(child, after.Content[i], keyOf(before, i, key)) {
			return false
		}
	}
	if r.affects(before) {
		return after.Value == r.under(key, before.Value)
	}
	return after.Value == before.Value
}

// expected is a spec with the new names.
func (r *renamer) expected(s *Spec) *Spec {
	rename := func(clusters Clusters) Clusters {
		clusters = slices.Clone(clusters)
		for i, name := range clusters {
			clusters[i] = r.under(clustersKey, name)
		}
		return clusters
	}
	want := &Spec{}
	for _, clusters := range s.Documents {
		want.Documents = append(want.Documents, rename(clusters))
	}
	for _, topic := range s.Topics {
		topic.Clusters = rename(topic.Clusters)
		want.Topics = append(want.Topics, topic)
	}
	for _, entry := range s.ACLs {
		entry.Clusters = rename(entry.Clusters)
		want.ACLs = append(want.ACLs, entry)
	}
	for _, stream := range s.Streams {
		stream.Source, stream.Clusters = r.under(clustersKey, stream.Source), rename(stream.Clusters)
		want.Streams = append(want.Streams, stream)
	}
	for _, quota := range s.Quotas {
		quota.Clusters = rename(quota.Clusters)
		want.Quotas = append(want.Quotas, quota)
	}
	for _, schema := range s.Schemas {
		schema.Clusters = rename(schema.Clusters)
		want.Schemas = append(want.Schemas, schema)
	}
	return want
}
