// Package service has what all services share: the kinds of error, and who is acting. Each
// package below it authorizes, loads, calls the core and saves, so that pages, the API and
// commands can't differ.
package service

import (
	"errors"
	"fmt"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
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
	// Field is the input that is wrong, by its name in the form.
	Field string
	// Hidden marks a NotFound that stands for something outside the actor's grants.
	Hidden bool
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// BadField makes an Invalid error about one input.
func BadField(field, format string, args ...any) error {
	return &Error{Kind: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// Taken makes a Conflict about a name that is in use.
func Taken(format string, args ...any) error {
	return &Error{Kind: Conflict, Field: "name", Message: fmt.Sprintf(format, args...)}
}

// Hide makes the error that the caller would get if the thing weren't there, so that it
// doesn't tell which names other teams have.
func Hide(format string, args ...any) error {
	return &Error{Kind: NotFound, Hidden: true, Message: fmt.Sprintf(format, args...)}
}

// AsError finds the Error in err. Any other error gives an Internal one that tells nothing.
func AsError(err error) *Error {
	var known *Error
	if errors.As(err, &known) {
		return known
	}
	if store.Unwritable(err) {
		return &Error{Kind: Internal, Message: "the console can't write to its database; its disk may be full"}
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

// CheckCluster refuses a name that is not among the known ones, since a slip would make a grant or scope silently empty.
func CheckCluster(field, name string, known []string) error {
	if slices.Contains(known, name) {
		return nil
	}
	return BadField(field, "%s", NoSuchCluster(name, known))
}

// NoSuchCluster says that a name is unknown, and which may have been meant.
func NoSuchCluster(name string, known []string) string {
	message := "this console has no cluster named " + usertext.Quote(name)
	if len(known) == 0 {
		return message
	}
	return message + "; " + usertext.Suggest(name, known)
}
