package usertext

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
)

// MaxDepth is how deep YAML may nest.
const MaxDepth = 64

// YAMLDocuments parses text, which must be valid UTF-8, into the root node of each document.
// At a syntax error it stops, and returns the documents before it with the error.
func YAMLDocuments(text string) ([]*yaml.Node, *kafka.Finding) {
	if offset := strings.IndexFunc(text, isControl); offset >= 0 {
		r, _ := utf8.DecodeRuneInString(text[offset:])
		return nil, errorAt(PositionOf(text, offset), fmt.Sprintf("the control character %U can't be in a YAML file; is this a text file?", r))
	}
	if conflict := MergeConflict(text); conflict != nil {
		return nil, conflict
	}
	if tooLarge := checkCensus(text); tooLarge != nil {
		return nil, tooLarge
	}
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return roots, syntaxError(text, decoder, err)
		}
		if deep := tooDeep(&document, 0); deep != nil {
			return roots, errorAt(At(deep), tooDeepMessage)
		}
		roots = append(roots, document.Content...)
	}
}

// At is where a node starts.
func At(node *yaml.Node) kafka.Position {
	return kafka.Position{Line: node.Line, Column: node.Column}
}

// MergeConflict finds the first conflict that a merge has left in a text, or is nil.
func MergeConflict(text string) *kafka.Finding {
	const marker = "<<<<<<< "
	offset := 0
	if !strings.HasPrefix(text, marker) {
		offset = strings.Index(text, "\n"+marker) + 1
	}
	if strings.HasPrefix(text[offset:], marker) {
		return errorAt(PositionOf(text, offset), "a merge conflict starts here; keep the lines that you want, and remove the three marker lines")
	}
	return nil
}

// Resolve follows an alias.
func Resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// IsNull reports whether a node has no value.
func IsNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}

// PositionOf is the place of a byte offset.
func PositionOf(text string, offset int) kafka.Position {
	lineStart := strings.LastIndexByte(text[:offset], '\n') + 1
	return kafka.Position{
		Line:   strings.Count(text[:offset], "\n") + 1,
		Column: utf8.RuneCountInString(text[lineStart:offset]) + 1,
	}
}

var tooDeepMessage = fmt.Sprintf("this is nested more than %d deep, which is the limit", MaxDepth)

func errorAt(at kafka.Position, message string) *kafka.Finding {
	return &kafka.Finding{Severity: kafka.Error, Message: message, Position: at}
}

// isControl also takes the Unicode line breaks: YAML ends a comment at them and editors
// don't, so they could hide an entry from a reviewer.
func isControl(r rune) bool {
	return r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r < 0xa0 ||
		r == 0x2028 || r == 0x2029 || r == 0xfffe || r == 0xffff
}

func tooDeep(node *yaml.Node, depth int) *yaml.Node {
	if depth > MaxDepth && (node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode) {
		return node
	}
	for _, child := range node.Content {
		if deep := tooDeep(child, depth+1); deep != nil {
			return deep
		}
	}
	return nil
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

func syntaxError(text string, decoder *yaml.Decoder, err error) *kafka.Finding {
	problem := libraryPrefix.ReplaceAllString(err.Error(), "")
	at := mark(decoder, "parser", "problem_mark")
	var advice string
	switch {
	case strings.HasPrefix(problem, "exceeded max depth"):
		return errorAt(at, tooDeepMessage)
	case strings.HasPrefix(problem, "unknown anchor"):
		// The name is left out: it may be a password that starts with *.
		at = mark(decoder, "event", "start_mark")
		problem, advice = "this alias names no anchor", "put quotes around a value that starts with *"
	case strings.Contains(problem, "expected alphabetic or numeric"):
		at, advice = mark(decoder, "parser", "context_mark"), `put quotes around a value that starts with * or &, as in "*"`
	case strings.Contains(problem, "unexpected end of stream"), strings.Contains(problem, "unexpected document indicator"):
		at, problem = mark(decoder, "parser", "context_mark"), "this quote is never closed"
	case strings.Contains(problem, "expected ',' or"):
		at, advice = mark(decoder, "parser", "context_mark"), "the bracket here lacks a comma or is never closed"
	case strings.Contains(problem, "expected ':'"):
		at, advice = mark(decoder, "parser", "context_mark"), "a key needs a colon and a space after it"
	case strings.Contains(problem, "expected key"), strings.Contains(problem, "expected '-'"):
		advice = "check the indentation of this line"
	case strings.Contains(problem, "not allowed in this context"):
		advice = `check the indentation and the colon of the line above, and put quotes around a value that contains ": "`
	}
	if mishap := copyingMishap(text, at.Line); mishap != nil {
		return mishap
	}
	if advice != "" {
		problem += "; " + advice
	}
	return errorAt(at, "not valid YAML: "+problem)
}

// copyingMishap finds the causes of a syntax error that come from editors and web pages,
// on its line or the one above.
func copyingMishap(text string, lineNumber int) *kafka.Finding {
	number, offset := 0, 0
	for line := range strings.Lines(text) {
		if number++; number > lineNumber {
			break
		}
		rest := strings.TrimLeft(line, " -")
		code, _, _ := strings.Cut(line, "#")
		switch space := strings.Index(code, "\u00a0"); {
		case number < lineNumber-1:
		case number == lineNumber && strings.HasPrefix(rest, "\t"):
			return errorAt(PositionOf(text, offset+len(line)-len(rest)), "this line is indented with a tab; YAML takes only spaces")
		case strings.HasPrefix(rest, "```"):
			return errorAt(PositionOf(text, offset), "this line is a Markdown code fence; remove it, and the one that pairs with it")
		case space >= 0:
			return errorAt(PositionOf(text, offset+space), "this is a no-break space, as copying from a web page leaves; use plain spaces")
		}
		offset += len(line)
	}
	return nil
}

// mark reads a position out of the parser. The library's message has no column, and its
// line is that of the enclosing block, which can be thousands of lines above the mistake.
func mark(decoder *yaml.Decoder, holder, name string) kafka.Position {
	value := reflect.ValueOf(decoder)
	for _, field := range []string{"parser", holder, name} {
		if value = reflect.Indirect(value).FieldByName(field); !value.IsValid() {
			return kafka.Position{Line: 1, Column: 1}
		}
	}
	return kafka.Position{
		Line:   int(value.FieldByName("line").Int()) + 1,
		Column: int(value.FieldByName("column").Int()) + 1,
	}
}
