package plan

import (
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// CopyInput is all that the topics on a stream's destination depend on.
type CopyInput struct {
	Stream kafka.Stream
	// Topics are the source topics to look at. The states cover their CopyScopes.
	Topics              []string
	Source, Destination *kafka.State
	// Owners has a spec for each topic of the destination that one owns.
	Owners map[string]string
	// Made are the source topics whose copy, as it is there now, this stream created.
	Made map[string]bool
	// Judge is nil where the destination has no policies.
	Judge CopyJudge
}

// Copies is what a stream needs done on its destination.
type Copies struct {
	Steps []Step
	// Ready are the source topics that can be copied as things are. Those with a step can once it is done.
	Ready []string
	// Findings have a source topic as their Subject. An error keeps it from joining.
	Findings kafka.Findings
}

// CopiedTopics lists, sorted, the topics that a stream names or that its pattern matches now.
func CopiedTopics(stream kafka.Stream, source *kafka.State) []string {
	if stream.Pattern == "" {
		return slices.Clone(stream.Topics)
	}
	var topics []string
	matches := stream.Matcher()
	for name, topic := range source.Topics {
		if !topic.Internal && matches(name) {
			topics = append(topics, name)
		}
	}
	slices.Sort(topics)
	return topics
}

// CopyScopes is what MakeCopies needs read. One more topic of the destination shows which configs that knows.
func CopyScopes(stream kafka.Stream, topics []string, destination *kafka.State) (onSource, onDestination kafka.Scope) {
	onSource.Topics = topics
	for _, topic := range topics {
		if name := stream.CopyOf(topic); kafka.CheckTopicName(name) == nil {
			onDestination.Topics = append(onDestination.Topics, name)
		}
	}
	if len(topics) > 0 && len(destination.Topics) > 0 {
		onDestination.Topics = append(onDestination.Topics, slices.Max(slices.Collect(maps.Keys(destination.Topics))))
	}
	return onSource, onDestination
}

type copyPlanner struct {
	CopyInput
	Copies
	// sample is any topic of the destination with its configs, if there is one.
	sample kafka.Topic
	// taken has the destination's names, and those about to be created, by their CollisionKey.
	taken map[string]string
}

// MakeCopies plans the steps that create a stream's missing copies, and keep the others able to take its records.
func MakeCopies(in CopyInput) Copies {
	p := copyPlanner{CopyInput: in, taken: make(map[string]string, len(in.Destination.Topics))}
	for name, topic := range in.Destination.Topics {
		p.taken[kafka.CollisionKey(name)] = name
		if topic.Overrides != nil && name > p.sample.Name {
			p.sample = topic
		}
	}
	for _, topic := range in.Topics {
		p.planCopy(topic)
	}
	return p.Copies
}

func (p *copyPlanner) find(severity kafka.Severity, topic, format string, args ...any) *kafka.Finding {
	finding := p.Findings.Add(severity, kafka.Position{}, format, args...)
	finding.Subject = topic
	return finding
}

func (p *copyPlanner) refuse(topic, format string, args ...any) *kafka.Finding {
	return p.find(kafka.Error, topic, "topic %s can't be copied: "+format, append([]any{topic}, args...)...)
}

func (p *copyPlanner) planCopy(topic string) {
	const unreadable = "the login %s may not read topic %s on %s; it needs describe and describeconfigs on it"
	name, to := p.Stream.CopyOf(topic), p.Stream.Destination
	source, present := p.Source.Topics[topic]
	live, exists := p.Destination.Topics[name]
	switch illegal := kafka.CheckTopicName(name); {
	case source.Internal || kafka.IsInternalTopic(topic):
		p.refuse(topic, "it is internal to Kafka")
	case illegal != nil:
		p.refuse(topic, "the name of its copy isn't legal: %v", illegal)
	case live.Internal || kafka.IsInternalTopic(name):
		p.refuse(topic, "its copy would be %s, which is internal to Kafka", name)
	case name == kafka.LedgerTopic:
		p.refuse(topic, "its copy would be %s, where streams record their offsets", name)
	case p.Source.Denied[topic]:
		p.refuse(topic, unreadable, p.Source.Principal, topic, p.Stream.Source)
	case p.Destination.Denied[name]:
		p.refuse(topic, unreadable, p.Destination.Principal, name, to)
	case !p.Source.Knows(topic) || !p.Destination.Knows(name):
		p.refuse(topic, "it was not read from both clusters")
	case !present:
		p.find(kafka.Warning, topic, "topic %s doesn't exist on %s; it is copied once it does", topic, p.Stream.Source)
	case exists:
		p.keep(source, live)
	case p.Owners[name] != "":
		p.refuse(topic, "%s has no topic %s, and spec %s owns that name; apply that spec to create it", to, name, p.Owners[name]).Owner = p.Owners[name]
	case p.taken[kafka.CollisionKey(name)] != "":
		p.refuse(topic, `its copy %s collides with topic %s on %s: Kafka takes "." and "_" for the same character`, name, p.taken[kafka.CollisionKey(name)], to)
	default:
		p.create(source, name)
	}
}

func (p *copyPlanner) create(source kafka.Topic, name string) {
	fields := copyConfigs(source, p.sample)
	dropUnknown(fields, p.Destination.Lacks)
	fields[spec.Partitions] = strconv.Itoa(source.Partitions)
	if step := creation(name, fields); p.permits(source.Name, step, kafka.Topic{}, true) {
		p.taken[kafka.CollisionKey(name)], p.Steps = name, append(p.Steps, step)
	}
}

func creation(name string, fields map[string]string) Step {
	step := Step{Action: Create, Kind: KindTopic, Name: name}
	for _, field := range sortedFields(fields) {
		step.Fields = append(step.Fields, Field{Name: field, After: &Value{Text: fields[field]}})
	}
	return step
}

// keep looks at a copy that exists. By key, any number of partitions will do, and to add some
// moves keys, so only the stream's own copy follows the source then.
func (p *copyPlanner) keep(source, live kafka.Topic) {
	owner, to := p.Owners[live.Name], p.Stream.Destination
	own := p.Made[source.Name] && owner == ""
	steps := len(p.Steps)
	switch grow := live.Partitions < source.Partitions && (own || p.Stream.Partitioning != kafka.ByKey); {
	case grow && owner != "":
		p.find(kafka.Error, source.Name, "topic %s has %d partitions, but its copy %s on %s has %d, and spec %s owns that; raise them there, since a stream never alters such a topic",
			source.Name, source.Partitions, live.Name, to, live.Partitions, owner).Owner = owner
		return
	case grow && live.Reassigning:
		p.find(kafka.Error, source.Name, "topic %s has %d partitions, and its copy %s on %s gets them once its reassignment has ended", source.Name, source.Partitions, live.Name, to)
		return
	case grow && live.MayBeReassigning:
		p.find(kafka.Error, source.Name, "topic %s has %d partitions, and its copy %s on %s gets them once its replicas are in sync", source.Name, source.Partitions, live.Name, to)
		return
	case grow:
		needed := p.Stream.Partitioning != kafka.ByKey
		if !p.change(source, AddPartitions, live, map[string]string{spec.Partitions: strconv.Itoa(source.Partitions)}, needed) && needed {
			return
		}
	}
	var followed map[string]string
	if own {
		if followed = followedConfigs(source, live); !p.change(source, Alter, live, followed, false) {
			followed = nil
		}
	}
	for _, warning := range copyWarnings(source, live, followed) {
		p.find(kafka.Warning, source.Name, "topic %s on %s %s", live.Name, to, warning)
	}
	if len(p.Steps) == steps {
		p.Ready = append(p.Ready, source.Name)
	}
}

// change reports whether it has added a step.
func (p *copyPlanner) change(source kafka.Topic, action Action, live kafka.Topic, fields map[string]string, needed bool) bool {
	step := Step{Action: action, Kind: KindTopic, Name: live.Name, TopicID: live.ID}
	for _, name := range sortedFields(fields) {
		step.Fields = append(step.Fields, Field{Name: name, Before: liveValue(live, name), After: &Value{Text: fields[name]}})
	}
	if len(fields) == 0 || !p.permits(source.Name, step, live, needed) {
		return false
	}
	p.Steps = append(p.Steps, step)
	return true
}

// CreateLedger is the step that makes a destination's ledger. Pages are written again as they grow, so it
// is compacted, in small segments. Its size bounds what a console reads when it starts.
func CreateLedger() Step {
	return creation(kafka.LedgerTopic, map[string]string{
		spec.Partitions: "1", "cleanup.policy": "compact,delete", "retention.ms": strconv.Itoa(90 * 24 * 3600 * 1000),
		"retention.bytes": strconv.Itoa(1 << 30), "segment.bytes": strconv.Itoa(32 << 20), "min.compaction.lag.ms": "0",
	})
}
