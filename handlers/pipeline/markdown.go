package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// GitHub takes 65,536 characters in a comment. These are bytes, and leave room for a pipeline's own lines.
const (
	mostMarkdown = 60_000
	// mostInList is for each of the findings, the consequences and the steps, and the diff gets the rest.
	mostInList = 12_000
	mostInSpan = 1_500
	// markdownWidth fits a comment with no scrolling.
	markdownWidth = 100
)

// markdown has users' text only inside code, where nothing is markup, a link or a mention.
func (r *report) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n", r.heading(span))
	if r.Error != "" {
		fmt.Fprintf(&text, "\n**Error:** %s\n", span(strings.ReplaceAll(r.Error, "\n", " ")))
	} else {
		// A message has only our own words and numbers.
		fmt.Fprintf(&text, "\n**%s**\n", r.Message)
	}
	if r.Diff != nil && r.counts() != "" {
		fmt.Fprintf(&text, "\n%s\n", span(r.counts()))
	}
	if len(r.Confirm) > 0 && !r.started() {
		fmt.Fprintf(&text, "\n**Deletes, with their data:** %s\n", span(usertext.JoinSome(r.Confirm, 20)))
	}
	if r.Change != nil {
		fmt.Fprintf(&text, "\n[Change %d](<%s>), with the digest %s\n", r.Change.ID, linkEscaper.Replace(r.Change.URL), span(r.Digest))
	}
	if r.StepsDigest != "" {
		fmt.Fprintf(&text, "\nSteps digest: %s\n", span(r.StepsDigest))
	}
	lists := r.markdownFindings() + r.markdownSteps()
	if r.Diff != nil {
		text.WriteString(markdownDiff(blocksOf(r.Diff), mostMarkdown-text.Len()-len(lists)))
	}
	return text.String() + lists
}

var linkEscaper = strings.NewReplacer("<", "%3C", ">", "%3E")

// fenceFor is longer than any run of backticks in a text, which then can't close it.
func fenceFor(text string, least int) string {
	run := 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// longBackticks are more than GitHub's parser takes as the fence of a span.
var longBackticks = strings.Repeat("`", 32)

// span is a text as code, on one line.
func span(text string) string {
	text = strings.ReplaceAll(printable(text), longBackticks, longBackticks[1:]+`\x60`)
	if len(text) > mostInSpan {
		text = strings.ToValidUTF8(text[:mostInSpan], "") + "… (cut)"
	}
	fence := fenceFor(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + forLogs(text) + fence
}

// fitting counts the first lines that fit into that many bytes.
func fitting(lines []string, room int) int {
	for i, line := range lines {
		if room -= len(line) + 1; room < 0 {
			return i
		}
	}
	return len(lines)
}

func markdownList(title, noun string, items []string) string {
	kept := fitting(items, mostInList)
	list := "\n#### " + title + "\n\n" + strings.Join(items[:kept], "\n") + "\n"
	if kept < len(items) {
		list += cutNote(usertext.Count(len(items)-kept, "more "+noun))
	}
	return list
}

func cutNote(what string) string {
	return "\n**Cut to fit a comment:** " + what + ". The text and JSON formats have everything.\n"
}

func (r *report) markdownFindings() (lists string) {
	for _, group := range r.findingGroups() {
		items := make([]string, len(group.findings))
		for i, finding := range group.findings {
			items[i] = "- **" + string(finding.Severity) + "** " + span(strings.TrimPrefix(r.place(finding)+": ", ": ")+finding.Message)
		}
		lists += markdownList(group.title, strings.ToLower(strings.TrimSuffix(group.title, "s")), items)
	}
	return lists
}

// markdownSteps has what went wrong first, so that a cut doesn't hide it.
func (r *report) markdownSteps() string {
	if !r.started() {
		return ""
	}
	var wrong, others []string
	for _, step := range r.Steps {
		switch step.Outcome {
		case apply.Done, store.Skipped, store.Waiting, store.Sent:
			others = append(others, "- "+string(step.Outcome)+" "+span(stepWords(step)))
		default:
			wrong = append(wrong, "- **"+string(step.Outcome)+"** "+span(stepWords(step)))
		}
	}
	return markdownList("Steps", "step", append(wrong, others...))
}

// harmOf counts a new DENY as a removal, since it takes access away too.
func (b block) harmOf(r row) int {
	if b.isAccess && r.verdict == plan.Added && strings.HasPrefix(r.right, string(kafka.Deny)) {
		return harm(plan.Removed)
	}
	return harm(r.verdict)
}

func (b block) worst() int {
	worst := harm(b.verdict)
	for _, r := range b.rows {
		worst = min(worst, max(b.harmOf(r), harm(plan.Recreated)))
	}
	return worst
}

// markdownDiff has the most harmful first, for the same reason.
func markdownDiff(blocks []block, room int) string {
	if len(blocks) == 0 {
		return ""
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(a.worst(), b.worst()) })
	columns := screen{width: markdownWidth}.columnsFor(blocks)
	// The fences and the note need room too.
	room -= 2*markdownWidth + 300
	lines, note := columns.row(columnHeads), ""
	for i, b := range blocks {
		if b.isAccess {
			slices.SortStableFunc(b.rows, func(x, y row) int { return cmp.Compare(b.harmOf(x), b.harmOf(y)) })
		}
		more := columns.block(b)
		if i > 0 {
			more = append([]string{""}, more...)
		}
		for j, line := range more {
			more[j] = forLogs(line)
		}
		kept := fitting(more, room)
		if kept < len(more) {
			note = cutNote(fmt.Sprintf("%s of the %s objects and principals in the diff", usertext.Number(len(blocks)-i), usertext.Number(len(blocks))))
			// A part is shown only of a block that would otherwise leave much room unused.
			if kept > 20 {
				lines = append(append(lines, more[:kept]...), "  (the rest of this one is cut)")
			}
			break
		}
		lines, room = append(lines, more...), room-len(strings.Join(more, "\n"))-1
	}
	diff := strings.Join(lines, "\n")
	fence := fenceFor(diff, 3)
	return "\n" + fence + "diff\n" + diff + "\n" + fence + "\n" + note
}
