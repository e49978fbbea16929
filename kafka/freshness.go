package kafka

import "time"

// Freshness says how far a snapshot of a cluster can be believed.
type Freshness struct {
	// ReadAt is when the read that gave the snapshot began. It is zero if none has succeeded.
	ReadAt time.Time
	// Problem says why the latest read failed, which leaves the snapshot stale.
	Problem string
	// Reading is set while a newer one is being read.
	Reading bool
	// Behind is set if the console has written to the cluster since.
	Behind bool
}
