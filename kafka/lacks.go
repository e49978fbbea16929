package kafka

// Lacks is what a read has shown a cluster to be too old for. The zero value lacks nothing.
type Lacks struct {
	// Zstd came with Kafka 2.1.
	Zstd bool
	// MaxCompactionLag is the topic config of that name, which came with 2.3.
	MaxCompactionLag bool
	// TopicIDs came with 2.8. Only a listing that has a topic tells.
	TopicIDs bool
	// UserACLs are the bindings on a user, which came with 3.3. Only a read of the ACLs tells.
	UserACLs bool
}

// These are the first versions of the Metadata request that a release has, which so tell a broker's age at no cost.
const (
	MetadataOf20 = 6
	MetadataOf21 = 7
	MetadataOf23 = 8
	MetadataOf24 = 9
)
