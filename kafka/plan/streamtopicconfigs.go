package plan

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"kastellan/kafka"
)

const (
	timestampType = "message.timestamp.type"
	createTime    = "CreateTime"
	// leastSegmentBytes is the least that Kafka 4 takes.
	leastSegmentBytes = 1 << 20
)

// A config that is in none of these lists belongs to the cluster that the topic is on, as
// min.insync.replicas and throttles do, and is never copied.
var (
	// keptConfigs decide which records a topic holds, so they are copied even where the source only inherits them.
	keptConfigs = []string{kafka.CleanupPolicy, kafka.RetentionMs, kafka.RetentionBytes, kafka.MaxMessageBytes}
	// compactionConfigs are among those if the topic is compacted.
	compactionConfigs = []string{"delete.retention.ms", "min.compaction.lag.ms", "max.compaction.lag.ms", "min.cleanable.dirty.ratio"}
	// chosenConfigs are copied where they are set on the source topic.
	chosenConfigs = []string{"compression.type", "segment.bytes", "segment.ms", "segment.jitter.ms"}
	// timestampLimits are lifted, since a copy arrives later than its record did.
	timestampLimits = []string{"message.timestamp.before.max.ms", "message.timestamp.after.max.ms", "message.timestamp.difference.max.ms"}

	unlimited = strconv.FormatInt(math.MaxInt64, 10)
)

// configOf is the value in effect, or empty if the broker has no such config.
func configOf(topic kafka.Topic, name string) string {
	if value := liveValue(topic, name); value != nil {
		return value.Text
	}
	return ""
}

func numberOf(topic kafka.Topic, name string) int64 {
	number, _ := strconv.ParseInt(configOf(topic, name), 10, 64)
	return number
}

// copyConfigs are the overrides of a new copy. The sample shows which configs the destination knows.
// Without one the timestamp limits are left for followedConfigs, which sees the copy itself.
func copyConfigs(source, sample kafka.Topic) map[string]string {
	configs := map[string]string{timestampType: createTime}
	compacted := slices.Contains(asList(configOf(source, kafka.CleanupPolicy)), "compact")
	for _, name := range slices.Concat(keptConfigs, compactionConfigs, chosenConfigs) {
		_, chosen := source.Overrides[name]
		wanted := chosen || slices.Contains(keptConfigs, name) || compacted && slices.Contains(compactionConfigs, name)
		known := sample.Overrides == nil || slices.Contains(keptConfigs, name) || liveValue(sample, name) != nil
		if value := liveValue(source, name); wanted && known && value != nil {
			configs[name] = value.Text
		}
	}
	if _, set := configs["segment.bytes"]; set && numberOf(source, "segment.bytes") < leastSegmentBytes {
		configs["segment.bytes"] = strconv.Itoa(leastSegmentBytes)
	}
	for _, name := range timestampLimits {
		if liveValue(sample, name) != nil && sample.Inherited[name] != unlimited {
			configs[name] = unlimited
		}
	}
	return configs
}

// dropUnknown takes out of a new copy's overrides those that an earlier release would refuse.
func dropUnknown(configs map[string]string, lacks kafka.Lacks) {
	if lacks.MaxCompactionLag {
		delete(configs, "max.compaction.lag.ms")
	}
	if lacks.Zstd && configs["compression.type"] == "zstd" {
		delete(configs, "compression.type")
	}
}

// followedConfigs are what a stream changes later on a copy that it created: only what would refuse
// records. A shorter retention or another cleanup policy on the source must not delete the copy's records too.
func followedConfigs(source, live kafka.Topic) map[string]string {
	configs := map[string]string{}
	if size := numberOf(live, kafka.MaxMessageBytes); size > 0 && size < numberOf(source, kafka.MaxMessageBytes) {
		configs[kafka.MaxMessageBytes] = configOf(source, kafka.MaxMessageBytes)
	}
	for _, name := range timestampLimits {
		if value, inherited := live.Inherited[name]; inherited && value != unlimited {
			configs[name] = unlimited
		}
	}
	return configs
}

// copyWarnings say how a copy will differ from its source, apart from the configs that are about to be put right.
func copyWarnings(source, live kafka.Topic, followed map[string]string) (warnings []string) {
	appendTime := configOf(live, timestampType) == "LogAppendTime"
	if appendTime {
		warnings = append(warnings, "has message.timestamp.type LogAppendTime, so the copies lose their timestamps")
	}
	if theirs, ours := configOf(source, kafka.CleanupPolicy), configOf(live, kafka.CleanupPolicy); !SameValue(kafka.CleanupPolicy, theirs, ours) {
		warnings = append(warnings, fmt.Sprintf("has cleanup.policy %s and its source has %s, so they won't keep the same records", ours, theirs))
	}
	theirs, ours := numberOf(source, kafka.MaxMessageBytes), numberOf(live, kafka.MaxMessageBytes)
	if ours > 0 && ours < theirs && followed[kafka.MaxMessageBytes] == "" {
		warnings = append(warnings, fmt.Sprintf("has max.message.bytes %d and its source has %d, so a larger record halts its partition", ours, theirs))
	}
	for _, name := range timestampLimits {
		limit := configOf(live, name)
		// A record that wasn't too far ahead for the source is even less so by the time it is copied.
		covered := name == "message.timestamp.after.max.ms" && liveValue(source, name) != nil && numberOf(source, name) <= numberOf(live, name)
		if limit != "" && limit != unlimited && followed[name] == "" && !covered && !appendTime {
			warnings = append(warnings, fmt.Sprintf("has %s %s, so a record with a timestamp beyond that halts its partition", name, limit))
		}
	}
	return warnings
}
