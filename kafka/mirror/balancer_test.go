package mirror

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/batch"
)

// shares has each member's partitions of one topic.
type shares map[string][]int32

func (s shares) rebalanced(b *balancer, generation, size int32) shares {
	var members []kmsg.JoinGroupResponseMember
	for id, owned := range s {
		members = append(members, kmsg.JoinGroupResponseMember{MemberID: id, ProtocolMetadata: b.JoinGroupMetadata([]string{"t"}, map[string][]int32{"t": owned}, generation)})
	}
	group, _, _ := b.MemberBalancer(members)
	next := shares{}
	for _, given := range must(group.(kgo.GroupMemberBalancerOrError).BalanceOrError(map[string]int32{"t": size})).IntoSyncAssignment() {
		next[given.MemberID] = must(b.ParseSyncAssignment(given.MemberAssignment))["t"]
	}
	return next
}

func (s shares) owners(unit int32) map[int32][]string {
	owners := map[int32][]string{}
	for id, partitions := range s {
		for _, partition := range partitions {
			if !slices.Contains(owners[partition%unit], id) {
				owners[partition%unit] = append(owners[partition%unit], id)
			}
		}
	}
	return owners
}

// follow reports whether each bundle has one owner, who hasn't taken it from a member that still had it.
func (s shares) follow(before shares, unit int32) bool {
	was := before.owners(unit)
	for bundle, owners := range s.owners(unit) {
		if len(owners) > 1 || was[bundle] != nil && was[bundle][0] != owners[0] {
			return false
		}
	}
	return true
}

func TestNoTwoWorkersEverHaveOneProducer(t *testing.T) {
	for seed := range uint64(200) {
		dice := rand.New(rand.NewPCG(seed, 0))
		stream, unit := kafka.Stream{Partitioning: kafka.ByIdentity, MaxWorkers: dice.IntN(4)}, int32(1000)
		if seed%2 == 0 {
			stream.Partitioning, unit = kafka.ByKey, bundles
		}
		now, size, generation := shares{"first": nil}, 1+dice.Int32N(20), int32(0)
		for range 10 {
			if id := fmt.Sprint(dice.IntN(5)); len(now[id]) > 0 {
				delete(now, id)
			} else {
				now[id] = nil
			}
			size += dice.Int32N(3)
			// What moves is given up in one round, and given out in the next.
			for range 2 {
				generation++
				was := now
				if now = was.rebalanced(newBalancer(stream), generation, size); !now.follow(was, unit) {
					t.Fatalf("seed %d: %v became %v", seed, was, now)
				}
			}
			busy, given, wanted := 0, 0, min(len(now), int(min(size, unit)))
			for _, partitions := range now {
				busy, given = busy+min(1, len(partitions)), given+len(partitions)
			}
			if stream.MaxWorkers > 0 {
				wanted = min(wanted, stream.MaxWorkers)
			}
			if busy != wanted || given != int(size) {
				t.Fatalf("seed %d: of %d partitions, with max-workers %d: %v", seed, size, stream.MaxWorkers, now)
			}
		}
	}
}

func TestAFlowInheritsOnlyItsOwnProducer(t *testing.T) {
	saved := func(copyID byte, epoch int16, bundled bool) checkpoint {
		return checkpoint{destinationID: topicID{copyID}, producer: batch.Producer{ID: 7, Epoch: epoch}, bundled: bundled}
	}
	for name, c := range map[string]struct {
		checkpoints []checkpoint
		want        batch.Producer
	}{
		"the highest epoch":      {[]checkpoint{saved(1, 3, true), {producer: noProducer}, saved(1, 5, true), saved(1, 4, true)}, batch.Producer{ID: 7, Epoch: 6}},
		"none from identity":     {[]checkpoint{saved(1, 3, false)}, noProducer},
		"none from another copy": {[]checkpoint{saved(2, 3, true)}, noProducer},
	} {
		fl := &flow{byKey: true, destinationID: topicID{1}, sinks: []*sink{{}}}
		for _, saved := range c.checkpoints {
			fl.feeds = append(fl.feeds, &feed{saved: saved})
		}
		if fl.inherit(); fl.producer != c.want {
			t.Errorf("%s: got %+v", name, fl.producer)
		}
	}
}
