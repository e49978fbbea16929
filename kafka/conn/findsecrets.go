package conn

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// space is what parseJAAS skips.
	space       = `[\s\v\x{85}\p{Z}]`
	curlyQuotes = "“”‘’„«»"
	quotes      = `"'` + curlyQuotes
	// maxOptions bounds the work on one entry; past it, all the rest is masked.
	maxOptions = 32
)

var (
	// option is a key inside a value, up to where its own value starts.
	option = regexp.MustCompile(`([\w.-]+)["']?` + space + `*[=:]` + space + `*`)
	// optionWithoutSign has lost its "=".
	optionWithoutSign = regexp.MustCompile(`(?i)\s([\w.]*(?:password|secret))(?:\s+([^\s=:])|(["'“‘]))`)
	// optionWithoutKey is a word that is left over after the user name.
	optionWithoutKey = regexp.MustCompile(`username\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"']+)\s+["']?([^\s"';=]+)=*["']?\s*;?\s*$`)
	// afterOption is what may follow a JAAS value: the next option, or the end.
	afterOption = regexp.MustCompile(`^(?:\s*;?\s*$|\s+[A-Za-z][\w.]*\s*=\s*[^\s=])`)
	port        = regexp.MustCompile(`^\d{1,5}(?:$|[\s,/])`)

	// harmlessLine is what a lost backslash or copying leaves on a line, and is no secret.
	harmlessLine = regexp.MustCompile("^(?:[\\w.]+LoginModule\\b.*|required\\b.*|[\\s;\"']*|```[a-z]*)$")
	addressLine  = regexp.MustCompile(`^(?:[\w.-]+:\d{1,5}[\s,]*)+$`)
	jaasLine     = regexp.MustCompile(`^(?:username|password|tokenauth|clientId|clientSecret|scope|serviceName)\s*=`)
	plainSetting = regexp.MustCompile(`^[A-Za-z_.-]+[=:][^=]`)

	word          = regexp.MustCompile(`\S+`)
	loginEnd      = regexp.MustCompile(`@[\w.\[\]:-]+:\d+\s*,`)
	beforeLogin   = regexp.MustCompile(`^(?:\s*(?:\w+://)?[\w.\[\]:-]+:\d+\s*,)*`)
	addressScheme = regexp.MustCompile(`^[^:]*://`)
)

// findSecrets says where a text has secrets. The spans may overlap. In doubt it takes too
// much, which Unmask undoes.
func findSecrets(text string) []span {
	var (
		spans []span
		above secretSearch
	)
	for _, e := range splitEntries(text) {
		search := secretSearch{entry: &e}
		if search.isStray(above) {
			search.add(0, len(e.text))
			search.open = e.continued || above.open && !e.comment
		} else {
			search.run()
		}
		for _, found := range search.found {
			spans = append(spans, e.typed(found)...)
		}
		above = search
	}
	return spans
}

// secretSearch looks through one entry.
type secretSearch struct {
	*entry
	found []span
	// open is whether a secret seems to go on in the next entry.
	open bool
}

func (s *secretSearch) add(start, end int) {
	if start < end {
		s.found = append(s.found, span{start, end})
	}
}

// isStray reports whether the entry may be a secret, or the rest of one, with no key.
func (s *secretSearch) isStray(above secretSearch) bool {
	text := strings.TrimSpace(s.text)
	oneWord := !strings.ContainsFunc(text, unicode.IsSpace)
	switch {
	case isKnownKey(s.key), jaasLine.MatchString(text), harmlessLine.MatchString(text):
		return false
	case s.comment:
		return above.open && (oneWord || above.continued)
	case above.open:
		return true
	case keyShape.MatchString(s.key) && (s.value() != "" || s.separated), strings.Contains(text, "@") && strings.HasPrefix(s.value(), "//"):
		return false
	case plainSetting.MatchString(text), addressLine.MatchString(text):
		return false
	}
	return oneWord || len(above.found) > 0 && !s.separated
}

