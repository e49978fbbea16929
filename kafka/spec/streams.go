package spec

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Stream is a declared mirror stream. Its destination is the cluster that the spec is applied to.
// A disabled one may have only its name.
type Stream struct {
	Name   string `json:"name"`
	Source string `json:"source,omitempty"`
	// Topics are sorted.
	Topics            []string           `json:"topics,omitempty"`
	Pattern           string             `json:"pattern,omitempty"`
	Prefix            string             `json:"prefix,omitempty"`
	Rename            string             `json:"rename,omitempty"`
	Partitioning      kafka.Partitioning `json:"partitioning"`
	Start             kafka.Start        `json:"start"`
	MaxBytesPerSecond int64              `json:"max_bytes_per_second,omitempty"`
	// GroupID is empty for the default.
	GroupID string `json:"group_id,omitempty"`
	// Groups are sorted.
	Groups     []string          `json:"groups,omitempty"`
	MaxWorkers int               `json:"max_workers,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	// Disabled means that the stream must not exist.
	Disabled bool     `json:"disabled,omitempty"`
	Clusters Clusters `json:"clusters,omitzero"`
	kafka.Position
}

// Resolve is the stream as it would run between two clusters.
func (s Stream) Resolve(sourceID, destination, destinationID string) kafka.Stream {
	return kafka.Stream{
		Name: s.Name, Source: s.Source, SourceID: sourceID, Destination: destination, DestinationID: destinationID,
		Topics: s.Topics, Pattern: s.Pattern, Prefix: s.Prefix, Rename: s.Rename, Partitioning: s.Partitioning, Start: s.Start,
		MaxBytesPerSecond: s.MaxBytesPerSecond, GroupID: cmp.Or(s.GroupID, kafka.DefaultGroupID(destinationID, s.Name)),
		Groups: s.Groups, MaxWorkers: s.MaxWorkers, Labels: s.Labels,
	}
}

// The keys of a stream that have more than one spelling.
const (
	MaxBytesPerSecond = "max-bytes-per-second"
	GroupID           = "group-id"
	MaxWorkers        = "max-workers"
)

// MaxStreams bounds the work of looking for loops, which compares streams with each other.
const MaxStreams = 200

var (
	streamKeys = newKeys("name", "source", "topics", "pattern", "prefix", "rename", "partitioning", "start",
		MaxBytesPerSecond, MaxWorkers, GroupID, "groups", "labels", "disabled", "clusters")
	streamName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)
)

// CheckStreamName says why a text can't be a stream's name, which is part of addresses and of a group id.
func CheckStreamName(name string) error {
	if !streamName.MatchString(name) {
		return errors.New(`use up to 100 letters, digits, ".", "_" and "-", starting with a letter or digit`)
	}
	return nil
}

func (p *parser) stream(entry *yaml.Node, doc document) (Stream, bool) {
	mistakes := p.mistakes
	fields, ok := p.fields(entry, "a stream", streamKeys, onlyOnce)
	if !ok {
		return Stream{}, false
	}
	stream := Stream{
		Name:              p.checked(fields["name"], "a stream's name", CheckStreamName),
		Source:            p.checked(fields["source"], "a cluster's name", checkPrintable),
		Topics:            p.streamTopics(fields["topics"]),
		Pattern:           p.pattern(fields["pattern"]),
		Prefix:            p.checked(fields["prefix"], "a prefix", checkStreamPrefix),
		Rename:            p.checked(fields["rename"], "the name of a copy", checkCopyName),
		Partitioning:      choice(p, fields["partitioning"], kafka.ByIdentity, kafka.ByIdentity, kafka.ByKey),
		Start:             choice(p, fields["start"], kafka.Earliest, kafka.Earliest, kafka.Latest, kafka.NoStart),
		MaxBytesPerSecond: int64(p.positive(fields[MaxBytesPerSecond], 64)),
		GroupID:           p.groupID(fields[GroupID]),
		Groups:            p.carriedGroups(fields["groups"]),
		MaxWorkers:        p.positive(fields[MaxWorkers], 32),
		Labels:            p.labels(fields["labels"]),
		Disabled:          p.flag(fields["disabled"]),
		Clusters:          p.clusters(fields["clusters"], doc.clusters),
		Position:          usertext.At(entry),
	}
	if len(stream.Groups) > 0 && stream.Partitioning == kafka.ByKey {
		p.errorf(fields["groups"].key, "groups needs partitioning: identity; by key, a place in one partition of the source is no place in the copy")
	}
	if fields["name"].missing() {
		p.errorf(entry, "this stream has no name")
	}
	if !stream.Disabled {
		p.checkComplete(entry, fields, stream)
	}
	p.checkNaming(fields, stream)
	return stream, p.mistakes == mistakes
}

// checked reads a text that may be missing. It is empty if it is wrong.
func (p *parser) checked(f field, what string, check func(string) error) string {
	if f.missing() {
		return ""
	}
	text, ok := p.text(f)
	if !ok {
		return ""
	}
	if err := check(text); err != nil {
		p.errorf(f.value, "%s can't be %s: %v", usertext.Quote(text), what, err)
		return ""
	}
	return text
}

func checkPrintable(text string) error {
	switch {
	case text == "":
		return errors.New("it is empty")
	case strings.TrimSpace(text) != text || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New("it has hidden characters, or spaces at an end")
	}
	return nil
}

func checkStreamPrefix(prefix string) error {
	switch {
	case prefix == "":
		return errors.New("it is empty; remove the key to keep the names")
	case strings.HasPrefix(prefix, "__"):
		return errors.New("names that start with two underscores are Kafka's own")
	case len(prefix) >= kafka.MaxTopicNameLength:
		return errors.New("it leaves no room for a topic's name")
	}
	return kafka.CheckTopicName(prefix + "x")
}

func checkCopyName(name string) error {
	if kafka.IsInternalTopic(name) {
		return errors.New("that topic is internal to Kafka")
	}
	if name == kafka.LedgerTopic {
		return errors.New("that topic is where streams record their offsets")
	}
	return kafka.CheckTopicName(name)
}

func (p *parser) streamTopics(f field) []string {
	items, ok := p.list(f)
	if ok && !f.missing() && len(items) == 0 {
		p.errorf(f.key, "topics is empty; list the topics to copy")
	}
	var topics []string
	seen := map[string]bool{}
	for _, item := range items {
		switch name, err := item.Value, kafka.CheckTopicName(item.Value); {
		case err != nil && strings.ContainsAny(name, `*|\`):
			p.errorf(item, `%s is not a topic's name; a regular expression goes under "pattern"`, usertext.Quote(name))
		case err != nil && strings.Contains(name, ","):
			p.errorf(item, "%s is not a topic's name; put brackets around a list, as in [a, b]", usertext.Quote(name))
		case err != nil:
			p.errorf(item, "%s is not a legal topic name: %v", usertext.Quote(name), err)
		case kafka.IsInternalTopic(name):
			p.errorf(item, "topic %s is internal to Kafka, and is never copied", name)
		case seen[name]:
			p.warnf(item, "topic %s is listed twice, and is copied once", name)
		default:
			topics, seen[name] = append(topics, name), true
		}
	}
	slices.Sort(topics)
	return topics
}

