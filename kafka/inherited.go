package kafka

import "strconv"

// brokerNames has, for each config of a topic, the broker's configs that give its default. The first with a value counts.
var brokerNames = map[string][]string{
	CleanupPolicy:                         {"log.cleanup.policy"},
	"compression.gzip.level":              {"compression.gzip.level"},
	"compression.lz4.level":               {"compression.lz4.level"},
	"compression.type":                    {"compression.type"},
	"compression.zstd.level":              {"compression.zstd.level"},
	DeleteRetentionMs:                     {"log.cleaner.delete.retention.ms"},
	"file.delete.delay.ms":                {"log.segment.delete.delay.ms"},
	"flush.messages":                      {"log.flush.interval.messages"},
	"flush.ms":                            {"log.flush.interval.ms", "log.flush.scheduler.interval.ms"},
	"index.interval.bytes":                {"log.index.interval.bytes"},
	"local.retention.bytes":               {"log.local.retention.bytes"},
	"local.retention.ms":                  {"log.local.retention.ms"},
	"max.compaction.lag.ms":               {"log.cleaner.max.compaction.lag.ms"},
	MaxMessageBytes:                       {"message.max.bytes"},
	"message.downconversion.enable":       {"log.message.downconversion.enable"},
	"message.format.version":              {"log.message.format.version"},
	"message.timestamp.after.max.ms":      {"log.message.timestamp.after.max.ms"},
	"message.timestamp.before.max.ms":     {"log.message.timestamp.before.max.ms"},
	"message.timestamp.difference.max.ms": {"log.message.timestamp.difference.max.ms"},
	"message.timestamp.type":              {"log.message.timestamp.type"},
	"min.cleanable.dirty.ratio":           {"log.cleaner.min.cleanable.ratio"},
	MinCompactionLagMs:                    {"log.cleaner.min.compaction.lag.ms"},
	MinInsyncReplicas:                     {"min.insync.replicas"},
	"preallocate":                         {"log.preallocate"},
	RetentionBytes:                        {"log.retention.bytes"},
	RetentionMs:                           {"log.retention.ms", "log.retention.minutes", "log.retention.hours"},
	"segment.bytes":                       {"log.segment.bytes"},
	"segment.index.bytes":                 {"log.index.size.max.bytes"},
	"segment.jitter.ms":                   {"log.roll.jitter.ms", "log.roll.jitter.hours"},
	"segment.ms":                          {"log.roll.ms", "log.roll.hours"},
	"unclean.leader.election.enable":      {"unclean.leader.election.enable"},
}

// millisIn has the unit of the broker's configs that are times, and whose negative values all become -1.
var millisIn = map[string]int64{"log.retention.ms": 1, "log.retention.minutes": 60_000, "log.retention.hours": 3_600_000, "log.roll.hours": 3_600_000, "log.roll.jitter.hours": 3_600_000}

// BrokerConfigsOf lists the broker's configs that give a topic config its default. The first with a value counts.
func BrokerConfigsOf(topicConfig string) []string {
	return brokerNames[topicConfig]
}

// Inherited is the value of a broker's config in the unit that topics have it in.
func Inherited(name, text string) string {
	count, err := strconv.ParseInt(text, 10, 64)
	if millisIn[name] == 0 || err != nil {
		return text
	}
	return strconv.FormatInt(max(-1, count*millisIn[name]), 10)
}
