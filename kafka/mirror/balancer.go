package mirror

import (
	"cmp"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// bundles is how many workers can share a topic by key. Its partitions with one remainder share a producer, which
// only one worker may have. Checkpoints hold those producers, so the number can never change.
const bundles = 8

// balancer is Kafka's cooperative sticky assignment, run by whichever member the coordinator chooses. It
// keeps bundles whole, and leaves the members beyond max-workers without partitions.
type balancer struct {
	kgo.GroupBalancer
	stream kafka.Stream
}

func newBalancer(stream kafka.Stream) *balancer {
	return &balancer{kgo.CooperativeStickyBalancer(), stream}
}

// ProtocolName has the coordinator keep out every member that could split a bundle, and other programs.
func (b *balancer) ProtocolName() string {
	return "kastellan-" + string(b.stream.Partitioning)
}

func (b *balancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	group, err := kgo.NewConsumerBalancer(b, members)
	return group, group.MemberTopics(), err
}

func (b *balancer) Balance(group *kgo.ConsumerBalancer, sizes map[string]int32) kgo.IntoSyncAssignment {
	b.standBy(group)
	sticky, _ := b.GroupBalancer.(kgo.ConsumerBalancerBalance)
	if b.stream.Partitioning != kafka.ByKey {
		return sticky.Balance(group, sizes)
	}
	// A bundle's first partition stands for it.
	firsts := make(map[string]int32, len(sizes))
	for topic, size := range sizes {
		firsts[topic] = min(size, bundles)
	}
	plan, _ := sticky.Balance(group, firsts).(*kgo.BalancePlan)
	for _, topics := range plan.AsMemberIDMap() {
		for topic, partitions := range topics {
			for _, first := range partitions {
				for next := first + bundles; next < sizes[topic]; next += bundles {
					topics[topic] = append(topics[topic], next)
				}
			}
		}
	}
	return plan
}

// standBy takes the topics from the members that are too many. Those that have partitions keep them.
func (b *balancer) standBy(group *kgo.ConsumerBalancer) {
	type candidate struct {
		*kmsg.ConsumerMemberMetadata
		owned int
		// lot spreads streams over the workers, whose names would always give the same order.
		lot uint32
	}
	var candidates []candidate
	group.EachMember(func(member *kmsg.JoinGroupResponseMember, metadata *kmsg.ConsumerMemberMetadata) {
		c := candidate{ConsumerMemberMetadata: metadata, lot: crc32.ChecksumIEEE([]byte(member.MemberID))}
		for _, topic := range metadata.OwnedPartitions {
			c.owned += len(topic.Partitions)
		}
		if len(metadata.Topics) > 0 {
			candidates = append(candidates, c)
		}
	})
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.owned, a.owned), cmp.Compare(a.lot, b.lot)) })
	if most := b.stream.MaxWorkers; most > 0 {
		for _, spare := range candidates[min(most, len(candidates)):] {
			spare.Topics = nil
		}
	}
}
