// Package records reads a topic's records without a group, and writes single ones. It commits nothing and creates
// no topic. No type of a Kafka client leaves it.
package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/conn"
)

// mostIdle is the clients that are kept for the next use. Their connections close by themselves when unused.
const mostIdle = 4

// Reader lends each use a client of its own. A broker answers a connection in order, and to cancel a request closes
// it, so a use that shared one would hold up and break the others. It is safe for concurrent use.
type Reader struct {
	settings conn.Settings
	tokens   *conn.Tokens

	mu     sync.Mutex
	idle   []*kgo.Client
	closed bool
}

// NewReader connects at its first use.
func NewReader(settings conn.Settings, tokens *conn.Tokens) *Reader {
	return &Reader{settings: settings, tokens: tokens}
}

// Close ends the connections, and those of an open Topic when that is closed.
func (r *Reader) Close() {
	r.mu.Lock()
	idle := r.idle
	r.idle, r.closed = nil, true
	r.mu.Unlock()
	for _, client := range idle {
		client.Close()
	}
}

func (r *Reader) borrow() (*kgo.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, kgo.ErrClientClosed
	}
	if last := len(r.idle) - 1; last >= 0 {
		client := r.idle[last]
		r.idle = r.idle[:last]
		return client, nil
	}
	options, err := r.settings.FranzOptions(r.tokens)
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(options...)
}

func (r *Reader) giveBack(client *kgo.Client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || len(r.idle) == mostIdle {
		go client.Close()
		return
	}
	r.idle = append(r.idle, client)
}

// call has the deadline of the settings.
func call[R kmsg.Response](ctx context.Context, t *Topic, to kmsg.Requestor, request kmsg.Request) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, t.reader.settings.Timeout)
	defer cancel()
	response, err := conn.Punctually(ctx, to, request)
	typed, _ := response.(R)
	return typed, err
}

// ErrNoTopic is a topic that the cluster doesn't have.
var ErrNoTopic = errors.New("there is no such topic")

// BadRequest is a request that doesn't fit the topic as it is now.
type BadRequest struct {
	// Field is "partitions", "partition" or "cursor".
	Field, Message string
}

func (b *BadRequest) Error() string { return b.Message }

var (
	errOtherTopic = errors.New("the topic was deleted and created again meanwhile")
	errNoAnswer   = errors.New("the broker's answer left it out")
)

// explain puts an error for a person. The operation is the one that an ACL would allow.
func (t *Topic) explain(err error, operation string) error {
	refusal, refused := errors.AsType[*kerr.Error](err)
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("the console's login, %s, has no ACL to %s the topic", cmp.Or(t.reader.tokens.Principal(), t.reader.settings.Principal()), operation)
	case errors.Is(err, kerr.LeaderNotAvailable), errors.Is(err, kerr.NotLeaderForPartition):
		return errors.New("it has no leader")
	case refused && refusal != kerr.SaslAuthenticationFailed:
		return fmt.Errorf("the broker answered %s", refusal.Message)
	case errors.Is(err, errNoAnswer), errors.Is(err, errOtherTopic), errors.Is(err, ErrNoTopic), errors.Is(err, errDamaged), errors.Is(err, context.Canceled):
		return err
	}
	return t.reader.settings.Diagnose(err)
}
