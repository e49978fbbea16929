package kafka_test

import (
	"testing"

	"kastellan/kafka"
)

func TestTheLagOnATopicThatTheLoginMayNotDescribeIsUnknown(t *testing.T) {
	group := kafka.DescribedGroup{Type: kafka.ClassicGroup, Members: []kafka.Consumer{{Assigned: []kafka.TopicPartition{{Topic: "orders", Partition: 3}}}}}
	positions := group.Positions(map[string]kafka.TopicLog{"orders": {Unread: "the login may not read the topic"}})
	if len(positions) != 1 || !positions[0].Withheld || positions[0].Committed != kafka.None || positions[0].Owner == nil {
		t.Errorf("the positions are %+v", positions)
	}
	if lag := group.Summary(positions).Lag; lag != (kafka.GroupLag{Unknown: 1}) || lag.Known() {
		t.Errorf("the lag is %+v", lag)
	}
}
