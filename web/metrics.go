package web

import (
	"context"
	"net"
	"net/http"
)

const metricsPath = "/metrics"

// ServeMetrics answers only scrapes, until ctx ends.
func (c *Console) ServeMetrics(ctx context.Context, listener net.Listener) error {
	routes := http.NewServeMux()
	routes.Handle(http.MethodGet+" "+metricsPath, c.metricsHandler())
	return c.serveAside(ctx, listener, routes)
}

func (c *Console) metricsHandler() http.Handler {
	return c.reporter.Handler(c.Drift.Collector(), c.Notify.Collector(), c.Streams.Collector())
}
