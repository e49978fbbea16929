package kraft

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
)

// Resource is what configs are set on. A broker with no name is the default for all brokers.
type Resource struct {
	Type int8
	Name string
}

// Two of the protocol's types of resources. Others are groups and client metrics.
const (
	TopicResource  int8 = 2
	BrokerResource int8 = 4
)

// Configs have their values as a broker would print them. That of a sensitive one is nil.
type Configs map[string]*string

// The log has passwords and keys in the clear, and doesn't mark them. So a value is kept only if it is known to be harmless.
var (
	secretName  = regexp.MustCompile(`(?i)pass|secret|jaas|credential|token|\bkey\b`)
	measureName = regexp.MustCompile(`\b(ms|seconds|bytes|rate|ratio|size|threads|fetchers|connections|factor|messages|level|limit|count|enabled?|validation)\b`)
	measure     = regexp.MustCompile(`^(?i:true|false|-?\d{1,19}(\.\d{1,19})?)$`)
	plainText   = []string{
		"listeners", "advertised.listeners", "listener.security.protocol.map", "max.connections.per.ip.overrides", "metric.reporters",
		"share.auto.offset.reset", "share.isolation.level", "metrics", "match",
	}
)

// inheritedBy has the topic config that each of a broker's configs is the default of.
var inheritedBy = func() map[string]string {
	topicConfigs := map[string]string{}
	for _, name := range kafka.ConfigNames() {
		for _, brokerName := range kafka.BrokerConfigsOf(name) {
			topicConfigs[brokerName] = name
		}
	}
	return topicConfigs
}()

// TypeOf is how Kafka parses a config, if it is a topic's or the default of one.
func TypeOf(resourceType int8, name string) kafka.ConfigType {
	switch resourceType {
	case TopicResource:
		return kafka.TypeOfConfig(name)
	case BrokerResource:
		return kafka.TypeOfConfig(inheritedBy[name])
	}
	return kafka.ConfigUnknown
}

// Shown is a value as a broker would print it, or nil if it may be a secret.
func Shown(resourceType int8, name, value string) *string {
	value = kafka.TrimAsJava(value)
	if kind := TypeOf(resourceType, name); kind != kafka.ConfigUnknown {
		return new(echo(kind, value))
	}
	if slices.Contains(plainText, name) || measure.MatchString(value) && measureName.MatchString(name) && !secretName.MatchString(name) {
		return &value
	}
	return nil
}

// echo parses and prints a value, as DescribeConfigs does. The log has the text as it was sent.
func echo(kind kafka.ConfigType, value string) string {
	switch kind {
	case kafka.ConfigBool:
		return strings.ToLower(value)
	case kafka.ConfigInt, kafka.ConfigLong:
		if number, err := strconv.ParseInt(value, 10, 64); err == nil {
			return strconv.FormatInt(number, 10)
		}
	case kafka.ConfigDouble:
		// Java takes the suffixes of its literals.
		if number, err := strconv.ParseFloat(strings.TrimRight(value, "dDfF"), 64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			return javaDouble(number)
		}
	case kafka.ConfigList:
		var items []string
		seen := map[string]bool{}
		for item := range strings.SplitSeq(value, ",") {
			if item = kafka.TrimAsJava(item); !seen[item] {
				items, seen[item] = append(items, item), true
			}
		}
		return strings.Join(items, ",")
	}
	return value
}

// javaDouble is Double.toString.
func javaDouble(number float64) string {
	digits, exponent := strconv.FormatFloat(number, 'f', -1, 64), ""
	if size := math.Abs(number); size != 0 && (size < 1e-3 || size >= 1e7) {
		digits, exponent, _ = strings.Cut(strconv.FormatFloat(number, 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		exponent = "E" + strconv.Itoa(power)
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + exponent
}
