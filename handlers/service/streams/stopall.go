package streams

import (
	"context"
	"errors"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// StopAll stops the streams of a database that no server has open, and names those that could have copied.
func StopAll(ctx context.Context, tx *store.Tx, actor service.Actor, reason string) (names []string, err error) {
	streams, err := tx.Streams(ctx)
	for _, stream := range streams {
		control := stream.Control
		// A cut-over that was interrupted would put its stream back to what it was.
		mark := control.CutOver
		resumes := mark != nil && !mark.Done() && mark.Was != kafka.ModeStopped
		if control.Mode == kafka.ModeStopped && !resumes {
			continue
		}
		if control.Mode = kafka.ModeStopped; resumes {
			mark.Was = kafka.ModeStopped
		}
		entry := actor.Entry("stream.stop", stream.Name)
		entry.Cluster, entry.Prefix, entry.Reason = stream.Destination, grants.PrefixOf(stream.Stream), reason
		entry.Detail, entry.Before, entry.After = "stopped stream "+stream.Name, controlValues(stream.Control), controlValues(control)
		names, err = append(names, stream.Name), errors.Join(err, tx.SetStreamControl(ctx, stream.ID, control), tx.Audit(ctx, entry))
	}
	return names, err
}
