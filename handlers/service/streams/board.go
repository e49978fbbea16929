package streams

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"sync"

	"kastellan/kafka"
	"kastellan/store"
)

// board has the orders, which are the same for all workers. They are read from the store, and not from the
// runners, so that a console that has only just started doesn't tell workers that a stream is gone.
type board struct {
	mu    sync.Mutex
	sheet *sheet
}

// sheet is the orders at one time.
type sheet struct {
	// outdated is closed when they may have changed.
	outdated chan struct{}
	reading  sync.Mutex
	orders   kafka.WorkerOrders
	// streams are by id. Like the orders, they are set once.
	streams map[int64]posted
}

// posted is an assignment with its pattern compiled.
type posted struct {
	kafka.Assignment
	matches func(topic string) bool
}

func (b *board) outdate() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sheet != nil {
		close(b.sheet.outdated)
		b.sheet = nil
	}
}

func (b *board) current() *sheet {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sheet == nil {
		b.sheet = &sheet{outdated: make(chan struct{})}
	}
	return b.sheet
}

func (s *Service) ordersOn(ctx context.Context, sheet *sheet) (kafka.WorkerOrders, error) {
	sheet.reading.Lock()
	defer sheet.reading.Unlock()
	if sheet.orders.Digest != "" {
		return sheet.orders, nil
	}
	streams, err := s.db.Streams(ctx)
	if err != nil {
		return kafka.WorkerOrders{}, err
	}
	assignments, byID := make([]kafka.Assignment, len(streams)), make(map[int64]posted, len(streams))
	for i, stream := range streams {
		if assignments[i], err = s.assignmentOf(ctx, stream); err != nil {
			return kafka.WorkerOrders{}, err
		}
		byID[stream.ID] = posted{assignments[i], stream.Matcher()}
	}
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(assignments); err != nil {
		return kafka.WorkerOrders{}, err
	}
	sheet.orders, sheet.streams = kafka.WorkerOrders{Digest: hex.EncodeToString(digest.Sum(nil)), Streams: assignments}, byID
	return sheet.orders, nil
}

func (s *Service) assignmentOf(ctx context.Context, stream store.Stream) (kafka.Assignment, error) {
	assignment := kafka.Assignment{StreamID: stream.ID, Mark: markOf(stream), Stream: stream.Stream, Control: stream.Control}
	m := s.meterOf(stream)
	if m.engineIsAstray(stream) || len(astray(s.crew.hands(stream))) > 0 {
		return assignment, nil
	}
	topics, err := s.db.StreamTopics(ctx, stream.ID)
	assignment.Routes = routesOf(stream.Stream, topics, m.survey())
	return assignment, err
}

// post outdates the board if that has the stream otherwise than it is now. To make it anew reads every stream's topics.
func (r *runner) post(ctx context.Context) {
	sheet := r.board.current()
	sheet.reading.Lock()
	streams := sheet.streams
	sheet.reading.Unlock()
	if streams == nil {
		return
	}
	var assignment kafka.Assignment
	stream, err := r.current(ctx, r.db.Reader)
	if err == nil {
		assignment, err = r.assignmentOf(ctx, stream)
	}
	if err != nil || !reflect.DeepEqual(assignment, streams[r.id].Assignment) {
		r.board.outdate()
	}
}

// AwaitOrders gives the digest of the workers' orders, once it is not the one given or when ctx ends.
// The caller has checked the worker's token.
func (s *Service) AwaitOrders(ctx context.Context, digest string) (string, error) {
	for {
		sheet := s.board.current()
		orders, err := s.ordersOn(context.WithoutCancel(ctx), sheet)
		if err != nil || orders.Digest != digest {
			return orders.Digest, err
		}
		select {
		case <-sheet.outdated:
		case <-ctx.Done():
			return digest, nil
		case <-s.ending:
			return digest, nil
		}
	}
}
