package web

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/singleflight"
)

const (
	readyPath = "/readyz"
	// readyWithin is how long the database may take, behind any write that is under way.
	readyWithin = 5 * time.Second
	// verdictLasts keeps a route that needs no login from making the disk busy.
	verdictLasts = time.Second
)

// readiness says whether the console can do its work. It asks no cluster: with one down, people need the console most.
type readiness struct {
	probe    func(context.Context) error
	log      *slog.Logger
	patience time.Duration
	stopping atomic.Bool

	probes singleflight.Group
	// Only the one probe under way uses these.
	probedAt time.Time
	failure  error
}

func (r *readiness) answer(c echo.Context) error {
	if reason := r.whyNot(c.Request().Context()); reason != "" {
		return c.String(http.StatusServiceUnavailable, "not ready: "+reason+"\n")
	}
	return c.String(http.StatusOK, "ready\n")
}

// whyNot tells nothing of the machine, since anyone may ask. The cause is in the log.
func (r *readiness) whyNot(ctx context.Context) string {
	const shuttingDown = "the console is shutting down"
	if r.stopping.Load() {
		return shuttingDown
	}
	// A disk that hangs heeds no deadline, so the wait has its own.
	select {
	case result := <-r.probes.DoChan("", func() (any, error) { return nil, r.check(context.WithoutCancel(ctx)) }):
		switch {
		case r.stopping.Load():
			return shuttingDown
		case result.Err != nil:
			return "the database can't be read or written; the log has the cause"
		}
		return ""
	case <-time.After(r.patience):
		return "the database took no write within " + r.patience.String()
	}
}

func (r *readiness) check(ctx context.Context) error {
	if time.Since(r.probedAt) < verdictLasts {
		return r.failure
	}
	ctx, cancel := context.WithTimeout(ctx, 2*r.patience)
	defer cancel()
	err := r.probe(ctx)
	switch {
	case r.stopping.Load():
	case err != nil && r.failure == nil:
		r.log.ErrorContext(ctx, "the console is not ready, since its database fails", "error", err)
	case err == nil && r.failure != nil:
		r.log.InfoContext(ctx, "the console is ready again")
	}
	r.probedAt, r.failure = time.Now(), err
	return err
}
