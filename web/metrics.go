package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const metricsPath = "/metrics"

// ServeMetrics answers only scrapes, until ctx ends.
func (c *Console) ServeMetrics(ctx context.Context, listener net.Listener) error {
	routes := http.NewServeMux()
	routes.Handle(http.MethodGet+" "+metricsPath, c.metricsHandler())
	return c.answer(ctx, listener, routes)
}

func (c *Console) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), c.Streams.Collector())
	// It may need no login, so it can't be made to do much at once.
	series := promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8, ErrorLog: slog.NewLogLogger(c.Log.Handler(), slog.LevelError)})
	if c.metrics.Token == "" {
		return series
	}
	want := sha256.Sum256([]byte(c.metrics.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if got := sha256.Sum256([]byte(strings.TrimSpace(token))); !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, `send the configuration's metrics.token as "Authorization: Bearer TOKEN"`, http.StatusUnauthorized)
			return
		}
		series.ServeHTTP(w, r)
	})
}
