package registry

import (
	"cmp"
	"net/url"
	"strings"
	"unicode"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

const subjectsPath = "/subjects"

// wireSchema stands in for the library's, which fails a whole listing on one type or rule that it doesn't know.
type wireSchema struct {
	Subject    string                  `json:"subject,omitempty"`
	Version    int                     `json:"version,omitempty"`
	ID         int                     `json:"id,omitempty"`
	Type       string                  `json:"schemaType,omitempty"`
	Text       string                  `json:"schema"`
	References []kafka.SchemaReference `json:"references,omitempty"`
}

func (w *wireSchema) complete() bool { return w.Text != "" }

func toWire(schema kafka.Schema) wireSchema {
	w := wireSchema{Text: schema.Text, References: schema.References}
	// Avro is the default, and the oldest registries refuse the field.
	if schema.Type != kafka.Avro {
		w.Type = strings.ToUpper(string(schema.Type))
	}
	return w
}

func (w *wireSchema) schema() kafka.Schema {
	schema := kafka.Schema{Type: cmp.Or(kafka.SchemaType(strings.ToLower(w.Type)), kafka.Avro), Text: w.Text}
	if len(w.References) > 0 {
		schema.References = w.References
	}
	return schema
}

func (w *wireSchema) registered(subject string) kafka.RegisteredSchema {
	return kafka.RegisteredSchema{SubjectVersion: kafka.SubjectVersion{Subject: subject, Version: w.Version}, ID: w.ID, Schema: w.schema()}
}

// wireLevel takes both of the names that registries give the field.
type wireLevel struct {
	Level kafka.CompatibilityLevel `json:"compatibilityLevel,omitempty"`
	Set   kafka.CompatibilityLevel `json:"compatibility,omitempty"`
}

type wireVerdict struct {
	Compatible *bool    `json:"is_compatible"`
	Messages   []string `json:"messages"`
}

func (w *wireVerdict) complete() bool { return w.Compatible != nil }

type wireID struct {
	ID *int `json:"id"`
}

func (w *wireID) complete() bool { return w.ID != nil }

// pathOf puts a subject's name into a path. It refuses one that a server would take for another path, such as the whole registry's.
func pathOf(before, subject, after string) (string, error) {
	if strings.TrimSpace(subject) == "" || subject == "." || subject == ".." || strings.ContainsFunc(subject, unicode.IsControl) {
		return "", failure(ErrRejected, "%s can't be the name of a subject", usertext.Quote(subject))
	}
	// A plus is escaped too, since some servers read it as a space.
	return before + "/" + strings.ReplaceAll(url.PathEscape(subject), "+", "%2B") + after, nil
}