func (s *secretSearch) run() {
	value := s.value()
	if isSecretKey(s.key) && (!jaasLine.MatchString(s.text) || !startsWithQuote(value)) {
		s.add(s.valueStart, len(s.text))
		s.open = s.continued || strings.TrimSpace(value) == "" && (s.separated || !s.comment)
	}
	from := 0
	if isKnownKey(s.key) && !jaasLine.MatchString(s.text) {
		from = s.valueStart
	}
	s.findOptions(from)
	if s.key == keyServers {
		s.findLogins(span{from, len(s.text)})
		return
	}
	for _, match := range word.FindAllStringIndex(s.text[from:], -1) {
		s.findLogins(span{from + match[0], from + match[1]})
	}
}

func startsWithQuote(text string) bool {
	return text != strings.TrimLeft(text, quotes)
}

// findOptions takes each match on its own, since a lost quote turns the later ones inside out.
func (s *secretSearch) findOptions(from int) {
	text := s.text[from:]
	var starts []int
	for _, match := range option.FindAllStringSubmatchIndex(text, -1) {
		key := text[match[2]:match[3]]
		isAddress := text[match[3]:match[1]] == ":" && port.MatchString(text[match[1]:])
		if isSecretKey(key) && key != "tokenauth" && !isAddress {
			starts = append(starts, match[1])
		}
	}
	// A comment may be a sentence about a password.
	if !s.comment || s.key == keyJAAS {
		for _, match := range optionWithoutSign.FindAllStringSubmatchIndex(text, -1) {
			starts = append(starts, max(match[4], match[6]))
		}
	}
	for i, start := range starts {
		if i < maxOptions {
			s.addOption(from + start)
		} else {
			s.add(from+start, len(s.text))
			break
		}
	}
	if match := optionWithoutKey.FindStringSubmatchIndex(text); match != nil && !isSecretKey(text[match[2]:match[3]]) {
		s.add(from+match[2], from+match[3])
	}
}

// addOption adds the JAAS value at start, less its quotes. A quote or a space ends it only
// where the rest reads as JAAS, since people forget to escape them.
func (s *secretSearch) addOption(start int) {
	first, size := utf8.DecodeRuneInString(s.text[start:])
	closers := ""
	switch {
	case first == '"' || first == '\'':
		closers, start = string(first), start+size
	case strings.ContainsRune(curlyQuotes, first):
		closers, start = quotes, start+size
	}
	escaped := false
	for offset, r := range s.text[start:] {
		at := start + offset
		bareEnd := closers == "" && offset > 0 && (r == ';' || r == ' ') && s.text[at-1] != ' ' && afterOption.MatchString(s.text[at:])
		if bareEnd || !escaped && strings.ContainsRune(closers, r) && afterOption.MatchString(s.text[at+utf8.RuneLen(r):]) {
			s.add(start, at)
			return
		}
		escaped = r == '\\' && !escaped
	}
	rest, ended := strings.CutSuffix(strings.TrimRight(s.text[start:], blanks), ";")
	s.add(start, start+len(rest))
	s.open = s.open || s.continued || !ended && (closers != "" || rest == "")
}

// findLogins adds the password of each user:password@host in a list of addresses.
func (s *secretSearch) findLogins(list span) {
	for start := list.start; ; {
		rest := s.text[start:list.end]
		// A password may hold "@" and ",", so it ends only at a whole address or the last "@".
		at, next := strings.LastIndexByte(rest, '@'), len(rest)
		if at < 0 {
			return
		}
		if match := loginEnd.FindStringIndex(rest); match != nil {
			at, next = match[0], match[1]
		}
		user := len(beforeLogin.FindString(rest[:at]))
		if !strings.Contains(rest[user:at], ":") {
			user = 0
		}
		user += len(addressScheme.FindString(rest[user:at]))
		if colon := strings.IndexByte(rest[user:at], ':'); colon >= 0 {
			s.add(start+user+colon+1, start+at)
		}
		start += next
	}
}
