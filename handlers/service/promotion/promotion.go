// Package promotion sets two clusters side by side, and proposes what is applied on one to another.
package promotion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	clusters *clusters.Service
	specs    *specs.Service
	changes  *changes.Service

	mu sync.Mutex
	// lists has the clusters lists of texts, by their hash, so that a page of many specs doesn't parse them all each time.
	lists map[string][]spec.Clusters
}

// New makes the service.
func New(db *store.Store, clusters *clusters.Service, specs *specs.Service, changes *changes.Service) *Service {
	return &Service{db: db, clusters: clusters, specs: specs, changes: changes, lists: map[string][]spec.Clusters{}}
}

// Check says what promoting would do, or why it can't be done. The proposal's revision is the one that the caller
// takes to be applied on from; store.Latest stands for whichever is. Whether the actor may propose is left to Promote.
func (s *Service) Check(ctx context.Context, actor service.Actor, from string, proposal changes.Proposal) (store.Promotion, error) {
	latest, err := s.specs.Revision(ctx, actor, proposal.Spec, store.Latest)
	ids, idsErr := s.db.ClusterIDs(ctx)
	if err := cmp.Or(err, s.clusters.Require(actor, from), s.clusters.Require(actor, proposal.Cluster), idsErr); err != nil {
		return store.Promotion{}, err
	}
	if from == proposal.Cluster || ids[from] != "" && ids[from] == ids[proposal.Cluster] {
		return store.Promotion{}, oneCluster(from, proposal.Cluster)
	}
	origin, seen, err := s.applied(ctx, actor, latest.SpecID, ids[from])
	switch {
	case err != nil:
		return store.Promotion{}, err
	case origin.ID == 0:
		return store.Promotion{}, service.Errorf(service.Conflict, "no revision of %s has been applied on %s, so there is nothing to promote", latest.Spec, from)
	case !seen:
		return store.Promotion{}, service.Errorf(service.Forbidden, "what is applied of %s on %s is outside your grants", latest.Spec, from)
	case proposal.Revision != store.Latest && proposal.Revision != origin.Revision:
		return store.Promotion{}, notApplied(origin, from, proposal.Revision)
	}
	return s.promotionOf(ctx, actor, origin, from, proposal.Cluster, ids[proposal.Cluster])
}

func oneCluster(from, to string) error {
	return service.Errorf(service.Conflict, "%s and %s are one cluster; promote to another", from, to)
}

func notApplied(origin store.Change, from string, revision int) error {
	return service.Errorf(service.Conflict, "%s has revision %d of %s now, not revision %d; promote that, or propose revision %[4]d by itself", from, origin.Revision, origin.Spec, revision)
}

// applied finds a spec's last applied change on a cluster, or the zero value, and says whether the actor may see it.
func (s *Service) applied(ctx context.Context, actor service.Actor, specID int64, clusterID string) (change store.Change, seen bool, err error) {
	if change, err = s.db.Deployment(ctx, specID, clusterID); errors.Is(err, store.ErrNotFound) {
		return store.Change{}, false, nil
	}
	if err == nil {
		seen, err = s.db.Sees(ctx, actor.Rights, change)
	}
	return change, seen, err
}

func (s *Service) promotionOf(ctx context.Context, actor service.Actor, origin store.Change, from, to, toID string) (promotion store.Promotion, err error) {
	promotion = store.Promotion{Origin: origin, From: from, To: to}
	if promotion.Has, err = s.db.AppliedRevision(ctx, origin.SpecID, toID); err != nil || toID == "" {
		return promotion, err
	}
	open, err := s.changes.List(ctx, actor, store.ChangeFilter{States: []store.State{store.StateOpen}, Spec: origin.Spec, ClusterID: toID, Actionable: true, Limit: 50})
	for _, change := range open {
		if change.Revision == origin.Revision && !change.Blocked {
			promotion.Waiting = change.ID
		}
	}
	return promotion, err
}

// Promote proposes the revision that is applied on from, as Check finds it, and with its reason unless another is given.
// The change is reviewed like any other.
func (s *Service) Promote(ctx context.Context, actor service.Actor, from string, proposal changes.Proposal) (int64, error) {
	promotion, err := s.Check(ctx, actor, from, proposal)
	if err := cmp.Or(actor.Require(grants.Editor), err); err != nil {
		entry := actor.Entry("change.propose", proposal.Spec)
		entry.Cluster = proposal.Cluster
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	origin := promotion.Origin
	proposal.Revision, proposal.Reason = origin.Revision, cmp.Or(proposal.Reason, origin.Reason)
	proposal.Also = func(tx *store.Tx, entry *store.Entry) error {
		// Planning takes a while, in which another revision may have been applied there.
		now, err := tx.Deployment(ctx, origin.SpecID, origin.ClusterID)
		opened, openedErr := tx.Change(ctx, entry.ChangeID)
		if err := cmp.Or(err, openedErr); err != nil {
			return err
		}
		// A name that had never been contacted shows its cluster only now.
		if opened.ClusterID == origin.ClusterID {
			return oneCluster(from, proposal.Cluster)
		}
		if now.Revision != origin.Revision {
			return notApplied(now, from, origin.Revision)
		}
		entry.Detail += fmt.Sprintf("; promoted from change %d", origin.ID)
		return tx.AddPromotion(ctx, entry.ChangeID, origin.ID)
	}
	return s.changes.Propose(ctx, actor, proposal)
}

// Provenance says where a change that the actor has read was promoted from, if it was.
func (s *Service) Provenance(ctx context.Context, actor service.Actor, change store.Change) (store.Provenance, error) {
	origin, err := s.db.OriginOf(ctx, change.ID)
	if errors.Is(err, store.ErrNotFound) {
		return store.Provenance{}, nil
	}
	if err != nil {
		return store.Provenance{}, err
	}
	if seen, err := s.db.Sees(ctx, actor.Rights, origin); err != nil || !seen {
		return store.Provenance{Promoted: true}, err
	}
	now, err := s.db.AppliedRevision(ctx, origin.SpecID, origin.ClusterID)
	return store.Provenance{Promoted: true, Origin: origin, Now: now}, err
}
