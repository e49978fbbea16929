package web

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"kastellan/handlers/service"
)

// releaseMemory gives memory back when a burst of work has ended, until ctx ends. Left alone, Go keeps twice of what
// was in use at the burst's height for minutes.
func releaseMemory(ctx context.Context) {
	const every, quiet, burst = 2 * time.Second, 4 << 20, 32 << 20
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var lastLook, lastRelease uint64
	service.Repeat(ctx, every, nil, func(bool) {
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-lastLook < quiet && now-lastRelease > burst {
			debug.FreeOSMemory()
			lastRelease = now
		}
		lastLook = now
	})
}
