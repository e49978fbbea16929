package pipeline

import (
	"fmt"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/usertext"
)

var (
	severityColours = map[kafka.Severity]colour{kafka.Error: red, kafka.Warning: yellow}
	outcomeColours  = map[apply.Outcome]colour{apply.Done: green, apply.Failed: red, apply.InDoubt: yellow}
)

// text leaves the error to standard error. Only the diff is wrapped, so that a search finds a whole message.
func (r *report) text(s screen) string {
	var paragraphs [][]string
	if r.Diff != nil {
		paragraphs = append(paragraphs, []string{s.paint(bold, r.heading(printable))})
		blocks := blocksOf(r.Diff)
		columns := s.columnsFor(blocks)
		for i, b := range blocks {
			lines := columns.block(b)
			if i == 0 {
				lines = append(columns.row(columnHeads), lines...)
			}
			paragraphs = append(paragraphs, lines)
		}
	}
	for _, group := range r.findingGroups() {
		lines := []string{s.paint(bold, group.title)}
		for _, finding := range group.findings {
			place := strings.TrimPrefix(printable(r.place(finding))+": ", ": ")
			lines = append(lines, "  "+place+s.paint(severityColours[finding.Severity], printable(string(finding.Severity)))+": "+printable(finding.Message))
		}
		paragraphs = append(paragraphs, lines)
	}
	if r.started() {
		lines := []string{s.paint(bold, "Steps")}
		for _, step := range r.Steps {
			lines = append(lines, "  "+s.paint(outcomeColours[step.Outcome], fmt.Sprintf("%-8s", printable(string(step.Outcome))))+" "+printable(stepWords(step)))
		}
		paragraphs = append(paragraphs, lines)
	}
	if r.Diff != nil {
		paragraphs = append(paragraphs, r.closingLines(s))
	}
	var text strings.Builder
	for i, lines := range paragraphs {
		if i > 0 && len(lines) > 0 {
			text.WriteByte('\n')
		}
		for _, line := range lines {
			text.WriteString(forLogs(line) + "\n")
		}
	}
	return text.String()
}

func (r *report) closingLines(s screen) (lines []string) {
	if counts := r.counts(); counts != "" {
		lines = append(lines, counts)
	}
	if len(r.Confirm) > 0 && !r.started() {
		lines = append(lines, s.paint(red, "Deletes, with their data: ")+printable(usertext.Join(r.Confirm)))
	}
	if r.Change != nil {
		lines = append(lines, "Change: "+printable(r.Change.URL))
	}
	if r.Digest != "" {
		lines = append(lines, "Digest: "+printable(r.Digest))
	}
	if r.StepsDigest != "" {
		lines = append(lines, "Steps digest: "+printable(r.StepsDigest))
	}
	if r.Message != "" {
		lines = append(lines, s.paint(bold, printable(r.Message)))
	}
	return lines
}
