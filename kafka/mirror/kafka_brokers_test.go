package mirror_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

// feedBothWays starts a stream of each partitioning, so that one restart of a broker serves both.
func feedBothWays(t *testing.T, replicas ...int32) (rigs []*rig) {
	t.Helper()
	for _, partitioning := range partitionings {
		r := newRig(t, partitioning)
		r.feed(replicas...)
		r.inFlight()
		r.start()
		rigs = append(rigs, r)
	}
	flow(rigs)
	return rigs
}

func flow(rigs []*rig) {
	for _, r := range rigs {
		r.t.Helper()
		r.flow()
	}
}

func TestEitherClusterIsKilledAndRestarted(t *testing.T) {
	rigs := feedBothWays(t)
	for _, cluster := range []*kafkatest.Cluster{rigs[0].destination, rigs[0].source} {
		restart := kafkatest.Kill(t, cluster.Brokers...)
		for _, r := range rigs {
			kafkatest.Await(t, func() error {
				report := r.worker.Report()
				if report.Problem == "" && !slices.ContainsFunc(report.Partitions, func(p kafka.PartitionReport) bool { return p.Problem != "" }) {
					return errors.New("the report shows no problem while a cluster is down")
				}
				return nil
			})
		}
		restart()
		flow(rigs)
	}
	for _, r := range rigs {
		r.finish()
	}
}

func TestLeadersFailOverOnBothSides(t *testing.T) {
	rigs := feedBothWays(t, 2, 1)
	source, destination := rigs[0].source, rigs[0].destination
	for _, r := range rigs {
		for _, topic := range append(r.topics(), "__consumer_offsets") {
			source.AwaitPartitions(t, topic, inSync)
		}
		for _, topic := range r.copies() {
			destination.AwaitPartitions(t, topic, inSync)
		}
	}
	restart := kafkatest.Kill(t, source.Brokers[1], destination.Brokers[1])
	flow(rigs)
	restart()
	flow(rigs)
	for _, r := range rigs {
		r.finish()
	}
}

func inSync(partition kadm.PartitionDetail) bool { return len(partition.ISR) == 2 }

func TestMessagesOfMagic0And1(t *testing.T) {
	var rigs []*rig
	segments := map[string][]byte{}
	for _, partitioning := range partitionings {
		r := newRig(t, partitioning)
		topic, offset := r.route(kafkatest.Topic{Name: "ancient", Partitions: 1, Replicas: []int32{2}}, nil), int64(0)
		for magic := range 2 {
			for _, codec := range []string{"none", "gzip", "snappy", "lz4"} {
				records := r.records(0, 5)
				records[1].Key, records[2].Value = nil, nil
				for i := range records {
					// With a gap, as compaction leaves.
					offset += int64(1 + i/4)
					records[i].Offset = offset - 1
				}
				segments[topic] = append(segments[topic], r.source.Encode(t, magic, codec, records...)...)
			}
		}
		rigs = append(rigs, r)
	}
	broker := rigs[0].source.Brokers[1]
	wantOutageSeen := beforeAnOutage(t, rigs[0].source)
	restart := kafkatest.Kill(t, broker)
	wantOutageSeen()
	for topic, segment := range segments {
		broker.Plant(t, topic, segment)
	}
	restart()
	for _, r := range rigs {
		topic := r.topics()[0]
		r.write(topic, 5)
		if records := r.source.Read(t, topic)[0]; len(records) != r.numbered || records[0].Timestamp != -1 {
			t.Fatalf("the source has %d of %d records, first %s", len(records), r.numbered, describe(records[0]))
		}
		r.start()
		r.finishExactly()
	}
}

// The source loses records that were copied, and gives their offsets to new ones, up to and past the checkpoint.
func TestAnUncleanElectionOnTheSourceSkipsNothing(t *testing.T) {
	rigs := map[kafka.RunMode]*rig{}
	each := func(act func(r *rig, topic string)) {
		for _, r := range rigs {
			act(r, r.topics()[0])
		}
	}
	for _, mode := range []kafka.RunMode{kafka.ModeRunning, kafka.ModePaused, kafka.ModeStopped} {
		rigs[mode] = newRig(t, kafka.ByIdentity)
		unclean := map[string]string{"unclean.leader.election.enable": "true"}
		rigs[mode].route(kafkatest.Topic{Name: string(mode), Partitions: 1, Replicas: []int32{2, 1}, Configs: unclean}, nil)
	}
	source := rigs[kafka.ModeRunning].source
	each(func(r *rig, topic string) {
		source.MoveLeaders(t, topic, 2)
		r.write(topic, 10)
		source.AwaitPartitions(t, topic, inSync)
		r.start()
	})
	replication := source.Link(t, "broker-1-fetcher")
	replication.BlackHole()
	each(func(r *rig, topic string) {
		// The first write may answer a fetch that was already on its way.
		r.write(topic, 1)
		r.write(topic, 19)
	})
	each(func(r *rig, topic string) { r.catchUp(topic) })
	rigs[kafka.ModePaused].pause()
	rigs[kafka.ModeStopped].stop()

	restart := kafkatest.Kill(t, source.Brokers[1])
	replication.Heal()
	replication.Cut()
	each(func(r *rig, topic string) {
		source.AwaitPartitions(t, topic, func(partition kadm.PartitionDetail) bool { return partition.Leader == 1 })
		if end := source.Ends(t, topic)[0]; end >= 30 {
			t.Fatalf("%s still ends at %d", topic, end)
		}
		r.write(topic, 30)
	})
	restart()
	rigs[kafka.ModePaused].resume()
	rigs[kafka.ModeStopped].start()
	each(func(r *rig, topic string) { r.wantNothingSkipped(topic) })
}

// wantNothingSkipped waits until the copy has all that the source has, and the stream has told of the topic. It
// answers a halt with the oldest record.
func (r *rig) wantNothingSkipped(topic string) {
	r.t.Helper()
	wanted := r.source.Read(r.t, topic)[0]
	kafkatest.Await(r.t, func() error {
		for _, partition := range r.worker.Report().Partitions {
			if partition.Halt != nil && slices.Contains(partition.Halt.Choices, kafka.FromOldest) {
				reset := kafka.Reset{TopicPartition: partition.TopicPartition, HaltKey: partition.Halt.Key, To: kafka.FromOldest}
				r.control(kafka.StreamControl{Mode: kafka.ModeRunning, Resets: []kafka.Reset{reset}})
			}
		}
		copied := r.destination.Read(r.t, copyOf(topic))[0]
		for _, record := range wanted {
			if !slices.ContainsFunc(copied, func(other kafkatest.Record) bool { return content(other) == content(record) }) {
				return fmt.Errorf("%s lacks %s", copyOf(topic), describe(record))
			}
		}
		if !r.toldOf(topic) {
			return fmt.Errorf("no incident tells that %s lost records", topic)
		}
		return nil
	})
}
