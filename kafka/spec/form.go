package spec

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
)

// form is what an entry of any list means, as the keys that would say it in a document with no settings.
// It lacks the keys that have their defaults.
type form []formKey

type formKey struct {
	// under is the entry's mapping that holds the key, such as others, or empty.
	under, key string
	values     []string
	list       bool
	// written marks a value that is YAML already.
	written bool
}

func (f *form) text(key, value, fallback string) {
	if value != "" && value != fallback {
		*f = append(*f, formKey{key: key, values: []string{value}})
	}
}

func (f *form) number(key string, value int64) { f.text(key, strconv.FormatInt(value, 10), "0") }
func (f *form) flag(key string, value bool)    { f.text(key, strconv.FormatBool(value), "false") }

func (f *form) list(key string, values []string) {
	if len(values) > 0 {
		*f = append(*f, formKey{key: key, values: values, list: true})
	}
}

func (f *form) mapping(under string, values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		*f = append(*f, formKey{under: under, key: key, values: []string{values[key]}})
	}
}

func (t Topic) form() (f form) {
	f.text("name", t.Name, "")
	f.flag("disabled", t.Disabled)
	f.flag("recreate", t.Recreate)
	f.number(Partitions, int64(t.Partitions))
	f.number(ReplicationFactor, int64(t.ReplicationFactor))
	f.mapping("others", t.Configs)
	return f.on(t.Clusters)
}

func (e ACLEntry) form() (f form) {
	f.text("resource-type", string(e.Resource.Type), "")
	f.text("mask", e.Resource.Name, "")
	f.text("resource-pattern", string(e.Resource.Pattern), string(kafka.Literal))
	f.list("principals", e.Principals)
	operations := make([]string, len(e.Operations))
	for i, operation := range e.Operations {
		operations[i] = string(operation)
	}
	f.list("operations", operations)
	if !slices.Equal(e.Hosts, []string{kafka.Wildcard}) {
		f.list("hosts", e.Hosts)
	}
	f.text("permission", string(e.Permission), string(kafka.Allow))
	f.flag("disabled", e.Disabled)
	return f.on(e.Clusters)
}

func (q Quota) form() (f form) {
	for _, part := range q.Parts() {
		f.flag(defaultOf+part.Type, part.Default)
		f.text(part.Type, part.Name, "")
	}
	f.flag("disabled", q.Disabled)
	for _, key := range q.Values.Keys() {
		f.text(string(key), kafka.QuotaText(q.Values[key]), "")
	}
	return f.on(q.Clusters)
}

func (s Stream) form() (f form) {
	f.text("name", s.Name, "")
	f.flag("disabled", s.Disabled)
	f.text("source", s.Source, "")
	f.list("topics", s.Topics)
	f.text("pattern", s.Pattern, "")
	f.text("prefix", s.Prefix, "")
	f.text("rename", s.Rename, "")
	f.text("partitioning", string(s.Partitioning), string(kafka.ByIdentity))
	f.text("start", string(s.Start), string(kafka.Earliest))
	f.number(MaxBytesPerSecond, s.MaxBytesPerSecond)
	f.number(MaxWorkers, int64(s.MaxWorkers))
	f.text(GroupID, s.GroupID, "")
	f.list("groups", s.Groups)
	f.mapping("labels", s.Labels)
	return f.on(s.Clusters)
}

func (s *Spec) count(kind int) int {
	return [listKinds]int{topicList: len(s.Topics), aclList: len(s.ACLs), streamList: len(s.Streams), quotaList: len(s.Quotas), schemaList: len(s.Schemas)}[kind]
}

func (s *Spec) form(kind, index int) form {
	switch kind {
	case topicList:
		return s.Topics[index].form()
	case aclList:
		return s.ACLs[index].form()
	case streamList:
		return s.Streams[index].form()
	case schemaList:
		return s.Schemas[index].form()
	}
	return s.Quotas[index].form()
}

