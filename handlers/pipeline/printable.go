package pipeline

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// printable writes as an escape whatever could steer a terminal, break a line or turn text around.
func printable(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}

var logCommands = strings.NewReplacer("##[", `#\x23[`, "##vso[", `#\x23vso[`, "##teamcity[", `#\x23teamcity[`)

// forLogs defuses the marks with which a line of a job's log gives orders to its CI system.
func forLogs(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, ":", `\x3a`, 1)
	}
	return logCommands.Replace(line)
}

// printableJSON does both for a JSON document, whose meaning it keeps. Go's encoder leaves DEL and the C1 controls as they are.
func printableJSON(document string) string {
	var shown strings.Builder
	for _, r := range document {
		if r == '\n' || strconv.IsPrint(r) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return strings.ReplaceAll(shown.String(), "##", `#\u0023`)
}

// cellsOf is how many of a terminal's columns a character takes.
func cellsOf(r rune) int {
	switch {
	case r < utf8.RuneSelf:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func cells(text string) (count int) {
	for _, r := range text {
		count += cellsOf(r)
	}
	return count
}

// wrap breaks a text into lines of at most that many cells, after a space where it can. It drops nothing.
func wrap(text string, most int) (lines []string) {
	for {
		end, used := len(text), 0
		for offset, r := range text {
			if used += cellsOf(r); used > most && offset > 0 {
				end = offset
				break
			}
		}
		if end == len(text) {
			return append(lines, text)
		}
		if space := strings.LastIndexByte(text[:end], ' '); space > end/3 {
			end = space + 1
		}
		lines, text = append(lines, text[:end]), text[end:]
	}
}
