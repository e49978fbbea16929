package conn

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// ClusterID is who an answer says that it is from, or empty. `kraft serve` gives its cluster's id, and must never pass for that cluster.
func ClusterID(response *kmsg.MetadataResponse) (id string) {
	if response.ClusterID == nil {
		return ""
	}
	id = *response.ClusterID
	response.UnknownTags.Each(func(tag uint32, _ []byte) {
		if tag == kafka.MetadataLogTag {
			id = kafka.MetadataLogID(id)
		}
	})
	return id
}
