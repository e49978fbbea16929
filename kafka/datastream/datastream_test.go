package datastream

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

func document(source, destination string, metadata ...string) Datastream {
	d := Datastream{Name: " copy-1 ", ConnectorName: "east", TransportProviderName: "west", Source: &Source{ConnectionString: "kafka://e:1/" + source}, Metadata: Metadata{}}
	if destination != "" {
		d.Destination = &Destination{ConnectionString: "kafkassl://w:2/" + destination}
	}
	for pair := range slices.Chunk(metadata, 2) {
		d.Metadata[pair[0]] = pair[1]
	}
	return d
}

func mustFail(t *testing.T, input any, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%+v: the error is %v, and should say %q", input, err, want)
	}
}

func TestConnectionStrings(t *testing.T) {
	for text, want := range map[string]string{
		"kafkassl:// a:9093 , B.example:09093/ orders": "kafkassl://a:9093,B.example:9093/orders",
		"kafka://[::1]:1,/^a.*$":                       "kafka://[::1]:1/^a.*$",
	} {
		if got, err := ParseConnection(" " + text + " "); err != nil || got.String() != want {
			t.Errorf("%q reads as %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"http://a:1/t": "must start with", "kafka://a:1": "no topic", "kafka://a:1/ ": "no topic", "kafka:///t": "no broker", "kafka://a/t": `"a" has no port`,
		"kafka://a:70000/t": "no port", "kafka://x y:1/t": `"x y" can't be a host`, "kafka://a:1/b/c": "no port", "kafka://u:secret@a:1/t": "has a login",
	} {
		_, err := ParseConnection(text)
		mustFail(t, text, err, want)
	}
	if BrokerKey("A.example.:1") != BrokerKey("a.example:1") || BrokerKey("[0:0::1]:1") != BrokerKey("[::1]:1") || BrokerKey("a:1") == BrokerKey("a:2") {
		t.Error("spellings of a broker are not told from other brokers")
	}
}

func TestJavaOnlySyntaxIsNamed(t *testing.T) {
	for _, pattern := range []string{`^(?!tmp).*`, `(?<=a)b`, `(?>a)`, `a++`, `a{2}+`, `(a)\1`, `[a-z&&[^q]]`, `[a[0-9]]+`, `[[:alpha:]]`, `\p{Alnum}+`, `[\p{IsLatin}]`, `(?x)a`, `a\Z`} {
		mustFail(t, pattern, CheckPattern(pattern), "Java-only syntax")
	}
	for _, pattern := range []string{`^a-.*$`, `[*+]+`, `\++`, `\Q(?!\E`, `(?i)a`, `[]a]+`, `\p{L}+`, `(?<n>a)`, `a+?`, `\\1`} {
		if err := CheckPattern(pattern); err != nil {
			t.Errorf("%s: %v", pattern, err)
		}
	}
	mustFail(t, "a(", CheckPattern("a("), "missing closing )")
	mustFail(t, "*", CheckPattern("*"), `did you mean ".*"?`)
}

func TestPlainNamesBecomeTopics(t *testing.T) {
	for source, want := range map[string]string{
		"a": "a", "^a-b$": "a-b", "b|a|b": "a b", `^(?:a\.b|c)$`: "a.b c", `^a$|^b[.]c$`: "a b.c", `\Qa.b\E`: "a.b", "a.b": "a.b",
		"a.": "", ".a": "", "a..b": "", "a.*": "", "a.{1}b": "", "(a|b)c": "", "a|": "", "(?i)a": "", `a\d`: "",
	} {
		c, err := ToStream(document(source, ""), Options{})
		if err != nil || strings.Join(c.Stream.Topics, " ") != want || (c.Stream.Pattern == source) != (want == "") || (len(c.Warnings) > 0) != (source == "a.b") {
			t.Errorf("%s gives %+v, %v", source, c, err)
		}
	}
	lookalike := Options{SourceTopics: []string{"a.b", "a-b"}}
	if c, err := ToStream(document("a.b", ""), lookalike); err != nil || c.Stream.Pattern != "a.b" || len(c.Warnings) != 1 {
		t.Errorf("a dot that matches another topic gives %+v, %v", c, err)
	}
	_, err := ToStream(document("a.b", "c"), lookalike)
	mustFail(t, "a.b", err, "not one plain name")
	if c, err := ToStream(document("a.b", "c"), Options{Literal: true, SourceTopics: lookalike.SourceTopics}); err != nil || c.Stream.Rename != "c" || c.Warnings != nil {
		t.Errorf("a literal topic gives %+v, %v", c, err)
	}
}

func TestDefaultsAndSettings(t *testing.T) {
	want := spec.Stream{Name: "copy-1", Source: "east", Clusters: spec.Clusters{"west"}, Topics: []string{"a"}, Partitioning: kafka.ByKey, Start: kafka.Earliest, GroupID: "copy-1"}
	if c, err := ToStream(document("a", ""), Options{}); err != nil || !reflect.DeepEqual(c.Stream, want) {
		t.Errorf("the defaults are %+v, %v", c.Stream, err)
	}
	c, err := ToStream(document("a", "dr.*", KeyOwner, "data team", KeyGroupID, "old ", KeyIdentity, "TRUE", KeyOffsetReset, "none", KeyPrefix, "x-", KeyMaxTasks, "3",
		KeyPaused, `{"a ":["2","1"]}`, KeyNumTasks, "9", "system.ttl.ms", "5", "system.customCheckpoint", "false", "system.auto.ofset.reset", "latest", KeyReuse, "true"), Options{MaxTasks: 7})
	want.Partitioning, want.Start, want.GroupID, want.Prefix, want.MaxWorkers, want.Labels = kafka.ByIdentity, kafka.NoStart, "old ", "dr.x-", 3, map[string]string{"owner": "data team"}
	if err != nil || !reflect.DeepEqual(c.Stream, want) || len(c.Warnings) != 1 || len(c.Unsupported) != 3 || FormatPaused(c.Paused.Partitions) != `{"a":["1","2"]}` {
		t.Errorf("the settings give %+v, %v", c, err)
	}
}

func TestNotesStayAsTheyAre(t *testing.T) {
	for _, text := range []string{"", " ", "~", "null", "007", "a\nb\n", "\t", "данные", "“a”", "x: #y", "'\"", "*a", "<<", "${HOME}", strings.Repeat("long ", 100)} {
		c, err := ToStream(document("a", "", "note", text, "<<", "x"), Options{})
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		written, _ := spec.AddStream("", c.Stream)
		if parsed, _ := spec.Parse([]byte(written)); !reflect.DeepEqual(parsed.Streams[0].Labels, map[string]string{"note": text, "<<": "x"}) {
			t.Errorf("%q is written as\n%s", text, written)
		}
	}
}

func TestMistakesNameTheirField(t *testing.T) {
	for want, d := range map[string]Datastream{
		"name is required":                  {},
		`name can't be "a b"`:               {Name: "a b"},
		"connectorName is required":         {Name: "a"},
		"transportProviderName is required": {Name: "a", ConnectorName: "b"},
		"source.connectionString is req":    {Name: "a", ConnectorName: "b", TransportProviderName: "c"},
		"has a bad pattern":                 document("a(", ""),
		"not one plain name":                document("a|b", "c"),
		`"c d" can't be the name of a copy`: document("a", "c d"),
		"internal to Kafka":                 document("__consumer_offsets", ""),
		`maxTasks is "0"`:                   document("a", "", KeyMaxTasks, "0"),
		`Enabled is "yes"`:                  document("a", "", KeyIdentity, "yes"),
		"earliest, latest or none":          document("a", "", KeyOffsetReset, "smallest"),
		`"1-3" is not a partition of a`:     document("a", "", KeyPaused, `{"a":["1-3"]}`),
		"kastellan.groups needs":            document("a", "", KeyGroups, "g"),
	} {
		_, err := ToStream(d, Options{})
		mustFail(t, d, err, want)
	}
}

func TestDecoding(t *testing.T) {
	one := `{"name":"a","Status":"PAUSED","dest":{},"source":{"connectionString":"x","topic":"t"}}`
	for _, text := range []string{one, "\ufeff[" + one + "]", `{"paging":{},"elements":[` + one + "]}"} {
		all, err := DecodeAll([]byte(text))
		if err != nil || len(all) != 1 || all[0].Status.Mode() != kafka.ModePaused || !slices.Equal(all[0].Unknown, []string{"dest", "source.topic"}) {
			t.Errorf("%s reads as %+v, %v", text, all, err)
		}
	}
	for text, want := range map[string]string{
		"": "empty", "{\n \"name\": \"é\", - a note\n}": "line 2, column 15", `{“name”:1}`: "'“'", `{"name":`: "unexpected end", `{"status":404,"message":"x"}`: "Status has a JSON number",
		`{"metadata":{"maxTasks":3}}`: "has a JSON number where a string in quotes belongs", `[{"source":"x"}]`: "element 1: ", "{}": "neither", "{} {}": "after top-level value",
	} {
		_, err := DecodeAll([]byte(text))
		mustFail(t, text, err, want)
	}
}

func FuzzParseConnection(f *testing.F) {
	f.Add(" kafkassl://a:1 , [::1]:2/ ^t.*$ ")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := ParseConnection(text)
		if err != nil {
			return
		}
		if again, err := ParseConnection(c.String()); err != nil || !reflect.DeepEqual(again, c) {
			t.Errorf("%q reads as %+v, and that as %+v, %v", text, c, again, err)
		}
	})
}