// form is what a document's settings give to each of its entries of a kind.
func (d document) form(kind int) (f form) {
	if kind == topicList {
		f.number(ReplicationFactor, int64(d.replicationFactor))
		f.mapping("others", d.configs)
	}
	return f.on(d.clusters)
}

// on is the same entry for other clusters.
func (f form) on(clusters Clusters) form {
	f = slices.DeleteFunc(slices.Clone(f), func(k formKey) bool { return k.under == "" && k.key == "clusters" })
	if clusters == nil {
		return f
	}
	at := slices.IndexFunc(f, func(k formKey) bool { return k.under != "" || k.key == References || k.key == SchemaText })
	if at < 0 {
		at = len(f)
	}
	return slices.Insert(f, at, formKey{key: "clusters", values: clusters, list: true})
}

func (f form) find(under, key string) (formKey, bool) {
	if i := slices.IndexFunc(f, func(k formKey) bool { return k.under == under && k.key == key }); i >= 0 {
		return f[i], true
	}
	return formKey{}, false
}

// beyond is the keys that another form lacks, or has with other values. The order of a list doesn't count.
func (f form) beyond(other form) form {
	sorted := func(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
	return slices.DeleteFunc(slices.Clone(f), func(k formKey) bool {
		same, found := other.find(k.under, k.key)
		return found && (slices.Equal(k.values, same.values) || slices.Equal(sorted(k.values), sorted(same.values)))
	})
}

// lackedBy is the keys that another form doesn't have at all.
func (f form) lackedBy(other form) form {
	return slices.DeleteFunc(slices.Clone(f), func(k formKey) bool {
		_, found := other.find(k.under, k.key)
		return found
	})
}

func (f form) same(other form) bool {
	return len(f) == len(other) && len(f.beyond(other)) == 0
}

// hand is how a mapping is written, so that what is added looks like its neighbours.
type hand struct {
	flow, json bool
}

func handOf(mapping *yaml.Node) hand {
	return hand{flow: isFlow(mapping), json: len(mapping.Content) > 0 && mapping.Content[0].Style&yaml.DoubleQuotedStyle != 0}
}

func (h hand) scalar(value string, style yaml.Style) string {
	if h.json && !exportNumber.MatchString(value) {
		style = yaml.DoubleQuotedStyle
	}
	return spelled(value, style, h.flow)
}

func (h hand) value(k formKey, style yaml.Style) string {
	switch {
	case k.under == "others" && k.values[0] == "":
		return "[]"
	case k.written:
		return k.values[0]
	case k.under == "" && k.key == SchemaText && !h.flow && fitsBlock(k.values[0]):
		return "|\n" + strings.TrimSuffix(reindent(k.values[0], 0, 2), "\n")
	case !k.list:
		return h.scalar(k.values[0], style)
	}
	items := make([]string, len(k.values))
	for i, value := range k.values {
		items[i] = hand{flow: true, json: h.json}.scalar(value, style)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// fitsBlock reports whether a text has several lines, and stays as it is in a block scalar.
func fitsBlock(text string) bool {
	return strings.Contains(text, "\n") && !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !strconv.IsPrint(r) })
}

// pairs writes the keys under one name. At the top, with no name, each mapping is a pair too.
func (h hand) pairs(f form, under string) []string {
	var pairs []string
	for i, k := range f {
		switch {
		case k.under == under:
			pairs = append(pairs, hand{flow: true, json: h.json}.scalar(k.key, 0)+": "+h.value(k, 0))
		case under != "" || i > 0 && f[i-1].under == k.under:
		case h.flow:
			pairs = append(pairs, h.scalar(k.under, 0)+": {"+strings.Join(h.pairs(f, k.under), ", ")+"}")
		default:
			pairs = append(pairs, k.under+":\n  "+strings.Join(h.pairs(f, k.under), "\n  "))
		}
	}
	return pairs
}

// block writes the form as an item of a block list.
func (f form) block() string {
	return "- " + reindent(strings.Join(hand{}.pairs(f, ""), "\n"), 0, 2)[2:]
}
