package cluster

import (
	"context"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// brokerNames has, for each field of a topic, the broker's configs that give its default. The first with a value counts.
var brokerNames = map[string][]string{
	spec.Partitions:                       {"num.partitions"},
	spec.ReplicationFactor:                {"default.replication.factor"},
	kafka.CleanupPolicy:                   {"log.cleanup.policy"},
	"compression.gzip.level":              {"compression.gzip.level"},
	"compression.lz4.level":               {"compression.lz4.level"},
	"compression.type":                    {"compression.type"},
	"compression.zstd.level":              {"compression.zstd.level"},
	"delete.retention.ms":                 {"log.cleaner.delete.retention.ms"},
	"file.delete.delay.ms":                {"log.segment.delete.delay.ms"},
	"flush.messages":                      {"log.flush.interval.messages"},
	"flush.ms":                            {"log.flush.interval.ms", "log.flush.scheduler.interval.ms"},
	"index.interval.bytes":                {"log.index.interval.bytes"},
	"local.retention.bytes":               {"log.local.retention.bytes"},
	"local.retention.ms":                  {"log.local.retention.ms"},
	"max.compaction.lag.ms":               {"log.cleaner.max.compaction.lag.ms"},
	kafka.MaxMessageBytes:                 {"message.max.bytes"},
	"message.downconversion.enable":       {"log.message.downconversion.enable"},
	"message.format.version":              {"log.message.format.version"},
	"message.timestamp.after.max.ms":      {"log.message.timestamp.after.max.ms"},
	"message.timestamp.before.max.ms":     {"log.message.timestamp.before.max.ms"},
	"message.timestamp.difference.max.ms": {"log.message.timestamp.difference.max.ms"},
	"message.timestamp.type":              {"log.message.timestamp.type"},
	"min.cleanable.dirty.ratio":           {"log.cleaner.min.cleanable.ratio"},
	"min.compaction.lag.ms":               {"log.cleaner.min.compaction.lag.ms"},
	kafka.MinInsyncReplicas:               {"min.insync.replicas"},
	"preallocate":                         {"log.preallocate"},
	kafka.RetentionBytes:                  {"log.retention.bytes"},
	kafka.RetentionMs:                     {"log.retention.ms", "log.retention.minutes", "log.retention.hours"},
	"segment.bytes":                       {"log.segment.bytes"},
	"segment.index.bytes":                 {"log.index.size.max.bytes"},
	"segment.jitter.ms":                   {"log.roll.jitter.ms", "log.roll.jitter.hours"},
	"segment.ms":                          {"log.roll.ms", "log.roll.hours"},
	"unclean.leader.election.enable":      {"unclean.leader.election.enable"},
}

// millisIn has the unit of the broker's configs that are times, and whose negative values all become -1.
var millisIn = map[string]int64{"log.retention.ms": 1, "log.retention.minutes": 60_000, "log.retention.hours": 3_600_000, "log.roll.hours": 3_600_000, "log.roll.jitter.hours": 3_600_000}

// DefaultConfigs asks a broker what a topic inherits for some fields. It leaves out what the broker doesn't tell, which is all if the login may not ask.
func (c *Client) DefaultConfigs(ctx context.Context, fields []string) map[string]string {
	defaults, told := map[string]string{}, map[string]string{}
	listing, err := inTime(ctx, c, func(ctx context.Context) (*kmsg.MetadataResponse, error) {
		return c.metadata(ctx, []kmsg.MetadataRequestTopic{})
	})
	if err != nil {
		return defaults
	}
	resource := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(listing.Brokers[0].NodeID))}
	for _, field := range fields {
		resource.ConfigNames = append(resource.ConfigNames, brokerNames[field]...)
	}
	if resource.ConfigNames == nil {
		return defaults
	}
	for _, config := range c.someConfigs(ctx, []kmsg.DescribeConfigsRequestResource{resource}) {
		told[config.Name] = inMillis(config.Name, *config.Value)
	}
	for _, field := range fields {
		for _, name := range slices.Backward(brokerNames[field]) {
			if value, has := told[name]; has {
				defaults[field] = value
			}
		}
	}
	return defaults
}

func inMillis(name, text string) string {
	count, err := strconv.ParseInt(text, 10, 64)
	if millisIn[name] == 0 || err != nil {
		return text
	}
	return strconv.FormatInt(max(-1, count*millisIn[name]), 10)
}

// DefaultShape is what a topic of this unused name would get if it named neither, or zeros. Nothing is created.
// The controller decides that, and its num.partitions and default.replication.factor needn't be those that a broker shows.
func (c *Client) DefaultShape(ctx context.Context, name string) (partitions, replicationFactor int) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.TimeoutMillis, request.ValidateOnly = c.timeoutMillis(), true
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: -1, ReplicationFactor: -1}}
	response, err := inTime(ctx, c, func(ctx context.Context) (*kmsg.CreateTopicsResponse, error) {
		return request.RequestWith(ctx, c.franz)
	})
	if err != nil || len(response.Topics) == 0 || response.Topics[0].ErrorCode != 0 {
		return 0, 0
	}
	return max(0, int(response.Topics[0].NumPartitions)), max(0, int(response.Topics[0].ReplicationFactor))
}
