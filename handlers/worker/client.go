package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"kastellan/handlers"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// TokenVariable holds a worker's token, which as a flag would show in the list of processes.
const TokenVariable = handlers.TokenVariable

// answerWithin is how long a console may take, beyond what it is asked to wait.
const answerWithin = 5 * time.Second

var tokenShape = regexp.MustCompile(`^` + accounts.WorkerTokenPrefix + `[A-Za-z0-9]+$`)

var errTooLarge = errors.New("the report is too large for the console, or for a proxy before it")

// Console is a worker's way to its console.
type Console struct {
	address *url.URL
	token   string
	client  *http.Client
}

// NewConsole checks an address and a token. It contacts nobody, and no error has the token in it.
func NewConsole(address, token string) (*Console, error) {
	parsed, err := handlers.ConsoleAddress(address, "the worker's token")
	if err != nil {
		return nil, err
	}
	const howTo = "; make one with `kastellan token create NAME --worker`, or on the Workers page"
	// A secret from a file often ends in a line break.
	switch token = strings.TrimSpace(token); {
	case token == "":
		return nil, errors.New(TokenVariable + " is not set, but must be a worker's token" + howTo)
	case !tokenShape.MatchString(token):
		return nil, errors.New(TokenVariable + " is not a worker's token, which starts with " + accounts.WorkerTokenPrefix + howTo)
	}
	return &Console{address: parsed, token: token, client: handlers.ConsoleClient()}, nil
}

// exposed reports whether the token and the orders cross a network unencrypted.
func (c *Console) exposed() bool {
	return handlers.Exposed(c.address)
}

func (c *Console) report(ctx context.Context, body []byte) (kafka.WorkerOrders, error) {
	return c.call(ctx, answerWithin, http.MethodPost, c.address.JoinPath(Prefix, version, "report"), body)
}

// wait gives the orders' digest when it is no longer this one, or after a while.
func (c *Console) wait(ctx context.Context, digest string) (string, error) {
	address := c.address.JoinPath(Prefix, version, "wait")
	address.RawQuery = url.Values{"digest": {digest}}.Encode()
	orders, err := c.call(ctx, longestWait+answerWithin, http.MethodGet, address, nil)
	return orders.Digest, err
}

// call gives a *refusal only if the console itself has answered.
func (c *Console) call(ctx context.Context, patience time.Duration, method string, address *url.URL, body []byte) (kafka.WorkerOrders, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	body, encoding := packed(body)
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return kafka.WorkerOrders{}, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if encoding != "" {
		request.Header.Set("Content-Encoding", encoding)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return kafka.WorkerOrders{}, withAdvice(err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode/100 == 3:
		return kafka.WorkerOrders{}, handlers.Redirected(response)
	case response.StatusCode == http.StatusRequestEntityTooLarge:
		return kafka.WorkerOrders{}, fmt.Errorf("%w: it has %s bytes", errTooLarge, usertext.Number(len(body)))
	case response.Header.Get(consoleHeader) == "" && response.StatusCode == http.StatusBadRequest && address.Scheme == "http":
		return kafka.WorkerOrders{}, errors.New("the answer (status 400) is not from a console that has workers; if that port speaks HTTPS, --console must start with https://")
	case response.Header.Get(consoleHeader) == "":
		return kafka.WorkerOrders{}, fmt.Errorf("the answer (status %d) is not from a console that has workers; a proxy may have given it", response.StatusCode)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, mostOrdersBytes))
	if err != nil {
		return kafka.WorkerOrders{}, err
	}
	return decodeAnswer(response.StatusCode, answer)
}

// decodeAnswer takes nothing for orders that lacks a digest, since orders with no streams stop them all.
func decodeAnswer(status int, answer []byte) (orders kafka.WorkerOrders, err error) {
	if refused := new(refusal); status != http.StatusOK {
		if json.Unmarshal(answer, refused) != nil || refused.Detail == "" {
			return orders, fmt.Errorf("the console answers with status %d", status)
		}
		return orders, refused
	}
	if json.Unmarshal(answer, &orders) != nil || orders.Digest == "" {
		return kafka.WorkerOrders{}, errors.New("the console's answer is cut off or damaged")
	}
	return orders, nil
}
