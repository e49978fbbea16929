package cluster

import (
	"errors"
	"strings"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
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

// AlreadyExists reports whether a topic was refused because its name is taken.
func AlreadyExists(err error) bool {
	var refusal *Refusal
	return errors.As(err, &refusal) && refusal.Code == kerr.TopicAlreadyExists.Message
}

// NotAuthorized reports whether a topic was refused because the login may not do that to it.
func NotAuthorized(err error) bool {
	var refusal *Refusal
	return errors.As(err, &refusal) && refusal.Code == kerr.TopicAuthorizationFailed.Message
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
	// A controller that loses its place, or its patience, may have committed the write first.
	case kerr.RequestTimedOut, kerr.NotController, kerr.UnknownServerError, kerr.NetworkException:
		return errors.New(refusal.Error())
	}
	return refusal
}

func confluentItemError(err confluent.Error) error {
	// Below -1, the codes are librdkafka's own.
	if err.Code() < -1 {
		return err
	}
	message := strings.TrimPrefix(err.String(), "Broker: ")
	return itemError(int16(err.Code()), &message) //nolint:gosec // The protocol's codes have 16 bits.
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
