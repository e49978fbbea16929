package store

import (
	"context"
	"time"

	"kastellan/kafka/plan"
)

// LastWrites has, for each object of a kind on a cluster, the last change without a spec that wrote to it, or may have.
// A name narrows that to one object.
func (r Reader) LastWrites(ctx context.Context, clusterID string, kind plan.Kind, name string) ([]Change, error) {
	return all(ctx, r, changeColumns, selectChanges+` WHERE c.id IN (SELECT id FROM (
		SELECT id, max(updated_at) FROM changes WHERE spec_id IS NULL AND cluster_id = ?1 AND request ->> 'kind' = ?2 AND ?3 IN ('', request ->> 'name')
			AND EXISTS (SELECT 1 FROM journal WHERE change_id = changes.id AND outcome IN ('done', 'in-doubt'))
		GROUP BY request ->> 'name'))`, clusterID, kind, name)
}

// SecretState is what has become of the password or the HMAC that a change made. The secret itself is never stored.
type SecretState string

// A change that has made no secret has the empty state.
const (
	SecretWaits SecretState = "waiting"
	SecretShown SecretState = "shown"
	// SecretLost and SecretReplaced were never shown. A later change has made a replaced one needless.
	SecretLost     SecretState = "lost"
	SecretReplaced SecretState = "replaced"
)

// Handover is how a change's secret stands, for one reader.
type Handover struct {
	State SecretState
	// At is when it was shown, or when it stops waiting.
	At time.Time
	// By is the change that replaced it.
	By int64
	// Mine is set if the reader can collect it.
	Mine bool
}
