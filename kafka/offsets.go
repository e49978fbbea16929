package kafka

// OffsetRange is the part of a partition that a reader of committed records can get: from Oldest up to End, which it leaves out.
type OffsetRange struct {
	Oldest, End int64
}

// Group is a consumer group, as its coordinator has it.
type Group struct {
	// Denied is set if the login may not describe the group. It may exist, and nothing else is known.
	Denied  bool
	Exists  bool
	Members []GroupMember
	// Offsets are those committed for the topics that the login may describe.
	Offsets map[TopicPartition]int64
	// Epochs has the leader epoch of each offset that was committed with one, from Kafka 2.3 on, where clients can check them.
	Epochs map[TopicPartition]int32
}

// GroupMember is a client that is in a group now.
type GroupMember struct {
	ClientID, Host string
}
