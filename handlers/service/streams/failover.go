package streams

import (
	"context"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// Failover is where a stream stands before or after a cut-over, as far as one person may know.
type Failover struct {
	kafka.StreamSummary
	// Readiness is nil once the stream is cut over.
	Readiness *plan.Readiness
	// MissingACLs is a spec with the bindings that the listed readers lack, or empty.
	MissingACLs string
	// Points are where the copies ended at the cut-over, and Back are the streams that copy those to their originals.
	Points []kafka.TurningPoint
	Back   []kafka.StreamSummary
	// Open are the cut-overs and reopenings that wait for review or an apply, or are being applied.
	Open []store.Change
	// NoProposal says why the person can't propose a cut-over or, after one, a reopening. It is nil if they can.
	NoProposal error
}

// CutOverRequest is for changes.Service.Request.
func CutOverRequest(stream string, sourceLost bool) plan.Request {
	return plan.Request{Form: plan.CutOverForm, Kind: plan.KindStream, Name: stream, SourceLost: sourceLost}
}

// ReopeningRequest is for changes.Service.Request.
func ReopeningRequest(stream string) plan.Request {
	return plan.Request{Form: plan.ReopeningForm, Kind: plan.KindStream, Name: stream}
}

// Failover reads both clusters twice, a moment apart, unless the stream is cut over.
func (s *Service) Failover(ctx context.Context, actor service.Actor, name string) (Failover, error) {
	stream, err := find(ctx, s.db.Reader, actor, name)
	if err != nil {
		return Failover{}, err
	}
	f := Failover{StreamSummary: s.meterOf(stream).read(stream).StreamSummary}
	f.NoProposal = s.changes.MayRequest(actor, planned(stream, plan.CutOverSteps(stream.Stream, false), nil))
	filter := store.ChangeFilter{About: ReopeningRequest(name), States: []store.State{store.StateOpen, store.StateApplying}}
	if f.Open, err = s.changes.List(ctx, actor, filter); err != nil {
		return f, err
	}
	if stream.Control.CutOver.Done() {
		if f.NoProposal == nil {
			f.NoProposal = s.changes.MayMakeStream(actor, stream.Stream)
		}
		return f, s.addWayBack(ctx, actor, &f)
	}
	readiness, err := s.assess(ctx, stream)
	f.Readiness = &readiness
	if access := readiness.Access; access != nil {
		access.NarrowTo(actor.Rights.On(grants.Viewer, stream.Source), actor.Rights.On(grants.Viewer, stream.Destination))
		if missing := access.Missing(); len(missing) > 0 {
			exported, exportErr := spec.Export(nil, missing, spec.ExportOptions{Clusters: []string{stream.Destination}})
			f.MissingACLs, err = exported.Text, errors.Join(err, exportErr)
		}
	}
	return f, err
}

// pointsLeft are the turning points of a stream that is cut over.
func pointsLeft(ctx context.Context, r store.Reader, stream kafka.Stream) ([]kafka.TurningPoint, error) {
	points, err := r.TurningPoints(ctx, stream.SourceID)
	matches := stream.Matcher()
	return slices.DeleteFunc(points, func(point kafka.TurningPoint) bool {
		return len(point.Ends) == 0 || point.Stream != stream.Name || !point.Opposite("").LeadsBack(stream, matches)
	}), err
}

// returnsOf has the turning points that a stream has started from, by partition of its source.
func (s *Service) returnsOf(ctx context.Context, stream kafka.Stream, source, destination *kafka.State) (map[kafka.TopicPartition]int64, error) {
	points, err := s.db.TurningPoints(ctx, stream.DestinationID)
	reached, _ := plan.PointsOf(stream, points, destination)
	return endsOf(slices.DeleteFunc(reached, func(point kafka.TurningPoint) bool { return point.TopicID != source.Topics[point.Topic].ID })), err
}

func endsOf(points []kafka.TurningPoint) map[kafka.TopicPartition]int64 {
	ends := map[kafka.TopicPartition]int64{}
	for _, point := range points {
		for i, end := range point.Ends {
			ends[kafka.TopicPartition{Topic: point.Topic, Partition: int32(i)}] = end
		}
	}
	return ends
}

func (s *Service) addWayBack(ctx context.Context, actor service.Actor, f *Failover) (err error) {
	if f.Points, err = pointsLeft(ctx, s.db.Reader, f.Stream); err != nil {
		return err
	}
	f.Back, err = s.List(ctx, actor)
	f.Back = slices.DeleteFunc(f.Back, func(other kafka.StreamSummary) bool {
		matches := other.Matcher()
		return !slices.ContainsFunc(f.Points, func(point kafka.TurningPoint) bool { return point.LeadsBack(other.Stream, matches) })
	})
	return err
}

// WayBack drafts the streams that would copy a cut-over stream's topics to their originals. There is at least one.
func (s *Service) WayBack(ctx context.Context, actor service.Actor, name string) ([]spec.Stream, error) {
	stream, err := find(ctx, s.db.Reader, actor, name)
	if err != nil {
		return nil, err
	}
	if !stream.Control.CutOver.Done() {
		return nil, service.Errorf(service.Conflict, "stream %s is not cut over, so a stream the other way would be a mirror loop", name)
	}
	points, err := pointsLeft(ctx, s.db.Reader, stream.Stream)
	if err == nil && len(points) == 0 {
		err = service.Errorf(service.Conflict, "stream %s had no copies when it was cut over, or another stream has written them since, so there is no point to copy back from", name)
	}
	originals := make([]string, len(points))
	for i, point := range points {
		originals[i] = point.Origin
	}
	return plan.WayBack(stream.Stream, originals), err
}

// Forms are what the streams add to the changes that have no spec.
func (s *Service) Forms() map[plan.Form]changes.Form {
	return map[plan.Form]changes.Form{plan.CutOverForm: cutOverForm{s}, plan.ReopeningForm: reopeningForm{s}}
}

// planned is a change on the destination, in which the source has a say for the topics and the groups.
func planned(stream store.Stream, steps []plan.Step, findings kafka.Findings) changes.Planned {
	names := grants.NamesOf(stream.Stream)
	source := plan.Reach{Cluster: stream.Source, ClusterID: stream.SourceID, Names: slices.Concat(names.Source, names.Carried)}
	if names.Group != "" {
		source.Names = append(source.Names, names.Group)
	}
	// A stream that is deleted and made again is another, though its definition is the same.
	basis := "stream made at " + stream.CreatedAt.Format("2006-01-02T15:04:05.999999")
	return changes.Planned{Cluster: stream.Destination, Plan: plan.Of(stream.DestinationID, basis, steps, findings), Elsewhere: []plan.Reach{source}}
}

// mustTakeOrders lets orders through while a cut-over drains, since resuming or resetting a partition may be what it waits for.
func mustTakeOrders(stream store.Stream) error {
	switch c := stream.Control.CutOver; {
	case c.Done():
		return service.Errorf(service.Conflict, "stream %s was cut over by change %d, and takes no orders; to run it again, propose a reopening on its failover page", stream.Name, c.Change)
	case c != nil && c.Phase == kafka.CutOverStopping:
		return service.Errorf(service.Conflict, "change %d has stopped stream %s to cut it over; it takes no orders until that has ended", c.Change, stream.Name)
	}
	return nil
}
