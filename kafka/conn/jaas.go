package conn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"kastellan/kafka/usertext"
)

// loginModule is the one entry of a sasl.jaas.config.
type loginModule struct {
	class   string
	options map[string]string
}

var jaasEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// line is the reverse of parseJAAS.
func (m loginModule) line() string {
	words := []string{m.class, "required"}
	for _, key := range slices.Sorted(maps.Keys(m.options)) {
		words = append(words, key+`="`+jaasEscaper.Replace(m.options[key])+`"`)
	}
	return strings.Join(words, " ") + ";"
}

// parseJAAS reads `Class flag key="value" ...;`. Its errors give a position and never a
// token, which might be the password.
func parseJAAS(line string) (loginModule, error) {
	s := jaasScanner{text: []rune(line)}
	module := loginModule{class: s.word(), options: map[string]string{}}
	switch strings.ToLower(s.word()) {
	case "required", "requisite", "sufficient", "optional":
	default:
		return module, errors.New(`must start with a login module and "required"`)
	}
	for !s.take(';') {
		if s.atEnd() {
			return module, errors.New(`must end with ";" (in a file, each line but its last ends with a backslash)`)
		}
		key := s.word()
		if key == "" || !s.take('=') {
			return module, fmt.Errorf(`needs key="value" near character %d`, s.position+1)
		}
		value, err := s.value()
		if err != nil {
			return module, err
		}
		module.options[key] = value
	}
	if !s.atEnd() && !strings.HasPrefix(string(s.text[s.position:]), "//") {
		return module, fmt.Errorf(`has text after its ";", from character %d; it takes one login module`, s.position+1)
	}
	return module, nil
}

type jaasScanner struct {
	text     []rune
	position int
}

func (s *jaasScanner) atEnd() bool {
	for s.position < len(s.text) && unicode.IsSpace(s.text[s.position]) {
		s.position++
	}
	return s.position == len(s.text)
}

func (s *jaasScanner) take(r rune) bool {
	found := !s.atEnd() && s.text[s.position] == r
	if found {
		s.position++
	}
	return found
}

func (s *jaasScanner) word() string {
	s.atEnd()
	start := s.position
	for s.position < len(s.text) && !unicode.IsSpace(s.text[s.position]) && !strings.ContainsRune(`=;"'`, s.text[s.position]) {
		s.position++
	}
	return string(s.text[start:s.position])
}

func (s *jaasScanner) value() (string, error) {
	for _, quote := range `"'` {
		if s.take(quote) {
			return s.quoted(quote)
		}
	}
	word := s.word()
	if word == "" || usertext.HasCurlyQuotes(word) {
		return "", fmt.Errorf("needs a value in straight quotes near character %d", s.position+1)
	}
	return word, nil
}

func (s *jaasScanner) quoted(quote rune) (string, error) {
	start := s.position
	var value strings.Builder
	for s.position < len(s.text) {
		r := s.text[s.position]
		s.position++
		if r == quote {
			return value.String(), nil
		}
		if r == '\\' && s.position < len(s.text) {
			r = s.escape()
		}
		value.WriteRune(r)
	}
	return "", fmt.Errorf("has a quote at character %d that is never closed", start)
}

// escape follows java.io.StreamTokenizer, which Kafka parses the line with.
func (s *jaasScanner) escape() rune {
	r := s.text[s.position]
	s.position++
	if i := strings.IndexRune("abfnrtv", r); i >= 0 {
		return rune("\a\b\f\n\r\t\v"[i])
	}
	if !isOctal(r) {
		return r
	}
	code, more := r-'0', 1
	if r <= '3' {
		more = 2
	}
	for ; more > 0 && s.position < len(s.text) && isOctal(s.text[s.position]); more-- {
		code = code*8 + s.text[s.position] - '0'
		s.position++
	}
	return code
}

func isOctal(r rune) bool {
	return r >= '0' && r <= '7'
}
