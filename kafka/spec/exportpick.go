package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
)

// KocConfigs are those that kafka-object-creator always shows and exports, inherited or not.
func KocConfigs() []string {
	return []string{kafka.MaxMessageBytes, kafka.CleanupPolicy, kafka.RetentionMs, kafka.MinInsyncReplicas}
}

func (e *exporter) pickTopics(topics []kafka.Topic) error {
	topics = slices.SortedFunc(slices.Values(topics), func(a, b kafka.Topic) int { return cmp.Compare(a.Name, b.Name) })
	taken := make(map[string]string, len(topics))
	for i, topic := range topics {
		name, key := kafka.Visible(topic.Name), kafka.CollisionKey(topic.Name)
		switch err := kafka.CheckTopicName(topic.Name); {
		case i > 0 && topics[i-1].Name == topic.Name:
			return fmt.Errorf("topic %s is given twice", name)
		case topic.Internal || kafka.IsInternalTopic(topic.Name):
		case err != nil:
			e.leaveOut("Topic %s is left out, since its name is not legal: %v.", name, err)
		case topic.Overrides == nil:
			// Declared without its configs, a copy of it could drop records that this one keeps.
			e.leaveOut("Topic %s is left out, since its configs could not be read; that takes describeconfigs on it.", name)
		case taken[key] != "":
			e.leaveOut("Topic %s is left out, since Kafka takes its name for that of %s.", name, taken[key])
		default:
			taken[key] = topic.Name
			e.topics = append(e.topics, e.pickTopic(topic))
		}
	}
	return nil
}

func (e *exporter) pickTopic(live kafka.Topic) exportTopic {
	topic := exportTopic{
		Topic:   Topic{Name: live.Name, Partitions: live.Partitions, ReplicationFactor: live.ReplicationFactor, Configs: map[string]string{}},
		written: map[string]string{},
	}
	switch uneven := live.MostReplicas > live.ReplicationFactor; {
	case e.NoReplicationFactor:
		topic.ReplicationFactor = 0
	case uneven && e.Koc:
		e.leaveOut("The partitions of topic %s have %d to %d replicas; the fewest is written.", live.Name, live.ReplicationFactor, live.MostReplicas)
	case uneven:
		topic.ReplicationFactor = 0
		e.leaveOut("The replication factor of topic %s is left out, since its partitions have %d to %d replicas.", live.Name, live.ReplicationFactor, live.MostReplicas)
	}
	configs := map[string]string{}
	for _, name := range KocConfigs() {
		if value, inherited := live.Inherited[name]; inherited && e.Koc {
			configs[name] = value
		}
	}
	maps.Copy(configs, live.Overrides)
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		if kafka.IsThrottle(name) {
			continue
		}
		written, read, err := exportConfig(name, configs[name])
		if err != nil {
			e.leaveOut("Config %s of topic %s is left out: %v.", kafka.Visible(name), live.Name, err)
			continue
		}
		topic.written[name], topic.Configs[name] = written, read
	}
	return topic
}

// exportConfig gives a value as the text should spell it, and as the parser reads that.
func exportConfig(name, value string) (written, read string, err error) {
	kind := kafka.TypeOfConfig(name)
	value = kafka.TrimConfig(value)
	switch {
	case topicKeys.has(name):
		return "", "", errors.New("a spec takes that name for one of a topic's own keys")
	case value == "" && kind != kafka.ConfigList && kind != kafka.ConfigUnknown:
		return "", "", errors.New("it has no value")
	case value != "" && !exportMeansTheSame(kind, value):
		return "", "", fmt.Errorf("a spec can't hold the value %q", value)
	}
	configs := map[string]string{}
	err = exportAsk(value, func(p *parser, node *yaml.Node) {
		if value == "" {
			node.Kind = yaml.SequenceNode
		}
		p.config(field{name: name, key: node, value: node}, configs)
	})
	if kind == kafka.ConfigList {
		// Applying sorts a list, and the export of a copy must be the same text.
		value = configs[name]
	}
	return value, configs[name], err
}

// exportMeansTheSame refuses what the parser, which is lenient with people, would read as
// another value than a plan finds on the cluster.
func exportMeansTheSame(kind kafka.ConfigType, value string) bool {
	switch kind {
	case kafka.ConfigBool:
		return strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
	case kafka.ConfigInt, kafka.ConfigLong:
		_, err := strconv.ParseInt(value, 10, 64)
		return err == nil
	case kafka.ConfigDouble:
		return !strings.Contains(value, "_")
	case kafka.ConfigList:
		return !slices.ContainsFunc(strings.Split(value, ","), func(item string) bool { return kafka.TrimConfig(item) == "" })
	default:
		return true
	}
}

func (e *exporter) pickBindings(acls []kafka.ACL) {
	for _, acl := range slices.Compact(slices.SortedFunc(slices.Values(acls), kafka.CompareACLs)) {
		known := slices.Contains(kafka.ResourceTypes(), acl.Type) && slices.Contains(kafka.Operations(), acl.Operation) &&
			(acl.Pattern == kafka.Literal || acl.Pattern == kafka.Prefixed) && (acl.Permission == kafka.Allow || acl.Permission == kafka.Deny)
		if !known {
			e.leaveOut("%s is left out: this release doesn't know that kind of binding.", acl)
		} else if err := exportCheckBinding(acl); err != nil {
			e.leaveOut("%s is left out: %v.", acl, err)
		} else {
			e.bindings = append(e.bindings, acl)
		}
	}
}

func exportCheckBinding(acl kafka.ACL) error {
	if acl.Name == "" || acl.Host == "" {
		return errors.New("its name or host is empty")
	}
	return cmp.Or(
		exportAsk(acl.Name, func(p *parser, node *yaml.Node) {
			p.expand(node, acl.Operation, acl.Type, false)
			p.checkMask(node, acl.Resource)
		}),
		exportAsk(acl.Principal, (*parser).checkPrincipal),
		exportAsk(acl.Host, func(p *parser, node *yaml.Node) { p.hosts(field{name: "hosts", key: node, value: node}, false) }),
	)
}

// exportAsk puts one value before a reader of the parser, so that what a spec can hold is settled in one place.
func exportAsk(value string, read func(*parser, *yaml.Node)) error {
	if !utf8.ValidString(value) {
		return fmt.Errorf("%q is not UTF-8", value)
	}
	p, node := newParser(), &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Tag: "!!str", Value: value}
	if _, ok := p.scalar(node, "it"); ok {
		read(p, node)
	}
	for _, finding := range p.findings {
		if finding.Severity == kafka.Error {
			// The advice after it is for someone who typed the value.
			cause, _, _ := strings.Cut(finding.Message, "; did you mean")
			return errors.New(strings.TrimSuffix(cause, "; save the file as UTF-8"))
		}
	}
	return nil
}
