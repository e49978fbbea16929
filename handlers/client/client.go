// Package client calls a console's API with a person's token.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"kastellan/handlers"
	"kastellan/handlers/api"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka"
)

// mostAnswerBytes has room for a plan of a spec at the limit of objects.
const mostAnswerBytes = 2 << 30

var tokenShape = regexp.MustCompile(`^\w+$`)

// Console is the way to one console. Each call ends with its context.
type Console struct {
	Address *url.URL
	token   string
	http    *http.Client
}

// New checks its arguments and contacts nobody. With a CA file, only its certificates are trusted. No error has the token in it.
func New(address, token, caFile string) (*Console, error) {
	parsed, err := handlers.ConsoleAddress(address, "the token")
	if err != nil {
		return nil, err
	}
	const howTo = "; make one on your account's page, or with `kastellan token create NAME`"
	// A secret from a file often ends in a line break.
	switch token = strings.TrimSpace(token); {
	case token == "":
		return nil, errors.New(handlers.TokenVariable + " is not set, but must be an API token" + howTo)
	case strings.HasPrefix(token, accounts.WorkerTokenPrefix):
		return nil, errors.New(handlers.TokenVariable + " is a worker's token, but must be a person's" + howTo)
	case !tokenShape.MatchString(token):
		return nil, errors.New(handlers.TokenVariable + ` must be the token alone, with no quotes and no "Bearer"`)
	}
	client := handlers.ConsoleClient()
	if caFile != "" {
		if client.Transport, err = handlers.TransportTrusting(caFile); err != nil {
			return nil, err
		}
	}
	return &Console{Address: parsed, token: token, http: client}, nil
}

// outage is a call that may go better later. The console may have carried it out.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// IsOutage reports whether the console gave no answer, or had trouble of its own, as when it stops.
func IsOutage(err error) bool { return errors.As(err, new(outage)) }

// Refusal is the console's own answer in err, or nil.
func Refusal(err error) *api.Problem {
	problem, _ := errors.AsType[*api.Problem](err)
	return problem
}

// HasStatus reports whether the console itself refused with this status.
func HasStatus(err error, status int) bool {
	problem := Refusal(err)
	return problem != nil && problem.Status == status
}

type request struct {
	method string
	path   []string
	query  url.Values
	header http.Header
	// body is sent as it is if it is a string, and otherwise as JSON.
	body any
}

// call takes an answer only if it is whole, which tells the console's from any other JSON.
func call[T any](ctx context.Context, c *Console, r request, whole func(T) bool) (answer T, err error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, mostAnswerBytes))
	switch {
	case err != nil:
		return answer, c.silence(ctx, err)
	case response.StatusCode/100 != 2:
		return answer, c.refusal(response, body)
	case json.Unmarshal(body, &answer) != nil || !whole(answer):
		return *new(T), c.stranger(response)
	}
	return answer, nil
}

func (c *Console) send(ctx context.Context, r request) (*http.Response, error) {
	var body bytes.Buffer
	kind := "application/json"
	if text, isText := r.body.(string); isText {
		kind = "application/yaml"
		body.WriteString(text)
	} else if r.body != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r.body); err != nil {
			return nil, err
		}
	}
	address := c.Address.JoinPath(api.Prefix).JoinPath(r.path...)
	address.RawQuery = r.query.Encode()
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address.String(), &body)
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		outgoing.Header = r.header
	}
	outgoing.Header.Set("Authorization", "Bearer "+c.token)
	outgoing.Header.Set("Content-Type", kind)
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, c.silence(ctx, err)
	}
	return response, nil
}

func (c *Console) silence(ctx context.Context, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("the certificate of %s is from an unknown authority; give that authority's certificate as --ca-file", c.Address)
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("no secure connection to %s: %w", c.Address, err)
	}
	return outage{fmt.Errorf("no answer from %s: %w", c.Address, err)}
}

func (c *Console) refusal(response *http.Response, body []byte) error {
	var problem struct {
		api.Problem
		// A request that doesn't fit its route has its mistakes with a location.
		Errors []struct {
			kafka.Finding
			Location string `json:"location"`
		} `json:"errors"`
	}
	own := strings.HasPrefix(response.Header.Get("Content-Type"), "application/problem+json") && json.Unmarshal(body, &problem) == nil && problem.Detail != ""
	for _, mistake := range problem.Errors {
		if mistake.Severity != "" {
			problem.Problem.Errors = append(problem.Problem.Errors, mistake.Finding)
		} else {
			problem.Detail += "; " + strings.TrimPrefix(mistake.Location+": ", ": ") + mistake.Message
		}
	}
	switch status := response.StatusCode; {
	case own && status == http.StatusUnauthorized:
		return fmt.Errorf("the console refuses %s: %w", handlers.TokenVariable, &problem.Problem)
	case own && (status == http.StatusServiceUnavailable || status == http.StatusInternalServerError || status == http.StatusTooManyRequests):
		return outage{&problem.Problem}
	case own:
		return &problem.Problem
	case status/100 == 3:
		return handlers.Redirected(response)
	case status == http.StatusRequestEntityTooLarge:
		return errors.New("the spec is too large for a proxy in front of the console")
	case status/100 == 5 || status == http.StatusTooManyRequests:
		return outage{fmt.Errorf("no answer from %s: a proxy gave status %d", c.Address, status)}
	}
	return c.stranger(response)
}

func (c *Console) stranger(response *http.Response) error {
	return fmt.Errorf("the answer from %s (status %d) is not a console's; check the scheme and the path of --console", c.Address, response.StatusCode)
}
