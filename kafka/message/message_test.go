package message

import (
	"context"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/serde"
)

func text(s string) kafka.Payload { return kafka.PayloadOf([]byte(s)) }

func TestASearchLooksAtWhatIsDecoded(t *testing.T) {
	schema, err := serde.Compile(kafka.ResolvedSchema{ID: 1, Schema: kafka.Schema{Type: kafka.Avro, Text: `{"type":"record","name":"R","fields":[{"name":"cents","type":"long"}]}`}})
	if err != nil {
		t.Fatal(err)
	}
	record := &kafka.Record{
		Key: text("\x00\x00\x00\x00\x00\x00\x04\xd2"), Value: text("\x00\x00\x00\x00\x01\x54"),
		Headers: []kafka.Header{{Name: text("Trace"), Value: text("from Lisbon")}, {Name: text("n"), Value: kafka.PayloadOf(nil)}},
	}
	for wanted, want := range map[Wanted]bool{
		{Text: "1234"}: true, {Text: "1234", In: InValue}: false, {Text: `^12\d4$`, Regexp: true, In: InKey}: true,
		{Text: `"cents":42`}: true, {Text: `CENTS":4\d`, Regexp: true}: true, {Text: "CENTS", Regexp: true, MatchCase: true}: false, {Text: "cents", In: InHeaders}: false,
		{Text: "trace"}: true, {Text: "trace", MatchCase: true}: false, {Text: "lis.on$", Regexp: true, In: InHeaders}: true, {Text: "lis.on"}: false,
	} {
		matcher, err := NewMatcher(wanted, Formats{Key: serde.Long}, func(int) (*serde.Schema, error) { return schema, nil })
		if err != nil || matcher.Match(t.Context(), record) != want {
			t.Errorf("%+v: want %t (%v)", wanted, want, err)
		}
	}
}

func TestAnExpressionIsBounded(t *testing.T) {
	if _, err := NewMatcher(Wanted{Text: strings.Repeat("[ab]{1000}", 4), Regexp: true}, Formats{}, nil); err == nil {
		t.Error("a huge expression is taken")
	}
	matcher, err := NewMatcher(Wanted{Text: "a+b", Regexp: true}, Formats{}, nil)
	record := &kafka.Record{Value: text(strings.Repeat("a", 1<<16) + "b")}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err != nil || !matcher.Match(t.Context(), record) || matcher.Match(ended, record) {
		t.Errorf("a long text is not read to its end, or still is once the search is over (%v)", err)
	}
	record = &kafka.Record{Headers: []kafka.Header{{Name: text("h"), Value: text("ab")}}}
	if !matcher.Match(t.Context(), record) || matcher.Match(ended, record) {
		t.Error("headers are not read, or still are once the search is over")
	}
}

func TestACutValueStaysText(t *testing.T) {
	record := &kafka.Record{Key: kafka.Payload{}, Value: kafka.Payload{Bytes: []byte("twelve euro €")[:14], Size: 5000}}
	got := NewDecoder(Formats{}, serde.Options{}).Decode(record)
	if v := got.Value; got.Key.Null || v.Text != "twelve euro " || !v.Cut || v.Size != 5000 || !strings.Contains(v.Note, "5,000 bytes") {
		t.Errorf("got %+v", got)
	}
}

func TestACutValueStillSaysThatItsSchemaIsMissing(t *testing.T) {
	record := &kafka.Record{Value: kafka.Payload{Bytes: []byte("\x00\x00\x00\x00\x07 and more"), Size: 5000}}
	if got := NewDecoder(Formats{}, serde.Options{}).Decode(record).Value.Problem; !strings.Contains(got, "no Schema Registry") {
		t.Errorf("got %q", got)
	}
}

func TestHeadersAreReadByLine(t *testing.T) {
	got, err := ParseHeaders("ce:type: a: b\r\n\r\nempty:\r\n")
	if err != nil || len(got) != 2 || got[0].Name != "ce:type" || *got[0].Value != "a: b" || got[1].Name != "empty" || *got[1].Value != "" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ParseHeaders("a: b\nsesame"); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseHeaders(f *testing.F) {
	f.Add("a: b\nc:d")
	f.Fuzz(func(t *testing.T, text string) {
		headers, _ := ParseHeaders(text)
		for _, header := range headers {
			if header.Name == "" || !strings.Contains(text, header.Name) || !strings.Contains(text, *header.Value) {
				t.Errorf("got %q: %q", header.Name, *header.Value)
			}
		}
	})
}
