package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

func schemaLines(desired spec.Desired) (lines []string) {
	for _, s := range desired.Schemas {
		lines = append(lines, fmt.Sprint(s.Subject, " ", s.Type, " ", s.Compatibility, " ", s.Disabled, s.References, " ", s.Text))
	}
	return lines
}

func TestSchemasInEverySpelling(t *testing.T) {
	text := testdata(t, "schemas.yaml")
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "schema: |", "schema: |-")} {
		parsed, findings := spec.Check([]byte(text))
		wantFindings(t, findings)
		if diff := cmp.Diff([]string{
			`money avro  false [] {"type":"record","name":"shop.Money","doc":"a < b: no","fields":[{"name":"cents","type":"long","default":9223372036854775807},` +
				`{"name":"source","type":["null","string"],"default":null}]}`,
			"orders-value avro BACKWARD_TRANSITIVE false [{shop.Money money 0}] {\n  \"type\": \"record\",\n  \"name\": \"Order\",\n  \"fields\": [{\"name\": \"total\", \"type\": \"shop.Money\"}]\n}",
			`views-value json NONE false [] {"type":"object","properties":{"source":{"const":"prod"},"rate":{"maximum":1.10}},"additionalProperties":false}`,
			"old-value avro  true [] ",
		}, schemaLines(parsed.For("dev"))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMistakesInSchemas(t *testing.T) {
	const text = "\n  schema: '\"string\"'"
	const referring = "\n  schema: '[\"null\", \"X\"]'\n  references: "
	for entry, want := range map[string]string{
		"subject: a":                                                                         "error 2:3 has no schema",
		"type: avro" + text:                                                                  "error 2:3 has no subject",
		"name: a" + text:                                                                     `error 2:3 did you mean "subject"?`,
		"subject: ' a'" + text:                                                               "error 2:12 starts or ends with a space",
		"subject: ':.:a'" + text:                                                             "error 2:12 leave out the :.:",
		"subject: ':.eu:'" + text:                                                            "error 2:12 a whole context",
		"subject: a\n  shema: x":                                                             `error 3:3 did you mean "schema"?`,
		"subject: a\n  type: protobuff" + text:                                               `error 3:9 did you mean "protobuf"?`,
		"subject: a\n  compatibility: backwards" + text:                                      `error 3:18 did you mean "BACKWARD"?`,
		"subject: a\n  schema:":                                                              "error 3:3 schema has no value",
		"subject: a\n  schema: string":                                                       "error 3:11 a bare type is written",
		"subject: a\n  schema: |\n    {\n      \"a\" 1\n    }":                               "error 5:11 not valid JSON",
		"subject: a\n  schema: 'syntax = \"proto3\";'":                                       `error 3:11 add "type: protobuf"`,
		"subject: a\n  schema: {type: strng}":                                                "error 3:11 not valid Avro",
		"subject: a\n  schema: [null, string]":                                               "error 3:12 put quotes around it",
		"subject: a\n  schema: {type: fixed, name: F, size: 0x10}":                           "error 3:40 JSON has no 0x10",
		"subject: a\n  type: protobuf\n  schema: 'message {'":                                "error 4:11 not valid Protobuf",
		"subject: a\n  type: protobuf\n  schema: {message: A}":                               "error 4:11 a Protobuf schema is text",
		"subject: a\n  schema: &s {type: array, items: *s}":                                  "error 3:21 contains itself",
		"subject: a" + referring + "[{subject: b}]":                                          "error 4:16 has no name",
		"subject: a" + referring + "[{name: X}]":                                             "error 4:16 has no subject",
		"subject: a" + referring + "[{name: X, subject: b, version: 0}]":                     "error 4:47 leave the key out",
		"subject: a" + referring + "[{name: X, subject: b}, {name: X, subject: c}]":          "error 4:39 given twice",
		"subject: a" + referring + "[{name: X, subject: a}]":                                 "error 2:3 lead back to it",
		"subject: a" + referring + "[{name: X, subject: b}]\n- subject: b" + text:            "error 3:11 not valid Avro",
		"subject: a" + referring + "[{name: X, subject: b}]\n- {subject: b, disabled: true}": "error 2:3 refers to b, which is disabled on line 5",
		"subject: a" + text + "\n- subject: a" + text:                                        "error 4:3 declared twice; the first is on line 2",
		"subject: a\n  schema: '\"" + strings.Repeat("x", 1<<20) + "\"'":                     "error 3:11 limit of 1 MiB",
	} {
		t.Run(want, func(t *testing.T) {
			_, findings := spec.Check([]byte("schemas:\n- " + entry))
			wantFindings(t, findings, want)
		})
	}
	// Only a registry knows what this refers to.
	_, findings := spec.Check([]byte("schemas:\n- subject: a" + referring + "[{name: X, subject: b, version: 2}]"))
	wantFindings(t, findings)
}

func TestKocIgnoresSchemasWithAWarning(t *testing.T) {
	parsed, findings := spec.ParseForKoc([]byte("topics: [{name: a}]\nschemas: [{subject: a, schema: '\"int\"'}]"))
	if len(findings) != 1 || findings[0].Severity != kafka.Warning || len(parsed.Schemas) > 0 || len(parsed.Topics) != 1 || parsed.Tally.Unusable {
		t.Errorf("got %+v and %v", parsed, findings)
	}
}

func TestSchemasAreMovedAndRenamedAsTheyAre(t *testing.T) {
	text := testdata(t, "schemas.yaml")
	for _, item := range mustParse(t, text).Items() {
		moved, err := spec.Move(text, "topics: []\n", []string{item.Key})
		if err != nil || len(mustParse(t, moved.Source).Schemas) != 4 || mustParse(t, moved.Target).Schemas[0].Subject != item.Subject {
			t.Errorf("%s: %v\n%s", item.Key, err, moved.Target)
		}
	}
	if _, err := spec.Move(text, text, []string{"schema:money"}); err == nil || !strings.Contains(err.Error(), "subject money twice") {
		t.Errorf("got %v", err)
	}
	text = strings.Replace(text, "{source: {const: prod}", "{source: {const: prod}, a: {default: {source: prod}}", 1)
	if renamed, err := spec.RenameClusters(text, map[string]string{"prod": "live"}); err != nil || renamed != strings.Replace(text, "[prod]", "[live]", 1) {
		t.Errorf("%v\n%s", err, renamed)
	}
}

func TestEditingSchemas(t *testing.T) {
	text := testdata(t, "schemas.yaml")
	schema := kafka.Schema{Type: kafka.Avro, Text: "[\n  \"null\",\n\n  \"X\"\n]", References: []kafka.SchemaReference{{Name: "X", Subject: "a, b", Version: 2}}}
	for _, subject := range []string{"orders-value", "cards-value", "views-value", "old-value", "new"} {
		for _, keep := range [][]string{nil, {"dev"}} {
			edit := spec.SchemaEdit{Subject: subject, Schema: &schema, Compatibility: new(kafka.CompatibilityLevel("FULL"))}
			edited, err := spec.Edit(text, "prod", keep, spec.Edits{Schemas: []spec.SchemaEdit{edit}})
			if err != nil {
				t.Fatal(subject, keep, err)
			}
			want := subject + " avro FULL false [{X a, b 2}] " + schema.Text
			if got := strings.Join(schemaLines(mustParse(t, edited).For("prod")), "\n"); !strings.Contains(got, want) || !strings.Contains(edited, "# Written as YAML.") || strings.Contains(edited, `[\n`) {
				t.Errorf("%s, keeping %v:\n%s", subject, keep, edited)
			}
			if diff := cmp.Diff(len(mustParse(t, text).For("dev").Schemas), len(mustParse(t, edited).For("dev").Schemas)); diff != "" {
				t.Error(subject, diff)
			}
		}
	}
}
