package kafka

import "time"

// CutOverPhase is how far a cut-over is.
type CutOverPhase string

// While Draining, the stream runs and takes orders. From Stopping on it is stopped, and takes none.
const (
	CutOverDraining CutOverPhase = "draining"
	CutOverStopping CutOverPhase = "stopping"
	CutOverDone     CutOverPhase = "done"
)

// CutOver marks a stream that is being cut over, or has been. Its JSON is stored.
type CutOver struct {
	Change     int64        `json:"change"`
	Phase      CutOverPhase `json:"phase"`
	SourceLost bool         `json:"source_lost,omitempty"`
	// At is when the phase began.
	At time.Time `json:"time"`
	// Was is the mode that the stream goes back to if the cut-over fails while Stopping.
	Was RunMode `json:"was,omitempty"`
}

// Done reports whether there is a cut-over, and it is complete.
func (c *CutOver) Done() bool {
	return c != nil && c.Phase == CutOverDone
}

// TurningPoint is where a copy ended when its stream was cut over. A stream that copies the topic back to its
// origin starts there, since all before it came from the origin. Its JSON is stored and hashed.
type TurningPoint struct {
	ClusterID string `json:"cluster_id"`
	Topic     string `json:"topic"`
	TopicID   string `json:"topic_id,omitempty"`

	OriginClusterID string `json:"origin_cluster_id"`
	Origin          string `json:"origin"`
	// OriginID is empty if the origin's cluster was lost, and the console had no record of the id.
	OriginID string `json:"origin_id,omitempty"`

	// Ends are by partition. There are none from when a stream writes the copy again until that is cut over.
	Ends []int64 `json:"ends,omitempty"`
	// Stream wrote the copy, and TakenBy is the last stream that has started from here, if any.
	Stream  string `json:"stream"`
	TakenBy string `json:"taken_by,omitempty"`
}

// End is 0 for a partition that was added since, which has nothing from the origin.
func (p TurningPoint) End(partition int) int64 {
	if partition < len(p.Ends) {
		return p.Ends[partition]
	}
	return 0
}

// LeadsBack reports whether a stream copies the topic to its origin.
func (p TurningPoint) LeadsBack(stream Stream, matches func(topic string) bool) bool {
	return stream.SourceID == p.ClusterID && stream.DestinationID == p.OriginClusterID && matches(p.Topic) && stream.CopyOf(p.Topic) == p.Origin
}

// Opposite is the point, not yet reached, of the stream that starts from this one.
func (p TurningPoint) Opposite(stream string) TurningPoint {
	return TurningPoint{ClusterID: p.OriginClusterID, Topic: p.Origin, OriginClusterID: p.ClusterID, Origin: p.Topic, Stream: stream}
}
