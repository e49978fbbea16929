package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka/conn"
)

const (
	// lanes is the connections for records to each broker. A broker serves one request of a connection at a time.
	lanes = 2
	// callTimeout is for a call that carries no records, and transferTimeout is the time that records get on the wire.
	callTimeout     = 10 * time.Second
	transferTimeout = 20 * time.Second
)

// lane is one connection for records.
type lane struct {
	broker int32
	number int
}

// link is a worker's way to one cluster.
type link struct {
	// role is "the source" or "the destination".
	role      string
	settings  conn.Settings
	clusterID string
	options   []kgo.Opt
	// clients has one for each lane. The first also makes the calls that carry no records, on other connections.
	clients  []*kgo.Client
	lookSoon alarm

	// The worker's mu guards these. topics is nil until the cluster has answered, and is replaced whole.
	wanted []string
	topics map[string]topic
}

func openLink(ctx context.Context, role string, settings conn.Settings, clusterID string, extra ...kgo.Opt) (*link, error) {
	l := &link{role: role, settings: settings, clusterID: clusterID, lookSoon: newAlarm()}
	options, err := settings.FranzOptions(settings.Tokens())
	if err != nil {
		return l, err
	}
	l.options = slices.Concat(options, extra, []kgo.Opt{kgo.WithContext(ctx), kgo.RequestTimeoutOverhead(transferTimeout)})
	for range lanes {
		client, err := kgo.NewClient(l.options...)
		if err != nil {
			return l, err
		}
		l.clients = append(l.clients, client)
	}
	return l, nil
}

func (l *link) close() {
	for _, client := range l.clients {
		client.Close()
	}
}

func (l *link) broker(at lane) *kgo.Broker {
	return l.clients[at.number].Broker(int(at.broker))
}

// want sets the topics to watch. The caller holds the worker's mu.
func (l *link) want(topics []string) {
	if slices.Sort(topics); !slices.Equal(topics, l.wanted) {
		l.wanted = topics
		l.lookSoon.ring()
	}
}

// explain puts the error of a call in plain words.
func (l *link) explain(err error) string {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok && !errors.Is(err, kerr.SaslAuthenticationFailed) {
		return fmt.Sprintf("%s answers: %s", l.role, describe(refusal, nil))
	}
	return fmt.Sprintf("%s can't be reached: %s", l.role, l.settings.Diagnose(err).Message)
}

// login names the user in a sentence.
func (l *link) login() string {
	return strings.TrimSpace("the login "+l.settings.Principal()) + " on " + l.role
}

// describe prefers the broker's own message.
func describe(refusal *kerr.Error, message *string) string {
	words := refusal.Description
	if message != nil && *message != "" {
		words = *message
	}
	return strings.TrimSuffix(words, ".") + " (" + refusal.Message + ")"
}
