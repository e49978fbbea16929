package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"kastellan/handlers/worker"
	"kastellan/store/config"
	"kastellan/web/front"
)

// serveAside serves another listener than the console's own, and so without the path prefix.
func (c *Console) serveAside(ctx context.Context, listener net.Listener, handler http.Handler) error {
	door := c.door
	door.Prefix = ""
	return serveHTTP(ctx, listener, door.Before(handler), c.Log)
}

// serveHTTP answers requests until ctx ends.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	ctx, cancel := context.WithCancel(ctx)
	var shutdown sync.WaitGroup
	defer shutdown.Wait()
	defer cancel()
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          front.ServerLog(log),
	}
	shutdown.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // Only slow requests are left to cut off.
		}
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func newDoor(configuration config.Config, log *slog.Logger) front.Door {
	return front.Door{Prefix: configuration.PathPrefix, Proxies: configuration.TrustedProxies, Log: log, IsRoutine: isRoutine}
}

// isRoutine tells probes, scrapes and static files, and the reports that workers send every few seconds.
func isRoutine(route string, status int) bool {
	return slices.Contains([]string{"/healthz", readyPath, "/health", metricsPath, "/static/*"}, route) ||
		strings.HasPrefix(route, worker.Prefix+"/") && status == http.StatusOK
}
