package cluster

import (
	"errors"
	"strings"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"

	"kastellan/kafka/conn"
)

// Refusal is a broker's no to one item: that write did not happen. After any other
// error of a write, it may have.
type Refusal struct {
	// Code is Kafka's name for the error, such as INVALID_CONFIG.
	Code    string
	Message string
}

func (r *Refusal) Error() string {
	return r.Message + " (" + r.Code + ")"
}

// Refused reports whether a broker has said no, so that asking again won't help.
func Refused(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return refused
}

func refusedWith(err error, code *kerr.Error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Code == code.Message
}

// AlreadyExists reports whether a topic was refused because its name is taken.
func AlreadyExists(err error) bool { return refusedWith(err, kerr.TopicAlreadyExists) }

// NotAuthorized reports whether a topic was refused because the login may not do that to it.
func NotAuthorized(err error) bool { return refusedWith(err, kerr.TopicAuthorizationFailed) }

// Unsupported reports whether a call was refused since the cluster has no API for it.
func Unsupported(err error) bool { return refusedWith(err, kerr.UnsupportedVersion) }

func unsupported(message string) error {
	return &Refusal{Code: kerr.UnsupportedVersion.Message, Message: message}
}

// Unsent is a write that was never sent, so it did not happen.
type Unsent struct{ Err error }

func (u *Unsent) Error() string { return u.Err.Error() }
func (u *Unsent) Unwrap() error { return u.Err }

// interrupted is an item that the controller dropped, having lost its place or its patience.
type interrupted struct{ error }

// Unanswered reports whether an item of a call got no verdict, so that asking again may get one.
func Unanswered(err error) bool {
	_, unreached := errors.AsType[*conn.Failure](err)
	_, dropped := errors.AsType[interrupted](err)
	return unreached || dropped || errors.Is(err, errNoAnswer)
}

// IsDenial reports whether Commit failed since the login may not read the group, or one of the topics.
func IsDenial(err error) bool {
	return errors.Is(err, kerr.GroupAuthorizationFailed) || errors.Is(err, kerr.TopicAuthorizationFailed)
}

var errNoAnswer = errors.New("the broker's answer left this item out")

// itemError turns the error code of one item into nil, a Refusal, or an error that leaves the result open.
func itemError(code int16, message *string) error {
	known := kerr.TypedErrorForCode(code)
	if known == nil {
		return nil
	}
	refusal := &Refusal{Code: known.Message, Message: known.Description}
	if message != nil && *message != "" {
		refusal.Message = *message
	}
	refusal.Message = strings.TrimSuffix(refusal.Message, ".")
	switch known {
	// After each of these, the write may have been committed first.
	case kerr.RequestTimedOut, kerr.NotController, kerr.NetworkException:
		return interrupted{errors.New(refusal.Error())}
	case kerr.UnknownServerError:
		return errors.New(refusal.Error())
	}
	return refusal
}

func confluentItemError(err confluent.Error) error {
	if err.Code() == confluent.ErrTimedOut || err.Code() == confluent.ErrTransport {
		return interrupted{err}
	}
	// Below -1, the codes are librdkafka's own.
	if err.Code() < -1 {
		return err
	}
	message := strings.TrimPrefix(err.String(), "Broker: ")
	return itemError(int16(err.Code()), &message) //nolint:gosec // The protocol's codes have 16 bits.
}

// unlessGone leaves open the result of a removal that found nothing, since that is also what a repeated request finds.
func unlessGone(err error, gone *kerr.Error) error {
	if refusedWith(err, gone) {
		return errors.New(err.Error())
	}
	return err
}

// diagnose leaves a broker's own answer as it is, since that is no failure to connect.
func (c *Client) diagnose(err error) error {
	var answer *kerr.Error
	if errors.As(err, &answer) || errors.Is(err, errNoAnswer) {
		return err
	}
	return c.settings.Diagnose(err)
}

// inOrder gives each item its result. If the call failed, that is the result of every item.
func inOrder[T any](items []T, key func(T) string, results map[string]error, callErr error) []error {
	errs := make([]error, len(items))
	for i, item := range items {
		err, answered := results[key(item)]
		switch {
		case callErr != nil:
			errs[i] = callErr
		case !answered:
			errs[i] = errNoAnswer
		default:
			errs[i] = err
		}
	}
	return errs
}
