package specs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// handover is what a move does besides saving two texts. It goes cluster by cluster, since an
// entry can be limited to some, and another that stays can declare the same binding.
type handover struct {
	// names has those of each cluster id. A cluster that has been removed may be added again, so it counts too.
	names map[string][]string
	// taken is what the target comes to own. The source goes on owning what is kept, by cluster id.
	taken []store.Owned
	kept  map[string]map[plan.Object]bool
	// inForce has, for the source and the target, a change on each cluster that will match its new revision.
	inForce [2][]store.Change
}

// declared is the objects that a spec names under any of a cluster's names.
func declared(parsed *spec.Spec, names []string) map[plan.Object]bool {
	objects := map[plan.Object]bool{}
	for _, name := range names {
		desired := parsed.For(name)
		for _, topic := range desired.Topics {
			objects[plan.Object{Kind: plan.KindTopic, Key: topic.Name}] = true
		}
		for _, binding := range desired.ACLs {
			objects[plan.Object{Kind: plan.KindACL, Key: binding.Key()}] = true
		}
		for _, stream := range desired.Streams {
			objects[plan.Object{Kind: plan.KindStream, Key: stream.Name}] = true
		}
		for _, quota := range desired.Quotas {
			objects[plan.Object{Kind: plan.KindQuota, Key: quota.Key()}] = true
		}
		for _, schema := range desired.Schemas {
			objects[plan.Object{Kind: plan.KindSchema, Key: schema.Subject}] = true
		}
	}
	return objects
}

// planHandover also refuses a move that can't be made now.
func (s *Service) planHandover(ctx context.Context, r store.Reader, actor service.Actor, m Moving) (handover, error) {
	h := handover{names: map[string][]string{}, kept: map[string]map[plan.Object]bool{}}
	live, liveErr := s.liveNames(ctx, r)
	ids, idsErr := r.ClusterIDs(ctx)
	owned, ownedErr := r.OwnedBy(ctx, m.Source.Latest.SpecID)
	deployments, err := r.Deployments(ctx)
	if err := cmp.Or(liveErr, idsErr, ownedErr, err, m.Source.mustBeReady(ctx, r, actor, live), m.Target.mustBeReady(ctx, r, actor, live)); err != nil {
		return h, err
	}
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		h.names[ids[name]] = append(h.names[ids[name]], name)
	}
	moved := map[string]map[plan.Object]bool{}
	for id, names := range h.names {
		moved[id], h.kept[id] = declared(m.moved.Taken, names), declared(m.Source.parsed, names)
	}
	h.taken = slices.DeleteFunc(owned, func(o store.Owned) bool { return !moved[o.ClusterID][o.Object] })
	if err := mustReach(ctx, r, live, m.Target.Latest.Scope, h.taken); err != nil {
		return h, service.BadField("target", "spec %s can't take this: %v", m.Target.Latest.Spec, service.AsError(err))
	}
	for _, d := range deployments {
		if d.SpecID != m.Source.Latest.SpecID || d.Revision != m.Source.Latest.Number || len(live[d.ClusterID]) == 0 {
			continue
		}
		h.inForce[0] = append(h.inForce[0], d)
		// The target matched the cluster too, or had nothing there at all.
		i := slices.IndexFunc(deployments, func(t store.Change) bool { return t.SpecID == m.Target.Latest.SpecID && t.ClusterID == d.ClusterID })
		if i >= 0 && deployments[i].Revision == m.Target.Latest.Number {
			h.inForce[1] = append(h.inForce[1], deployments[i])
		} else if arriving := len(moved[d.ClusterID]); i < 0 && arriving > 0 && m.Target.Latest.Scope.HasCluster(d.Cluster) &&
			len(declared(m.Target.parsed, h.names[d.ClusterID])) == arriving {
			h.inForce[1] = append(h.inForce[1], d)
		}
	}
	return h, nil
}

func (h handover) carryOut(ctx context.Context, tx *store.Tx, actor service.Actor, m Moving) error {
	source, target := m.Source.Latest, m.Target.Latest
	for _, object := range h.taken {
		step, err := stepOn(ctx, tx.Reader, object.Object)
		entry, names := actor.Entry(string(object.Kind)+".move", step.Subject()), h.names[object.ClusterID]
		entry.Cluster, entry.Prefix = names[max(0, slices.IndexFunc(names, target.Scope.HasCluster))], step.Needs()
		entry.Detail = fmt.Sprintf("moved %s %s to another spec, with no write to the cluster", object.Kind, step.Name)
		entry.Before, entry.After = service.Values{"spec": source.Spec}.JSON(), service.Values{"spec": target.Spec}.JSON()
		err = errors.Join(err, tx.CopyClaims(ctx, object, source.SpecID, target.SpecID), tx.Audit(ctx, entry),
			tx.Transfer(ctx, object.ClusterID, source.SpecID, plan.Transfer{Object: object.Object, DropAll: !h.kept[object.ClusterID][object.Object]}))
		if err != nil {
			return err
		}
	}
	return nil
}
