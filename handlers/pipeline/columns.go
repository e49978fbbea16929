package pipeline

import (
	"cmp"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"kastellan/kafka/plan"
)

const (
	defaultWidth = 120
	leastWidth   = 40
	divider      = " | "
	// A row starts with its sign and an indent.
	rowStart = "    "
)

// screen is where text is laid out.
type screen struct {
	width  int
	colour bool
}

func screenOf(out io.Writer) screen {
	var s screen
	if file, isFile := out.(*os.File); isFile {
		descriptor := int(file.Fd())
		s.width, _, _ = term.GetSize(descriptor)
		s.colour = term.IsTerminal(descriptor) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	columns, _ := strconv.Atoi(os.Getenv("COLUMNS"))
	s.width = max(cmp.Or(max(columns, 0), max(s.width, 0), defaultWidth), leastWidth)
	return s
}

// colour is a code of ANSI's.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

var verdictColours = map[plan.Verdict]colour{
	plan.Added: green, plan.Removed: red, plan.Recreated: red, plan.Changed: yellow, plan.Adopted: cyan, plan.Released: cyan,
}

func (s screen) paint(c colour, text string) string {
	if !s.colour || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// columns are the widths of a diff's two sides.
type columns struct {
	screen
	left, right int
}

var columnHeads = row{plan.Unchanged, "Now", "After the change"}

// columnsFor gives one side the room that the other doesn't need.
func (s screen) columnsFor(blocks []block) columns {
	left, right := cells(columnHeads.left), cells(columnHeads.right)
	for _, b := range blocks {
		for _, r := range b.rows {
			left, right = max(left, cells(r.left)), max(right, cells(r.right))
		}
	}
	room := s.width - len(rowStart) - len(divider)
	left = min(left, max(room/2, room-right))
	return columns{s, left, room - left}
}

func (c columns) block(b block) (lines []string) {
	for _, part := range wrap(b.title, c.width-2) {
		lines = append(lines, c.paint(verdictColours[b.verdict], cmp.Or(signs[b.verdict], "?")+" "+part))
	}
	for _, r := range b.rows {
		lines = append(lines, c.row(r)...)
	}
	return lines
}

func (c columns) row(r row) (lines []string) {
	lefts, rights := wrap(r.left, c.left), wrap(r.right, c.right)
	own := verdictColours[r.verdict]
	leftColour, rightColour := own, own
	if r.verdict == plan.Changed {
		leftColour, rightColour = red, green
	}
	for i := range max(len(lefts), len(rights)) {
		var left, right string
		if i < len(lefts) {
			left = lefts[i]
		}
		if i < len(rights) {
			right = rights[i]
		}
		line := c.paint(own, cmp.Or(signs[r.verdict], "?")) + rowStart[1:] + c.paint(leftColour, left) + strings.Repeat(" ", max(c.left-cells(left), 0)) + divider + c.paint(rightColour, right)
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}
