package serde_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/descriptorpb"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/serde"
)

type javaCase struct {
	sample kafkatest.Sample
	check  func(*testing.T, kafkatest.Serialized)
}

func TestAgainstJava(t *testing.T) {
	t.Parallel()
	cases := slices.Concat(serdesCases(t), avroCases(t), protobufCases(t), googleTypeCases(t))
	var samples []kafkatest.Sample
	for _, c := range cases {
		samples = append(samples, c.sample)
	}
	answers := kafkatest.Serialize(t, samples)
	for i, c := range cases {
		t.Run(c.sample.Format, func(t *testing.T) {
			if c.sample.Bytes != nil && !answers[i].Same {
				t.Errorf("Java reads % x as something other than %s", c.sample.Bytes, c.sample.Text)
			}
			c.check(t, answers[i])
		})
	}
}

func serdesCases(t *testing.T) (cases []javaCase) {
	texts := map[serde.Format][]string{
		serde.String:  {"", "plain", "a\x00b", "Zoë 订单 🙂", " padded\n"},
		serde.Short:   {"0", "-1", "255", "32767", "-32768"},
		serde.Integer: {"0", "1", "-1", "65536", "2147483647", "-2147483648"},
		serde.Long:    {"0", "42", "-1", "16777216", "1798608000000", "9007199254740993", "9223372036854775807", "-9223372036854775808"},
		serde.Float:   {"0", "-0", "0.1", "1e-45", "3.4028235e+38", "NaN", "Infinity", "-Infinity"},
		serde.Double:  {"0", "-0", "0.1", "5e-324", "1.7976931348623157e+308", "NaN", "Infinity", "-Infinity"},
		serde.Boolean: {"true", "false"},
		serde.UUID:    {"123e4567-e89b-12d3-a456-426614174000"},
		serde.Bytes:   {"", "00", "00 ff 7f"},
	}
	dice := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		texts[serde.Long] = append(texts[serde.Long], strconv.FormatInt(int64(dice.Uint64())>>dice.IntN(64), 10))
		texts[serde.Double] = append(texts[serde.Double], serde.FloatText(math.Float64frombits(dice.Uint64()), 64))
		texts[serde.Float] = append(texts[serde.Float], serde.FloatText(float64(math.Float32frombits(dice.Uint32())), 32))
	}
	for format, list := range texts {
		for _, text := range list {
			ours, err := serde.Encode(text, format)
			if err != nil {
				t.Fatal(err)
			}
			cases = append(cases, javaCase{kafkatest.Sample{Format: string(format), Text: text, Bytes: ours}, func(t *testing.T, java kafkatest.Serialized) {
				if !bytes.Equal(ours, java.Written[0]) {
					t.Errorf("%s is % x, and in Java % x", text, ours, java.Written[0])
				}
				if got := serde.Decode(java.Written[0], serde.Options{Format: format}); got.Text != text || got.Format != format || got.Null {
					t.Errorf("Java's %s reads as %+v", text, got)
				}
			}})
		}
	}
	return cases
}

func avroCases(t *testing.T) (cases []javaCase) {
	order := []string{serde.File("address.avsc"), serde.File("order.avsc")}
	const defaults = `"note":null,"paid":false,"weight":1.5,"score":0,"state":"NEW","token":"ff","hash":"6162","tags":[],"counts":{"most":9223372036854775807},"ship":null,"extra":null,"next":null`
	javaDefaults := strings.NewReplacer(`"ff"`, `"\u00ff"`, `"6162"`, `"ab"`).Replace(defaults)
	for _, c := range []struct {
		id                 int
		schemas            []string
		typed, java, shown string
	}{
		{serde.AvroWord, []string{`"string"`}, `"Zoë \"🙂\"\n"`, `"Zoë \"🙂\"\n"`, ""},
		{serde.AvroOrder, order, `{"id": 1}`, `{"id":1,` + javaDefaults + `}`, `{"id":1,` + defaults + `}`},
		{
			serde.AvroOrder, order,
			`{"id":-9223372036854775808,"note":"<b>","paid":true,"weight":0.1,"score":-1e+300,"state":"SENT","token":"0080","hash":"00ff","tags":["a",""],"counts":{"n":9007199254740993},` +
				`"ship":{"city":"Oslo","zip":150},"extra":{"long":7},"next":{"id":2,` + defaults + `}}`,
			`{"id":-9223372036854775808,"note":{"string":"<b>"},"paid":true,"weight":0.1,"score":-1e+300,"state":"SENT","token":"\u0000\u0080","hash":"\u0000\u00ff","tags":["a",""],"counts":{"n":9007199254740993},` +
				`"ship":{"common.Address":{"city":"Oslo","zip":{"int":150}}},"extra":{"long":7},"next":{"shop.Order":{"id":2,` + javaDefaults + `}}}`,
			"",
		},
		{
			serde.AvroLogical, []string{serde.File("logical.avsc")},
			`{"price":-1.29,"rate":-0.0001,"day":"1969-12-31","opens":"00:00:01.500","closes":"23:59:59.999999","at":"1969-12-31T23:59:59.999Z","exactly":"2001-09-09T01:46:40.000000001Z",` +
				`"local":"1970-01-02T00:00:00.000000","never":9223372036854775807,"uuid":"30313233-3435-3637-3839-616263646566","lasts":{"months":1,"days":2,"milliseconds":256},"unknown":"x"}`,
			`{"price":"\u00ff\u007f","rate":"\u00ff\u00ff\u00ff\u00ff","day":-1,"opens":1500,"closes":86399999999,"at":-1,"exactly":1000000000000000001,` +
				`"local":86400000000,"never":9223372036854775807,"uuid":"0123456789abcdef","lasts":"\u0001\u0000\u0000\u0000\u0002\u0000\u0000\u0000\u0000\u0001\u0000\u0000","unknown":"x"}`,
			"",
		},
	} {
		if c.shown == "" {
			c.shown = c.typed
		}
		ours := serde.Encoded(t, c.id, "", c.typed)
		cases = append(cases, javaCase{kafkatest.Sample{Format: "avro", Schemas: c.schemas, Text: c.java, Bytes: ours[serde.IDFrame:]}, func(t *testing.T, java kafkatest.Serialized) {
			if theirs := serde.Framed(c.id, java.Written[0]); !bytes.Equal(ours, theirs) {
				t.Errorf("we write\n% x\nand Java\n% x", ours, theirs)
			}
			for _, body := range java.Written {
				if got := serde.Decode(serde.Framed(c.id, body), serde.WithRegistry); got.Text != c.shown {
					t.Errorf("Java's bytes read as\n%+v\nwant\n%s", got, c.shown)
				}
			}
		}})
	}
	return append(cases, javaCase{kafkatest.Sample{Format: "avro", Schemas: order, Random: 300}, func(t *testing.T, java kafkatest.Serialized) {
		if len(java.Written) != 300 {
			t.Fatalf("Java made up %d values", len(java.Written))
		}
		for _, body := range java.Written {
			theirs := serde.Framed(serde.AvroOrder, body)
			if value := serde.Decode(theirs, serde.WithRegistry); !bytes.Equal(serde.Encoded(t, serde.AvroOrder, "", value.Text), theirs) {
				t.Fatalf("%+v is not written back as % x", value, theirs)
			}
		}
	}})
}

