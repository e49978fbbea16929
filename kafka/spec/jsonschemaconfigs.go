package spec

import "kastellan/kafka"

var configMeanings = map[string]string{
	kafka.CleanupPolicy:                       "delete drops old segments, and compact keeps each key's last record. A topic can have both.",
	"compression.gzip.level":                  "The level that the broker uses for gzip.",
	"compression.lz4.level":                   "The level that the broker uses for lz4.",
	"compression.type":                        "How the broker stores batches. producer keeps them as they come.",
	"compression.zstd.level":                  "The level that the broker uses for zstd.",
	"delete.retention.ms":                     "How long compaction keeps a tombstone, in milliseconds.",
	"file.delete.delay.ms":                    "How long a dropped segment's files stay on disk, in milliseconds.",
	"flush.messages":                          "Forces a sync to disk after this many records.",
	"flush.ms":                                "Forces a sync to disk after this many milliseconds.",
	"follower.replication.throttled.replicas": "The replicas that are throttled as followers, as PARTITION:BROKER, or *.",
	"index.interval.bytes":                    "The bytes of log between two entries of the offset index.",
	"leader.replication.throttled.replicas":   "The replicas that are throttled as leaders, as PARTITION:BROKER, or *.",
	"local.retention.bytes":                   "With tiered storage, the bytes of each partition that stay on the broker. -2 follows retention.bytes.",
	"local.retention.ms":                      "With tiered storage, how long records stay on the broker, in milliseconds. -2 follows retention.ms.",
	"max.compaction.lag.ms":                   "The longest that a record waits before it may be compacted, in milliseconds.",
	kafka.MaxMessageBytes:                     "The largest batch that the topic takes, after compression.",
	"message.downconversion.enable":           "Whether the broker converts records for old consumers. Before Kafka 4 only.",
	"message.format.version":                  "The record format on disk. Before Kafka 4 only.",
	"message.timestamp.after.max.ms":          "How far a record's time may be ahead of the broker's, in milliseconds.",
	"message.timestamp.before.max.ms":         "How far a record's time may be behind the broker's, in milliseconds.",
	"message.timestamp.difference.max.ms":     "How far a record's time may be from the broker's, in milliseconds. Before Kafka 4 only.",
	"message.timestamp.type":                  "Whether a record keeps its producer's time or gets the broker's.",
	"min.cleanable.dirty.ratio":               "The share of a log, from 0 to 1, that must be uncompacted before compaction starts.",
	"min.compaction.lag.ms":                   "How long a new record is safe from compaction, in milliseconds.",
	kafka.MinInsyncReplicas:                   "The fewest replicas in sync with which a write with acks=all succeeds.",
	"preallocate":                             "Whether a new segment's file is made at its full size.",
	"remote.log.copy.disable":                 "Stops copying segments to tiered storage, and keeps what is there readable.",
	"remote.log.delete.on.disable":            "Whether turning tiered storage off deletes what it holds.",
	"remote.storage.enable":                   "Whether the topic uses tiered storage.",
	kafka.RetentionBytes:                      "The bytes that each partition keeps. -1 is no limit.",
	kafka.RetentionMs:                         "How long records are kept, in milliseconds. -1 is for ever, and 604800000 is 7 days.",
	"segment.bytes":                           "The size at which a new segment starts.",
	"segment.index.bytes":                     "The size of a segment's offset index.",
	"segment.jitter.ms":                       "The most that is taken off segment.ms at random, in milliseconds.",
	"segment.ms":                              "The age at which a new segment starts, in milliseconds.",
	"unclean.leader.election.enable":          "Whether a replica that is out of sync may become leader, which loses records.",
}

func configsRule() rule {
	configs := rule{
		Type: []string{"object", "null"}, Properties: map[string]rule{}, Others: configList(anyText()),
		Names: &rule{Pattern: topicNameLetters, Not: &rule{Pattern: spellings(topicKeys.names...)}},
	}
	for _, name := range configNames {
		configs.Properties[name] = configRule(name).saying(configMeanings[name])
	}
	return configs
}

func defaultsRule() rule {
	defaults := configsRule()
	var others []string
	for _, name := range topicKeys.names {
		if name != ReplicationFactor {
			others = append(others, name)
		}
	}
	defaults.Names.Not.Pattern = spellings(others...)
	for name := range defaults.Properties {
		defaults.Properties[name] = defined("configs/properties/" + name)
	}
	defaults.Properties[ReplicationFactor] = defined("topic/properties/" + ReplicationFactor)
	defaults.Spellings = where(ReplicationFactor, defaults.Properties[ReplicationFactor]).Spellings
	return defaults
}

func configList(item rule) rule { return anyOf(rule{Type: []string{"array"}, Items: &item}, item) }

func configRule(name string) rule {
	text := anyText()
	if choices := kafka.ConfigChoices(name); choices != nil {
		// Editors offer the choices. Another value is for the broker to judge.
		text = anyOf(rule{Enum: choices}, text)
	}
	switch kafka.TypeOfConfig(name) {
	case kafka.ConfigInt:
		return wholeNumber(32, name == kafka.MaxMessageBytes || name == kafka.MinInsyncReplicas)
	case kafka.ConfigLong:
		return wholeNumber(64, false)
	case kafka.ConfigDouble:
		return realNumber(false)
	case kafka.ConfigBool:
		return defined("flag")
	case kafka.ConfigList:
		return configList(text)
	default:
		return text
	}
}
