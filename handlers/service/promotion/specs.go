package promotion

import (
	"cmp"
	"context"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// Two are the names of two clusters, the left one first.
type Two [2]string

func (s *Service) require(actor service.Actor, names Two) error {
	if names[0] == "" || names[1] == "" {
		return service.Errorf(service.Invalid, "name two clusters, as left and right")
	}
	if err := cmp.Or(s.clusters.Require(actor, names[0]), s.clusters.Require(actor, names[1])); err != nil || names[0] != names[1] {
		return err
	}
	return service.Errorf(service.Invalid, "both sides are %s; choose two clusters", names[0])
}

// Specs says which revision each cluster has of the active specs that the actor may read, and that have a text in
// their names. It leaves out those that are for neither, and contacts no cluster.
func (s *Service) Specs(ctx context.Context, actor service.Actor, names Two, text string) (pairs []store.SpecPair, err error) {
	if err := s.require(actor, names); err != nil {
		return nil, err
	}
	all, err := s.specs.List(ctx, actor)
	ids, idsErr := s.db.ClusterIDs(ctx)
	if err := cmp.Or(err, idsErr); err != nil {
		return nil, err
	}
	for _, latest := range all {
		if latest.Archived || !plan.Matches(latest.Spec, text) {
			continue
		}
		pair, err := s.pair(ctx, actor, latest, names, ids)
		if err != nil {
			return nil, err
		}
		if pair.Leads != [2]store.Lead{store.OutOfScope, store.OutOfScope} {
			pairs = append(pairs, pair)
		}
	}
	return pairs, nil
}

func (s *Service) pair(ctx context.Context, actor service.Actor, latest store.Revision, names Two, ids map[string]string) (store.SpecPair, error) {
	pair := store.SpecPair{Latest: latest}
	for i, name := range names {
		switch change, seen, err := s.applied(ctx, actor, latest.SpecID, ids[name]); {
		case err != nil:
			return pair, err
		case seen:
			pair.Applied[i] = change
		case change.ID != 0:
			pair.Leads[i] = store.HiddenLead
		}
	}
	for i, name := range names {
		own, other := pair.Applied[i].Revision, pair.Applied[1-i].Revision
		switch {
		case pair.Leads[i] != "":
		case own == 0:
			// What counts is whether the other's revision could come here.
			order, err := s.orderOf(ctx, latest.Spec, cmp.Or(other, latest.Number))
			if pair.Leads[i] = store.OutOfScope; err != nil {
				return pair, err
			} else if slices.Contains(order, name) {
				pair.Leads[i] = store.NeverApplied
			}
		case other == 0:
			pair.Leads[i] = store.Incomparable
		default:
			pair.Leads[i] = []store.Lead{store.Behind, store.Level, store.Ahead}[cmp.Compare(own, other)+1]
		}
	}
	for i, lead := range pair.Leads {
		if origin := pair.Applied[1-i]; origin.ID != 0 && (lead == store.Behind || lead == store.NeverApplied) {
			order, err := s.orderOf(ctx, latest.Spec, origin.Revision)
			if err == nil && slices.Contains(order, names[i]) {
				pair.Offer, err = s.offer(ctx, actor, origin, names[1-i], names[i], ids[names[i]])
			}
			return pair, err
		}
	}
	return pair, nil
}
