package spec

import (
	"regexp"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

var (
	csvPrincipalStart     = regexp.MustCompile(`(?i)(^|[\s,;|"'])User:\S`)
	csvNameHeading        = regexp.MustCompile(`(?i)^<?((topic|resource|object)[ _-]?)?(name|mask|topic|resource|object|имя|маска)($|[\s/>(])`)
	csvPermissionHeading  = regexp.MustCompile(`(?i)^<?(permission|operation)`)
	csvReplicationHeading = regexp.MustCompile(`(?i)^rf$|replica|реплик`)
	csvRemarkHeading      = regexp.MustCompile(`(?i)^(comment|note|remark|description|owner|ticket|host|коммент|примеч|описан)`)
	csvFirstWord          = regexp.MustCompile(`^["'“]?([\pL\pN_-]+)["'”]?\s*([,;\t|:]?)`)
)

// skipHeading skips a title or a header above the first row. What may be a row with a
// mistake in its kind is not skipped: it could be the one that takes access away.
func (p *csvParser) skipHeading(row csvRow) bool {
	cells := row.cells
	if i := slices.IndexFunc(cells, csvCell.isComment); i > 0 {
		cells = cells[:i]
	}
	_, known := csvKindOf(cells[0].text)
	switch {
	case slices.ContainsFunc(cells[1:], csvIsValue) || csvPrincipalStart.MatchString(cells[0].text):
		return false
	case csvPermissionHeading.MatchString(row.cell(2).text),
		!known && csvNameHeading.MatchString(row.cell(1).text) && (len(cells) > 2 || !csvNearKind(cells[0].text)):
		p.header = row.cells
		p.checkOrder(row)
		return true
	case known, len(cells) == 1 && csvIsWholeRow(cells[0].text), len(cells) > 1 && csvNearKind(cells[0].text):
		return false
	case len(cells) == 2 && kafka.CheckTopicName(cells[1].text) == nil && !strings.ContainsAny(cells[0].text, " :"):
		// It has the shape of an RTOPIC row.
		return false
	case len(cells) > 1 && kafka.CheckTopicName(cells[1].text) == nil && slices.ContainsFunc(strings.Fields(cells[0].text), func(word string) bool { return slices.Contains(csvKindNames, word) }):
		// Such as DELETE TOPIC,orders.
		return false
	}
	p.checkOrder(row)
	if p.listed[kafka.Note] < maxFindings {
		p.report(kafka.Note, cells[0].node(), "this row is taken for a title or a header, and skipped")
	}
	p.keepComment(row.cells)
	return true
}

// checkOrder looks at the only two columns that could change places with every row still valid.
func (p *csvParser) checkOrder(header csvRow) {
	if csvReplicationHeading.MatchString(header.cell(3).text) {
		p.stop(header.cell(3).node(), "the header has replication in the fourth column, but cells are read by position: partitions, then replication; move the columns")
	}
}

// csvIsValue reports whether a cell holds what no heading does.
func csvIsValue(cell csvCell) bool {
	kind, known := csvKindOf(cell.text)
	return known && kind.disabled || csvPrincipalStart.MatchString(cell.text) || csvIsOperation(cell.text)
}

// csvIsOperation reports whether a list starts with an operation.
func csvIsOperation(list string) bool {
	first, _, _ := strings.Cut(list, ";")
	first = usertext.Fold(strings.TrimSpace(first))
	return slices.Contains(operationWords, kafka.Operation(first))
}

func csvNearKind(text string) bool {
	nearest, edits := usertext.Nearest(strings.Trim(text, `"'“”`), csvKindNames)
	return edits <= min(2, len(nearest)/3+1)
}

// csvIsWholeRow reports whether one cell holds a row that the delimiter didn't split.
func csvIsWholeRow(text string) bool {
	match := csvFirstWord.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	kind, _ := csvKindOf(match[1])
	return kind.disabled || match[2] != "" && match[2] != ":" && csvNearKind(match[1])
}
