// Package service has what all services share: the kinds of error, and who is acting. Each
// package below it authorizes, loads, calls the core and saves, so that pages, the API and
// commands can't differ.
package service

import (
	"errors"
	"fmt"

	"kastellan/kafka"
	"kastellan/store"
)

// Kind is a kind of error that the caller can act on.
type Kind int

// Internal is every error that is not an Error. Its text is for the log only.
const (
	Internal Kind = iota
	Invalid
	Unauthenticated
	Forbidden
	NotFound
	Conflict
	// Outdated is a save that started from a revision that is no longer the latest.
	Outdated
	TooLarge
	TooMany
	// Unavailable is a cluster that can't be read.
	Unavailable
)

// Error is an error whose message is meant for the person who asked.
type Error struct {
	Kind    Kind
	Message string
	// Findings are the mistakes of an invalid spec.
	Findings kafka.Findings
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// AsError finds the Error in err. Any other error gives an Internal one that tells nothing.
func AsError(err error) *Error {
	var known *Error
	if errors.As(err, &known) {
		return known
	}
	return &Error{Kind: Internal, Message: "something went wrong inside the console; its log has the details"}
}

// Is reports whether err is an Error of this kind.
func Is(err error, kind Kind) bool {
	return err != nil && AsError(err).Kind == kind
}

// OrNotFound names the thing that the store didn't find. It passes other errors through.
func OrNotFound(err error, format string, args ...any) error {
	if errors.Is(err, store.ErrNotFound) {
		return Errorf(NotFound, format, args...)
	}
	return err
}
