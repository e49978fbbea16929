package streams

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// usualDrain is how long an order's answer waits for the workers that report, so that it is seldom pending.
const usualDrain = 3 * time.Second

// markOf stands for a stream's latest definition and order. It never comes back, so a pause that follows a
// resume isn't taken for the pause before that.
func markOf(stream store.Stream) string {
	return fmt.Sprintf("%d.%d", stream.ChangeID, stream.ControlledAt.UnixMicro())
}

// lagsBehind reports whether the console's engine has yet to follow the stream. It is called with mu held.
func (m *meter) lagsBehind(stream store.Stream) bool {
	return m.hasEngine && markOf(m.stream) != markOf(stream)
}

func pendingOf(shares []kafka.WorkerShare) (names []string) {
	for _, share := range shares {
		if share.Pending {
			names = append(names, share.Worker.Name)
		}
	}
	return names
}

// awaitWorkers returns once every worker has acknowledged what the store holds now. If ctx ends first, the error names those that haven't.
func (r *runner) awaitWorkers(ctx context.Context) error {
	// A worker that joins once this has returned must not be given older orders.
	r.board.outdate()
	r.toSteer.Raise()
	return r.await(ctx, func(kafka.WorkerShare) bool { return true })
}

// awaitBriefly doesn't wait for a silent worker. The stream says who is still pending.
func (r *runner) awaitBriefly(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, usualDrain)
	defer cancel()
	_ = r.await(ctx, func(share kafka.WorkerShare) bool { return share.State != kafka.WorkerSilent })
}

func (r *runner) await(ctx context.Context, matters func(kafka.WorkerShare) bool) error {
	r.toCall.Raise()
	for {
		stream, err := r.current(context.WithoutCancel(ctx), r.db.Reader)
		if err != nil {
			return err
		}
		r.meter.mu.Lock()
		shares := r.meter.shares(stream, r.crew.hands(stream))
		r.meter.mu.Unlock()
		awaited := pendingOf(slices.DeleteFunc(shares, func(share kafka.WorkerShare) bool { return !matters(share) }))
		if len(awaited) == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return service.Errorf(service.Unavailable, "stream %s still waits for %s to acknowledge: %s", r.name, usertext.Count(len(awaited), "worker"), usertext.JoinSome(awaited, 10))
		case <-time.After(50 * time.Millisecond):
		}
	}
}
