// Package kraft reads a KRaft cluster's metadata log: the newest snapshot, and the records after it. It is pure.
package kraft

import (
	"cmp"
	"slices"
	"time"

	"kastellan/kafka"
)

// UUID is the id of a topic, an ACL or a log directory.
type UUID = [16]byte

// Image is a cluster as its log describes it at one offset. It holds no secret, and is not changed once it has been read.
type Image struct {
	// Topics are sorted by name, and Brokers by id.
	Topics  []*Topic
	Brokers []Broker
	ACLs    []kafka.ACL
	// Configs has only what was set through Kafka's API, not what the brokers' files say.
	Configs    map[Resource]Configs
	Quotas     kafka.Quotas
	ScramUsers []kafka.ScramUser
	// Features has the level of each that is on, such as metadata.version.
	Features map[string]int16

	// Snapshot is the file that the reading began with, if any.
	Snapshot string
	// End is the offset after the last record that counts, and At is when that record was written.
	End int64
	At  time.Time
	// Skipped counts the records of each type that this release doesn't know.
	Skipped map[int]int
	// Warnings have a sentence for each reason to doubt the image.
	Warnings []string
}

// Topic is a topic with its partitions, in the order of their numbers.
type Topic struct {
	Name       string
	ID         UUID
	Partitions []Partition
}

// Partition is what the controller has decided for one. Its Offline is worked out as a broker does.
type Partition struct {
	kafka.Partition
	// Leaving are the replicas that a reassignment is removing.
	Leaving     []int32
	LeaderEpoch int32
	// directories has the log directory of each replica, from Kafka 3.7 on.
	directories []UUID
}

// Reassigning reports whether its replicas are being moved.
func (p Partition) Reassigning() bool {
	return len(p.Joining)+len(p.Leaving) > 0
}

// Broker is a broker's registration.
type Broker struct {
	ID int32
	// Rack is nil if it has none.
	Rack *string
	// Fenced is set while the controller takes it for down.
	Fenced bool
	// directories are the log directories that work.
	directories []UUID
}

// Topic gives nil for a name that the cluster lacks.
func (i *Image) Topic(name string) *Topic {
	at, found := slices.BinarySearchFunc(i.Topics, name, func(t *Topic, name string) int { return cmp.Compare(t.Name, name) })
	if !found {
		return nil
	}
	return i.Topics[at]
}

// Partitions counts those of all topics.
func (i *Image) Partitions() (count int) {
	for _, topic := range i.Topics {
		count += len(topic.Partitions)
	}
	return count
}

// has reports whether a replica in this directory is on a disk that works.
func (b Broker) has(directory UUID) bool {
	// Kafka's reserved ids: one that was never recorded, one that isn't chosen yet, and one that is lost.
	switch directory {
	case UUID{}, UUID{15: 1}:
		return true
	case UUID{15: 2}:
		return false
	}
	return len(b.directories) == 0 || slices.Contains(b.directories, directory)
}

// offlineAmong lists the replicas that no working broker holds. A log with no broker at all says nothing of that.
func (p Partition) offlineAmong(brokers map[int32]Broker) (offline []int32) {
	if len(brokers) == 0 {
		return nil
	}
	for i, id := range p.Replicas {
		if broker, registered := brokers[id]; !registered || broker.Fenced || i < len(p.directories) && !broker.has(p.directories[i]) {
			offline = append(offline, id)
		}
	}
	return offline
}
