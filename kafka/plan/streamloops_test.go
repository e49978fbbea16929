package plan

import (
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
)

// arrow makes a stream from "name from>to topics-or-/pattern [+prefix] [=rename] [key]".
func arrow(text string) kafka.Stream {
	words := strings.Fields(text)
	from, to, _ := strings.Cut(words[1], ">")
	stream := kafka.Stream{Name: words[0], Source: from, SourceID: "id-" + from[:1], Destination: to, DestinationID: "id-" + to[:1], Partitioning: kafka.ByIdentity}
	if pattern, is := strings.CutPrefix(words[2], "/"); is {
		stream.Pattern = pattern
	} else {
		stream.Topics = slices.Sorted(strings.SplitSeq(words[2], ","))
	}
	for _, word := range words[3:] {
		switch word[0] {
		case '+':
			stream.Prefix = word[1:]
		case '=':
			stream.Rename = word[1:]
		default:
			stream.Partitioning = kafka.ByKey
		}
	}
	return stream
}

func arrows(texts ...string) (streams []kafka.Stream) {
	for _, text := range texts {
		streams = append(streams, arrow(text))
	}
	return streams
}

func TestStreamHazards(t *testing.T) {
	for name, c := range map[string]struct {
		streams  []string
		existing []string
		want     string
		supposed bool
	}{
		"one way":                     {streams: []string{"s a>b /.*"}},
		"onto itself by another name": {streams: []string{"s a>alias t"}, want: "would copy topic t onto itself"},
		"within a cluster":            {streams: []string{"s a>a t,p.t +p."}},
		"there and back":              {streams: []string{"s a>b t", "r b>a t"}, want: "stream s copies t on a to t on b, then stream r copies t on b to t on a"},
		"back under another name":     {streams: []string{"s a>b t", "r b>a t +b."}},
		"renamed round three":         {streams: []string{"s a>b t =u", "r b>c u +p.", "q c>a p.u =t"}, want: "then stream q copies p.u on c to t on a"},
		"its own copies":              {streams: []string{"s a>a /.* +p."}, existing: []string{"t"}, want: "without end: stream s copies t on a to p.t on a, then stream s copies p.t on a to p.p.t on a, and so on"},
		"its own copies, once":        {streams: []string{`s a>a /(p\.)?t +p.`}, existing: []string{"t"}},
		"prefixes both ways":          {streams: []string{"s a>b /.* +a.", "r b>a /.* +b."}, want: "without end", supposed: true},
		"active and active":           {streams: []string{`s a>b /orders\..* +a.`, `r b>a /orders\..* +b.`}, existing: []string{"orders.eu"}},
		"nothing matches yet":         {streams: []string{`s a>b /(?i)(foo|bar)-[0-9]{3}`, `r b>a /bar-\d+`}, want: "back to where they came from", supposed: true},
		"patterns that meet":          {streams: []string{`s a>b /eu\..*`, `r b>a /.*\.log`}, want: "back to where they came from", supposed: true},
		"listed far away":             {streams: []string{"s a>b /.+", "r b>c /.+ +p.", "q c>a p.rare =rare"}, want: "rare", supposed: true},
		"only feeding a loop":         {streams: []string{"s a>b t", "r b>c t", "q c>b t key", "z c>a other"}, want: "streams s and q would both write"},
		"two into one":                {streams: []string{"s a>c t key", "r b>c u =t"}, want: "streams s and r would both write topic t on c (from t on a and u on b)"},
		"two into one by key":         {streams: []string{"s a>c t key", "r b>c t key"}},
		"two apart":                   {streams: []string{"s a>c /.* +a.", "r b>c /.* +b."}},
		"a pattern meets a list":      {streams: []string{"s a>c /.* +p.", "r b>c p.rare"}, want: "both write topic p.rare", supposed: true},
		"one topic twice":             {streams: []string{"s a>c /t.*", "r a>c /.*t"}, existing: []string{"t"}, want: "both write topic t"},
		"its earlier self":            {streams: []string{"s a>b t", "s a>b t,u"}},
	} {
		t.Run(name, func(t *testing.T) {
			streams := arrows(c.streams...)
			hazards := StreamHazards(streams[0], streams[1:], c.existing)
			if c.want == "" && len(hazards) == 0 {
				return
			}
			if c.want == "" || len(hazards) != 1 || !strings.Contains(hazards[0].Message, c.want) || hazards[0].Supposed != c.supposed {
				t.Errorf("got %+v, want %q", hazards, c.want)
			}
		})
	}
}

func TestOnlyATopicThatIsCopiedCollides(t *testing.T) {
	graph := NewStreamGraph(arrows("s a>c /.*", "r b>c /.*"))
	copies := func(stream, topic string) bool { return stream == "r" && topic == "taken" }
	if graph.Collision("s", "free", copies) != nil || graph.Collision("s", "taken", copies) == nil {
		t.Error("a collision must depend on what the other stream copies")
	}
}

func TestSampleNamesMatchTheirPattern(t *testing.T) {
	for _, pattern := range []string{`.*`, `^orders\.(eu|us)\.v[0-9]+$`, `[^a-z]{2,}`, `(a|b|c|d)(e|f|gg|h){1,3}(ii|j|k)(ll|m|n)(oo|p)\w?`, `(?i)logs-.+`, `((a{10}){10}){10}|z`} {
		matches, names := kafka.Stream{Pattern: pattern}.Matcher(), sampleNames(pattern)
		if len(names) == 0 || len(names) > mostSamples || slices.ContainsFunc(names, func(name string) bool { return !matches(name) && !strings.HasPrefix(name, "__") }) {
			t.Errorf("%s gives %q", pattern, names)
		}
	}
}
