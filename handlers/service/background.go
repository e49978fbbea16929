package service

import (
	"context"
	"time"
)

// Signal wakes a loop. Raising it never waits, and several times count as one. A nil one is never raised.
type Signal chan struct{}

// NewSignal makes one.
func NewSignal() Signal { return make(Signal, 1) }

// Raise ends the present pause, or else the next.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep waits for a pause, the signal or the end of ctx, and reports whether it was the signal.
func Sleep(ctx context.Context, pause time.Duration, wake Signal) (woken bool) {
	select {
	case <-wake:
		return true
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return false
}

// Repeat works at once, and again after each pause or signal, until ctx ends.
func Repeat(ctx context.Context, pause time.Duration, wake Signal, work func(woken bool)) {
	for woken := false; ctx.Err() == nil; woken = Sleep(ctx, pause, wake) {
		work(woken)
	}
}
