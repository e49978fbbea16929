package policy

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"kastellan/kafka"
)

// Pattern is a regular expression that must match a whole name.
type Pattern struct {
	text    string
	whole   *regexp.Regexp
	program *syntax.Prog
}

// NewPattern compiles one.
func NewPattern(text string) (Pattern, error) {
	whole, err := kafka.CompilePattern(text)
	if err != nil {
		return Pattern{}, err
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return Pattern{}, err
	}
	program, err := syntax.Compile(tree.Simplify())
	return Pattern{text, whole, program}, err
}

func (p Pattern) String() string {
	return p.text
}

// Patterns match what any of them does.
type Patterns []Pattern

// Match reports whether one of them matches a name.
func (ps Patterns) Match(name string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.whole.MatchString(name) })
}

// Texts are the patterns as they were written.
func (ps Patterns) Texts() []string {
	texts := make([]string, len(ps))
	for i, pattern := range ps {
		texts[i] = pattern.text
	}
	return texts
}

func (ps Patterns) String() string {
	return strings.Join(ps.Texts(), " or ")
}

// matchSome reports whether a name that starts with the prefix can match.
func (ps Patterns) matchSome(prefix string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return len(p.after(prefix).threads) > 0 && p.canEnd(prefix, true) })
}

// matchAll reports whether one pattern is sure to match every name that starts with the prefix.
func (ps Patterns) matchAll(prefix string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return !p.canEnd(prefix, false) })
}

// progress is where the pattern's program stands after some text.
type progress struct {
	threads []uint32
	last    rune
}

const noRune rune = -1

func (p Pattern) after(text string) progress {
	at := progress{[]uint32{uint32(p.program.Start)}, noRune} //nolint:gosec // It is an index into a small program.
	for _, next := range text {
		at, _ = p.advance(at, next)
	}
	return at
}

// advance reads one more character. With noRune it reads none, and says whether the text so far matches.
func (p Pattern) advance(at progress, next rune) (then progress, matched bool) {
	seen, waiting := make([]bool, len(p.program.Inst)), slices.Clone(at.threads)
	for ; len(waiting) > 0; waiting = waiting[1:] {
		if seen[waiting[0]] {
			continue
		}
		seen[waiting[0]] = true
		switch instruction := &p.program.Inst[waiting[0]]; instruction.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			waiting = append(waiting, instruction.Out, instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			waiting = append(waiting, instruction.Out)
		case syntax.InstEmptyWidth:
			if instruction.MatchEmptyWidth(at.last, next) {
				waiting = append(waiting, instruction.Out)
			}
		case syntax.InstMatch:
			matched = true
		case syntax.InstFail:
		default:
			if next != noRune && instruction.MatchRune(next) {
				then.threads = append(then.threads, instruction.Out)
			}
		}
	}
	slices.Sort(then.threads)
	return progress{slices.Compact(then.threads), next}, matched
}

// canEnd looks for a name that starts with the prefix and matches, or for one that doesn't. It tries
// printable ASCII and one letter beyond, and says yes if the search grows too long.
func (p Pattern) canEnd(prefix string, matching bool) bool {
	const mostStates = 300
	alphabet := []rune{'é'}
	for r := ' '; r <= '~'; r++ {
		alphabet = append(alphabet, r)
	}
	seen := map[string]bool{}
	for waiting := []progress{p.after(prefix)}; len(waiting) > 0; waiting = waiting[1:] {
		at := waiting[0]
		// No name is empty.
		if _, matched := p.advance(at, noRune); matched == matching && at.last != noRune || len(seen) > mostStates {
			return true
		}
		for _, next := range alphabet {
			then, _ := p.advance(at, next)
			if key := fmt.Sprint(then.threads, syntax.IsWordChar(next)); !seen[key] {
				seen[key], waiting = true, append(waiting, then)
			}
		}
	}
	return false
}
