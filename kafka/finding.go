package kafka

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says how much a finding matters.
type Severity string

// An error stops the work; a warning or a note doesn't.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Ground is what a finding rests on, where that is more than the spec and the state.
type Ground string

// A consequence comes from live facts, and a breach from a cluster's policies. Neither enters a digest.
const (
	Consequence Ground = "consequence"
	Breach      Ground = "policy"
)

// Position is a place in a text, counted in characters from 1. The zero value is no place.
type Position struct {
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
}

// In is the place as editors and compilers write it, or only the file if there is no place.
func (p Position) In(file string) string {
	if p.Line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d:%d", file, p.Line, p.Column)
}

// Finding is something that a person should know about a spec or a plan.
type Finding struct {
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Position
	Ground Ground `json:"ground,omitempty"`
	// Rule is the name of the policy that a breach is of.
	Rule string `json:"rule,omitempty"`
	// Subject is the name of the topic or resource that the finding is about, where it is about one.
	Subject string `json:"subject,omitempty"`
	// Owner is the other spec that the message names, if any.
	Owner string `json:"owner,omitempty"`
	// Streams are those, with spaces between them, that a reader must be allowed to see on both sides.
	// Any other reader is told Brief, or only that there is a finding.
	Streams string `json:"streams,omitempty"`
	Brief   string `json:"brief,omitempty"`
	// Mentions are groups that Naming adds to the message.
	Mentions *Mentions `json:"mentions,omitempty" hidden:"true"`
	// Wider is a name beyond those of the steps, or Wildcard for all, that a reader's grants must cover. Any other is told Brief.
	Wider string `json:"wider,omitempty" hidden:"true"`
}

// InBrief is the finding for someone who may not see its streams, or what is wider. The message may be empty.
func (f Finding) InBrief() Finding {
	if f.Streams != "" || f.Wider != "" {
		f.Message, f.Owner, f.Streams, f.Wider, f.Brief = f.Brief, "", "", "", ""
	}
	return f
}

func (f Finding) String() string {
	if f.Line == 0 {
		return f.Message
	}
	return fmt.Sprintf("line %d, column %d: %s", f.Line, f.Column, f.Message)
}

// WithoutOwner is the finding for someone who may not know the other spec's name.
func (f Finding) WithoutOwner() Finding {
	if f.Owner != "" {
		f.Message, f.Owner = strings.ReplaceAll(f.Message, " spec "+f.Owner+" owns ", " another spec owns "), ""
	}
	return f
}

// Findings is a list of findings.
type Findings []Finding

// Add appends a finding, and returns it for more to be set before the next is added.
func (fs *Findings) Add(severity Severity, at Position, format string, args ...any) *Finding {
	*fs = append(*fs, Finding{Severity: severity, Message: fmt.Sprintf(format, args...), Position: at})
	return &(*fs)[len(*fs)-1]
}

// Of keeps the findings of one severity.
func (fs Findings) Of(severity Severity) Findings {
	return slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return f.Severity != severity })
}

// On keeps the findings of one ground.
func (fs Findings) On(ground Ground) Findings {
	return slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return f.Ground != ground })
}

// NotOn leaves out the findings of one ground.
func (fs Findings) NotOn(ground Ground) Findings {
	return slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return f.Ground == ground })
}

// HasError reports whether any finding is an error.
func (fs Findings) HasError() bool {
	return slices.ContainsFunc(fs, func(f Finding) bool { return f.Severity == Error })
}

// WorstFirst orders the findings by severity, and otherwise keeps their order.
func (fs Findings) WorstFirst() Findings {
	return slices.Concat(fs.Of(Error), fs.Of(Warning), fs.Of(Note))
}
