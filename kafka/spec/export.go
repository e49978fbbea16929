package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"kastellan/kafka"
)

// ExportOptions choose the form of an export.
type ExportOptions struct {
	// Koc is kafka-object-creator's form: every key, in camel case.
	Koc                 bool
	NoReplicationFactor bool
	// Clusters is the document's clusters list, if any.
	Clusters []string
	// Heading is a comment at the top, if any.
	Heading string
	// Quotas are written too, if there are any.
	Quotas kafka.Quotas
}

// Exported is a spec's text, with what it declares.
type Exported struct {
	Text                     string
	Topics, Bindings, Quotas int
	// LeftOut has a sentence for each thing that the format can't hold. They are also in a comment in Text.
	LeftOut []string
}

// Export writes topics and bindings as a spec. The same objects give the same text, in whatever
// order they come. Internal topics and throttles are Kafka's own, and are left out without a word.
func Export(topics []kafka.Topic, acls []kafka.ACL, options ExportOptions) (Exported, error) {
	options.Clusters = slices.Compact(slices.Sorted(slices.Values(options.Clusters)))
	e := exporter{ExportOptions: options}
	if err := e.pickTopics(topics); err != nil {
		return Exported{}, err
	}
	e.pickBindings(acls)
	e.pickQuotas()
	text := e.write()
	if err := e.verify(text); err != nil {
		return Exported{}, fmt.Errorf("the export would not read back as it was written: %w", err)
	}
	return Exported{Text: text, Topics: len(e.topics), Bindings: len(e.bindings), Quotas: len(e.quotas), LeftOut: e.leftOut}, nil
}

// exporter holds what the text is to declare, sorted.
type exporter struct {
	ExportOptions
	topics   []exportTopic
	bindings []kafka.ACL
	quotas   []kafka.Quota
	leftOut  []string
}

// exportTopic is a topic as the parser should give it back.
type exportTopic struct {
	Topic
	// written has the configs as the text spells them, which for numbers is as the broker does.
	written map[string]string
}

func (e *exporter) leaveOut(format string, args ...any) {
	e.leftOut = append(e.leftOut, exportPrintable(fmt.Sprintf(format, args...)))
}

// verify reads the text as a save would. A slip in quoting or folding could otherwise grant access.
func (e *exporter) verify(text string) error {
	parsed, findings := Check([]byte(text))
	for _, finding := range findings {
		if finding.Severity == kafka.Error {
			return errors.New(finding.Message)
		}
	}
	if len(parsed.Documents) != 1 || !slices.Equal(parsed.Documents[0], e.Clusters) {
		return errors.New("its clusters differ")
	}
	if !slices.EqualFunc(parsed.Topics, e.topics, func(got Topic, want exportTopic) bool {
		return got.Name == want.Name && got.Partitions == want.Partitions && got.ReplicationFactor == want.ReplicationFactor &&
			maps.Equal(got.Configs, want.Configs) && !got.Disabled && !got.Recreate
	}) {
		return errors.New("its topics differ")
	}
	bindings := parsed.Bindings()
	slices.SortFunc(bindings, func(a, b Binding) int { return kafka.CompareACLs(a.ACL, b.ACL) })
	if !slices.EqualFunc(bindings, e.bindings, func(got Binding, want kafka.ACL) bool { return got.ACL == want && !got.Disabled }) {
		return errors.New("its ACL bindings differ")
	}
	if !declaresQuotas(parsed, e.quotas) {
		return errors.New("its quotas differ")
	}
	return nil
}
