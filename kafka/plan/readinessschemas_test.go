package plan

import (
	"strings"
	"testing"

	"kastellan/kafka"
)

func TestSchemasOfTwoRegistriesDifferOnlyInWhatReadsARecord(t *testing.T) {
	of := func(kind kafka.SchemaType, text string, imports ...string) (s kafka.ResolvedSchema) {
		s.Type, s.Text = kind, text
		for i := 0; i < len(imports); i += 2 {
			s.Imports = append(s.Imports, kafka.SchemaImport{Name: imports[i], Schema: kafka.Schema{Type: kind, Text: imports[i+1]}})
		}
		return s
	}
	const avro, proto = kafka.Avro, kafka.Protobuf
	for _, c := range []struct {
		a, b kafka.ResolvedSchema
		want SchemaFit
	}{
		{of(avro, `{"name":"A","fields":[1,2]}`), of(avro, "{\n \"fields\": [1, 2], \"name\": \"A\"}"), MatchingSchema},
		{of(avro, `{"fields":[1,2]}`), of(avro, `{"fields":[2,1]}`), OtherSchema},
		{of(avro, `{}`), of(kafka.JSONSchema, `{}`), OtherSchema},
		{of(avro, `{`), of(avro, `[`), OtherSchema},
		{of(avro, `"M"`, "M", `"int"`, "N", `1`), of(avro, `"M"`, "N", `1`, "M", ` "int"`), MatchingSchema},
		{of(avro, `"M"`, "M", `"int"`), of(avro, `"M"`, "M", `"long"`), OtherSchema},
		{of(proto, "message A{int32 a=1;}"), of(proto, "// One.\nmessage A {\n  int32 a = 1; /* x */\n}\n"), MatchingSchema},
		{of(proto, "message A{int32 a=1;}"), of(proto, "message A{int32 a=2;}"), OtherSchema},
		{of(proto, `import "a//b";`), of(proto, `import "a//c";`), OtherSchema},
	} {
		if got := CompareSchemas(c.a, c.b); got != c.want {
			t.Errorf("%v and %v are %s", c.a, c.b, got)
		}
	}
}

func TestASchemaThatIndentingWouldBlowUpStaysAsItIs(t *testing.T) {
	deep := kafka.Schema{Type: kafka.Avro, Text: strings.Repeat(`[{"\"]":`, 40) + "1" + strings.Repeat("}]", 40)}
	if LayOut(deep) != deep.Text {
		t.Error("it was laid out")
	}
	if flat := LayOut(kafka.Schema{Type: kafka.JSONSchema, Text: `{"a":"` + strings.Repeat("[", 100) + `"}`}); strings.Count(flat, "\n") != 2 {
		t.Errorf("got %s", flat)
	}
}
