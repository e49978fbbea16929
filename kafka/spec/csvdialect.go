package spec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// CSVOptions are the characters that structure a CSV file. Where they are 0, the delimiter is
// detected, the enclosure is " and the escape is \.
type CSVOptions struct{ Delimiter, Enclosure, Escape rune }

// CSVCharacter reads one of the options as a person writes it: one character, \t or "tab".
func CSVCharacter(text string) (rune, error) {
	if text == `\t` || strings.EqualFold(text, "tab") {
		return '\t', nil
	}
	r, size := utf8.DecodeRuneInString(text)
	if size != len(text) || r == utf8.RuneError {
		// It isn't quoted: after a lone backslash, a properties file's next line is part of it.
		return 0, errors.New(`this is not one character, \t or "tab"`)
	}
	return r, csvCheckCharacter(r)
}

func csvCheckCharacter(r rune) error {
	if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("\x00\r\n#_:", r) || !utf8.ValidRune(r) {
		return fmt.Errorf("%q can't structure a CSV file, since rows need it for something else", string(r))
	}
	return nil
}

// check lets the escape be the enclosure, which is how people say that quotes are only doubled.
func (o CSVOptions) check() error {
	switch {
	case o.Delimiter == o.Enclosure:
		return fmt.Errorf("the delimiter and the enclosure are both %q", string(o.Delimiter))
	case o.Delimiter == o.Escape:
		return fmt.Errorf("the delimiter and the escape are both %q", string(o.Delimiter))
	case o.Enclosure == ';' || o.Escape == ';':
		return errors.New(`";" separates the items of a list, so it can't be the enclosure or the escape`)
	case unicode.IsSpace(o.Enclosure) || unicode.IsSpace(o.Escape):
		return errors.New("white space can't be the enclosure or the escape")
	}
	return cmp.Or(csvCheckCharacter(o.Delimiter), csvCheckCharacter(o.Enclosure), csvCheckCharacter(o.Escape))
}

var (
	// csvRowStart captures what follows a row's kind. A tab before a comma is only padding.
	csvRowStart = regexp.MustCompile(`(?i)^[^\pL\pN#,;]{0,20}R?(?:TOPIC|ACL(?:[_-]?(?:GROUP|TID))?)[^\pL\pN\s,;|]?(?:[ \t\x{a0}]*([,;|])| *(\t))`)
	csvYAMLLine = regexp.MustCompile(`^\s*(---\s*$|\{|(topics|acls|defaults|expectations|clusters)\s*:)`)
	csvSepLine  = regexp.MustCompile(`(?i)^"?sep=([^\n])"?[,;\t ]*(\n|$)`)
)

// LooksLikeCSV reports whether a text has a CSV row before any line that starts a YAML spec, in its first MiB.
func LooksLikeCSV(text string) bool {
	for line := range strings.Lines(text[:min(len(text), 1<<20)]) {
		if csvYAMLLine.MatchString(line) {
			return false
		}
		if csvRowStart.MatchString(line) {
			return true
		}
	}
	return false
}

// csvDelimiter goes by what follows the first row's kind, since counting would be misled by the semicolons of lists.
func csvDelimiter(text string) (delimiter rune, sure bool) {
	for line := range strings.Lines(text) {
		if match := csvRowStart.FindStringSubmatch(line); match != nil && match[1] != "|" {
			return rune((match[1] + match[2])[0]), true
		}
	}
	if i := strings.IndexAny(text, ",;\t"); i >= 0 {
		return rune(text[i]), false
	}
	return ',', false
}

// open settles the options. It returns nil for a file that has no rows to scan.
func (p *csvParser) open(file []byte, options CSVOptions) *csvScanner {
	refuse := func(at kafka.Position, format string, args ...any) *csvScanner {
		p.stop(csvNode("", at), format, args...)
		return nil
	}
	if bytes.HasPrefix(file, []byte("PK\x03\x04")) || bytes.HasPrefix(file, []byte("\xd0\xcf\x11\xe0")) {
		return refuse(csvStart, `this is a workbook (.xlsx, .xls or .ods) or an archive, not CSV; in the spreadsheet, save it as "CSV UTF-8"`)
	}
	text := usertext.DecodeValid(file)
	if len(text) > MaxBytes {
		return refuse(usertext.PositionOf(text, MaxBytes), "the file passes the limit of %d MiB here; split it into several", MaxBytes>>20)
	}
	if tooLong := CheckLength(text); tooLong != nil {
		return refuse(tooLong[0].Position, "%s", tooLong[0].Message)
	}
	if p.countRows(text); p.stopped {
		return nil
	}
	if offset := strings.IndexFunc(text, func(r rune) bool { return r == 0 || csvIsControl(r) && r != options.Delimiter }); offset >= 0 {
		r, _ := utf8.DecodeRuneInString(text[offset:])
		return refuse(usertext.PositionOf(text, offset), "the control character %U can't be in a CSV file; is this a text file?", r)
	}
	if conflict := usertext.MergeConflict(text); conflict != nil {
		return refuse(conflict.Position, "%s", conflict.Message)
	}
	detected, sure := csvDelimiter(text)
	if !sure && csvHasYAML(text) {
		return refuse(csvStart, "this looks like YAML, not CSV; give the file a name that ends in .yaml")
	}
	scanner := &csvScanner{rest: text, at: csvStart}
	if match := csvSepLine.FindStringSubmatch(text); match != nil {
		detected, _ = utf8.DecodeRuneInString(match[1])
		if options.Delimiter != 0 && options.Delimiter != detected {
			return refuse(csvStart, "this line says that the delimiter is %q, but it is set to %q; remove one of the two", match[1], string(options.Delimiter))
		}
		scanner.take(len(match[0]))
	}
	p.options = CSVOptions{cmp.Or(options.Delimiter, detected), cmp.Or(options.Enclosure, '"'), cmp.Or(options.Escape, '\\')}
	if err := p.options.check(); err != nil {
		return refuse(csvStart, "the file can't be read with these CSV settings: %v", err)
	}
	if offset := strings.Index(text, usertext.Unreadable); offset >= 0 {
		p.warnf(csvNode("", usertext.PositionOf(text, offset)), "the file isn't UTF-8, so some characters can't be read; save it as UTF-8 to keep them")
	}
	scanner.CSVOptions = p.options
	return scanner
}

// csvIsControl also takes the Unicode line breaks, which some editors show as the start of a row.
func csvIsControl(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r == 0x2028 || r == 0x2029
}

func csvHasYAML(text string) bool {
	for line := range strings.Lines(text) {
		if csvYAMLLine.MatchString(line) {
			return true
		}
	}
	return false
}
