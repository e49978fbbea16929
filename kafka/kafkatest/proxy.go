package kafkatest

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// proxy stands at the addresses that a cluster's brokers advertise. It reads the client id of
// each request, so a fault can strike one test's connections and spare the others.
type proxy struct {
	mu        sync.Mutex
	listeners []net.Listener
	links     []*Link
}

func (p *proxy) listen(broker string) (string, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	p.listeners = append(p.listeners, listener)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, broker)
		}
	}()
	return listener.Addr().String(), nil
}

func (p *proxy) close() {
	for _, listener := range p.listeners {
		_ = listener.Close()
	}
}

// tunnel is one connection through the proxy.
type tunnel struct {
	client, broker net.Conn
	link           atomic.Pointer[Link]
	// dead is set once it has met a black hole, after which it passes nothing.
	dead atomic.Bool
	// doomed has the correlation ids of the requests whose answers are to be lost.
	doomed sync.Map
}

func (t *tunnel) close() {
	_ = t.client.Close()
	_ = t.broker.Close()
}

func (p *proxy) serve(client net.Conn, address string) {
	broker, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	t := &tunnel{client: client, broker: broker}
	defer t.close()
	go t.passAnswers()
	for {
		request, err := readFrame(client)
		if err != nil {
			break
		}
		if t.link.Load() == nil {
			p.attach(t, clientIDOf(request))
		}
		if link := t.link.Load(); link != nil {
			link.onRequest(t, kmsg.Key(binary.BigEndian.Uint16(request[4:])), binary.BigEndian.Uint32(request[8:]))
		}
		if t.dead.Load() {
			continue
		}
		if _, err := broker.Write(request); err != nil {
			break
		}
	}
	if link := t.link.Load(); link != nil {
		link.tunnels.Delete(t)
	}
}

func (t *tunnel) passAnswers() {
	for {
		answer, err := readFrame(t.broker)
		if t.dead.Load() {
			// Not even the end of the connection gets through.
			return
		}
		if err != nil {
			break
		}
		if link := t.link.Load(); link != nil && !link.onAnswer(t, binary.BigEndian.Uint32(answer[4:])) {
			break
		}
		if _, err := t.client.Write(answer); err != nil {
			break
		}
	}
	t.close()
}

// readFrame reads a request or an answer, with its length. The result has room for a request's header.
func readFrame(from io.Reader) ([]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(from, length[:]); err != nil {
		return nil, err
	}
	size := 4 + int(binary.BigEndian.Uint32(length[:]))
	frame := make([]byte, size, max(size, 14))
	copy(frame, length[:])
	_, err := io.ReadFull(from, frame[4:])
	return frame, err
}

// clientIDOf reads past the length, the key, the version and the correlation id.
func clientIDOf(request []byte) string {
	end := 14 + int(int16(binary.BigEndian.Uint16(request[12:14])))
	if end < 14 || end > len(request) {
		return ""
	}
	return string(request[14:end])
}
