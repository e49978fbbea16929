package spec

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Parse reads a spec, and reports every mistake in it. If there is an error among the
// findings, the spec holds only the valid entries.
func Parse(file []byte) (*Spec, kafka.Findings) {
	return newParser().read(file)
}

// ParseForKoc is Parse as kafka-object-creator reads a file: clusters is ignored, and so are,
// with a warning, streams, quotas and schemas.
func ParseForKoc(file []byte) (*Spec, kafka.Findings) {
	p := newParser()
	p.forKoc = true
	return p.read(file)
}

func (p *parser) read(file []byte) (*Spec, kafka.Findings) {
	_, whole := p.parse(usertext.DecodeValid(file))
	p.spec.Tally.Unusable = !whole || p.mistakes > p.inEntries || len(p.spec.Documents) == 0
	return p.spec, p.findings
}

// parse returns the root of each document, and whether it got to the end of the text.
func (p *parser) parse(text string) (roots []*yaml.Node, whole bool) {
	if tooLarge := checkSize(text); tooLarge != nil {
		p.findings = tooLarge
		return nil, false
	}
	if offset := strings.Index(text, usertext.Unreadable); offset >= 0 {
		p.findings.Add(kafka.Warning, usertext.PositionOf(text, offset),
			"the file isn't UTF-8, so some characters can't be read; save it as UTF-8 to keep them")
	}
	roots, syntaxError := usertext.YAMLDocuments(text)
	p.source = text
	p.countEntries(roots)
	for _, root := range roots {
		p.document(root, len(roots) == 1)
	}
	p.compileReferrers()
	if syntaxError != nil {
		p.findings = append(p.findings, *syntaxError)
	} else if len(p.spec.Documents) == 0 && !p.findings.HasError() {
		// An empty upload would otherwise plan to remove every ACL that the spec owns.
		p.findings.Add(kafka.Error, kafka.Position{Line: 1, Column: 1},
			`the spec is empty; write "topics: []" if it should declare nothing`)
	}
	if p.findings.HasError() && LooksLikeCSV(text) {
		p.findings = nil
		p.findings.Add(kafka.Error, csvStart, `this looks like CSV, not YAML; save it as a .csv file, which "Upload a file" in the console's editor converts, and the command line reads`)
	}
	sortByPosition(p.findings)
	return roots, syntaxError == nil && !p.stopped
}

// document is what holds for the entries of one YAML document.
type document struct {
	clusters          Clusters
	replicationFactor int
	configs           map[string]string
	// configsWork is what the configs cost for each topic that takes them.
	configsWork int
	expected    map[string]bool
}

var (
	documentKeys    = newKeys("topics", "acls", "defaults", "expectations", "clusters", "streams", "quotas", "schemas")
	expectationKeys = newKeys("principals")
)

func (p *parser) document(root *yaml.Node, alone bool) {
	if usertext.IsNull(usertext.Resolve(root)) {
		return
	}
	fields, ok := p.fields(root, "a spec", documentKeys, lastWins)
	if !ok {
		return
	}
	for _, name := range []string{"streams", "quotas", "schemas"} {
		if field, present := fields[name]; present && p.forKoc {
			p.warnf(field.key, "%s are for the console, and are ignored here", name)
			delete(fields, name)
		}
	}
	if !slices.ContainsFunc(listNames[:], func(name string) bool { return !fields[name].missing() }) {
		for _, name := range []string{"clusters", "defaults", "expectations"} {
			if field, present := fields[name]; present && !alone {
				p.warnf(field.key, `%s holds for its own document only, and this one has no topics or acls; remove the "---" if it is meant for the next`, name)
			}
		}
	}
	doc := p.settings(fields)
	p.spec.Documents = append(p.spec.Documents, doc.clusters)

	topics, acls, streams := p.entries(fields["topics"]), p.entries(fields["acls"]), p.entries(fields["streams"])
	quotas, schemas := p.entries(fields["quotas"]), p.entries(fields["schemas"])
	tally, before := &p.spec.Tally, p.mistakes
	tally.Entries += len(topics) + len(acls) + len(streams) + len(quotas) + len(schemas)
	for _, entry := range topics {
		if topic, valid := p.topic(entry, doc); valid && p.count(entry, 1) {
			p.spec.Topics = append(p.spec.Topics, topic)
		} else {
			tally.Invalid, p.spec.Skipped = tally.Invalid+1, append(p.spec.Skipped, topic.Name)
		}
	}
	for _, entry := range acls {
		if acl, valid := p.acl(entry, doc); valid && p.count(entry, acl.size()) && p.spend(entry, acl.length()/bytesPerValue) {
			p.spec.ACLs = append(p.spec.ACLs, acl)
		} else {
			tally.Invalid, tally.InvalidACLs = tally.Invalid+1, tally.InvalidACLs+1
		}
	}
	p.streams(streams, doc)
	p.quotas(quotas, doc)
	p.schemas(schemas, doc)
	p.inEntries += p.mistakes - before
}

func (p *parser) settings(fields map[string]field) document {
	doc := document{clusters: p.clusters(fields["clusters"], nil)}
	p.defaults(fields["defaults"], &doc)
	doc.configsWork = configsLength(doc.configs) / bytesPerValue
	doc.expected = p.expectations(fields["expectations"])
	return doc
}

func (p *parser) entries(f field) []*yaml.Node {
	if f.blank() {
		return nil
	}
	if f.value.Kind != yaml.SequenceNode {
		p.errorf(f.value, `%s must be a list; start each entry with "- "`, f.name)
		return nil
	}
	if !p.spend(f.key, len(f.value.Content)) {
		return nil
	}
	return f.value.Content
}

func (p *parser) expectations(f field) map[string]bool {
	if f.blank() {
		return nil
	}
	fields, _ := p.fields(f.value, f.name, expectationKeys, onlyOnce)
	expected := map[string]bool{}
	for _, principal := range p.principals(fields["principals"]) {
		expected[principal] = true
	}
	return expected
}

// maxClusters bounds the work of checking a spec for each cluster that it names.
const maxClusters = 256

// clusters reads a clusters list, which can only narrow the one around it.
func (p *parser) clusters(f field, outer Clusters) Clusters {
	if f.missing() || p.forKoc {
		return outer
	}
	items, ok := p.list(f)
	if ok && len(items) == 0 {
		p.errorf(f.key, "clusters is empty; name the clusters, or remove the key to mean all of them")
	}
	narrowed := Clusters{}
	for _, item := range items {
		name := item.Value
		if _, mentioned := p.spec.Mentions[name]; !mentioned {
			if len(p.spec.Mentions) == maxClusters {
				p.stop(item, "the spec names more than %d clusters, which is the limit", maxClusters)
				break
			}
			p.spec.Mentions[name] = usertext.At(item)
		}
		if !outer.Has(name) {
			p.warnf(item, "the document's clusters don't include %s, so this entry is never applied there", usertext.Quote(name))
		} else if !slices.Contains(narrowed, name) {
			narrowed = append(narrowed, name)
		}
	}
	return narrowed
}

// checkIgnoredClusters is for an entry that was written for the console, and may not be meant for the cluster that koc is pointed at.
func (p *parser) checkIgnoredClusters(f field, destroys bool) {
	switch {
	case f.missing() || !p.forKoc:
	case destroys:
		p.errorf(f.key, "koc can't tell whether this is one of the entry's clusters, so it doesn't delete the topic; remove clusters if it is meant for this one")
	default:
		p.warnf(f.key, "clusters is ignored, so this entry is applied whichever cluster this is")
	}
}
