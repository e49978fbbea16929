package handlers

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// CatchSignals gives a context that an interrupt or SIGTERM ends. Until stop is called, none of them ends the process.
func CatchSignals(parent context.Context) (ctx context.Context, stop func()) {
	return signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
}

// CatchFirstSignal is CatchSignals for a command that can take long to wind down: a second signal ends the process at once.
func CatchFirstSignal(parent context.Context) (ctx context.Context, stop func()) {
	ctx, stop = CatchSignals(parent)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
