package registry

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"kastellan/kafka"
)

// The kinds of Error, for errors.Is.
var (
	// ErrUnreachable is a registry that gave no answer. A write may have happened all the same.
	ErrUnreachable = errors.New("unreachable")
	// ErrLogin is a login that is missing or refused.
	ErrLogin = errors.New("login refused")
	// ErrForbidden is a login that may not make this call.
	ErrForbidden = errors.New("forbidden")
	// ErrNotARegistry is an answer that no Schema Registry gives.
	ErrNotARegistry = errors.New("not a registry")
	// ErrNotFound is a subject, version or id that the registry says it lacks.
	ErrNotFound = errors.New("not found")
	// ErrRejected is a request that won't do as it is, such as an invalid or incompatible schema.
	ErrRejected = errors.New("rejected")
	// ErrFailed is a registry that reports a fault of its own, or whose answer passes a bound.
	ErrFailed = errors.New("failed")
)

// Error is a failed call, in words for a person. It never holds a secret.
type Error struct {
	kind    error
	message string
	// status is what the failure says of the registry as a whole. It is empty if it concerns only this call.
	status kafka.Status
	// httpStatus is 0 if there was no answer.
	httpStatus int
}

func (e *Error) Error() string { return e.message }
func (e *Error) Unwrap() error { return e.kind }

func failure(kind error, format string, args ...any) *Error {
	return &Error{kind: kind, message: fmt.Sprintf(format, args...)}
}

func (e *Error) meaning(status kafka.Status) *Error {
	e.status = status
	return e
}

// explain turns an error of the library into ours.
func (c *Client) explain(at string, err error) *Error {
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		explained := c.explainAnswer(at, answer)
		explained.httpStatus = answer.StatusCode
		return explained
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return failure(ErrFailed, "the answer of %s is larger than %d MiB", at, maxAnswer>>20)
	}
	problem := c.settings.Diagnose(at, err)
	if problem.Status == kafka.WrongProtocol {
		return failure(ErrNotARegistry, "%s", problem.Message).meaning(problem.Status)
	}
	return failure(ErrUnreachable, "%s", problem.Message).meaning(problem.Status)
}

// explainAnswer repeats only what came in a registry's own form, since an admin can point the console at any server.
func (c *Client) explainAnswer(at string, answer *sr.ResponseError) *Error {
	// Apicurio often gives the code as 0.
	status, own := answer.StatusCode, answer.Message != "" && bytes.Contains(answer.Raw, []byte(`"error_code"`))
	switch {
	case status == http.StatusUnauthorized && c.settings.Username == "" && c.settings.Token == "":
		return failure(ErrLogin, "%s wants a login, and none is set", at).meaning(kafka.WrongPassword)
	case status == http.StatusUnauthorized:
		return failure(ErrLogin, "%s refused the login (%s)", at, c.settings.Login()).meaning(kafka.WrongPassword)
	case status == http.StatusForbidden:
		return failure(ErrForbidden, "%s doesn't allow this to the console's login (%s)", at, c.settings.Login())
	case status < http.StatusBadRequest:
		return failure(ErrNotARegistry, "%s redirects to another address, which the console doesn't follow; set the registry's own", at)
	case status == http.StatusTooManyRequests:
		return failure(ErrFailed, "%s asks for fewer requests; try again shortly", at)
	case status > http.StatusNotImplemented && !own:
		return failure(ErrUnreachable, "%s answered %d %s", at, status, http.StatusText(status)).meaning(kafka.Unreachable)
	case status >= http.StatusInternalServerError && !own:
		return failure(ErrFailed, "%s answered %d %s", at, status, http.StatusText(status))
	case status >= http.StatusInternalServerError:
		return failure(ErrFailed, "%s reports a fault: %s", at, c.quote(answer.Message))
	case status == http.StatusNotFound && answer.ErrorCode/100 == http.StatusNotFound:
		return failure(ErrNotFound, "%s", c.quote(answer.Message))
	case own && status != http.StatusNotFound && status != http.StatusMethodNotAllowed:
		return failure(ErrRejected, "the registry refuses it: %s", c.quote(answer.Message))
	}
	return failure(ErrNotARegistry, "%s answered %d %s, not as a Schema Registry does; check the address and its path", at, status, http.StatusText(status))
}

// quote makes a registry's words fit to show: on one line, not too long, and without the login.
func (c *Client) quote(message string) string {
	const most = 1000
	for _, secret := range []string{string(c.settings.Password), string(c.settings.Token)} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "******")
		}
	}
	if message = strings.Join(strings.Fields(message), " "); len(message) > most {
		message = strings.ToValidUTF8(message[:most], "") + "…"
	}
	return message
}

// named puts our words on a thing that isn't there, since registries differ in theirs.
func named(err error, format string, args ...any) error {
	if errors.Is(err, ErrNotFound) {
		return failure(ErrNotFound, "the registry has no "+format, args...)
	}
	return err
}

// lacksRoute reports whether a registry doesn't know a call, which older ones answer in these ways.
func lacksRoute(err error) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && !errors.Is(err, ErrNotFound) &&
		(failed.httpStatus == http.StatusNotFound || failed.httpStatus == http.StatusMethodNotAllowed || failed.httpStatus == http.StatusNotImplemented)
}
