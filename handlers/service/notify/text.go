package notify

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// mostText is below the 4,000 characters at which Slack splits a message.
const mostText = 3000

// span is a part of a line. Only the console's own words go out as they are.
type span struct {
	text  string
	style style
}

type style int

const (
	ownWords style = iota
	nameStyle
	proseStyle
	linkStyle
)

func words(text string) span { return span{text, ownWords} }
func name(text string) span  { return span{text, nameStyle} }
func prose(text string) span { return span{text, proseStyle} }

// link leads to the message's page, if the console's address is known.
func link(label string) span { return span{label, linkStyle} }

// message is an event as one webhook is told it.
type message struct {
	page  string
	data  Data
	lines [][]span
}

func (m *message) say(spans ...span) {
	m.lines = append(m.lines, spans)
}

// note adds a line with someone's text, if there is any.
func (m *message) note(label, text string) {
	if text != "" {
		m.say(words(label+": "), prose(text))
	}
}

// summary is the first line, without markup.
func (m *message) summary() string {
	var line strings.Builder
	for _, s := range m.lines[0] {
		line.WriteString(clip(s.text, longestName))
	}
	return line.String()
}

// text has only markup that Slack and Mattermost read alike. It leaves out whole lines that don't fit.
func (m *message) text() string {
	var lines []string
	room := mostText
	for _, spans := range m.lines {
		var line strings.Builder
		for _, s := range spans {
			line.WriteString(s.markup(m.data.URL))
		}
		if room -= utf8.RuneCountInString(line.String()) + len("\n…"); room < 0 {
			lines = append(lines, "…")
			break
		}
		lines = append(lines, line.String())
	}
	return strings.Join(lines, "\n")
}

func (s span) markup(url string) string {
	switch {
	case s.style == nameStyle:
		return "`" + escape(s.text, 100) + "`"
	case s.style == proseStyle:
		return escape(s.text, 500)
	case s.style == linkStyle && url != "":
		return "<" + url + "|" + s.text + ">"
	}
	return s.text
}

// escapes has Slack's three control characters first. Mattermost also reads @channel and [label](address)
// in plain text, and has no escape that Slack wouldn't show, so a space of no width breaks those.
var escapes = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '@': "@\u200b", ']': "]\u200b", '`': "'"}

// escape makes someone's text one line that mentions nobody and hides no address. It is cut to a length, but never within an escape.
func escape(text string, most int) string {
	var escaped strings.Builder
	for _, r := range strings.Join(strings.Fields(text), " ") {
		piece, special := escapes[r]
		switch {
		case special:
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			piece = string(utf8.RuneError)
		default:
			piece = string(r)
		}
		if most -= utf8.RuneCountInString(piece); most < 0 {
			return escaped.String() + "…"
		}
		escaped.WriteString(piece)
	}
	return escaped.String()
}
