package spec

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// ParseCSV reads kafka-object-creator's CSV format, and reports every mistake in it. If there
// is an error among the findings, the spec holds only the valid rows.
func ParseCSV(file []byte, options CSVOptions) (*Spec, kafka.Findings) {
	p := csvParse(file, options)
	return p.spec, p.findings
}

// CheckCSV is ParseCSV with the conflicts between rows.
func CheckCSV(file []byte, options CSVOptions) (*Spec, kafka.Findings) {
	p := csvParse(file, options)
	return p.spec, p.withConflicts()
}

// csvParser hands each row to the YAML parser as the entries that it stands for.
type csvParser struct {
	*parser
	options CSVOptions
	// header is kept because joined files repeat it.
	header   []csvCell
	comments []csvComment
}

type csvComment struct {
	line int
	text string
}

var csvStart = kafka.Position{Line: 1, Column: 1}

func csvParse(file []byte, options CSVOptions) *csvParser {
	p := &csvParser{parser: newParser()}
	p.spec.Documents = []Clusters{nil}
	if scanner := p.open(file, options); scanner != nil {
		for !scanner.done() && !p.stopped {
			p.row(scanner.row())
		}
	}
	if p.spec.Tally.Entries == 0 {
		// An empty upload would otherwise plan to remove every ACL that the spec owns.
		p.stop(csvNode("", csvStart), "the file has no rows that start with %s", usertext.Join(csvKindNames))
	}
	p.spec.Tally.Unusable = p.stopped
	sortByPosition(p.findings)
	return p
}

func (p *csvParser) row(row csvRow) {
	tally := &p.spec.Tally
	switch {
	case row.unclosed != nil:
		p.stop(row.unclosed.node(), "this quote is never closed, so the rows from here on can't be told apart%s", row.unclosed.fault)
	case len(row.cells) == 0:
	case row.cells[0].isComment():
		p.keepComment(row.cells)
	case p.header != nil && slices.EqualFunc(row.cells, p.header, func(a, b csvCell) bool { return a.text == b.text }):
	case tally.Entries == 0 && p.skipHeading(row):
	default:
		tally.Entries++
		if kind, valid := p.entry(row); !valid {
			tally.Invalid++
			if kind.acl {
				tally.InvalidACLs++
			} else {
				p.spec.Skipped = append(p.spec.Skipped, row.cell(1).text)
			}
		}
	}
}

func (p *csvParser) keepComment(cells []csvCell) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cell.text
	}
	text := strings.TrimPrefix(strings.Join(texts, string(p.options.Delimiter)+" "), "#")
	p.comments = append(p.comments, csvComment{cells[0].at.Line, text})
}

// withConflicts words the conflicts between topic rows in the terms of CSV.
func (p *csvParser) withConflicts() kafka.Findings {
	findings, first := slices.Clone(p.findings), map[string]Topic{}
	rest := *p.spec
	rest.Topics = nil
	for _, topic := range p.spec.Topics {
		switch other, twice := first[topic.Name]; {
		case !twice:
			first[topic.Name] = topic
			rest.Topics = append(rest.Topics, topic)
		case len(findings) > len(p.findings)+maxFindings:
		case other.Disabled != topic.Disabled:
			findings.Add(kafka.Error, topic.Position, "topic %s has both a TOPIC and an RTOPIC row; the other is on line %d. "+
				`Keep one of them. To delete the topic and create it again, keep TOPIC, and add "recreate: true" to it in the YAML`, topic.Name, other.Line)
		case topic.Disabled:
			findings.Add(kafka.Error, topic.Position, "topic %s is declared twice; the first is on line %d", topic.Name, other.Line)
		default:
			findings.Add(kafka.Error, topic.Position, "topic %s is declared twice; the first is on line %d. To grant more on it, write an ACL row", topic.Name, other.Line)
		}
	}
	findings = append(findings, rest.Conflicts()...)
	sortByPosition(findings)
	return findings
}

func csvNode(text string, at kafka.Position) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text, Line: at.Line, Column: at.Column}
}
