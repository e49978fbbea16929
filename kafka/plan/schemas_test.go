package plan_test

import (
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

func TestWhatAVerdictSaysOfAnotherLevel(t *testing.T) {
	for _, c := range []struct {
		now, then  kafka.CompatibilityLevel
		compatible bool
		want       string
	}{
		{"BACKWARD", "BACKWARD", true, "note compatible with version 2 under BACKWARD"},
		{"FULL_TRANSITIVE", "FULL_TRANSITIVE", false, "error incompatible with its 2 versions under FULL_TRANSITIVE (why)"},
		{"BACKWARD", "FULL", false, "error incompatible with version 2 under BACKWARD"},
		{"BACKWARD", "BACKWARD_TRANSITIVE", true, "warning not checked under BACKWARD_TRANSITIVE"},
		{"FULL", "FORWARD", true, "warning will take versions that it refuses now|note and so it is under FORWARD"},
		{"FULL", "FORWARD", false, "warning will take versions|warning (why). It was not checked under FORWARD"},
		{"FULL", "FORWARD_TRANSITIVE", true, "warning will take versions|warning not checked under FORWARD_TRANSITIVE"},
		{"BACKWARD", "FORWARD", false, "warning will take versions|warning not checked under FORWARD"},
		{"BACKWARD", "NONE", false, "warning will take any schema|warning first sets NONE"},
		{"NONE", "NONE", true, "warning its level is NONE"},
		{"NONE", "NONE", false, "error incompatible"},
		{"NONE", "BACKWARD", true, "warning takes any schema for now. It was not checked under BACKWARD"},
	} {
		schema := spec.Schema{Subject: "a", Compatibility: c.then, Schema: kafka.Schema{Type: kafka.Avro, Text: `"long"`}}
		p := plan.Make(plan.Input{Desired: spec.Desired{Schemas: []spec.Schema{schema}}, State: &kafka.State{Subjects: kafka.SubjectStates{
			Registry: "r", Default: "BACKWARD", ByName: map[string]kafka.SubjectState{"a": {
				Versions: []int{1, 2}, Level: c.now, Latest: kafka.Schema{Type: kafka.Avro, Text: `"int"`},
				Trial: &kafka.SchemaTrial{Judged: true, Compatible: c.compatible, Messages: []string{"why"}},
			}},
		}}})
		wants := strings.Split(c.want, "|")
		if len(p.Findings) != len(wants) || p.Steps[len(p.Steps)-1].Action != plan.Register || (len(p.Steps) == 2) != (c.now != c.then) {
			t.Errorf("%v: got %v, %v", c, p.Steps, p.Findings)
			continue
		}
		for i, want := range wants {
			if severity, words, _ := strings.Cut(want, " "); string(p.Findings[i].Severity) != severity || !strings.Contains(p.Findings[i].Message, words) {
				t.Errorf("%v: got %s %s", c, p.Findings[i].Severity, p.Findings[i])
			}
		}
	}
}

func TestSchemasAreLaidOutOneWay(t *testing.T) {
	for _, c := range []struct {
		kind       kafka.SchemaType
		a, b, want string
	}{
		{
			kafka.Avro, `{"type":"record","fields":[{"type":["null","int"],"name":"a","default":null},{"name":"b","type":"long","default":9223372036854775807}],"name":"R"}`,
			`{ "name": "R", "type": "record", "fields": [{"default": null, "name": "a", "type": ["null", "int"]}, {"name":"b","type":"long","default":9223372036854775807}] }`,
			"{\n  \"name\": \"R\",\n  \"type\": \"record\",\n  \"fields\": [\n    {\"name\": \"a\", \"type\": [\"null\", \"int\"], \"default\": null},\n" +
				"    {\"name\": \"b\", \"type\": \"long\", \"default\": 9223372036854775807}\n  ]\n}",
		},
		{kafka.JSONSchema, `{"b":1.10,"a":[]}`, "{\"b\": 1.10,\n\"a\": [ ]}", "{\n  \"b\": 1.10,\n  \"a\": []\n}"},
		{
			kafka.Protobuf, "option a = \"x;  {\\\"\"; // é }\nmessage M { int32   a = 1; };", "option a = \"x;  {\\\"\";\n// é }\n\nmessage M {\n\tint32 a = 1;\n};",
			"option a = \"x;  {\\\"\";\n// é }\nmessage M {\n  int32 a = 1;\n};",
		},
	} {
		a, b := kafka.Schema{Type: c.kind, Text: c.a}, kafka.Schema{Type: c.kind, Text: c.b}
		if got := plan.SchemaValues(a)[spec.SchemaText]; got != c.want || !plan.SameSchemas(a, b) {
			t.Errorf("got:\n%s\nand:\n%s", got, plan.SchemaValues(b)[spec.SchemaText])
		}
	}
}

func FuzzSchemaLayout(f *testing.F) {
	f.Add("message M { string a = 1 [default = 'x\\'']; /* } */ } // end")
	f.Add(`{"fields":[{"type":{"items":[1e9,{}]}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		squeezed := func(text string) string { return strings.Join(strings.Fields(text), "") }
		for _, kind := range []kafka.SchemaType{kafka.Avro, kafka.JSONSchema, kafka.Protobuf} {
			laid := plan.SchemaValues(kafka.Schema{Type: kind, Text: text})[spec.SchemaText]
			if kind != kafka.Avro && squeezed(laid) != squeezed(text) {
				t.Errorf("%s: more than space has changed: %q", kind, laid)
			}
		}
	})
}

func TestAnotherRegistryIsAnotherPlan(t *testing.T) {
	on := func(registry string) *plan.Plan {
		return plan.Make(plan.Input{
			Desired: spec.Desired{Schemas: []spec.Schema{{Subject: "a", Disabled: true}}},
			State:   &kafka.State{Subjects: kafka.SubjectStates{Registry: registry, ByName: map[string]kafka.SubjectState{"a": {Versions: []int{1}}}}},
		})
	}
	reviewed, now := on("one"), on("two")
	if moved := plan.Moved(reviewed, now); reviewed.Digest == now.Digest || len(moved) != 1 || !strings.Contains(moved[0], "another Schema Registry") {
		t.Errorf("got %q", moved)
	}
}

func TestADeepSchemaIsNotIndented(t *testing.T) {
	text := strings.Repeat(`{"items":`, 5000) + "1" + strings.Repeat("}", 5000)
	for _, kind := range []kafka.SchemaType{kafka.Avro, kafka.JSONSchema} {
		if got := plan.SchemaValues(kafka.Schema{Type: kind, Text: text})[spec.SchemaText]; got != text {
			t.Errorf("%s grew from %d to %d bytes", kind, len(text), len(got))
		}
	}
}
