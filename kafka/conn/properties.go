// Package conn turns Kafka's client properties into the settings of both Kafka clients, and
// says in plain words why a connection fails.
package conn

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"

	"kastellan/kafka/usertext"
)

// ParseProperties reads a Java properties file, such as Kafka's tools take as
// --command-config. Nothing in it is expanded.
func ParseProperties(file []byte) (map[string]string, error) {
	text := usertext.Decode(file)
	if !utf8.ValidString(text) {
		// Java's own encoding for these files.
		text, _ = charmap.ISO8859_1.NewDecoder().String(text)
	}
	for _, e := range splitEntries(text) {
		// The library's error would quote the value, and leave its lexer running.
		if !e.comment && e.key == "" && e.separated {
			return nil, &PropertyError{Line: e.line, Problem: "has a value with no key"}
		}
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	loaded, err := loader.LoadBytes([]byte(joinSurrogates(text) + "\n\n"))
	if err != nil {
		return nil, errors.New(strings.Replace(err.Error(), "properties: Line", "line", 1))
	}
	return loaded.Map(), nil
}

var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// joinSurrogates spells out a character that Java escapes in two halves, which the library would read as two broken ones.
func joinSurrogates(text string) string {
	return surrogatePair.ReplaceAllStringFunc(text, func(match string) string {
		var character string
		if match == `\\` || json.Unmarshal([]byte(`"`+match+`"`), &character) != nil {
			return match
		}
		return character
	})
}

// PropertyError is a property that can't be used. It never holds a secret.
type PropertyError struct {
	// Key is empty if a pasted line has none that is safe to repeat.
	Key     string
	Problem string
	// Line is 0 if it isn't known.
	Line int
	// unquoted is the Problem without the value, if it quotes one.
	unquoted string
}

func (e *PropertyError) Error() string {
	switch {
	case e.Line == 0:
		return cmp.Or(e.Key, "a line") + " " + e.Problem
	case e.Key == "":
		return fmt.Sprintf("line %d %s", e.Line, e.Problem)
	}
	return fmt.Sprintf("line %d: %s %s", e.Line, e.Key, e.Problem)
}

func badProperty(key, format string, args ...any) error {
	return &PropertyError{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// badValue is a problem that quotes the value at its %s, with other words for a pasted text.
func badValue(key, value, format, unquoted string) error {
	return &PropertyError{Key: key, Problem: fmt.Sprintf(format, usertext.Quote(value)), unquoted: unquoted}
}
