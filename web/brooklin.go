package web

import (
	"context"
	"net"

	"kastellan/handlers/brooklin"
)

// ServeBrooklin answers Brooklin's /datastream API and /health, until ctx ends.
func (c *Console) ServeBrooklin(ctx context.Context, listener net.Listener) error {
	if name := c.brooklin.AnonymousAs; name != "" {
		if _, err := c.Accounts.Anonymous(ctx, name, ""); err != nil {
			c.Log.Warn("calls with no token get 401 until the person of brooklin.anonymous_as is added or enabled", "person", name)
		}
	}
	return c.serveAside(ctx, listener, brooklin.New(c.Services, c.brooklin))
}
