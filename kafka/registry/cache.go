package registry

import (
	"sync"
	"time"

	"kastellan/kafka"
)

const (
	maxCachedBytes = 32 << 20
	// entryBytes is charged for each entry, which bounds their number too.
	entryBytes = 2 << 10
	// An id's schema changes only when a registry is rebuilt or imported into.
	schemaLasts = 10 * time.Minute
	// failureLasts spares the registry a call for each record that only looks as if it had an id.
	failureLasts = 5 * time.Second
)

// cache holds Resolve's answers. Its zero value is empty.
type cache struct {
	mu      sync.Mutex
	entries map[int]cached
	bytes   int
}

type cached struct {
	schema kafka.ResolvedSchema
	err    error
	bytes  int
	until  time.Time
}

func (c *cache) get(id int, now time.Time) (cached, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries[id]
	return entry, found && now.Before(entry.until)
}

func (c *cache) put(id int, schema kafka.ResolvedSchema, err error, now time.Time) {
	entry := cached{schema: schema, err: err, bytes: entryBytes + len(schema.Text), until: now.Add(schemaLasts)}
	if err != nil {
		entry.until = now.Add(failureLasts)
	}
	for _, imported := range schema.Imports {
		entry.bytes += len(imported.Text)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(id)
	// A map's order is random, so no pattern of reads always loses what it needs next.
	for other := range c.entries {
		if c.bytes+entry.bytes <= maxCachedBytes {
			break
		}
		c.drop(other)
	}
	if c.entries == nil {
		c.entries = map[int]cached{}
	}
	c.entries[id] = entry
	c.bytes += entry.bytes
}

func (c *cache) forget(id int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(id)
}

func (c *cache) drop(id int) {
	c.bytes -= c.entries[id].bytes
	delete(c.entries, id)
}
