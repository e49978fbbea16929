// Package cluster reads and writes one Kafka cluster. No type of a Kafka client leaves it.
//
// confluent-kafka-go handles topics, partitions and configs. franz-go handles what that
// client lacks or gets wrong: ACLs, topic ids in listings and deletes, and telling why a
// connection fails, and all calls under settings that librdkafka lacks.
// docs/architecture.md has the reasons.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka/conn"
	"kastellan/kafka/records"
)

// adminIdle is how long an unused confluent client is kept. Nothing drains its error
// events, and it redials a dead cluster for ever, so it doesn't stay for good.
const adminIdle = 2 * time.Minute

// Client is safe for concurrent use. Every call has the deadline of its settings.
type Client struct {
	settings conn.Settings
	tokens   *conn.Tokens
	franz    punctual
	// franzOnly is set if the settings don't suit the confluent client.
	franzOnly bool
	records   *records.Reader
	// partitionsPerPage is what it asks of DescribeTopicPartitions. A broker may give fewer.
	partitionsPerPage int32

	mu         sync.Mutex
	admin      *confluent.AdminClient
	adminUsers int
	idle       *time.Timer
	closed     bool
	// side reads facts, once some are asked for.
	side *Client
}

// Open makes a client. It connects at its first call.
func Open(settings conn.Settings) (*Client, error) {
	tokens := settings.Tokens()
	options, err := settings.FranzOptions(tokens)
	var franz *kgo.Client
	if err == nil {
		franz, err = kgo.NewClient(options...)
	}
	if err != nil {
		return nil, fmt.Errorf("making a Kafka client: %w", err)
	}
	c := &Client{settings: settings, tokens: tokens, franz: punctual{franz}, franzOnly: !settings.SuitsConfluent(), partitionsPerPage: 2000}
	c.records = records.NewReader(settings, tokens)
	c.idle = time.AfterFunc(adminIdle, c.dropAdmin)
	return c, nil
}

// Close ends the connections. A call in progress fails.
func (c *Client) Close() {
	c.mu.Lock()
	c.closed = true
	c.idle.Stop()
	side := c.side
	c.mu.Unlock()
	if side != nil {
		side.Close()
	}
	c.dropAdmin()
	c.records.Close()
	c.franz.Close()
}

func (c *Client) deadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.settings.Timeout)
}

// withAdmin lends the confluent client. Closing it during a call would crash the process.
func (c *Client) withAdmin(ctx context.Context, call func(*confluent.AdminClient) error) error {
	admin, err := c.borrowAdmin()
	if err != nil {
		return err
	}
	defer c.returnAdmin()
	if err := c.tokens.Hand(ctx, admin); err != nil {
		return err
	}
	return call(admin)
}

func (c *Client) borrowAdmin() (*confluent.AdminClient, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, kgo.ErrClientClosed
	}
	if c.admin == nil {
		admin, err := confluent.NewAdminClient(c.settings.ConfluentConfig())
		if err != nil {
			return nil, fmt.Errorf("making a Kafka client: %w", err)
		}
		c.admin = admin
	}
	c.adminUsers++
	return c.admin, nil
}

func (c *Client) returnAdmin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.adminUsers--
	if c.closed {
		c.idle.Reset(0)
	} else {
		c.idle.Reset(adminIdle)
	}
}

func (c *Client) dropAdmin() {
	c.mu.Lock()
	admin := c.admin
	if admin == nil || c.adminUsers > 0 {
		c.mu.Unlock()
		return
	}
	c.admin = nil
	c.mu.Unlock()
	admin.Close()
}

// Principal is who the cluster takes the client for, as far as its settings and its OAuth token tell.
func (c *Client) Principal() string {
	return cmp.Or(c.tokens.Principal(), c.settings.Principal())
}
