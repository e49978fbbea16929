package kafka

import "time"

// WorkerState says whether the console hears from a worker.
type WorkerState string

// A Silent worker may still be mirroring. A Gone one is silent too, and the sources say that it is in no stream's group.
const (
	WorkerOnline WorkerState = "online"
	WorkerSilent WorkerState = "silent"
	WorkerGone   WorkerState = "gone"
)

// WorkerStates lists them all.
func WorkerStates() []WorkerState {
	return []WorkerState{WorkerOnline, WorkerSilent, WorkerGone}
}

// LocalWorker is the id and the name of the console's own engine. No other worker's has brackets.
const LocalWorker = "(console)"

// WorkerShare is what one worker does in one stream.
type WorkerShare struct {
	Stream string
	Worker WorkerIdentity
	// State is Gone for a silent worker that is not in this stream's group.
	State WorkerState
	// Running is set if it takes part. With no Partitions it then stands by.
	Running                          bool
	Partitions                       int
	RecordsPerSecond, BytesPerSecond float64
	// Problem is why it takes no part, or what is wrong with all of its part.
	Problem string
	// Pending is set if it hasn't acknowledged the latest order or definition, and Deleted if that is the stream's deletion.
	Pending, Deleted bool
}

// WorkerStatus is a worker, with its part in the streams that the reader may see.
type WorkerStatus struct {
	WorkerIdentity
	State   WorkerState
	Version string
	// Token and Address are for admins.
	Token, Address     string
	StartedAt, HeardAt time.Time
	Problems           []string
	Shares             []WorkerShare
}

// Sum adds up the partitions and rates of its shares.
func (w WorkerStatus) Sum() (sum WorkerShare) {
	for _, share := range w.Shares {
		sum.Partitions += share.Partitions
		sum.RecordsPerSecond += share.RecordsPerSecond
		sum.BytesPerSecond += share.BytesPerSecond
	}
	return sum
}
