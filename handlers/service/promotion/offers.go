package promotion

import (
	"context"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// mostLists bounds what is remembered of texts.
const mostLists = 4096

// Offers lists what the actor can promote of a spec: from each cluster to its next, if that lacks the revision.
// A step backwards is offered only for a rollback, which came after what the next cluster has.
func (s *Service) Offers(ctx context.Context, actor service.Actor, specID int64) (offers []store.Promotion, err error) {
	deployments, err := s.changes.Deployments(ctx, actor, func(d store.Change) bool { return d.SpecID == specID })
	if err != nil || len(deployments) == 0 {
		return nil, err
	}
	ids, err := s.db.ClusterIDs(ctx)
	if err != nil {
		return nil, err
	}
	for _, origin := range deployments {
		from := s.clusters.NameOf(origin.ClusterID, origin.Cluster)
		if !actor.Rights.Sees(from) || from == "" {
			continue
		}
		order, err := s.orderOf(ctx, origin.Spec, origin.Revision)
		if err != nil {
			return nil, err
		}
		to := nextAfter(order, ids, origin.ClusterID)
		if to == "" {
			continue
		}
		offer, err := s.offer(ctx, actor, origin, from, to, ids[to])
		if err != nil {
			return nil, err
		}
		if offer != nil {
			offers = append(offers, *offer)
		}
	}
	return offers, nil
}

// OfferOf is what Offers has of a change that the actor has read, or nil.
func (s *Service) OfferOf(ctx context.Context, actor service.Actor, change store.Change) (offer *store.Promotion, err error) {
	if change.State != store.StateApplied || !change.HasSpec() {
		return offer, nil
	}
	offers, err := s.Offers(ctx, actor, change.SpecID)
	if i := slices.IndexFunc(offers, func(p store.Promotion) bool { return p.Origin.ID == change.ID }); i >= 0 {
		offer = &offers[i]
	}
	return offer, err
}

// offer is nil if there is nothing to promote, or the actor may not.
func (s *Service) offer(ctx context.Context, actor service.Actor, origin store.Change, from, to, toID string) (offer *store.Promotion, err error) {
	revision, err := s.db.Revision(ctx, origin.Spec, origin.Revision)
	if allowed := err == nil && actor.Reads(revision) && s.changes.MayPropose(actor, revision, to) == nil; !allowed {
		return offer, err
	}
	there, _, err := s.applied(ctx, actor, origin.SpecID, toID)
	if err != nil || there.Revision == origin.Revision || there.Revision > origin.Revision && there.UpdatedAt.After(origin.UpdatedAt) {
		return offer, err
	}
	promotion, err := s.promotionOf(ctx, actor, origin, from, to, toID)
	return &promotion, err
}

// nextAfter is the first name that follows a cluster's names and stands for another, or empty. It may be one that
// the actor has no grant on, so that nobody is led past a stage.
func nextAfter(order []string, ids map[string]string, clusterID string) string {
	at := slices.IndexFunc(order, func(name string) bool { return ids[name] == clusterID })
	if at < 0 {
		return ""
	}
	for _, name := range order[at:] {
		if !kafka.IsMetadataLog(ids[name]) && !slices.ContainsFunc(order[:at+1], func(earlier string) bool { return kafka.OneCluster(ids[earlier], ids[name]) }) {
			return name
		}
	}
	return ""
}

// orderOf lists the clusters that a revision may be applied to: as its clusters lists have them, or as the configuration does if a part has none.
func (s *Service) orderOf(ctx context.Context, name string, number int) ([]string, error) {
	revision, err := s.db.Revision(ctx, name, number)
	if err != nil {
		return nil, err
	}
	lists, err := s.listsOf(ctx, revision)
	known := s.clusters.Names()
	listed := slices.Concat(lists...)
	if slices.ContainsFunc(lists, func(list spec.Clusters) bool { return list == nil }) {
		listed = known
	}
	var order []string
	for _, cluster := range listed {
		if slices.Contains(known, cluster) && revision.Scope.HasCluster(cluster) && !slices.Contains(order, cluster) {
			order = append(order, cluster)
		}
	}
	return order, err
}

func (s *Service) listsOf(ctx context.Context, revision store.Revision) ([]spec.Clusters, error) {
	s.mu.Lock()
	lists, known := s.lists[revision.SHA256]
	s.mu.Unlock()
	if known {
		return lists, nil
	}
	text, err := s.specs.Text(ctx, revision)
	if err != nil {
		return nil, err
	}
	// A text that no longer parses goes nowhere.
	if parsed, _, err := s.specs.Parse(ctx, text); err == nil {
		lists = parsed.Documents
	} else if !service.Is(err, service.Invalid) {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.lists) >= mostLists {
		clear(s.lists)
	}
	s.lists[revision.SHA256] = lists
	return lists, nil
}
