package datastream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"kastellan/kafka/usertext"
)

// Decode reads one datastream. Its error names the place or the field.
func Decode(text []byte) (Datastream, error) {
	var stream Datastream
	if err := DecodeJSON(text, &stream); err != nil {
		return Datastream{}, err
	}
	stream.Unknown = unknownFields([]byte(usertext.DecodeValid(text)))
	return stream, nil
}

// DecodeAll reads a saved answer to GET /datastream, its list of elements alone, or one datastream.
func DecodeAll(text []byte) ([]Datastream, error) {
	var page struct {
		Elements []json.RawMessage `json:"elements"`
	}
	var into any = &page
	if strings.HasPrefix(strings.TrimSpace(usertext.DecodeValid(text)), "[") {
		into = &page.Elements
	}
	if err := DecodeJSON(text, into); err != nil {
		return nil, err
	}
	if page.Elements == nil {
		one, err := Decode(text)
		if err == nil && one.Name == "" && one.Source == nil {
			err = errors.New(`the JSON has neither "elements" nor a datastream's "name" and "source"`)
		}
		if err != nil {
			return nil, err
		}
		return []Datastream{one}, nil
	}
	streams := make([]Datastream, len(page.Elements))
	for i, element := range page.Elements {
		var err error
		if streams[i], err = Decode(element); err != nil {
			return nil, fmt.Errorf("element %d: %w", i+1, err)
		}
	}
	return streams, nil
}

// DecodeJSON is json.Unmarshal for a text as people save it, with errors in their words.
func DecodeJSON(file []byte, into any) error {
	text := usertext.DecodeValid(file)
	if strings.TrimSpace(text) == "" {
		return errors.New("malformed JSON: the text is empty")
	}
	if at := strings.Index(text, usertext.Unreadable); at >= 0 {
		return fmt.Errorf("malformed JSON at %s: the text is not UTF-8", place(text, at))
	}
	err := json.Unmarshal([]byte(text), into)
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		at, why := max(0, int(syntax.Offset)-1), syntax.Error()
		// The decoder shows only the first byte of a character, and a curly quote has three.
		if r, size := utf8.DecodeRuneInString(text[at:]); size > 1 {
			why = fmt.Sprintf("invalid character %q", r)
		}
		return fmt.Errorf("malformed JSON at %s: %s", place(text, at), why)
	case errors.As(err, &mismatch):
		field := mismatch.Field
		if field == "" {
			field = "the document"
		}
		return fmt.Errorf("malformed JSON at %s: %s has a JSON %s where %s belongs",
			place(text, max(0, int(mismatch.Offset)-1)), usertext.Shorten(field), usertext.Shorten(mismatch.Value), expected(mismatch.Type))
	}
	return err
}

func place(text string, offset int) string {
	at := usertext.PositionOf(text, min(offset, len(text)))
	return fmt.Sprintf("line %d, column %d", at.Line, at.Column)
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}

// unknownFields finds slips such as "dest", which would otherwise pass for a stream with no destination.
func unknownFields(text []byte) []string {
	var unknown []string
	var walk func(text []byte, t reflect.Type, path string)
	walk = func(text []byte, t reflect.Type, path string) {
		var fields map[string]json.RawMessage
		_ = json.NewDecoder(bytes.NewReader(text)).Decode(&fields) // It has been decoded once.
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			field, known := t.FieldByNameFunc(func(field string) bool { return field != "Unknown" && strings.EqualFold(field, name) })
			if !known {
				unknown = append(unknown, path+name)
			} else if field.Type.Kind() == reflect.Pointer {
				walk(fields[name], field.Type.Elem(), path+name+".")
			}
		}
	}
	walk(text, reflect.TypeFor[Datastream](), "")
	return unknown
}
