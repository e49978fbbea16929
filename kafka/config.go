package kafka

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// ConfigType is how a broker parses a topic config.
type ConfigType int

// The types. A config that isn't one of Apache Kafka's has ConfigUnknown.
const (
	ConfigUnknown ConfigType = iota
	ConfigString
	ConfigBool
	ConfigInt
	ConfigLong
	ConfigDouble
	ConfigList
)

// The configs that kastellan reasons about.
const (
	CleanupPolicy      = "cleanup.policy"
	DeleteRetentionMs  = "delete.retention.ms"
	MaxMessageBytes    = "max.message.bytes"
	MinCompactionLagMs = "min.compaction.lag.ms"
	MinInsyncReplicas  = "min.insync.replicas"
	RetentionBytes     = "retention.bytes"
	RetentionMs        = "retention.ms"
)

// topicConfigs are the topic configs of Apache Kafka 2 to 4.
var topicConfigs = map[string]ConfigType{
	CleanupPolicy:                             ConfigList,
	"compression.gzip.level":                  ConfigInt,
	"compression.lz4.level":                   ConfigInt,
	"compression.type":                        ConfigString,
	"compression.zstd.level":                  ConfigInt,
	DeleteRetentionMs:                         ConfigLong,
	"file.delete.delay.ms":                    ConfigLong,
	"flush.messages":                          ConfigLong,
	"flush.ms":                                ConfigLong,
	"follower.replication.throttled.replicas": ConfigList,
	"index.interval.bytes":                    ConfigInt,
	"leader.replication.throttled.replicas":   ConfigList,
	"local.retention.bytes":                   ConfigLong,
	"local.retention.ms":                      ConfigLong,
	"max.compaction.lag.ms":                   ConfigLong,
	"max.message.bytes":                       ConfigInt,
	"message.downconversion.enable":           ConfigBool,
	"message.format.version":                  ConfigString,
	"message.timestamp.after.max.ms":          ConfigLong,
	"message.timestamp.before.max.ms":         ConfigLong,
	"message.timestamp.difference.max.ms":     ConfigLong,
	"message.timestamp.type":                  ConfigString,
	"min.cleanable.dirty.ratio":               ConfigDouble,
	MinCompactionLagMs:                        ConfigLong,
	MinInsyncReplicas:                         ConfigInt,
	"preallocate":                             ConfigBool,
	"remote.log.copy.disable":                 ConfigBool,
	"remote.log.delete.on.disable":            ConfigBool,
	"remote.storage.enable":                   ConfigBool,
	RetentionBytes:                            ConfigLong,
	RetentionMs:                               ConfigLong,
	"segment.bytes":                           ConfigInt,
	"segment.index.bytes":                     ConfigInt,
	"segment.jitter.ms":                       ConfigLong,
	"segment.ms":                              ConfigLong,
	"unclean.leader.election.enable":          ConfigBool,
}

// TypeOfConfig is the type of a topic config.
func TypeOfConfig(name string) ConfigType {
	return topicConfigs[name]
}

// ConfigNames lists the topic configs whose type is known, sorted.
func ConfigNames() []string {
	return slices.Sorted(maps.Keys(topicConfigs))
}

// ConfigChoices lists the values that a config takes, or nil if it has no fixed set.
func ConfigChoices(name string) []string {
	switch name {
	case CleanupPolicy:
		return []string{"compact", "delete"}
	case "compression.type":
		return []string{"producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"}
	case "message.timestamp.type":
		return []string{"CreateTime", "LogAppendTime"}
	}
	return nil
}

// IsThrottle reports whether reassignment tools set this config for as long as they run.
func IsThrottle(name string) bool {
	return name == "leader.replication.throttled.replicas" || name == "follower.replication.throttled.replicas"
}

// TrimConfig drops the spaces around a config's value or one of its items, and control characters too, as the broker does.
// With them, a value would be judged as another than the one that it sets.
func TrimConfig(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r < ' ' || unicode.IsSpace(r) })
}