func FuzzPlainNames(f *testing.F) {
	f.Add(`^(a\.b|c[.]d|\Qe.f\E)$`, "c-d")
	f.Fuzz(func(t *testing.T, pattern, other string) {
		if CheckPattern(pattern) != nil {
			return
		}
		compiled, _ := kafka.CompilePattern(pattern)
		names, loose := plainNames(pattern)
		if slices.ContainsFunc(names, func(name string) bool { return !compiled.MatchString(name) }) ||
			names != nil && !loose && compiled.MatchString(other) != slices.Contains(names, other) {
			t.Errorf("%q is not the names %q; try %q", pattern, names, other)
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	for _, d := range []Datastream{
		document(`a\.b`, "c", KeyOwner, "x: #y", KeyGroupID, " g ", KeyPaused, `{"a.b":["0","*"]}`),
		document("^a-.*$", "p.*", KeyIdentity, "true", KeyGroups, "h, g", KeyMaxBytesPerSecond, "9", KeyMaxTasks, "2"),
	} {
		text, _ := json.Marshal(d)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		all, _ := DecodeAll(text)
		for _, d := range all {
			c, err := ToStream(d, Options{})
			if err != nil {
				continue
			}
			stream := c.Stream.Resolve("", c.Stream.Clusters[0], "")
			back, err := ToStream(FromStream(stream, Facts{Source: c.Source, Destination: c.Source, Paused: c.Paused.Partitions}), Options{})
			if err != nil || !reflect.DeepEqual(back.Stream, c.Stream) || !slices.Equal(back.Paused.Partitions, c.Paused.Partitions) || back.Unsupported != nil {
				t.Errorf("%+v comes back as %+v, %v", c, back, err)
			}
			written, _ := spec.AddStream("", c.Stream)
			if parsed, _ := spec.Parse([]byte(written)); !parsed.Streams[0].Resolve("", stream.Destination, "").Equal(stream) {
				t.Errorf("%+v is written as\n%s", stream, written)
			}
		}
	})
}