func (p *parser) checkComplete(entry *yaml.Node, fields map[string]field, stream Stream) {
	if fields["source"].missing() {
		p.errorf(entry, "this stream has no source; name the cluster to copy from")
	}
	if fields["topics"].missing() && fields["pattern"].missing() {
		p.errorf(entry, "this stream has neither topics nor a pattern; say what to copy")
	}
	if len(stream.Clusters) > 1 {
		p.warnf(entry, "a stream has one destination, so this one can be applied to only one of %s; give it its own clusters", usertext.JoinSome(stream.Clusters, 5))
	}
}

// checkNaming covers the keys that must agree on what each copy is called.
func (p *parser) checkNaming(fields map[string]field, stream Stream) {
	pattern, rename := fields["pattern"], fields["rename"]
	if !pattern.missing() && !fields["topics"].missing() {
		p.errorf(pattern.key, "a stream takes topics or a pattern, not both")
	}
	switch {
	case rename.missing():
	case !fields["prefix"].missing():
		p.errorf(rename.key, "a stream takes a prefix or rename, not both")
	case !pattern.missing() || len(stream.Topics) > 1:
		p.errorf(rename.key, "rename needs exactly one topic under topics; for more, use a prefix")
	}
	for _, topic := range stream.Topics {
		if err := checkCopyName(stream.Prefix + topic); err != nil && stream.Rename == "" {
			p.errorf(cmp.Or(fields["prefix"].value, fields["topics"].value), "topic %s can't have a copy named %s: %v", topic, usertext.Quote(stream.Prefix+topic), err)
		}
	}
}

func (p *parser) streams(entries []*yaml.Node, doc document) {
	for _, entry := range entries {
		stream, valid := p.stream(entry, doc)
		if len(p.spec.Streams) == MaxStreams {
			p.stop(entry, "with this entry the spec passes the limit of %s streams", usertext.Number(MaxStreams))
		}
		if valid && p.count(entry, 1+len(stream.Topics)+len(stream.Groups)+len(stream.Labels)) {
			p.spec.Streams = append(p.spec.Streams, stream)
		} else {
			p.spec.Tally.Invalid++
		}
	}
}

func (d *Desired) addStreams(streams []Stream, cluster string) {
	declared := map[string]kafka.Position{}
	for _, stream := range streams {
		switch first, twice := declared[stream.Name]; {
		case !stream.Clusters.Has(cluster):
		case twice:
			d.Conflicts.Add(kafka.Error, stream.Position, "stream %s is declared twice; the first is on line %d", stream.Name, first.Line)
		default:
			d.Streams, declared[stream.Name] = append(d.Streams, stream), stream.Position
		}
	}
}
