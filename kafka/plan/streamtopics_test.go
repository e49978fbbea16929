package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
)

// brokerOf4 has the defaults that matter of a Kafka 4 broker.
var brokerOf4 = map[string]string{
	"cleanup.policy": "delete", "retention.ms": "604800000", "retention.bytes": "-1", "max.message.bytes": "1048588", "min.insync.replicas": "1",
	"delete.retention.ms": "86400000", "segment.bytes": "1073741824", "message.timestamp.type": "CreateTime",
	"message.timestamp.before.max.ms": unlimited, "message.timestamp.after.max.ms": "3600000",
}

func topicOn4(name string, partitions int, overrides ...string) kafka.Topic {
	topic := kafka.Topic{Name: name, ID: "id-" + name, Partitions: partitions, Overrides: map[string]string{}, Inherited: maps.Clone(brokerOf4)}
	for _, override := range overrides {
		key, value, _ := strings.Cut(override, "=")
		topic.Overrides[key] = value
		delete(topic.Inherited, key)
	}
	return topic
}

// copyInput is for a stream of every topic, as read with CopyScopes.
func copyInput(stream string, source, destination []kafka.Topic) CopyInput {
	state := func(topics []kafka.Topic) *kafka.State {
		s := &kafka.State{Principal: "User:me", Topics: map[string]kafka.Topic{}, Absent: map[string]bool{}, Denied: map[string]bool{}}
		for _, topic := range topics {
			s.Topics[topic.Name] = topic
		}
		return s
	}
	in := CopyInput{Stream: arrow(stream), Source: state(source), Destination: state(destination)}
	in.Topics = CopiedTopics(in.Stream, in.Source)
	onSource, onDestination := CopyScopes(in.Stream, in.Topics, in.Destination)
	for state, scope := range map[*kafka.State]kafka.Scope{in.Source: onSource, in.Destination: onDestination} {
		for _, name := range scope.Topics {
			state.Absent[name] = state.Topics[name].Name == ""
		}
	}
	return in
}

func stepsInWords(copies Copies) (words []string) {
	for _, step := range copies.Steps {
		text := step.String()
		for _, field := range step.Fields {
			text += fmt.Sprintf(" %s=%s", field.Name, field.After.Text)
		}
		words = append(words, strings.ReplaceAll(text, unlimited, "max"))
	}
	return words
}

func TestACopyGetsTheConfigsThatMakeSense(t *testing.T) {
	source := topicOn4("t", 3, "min.insync.replicas=2", "leader.replication.throttled.replicas=*", "unclean.leader.election.enable=true", "remote.storage.enable=true",
		"message.format.version=2.8", "message.timestamp.type=LogAppendTime", "message.timestamp.before.max.ms=5", "segment.bytes=1000", "segment.jitter.ms=7")
	source.Inherited["cleanup.policy"] = "compact"
	old := topicOn4("other", 1)
	old.Inherited = map[string]string{"message.timestamp.difference.max.ms": "1000"}
	const kept = "retention.bytes=-1 retention.ms=604800000"
	for want, destination := range map[string][]kafka.Topic{
		"delete.retention.ms=86400000 max.message.bytes=1048588 message.timestamp.after.max.ms=max message.timestamp.type=CreateTime " + kept + " segment.bytes=1048576": {topicOn4("other", 1)},
		"max.message.bytes=1048588 message.timestamp.difference.max.ms=max message.timestamp.type=CreateTime " + kept:                                                    {old},
		"delete.retention.ms=86400000 max.message.bytes=1048588 message.timestamp.type=CreateTime " + kept + " segment.bytes=1048576 segment.jitter.ms=7":                nil,
	} {
		copies := MakeCopies(copyInput("s a>b /.* +p.", []kafka.Topic{source}, destination))
		if got := stepsInWords(copies); !slices.Equal(got, []string{"create topic p.t partitions=3 cleanup.policy=compact " + want}) || len(copies.Ready) > 0 {
			t.Errorf("got %q\nwant %s", got, want)
		}
	}
}

