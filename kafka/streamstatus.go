package kafka

import "time"

// StreamState sums a stream up in a word.
type StreamState string

// A stream is Halted if any partition is, or a topic can't join: the rest is still copied. It is
// Waiting for something that passes, such as a cluster that is down or a first topic to match.
const (
	StreamStarting StreamState = "starting"
	StreamRunning  StreamState = "running"
	StreamWaiting  StreamState = "waiting"
	StreamHalted   StreamState = "halted"
	StreamPaused   StreamState = "paused"
	StreamStopped  StreamState = "stopped"
)

// NoTopicYet ends the problem of a stream that waits only for a first topic to match.
const NoTopicYet = " has no topic for it yet"

// StreamStates lists them all.
func StreamStates() []StreamState {
	return []StreamState{StreamStarting, StreamRunning, StreamWaiting, StreamHalted, StreamPaused, StreamStopped}
}

// StreamSample is how a stream did over a span of time. Rates are means, and lags are the highest seen.
type StreamSample struct {
	// At is when the span ended.
	At                               time.Time
	RecordsPerSecond, BytesPerSecond float64
	// Lag is the sum over the partitions, and Delay is that of the one that is furthest behind.
	Lag   int64
	Delay time.Duration
	// Errors is how many there were in the span.
	Errors int64
}

// StreamHistory is a stream's samples, oldest first. There are none for times when the console didn't run.
type StreamHistory struct {
	From, To time.Time
	// Step is the time between two samples.
	Step    time.Duration
	Samples []StreamSample
}

// StreamSummary is a stream in a list.
type StreamSummary struct {
	Stream
	State StreamState
	// Problem says why it waits or is halted.
	Problem string
	// CutOver is nil unless the stream is being cut over, or has been.
	CutOver *CutOver
	// Now is the latest sample. Its Lag and Delay mean nothing unless LagKnown is set.
	Now      StreamSample
	LagKnown bool
	// TopicCount is how many topics are copied, and Refused how many can't be.
	TopicCount, Refused int
	// Counts has the number of partitions in each state.
	Counts map[PartitionState]int
	// Pending names the workers that haven't acknowledged the latest order or definition, and so may still follow an earlier one.
	Pending []string
}

// PartitionCount is the number of source partitions that the stream has.
func (s StreamSummary) PartitionCount() (count int) {
	for _, n := range s.Counts {
		count += n
	}
	return count
}

// PartitionStatus is a partition of a stream, as last sampled.
type PartitionStatus struct {
	PartitionReport
	// Held is set if the partition itself is paused, whatever the stream as a whole does.
	Held                             bool
	RecordsPerSecond, BytesPerSecond float64
	// Worker names the one that has it, if any.
	Worker string
}

// StreamRights say what one person may do with a stream.
type StreamRights struct {
	// Control is to pause, resume and stop.
	Control, Reset bool
}

// StreamStatus is all that is shown of one stream.
type StreamStatus struct {
	StreamSummary
	// Spec owns the stream. It is empty if none does, or the reader may not know of it.
	Spec string
	// ChangeID is the change that last wrote the definition.
	ChangeID  int64
	CreatedAt time.Time
	Mode      RunMode
	// Total counts from the console's start.
	Total Traffic
	// Partitions are sorted.
	Partitions []PartitionStatus
	// Workers has the console's own engine first, and leaves out those that are gone.
	Workers []WorkerShare
	// Carried has one for each of the stream's Groups, once they have been looked at.
	Carried []CarriedGroup
	// Findings are about the source topic in their Subject. An error keeps it, or some of its partitions, from being copied.
	Findings Findings
	// Incidents are the recent errors, newest first.
	Incidents []Incident
	May       StreamRights
}
