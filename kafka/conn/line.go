package conn

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

const (
	// linePatience is the time for a connection, and then for each answer.
	linePatience = 4 * time.Second
	// maxAnswer has room for the members of a large group.
	maxAnswer = 16 << 20
	tlsAlert  = 21
)

var (
	// ErrUnsupported is a request that the broker has no version of.
	ErrUnsupported = errors.New("the broker doesn't have that request")
	errWantsTLS    = errors.New("the answer is a tls alert record")
	errNotKafka    = errors.New("it doesn't answer as a Kafka broker does")
)

// Line is one connection to one broker, which keeps account of each stage. Unlike a client it never
// tries again, finds no coordinator and sends nothing of its own accord. It is not safe for concurrent use.
type Line struct {
	kafka.Contact
	settings Settings
	conn     net.Conn
	versions map[int16]kmsg.ApiVersionsResponseApiKey
	sent     int32
}

// Dial goes as far as it can without a login. The line's Problem says what stopped it.
func (s Settings) Dial(ctx context.Context, address string) *Line {
	l := &Line{Contact: kafka.Contact{Address: address}, settings: s}
	d, err := s.dialer()
	if err == nil {
		d.timeout = linePatience
		l.conn, err = d.connect(ctx, "tcp", address)
	}
	if err == nil {
		l.noteConnection()
		err = l.learnVersions(ctx)
	}
	if err == nil {
		l.Reached = kafka.StageLogin
		return l
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		l.Handshake = describeHandshake("", untrusted.UnverifiedCertificates[0])
	}
	if dial, ok := errors.AsType[*dialError](err); ok && dial.handshake || errors.Is(err, errWantsTLS) {
		l.Reached = kafka.StageTLS
	}
	l.Fail(err)
	return l
}

func (l *Line) noteConnection() {
	if local, ok := l.conn.LocalAddr().(*net.TCPAddr); ok {
		l.From = local.IP.String()
	}
	if secure, ok := l.conn.(*secureConn); ok {
		state := secure.Conn.(*tls.Conn).ConnectionState()
		l.Handshake = describeHandshake(tls.VersionName(state.Version), state.PeerCertificates[0])
	}
}

func describeHandshake(version string, certificate *x509.Certificate) *kafka.Handshake {
	hosts := slices.Clone(certificate.DNSNames)
	for _, address := range certificate.IPAddresses {
		hosts = append(hosts, address.String())
	}
	return &kafka.Handshake{Version: version, Subject: subject(certificate), Issuer: certificate.Issuer.String(), Hosts: hosts, Expires: certificate.NotAfter}
}

// learnVersions asks in version 0, which every broker answers, also before a login.
func (l *Line) learnVersions(ctx context.Context) error {
	answer, err := l.exchange(ctx, kmsg.NewPtrApiVersionsRequest())
	if err != nil {
		return err
	}
	response := answer.(*kmsg.ApiVersionsResponse)
	l.versions = map[int16]kmsg.ApiVersionsResponseApiKey{}
	for _, key := range response.ApiKeys {
		l.versions[key.ApiKey] = key
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// Fail ends the line at the stage that it has reached.
func (l *Line) Fail(err error) {
	l.Problem = l.settings.DiagnoseAt(l.Address, err).Message
	l.Close()
}

// Close may be called again.
func (l *Line) Close() {
	if l.conn != nil {
		_ = l.conn.Close() // Nothing was written that could be lost.
	}
}

// Request sends the highest version that both sides have. A version that is set is the highest to send.
func (l *Line) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	theirs, known := l.versions[request.Key()]
	version := min(theirs.MaxVersion, request.MaxVersion())
	if limit := request.GetVersion(); limit > 0 {
		version = min(version, limit)
	}
	if !known || version < theirs.MinVersion {
		return nil, ErrUnsupported
	}
	request.SetVersion(version)
	return l.exchange(ctx, request)
}

// Version is the broker's highest of a request, or -1.
func (l *Line) Version(key kmsg.Key) int16 {
	if theirs, known := l.versions[key.Int16()]; known {
		return theirs.MaxVersion
	}
	return -1
}

func (l *Line) exchange(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, linePatience)
	defer cancel()
	// The deadline stays, so that a late answer is never taken for the next one's.
	defer context.AfterFunc(ctx, func() { _ = l.conn.SetDeadline(time.Now()) })()
	l.sent++
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(l.settings.ClientID))
	if _, err := l.conn.Write(formatter.AppendRequest(nil, request, l.sent)); err != nil {
		return nil, err
	}
	return readAnswer(l.conn, request, l.sent)
}

func readAnswer(from io.Reader, request kmsg.Request, correlation int32) (kmsg.Response, error) {
	var head [4]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	switch {
	case head[0] == tlsAlert && head[1] == 3:
		return nil, errWantsTLS
	case size > maxAnswer:
		return nil, errNotKafka
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(from, body); err != nil {
		return nil, err
	}
	reader, response := kbin.Reader{Src: body}, request.ResponseKind()
	if reader.Int32() != correlation {
		return nil, errNotKafka
	}
	if response.IsFlexible() {
		for tags := reader.Uvarint(); tags > 0 && reader.Ok(); tags-- {
			reader.Uvarint()
			reader.Span(int(reader.Uvarint()))
		}
	}
	if !reader.Ok() || response.ReadFrom(reader.Src) != nil {
		return nil, fmt.Errorf("%w (%s)", errNotKafka, kmsg.NameForKey(request.Key()))
	}
	return response, nil
}
