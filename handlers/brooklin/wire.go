package brooklin

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/handlers/service/datastreams"
)

// header keeps the letter case of the name, which scripts grep for.
func (c *call) header(name, value string) {
	c.w.Header()[name] = append(c.w.Header()[name], value)
}

// byVersion picks by the version of Rest.li's protocol that the caller speaks.
func (c *call) byVersion(first, second string) string {
	if strings.HasPrefix(c.Header.Get("X-RestLi-Protocol-Version"), "2.") {
		return second
	}
	return first
}

// body is read as JSON whatever its Content-Type, since curl -d labels JSON as a form.
func (c *call) body() ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.Body, handlers.MaxBody))
	if tooLarge := (*http.MaxBytesError)(nil); errors.As(err, &tooLarge) {
		return nil, refusal{http.StatusRequestEntityTooLarge, "the body is larger than the limit of 1 MiB"}
	}
	if err != nil {
		return nil, badRequest("the body can't be read: %v", err)
	}
	return body, nil
}

func (c *call) json(status int, value any) {
	c.header("Content-Type", "application/json")
	c.w.WriteHeader(status)
	encoder := json.NewEncoder(c.w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // The caller has gone.
}

// done answers a call that wrote. Brooklin's answers have no body, so what else there is to say goes into headers.
func (c *call) done(status int, outcome datastreams.Outcome) {
	const mostWarnings, longestWarning = 10, 600
	if outcome.ChangeID != 0 {
		c.header("X-Kastellan-Change", strconv.FormatInt(outcome.ChangeID, 10))
	}
	for _, warning := range outcome.Warnings[max(0, len(outcome.Warnings)-mostWarnings):] {
		c.header("Warning", "299 kastellan "+strconv.QuoteToASCII(warning[:min(len(warning), longestWarning)]))
	}
	c.w.WriteHeader(status)
}

// refusal is an error of the protocol, which no service has seen.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// Failure is Rest.li's error, without its stack trace.
type Failure struct {
	Status         int    `json:"status"`
	Message        string `json:"message"`
	ExceptionClass string `json:"exceptionClass"`
}

// statuses are those that Brooklin has where the console's own API has others.
var statuses = map[service.Kind]int{
	service.Invalid:     http.StatusBadRequest,
	service.Forbidden:   http.StatusUnauthorized,
	service.Outdated:    http.StatusConflict,
	service.Unavailable: http.StatusServiceUnavailable,
}

func (a *API) explain(c *call, err error, id string) refusal {
	var r refusal
	if errors.As(err, &r) {
		return r
	}
	status, known := a.Explain(c.Context(), fmt.Errorf("datastream error %s: %w", id, err))
	switch own, differs := statuses[known.Kind]; {
	case errors.As(err, new(datastreams.WrongStatusError)):
		status = http.StatusMethodNotAllowed
	case errors.As(err, new(datastreams.TimeoutError)):
		status = http.StatusRequestTimeout
	case differs:
		status = own
	}
	return refusal{status, known.Message}
}

func (a *API) showError(c *call, err error) {
	var random [3]byte
	_, _ = rand.Read(random[:]) // It never fails.
	id := hex.EncodeToString(random[:])
	r := a.explain(c, err, id)
	if r.status == http.StatusUnauthorized {
		c.header("WWW-Authenticate", "Bearer")
	}
	c.header(c.byVersion("X-LinkedIn-Error-Response", "X-RestLi-Error-Response"), "true")
	c.json(r.status, Failure{
		Status: r.status, ExceptionClass: "com.linkedin.restli.server.RestLiServiceException",
		Message: fmt.Sprintf("msg=%s; cause=None; instance=%s; id=%s;", r.message, a.instance, id),
	})
}