func descriptorSet(file protoreflect.FileDescriptor, set *descriptorpb.FileDescriptorSet) *descriptorpb.FileDescriptorSet {
	if slices.ContainsFunc(set.File, func(f *descriptorpb.FileDescriptorProto) bool { return f.GetName() == file.Path() }) {
		return set
	}
	for i := range file.Imports().Len() {
		descriptorSet(file.Imports().Get(i), set)
	}
	set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	return set
}

func protobufCases(t *testing.T) (cases []javaCase) {
	descriptors, err := proto.Marshal(descriptorSet(serde.ProtoFile(serde.Registered()[serde.ProtoOrder]), &descriptorpb.FileDescriptorSet{}))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range serde.ProtoSamples {
		ours, ok := bytes.CutPrefix(serde.Encoded(t, serde.ProtoOrder, c.Message, c.Text), serde.Framed(serde.ProtoOrder, nil, c.Indexes...))
		if !ok {
			t.Errorf("%s starts with % x", c.Message, ours)
		}
		sample := kafkatest.Sample{Format: "protobuf", Descriptors: descriptors, Message: c.Message, Text: c.Text, Bytes: ours}
		cases = append(cases, javaCase{sample, func(t *testing.T, java kafkatest.Serialized) {
			got := serde.Decode(serde.Framed(serde.ProtoOrder, java.Written[0], c.Indexes...), serde.WithRegistry)
			if got.Text != c.Text || got.Message != c.Message {
				t.Errorf("Java's bytes read as\n%+v\nwant\n%s", got, c.Text)
			}
			serde.SameJSON(t, got.Text, java.Text)
		}})
	}
	return cases
}

// googleTypeCases hold the built-in imports against Google's own.
func googleTypeCases(t *testing.T) (cases []javaCase) {
	names, _ := fs.Glob(serde.BuiltIn, "imports/google/type/*.proto")
	if len(names) == 0 {
		t.Fatal("nothing is built in")
	}
	for _, name := range names {
		schema, _ := serde.Compiled(t, serde.Resolved(kafka.Protobuf, fmt.Sprintf(`syntax = "proto3"; import "google/type/%s";`, path.Base(name))))
		ours := protodesc.ToFileDescriptorProto(serde.ProtoFile(schema).Imports().Get(0))
		class := ""
		if len(ours.MessageType) > 0 {
			class = ours.MessageType[0].GetName()
		} else {
			class = ours.EnumType[0].GetName()
		}
		cases = append(cases, javaCase{kafkatest.Sample{Format: "descriptor", Text: "com.google.type." + class + "Proto"}, func(t *testing.T, java kafkatest.Serialized) {
			theirs := &descriptorpb.FileDescriptorProto{}
			if err := proto.Unmarshal(java.Written[0], theirs); err != nil {
				t.Fatal(err)
			}
			ignored := cmp.Options{protocmp.IgnoreFields(theirs, "options"), protocmp.IgnoreFields(&descriptorpb.FieldDescriptorProto{}, "json_name")}
			if diff := cmp.Diff(theirs, ours, protocmp.Transform(), ignored); diff != "" {
				t.Errorf("%s differs from Google's:\n%s", name, diff)
			}
		}})
	}
	return cases
}
