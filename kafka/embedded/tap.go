package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// listen taps a broker's connections, so that the mover can amend answers after kfake has checked the login's
// rights and played its faults. kfake's own hooks only replace an answer. It numbers brokers as they listen.
func (m *mover) listen(network, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), network, address)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.brokers++
	return tappedListener{listener, m, m.brokers - 1}, err
}

type tappedListener struct {
	net.Listener
	mover  *mover
	broker int32
}

func (l tappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &tap{Conn: conn, mover: l.mover, broker: l.broker}, nil
}

type tap struct {
	net.Conn
	mover  *mover
	broker int32
	unread bytes.Buffer
	// asked has a kmsg.Request for the correlation id of each answer to amend.
	asked sync.Map
}

// Read takes in whole requests.
func (t *tap) Read(into []byte) (int, error) {
	if t.unread.Len() == 0 {
		if _, err := io.CopyN(&t.unread, t.Conn, 4); err != nil {
			return 0, err
		}
		if _, err := io.CopyN(&t.unread, t.Conn, int64(binary.BigEndian.Uint32(t.unread.Bytes()))); err != nil {
			return 0, err
		}
		t.note(kbin.Reader{Src: t.unread.Bytes()[4:]})
	}
	return t.unread.Read(into)
}

func (t *tap) note(r kbin.Reader) {
	key, version, correlation := r.Int16(), r.Int16(), r.Uint32()
	if !t.mover.amends(kmsg.Key(key)) {
		return
	}
	request := kmsg.RequestForKey(key)
	request.SetVersion(version)
	if r.NullableString(); request.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if request.ReadFrom(bytes.Clone(r.Src)) == nil {
		t.asked.Store(correlation, request)
	}
}

// Write gets one whole answer at a time.
func (t *tap) Write(frame []byte) (int, error) {
	asked, amended := t.asked.LoadAndDelete(binary.BigEndian.Uint32(frame[4:]))
	if !amended {
		return t.Conn.Write(frame)
	}
	request, header := asked.(kmsg.Request), 8
	response := request.ResponseKind()
	if response.IsFlexible() {
		header++
	}
	if response.ReadFrom(frame[header:]) != nil {
		return t.Conn.Write(frame)
	}
	t.mover.amend(t.broker, request, response)
	rewritten := response.AppendTo(bytes.Clone(frame[:header]))
	binary.BigEndian.PutUint32(rewritten, uint32(len(rewritten)-4)) //nolint:gosec // It is about as long as the frame was.
	_, err := t.Conn.Write(rewritten)
	return len(frame), err
}
