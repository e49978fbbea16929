package kafka

import (
	"errors"
	"regexp"
	"slices"
	"time"
)

// The types of this file go between a console and its workers as JSON. A field may be added within a version of
// the protocol only if the other side can do without it.

var workerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// CheckWorkerName says why a text can't name a worker or its token.
func CheckWorkerName(name string) error {
	if !workerName.MatchString(name) {
		return errors.New(`use up to 100 letters, digits, ".", "_" and "-", starting with a letter or digit`)
	}
	return nil
}

// WorkerIdentity is one run of a worker's process. Its ID is random, so a name can come back.
type WorkerIdentity struct {
	ID, Name string
}

// ClientID is what the worker is called in the streams' groups.
func (w WorkerIdentity) ClientID() string {
	return "kastellan-" + w.Name + "-" + w.ID
}

// Assignment is all that a worker needs to run a stream, but for the logins.
type Assignment struct {
	// StreamID tells the stream from a deleted one of its name.
	StreamID int64
	// Mark stands for the definition and the latest order. The worker gives it back once it follows them.
	Mark    string
	Stream  Stream
	Routes  []Route
	Control StreamControl
}

// WorkerOrders are the console's answer to a report.
type WorkerOrders struct {
	Digest string
	// Streams has every stream, unless the Digest is the one that the worker has.
	Streams []Assignment
}

// StreamCounts are the numbers of a StreamReport that only grow.
type StreamCounts struct {
	Traffic
	Forwarded, Reencoded, Errors int64
}

// Counts picks them out.
func (r StreamReport) Counts() StreamCounts {
	return StreamCounts{r.Traffic, r.Forwarded, r.Reencoded, r.Errors}
}

// Plus adds.
func (c StreamCounts) Plus(more StreamCounts) StreamCounts {
	return StreamCounts{Traffic{c.Records + more.Records, c.Bytes + more.Bytes}, c.Forwarded + more.Forwarded, c.Reencoded + more.Reencoded, c.Errors + more.Errors}
}

// Beyond is by how much each number is above that of earlier, or 0.
func (c StreamCounts) Beyond(earlier StreamCounts) StreamCounts {
	return StreamCounts{
		Traffic{max(0, c.Records-earlier.Records), max(0, c.Bytes-earlier.Bytes)},
		max(0, c.Forwarded-earlier.Forwarded), max(0, c.Reencoded-earlier.Reencoded), max(0, c.Errors-earlier.Errors),
	}
}

// ShareReport is what a worker says of one stream.
type ShareReport struct {
	StreamID int64
	// Mark is that of the last Assignment for which it has drained and committed.
	Mark string
	// Running is set while it is in the stream's group, or trying to join. Refusal says why it can't be.
	Running bool
	Refusal string
	// Problem and Partitions are as in a StreamReport.
	Problem    string
	Partitions []PartitionReport
	// Omitted is how many more partitions it has, for which there was no room. Those in trouble are left out last.
	Omitted int
	// Total counts from the process's start. Counted is the Total of the last report that a console answered,
	// from which a console that has been restarted counts on.
	Total, Counted StreamCounts
	// Incidents are those that no console has answered for, and Earlier is how many came before them.
	Incidents []Incident
	Earlier   int64
}

// Slimmed keeps of the shares' partitions only those in trouble for which fits reports true. It is asked about the halted ones first.
func Slimmed(shares []ShareReport, fits func(PartitionReport) bool) []ShareReport {
	slim := slices.Clone(shares)
	for i := range slim {
		slim[i].Partitions, slim[i].Omitted = nil, slim[i].Omitted+len(slim[i].Partitions)
	}
	for _, state := range []PartitionState{PartitionHalted, PartitionWaiting} {
		for i, share := range shares {
			for _, p := range share.Partitions {
				if p.State == state && fits(p) {
					slim[i].Partitions, slim[i].Omitted = append(slim[i].Partitions, p), slim[i].Omitted-1
				}
			}
		}
	}
	return slim
}

// WorkerReport is what a worker tells the console every second. Sending one twice does no harm.
type WorkerReport struct {
	WorkerIdentity
	Version string
	// Now is by the worker's clock, as are all its times. Uptime never goes back, and so orders the reports.
	Now    time.Time
	Uptime time.Duration
	// Digest is that of the orders that it has.
	Digest string
	Shares []ShareReport
	// Leaving is set in the last report, when the worker has drained and left its groups.
	Leaving bool
}
