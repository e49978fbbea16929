package views

import (
	"net/url"

	"kastellan/kafka/plan"
	"kastellan/kafka/timeline"
)

// KindPrincipal is an object only to its history, which follows its bindings, quotas and credentials.
const KindPrincipal = timeline.KindPrincipal

// HistoryURL is the timeline of a topic, a principal, a stream or a group on a cluster.
func HistoryURL(cluster string, kind plan.Kind, name string) string {
	return ClusterURL(cluster) + "/history?" + url.Values{"kind": {string(kind)}, "name": {name}}.Encode()
}
