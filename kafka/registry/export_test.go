package registry

import "time"

// Skip turns the client's clock forward.
func (c *Client) Skip(by time.Duration) {
	before := c.now
	c.now = func() time.Time { return before().Add(by) }
}

// CachedBytes is what the cache counts, and its bound.
func (c *Client) CachedBytes() (held, most int) {
	return c.resolved.bytes, maxCachedBytes
}
