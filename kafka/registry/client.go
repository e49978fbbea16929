// Package registry is a client for the API of Confluent's Schema Registry, which Apicurio, Karapace and
// Redpanda speak too. Every call has a deadline, and fails with an Error or with its context's.
package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

const (
	// maxAnswer is after unpacking.
	maxAnswer = 16 << 20
	// restFor is how long calls fail at once after a registry didn't answer.
	restFor = 10 * time.Second
)

// Client is safe for concurrent use.
type Client struct {
	settings  conn.Registry
	transport *http.Transport
	// instances has one for each address, so that the one that last answered can be asked first.
	instances []*sr.Client
	resolved  cache
	now       func() time.Time

	mu        sync.Mutex
	preferred int
	checkedAt time.Time
	// problem is why the registry as a whole couldn't be used at checkedAt, or nil.
	problem *Error
	// retryAt is when the next call may try a registry that is unreachable.
	retryAt time.Time
}

// Open makes a client. It contacts nobody.
func Open(settings conn.Registry) (*Client, error) {
	if len(settings.URLs) == 0 {
		return nil, errors.New("a Schema Registry needs an address")
	}
	plain, secure, err := settings.Dialers()
	if err != nil {
		return nil, fmt.Errorf("the client certificate for the Schema Registry: %w", err)
	}
	settings.Timeout = cmp.Or(settings.Timeout, conn.DefaultRegistryTimeout)
	c := &Client{settings: settings, now: time.Now}
	c.transport = &http.Transport{DialContext: plain, DialTLSContext: secure, MaxIdleConnsPerHost: 8, IdleConnTimeout: 20 * time.Second, MaxResponseHeaderBytes: 64 << 10}
	web := &http.Client{
		Transport: bounded{c.transport},
		// A redirect would carry the login and the client certificate to an address that nobody set.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, address := range settings.URLs {
		options := []sr.ClientOpt{sr.URLs(address), sr.HTTPClient(web), sr.UserAgent("kastellan"), sr.BearerToken(string(settings.Token))}
		if settings.Username != "" {
			options = append(options, sr.BasicAuth(settings.Username, string(settings.Password)))
		}
		instance, err := sr.NewClient(options...)
		if err != nil {
			return nil, err
		}
		c.instances = append(c.instances, instance)
	}
	return c, nil
}

// bounded cuts answers off, which the library would read to their end.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}

// Close ends the idle connections. Calls that are under way go on.
func (c *Client) Close() {
	c.transport.CloseIdleConnections()
}

// Describe says how the last contact went.
func (c *Client) Describe() kafka.Registry {
	c.mu.Lock()
	defer c.mu.Unlock()
	described := kafka.Registry{URLs: c.settings.URLs, Login: c.settings.Login(), Status: kafka.Connected, CheckedAt: c.checkedAt}
	if c.problem != nil {
		described.Status, described.Problem = c.problem.status, c.problem.message
	} else if c.checkedAt.IsZero() {
		described.Status = kafka.NotChecked
	}
	return described
}

// Retry lets the next call through, even to a registry that has just failed.
func (c *Client) Retry() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retryAt = time.Time{}
}

// Probe asks for the list of subjects, even of a registry that has just failed, and records how that went.
func (c *Client) Probe(ctx context.Context) error {
	c.Retry()
	_, err := c.subjectsFrom(sr.WithParams(ctx, sr.Limit(1)), 0)
	return err
}

// admit says which address to ask first. Of the calls to a registry that is down, one in each rest is let through.
func (c *Client) admit() (first int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.problem != nil && errors.Is(c.problem, ErrUnreachable) {
		if c.now().Before(c.retryAt) {
			return 0, c.problem
		}
		c.retryAt = c.now().Add(restFor)
	}
	return c.preferred, nil
}

func (c *Client) record(instance int, problem *Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.preferred, c.problem, c.checkedAt, c.retryAt = instance, problem, c.now(), c.now().Add(restFor)
}

// call tries each address until one answers. Every write of this API can be repeated safely.
func (c *Client) call(ctx context.Context, method, path string, body, into any) error {
	first, err := c.admit()
	if err != nil {
		return err
	}
	var problem *Error
	instance := first
	for i := range c.instances {
		instance = (first + i) % len(c.instances)
		if problem = c.attempt(ctx, instance, method, path, body, into); problem == nil {
			c.record(instance, nil)
			return nil
		}
		if ctx.Err() != nil {
			// The caller gave up, which says nothing about the registry.
			return ctx.Err()
		}
		if !errors.Is(problem, ErrUnreachable) {
			break
		}
	}
	if path == subjectsPath && problem.status == "" {
		problem.status = listingStatus(problem)
	}
	if problem.status != "" {
		c.record(instance, problem)
	} else if errors.Is(problem, ErrNotFound) || errors.Is(problem, ErrRejected) {
		c.record(instance, nil)
	}
	return problem
}

// listingStatus is what a failure to list the subjects says, which every registry can do.
func listingStatus(problem *Error) kafka.Status {
	switch {
	case errors.Is(problem, ErrForbidden):
		return kafka.NotAuthorized
	case errors.Is(problem, ErrFailed):
		return kafka.Unreachable
	}
	return kafka.WrongProtocol
}

func (c *Client) attempt(ctx context.Context, instance int, method, path string, body, into any) *Error {
	ctx, cancel := context.WithTimeout(ctx, c.settings.Timeout)
	defer cancel()
	at := c.settings.URLs[instance]
	var answer []byte
	if err := c.instances[instance].Do(ctx, method, path, body, &answer); err != nil {
		return c.explain(at, err)
	}
	if into == nil {
		return nil
	}
	err := json.Unmarshal(answer, into)
	if whole, checks := into.(interface{ complete() bool }); err != nil || checks && !whole.complete() {
		return failure(ErrNotARegistry, "%s answered, but not as a Schema Registry does; check the address and its path", at)
	}
	return nil
}

func (c *Client) get(ctx context.Context, path string, into any) error {
	return c.call(ctx, http.MethodGet, path, nil, into)
}
