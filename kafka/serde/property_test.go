package serde

import (
	"bytes"
	"encoding/json"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/hamba/avro/v2"

	"kastellan/kafka"
)

func randomBytes(dice *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(dice.Uint32())
	}
	return data
}

func TestNumbersSurviveARoundTrip(t *testing.T) {
	t.Parallel()
	dice := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		for _, format := range []Format{Short, Integer, Long, Float, Double} {
			data := randomBytes(dice, format.width())
			text := Decode(data, Options{Format: format}).Text
			if again, err := Encode(text, format); err != nil || !bytes.Equal(again, data) && text != "NaN" {
				t.Fatalf("%s % x is %s, and then % x (%v)", format, data, text, again, err)
			}
		}
	}
}

func TestLogicalTypesAgreeWithHamba(t *testing.T) {
	t.Parallel()
	const text = `{"type":"record","name":"R","fields":[
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":30,"scale":3}},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}}]}`
	schema, options := compiled(t, resolved(kafka.Avro, text))
	peer, dice := avro.MustParse(text), rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		record := struct {
			Price *big.Rat  `avro:"price"`
			At    time.Time `avro:"at"`
		}{big.NewRat(int64(dice.Uint64())>>dice.IntN(64), 1000), time.UnixMicro(int64(dice.Uint64()) >> (10 + dice.IntN(54))).UTC()}
		body, err := avro.Marshal(peer, record)
		if err != nil {
			t.Fatal(err)
		}
		want := `{"price":` + record.Price.FloatString(3) + `,"at":"` + record.At.Format("2006-01-02T15:04:05.000000Z") + `"}`
		again, err := schema.Encode(want, "")
		if got := Decode(framed(1, body), options); got.Text != want || err != nil || !bytes.Equal(again, framed(1, body)) {
			t.Fatalf("% x: %+v, want %s; written as % x (%v)", body, got, want, again, err)
		}
	}
}

// Joined and damaged messages bring merging, replaced fields and faults.
func TestProtobufAgreesWithTheLibrary(t *testing.T) {
	t.Parallel()
	schema, dice := registered()[protoOrder], rand.New(rand.NewPCG(7, 8))
	compared := 0
	for range 5000 {
		sample := protoSamples[dice.IntN(len(protoSamples))]
		frame := framed(protoOrder, nil, sample.Indexes...)
		data := bytes.Repeat(encoded(t, protoOrder, sample.Message, sample.Text)[len(frame):], 1+dice.IntN(2))
		for range min(len(data), dice.IntN(3)) {
			data[dice.IntN(len(data))] ^= 1 << dice.IntN(8)
		}
		got := Decode(append(frame, data...), Options{Format: Registry, Schemas: lookUp})
		picked, _, _ := schema.dialect.named(sample.Message)
		want, ok := schema.dialect.(*protoSchema).libraryJSON(picked.(protoBody).message, data)
		if ok && got.Problem != "" {
			t.Fatalf("% x: %s", data, got.Problem)
		}
		if ok && got.Note == "" {
			sameJSON(t, got.Text, string(want))
			compared++
		}
	}
	if compared < 2000 {
		t.Errorf("only %d messages were compared", compared)
	}
}

func FuzzDecode(f *testing.F) {
	for _, sample := range protoSamples {
		f.Add(encoded(f, protoOrder, sample.Message, sample.Text), uint16(100))
	}
	for id, schema := range registered() {
		f.Add(encoded(f, id, "", schema.Example("")), uint16(30))
	}
	f.Add([]byte(`{"a"? 1}`), uint16(9))
	f.Add([]byte(`{"a": ["é\n", 1e3]}`), uint16(9))
	f.Fuzz(func(t *testing.T, data []byte, limit uint16) {
		for _, format := range Formats() {
			whole := Decode(data, Options{Format: format, Schemas: lookUp, Limit: 1 << 16})
			if isJSON := whole.Format == JSON || whole.Format == Registry; isJSON && !whole.Cut && !json.Valid([]byte(whole.Text)) {
				t.Fatalf("%s: %+v is not JSON", format, whole)
			}
			short := Decode(data, Options{Format: format, Schemas: lookUp, Limit: int(limit) + 1})
			if short.Format == whole.Format && (!strings.HasPrefix(whole.Text, short.Text) || short.Text != whole.Text && !short.Cut) {
				t.Fatalf("%s: %+v is no beginning of %+v", format, short, whole)
			}
			pretty := Decode(data, Options{Format: format, Schemas: lookUp, Limit: int(limit) + 1, Pretty: true})
			for _, value := range []Value{short, pretty} {
				if len(value.Text) > int(limit)+1 || !utf8.ValidString(value.Text) {
					t.Fatalf("%s with the limit %d: %+v", format, limit, value)
				}
			}
			if !whole.Null && !whole.Cut && !NewMatcher(whole.Text, true, Options{Format: format, Schemas: lookUp}).Match(data, nil) {
				t.Fatalf("%s: %+v doesn't match itself", format, whole)
			}
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(file("logical.avsc"), "{}", []byte{2, 1})
	f.Add(file("address.avsc"), `{"city": "a", "zip": {"int": 1}}`, []byte{2, 'a', 0})
	f.Add(file("address.proto"), `{"city": "a"}`, []byte{0, 10, 1, 'a'})
	f.Add(file("address.json"), `{"city": "A"}`, []byte("{}"))
	f.Fuzz(func(t *testing.T, text, record string, body []byte) {
		for _, schemaType := range []kafka.SchemaType{kafka.Avro, kafka.Protobuf, kafka.JSONSchema} {
			source := resolved(schemaType, text)
			_, strictErr := Compile(source)
			source.ID = 1
			schema, err := Compile(source)
			if err != nil {
				if strictErr == nil {
					t.Fatalf("refused only when registered: %v", err)
				}
				continue
			}
			options := Options{Format: Registry, Limit: 1 << 16, Schemas: func(int) (*Schema, error) { return schema, nil }}
			Decode(framed(1, body), options)
			for _, record := range []string{record, schema.Example("")} {
				if data, err := schema.Encode(record, ""); err == nil && Decode(data, options).Problem != "" {
					t.Fatalf("%s was written, and reads as %+v", record, Decode(data, options))
				}
			}
		}
	})
}
