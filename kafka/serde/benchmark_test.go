package serde

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"
)

// BenchmarkMatch looks for a text that isn't there, beside the libraries' way to the same text.
func BenchmarkMatch(b *testing.B) {
	note := `"note":"` + strings.Repeat("Some Words ", 20) + `"`
	avroRecord := encoded(b, avroOrder, "", `{"id":1,`+note+`,"tags":["a","b","c"],"ship":{"city":"Oslo"}}`)
	protoRecord := encoded(b, protoOrder, "", `{"id":1,`+note+`,"steps":[1,2,3],"counts":{"a":1},"ship":{"city":"Oslo"}}`)
	jsonRecord := []byte(Decode(avroRecord, withRegistry).Text)
	avro.MustParse(file("address.avsc"))
	avroPeer := avro.MustParse(file("order.avsc"))
	protoPeer := protoFile(registered()[protoOrder]).Messages().Get(0)
	for _, c := range []struct {
		name string
		data []byte
		peer func() ([]byte, error)
	}{
		{"json", jsonRecord, func() ([]byte, error) { return jsonRecord, nil }},
		{"avro", avroRecord, func() ([]byte, error) {
			var value any
			if err := avro.Unmarshal(avroPeer, avroRecord[idFrame:], &value); err != nil {
				return nil, err
			}
			return json.Marshal(value)
		}},
		{"protobuf", protoRecord, func() ([]byte, error) {
			message := dynamicpb.NewMessage(protoPeer)
			if err := proto.Unmarshal(protoRecord[idFrame+1:], message); err != nil {
				return nil, err
			}
			return protojson.Marshal(message)
		}},
	} {
		b.Run(c.name+"/kastellan", func(b *testing.B) {
			b.SetBytes(int64(len(c.data)))
			b.ReportAllocs()
			matcher := NewMatcher("absent", true, withRegistry)
			for b.Loop() {
				if matcher.Match(c.data, nil) || matcher.Unread > 0 {
					b.Fatal("it matched, or didn't decode")
				}
			}
		})
		b.Run(c.name+"/libraries", func(b *testing.B) {
			b.SetBytes(int64(len(c.data)))
			b.ReportAllocs()
			for b.Loop() {
				if text, err := c.peer(); err != nil || bytes.Contains(bytes.ToLower(text), []byte("absent")) {
					b.Fatal("it matched, or didn't decode: ", err)
				}
			}
		})
	}
}
