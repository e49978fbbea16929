package streams

import (
	"context"
	"fmt"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// localWorker names the console's own engine. No other worker's name has brackets.
const localWorker = "(console)"

// markOf stands for a stream's latest definition and order. It never comes back, so a pause that follows a
// resume isn't taken for the pause before that.
func markOf(stream store.Stream) string {
	return fmt.Sprintf("%d.%d", stream.ChangeID, stream.ControlledAt.UnixMicro())
}

// pending is called with mu held.
func (m *meter) pending(stream store.Stream) (names []string) {
	if m.stream.ID == stream.ID && markOf(m.stream) != markOf(stream) {
		names = append(names, localWorker)
	}
	return names
}

// awaitWorkers returns once every worker has acknowledged what the store holds now. If ctx ends first, the error names those that haven't.
func (r *runner) awaitWorkers(ctx context.Context) error {
	r.toSteer.raise()
	for {
		stream, err := r.current(context.WithoutCancel(ctx), r.db.Reader)
		if err != nil {
			return err
		}
		r.meter.mu.Lock()
		awaited := r.meter.pending(stream)
		r.meter.mu.Unlock()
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
