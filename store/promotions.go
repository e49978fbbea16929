package store

import "context"

// AddPromotion records that a change proposes what an applied one brought to another cluster.
func (t *Tx) AddPromotion(ctx context.Context, changeID, originID int64) error {
	return t.run(ctx, "INSERT INTO promotions (change_id, origin_id) VALUES (?, ?)", changeID, originID)
}

// OriginOf finds the change that one was promoted from.
func (r Reader) OriginOf(ctx context.Context, changeID int64) (Change, error) {
	return one(ctx, r, changeColumns, selectChanges+" JOIN promotions p ON p.origin_id = c.id WHERE p.change_id = ?", changeID)
}

// Deployment finds the last applied change of a spec on a cluster.
func (r Reader) Deployment(ctx context.Context, specID int64, clusterID string) (Change, error) {
	return one(ctx, r, changeColumns, selectChanges+" JOIN deployments d ON d.change_id = c.id WHERE d.spec_id = ? AND d.cluster_id = ?", specID, clusterID)
}

// Promotion is a revision that is applied on one cluster, on its way to another.
type Promotion struct {
	// Origin is the change that applied it, on the cluster of the name From.
	Origin   Change
	From, To string
	// Has is the revision that is applied on To, or 0.
	Has int
	// Waiting is an open change that proposes the same there already, or 0.
	Waiting int64
}

// Backwards reports whether it would replace a later revision.
func (p Promotion) Backwards() bool {
	return p.Origin.Revision < p.Has
}

// Provenance is where a promoted change comes from. Origin is the zero value if the reader may not see it.
type Provenance struct {
	Promoted bool
	Origin   Change
	// Now is the revision that is applied there now.
	Now int
}

// Lead is how the revision of a spec on one cluster stands to that on another.
type Lead string

// Incomparable is a spec that one of the two has no revision of, or none that the reader may see.
const (
	Ahead        Lead = "ahead"
	Behind       Lead = "behind"
	Level        Lead = "same"
	Incomparable Lead = "applied"
	NeverApplied Lead = "never"
	OutOfScope   Lead = "out-of-scope"
	HiddenLead   Lead = "hidden"
)

// SpecPair is a spec on two clusters. The arrays have the left one first.
type SpecPair struct {
	Latest Revision
	Leads  [2]Lead
	// Applied has the zero value where no change is shown.
	Applied [2]Change
	// Offer is what the reader can promote, if anything.
	Offer *Promotion
}
