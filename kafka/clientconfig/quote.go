package clientconfig

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

var (
	jaasEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	// A line end can't be a \u escape in Java's source, where those are read first.
	lineEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	shellWord   = regexp.MustCompile(`^[\w.,:/@%+-]+$`)
)

func jaasString(text string) string {
	return `"` + jaasEscaper.Replace(text) + `"`
}

// propertyValue is ASCII, since Kafka reads its files as ISO 8859-1.
func propertyValue(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(lineEscaper.Replace(text))) {
		if unit < ' ' || unit > '~' {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		} else {
			escaped.WriteRune(rune(unit))
		}
	}
	return escaped.String()
}

// javaString is ASCII too, and so means the same in any encoding of the source.
func javaString(text string) string {
	return `"` + strings.ReplaceAll(propertyValue(text), `"`, `\"`) + `"`
}

// pythonString relies on Python having each of Go's escapes.
func pythonString(text string) string {
	return strconv.Quote(text)
}

func sqlString(text string) string {
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func shellString(text string) string {
	if shellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
