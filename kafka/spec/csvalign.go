package spec

import (
	"regexp"
	"slices"
	"strings"

	"kastellan/kafka/usertext"
)

var (
	csvNamePart     = regexp.MustCompile(`^[A-Za-z0-9.]+\s*=`)
	csvDigits       = regexp.MustCompile(`^\d[\d.]*([eE][-+]?\d+)?$`)
	csvLateComment  = regexp.MustCompile(`(^|\s)#`)
	csvOwnPrincipal = regexp.MustCompile(`(?i)^(User|Group):`)
)

// aligned reports whether each cell is certainly in its column. A delimiter inside a value
// moves the rest of the row along, where it often still makes sense, and means something else.
func (p *csvParser) aligned(row csvRow, kind csvKind) bool {
	mistakes := p.mistakes
	for _, cell := range row.cells {
		if csvLateComment.MatchString(cell.text) {
			p.errorf(cell.node(), "the # in %s may start a comment or be part of the value; put a comment on a line of its own", usertext.Quote(cell.text))
			return false
		}
		if cell.fault != "" {
			p.errorf(cell.node(), "%s", cell.fault)
			return false
		}
	}
	principals := 3
	if !kind.acl {
		principals = 5
	}
	extra := slices.IndexFunc(row.cells[min(kind.cells, len(row.cells)):], func(c csvCell) bool { return !c.empty() })
	switch {
	case kind.cells > 2 && csvIsOperation(row.cell(3).text):
		p.splitList(row.cell(3), "permission")
	case kind.cells > 2 && p.splitPrincipals(row.cell(principals), row.cell(principals+1)):
	case extra == 0 && kind.name == "TOPIC" && csvDigits.MatchString(row.cell(7).text) && csvDigits.MatchString(row.cell(8).text):
		p.errorf(row.cell(7).node(), "max.message.bytes is spread over several cells; write the number with digits only")
	case extra >= 0:
		cell := row.cell(kind.cells + extra)
		p.errorf(cell.node(), "%s rows have %d cells, so %s is one too many; remove it, or start it with # if it is a comment", kind.name, kind.cells, usertext.Quote(cell.text))
	case kind.companion != "" && !row.cell(4).empty() && len(p.header) > 4 && csvRemarkHeading.MatchString(p.header[4].text):
		p.errorf(row.cell(4).node(), "this cell names an additional %s, but the header calls it %s; move remarks further right, after a #", kind.companion, usertext.Quote(p.header[4].text))
	case kind.name != "TOPIC" || row.cell(6).empty():
	case row.cell(7).empty():
		p.errorf(row.cell(6).node(), "the seventh cell of a TOPIC row is never read, but holds %s; leave it empty, and put max.message.bytes in the eighth", usertext.Quote(row.cell(6).text))
	default:
		p.warnf(row.cell(6).node(), "the seventh cell of a TOPIC row is never read, so %s has no effect", usertext.Quote(row.cell(6).text))
	}
	return p.mistakes == mistakes
}

func (p *csvParser) splitList(cell csvCell, what string) {
	if p.options.Delimiter == ';' {
		p.errorf(cell.node(), `%s may be another %s or the next cell, since ";" separates both; put quotes around the list`, usertext.Quote(cell.text), what)
	} else {
		p.errorf(cell.node(), `%s looks like another %s, but is in the next cell; separate the items of a list with ";"`, usertext.Quote(cell.text), what)
	}
}

// splitPrincipals reports a cell that may be the rest of the principals before it.
func (p *csvParser) splitPrincipals(principals, next csvCell) bool {
	kind, _, typed := strings.Cut(next.text, ":")
	switch {
	case principals.empty():
		return false
	case strings.Contains(principals.text, "=") && csvNamePart.MatchString(next.text):
		p.errorf(next.node(), "%s may be the rest of the principal before it or the next cell; put quotes around a principal that has commas", usertext.Quote(next.text))
	case csvOwnPrincipal.MatchString(next.text), typed && strings.HasPrefix(principals.text, kind+":"),
		typed && p.options.Delimiter == ';' && !principals.quoted && !next.quoted && principalType.MatchString(kind):
		p.splitList(next, "principal")
	default:
		return false
	}
	return true
}
