package mirror

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/batch"
)

// point is a place in a source partition.
type point struct {
	offset int64
	// epoch is the leader epoch of the record before it, or -1. With it the source can tell that it has lost that record.
	epoch int32
}

func at(offset int64) point { return point{offset: offset, epoch: -1} }

var noProducer = batch.Producer{ID: -1}

// checkpoint is what the group holds of a partition: its offset, and the rest as that offset's metadata.
type checkpoint struct {
	point
	// These are the topics that it speaks of.
	sourceID, destinationID topicID
	destination             string
	// producer is the last that may have written the partition's copy. Each owner commits a higher epoch
	// before it writes, so the destination refuses an earlier owner that wakes up.
	producer batch.Producer
	// bundled is set if the producer is that of the partition's bundle.
	bundled bool
}

// sameBut reports whether two differ in nothing but their place.
func (c checkpoint) sameBut(other checkpoint) bool {
	c.point = other.point
	return c == other
}

const (
	checkpointMark = "kastellan/1"
	bundledMark    = "key"
)

func (c checkpoint) metadata() string {
	text := fmt.Sprintf("%s %s %s %d %d %s", checkpointMark, c.sourceID, c.destinationID, c.producer.ID, c.producer.Epoch, c.destination)
	if c.bundled {
		text += " " + bundledMark
	}
	return text
}

// parseCheckpoint takes the bare offset of any other program, such as Kafka's tools, for the topics that there are now.
func parseCheckpoint(place point, metadata string) checkpoint {
	foreign := checkpoint{point: at(place.offset), producer: noProducer}
	words := strings.Fields(metadata)
	if len(words) < 6 || words[0] != checkpointMark {
		return foreign
	}
	sourceID, sourceOK := kafka.ParseTopicID(words[1])
	destinationID, destinationOK := kafka.ParseTopicID(words[2])
	id, idErr := strconv.ParseInt(words[3], 10, 64)
	epoch, epochErr := strconv.ParseInt(words[4], 10, 16)
	if !sourceOK || !destinationOK || idErr != nil || epochErr != nil || id < noProducer.ID || epoch < 0 {
		return foreign
	}
	return checkpoint{place, sourceID, destinationID, words[5], batch.Producer{ID: id, Epoch: int16(epoch)}, slices.Contains(words[6:], bundledMark)}
}
