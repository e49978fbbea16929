package kafka

import "strings"

// MetadataLogTag is a tagged field of Metadata answers by which `kraft serve` says what it is. Other clients skip it.
const MetadataLogTag = 0x6b6c

// metadataLogMark has a character that no id of Kafka's has.
const metadataLogMark = "@log"

// MetadataLogID is the id under which a cluster's metadata log is known. It differs from the cluster's own,
// since what the log holds is not what the cluster holds now, and the two must share no ownership, lock or history.
func MetadataLogID(clusterID string) string {
	return clusterID + metadataLogMark
}

// IsMetadataLog reports whether an id stands for `kraft serve`, which has no records and takes no writes.
func IsMetadataLog(id string) bool {
	return strings.HasSuffix(id, metadataLogMark)
}

// KafkaID is the cluster id that Kafka's tools print for an id.
func KafkaID(id string) string { //nolint:revive // It is Kafka's own, as opposed to ours.
	return strings.TrimSuffix(id, metadataLogMark)
}

// OneCluster reports whether two ids are known to stand for the same cluster. Metadata logs never do, since two of one cluster may end at different offsets.
func OneCluster(a, b string) bool {
	return a != "" && a == b && !IsMetadataLog(a)
}
