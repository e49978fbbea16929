package spec

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// The keys of a topic's shape. No config has these names, so they can stand in one list with configs.
const (
	Partitions        = "partitions"
	ReplicationFactor = "replication.factor"
)

var (
	topicKeys   = newKeys("name", Partitions, ReplicationFactor, "others", "disabled", "recreate", "clusters")
	configNames = kafka.ConfigNames()
)

func (p *parser) defaults(f field, doc *document) {
	if f.blank() {
		return
	}
	doc.configs = map[string]string{}
	pairs, _ := p.pairs(f.value, f.name, topicKeys, onlyOnce)
	for _, pair := range pairs {
		switch {
		case pair.name == ReplicationFactor:
			doc.replicationFactor = p.positive(pair, 16)
		case topicKeys.has(pair.name):
			p.errorf(pair.key, "%s can't be in defaults, which takes %s and topic configs", pair.name, ReplicationFactor)
		default:
			p.config(pair, doc.configs)
		}
	}
}

func (p *parser) topic(entry *yaml.Node, doc document) (Topic, bool) {
	mistakes := p.mistakes
	fields, ok := p.fields(entry, "a topic", topicKeys, onlyOnce)
	if !ok || !p.spend(entry, doc.configsWork) {
		return Topic{}, false
	}
	topic := Topic{
		Name:              p.topicName(entry, fields["name"]),
		Partitions:        p.positive(fields[Partitions], 32),
		ReplicationFactor: p.positive(fields[ReplicationFactor], 16),
		Disabled:          p.flag(fields["disabled"]),
		Recreate:          p.flag(fields["recreate"]),
		Clusters:          p.clusters(fields["clusters"], doc.clusters),
		Configs:           doc.configs,
		Position:          usertext.At(entry),
	}
	p.checkIgnoredClusters(fields["clusters"], topic.Disabled || topic.Recreate)
	if topic.ReplicationFactor == 0 {
		topic.ReplicationFactor = doc.replicationFactor
	}
	places := appendPlaces(make([]Place, 0, 4), fields["name"], fields[Partitions], fields[ReplicationFactor], fields["disabled"], fields["recreate"])
	if others := fields["others"]; !others.blank() {
		topic.Configs = map[string]string{}
		maps.Copy(topic.Configs, doc.configs)
		pairs, _ := p.pairs(others.value, others.name, topicKeys, onlyOnce)
		for _, pair := range pairs {
			if topicKeys.has(pair.name) {
				p.errorf(pair.key, "%s is not a config; put it beside the topic's name, not under others", pair.name)
				continue
			}
			p.config(pair, topic.Configs)
		}
		places = appendPlaces(places, pairs...)
	}
	p.spec.Places[topic.Position] = places
	return topic, p.mistakes == mistakes
}

func (p *parser) topicName(entry *yaml.Node, f field) string {
	if f.missing() {
		p.errorf(entry, "this topic has no name")
		return ""
	}
	name, ok := p.text(f)
	if err := kafka.CheckTopicName(name); ok && err != nil {
		p.errorf(f.value, "%s is not a legal topic name: %v", usertext.Quote(name), err)
	}
	return name
}

// config reads one topic config into configs, in the form that the broker takes.
func (p *parser) config(f field, configs map[string]string) {
	kind := kafka.TypeOfConfig(f.name)
	if kind == kafka.ConfigUnknown && !p.foreignConfig(f) {
		return
	}
	if f.blank() || f.value.Kind == yaml.ScalarNode && kafka.TrimConfig(strings.ReplaceAll(f.value.Value, ",", "")) == "" {
		p.blankConfig(f, kind)
		return
	}
	if kind == kafka.ConfigList || kind == kafka.ConfigUnknown && f.value.Kind == yaml.SequenceNode {
		configs[f.name] = p.listConfig(f)
		return
	}
	text, ok := p.scalar(f.value, f.name)
	if !ok {
		return
	}
	value, err := canonicalConfig(f.name, kind, text)
	if err != nil {
		p.badValue(f, err)
		return
	}
	p.checkChoice(f, value)
	configs[f.name] = value
}

// foreignConfig lets through a name that may be a vendor's or a later Kafka's, but not a slip of the keyboard.
func (p *parser) foreignConfig(f field) bool {
	if !p.spend(f.key, findingWork*10) {
		return false
	}
	nearest, edits := usertext.Nearest(f.name, append(configNames[:len(configNames):len(configNames)], ReplicationFactor))
	if cause := invisibleCause(f.name); cause != "" {
		p.errorf(f.key, "unknown config %s%s", usertext.Quote(f.name), cause)
		return false
	}
	if edits <= 2 || kafka.CheckTopicName(f.name) != nil {
		p.errorf(f.key, "unknown config %s; did you mean %q?", usertext.Quote(f.name), nearest)
		return false
	}
	p.warnf(f.key, "%s is not a topic config of Apache Kafka (the nearest is %q); the broker will decide", usertext.Quote(f.name), nearest)
	return true
}

func (p *parser) blankConfig(f field, kind kafka.ConfigType) {
	switch {
	case f.name == kafka.CleanupPolicy:
		p.errorf(f.key, "%s has no value, which would make Kafka keep the data for ever; write delete or compact, or [] if you mean that", f.name)
	case kind == kafka.ConfigList:
		p.errorf(f.key, "%s has no value; an empty list is written []", f.name)
	default:
		p.errorf(f.key, "%s has no value; remove the line to use the broker's default", f.name)
	}
}

func (p *parser) listConfig(f field) string {
	nodes, _ := p.list(f)
	var items []string
	for _, node := range nodes {
		// Each item is kept twice, in the list and in its text.
		if !p.spend(node, 2*strings.Count(node.Value, ",")+len(node.Value)/bytesPerValue) {
			return ""
		}
		for item := range strings.SplitSeq(node.Value, ",") {
			if item = kafka.TrimConfig(item); item != "" {
				p.checkChoice(f, item)
				items = append(items, item)
			}
		}
	}
	if kafka.TypeOfConfig(f.name) == kafka.ConfigList {
		slices.Sort(items)
		items = slices.Compact(items)
	}
	return strings.Join(items, ",")
}

// checkChoice only warns, since the broker has the last word and is asked before review.
func (p *parser) checkChoice(f field, value string) {
	if choices := kafka.ConfigChoices(f.name); choices != nil && !slices.Contains(choices, value) {
		p.warnf(f.value, "Apache Kafka has no %s %s; %s", f.name, usertext.Quote(value), usertext.Suggest(value, choices))
	}
}

func canonicalConfig(name string, kind kafka.ConfigType, text string) (string, error) {
	switch kind {
	case kafka.ConfigInt:
		number, err := parseInteger(text, 32)
		if err == nil && number < 1 && (name == kafka.MaxMessageBytes || name == kafka.MinInsyncReplicas) {
			err = errors.New("must be positive")
		}
		return strconv.FormatInt(number, 10), err
	case kafka.ConfigLong:
		number, err := parseInteger(text, 64)
		return strconv.FormatInt(number, 10), err
	case kafka.ConfigDouble:
		number, err := parseDouble(text)
		return strconv.FormatFloat(number, 'f', -1, 64), err
	case kafka.ConfigBool:
		set, err := parseBool(text)
		return strconv.FormatBool(set), err
	default:
		return kafka.TrimConfig(text), nil
	}
}
