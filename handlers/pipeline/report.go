package pipeline

import (
	"encoding/json"
	"fmt"
	"strings"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

type result string

const (
	noChange result = "no-change"
	changes  result = "changes"
	failure  result = "error"
)

// report is what a command found and did. As JSON it always has all its keys, which scripts depend on.
type report struct {
	Command  string `json:"command"`
	Result   result `json:"result"`
	ExitCode int    `json:"exit_code"`
	// Message says how it ended, unless that is for Error to say.
	Message         string         `json:"message"`
	Error           string         `json:"error"`
	File            string         `json:"file"`
	Spec            string         `json:"spec"`
	Cluster         string         `json:"cluster"`
	Revision        int            `json:"revision"`
	Digest          string         `json:"digest"`
	StepsDigest     string         `json:"steps_digest"`
	Blocked         bool           `json:"blocked"`
	ApprovalsNeeded int            `json:"approvals_needed"`
	Confirm         []string       `json:"confirm"`
	Change          *changeReport  `json:"change"`
	Steps           []api.Step     `json:"steps"`
	Findings        kafka.Findings `json:"findings"`
	Diff            *api.Diff      `json:"diff"`
}

type changeReport struct {
	ID        int64       `json:"id"`
	URL       string      `json:"url"`
	State     store.State `json:"state"`
	Approvers []string    `json:"approvers"`
	// Opened is set if this run opened it.
	Opened bool `json:"opened"`
}

func newReport(command string) *report {
	return &report{Command: command, Result: noChange, Confirm: []string{}, Steps: []api.Step{}, Findings: kafka.Findings{}}
}

func (r *report) takePlan(p api.Plan) {
	r.Revision, r.Digest, r.Blocked, r.ApprovalsNeeded = p.Revision, p.Digest, p.Blocked, p.ApprovalsNeeded
	r.Confirm, r.Steps, r.Findings, r.Diff = append([]string{}, p.Destroys...), p.Steps, append(kafka.Findings{}, p.Findings...), &p.Diff
}

func (r *report) takeChange(c api.Change, page string) {
	r.Spec, r.Cluster, r.Revision, r.Digest, r.ApprovalsNeeded = c.Spec, c.Cluster, c.Revision, c.Digest, c.ApprovalsNeeded
	r.Blocked = c.State.Pending() && c.Findings.HasError()
	r.Confirm, r.Steps, r.Findings = append([]string{}, c.Destroys...), c.Steps, append(kafka.Findings{}, c.Findings...)
	r.Change = &changeReport{ID: c.ID, URL: page, State: c.State, Approvers: append([]string{}, c.Approvers...)}
}

func (r *report) end(result result, format string, args ...any) {
	r.Result, r.Message = result, fmt.Sprintf(format, args...)
}

func (r *report) conclude(err error) {
	if err != nil {
		r.Result, r.ExitCode, r.Message, r.Error = failure, 1, "", err.Error()
	} else if r.Result == changes {
		r.ExitCode = StatusChanges
	}
}

func (r *report) json() string {
	var document strings.Builder
	encoder := json.NewEncoder(&document)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r) // A report is plain data, and a builder takes every write.
	return printableJSON(document.String())
}

// heading passes users' text through show.
func (r *report) heading(show func(string) string) string {
	heading := "Plan"
	if r.Change != nil {
		heading = fmt.Sprintf("Change %d", r.Change.ID)
	} else if r.Command != "plan" && r.Diff == nil {
		heading = "kastellan " + r.Command
	}
	if r.Spec != "" {
		heading += " for " + show(r.Spec)
	}
	if r.Cluster != "" {
		heading += " on " + show(r.Cluster)
	}
	return heading
}

// counts is such as "+2 added, ~1 changed".
func (r *report) counts() string {
	var counts []string
	for _, verdict := range plan.Verdicts() {
		if count := r.Diff.Counts[verdict]; count > 0 {
			counts = append(counts, strings.TrimSpace(signs[verdict]+usertext.Number(count)+" "+string(verdict)))
		}
	}
	return strings.Join(counts, ", ")
}

// place is where a finding is, or empty. A change's findings are about its revision, and not about a file.
func (r *report) place(f kafka.Finding) string {
	switch {
	case f.Line == 0:
		return ""
	case r.File == "":
		return fmt.Sprintf("line %d", f.Line)
	}
	return f.In(r.File)
}

// findingGroup is a heading with its findings.
type findingGroup struct {
	title    string
	findings kafka.Findings
}

func (r *report) findingGroups() (groups []findingGroup) {
	// With no plan, a lone finding is the error itself.
	if r.Diff == nil && len(r.Findings) == 1 && strings.Contains(r.Error, r.Findings[0].Message) {
		return nil
	}
	all := r.Findings.WorstFirst()
	for _, group := range []findingGroup{{"Findings", all.NotOn(kafka.Consequence)}, {"Consequences", all.On(kafka.Consequence)}} {
		if len(group.findings) > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}

// started reports whether the steps have outcomes.
func (r *report) started() bool {
	return len(r.Steps) > 0 && r.Steps[0].Outcome != ""
}

func stepWords(step api.Step) string {
	words := step.Says
	if words == "" {
		words = fmt.Sprintf("%s %s %s", step.Action, kindWord(step.Kind), step.Name)
	}
	if step.Detail != "" {
		words += ": " + step.Detail
	}
	return words
}
