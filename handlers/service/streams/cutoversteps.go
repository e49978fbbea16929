package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

const (
	// cutOverPatience is how long a cut-over waits for the drain, and again for the workers, unless the Pace says otherwise.
	cutOverPatience = 5 * time.Minute
	// lostWorkerPatience is short, since workers may have been lost with the source.
	lostWorkerPatience = 30 * time.Second
)

// cutOver is one apply of a cut-over. It never has a cluster's turn: each transaction checks that the stream is still the one reviewed.
type cutOver struct {
	*Service
	work       *changes.Work
	definition kafka.Stream
	lost       bool

	// drained is the look at which nothing was left to wait for.
	drained facts
	// quiet is the look before that, from which on the stream has had nothing to copy.
	quiet   facts
	carried []kafka.CarriedGroup
	points  []kafka.TurningPoint
}

func (c *cutOver) patience() time.Duration {
	return cmp.Or(c.pace.CutOver, cutOverPatience)
}

// current is the stream, unless something else has taken it over. It is marked from the first step on.
func (c *cutOver) current(ctx context.Context, r store.Reader, marked bool) (store.Stream, error) {
	stream, err := r.Stream(ctx, c.definition.Name)
	switch mark := stream.Control.CutOver; {
	case errors.Is(err, store.ErrNotFound), err == nil && marked && mark == nil:
		return stream, errors.New("another change has deleted the stream")
	case err != nil:
		return stream, err
	case !stream.Equal(c.definition):
		return stream, fmt.Errorf("change %d has altered the stream", stream.ChangeID)
	case mark != nil && mark.Change != c.work.Change.ID:
		return stream, fmt.Errorf("change %d got to the stream first", mark.Change)
	case !c.lost && stream.Control.Mode != kafka.ModeRunning && (mark == nil || mark.Phase == kafka.CutOverDraining):
		return stream, fmt.Errorf("someone has %s the stream, which ends a cut-over that is still draining", stream.Control.Mode)
	}
	return stream, nil
}

// enter marks the stream with a phase. Only the stop is an order for the workers to acknowledge.
func (c *cutOver) enter(ctx context.Context, tx *store.Tx, phase kafka.CutOverPhase) (store.Stream, error) {
	first := phase == kafka.CutOverDraining || c.lost && phase == kafka.CutOverStopping
	stream, err := c.current(ctx, tx.Reader, !first)
	if err != nil {
		return stream, err
	}
	control := &stream.Control
	control.CutOver = &kafka.CutOver{Change: c.work.Change.ID, Phase: phase, SourceLost: c.lost, At: tx.Now}
	if phase != kafka.CutOverStopping {
		return stream, tx.TidyStreamControl(ctx, stream.ID, *control)
	}
	control.CutOver.Was, control.Mode = control.Mode, kafka.ModeStopped
	return stream, tx.SetStreamControl(ctx, stream.ID, *control)
}

func (c *cutOver) begin(ctx context.Context, phase kafka.CutOverPhase) (stream store.Stream, err error) {
	err = c.db.Write(ctx, func(tx *store.Tx) error {
		stream, err = c.enter(ctx, tx, phase)
		return err
	})
	return stream, err
}

func (c *cutOver) drain(ctx context.Context, _ plan.Step) (changes.Done, error) {
	stream, err := c.begin(ctx, kafka.CutOverDraining)
	if err == nil {
		c.drained, err = c.look(ctx, stream)
	}
	for deadline := time.Now().Add(c.patience()); err == nil; {
		earlier := c.drained
		if c.drained, err = c.lookAgain(ctx, stream, earlier); err != nil {
			break
		}
		if stream, err = c.current(ctx, c.db.Reader, true); err != nil {
			break
		}
		switch holding := strings.Join(c.drained.Concerns().Holding(), "; "); {
		case holding == "" && (earlier.copyEnds == nil || earlier.Lag() > 0):
			// It takes two looks to know that the source is quiet, and two without lag to know that the copies are.
		case holding == "":
			c.quiet = earlier
			ends := map[kafka.TopicPartition]int64{}
			for _, p := range c.drained.Partitions {
				ends[p.TopicPartition] = p.End
			}
			return changes.Done{Detail: "copied " + usertext.Count(len(ends), "partition") + " to the end", Values: service.Values{"ends on " + stream.Source: offsetsInWords(ends)}}, nil
		case time.Now().After(deadline):
			err = fmt.Errorf("gave up after %s, since %s", c.patience(), holding)
		default:
			err = c.work.Waiting(ctx, "waiting until "+deadline.UTC().Format(time.TimeOnly)+" UTC at most, since "+holding)
		}
	}
	return changes.Done{}, err
}

