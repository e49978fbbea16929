package views

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	linesPerPage = 2000
	contextLines = 3
	// mostFolded is the longest unchanged stretch that a page carries, to unfold in place.
	mostFolded = 500
)

// line is a line of a text. Number 0 is no line.
type line struct {
	number int
	text   string
}

// linePair is a row of a two-column diff, or else a folded stretch of unchanged rows.
type linePair struct {
	before, after line
	same          bool
	// skipped counts a folded stretch, and inside has it unless it is very long.
	skipped int
	inside  []linePair
}

type textDiff struct {
	rows           []linePair
	added, removed int
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func diffTexts(beforeText, afterText string) textDiff {
	before, after := splitLines(beforeText), splitLines(afterText)
	var diff textDiff
	i, j, budget := 0, 0, 4*mostFolded
	hunks := lineHunks(before, after, 0, 0, 40)
	for n, hunk := range append(hunks, lcs.Diff{Start: len(before), End: len(before), ReplStart: len(after), ReplEnd: len(after)}) {
		var same []linePair
		for ; i < hunk.Start; i, j = i+1, j+1 {
			same = append(same, linePair{before: line{i + 1, before[i]}, after: line{j + 1, after[j]}, same: true})
		}
		diff.rows = append(diff.rows, foldLines(same, n > 0, n < len(hunks), &budget)...)
		for i < hunk.End || j < hunk.ReplEnd {
			var row linePair
			if i < hunk.End {
				row.before, i, diff.removed = line{i + 1, before[i]}, i+1, diff.removed+1
			}
			if j < hunk.ReplEnd {
				row.after, j, diff.added = line{j + 1, after[j]}, j+1, diff.added+1
			}
			diff.rows = append(diff.rows, row)
		}
	}
	return diff
}

// lineHunks diffs again what the library leaves as one lump, as it does after 100 edits.
func lineHunks(before, after []string, beforeOffset, afterOffset, depth int) []lcs.Diff {
	var hunks []lcs.Diff
	found := lcs.DiffLines(before, after)
	for _, h := range found {
		if depth > 0 && len(found) > 1 && h.End-h.Start > 10 && h.ReplEnd-h.ReplStart > 10 {
			hunks = append(hunks, lineHunks(before[h.Start:h.End], after[h.ReplStart:h.ReplEnd], beforeOffset+h.Start, afterOffset+h.ReplStart, depth-1)...)
		} else {
			hunks = append(hunks, lcs.Diff{Start: beforeOffset + h.Start, End: beforeOffset + h.End, ReplStart: afterOffset + h.ReplStart, ReplEnd: afterOffset + h.ReplEnd})
		}
	}
	return hunks
}

// foldLines keeps context beside the changes above and below, and folds the rest.
func foldLines(same []linePair, changeAbove, changeBelow bool, budget *int) []linePair {
	start, end := 0, len(same)
	if changeAbove {
		start = contextLines
	}
	if changeBelow {
		end -= contextLines
	}
	if end-start < 2 {
		return same
	}
	fold := linePair{skipped: end - start}
	if fold.skipped <= min(mostFolded, *budget) {
		fold.inside, *budget = same[start:end], *budget-fold.skipped
	}
	return slices.Concat(same[:start], []linePair{fold}, same[end:])
}

var yamlLine = regexp.MustCompile(`^(\s*(?:- +)*)([\w.-]+:(?:\s|$))?((?:"[^"]*"|'[^']*'|\S#|[^#])*)(#.*)?$`)

// yamlParts splits a line for colouring. The parts always join to the line.
func yamlParts(text string) (indent, key, value, comment string) {
	if strings.HasPrefix(strings.TrimSpace(text), "#") {
		return "", "", "", text
	}
	parts := yamlLine.FindStringSubmatch(text)
	if parts == nil {
		return "", "", text, ""
	}
	return parts[1], parts[2], parts[3], parts[4]
}
