package plan

import (
	"fmt"
	"maps"
	"slices"

	"kastellan/kafka"
)

// Reopening is what the plan for running a cut-over stream again depends on.
type Reopening struct {
	Stream              kafka.Stream
	Streams             StreamInput
	Source, Destination *kafka.State
	// Group is the stream's own, and Started are the topics in which it has a start on record. A new group has cleared those.
	Group   kafka.Group
	Started map[string]bool
}

// Plan gives the one step, and what stands in its way.
func (r Reopening) Plan() ([]Step, kafka.Findings) {
	stream, others := r.Stream, maps.Clone(r.Streams.CutOver)
	delete(others, stream.Name)
	findings := ClashesBeside(stream, r.Streams.Existing, others, slices.Collect(maps.Keys(r.Source.Topics)))
	tell := func(severity kafka.Severity, format string, args ...any) {
		tellOf(&findings, severity, stream, kafka.Position{}, format, args...)
	}
	returns, open := PointsOf(stream, r.Streams.Points, r.Destination)
	// Its checkpoints are past those that it has started from before, unless it has left them behind.
	returns = slices.DeleteFunc(returns, func(point kafka.TurningPoint) bool { return point.TakenBy == stream.Name && r.Started[point.Topic] })
	stranded := fmt.Sprintf("no stream has gone the other way since: what was written to the copies on %s since the cut-over never reaches %s", stream.Destination, stream.Source)
	switch {
	case len(findings) > 0:
		tell(kafka.Note, "can be reopened once the other stream is cut over")
	case len(open) > 0:
		tell(kafka.Error, "%s; cut that stream over first or, if it is gone, delete this one and declare it with a new name, a new group and start: latest", copiesBack+openDetails(stream, open))
	case len(returns) > 0:
		tell(kafka.Note, "%s", returnsInWords(stream, returns))
		for _, warning := range returnWarnings(stream, returns, r.Source, r.Group) {
			tell(kafka.Warning, "%s", warning)
		}
		if !slices.ContainsFunc(returns, func(point kafka.TurningPoint) bool { return point.TakenBy != stream.Name }) {
			tell(kafka.Warning, "was cut over, and %s", stranded)
		}
	default:
		tell(kafka.Warning, "goes on from its checkpoints, and %s", stranded)
	}
	return []Step{{
		Action: Reopen, Kind: KindStream, Name: stream.Name, Stream: &stream, Returns: returns,
		Fields: changing("state", "cut over to "+stream.Destination, "copies from "+stream.Source+" to "+stream.Destination),
		Says:   fmt.Sprintf("move the stream's checkpoints past any records that came from %s, and run it again", stream.Destination),
	}}, findings
}
