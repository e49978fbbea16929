package spec

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
)

// csvCell is a cell without its quotes, its escapes and the spaces around it.
type csvCell struct {
	text   string
	at     kafka.Position
	quoted bool
	// padded is set if there were spaces at its edges inside the quotes.
	padded bool
	// fault says what is wrong with its quotes. That doesn't matter in a title or a comment.
	fault string
}

func (c csvCell) node() *yaml.Node { return csvNode(c.text, c.at) }
func (c csvCell) empty() bool      { return c.text == "" && c.fault == "" }

// csvFormulaError is what a spreadsheet saves for a formula that failed.
var csvFormulaError = regexp.MustCompile(`^#(N/A|Н/Д|(DIV|ДЕЛ)/0!|(NAME|ИМЯ)\?|(REF|VALUE|NUM|NULL|SPILL|CALC|ERROR|ССЫЛКА|ЗНАЧ|ЧИСЛО|ПУСТО)!)\s*($|[,;\t|])`)

func (c csvCell) isComment() bool {
	return strings.HasPrefix(c.text, "#") && !csvFormulaError.MatchString(c.text)
}

// csvRow has no empty cells at its end.
type csvRow struct {
	cells []csvCell
	end   kafka.Position
	// unclosed is the cell whose quote runs on into later rows.
	unclosed *csvCell
}

// cell is empty past the end of the row.
func (r csvRow) cell(i int) csvCell {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return csvCell{at: r.end}
}

// csvMaxCells bounds the memory of a row. It is far more than any kind of row has.
const csvMaxCells = 64

// csvScanner splits a text into rows. encoding/csv has neither an escape nor another enclosure.
type csvScanner struct {
	CSVOptions
	rest string
	at   kafka.Position
}

func (s *csvScanner) done() bool { return s.rest == "" }

// peek gives a line end at the end of the text.
func (s *csvScanner) peek() rune {
	if s.done() {
		return '\n'
	}
	r, _ := utf8.DecodeRuneInString(s.rest)
	return r
}

func (s *csvScanner) next() rune {
	r, size := utf8.DecodeRuneInString(s.rest)
	s.take(size)
	return r
}

func (s *csvScanner) take(size int) string {
	taken := s.rest[:size]
	for _, r := range taken {
		if s.at.Column++; r == '\n' {
			s.at = kafka.Position{Line: s.at.Line + 1, Column: 1}
		}
	}
	s.rest = s.rest[size:]
	return taken
}

func (s *csvScanner) restOfLine() string {
	line, _, _ := strings.Cut(s.rest, "\n")
	return line
}

func (s *csvScanner) atCellEnd() bool {
	r := s.peek()
	return r == s.Delimiter || r == '\n'
}

func (s *csvScanner) skipSpaces() {
	for !s.atCellEnd() && unicode.IsSpace(s.peek()) {
		s.next()
	}
}

func (s *csvScanner) row() csvRow {
	var row csvRow
	filled := 0
	for {
		s.skipSpaces()
		cell := csvCell{at: s.at}
		switch {
		case s.peek() == '#' && filled == 0 && !csvFormulaError.MatchString(s.restOfLine()):
			// A quote in a comment opens nothing.
			cell.text = strings.TrimRight(s.take(len(s.restOfLine())), string(s.Delimiter)+" \t")
			row.cells = nil
		case s.peek() != s.Enclosure:
			s.plain(&cell)
		case !s.enclosed(&cell):
			return csvRow{unclosed: new(cell)}
		}
		if len(row.cells) < csvMaxCells || filled <= csvMaxCells && !cell.empty() {
			if row.cells = append(row.cells, cell); !cell.empty() {
				filled = len(row.cells)
			}
		}
		if row.end = s.at; s.done() || s.next() == '\n' {
			row.cells = row.cells[:filled]
			return row
		}
	}
}

// escapes is false before an ordinary character, so that DOMAIN\user keeps its backslash.
func (s *csvScanner) escapes(r rune) bool {
	return r == s.Escape && r != s.Enclosure && (s.peek() == s.Escape || s.peek() == s.Enclosure)
}

func (s *csvScanner) plain(cell *csvCell) {
	var text strings.Builder
	for !s.atCellEnd() {
		r := s.next()
		if s.escapes(r) || r == s.Escape && r != s.Enclosure && s.peek() == s.Delimiter {
			r = s.next()
		} else if r == s.Enclosure && cell.fault == "" {
			cell.fault = fmt.Sprintf("this cell has a %c in the middle; put the quotes around the whole cell, and double any that are part of it", r)
		}
		text.WriteRune(r)
	}
	cell.text = strings.TrimSpace(text.String())
}

// enclosed reports whether the cell's end is certain.
func (s *csvScanner) enclosed(cell *csvCell) bool {
	var text strings.Builder
	s.next()
	for {
		if s.done() {
			return false
		}
		r := s.next()
		if r == '\n' && csvRowStart.MatchString(s.restOfLine()) {
			// The next quote, if there is one, belongs to another row.
			return false
		}
		if s.escapes(r) || r == s.Enclosure && s.peek() == s.Enclosure {
			if r != s.Enclosure && s.peek() == s.Enclosure {
				cell.fault = fmt.Sprintf("; %c%c doesn't close it, so write %[1]c%[1]c for a %[1]c at the end of a cell", r, s.Enclosure)
			}
			r = s.next()
		} else if r == s.Enclosure {
			break
		}
		text.WriteRune(r)
	}
	cell.text, cell.quoted, cell.fault = strings.TrimSpace(text.String()), true, ""
	cell.padded = cell.text != text.String()
	if s.skipSpaces(); s.atCellEnd() {
		return true
	}
	if s.at.Line > cell.at.Line {
		return false
	}
	cell.fault = "this cell goes on after its closing quote; put one pair of quotes around the whole cell, and double any that are part of it"
	s.plain(&csvCell{})
	return true
}
