package kafkatest

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Tool is the main class of one of Kafka's own tools.
type Tool string

// The tools behind kafka-topics.sh, kafka-acls.sh, kafka-configs.sh, kafka-consumer-groups.sh and kafka-delegation-tokens.sh.
const (
	TopicsTool  Tool = "org.apache.kafka.tools.TopicCommand"
	ACLsTool    Tool = "org.apache.kafka.tools.AclCommand"
	ConfigsTool Tool = "kafka.admin.ConfigCommand"
	GroupsTool  Tool = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
	TokensTool  Tool = "org.apache.kafka.tools.DelegationTokenCommand"
)

func (b *Broker) tool(ctx context.Context, tool Tool, args ...string) *exec.Cmd {
	if b.release != "" {
		class, connection := b.earlierTool(tool)
		return b.java(ctx, class, append(connection, args...)...)
	}
	return b.java(ctx, string(tool), b.asAdmin(args)...)
}

func (b *Broker) asAdmin(args []string) []string {
	return append([]string{"--bootstrap-server", b.Address, "--command-config", b.PropertiesFile()}, args...)
}

// Run runs a tool as Admin, and returns its standard output.
func (b *Broker) Run(tb testing.TB, tool Tool, args ...string) string {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	defer cancel()
	command := b.tool(ctx, tool, args...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		tb.Fatalf("%s %s: %v\n%s%s", tool, strings.Join(args, " "), err, output, &stderr)
	}
	return string(output)
}

// DescribedTopic is a topic as Kafka's topic tool prints it.
type DescribedTopic struct {
	ID                string
	Partitions        int
	ReplicationFactor int
	// Configs are those that don't have their built-in default, so broker settings show here too.
	Configs map[string]string
}

var (
	topicLine    = regexp.MustCompile(`(?m)^Topic: ?(\S+)(?:\tTopicId: (\S+))?\tPartitionCount: ?(\d+)\tReplicationFactor: ?(\d+)\tConfigs: ?(.*)$`)
	configStart  = regexp.MustCompile(`,([a-z.0-9]+=)`)
	resourceLine = regexp.MustCompile(`resourceType=(\w+), name=(.*), patternType=(\w+)\)`)
	bindingLine  = regexp.MustCompile(`\(principal=(.*), host=(.*), operation=(\w+), permissionType=(\w+)\)`)
	// Before Kafka 2.4 the ACL tool has other words.
	earlierResourceLine = regexp.MustCompile("for resource `(\\w+):(\\w+):(.*)`")
	earlierBindingLine  = regexp.MustCompile(`(\S+) has (\w+) permission for operations: (\w+) from hosts: (\S+)`)
	wordStart           = regexp.MustCompile(`\B[A-Z]`)
)

// Topics are the topics with a prefix, according to Kafka's topic tool.
func (b *Broker) Topics(tb testing.TB, prefix string) map[string]DescribedTopic {
	tb.Helper()
	topics := map[string]DescribedTopic{}
	// Asked for all topics, the tool fails if another test deletes one meanwhile.
	args := []string{"--describe", "--if-exists", "--topic", regexp.QuoteMeta(prefix) + ".*"}
	if b.release != "" {
		// Earlier tools lack that flag, and their brokers aren't shared.
		args = args[:1]
	}
	for _, match := range topicLine.FindAllStringSubmatch(b.Run(tb, TopicsTool, args...), -1) {
		if !strings.HasPrefix(match[1], prefix) {
			continue
		}
		topic := DescribedTopic{ID: match[2], Configs: map[string]string{}}
		topic.Partitions, _ = strconv.Atoi(match[3])
		topic.ReplicationFactor, _ = strconv.Atoi(match[4])
		for pair := range strings.SplitSeq(configStart.ReplaceAllString(match[5], "\n$1"), "\n") {
			if name, value, found := strings.Cut(pair, "="); found {
				topic.Configs[name] = value
			}
		}
		topics[match[1]] = topic
	}
	return topics
}

// ACLs are the bindings that contain a text, according to Kafka's ACL tool, sorted. Each
// reads "ALLOW User:alice READ TOPIC LITERAL orders *".
func (b *Broker) ACLs(tb testing.TB, containing string) []string {
	tb.Helper()
	var acls, resource []string
	for line := range strings.Lines(b.Run(tb, ACLsTool, "--list")) {
		line = inLaterWords(line)
		if match := resourceLine.FindStringSubmatch(line); match != nil {
			resource = match
		} else if match := bindingLine.FindStringSubmatch(line); match != nil {
			acl := strings.Join([]string{match[4], match[1], match[3], resource[1], resource[3], resource[2], match[2]}, " ")
			if strings.Contains(acl, containing) {
				acls = append(acls, acl)
			}
		}
	}
	slices.Sort(acls)
	return acls
}

// inLaterWords gives a line of the ACL tool before Kafka 2.4 as later ones print it.
func inLaterWords(line string) string {
	constant := func(word string) string { return strings.ToUpper(wordStart.ReplaceAllString(word, "_$0")) }
	if m := earlierResourceLine.FindStringSubmatch(line); m != nil {
		return fmt.Sprintf("resourceType=%s, name=%s, patternType=%s)", constant(m[1]), m[3], m[2])
	}
	if m := earlierBindingLine.FindStringSubmatch(line); m != nil {
		return fmt.Sprintf("(principal=%s, host=%s, operation=%s, permissionType=%s)", m[1], m[4], constant(m[3]), constant(m[2]))
	}
	return line
}
