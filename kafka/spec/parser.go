package spec

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

const (
	// maxWork bounds the values read. With aliases, a small text can stand for billions.
	maxWork = usertext.MaxValues
	// findingWork is what a finding costs in values, since it is far slower to make.
	findingWork = 40
	// maxFindings is, for errors and for warnings, more than anyone reads.
	maxFindings = 1000
)

// parser collects what it reads, and keeps count against the limits.
type parser struct {
	spec     *Spec
	findings kafka.Findings
	reported map[kafka.Finding]bool
	listed   map[kafka.Severity]int
	// mistakes also counts an error that an alias repeats, so that each use is known to be invalid.
	mistakes int
	objects  int
	work     int
	stopped  bool
	// inEntries is how many of the mistakes were inside an entry.
	inEntries int
	forKoc    bool
	// schemaTexts has the node of each of the spec's schemas. lines is made from source for the first mistake inside one.
	schemaTexts []*yaml.Node
	source      string
	lines       *page
}

func newParser() *parser {
	return &parser{
		spec:     &Spec{Mentions: map[string]kafka.Position{}, Places: Places{}},
		reported: map[kafka.Finding]bool{},
		listed:   map[kafka.Severity]int{},
	}
}

func (p *parser) errorf(at *yaml.Node, format string, args ...any) {
	p.mistakes++
	if p.listed[kafka.Error] == maxFindings {
		p.stop(at, "there are more than %s errors; the text from here on was not checked", usertext.Number(maxFindings))
	}
	if p.spend(at, findingWork) {
		p.report(kafka.Error, at, fmt.Sprintf(format, args...))
	}
}

func (p *parser) warnf(at *yaml.Node, format string, args ...any) {
	if p.listed[kafka.Warning] < maxFindings && p.spend(at, findingWork) {
		p.report(kafka.Warning, at, fmt.Sprintf(format, args...))
	}
}

func (p *parser) report(severity kafka.Severity, at *yaml.Node, message string) {
	finding := kafka.Finding{Severity: severity, Message: message, Position: usertext.At(at)}
	if !p.reported[finding] {
		p.reported[finding] = true
		p.listed[severity]++
		p.findings = append(p.findings, finding)
	}
}

// stop ends the parse with an error. Every reader then returns nothing, and reports no more.
func (p *parser) stop(at *yaml.Node, format string, args ...any) {
	if !p.stopped {
		p.stopped = true
		p.report(kafka.Error, at, fmt.Sprintf(format, args...))
	}
}

// spend reports whether the parse may go on to read that many values.
func (p *parser) spend(at *yaml.Node, values int) bool {
	if p.work += values; p.work > maxWork && !p.stopped {
		p.stop(at, "with its aliases and defaults filled in, the spec is too large to read; the limit is %s objects and %s values",
			usertext.Number(MaxObjects), usertext.Number(maxWork))
	}
	return !p.stopped
}

// count reports whether the spec has room for that many more objects.
func (p *parser) count(at *yaml.Node, objects int) bool {
	if p.objects += objects; p.objects > MaxObjects {
		p.stopAtObjects(at)
	}
	return !p.stopped
}

func (p *parser) stopAtObjects(at *yaml.Node) {
	p.stop(at, "with this entry the spec passes the limit of %s topics, ACL bindings and quotas", usertext.Number(MaxObjects))
}
