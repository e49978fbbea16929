package datastream

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// construct is syntax that Java has, and that RE2 lacks or reads otherwise.
type construct struct {
	start *regexp.Regexp
	name  string
}

func at(expression, name string) construct {
	return construct{regexp.MustCompile(`^(?:` + expression + `)`), name}
}

var (
	escapes = []construct{
		at(`\\[1-9k]`, "a backreference"),
		at(`\\[pP]\{(?:java|Is|In|Alpha|Alnum|Digit|XDigit|Lower|Upper|Punct|Graph|Print|Blank|Cntrl|Space|ASCII|\w+=)\w*\}`, "a named class"),
		at(`\\[GZRXNhHVecu]`, "an escape"),
	}
	outsideClasses = slices.Concat(escapes, []construct{
		at(`\(\?<?[=!]`, "lookaround"),
		at(`\(\?>`, "an atomic group"),
		at(`[*+?]\+|\{\d+,?\d*\}\+`, "a possessive repeat"),
		at(`\(\?[a-zA-Z-]*[dux][a-zA-Z-]*[:)]`, "a flag"),
	})
	// RE2 compiles these two, as plain characters.
	insideClasses = slices.Concat(escapes, []construct{at(`&&`, "an intersection of classes"), at(`\[`, "a class inside a class")})
	// token is what is stepped over at once, so that an escaped or quoted character is never taken for syntax.
	token      = regexp.MustCompile(`(?s)^(?:\\Q.*?(?:\\E|$)|\\[pPx]\{\w*\}|\\.|.)`)
	classStart = regexp.MustCompile(`^\[\^?\]?`)
)

// maxExpression is in bytes. It allows a long list of plain names; a spec has a lower limit for a true pattern.
const maxExpression = 64 << 10

// CheckPattern says why RE2 can't stand in for Java on a source's regular expression.
func CheckPattern(pattern string) error {
	if len(pattern) > maxExpression {
		return fmt.Errorf("it is longer than %s bytes", usertext.Number(maxExpression))
	}
	inClass := false
	for rest := pattern; rest != ""; {
		constructs := outsideClasses
		if inClass {
			constructs = insideClasses
		}
		for _, c := range constructs {
			if found := c.start.FindString(rest); found != "" {
				return fmt.Errorf("%s is Java-only syntax (%s), and patterns here are RE2", usertext.Shorten(found), c.name)
			}
		}
		step := token.FindString(rest)
		if !inClass && step == "[" {
			inClass, step = true, classStart.FindString(rest)
		} else if step == "]" {
			inClass = false
		}
		rest = rest[len(step):]
	}
	_, err := kafka.CompilePattern(pattern)
	if mistake := (*syntax.Error)(nil); errors.As(err, &mistake) {
		if mistake.Code == syntax.ErrMissingRepeatArgument && strings.HasPrefix(pattern, "*") {
			return fmt.Errorf("it is a regular expression, which can't start with *; did you mean %s?", usertext.Quote("."+pattern))
		}
		return fmt.Errorf("%s in %s", mistake.Code, usertext.Quote(mistake.Expr))
	}
	return err
}

var (
	// plainName has a bare dot only between two other characters of a name. Elsewhere it was surely meant as a wildcard.
	plainName = regexp.MustCompile(`^\^?(` + namePart + `(?:\.` + namePart + `)*)\$?$`)
	wrapped   = regexp.MustCompile(`^\^?\((?:\?:)?([^()]*)\)\$?$`)
	unescape  = strings.NewReplacer(`\Q`, "", `\E`, "", `[.]`, ".", `\`, "")
	quoted    = regexp.MustCompile(`\\Q[\w.-]+\\E|\\\.|\[\.\]`)
)

const namePart = `(?:[\w-]|\\[._-]|\[\.\]|\\Q[\w.-]+\\E)+`

// plainNames gives the topics of an expression that only lists names, such as a, ^a$ or (a|b\.c), sorted.
// It is loose if it has a bare dot, which is then taken for a dot although Java lets it match any character.
func plainNames(pattern string) (names []string, loose bool) {
	if inner := wrapped.FindStringSubmatch(pattern); inner != nil {
		pattern = inner[1]
	}
	for alternative := range strings.SplitSeq(pattern, "|") {
		name := plainName.FindStringSubmatch(alternative)
		if name == nil {
			return nil, false
		}
		names = append(names, unescape.Replace(name[1]))
		loose = loose || strings.Contains(quoted.ReplaceAllString(name[1], ""), ".")
	}
	slices.Sort(names)
	return slices.Compact(names), loose
}

// expression is the source topic for Brooklin that matches just what a stream copies.
func expression(stream kafka.Stream) string {
	if stream.Pattern != "" {
		// The topic follows the last slash.
		return strings.NewReplacer(`\\`, `\\`, `\/`, `\x2f`, "/", `\x2f`).Replace(stream.Pattern)
	}
	return strings.ReplaceAll(strings.Join(stream.Topics, "|"), ".", `\.`)
}
