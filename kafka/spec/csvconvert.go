package spec

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// CSVToYAML writes a CSV file as a spec, with its comments. The findings are CheckCSV's, and if
// there is an error among them the text is empty.
func CSVToYAML(file []byte, options CSVOptions) (string, kafka.Findings) {
	p := csvParse(file, options)
	findings := p.withConflicts()
	if findings.HasError() {
		return "", findings
	}
	text := csvWrite(p.spec, p.comments)
	switch {
	case len(text) > MaxBytes:
		findings.Add(kafka.Error, csvStart, "as YAML the file passes the limit of %d MiB; split it into several", MaxBytes>>20)
	case !p.spec.reads(text):
		findings.Add(kafka.Error, csvStart, "the YAML for this file would not declare the same as its rows; write the spec by hand")
	default:
		return text, findings
	}
	return "", findings
}

// csvWrite puts each comment above the first entry of the row that it stood above or on.
func csvWrite(s *Spec, comments []csvComment) string {
	var tail, topics, acls strings.Builder
	comment := func(to *strings.Builder, indent string, upTo int) {
		for ; len(comments) > 0 && comments[0].line <= upTo; comments = comments[1:] {
			for line := range strings.SplitSeq(comments[0].text, "\n") {
				fmt.Fprintf(to, "%s%s\n", indent, csvCommentLine(line))
			}
		}
	}
	for t, a := s.Topics, s.ACLs; len(t)+len(a) > 0; {
		if len(a) == 0 || len(t) > 0 && t[0].Line <= a[0].Line {
			comment(&topics, "  ", t[0].Line)
			csvWriteTopic(&topics, t[0])
			t = t[1:]
		} else {
			comment(&acls, "  ", a[0].Line)
			csvWriteACL(&acls, a[0])
			a = a[1:]
		}
	}
	var lists []string
	if topics.Len() > 0 {
		lists = append(lists, "topics:\n"+topics.String())
	}
	if acls.Len() > 0 {
		lists = append(lists, "acls:\n"+acls.String())
	}
	if comment(&tail, "", math.MaxInt); tail.Len() > 0 {
		lists = append(lists, tail.String())
	}
	return strings.Join(lists, "\n")
}

func csvCommentLine(text string) string {
	text = strings.Map(func(r rune) rune {
		if string(r) == usertext.Unreadable || !unicode.IsGraphic(r) && r != '\t' {
			return '?'
		}
		return r
	}, text)
	if !strings.HasPrefix(text, " ") && !strings.HasPrefix(text, "#") {
		text = " " + text
	}
	return strings.TrimSpace("#" + text)
}

func csvWriteTopic(to *strings.Builder, topic Topic) {
	fmt.Fprintf(to, "  - name: %s\n", csvScalar(topic.Name))
	if topic.Partitions > 0 {
		fmt.Fprintf(to, "    %s: %d\n", Partitions, topic.Partitions)
	}
	if topic.ReplicationFactor > 0 {
		fmt.Fprintf(to, "    %s: %d\n", ReplicationFactor, topic.ReplicationFactor)
	}
	if size, set := topic.Configs[csvMessageSize]; set {
		fmt.Fprintf(to, "    others:\n      %s: %s\n", csvMessageSize, size)
	}
	if topic.Disabled {
		to.WriteString("    disabled: true\n")
	}
}

func csvWriteACL(to *strings.Builder, acl ACLEntry) {
	principals := make([]string, len(acl.Principals))
	for i, principal := range acl.Principals {
		principals[i] = csvScalar(principal)
	}
	fmt.Fprintf(to, "  - resource-type: %s\n    mask: %s\n    principals: [%s]\n    operations: [%s]\n",
		acl.Resource.Type, csvScalar(acl.Resource.Name), usertext.Join(principals), usertext.Join(acl.Operations))
	if acl.Disabled {
		to.WriteString("    disabled: true\n")
	}
}

var (
	csvPlainScalar = regexp.MustCompile(`^[A-Za-z_]([\w.:@/-]*[\w.-])?$`)
	csvYAMLWord    = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// csvScalar quotes all that any YAML reader could take for something else. YAML has all of Go's escapes.
func csvScalar(text string) string {
	if csvPlainScalar.MatchString(text) && !csvYAMLWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
