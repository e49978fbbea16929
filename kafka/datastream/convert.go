package datastream

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// Options are what a datastream takes from its server and its connector.
type Options struct {
	// TransportProvider is for a datastream that names none.
	TransportProvider string
	// Start is the connector's consumer.auto.offset.reset, and MaxTasks its strategy.maxTasks, if it has them.
	Start    kafka.Start
	MaxTasks int
	// Literal is for Brooklin's plain KafkaConnector, whose source is one topic's name and no expression.
	Literal bool
	// SourceTopics are those that the source has now, if that is known. They settle what a bare dot means.
	SourceTopics []string
}

// Conversion is a datastream as a spec's stream, with all that a spec has no place for.
type Conversion struct {
	// Stream has the connector's name as its Source, and the transport provider's as its only cluster.
	Stream spec.Stream
	// Destination has no brokers if the datastream has no destination.
	Source, Destination Connection
	Paused              Selection
	// Unsupported says what the datastream asks for and the stream won't do. Warnings say what it does a little otherwise.
	Unsupported, Warnings []string
	// Transforms are those of the unsupported things that change the records, such as encryption.
	Transforms []string
}

// ToStream converts a datastream, with Brooklin's defaults: partitioning by key, and the stream's name as its group.
// The stream is valid in a spec. An error names the field that is wrong.
func ToStream(d Datastream, options Options) (Conversion, error) {
	var c Conversion
	if err := c.names(d, options); err != nil {
		return Conversion{}, err
	}
	if err := cmp.Or(c.source(d.Source, options), c.metadata(d.Metadata, options)); err != nil {
		return Conversion{}, err
	}
	if err := c.destination(d.Destination); err != nil {
		return Conversion{}, err
	}
	for _, field := range d.Unknown {
		c.warn("the field %s is not one of a datastream's, and is ignored", usertext.Quote(field))
	}
	text, err := spec.AddStream("", c.Stream)
	if err != nil {
		return Conversion{}, err
	}
	_, findings := spec.Parse([]byte(text))
	for _, finding := range findings.Of(kafka.Warning) {
		c.warn("%s", finding.Message)
	}
	return c, nil
}

func (c *Conversion) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (c *Conversion) lack(format string, args ...any) {
	c.Unsupported = append(c.Unsupported, fmt.Sprintf(format, args...))
}

func (c *Conversion) names(d Datastream, options Options) error {
	provider := cmp.Or(strings.TrimSpace(d.TransportProviderName), options.TransportProvider)
	c.Stream = spec.Stream{Name: strings.TrimSpace(d.Name), Source: strings.TrimSpace(d.ConnectorName), Clusters: spec.Clusters{provider}}
	switch err := spec.CheckStreamName(c.Stream.Name); {
	case c.Stream.Name == "":
		return errors.New("name is required")
	case err != nil:
		return fmt.Errorf("name can't be %s: %w", usertext.Quote(c.Stream.Name), err)
	case c.Stream.Source == "":
		return errors.New("connectorName is required: the cluster to copy from")
	case provider == "":
		return errors.New("transportProviderName is required, since no default is configured: the cluster to copy to")
	}
	return nil
}

func (c *Conversion) source(source *Source, options Options) (err error) {
	if source == nil || strings.TrimSpace(source.ConnectionString) == "" {
		return errors.New("source.connectionString is required")
	}
	if c.Source, err = ParseConnection(source.ConnectionString); err != nil {
		return fmt.Errorf("source.connectionString is not valid: %w", err)
	}
	topic := c.Source.Topic
	if options.Literal {
		c.Stream.Topics = []string{topic}
		return nil
	}
	if err := CheckPattern(topic); err != nil {
		return fmt.Errorf("source.connectionString has a bad pattern %s: %w", usertext.Quote(topic), err)
	}
	names, loose := plainNames(topic)
	matches := kafka.Stream{Pattern: topic}.Matcher()
	isOther := func(name string) bool { return matches(name) && !slices.Contains(names, name) }
	switch {
	case names == nil:
		c.Stream.Pattern = topic
	case loose && slices.ContainsFunc(options.SourceTopics, isOther):
		c.Stream.Pattern = topic
		c.warn(`a bare dot matches any character, so %s matches more of the source's topics than it names, and all are copied; write \. for a dot`, usertext.Quote(topic))
	case loose:
		c.Stream.Topics = names
		c.warn(`a dot in %s is taken for a dot, where Brooklin lets it match any character; write \. to say so, or .{1} for any character`, usertext.Quote(topic))
	default:
		c.Stream.Topics = names
	}
	return nil
}

func (c *Conversion) destination(destination *Destination) (err error) {
	if destination == nil {
		return nil
	}
	if serde := cmp.Or(destination.KeySerDe, destination.PayloadSerDe, destination.EnvelopeSerDe); serde != "" {
		c.lack("the destination's SerDe %s: records are copied as they are", usertext.Quote(serde))
		c.Transforms = append(c.Transforms, "a SerDe")
	}
	if destination.Partitions != 0 {
		c.warn("destination.partitions is ignored: a new copy gets its source's partitions, unless a spec declares it")
	}
	if strings.TrimSpace(destination.ConnectionString) == "" {
		return nil
	}
	if c.Destination, err = ParseConnection(destination.ConnectionString); err != nil {
		return fmt.Errorf("destination.connectionString is not valid: %w", err)
	}
	s, topic := &c.Stream, c.Destination.Topic
	before, after, wild := strings.Cut(topic, "*")
	switch {
	case wild && after == "":
		s.Prefix = before + s.Prefix
	case len(s.Topics) != 1:
		return fmt.Errorf(`destination.connectionString has the topic %s, but the source %s is not one plain name (a dot that must be a dot is \.); end the destination in /* to keep the names`,
			usertext.Quote(topic), usertext.Quote(c.Source.Topic))
	case wild:
		s.Rename, s.Prefix = strings.ReplaceAll(topic, "*", s.Prefix+s.Topics[0]), ""
	default:
		if s.Prefix != "" {
			c.warn("%s is ignored, since the destination names its topic", KeyPrefix)
		}
		s.Rename, s.Prefix = topic, ""
	}
	return nil
}
