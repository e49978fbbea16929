package spec_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// spot is a value in a document, with the means to change it.
type spot struct {
	key   string
	value any
	set   func(any)
	// in is nil for an item of a list, whose key is the list's.
	in map[string]any
}

func spotsIn(key string, value any) (spots []spot) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			spots = append(spots, spot{key, value[key], func(to any) { value[key] = to }, value})
			spots = append(spots, spotsIn(key, value[key])...)
		}
	case []any:
		for i, item := range value {
			spots = append(spots, spot{key, item, func(to any) { value[i] = to }, nil})
			spots = append(spots, spotsIn(key, item)...)
		}
	}
	return spots
}

func everyKey(t *testing.T) any {
	t.Helper()
	documents, err := asJSON(testdata(t, "everykey.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0]
}

// judge gives the parser's errors and the schema's. JSON is YAML too.
func judge(t *testing.T, document any) (kafka.Findings, error) {
	t.Helper()
	text, err := json.Marshal(document)
	if err != nil {
		t.Fatal(err)
	}
	_, findings := spec.Parse(text)
	return findings.Of(kafka.Error), compiledJSONSchema().Validate(document)
}

func respelt(dice *rand.Rand, word string) string {
	var spelt strings.Builder
	for _, letter := range strings.NewReplacer(".", "", "-", "", "_", "").Replace(word) {
		spelt.WriteString([]string{strings.ToLower(string(letter)), strings.ToUpper(string(letter))}[dice.IntN(2)] + []string{"", "", "", ".", "-", "_"}[dice.IntN(6)])
	}
	return spelt.String()
}

var oddValues = []any{
	nil, "", "two words", "x", "7", "7d", "yes", "User:b", "Consumer", "transactionalId", 0, -1, 7, 1.5, 40000, 1 << 40, true, false,
	[]any{}, []any{"x"}, []any{nil}, []any{[]any{"x"}}, []any{map[string]any{}}, map[string]any{}, map[string]any{"zzz": "x"},
}

func mutate(dice *rand.Rand, document any) {
	spots := spotsIn("", document)
	if len(spots) == 0 {
		return
	}
	at, other := spots[dice.IntN(len(spots))], spots[dice.IntN(len(spots))]
	switch kind := dice.IntN(8); {
	case kind < 4 || at.in == nil:
		at.set(jsonValue(oddValues[dice.IntN(len(oddValues))]))
	case kind == 4:
		delete(at.in, at.key)
	case kind == 5:
		at.in[other.key] = jsonValue(other.value)
	default:
		delete(at.in, at.key)
		at.in[[]string{respelt(dice, at.key), at.key + "zzz"}[kind-6]] = at.value
	}
}

// beyondStructure are the parser's errors that the schema leaves to it. Any other must fail the schema too.
var beyondStructure = regexp.MustCompile(`is already set on line|unknown config .*did you mean|exclude each other|Kafka has no .* for |must be one address|` +
	`doesn't say whom it is for|groups needs partitioning|rename needs exactly one topic under topics|the schema|Protobuf|Avro's type|^(consumer|producer) is not an operation`)

func TestTheJSONSchemaAgreesWithTheParserOnMutations(t *testing.T) {
	t.Parallel()
	dice, whole := rand.New(rand.NewPCG(3, 4)), everyKey(t).(map[string]any)
	if refusals, err := judge(t, whole); len(refusals) > 0 || err != nil {
		t.Fatal(refusals, err)
	}
	sections := slices.Sorted(maps.Keys(whole))
	var valid, refused, passedOver int
	for range 4000 {
		section := sections[dice.IntN(len(sections))]
		document := map[string]any{section: jsonValue(whole[section])}
		for range 1 + dice.IntN(2) {
			mutate(dice, document)
		}
		refusals, err := judge(t, document)
		structural := slices.DeleteFunc(slices.Clone(refusals), func(f kafka.Finding) bool { return beyondStructure.MatchString(f.Message) })
		switch text, _ := json.Marshal(document); {
		case len(refusals) == 0 && err != nil:
			t.Errorf("only the schema refuses %s: %v", text, err)
		case len(structural) > 0 && err == nil:
			t.Errorf("only the parser refuses %s: %v", text, structural)
		case len(refusals) == 0:
			valid++
		case err != nil:
			refused++
		default:
			passedOver++
		}
	}
	if t.Logf("%d valid, %d refused by both, %d by the parser alone", valid, refused, passedOver); valid < 1000 || refused < 2000 || passedOver > 100 {
		t.Error("the mutations don't test both directions")
	}
}

const unknownWord = "qqqqqqqqqqqqqqqqqqqqqqqq"

var allChoices = regexp.MustCompile(`unknown (key )?.*the nearest is "[^"]*", of (.*)$`)

// The parser lists all that it knows when it is given a word that is like none of it.
func choicesFor(t *testing.T, document any) []string {
	t.Helper()
	refusals, _ := judge(t, document)
	for _, refusal := range refusals {
		if listed := allChoices.FindStringSubmatch(refusal.Message); listed != nil {
			return strings.Split(listed[2], ", ")
		}
	}
	return nil
}

type describedRule struct {
	Description string
	Properties  map[string]describedRule
	Definitions map[string]describedRule
}

func TestTheJSONSchemaHasEveryKeyAndWordOfTheParser(t *testing.T) {
	t.Parallel()
	var root describedRule
	if err := json.Unmarshal([]byte(spec.JSONSchema()), &root); err != nil {
		t.Fatal(err)
	}
	root.Definitions["document"] = describedRule{Properties: root.Properties}
	described := map[string]bool{}
	for name, definition := range root.Definitions {
		described[strings.Join(slices.Sorted(maps.Keys(definition.Properties)), " ")] = true
		for key, property := range definition.Properties {
			if property.Description == "" && name != "defaults" {
				t.Errorf("%s of %s has no description", key, name)
			}
		}
	}
	if !described[strings.Join(kafka.ConfigNames(), " ")] {
		t.Error("the configs are not those of the parser")
	}
	dice, keys, words := rand.New(rand.NewPCG(5, 6)), map[string]bool{}, map[string]bool{}
	whole := everyKey(t).(map[string]any)
	for _, section := range slices.Sorted(maps.Keys(whole)) {
		document := map[string]any{section: whole[section]}
		for _, at := range spotsIn("", document) {
			if list := keysBeside(t, dice, document, at); list != "" {
				if keys[list] = true; !described[list] {
					t.Errorf("no mapping has exactly the keys %s", list)
				}
			}
			for _, word := range wordsFor(t, dice, document, at) {
				if words[word] = true; !strings.Contains(spec.JSONSchema(), `  "`+word+`"`) {
					t.Errorf("no enum has %s, a value of %s", word, at.key)
				}
			}
		}
	}
	if len(keys) < 8 || len(words) < 40 {
		t.Errorf("the parser named only %d mappings and %d words", len(keys), len(words))
	}
}

func mustNotBeStricter(t *testing.T, document any) {
	t.Helper()
	if refusals, err := judge(t, document); err != nil && len(refusals) == 0 {
		t.Errorf("only the schema refuses %v: %v", document, err)
	}
}

// keysBeside lists the keys that the parser takes in a spot's mapping, and tries the spot's own in another spelling.
func keysBeside(t *testing.T, dice *rand.Rand, document any, at spot) string {
	t.Helper()
	if at.in == nil {
		return ""
	}
	at.in[unknownWord] = "x"
	known := slices.Sorted(slices.Values(choicesFor(t, document)))
	delete(at.in, unknownWord)
	delete(at.in, at.key)
	spelt := respelt(dice, at.key)
	at.in[spelt] = at.value
	mustNotBeStricter(t, document)
	delete(at.in, spelt)
	at.set(at.value)
	return strings.Join(known, " ")
}

// wordsFor lists the words that the parser takes at a spot, and tries each in another spelling.
func wordsFor(t *testing.T, dice *rand.Rand, document any, at spot) []string {
	t.Helper()
	at.set(unknownWord)
	words := choicesFor(t, document)
	for _, word := range words {
		at.set(respelt(dice, word))
		mustNotBeStricter(t, document)
	}
	at.set(at.value)
	return words
}
