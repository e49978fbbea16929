package spec

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"strings"
	"sync"
	"unicode"

	"kastellan/kafka/usertext"
)

// JSONSchema describes one document of a spec, for editors. It is in draft 7, which they support best.
var JSONSchema = sync.OnceValue(func() string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(documentRule()) // A rule is plain data, and a buffer takes every write.
	return text.String()
})

// rule is a JSON Schema. Its patterns keep to what RE2 and JavaScript read alike.
type rule struct {
	Draft       string   `json:"$schema,omitempty"`
	Ref         string   `json:"$ref,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Const       *bool    `json:"const,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	MinLength   int      `json:"minLength,omitempty"`
	MaxLength   int      `json:"maxLength,omitempty"`
	Minimum     *int64   `json:"minimum,omitempty"`
	Above       *int64   `json:"exclusiveMinimum,omitempty"`
	Maximum     *int64   `json:"maximum,omitempty"`
	Items       *rule    `json:"items,omitempty"`
	MinItems    int      `json:"minItems,omitempty"`
	MaxItems    int      `json:"maxItems,omitempty"`

	Required      []string        `json:"required,omitempty"`
	Properties    map[string]rule `json:"properties,omitempty"`
	Spellings     map[string]rule `json:"patternProperties,omitempty"`
	Names         *rule           `json:"propertyNames,omitempty"`
	MaxProperties int             `json:"maxProperties,omitempty"`
	// Others is false or a rule.
	Others any `json:"additionalProperties,omitempty"`

	AnyOf       []rule          `json:"anyOf,omitempty"`
	AllOf       []rule          `json:"allOf,omitempty"`
	Not         *rule           `json:"not,omitempty"`
	If          *rule           `json:"if,omitempty"`
	Then        *rule           `json:"then,omitempty"`
	Definitions map[string]rule `json:"definitions,omitempty"`
}

func (r rule) saying(description string) rule {
	if r.Ref != "" {
		// Draft 7 ignores what stands beside a reference.
		r = allOf(r)
	}
	r.Description = description
	return r
}

func ofType(types ...string) rule { return rule{Type: types} }
func anyOf(rules ...rule) rule    { return rule{AnyOf: rules} }
func allOf(rules ...rule) rule    { return rule{AllOf: rules} }
func not(r rule) rule             { return rule{Not: &r} }
func when(test, then rule) rule   { return rule{If: &test, Then: &then} }
func orBlank(r rule) rule         { return anyOf(r, ofType("null")) }
func defined(name string) rule    { return rule{Ref: "#/definitions/" + name} }
func matching(pattern string) rule {
	return rule{Type: []string{"string"}, Pattern: pattern}
}

// anyText also takes numbers and booleans, since the parser reads "name: 2024" as text.
func anyText() rule { return rule{Type: []string{"string", "number", "boolean"}, MinLength: 1} }

func textLike(pattern string) rule {
	text := anyText()
	text.Pattern = pattern
	return text
}

func entriesOf(entry rule) rule { return rule{Type: []string{"array", "null"}, Items: &entry} }

// oneOrMore is a list that isn't empty, or a single value.
func oneOrMore(item rule) rule {
	return anyOf(rule{Type: []string{"array"}, Items: &item, MinItems: 1}, item)
}

func anyNumberOf(item rule) rule { return anyOf(entriesOf(item), item) }

// inAnyCase matches a word in any letter case, with between before and after each letter.
func inAnyCase(word, between string) string {
	pattern := between
	for _, letter := range word {
		pattern += "[" + string(unicode.ToUpper(letter)) + string(letter) + "]" + between
	}
	return pattern
}

// spellings matches what usertext.Fold takes for one of the words.
func spellings[S ~string](words ...S) string {
	patterns := make([]string, len(words))
	for i, word := range words {
		patterns[i] = inAnyCase(usertext.Fold(string(word)), "[._-]*")
	}
	return "^(" + strings.Join(patterns, "|") + ")$"
}

// oneWordOf has the usual spellings for editors to offer, and accepts the others.
func oneWordOf[S ~string](words ...S) rule {
	var usual rule
	for _, word := range words {
		usual.Enum = append(usual.Enum, string(word))
	}
	return anyOf(usual, matching(spellings(words...)))
}

func truthWords(words ...string) rule {
	for i, word := range words {
		words[i] = inAnyCase(word, "")
	}
	return matching(`^\s*(` + strings.Join(words, "|") + `)\s*$`)
}

func yesOrNo() rule {
	return anyOf(ofType("boolean"), truthWords("true", "yes", "on", "false", "no", "off"))
}

func yes() rule { return anyOf(rule{Const: new(true)}, truthWords("true", "yes", "on")) }

// inQuotes is a number that YAML takes for text.
func inQuotes(patterns ...string) rule {
	for i, pattern := range patterns {
		patterns[i] = strings.Trim(pattern, "^$")
	}
	return matching(`^\s*(` + strings.Join(patterns, "|") + `)\s*$`)
}

func wholeNumber(bits int, positive bool) rule {
	number := ofType("integer")
	// JavaScript's numbers can't hold the bounds of 64 bits.
	if bits < 64 {
		most := int64(math.MaxInt64) >> (64 - bits)
		number.Minimum, number.Maximum = new(-most-1), &most
	}
	if positive {
		number.Minimum = new(int64(1))
	}
	return anyOf(number, inQuotes(plainInteger.String(), scientific.String()))
}

func realNumber(positive bool) rule {
	number := ofType("number")
	if positive {
		number.Above = new(int64(0))
	}
	return anyOf(number, inQuotes(decimal.String()))
}

// mapping takes the keys in any spelling, and no others. at is the pointer to it, or empty for the root.
func mapping(at string, keys map[string]rule, conditions ...rule) rule {
	r := rule{Type: []string{"object"}, Properties: maps.Clone(keys), Spellings: map[string]rule{}, Others: false, AllOf: conditions}
	for key := range keys {
		r.Spellings[spellings(key)] = rule{Ref: "#" + at + "/properties/" + key}
	}
	return r
}

// has asks for one of the keys. The usual spelling comes first, so that an editor names it when it is missing.
func has(keys ...string) rule {
	return anyOf(rule{Required: keys[:1]}, not(rule{Names: new(not(rule{Pattern: spellings(keys...)}))}))
}

// where constrains a key's value, if the key is there.
func where(key string, value rule) rule {
	return rule{Spellings: map[string]rule{spellings(key): value}}
}

func is(key string, value rule) rule { return allOf(has(key), where(key, value)) }

func unlessDisabled(conditions ...rule) rule {
	return when(not(defined("disabled")), allOf(conditions...))
}

func neverBoth(key, other string) rule { return when(has(key), where(other, not(rule{}))) }