func TestWhatIsFollowedOnACopyThatExists(t *testing.T) {
	source := []kafka.Topic{topicOn4("t", 3, "max.message.bytes=5000000", "retention.ms=1")}
	const grow, alter = "add partitions to topic t partitions=3", "alter topic t max.message.bytes=5000000 message.timestamp.after.max.ms=max"
	for _, c := range []struct {
		stream, owner string
		made          bool
		steps         []string
		finding       string
	}{
		{stream: "s a>b t", made: true, steps: []string{grow, alter}},
		{stream: "s a>b t", steps: []string{grow}, finding: "a larger record halts"},
		{stream: "s a>b t key", made: true, steps: []string{grow, alter}},
		{stream: "s a>b t key", finding: "a larger record halts"},
		{stream: "s a>b t key", made: true, owner: "core", finding: "a larger record halts"},
		{stream: "s a>b t", made: true, owner: "core", finding: "has 2, and spec core owns that"},
	} {
		in := copyInput(c.stream, source, []kafka.Topic{topicOn4("t", 2)})
		in.Made, in.Owners = map[string]bool{"t": c.made}, map[string]string{"t": c.owner}
		copies := MakeCopies(in)
		ready := len(c.steps) == 0 && !copies.Findings.HasError()
		if !slices.Equal(stepsInWords(copies), c.steps) || ready != (len(copies.Ready) == 1) ||
			(c.finding == "") != (len(copies.Findings) == 0) || !strings.Contains(fmt.Sprint(copies.Findings), c.finding) {
			t.Errorf("%+v: got %q, %+v", c, stepsInWords(copies), copies)
		}
	}
}

func TestWhyATopicCannotJoin(t *testing.T) {
	long := strings.Repeat("n", kafka.MaxTopicNameLength)
	var source []kafka.Topic
	for _, name := range []string{long, "a.b", "consumer_offsets", "__consumer_offsets", "hidden", "hidden-there", "owned", "stamped", "x.y", "x_y"} {
		source = append(source, topicOn4(name, 1))
	}
	in := copyInput("s a>b later,__consumer_offsets,a.b,consumer_offsets,hidden,hidden-there,owned,stamped,x.y,x_y,"+long+" +__", source,
		[]kafka.Topic{topicOn4("__a_b", 1), topicOn4("__stamped", 1, "message.timestamp.type=LogAppendTime", "cleanup.policy=compact")})
	in.Source.Denied["hidden"], in.Destination.Denied["__hidden-there"], in.Owners = true, true, map[string]string{"__owned": "core"}
	copies := MakeCopies(in)
	got := map[string]string{}
	for _, finding := range copies.Findings {
		got[finding.Subject] += string(finding.Severity) + ": " + finding.WithoutOwner().Message + "\n"
	}
	for topic, want := range map[string][]string{
		long: {"error", "251 characters"}, "a.b": {"error", "collides with topic __a_b"}, "x_y": {"error", "collides with topic __x.y"},
		"consumer_offsets": {"error", "internal"}, "__consumer_offsets": {"error", "internal"},
		"hidden": {"error", "User:me may not read topic hidden on a"}, "hidden-there": {"error", "topic __hidden-there on b"},
		"owned": {"error", "another spec owns"}, "later": {"warning", "doesn't exist on a"}, "stamped": {"warning", "LogAppendTime", "cleanup.policy compact"},
	} {
		if slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(got[topic], part) }) {
			t.Errorf("%s: got %q, want %q", topic, got[topic], want)
		}
	}
	if len(copies.Steps) != 1 || copies.Steps[0].Name != "__x.y" || !slices.Equal(copies.Ready, []string{"stamped"}) {
		t.Errorf("got %q, and ready %q", stepsInWords(copies), copies.Ready)
	}
}

func TestACopyGetsNoConfigThatItsReleaseRefuses(t *testing.T) {
	for lacks, want := range map[kafka.Lacks]int{{}: 2, {MaxCompactionLag: true}: 1, {MaxCompactionLag: true, Zstd: true}: 0} {
		in := copyInput("s a>b /.* +p.", []kafka.Topic{topicOn4("a", 1, "compression.type=zstd", "max.compaction.lag.ms=1000")}, nil)
		in.Destination.Lacks = lacks
		set, _ := MakeCopies(in).Steps[0].Configs()
		maps.DeleteFunc(set, func(name, _ string) bool { return name != "compression.type" && name != "max.compaction.lag.ms" })
		if len(set) != want {
			t.Errorf("with %+v the copy has %v", lacks, set)
		}
	}
}
