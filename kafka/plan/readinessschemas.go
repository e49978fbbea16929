package plan

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// SchemaFit is what the destination's registry has under an id of the source's.
type SchemaFit string

// The fits, the worst first.
const (
	OtherSchema    SchemaFit = "other"
	MissingSchema  SchemaFit = "missing"
	UnknownSchema  SchemaFit = "unknown"
	MatchingSchema SchemaFit = "same"
)

// SchemaUse is an id that a stream's records use, or may.
type SchemaUse struct {
	ID int `json:"id"`
	// Topics are those whose subjects or sampled records have it, sorted.
	Topics []string `json:"topics"`
	// InRecords is set if sampled records have it.
	InRecords bool      `json:"in_records"`
	Fit       SchemaFit `json:"fit"`
}

// SchemaIDs is whether readers on a stream's destination can decode its records, which are copied with the source's ids in them.
type SchemaIDs struct {
	// NoRegistry is set if the destination has none, so that every id is missing.
	NoRegistry bool `json:"no_registry,omitempty"`
	// Uses are sorted by id.
	Uses []SchemaUse `json:"ids"`
	// Unknown says why some ids weren't found or compared, and Unsampled why some topics' records weren't looked at.
	Unknown   string `json:"unknown,omitempty"`
	Unsampled string `json:"unsampled,omitempty"`
}

// those names the ids with a fit and their topics, or is empty.
func (s *SchemaIDs) those(fit SchemaFit) string {
	var ids, topics []string
	for _, use := range s.Uses {
		if use.Fit == fit {
			ids, topics = append(ids, strconv.Itoa(use.ID)), append(topics, use.Topics...)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	slices.Sort(topics)
	noun := "id "
	if len(ids) > 1 {
		noun = "ids "
	}
	return noun + usertext.JoinSome(ids, 8) + " of " + usertext.JoinSome(slices.Compact(topics), 3)
}

// judge holds no cut-over: the copies are whole, and the registry can be put right afterwards.
func (s *SchemaIDs) judge(cs *Concerns, stream kafka.Stream) {
	if other := s.those(OtherSchema); other != "" {
		cs.mention(Trouble, "the Schema Registry of %s has another schema under %s, so its readers may get wrong data with no error; have them use the registry of %s",
			stream.Destination, other, stream.Source)
	}
	if missing := s.those(MissingSchema); missing != "" && s.NoRegistry {
		cs.mention(Trouble, "%s has no Schema Registry set, so its readers may be unable to decode records with schema %s; set the one that they use, which can be that of %s",
			stream.Destination, missing, stream.Source)
	} else if missing != "" {
		cs.mention(Trouble, "the Schema Registry of %s lacks schema %s, so its readers can't decode such records; import the schemas there with the same ids",
			stream.Destination, missing)
	}
	if s.Unknown != "" {
		cs.mention(Doubt, "whether %s has the schemas of the stream's records is unknown: %s", stream.Destination, s.Unknown)
	}
	if s.Unsampled != "" {
		cs.mention(Caveat, "some schema ids are taken only from the subjects that are named after the topics: %s", s.Unsampled)
	}
}

// CompareSchemas tells whether two registries' schemas read a record alike. Layout, the order of JSON's keys and the subjects of references don't count.
func CompareSchemas(source, destination kafka.ResolvedSchema) SchemaFit {
	byName := func(imports []kafka.SchemaImport) []kafka.SchemaImport {
		return slices.SortedStableFunc(slices.Values(imports), func(a, b kafka.SchemaImport) int { return strings.Compare(a.Name, b.Name) })
	}
	if sameText(source.Schema, destination.Schema) && slices.EqualFunc(byName(source.Imports), byName(destination.Imports), func(a, b kafka.SchemaImport) bool {
		return a.Name == b.Name && sameText(a.Schema, b.Schema)
	}) {
		return MatchingSchema
	}
	return OtherSchema
}

func sameText(a, b kafka.Schema) bool {
	switch {
	case a.Type != b.Type:
		return false
	case a.Text == b.Text:
		return true
	case a.Type == kafka.Protobuf:
		return slices.Equal(protobufWords(a.Text), protobufWords(b.Text))
	}
	var first, second any
	return json.Unmarshal([]byte(a.Text), &first) == nil && json.Unmarshal([]byte(b.Text), &second) == nil && reflect.DeepEqual(first, second)
}

var protobufWord = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+|\S`)

// protobufWords leaves out space and comments.
func protobufWords(text string) []string {
	return slices.DeleteFunc(protobufWord.FindAllString(text, -1), func(word string) bool { return strings.HasPrefix(word, "//") || strings.HasPrefix(word, "/*") })
}
