package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/usertext"
)

// reader walks the file's YAML. Its messages quote no property value, since that may be a password.
type reader struct {
	path     string
	mistakes []error
}

type pair struct {
	name       string
	key, value *yaml.Node
	// isProperty is set for a client property, which conn.FromTrusted reads next.
	isProperty bool
}

func (r *reader) failAt(at kafka.Position, message string) {
	r.mistakes = append(r.mistakes, fmt.Errorf("%s: %s", at.In(r.path), message))
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	r.failAt(usertext.At(at), fmt.Sprintf(format, args...))
}

// root is the file's one document, or nil.
func (r *reader) root(file []byte) *yaml.Node {
	roots, syntaxError := usertext.YAMLDocuments(usertext.DecodeValid(file))
	if syntaxError != nil {
		r.failAt(syntaxError.Position, syntaxError.Message)
		return nil
	}
	roots = slices.DeleteFunc(roots, usertext.IsNull)
	if len(roots) == 0 {
		r.failAt(kafka.Position{Line: 1, Column: 1}, "the configuration is empty")
		return nil
	}
	if len(roots) > 1 {
		r.fail(roots[1], `the configuration is one document; remove the "---" above`)
	}
	if !r.fits(roots[0], 0, new(0)) {
		return nil
	}
	return roots[0]
}

// mapping reads the pairs of a mapping, with merge keys filled in. With no known keys, it takes any.
func (r *reader) mapping(node *yaml.Node, what string, known ...string) []pair {
	if node == nil {
		return nil
	}
	var pairs []pair
	if node = usertext.Resolve(node); node.Kind != yaml.MappingNode {
		r.fail(node, `%s must be made of "key: value" lines`, what)
		return nil
	}
	// Decoding fills in merge keys and refuses repeated ones, but forgets where the keys are.
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil {
		if several := (*yaml.TypeError)(nil); errors.As(err, &several) {
			// A key that is repeated is an error for each pair of its uses.
			several.Errors = several.Errors[:min(len(several.Errors), 10)]
		}
		r.fail(node, "in %s: %s", what, strings.TrimSpace(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")))
		return nil
	}
	for name, value := range values {
		p := pair{name: name, key: &value, value: usertext.Resolve(&value)}
		for i := 0; i < len(node.Content); i += 2 {
			if node.Content[i].Value == name {
				p.key = node.Content[i]
			}
		}
		pairs = append(pairs, p)
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Or(a.key.Line-b.key.Line, a.key.Column-b.key.Column) })
	return slices.DeleteFunc(pairs, func(p pair) bool {
		unknown := known != nil && !slices.Contains(known, p.name)
		if unknown {
			r.fail(p.key, "unknown key %s in %s; %s", usertext.Quote(p.name), what, usertext.Suggest(p.name, known))
		}
		return unknown
	})
}

var (
	reference = regexp.MustCompile(`\$\$\{|\$\{(\w*)\}|\$\{`)
	// propertyReference also takes in those that package conn fills in, and their escapes.
	propertyReference = regexp.MustCompile(`\$?\$\{(?:env|file):[^}]*\}|` + reference.String())
)

// scalar reads a value, with ${NAME} filled in. That comes after parsing, so no value of a
// variable can be taken for YAML.
func (r *reader) scalar(p pair) (string, bool) {
	before := len(r.mistakes)
	switch {
	case p.value.Kind != yaml.ScalarNode:
		r.fail(p.value, "%s must be a single value", p.name)
	case usertext.IsNull(p.value):
		r.fail(p.key, "%s has no value", p.name)
	case p.value.Style&yaml.TaggedStyle != 0 && p.value.Tag != "!!str":
		r.fail(p.value, "%s starts with !, so it needs quotes around it", p.name)
	case p.value.Style == 0 && usertext.HasCurlyQuotes(p.value.Value):
		r.fail(p.value, "%s has curly quotes, which YAML takes for letters; use straight ones", p.name)
	case strings.Contains(p.value.Value, usertext.Unreadable):
		r.fail(p.value, "%s has characters that can't be read; save the file as UTF-8", p.name)
	}
	pattern := reference
	if p.isProperty {
		pattern = propertyReference
	}
	text := pattern.ReplaceAllStringFunc(p.value.Value, func(match string) string {
		if strings.Contains(match, ":") {
			return match
		}
		if match == "$${" {
			return "${"
		}
		name := strings.Trim(match, "${}")
		value, set := os.LookupEnv(name)
		if name == "" {
			r.fail(p.value, "%s has a ${ that isn't ${NAME}; write $${ for the plain characters", p.name)
		} else if !set {
			r.fail(p.value, "%s needs the environment variable %s, which is not set", p.name, name)
		}
		if p.isProperty {
			return conn.Literal(value)
		}
		return value
	})
	return text, len(r.mistakes) == before
}

// text is empty only after a mistake has been reported.
func (r *reader) text(p pair) string {
	text, ok := r.scalar(p)
	if ok && text == "" {
		r.fail(p.key, "%s is empty", p.name)
	}
	if !ok {
		return ""
	}
	return text
}

// property also takes a list, as for bootstrap.servers.
func (r *reader) property(p pair) string {
	p.isProperty = true
	if p.value.Kind != yaml.SequenceNode {
		text, _ := r.scalar(p)
		return text
	}
	items := make([]string, len(p.value.Content))
	for i, item := range p.value.Content {
		items[i] = r.text(pair{p.name, p.key, usertext.Resolve(item), true})
	}
	return strings.Join(items, ",")
}

func (r *reader) count(p pair) int {
	text := r.text(p)
	count, err := strconv.Atoi(text)
	if text != "" && (err != nil || count < 0) {
		r.fail(p.value, "%s is %s, but must be a whole number, 0 or more", p.name, usertext.Quote(text))
	}
	return count
}

func (r *reader) flag(p pair) bool {
	text := strings.ToLower(r.text(p))
	if text != "" && text != "true" && text != "false" {
		r.fail(p.value, "%s is %s, but must be true or false", p.name, usertext.Quote(text))
	}
	return text == "true"
}