func (c *cutOver) stop(ctx context.Context, _ plan.Step) (changes.Done, error) {
	done := changes.Done{Detail: "every worker has acknowledged"}
	stream, err := c.begin(ctx, kafka.CutOverStopping)
	if err != nil {
		return done, err
	}
	switch err := c.awaitStop(ctx, stream); {
	case c.lost && service.Is(err, service.Unavailable):
		done.Detail = err.Error() + ". Shut those down before " + stream.Source + " is back, or they copy on until they hear from the console"
	case err != nil:
		return done, err
	}
	// The sooner these are read, the less that a producer who is early can put before them.
	if err := c.readPoints(ctx, stream); err != nil {
		return done, fmt.Errorf("the ends of the copies can't be read from %s: %w", stream.Destination, err)
	}
	return done, c.mustBeStill(ctx)
}

func (c *cutOver) awaitStop(ctx context.Context, stream store.Stream) error {
	patience := c.patience()
	if c.lost {
		patience = min(patience, lostWorkerPatience)
	}
	for deadline := time.Now().Add(patience); ; {
		moment, cancel := context.WithTimeout(ctx, c.pace.Sample)
		err := service.Errorf(service.Unavailable, "the console hasn't started stream %s yet", stream.Name)
		if r := c.runner(stream.ID); r != nil {
			err = r.awaitWorkers(moment)
		} else {
			<-moment.Done()
		}
		cancel()
		switch {
		case errors.Is(err, store.ErrNotFound):
			return errors.New("another change has deleted the stream")
		case ctx.Err() != nil:
			return ctx.Err()
		case !service.Is(err, service.Unavailable):
			return err
		case time.Now().After(deadline):
			return service.Errorf(service.Unavailable, "after %s, %v", patience, err)
		}
		if err := c.work.Waiting(ctx, err.Error()); err != nil {
			return err
		}
	}
}

func (c *cutOver) readPoints(ctx context.Context, stream store.Stream) error {
	rows, err := c.db.StreamTopics(ctx, stream.ID)
	if err != nil {
		return err
	}
	return c.clusters.UseToWrite(ctx, stream.Destination, stream.DestinationID, func(client *cluster.Client) error {
		state, err := client.Read(ctx, kafka.Scope{})
		if err != nil {
			return err
		}
		copies := copiesOf(stream.Stream, rows, state)
		ends, err := client.Watermarks(ctx, slices.Collect(maps.Values(copies)))
		for _, origin := range slices.Sorted(maps.Keys(copies)) {
			topic := copies[origin]
			point := kafka.TurningPoint{ClusterID: stream.DestinationID, Topic: topic.Name, TopicID: topic.ID, OriginClusterID: stream.SourceID, Origin: origin, Stream: stream.Name}
			if !c.lost {
				point.OriginID = c.drained.source.Topics[origin].ID
			}
			for partition := 0; partition < topic.Partitions; partition++ {
				point.Ends = append(point.Ends, ends[kafka.TopicPartition{Topic: topic.Name, Partition: int32(partition)}])
			}
			c.points = append(c.points, point)
		}
		if c.lost && err == nil {
			c.recallOrigins(ctx, client, stream)
		}
		return err
	})
}

// mustBeStill makes sure that the source is as it was when the drain ended.
func (c *cutOver) mustBeStill(ctx context.Context) error {
	stream, err := c.current(ctx, c.db.Reader, true)
	if err != nil || c.lost {
		return err
	}
	now, err := c.look(ctx, stream)
	now.Since(c.drained.Readiness)
	if err == nil {
		// What is written after the turning points goes back, so only what came before them counts.
		now.Intruded, err = c.intruded(ctx, now.Stream, now.IdleSince(c.drained.Readiness), c.quiet.copyEnds, endsOf(c.points))
	}
	// The groups are judged when their offsets are written.
	now.Groups = nil
	if holding := now.Concerns().Holding(); err == nil && len(holding) > 0 {
		return errors.New("after the stream was stopped, " + strings.Join(holding, "; "))
	}
	return err
}

// offsetsInWords reads "orders:0=12 orders:1=7".
func offsetsInWords(offsets map[kafka.TopicPartition]int64) string {
	words := make([]string, 0, len(offsets))
	for _, p := range slices.SortedFunc(maps.Keys(offsets), kafka.TopicPartition.Compare) {
		words = append(words, p.Topic+":"+strconv.Itoa(int(p.Partition))+"="+strconv.FormatInt(offsets[p], 10))
	}
	return cmp.Or(strings.Join(words, " "), "none")
}

func (c *cutOver) record(ctx context.Context, _ plan.Step) (changes.Done, error) {
	return changes.Done{
		Detail: "consumers and producers can start on " + c.definition.Destination,
		Values: service.Values{"ends on " + c.definition.Destination: offsetsInWords(endsOf(c.points))},
		Write: func(tx *store.Tx) error {
			ctx := context.WithoutCancel(ctx)
			_, err := c.enter(ctx, tx, kafka.CutOverDone)
			for i := 0; i < len(c.points) && err == nil; i++ {
				err = tx.PutTurningPoint(ctx, c.points[i])
			}
			return err
		},
	}, c.mustBeStill(ctx)
}
