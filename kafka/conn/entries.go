package conn

import (
	"strconv"
	"strings"
)

const (
	blanks        = " \t\f"
	byteOrderMark = "\ufeff"
)

// span is a range of bytes.
type span struct{ start, end int }

// entry is a property or a comment, with its place in the text as typed. The properties
// library keeps no places, and stops at the first mistake.
type entry struct {
	line    int
	comment bool
	// text has its lines joined and its escapes read; a comment's lacks the # or !.
	text string
	// origins say where each byte of text was typed.
	origins    []span
	key        string
	valueStart int
	// separated is whether "=" or ":" follows the key.
	separated bool
	// continued is whether a comment ends with a backslash, as a property that was commented out may.
	continued bool
	badEscape bool
}

func (e *entry) value() string { return e.text[e.valueStart:] }

// splitEntries reads any text, however broken.
func splitEntries(text string) []entry {
	var entries []entry
	s := entryScanner{text: text, line: 1}
	for s.position < len(text) {
		s.skip(blanks + byteOrderMark)
		if e := s.entry(); e.text != "" {
			e.findValue(text)
			entries = append(entries, e)
		}
	}
	return entries
}

type entryScanner struct {
	text           string
	position, line int
}

func (s *entryScanner) skip(characters string) bool {
	start := s.position
	s.position = len(s.text) - len(strings.TrimLeft(s.text[start:], characters))
	return s.position > start
}

// takeLineEnd knows the same line ends as usertext.Decode.
func (s *entryScanner) takeLineEnd() bool {
	for _, end := range []string{"\n", "\r\r\n", "\r\n", "\r"} {
		if strings.HasPrefix(s.text[s.position:], end) {
			s.position += len(end)
			s.line++
			return true
		}
	}
	return s.position == len(s.text)
}

func (s *entryScanner) entry() entry {
	e := entry{line: s.line, comment: s.skip("#!")}
	if e.comment {
		s.skip("#!" + blanks)
	}
	var text strings.Builder
	for !s.takeLineEnd() {
		start := s.position
		s.position++
		read := s.text[start:s.position]
		if read == `\` {
			if s.takeLineEnd() {
				if e.continued = e.comment; e.continued {
					break
				}
				s.skip(byteOrderMark)
				s.skip(blanks)
				continue
			}
			read = s.escape(&e)
		}
		text.WriteString(read)
		for range len(read) {
			e.origins = append(e.origins, span{start, s.position})
		}
	}
	e.text = text.String()
	return e
}

func (s *entryScanner) escape(e *entry) string {
	letter := s.text[s.position : s.position+1]
	s.position++
	if i := strings.Index("fnrt", letter); i >= 0 {
		return "\f\n\r\t"[i : i+1]
	}
	if letter == "u" {
		digits := s.text[s.position:min(s.position+4, len(s.text))]
		if code, err := strconv.ParseUint(digits, 16, 16); err == nil && len(digits) == 4 {
			s.position += 4
			return string(rune(code))
		}
		e.badEscape = true
	}
	return letter
}

// findValue looks at the text as typed, where an escaped separator starts with a backslash.
func (e *entry) findValue(typed string) {
	i := 0
	at := func(characters string) bool {
		return i < len(e.text) && strings.IndexByte(characters, typed[e.origins[i].start]) >= 0
	}
	for i < len(e.text) && !at(blanks+"=:") {
		i++
	}
	e.key = e.text[:i]
	for at(blanks) {
		i++
	}
	if e.separated = at("=:"); e.separated {
		i++
	}
	for at(blanks) {
		i++
	}
	e.valueStart = i
}

// typed is where a part of the entry's text was typed: one span for each line that it is on.
func (e *entry) typed(part span) []span {
	var spans []span
	for _, origin := range e.origins[part.start:part.end] {
		if last := len(spans) - 1; last >= 0 && origin.start <= spans[last].end {
			spans[last].end = origin.end
		} else {
			spans = append(spans, origin)
		}
	}
	return spans
}
