package spec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"kastellan/kafka"
)

// exportWidth is the longest list that stays on one line.
const exportWidth = 80

var (
	exportWord   = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
	exportNumber = regexp.MustCompile(`^(-?(0|[1-9]\d*)(\.\d+(E-?\d+)?)?|true|false)$`)
	// exportReserved are the words that some YAML version takes for other than text.
	exportReserved = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
)

// exportWriter writes by hand, since a YAML library chooses its own quotes and folds long lines.
type exportWriter struct {
	strings.Builder
	koc bool
}

func (e *exporter) write() string {
	w := exportWriter{koc: e.Koc}
	for line := range strings.Lines(e.Heading) {
		w.line("%s", strings.TrimSpace("# "+exportPrintable(strings.TrimRight(line, "\r\n"))))
	}
	if len(e.leftOut) > 0 {
		w.section("# Not in this file:")
		for _, sentence := range e.leftOut {
			w.line("# - %s", sentence)
		}
	}
	if len(e.Clusters) > 0 {
		w.gap()
		w.list("", "clusters", e.Clusters)
	}
	if len(e.topics) > 0 {
		w.section("topics:")
	} else if len(e.bindings)+len(e.quotas) == 0 {
		w.section("topics: []")
	}
	for _, topic := range e.topics {
		w.topic(topic)
	}
	if len(e.bindings) > 0 {
		w.acls(e.bindings)
	}
	if len(e.quotas) > 0 {
		w.quotas(e.quotas)
	}
	return w.String()
}

func (w *exportWriter) line(format string, args ...any) {
	_, _ = fmt.Fprintf(w, format+"\n", args...) // A builder takes every write.
}

func (w *exportWriter) gap() {
	if w.Len() > 0 {
		w.line("")
	}
}

func (w *exportWriter) section(first string) {
	w.gap()
	w.line("%s", first)
}

func (w *exportWriter) key(tidy, koc string) string {
	if w.koc {
		return koc
	}
	return tidy
}

func (w *exportWriter) list(indent, key string, items []string) {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = exportText(item)
	}
	if flow := strings.Join(quoted, ", "); !w.koc && len(flow) <= exportWidth {
		w.line("%s%s: [%s]", indent, key, flow)
		return
	}
	w.line("%s%s:", indent, key)
	for _, item := range quoted {
		w.line("%s  - %s", indent, item)
	}
}

func (w *exportWriter) topic(topic exportTopic) {
	w.line("  - name: %s", exportText(topic.Name))
	if w.koc {
		w.line("    disabled: false\n    recreate: false")
	}
	if topic.ReplicationFactor > 0 {
		w.line("    %s: %d", w.key(ReplicationFactor, "replicationFactor"), topic.ReplicationFactor)
	}
	if topic.Partitions > 0 {
		w.line("    partitions: %d", topic.Partitions)
	}
	if len(topic.written) > 0 {
		w.line("    others:")
	}
	for _, name := range slices.Sorted(maps.Keys(topic.written)) {
		value := topic.written[name]
		if value == "" {
			value = "[]"
		} else if !exportNumber.MatchString(value) {
			value = exportText(value)
		}
		w.line("      %s: %s", exportText(name), value)
	}
}

func (w *exportWriter) acls(bindings []kafka.ACL) {
	w.section("acls:")
	for _, entry := range exportFold(bindings) {
		w.acl(entry)
	}
	if w.koc {
		principals := make([]string, len(bindings))
		for i, acl := range bindings {
			principals[i] = acl.Principal
		}
		w.section("expectations:")
		w.list("  ", "principals", slices.Compact(principals))
	}
}

func (w *exportWriter) acl(entry ACLEntry) {
	const indent = "    "
	w.line("  - %s: %s", w.key("resource-type", "resourceType"), entry.Resource.Type)
	w.line("    mask: %s", exportText(entry.Resource.Name))
	if w.koc || entry.Resource.Pattern != kafka.Literal {
		w.line("    %s: %s", w.key("resource-pattern", "resourcePattern"), entry.Resource.Pattern)
	}
	w.list(indent, "principals", entry.Principals)
	operations := make([]string, len(entry.Operations))
	for i, operation := range entry.Operations {
		operations[i] = string(operation)
	}
	w.list(indent, "operations", operations)
	if w.koc || !slices.Equal(entry.Hosts, []string{kafka.Wildcard}) {
		w.list(indent, "hosts", entry.Hosts)
	}
	if w.koc || entry.Permission != kafka.Allow {
		w.line("    permission: %s", entry.Permission)
	}
	if w.koc {
		w.line("    disabled: false")
	}
}

// exportText writes a scalar that every YAML reader takes for this text. Go's escapes are all YAML's too.
func exportText(text string) string {
	if exportWord.MatchString(text) && !slices.Contains(exportReserved, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

// exportPrintable escapes what could end a comment, and so turn the rest of a name into an entry.
func exportPrintable(text string) string {
	var printable strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) && r != utf8.RuneError {
			printable.WriteRune(r)
		} else {
			printable.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return printable.String()
}
