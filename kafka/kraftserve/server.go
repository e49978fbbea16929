// Package kraftserve answers Kafka's read-only admin requests from a metadata log.
package kraftserve

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"kastellan/kafka/kraft"
)

const (
	mostConnections = 256
	// Requests over largeRequest are held mostLarge at a time, from their first byte to the last of their answer.
	largeRequest, mostLarge = 16 << 10, 4
	// idleFor is Kafka's connections.max.idle.ms.
	idleFor = 10 * time.Minute
	// patience is for the rest of a request that has begun, and for the client to take an answer.
	patience = time.Minute
)

// Server answers as every broker of the image at once. Its fields are not changed once it serves.
type Server struct {
	Image     *kraft.Image
	ClusterID string
	// Properties are the node's server.properties, or nil. Only the defaults of topics are ever told.
	Properties map[string]string
	// Dropped, if set, hears why a connection was closed.
	Dropped func(client net.Addr, why error)

	brokers []kraft.Broker
	byID    map[kraft.UUID]*kraft.Topic
	// answering has one request decoded at a time, since kmsg's structs are many times the size of their bytes.
	answering sync.Mutex
	large     chan struct{}
}

// Serve closes the listener and returns when ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.index()
	s.large = make(chan struct{}, mostLarge)
	ctx, cancel := context.WithCancel(ctx)
	var connections sync.WaitGroup
	defer connections.Wait()
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	room := make(chan struct{}, mostConnections)
	for {
		connection, err := listener.Accept()
		if err != nil && ctx.Err() != nil {
			return nil // The listener was closed on purpose.
		} else if err != nil {
			return err
		}
		select {
		case room <- struct{}{}:
			connections.Go(func() {
				defer func() { <-room }()
				defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
				s.drop(connection, s.converse(connection))
			})
		default:
			s.drop(connection, errors.New("too many connections are open"))
		}
	}
}

func (s *Server) drop(connection net.Conn, why error) {
	var network net.Error
	if hungUp := errors.Is(why, io.EOF) || errors.Is(why, io.ErrUnexpectedEOF) || errors.As(why, &network); !hungUp && s.Dropped != nil {
		s.Dropped(connection.RemoteAddr(), why)
	}
	_ = connection.Close()
}

// converse answers requests in turn, until something fails.
func (s *Server) converse(connection net.Conn) error {
	in := bufio.NewReader(connection)
	self := addressOf(connection)
	for {
		if err := connection.SetDeadline(time.Now().Add(idleFor)); err != nil {
			return err
		}
		if _, err := in.Peek(1); err != nil {
			return err
		}
		if err := connection.SetDeadline(time.Now().Add(patience)); err != nil {
			return err
		}
		if err := s.exchange(in, connection, self); err != nil {
			return err
		}
	}
}

func (s *Server) exchange(in io.Reader, out io.Writer, self address) error {
	size, err := readSize(in)
	if err != nil {
		return err
	}
	if size > largeRequest {
		// Each holder's connection has a deadline, and is closed when the server ends.
		s.large <- struct{}{}
		defer func() { <-s.large }()
	}
	request := make([]byte, size)
	if _, err := io.ReadFull(in, request); err != nil {
		return err
	}
	answer, err := s.answer(request, self)
	if err == nil {
		_, err = out.Write(answer)
	}
	return err
}

// address is where clients are told to find every broker.
type address struct {
	host string
	port int32
}

// addressOf is the one that the client has reached, so no client is ever sent on to the real cluster.
func addressOf(connection net.Conn) address {
	local, isTCP := connection.LocalAddr().(*net.TCPAddr)
	if !isTCP {
		return address{}
	}
	return address{local.IP.String(), int32(local.AddrPort().Port())}
}
