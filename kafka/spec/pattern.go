package spec

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// maxPattern is in bytes. A pattern is matched against every topic of its source every few seconds.
const maxPattern = 1000

var (
	// javaOnly is what Java's regular expressions, and so MirrorMaker's, have and RE2 doesn't.
	javaOnly = regexp.MustCompile(`\(\?(?:[=!>]|<[=!])|\\[1-9kGZRhH]|\\p\{(?:java|Alpha|Alnum|Digit|Lower|Upper|Punct)|[*+?}]\+`)
	// globStar repeats one character of a name, which is seldom meant. The group is all before it.
	globStar = regexp.MustCompile(`((?:^|[^\\])[\w-]|\\\.|^|\|)\*`)
	counts   = regexp.MustCompile(`\{\d*,\d*\}|\[[^\]]*\]`)
)

func (p *parser) pattern(f field) string {
	if f.missing() || !p.spend(f.key, findingWork*10) {
		return ""
	}
	pattern := p.checked(f, "a pattern", checkPattern)
	switch {
	case globStar.MatchString(pattern):
		p.warnf(f.value, "a pattern is a regular expression, in which * repeats the character before it; did you mean %s?", unglobbed(pattern))
	case strings.ContainsAny(counts.ReplaceAllString(pattern, ""), ", "):
		p.warnf(f.value, "no topic's name has a comma or a space; put | between the alternatives of a pattern")
	}
	return pattern
}

func unglobbed(pattern string) string {
	return "'" + globStar.ReplaceAllString(pattern, "$1.*") + "'"
}

func checkPattern(pattern string) error {
	if len(pattern) > maxPattern {
		return fmt.Errorf("it is longer than %s bytes", usertext.Number(maxPattern))
	}
	if err := checkPrintable(pattern); err != nil {
		return err
	}
	_, err := kafka.CompilePattern(pattern)
	var mistake *syntax.Error
	switch {
	case strings.Contains(pattern, "&&"):
		// RE2 would take it for two plain characters, and match more than Java does.
		return errors.New("&& is Java's syntax, and a pattern is RE2, which has no intersection of classes")
	case !errors.As(err, &mistake):
		return err
	case javaOnly.MatchString(pattern):
		return fmt.Errorf("%s is Java's syntax, and a pattern is RE2, which has no lookaround, backreferences, possessive repeats or Java's classes", javaOnly.FindString(pattern))
	case mistake.Code == syntax.ErrMissingRepeatArgument && globStar.MatchString(pattern):
		return fmt.Errorf("a pattern is a regular expression, in which * repeats the character before it; did you mean %s?", unglobbed(pattern))
	}
	return fmt.Errorf("%s in %s", mistake.Code, usertext.Quote(mistake.Expr))
}
