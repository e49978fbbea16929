package kraftserve

import "github.com/twmb/franz-go/pkg/kmsg"

var aclLayout = record(fixed(1), text, since(1, fixed(1)), text, text, fixed(2))

// layouts has the fields of each request that is offered, up to its newest version in apis.
var layouts = map[kmsg.Key]part{
	kmsg.ApiVersions:                  record(since(3, text), since(3, text)),
	kmsg.Metadata:                     record(records(since(10, fixed(16)), text), since(4, fixed(1)), between(8, 10, fixed(1)), since(8, fixed(1))),
	kmsg.DescribeTopicPartitions:      record(records(text), fixed(4), nullable(record(text, fixed(4)))),
	kmsg.ListPartitionReassignments:   record(fixed(4), records(text, list(fixed(4)))),
	kmsg.DescribeCluster:              record(fixed(1), since(1, fixed(1)), since(2, fixed(1))),
	kmsg.DescribeConfigs:              record(records(fixed(1), text, list(text)), since(1, fixed(1)), since(3, fixed(1))),
	kmsg.DescribeACLs:                 aclLayout,
	kmsg.DescribeClientQuotas:         record(records(text, fixed(1), text), fixed(1)),
	kmsg.DescribeUserSCRAMCredentials: record(records(text)),

	kmsg.Produce:                 record(since(3, text), fixed(6), records(text, records(fixed(4), blob))),
	kmsg.CreateTopics:            record(records(text, fixed(6), records(fixed(4), list(fixed(4))), records(text, text)), fixed(4), since(1, fixed(1))),
	kmsg.DeleteTopics:            record(between(0, 5, list(text)), since(6, records(text, fixed(16))), fixed(4)),
	kmsg.CreatePartitions:        record(records(text, fixed(4), records(list(fixed(4)))), fixed(5)),
	kmsg.AlterConfigs:            record(records(fixed(1), text, records(text, text)), fixed(1)),
	kmsg.IncrementalAlterConfigs: record(records(fixed(1), text, records(text, fixed(1), text)), fixed(1)),
	kmsg.CreateACLs:              record(list(aclLayout)),
	kmsg.DeleteACLs:              record(list(aclLayout)),
}
