package streams

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"sync"

	"kastellan/kafka"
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
	assignments := make([]kafka.Assignment, len(streams))
	for i, stream := range streams {
		topics, err := s.db.StreamTopics(ctx, stream.ID)
		if err != nil {
			return kafka.WorkerOrders{}, err
		}
		routes := routesOf(stream.Stream, topics, s.meterOf(stream).survey())
		assignments[i] = kafka.Assignment{StreamID: stream.ID, Mark: markOf(stream), Stream: stream.Stream, Routes: routes, Control: stream.Control}
	}
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(assignments); err != nil {
		return kafka.WorkerOrders{}, err
	}
	sheet.orders = kafka.WorkerOrders{Digest: hex.EncodeToString(digest.Sum(nil)), Streams: assignments}
	return sheet.orders, nil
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
