package specs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// update changes a spec's name, scope or archiving, for someone who may edit it.
func (s *Service) update(ctx context.Context, actor service.Actor, entry *store.Entry, change func(*store.Tx, *store.Revision) error) error {
	return service.Audited(ctx, s.db, entry, func(tx *store.Tx) error {
		latest, err := findLatest(ctx, tx.Reader, actor, entry.Object)
		if err != nil {
			return err
		}
		// A running apply goes by the spec's name, and has checked its scope.
		if err := cmp.Or(actor.RequireOn(grants.Editor, latest.Scope), service.RequireIdle(ctx, tx.Reader, store.ChangeFilter{Spec: latest.Spec})); err != nil {
			return err
		}
		entry.SpecID, entry.Prefix = latest.SpecID, latest.Scope.Prefix
		if err := change(tx, &latest); err != nil {
			return err
		}
		return tx.UpdateSpec(ctx, latest)
	})
}

// Rename keeps a spec's history, changes and what it owns.
func (s *Service) Rename(ctx context.Context, actor service.Actor, name, newName string) error {
	entry := actor.Entry("spec.rename", name)
	return s.update(ctx, actor, &entry, func(tx *store.Tx, latest *store.Revision) error {
		if err := cmp.Or(MustBeActive(*latest), CheckName(newName)); err != nil {
			return err
		}
		if _, err := tx.Revision(ctx, newName, store.Latest); !errors.Is(err, store.ErrNotFound) {
			return cmp.Or(err, service.Taken("there is already a spec named %s", newName))
		}
		latest.Spec, entry.Object, entry.Detail = newName, newName, "renamed "+name+" to "+newName
		entry.Before, entry.After = service.Values{"name": name}.JSON(), service.Values{"name": newName}.JSON()
		return nil
	})
}

// SetArchived freezes a spec and withdraws its open changes, or brings it back. It keeps
// what it owns, so that no other spec can delete that by a slip.
func (s *Service) SetArchived(ctx context.Context, actor service.Actor, name string, archived bool) error {
	entry := actor.Entry("spec.unarchive", name)
	if archived {
		entry.Action = "spec.archive"
	}
	return s.update(ctx, actor, &entry, func(tx *store.Tx, latest *store.Revision) error {
		switch {
		case latest.Archived && archived:
			return service.Errorf(service.Conflict, "spec %s is archived already", name)
		case !latest.Archived && !archived:
			return service.Errorf(service.Conflict, "spec %s is not archived", name)
		}
		if latest.Archived, entry.Detail = archived, "unarchived "+name; !archived {
			return nil
		}
		entry.Detail = "archived " + name
		return service.WithdrawAll(ctx, tx, actor, store.ChangeFilter{Spec: name}, "The spec was archived.")
	})
}

// SetScope hands a spec to other people. The actor must cover the old scope and the new, and
// the new must hold all that the spec declares and owns.
func (s *Service) SetScope(ctx context.Context, actor service.Actor, name string, asked Scope) error {
	entry, scope := actor.Entry("spec.scope", name), asked.within(actor)
	checked, text, err := s.Get(ctx, actor, name, store.Latest)
	if err == nil {
		err = cmp.Or(MayEdit(actor, checked), s.checkScope(actor, asked, checked.Scope), s.mustHold(ctx, scope, text))
	}
	if err != nil {
		return service.RecordRefusal(ctx, s.db, entry, err)
	}
	return s.update(ctx, actor, &entry, func(tx *store.Tx, latest *store.Revision) error {
		if latest.SpecID != checked.SpecID || latest.Number != checked.Number {
			return service.Errorf(service.Conflict, "spec %s was saved meanwhile; try again", name)
		}
		owned, err := tx.OwnedBy(ctx, latest.SpecID)
		names, namesErr := s.liveNames(ctx, tx.Reader)
		err = cmp.Or(err, namesErr, mustReach(ctx, tx.Reader, names, scope, owned))
		// The new readers may see how they got the spec, unless it came from names beside theirs.
		if latest.Scope.HasName(scope.Prefix) {
			entry.Prefix = scope.Prefix
		}
		entry.Detail, entry.Before, entry.After = "set the scope of "+name+" to "+scope.String(), scopeValues(latest.Scope), scopeValues(scope)
		latest.Scope = scope
		return err
	})
}

func (s *Service) mustHold(ctx context.Context, scope grants.Scope, text string) error {
	parsed, _, err := s.Parse(ctx, text)
	if err != nil {
		return err
	}
	for _, entry := range entries(parsed) {
		if !scope.HasName(entry.needs) {
			return service.BadField("prefix", "line %d has %s, which is outside this prefix; move it to another spec first", entry.Line, entry.what)
		}
	}
	return nil
}

// liveNames maps the id of each cluster that the console has to its names.
func (s *Service) liveNames(ctx context.Context, r store.Reader) (map[string][]string, error) {
	ids, err := r.ClusterIDs(ctx)
	names := map[string][]string{}
	for _, name := range s.clusters(service.Operator()) {
		names[ids[name]] = append(names[ids[name]], name)
	}
	return names, err
}

// mustReach refuses a scope that would leave a spec with objects that it could never change or release again.
func mustReach(ctx context.Context, r store.Reader, names map[string][]string, scope grants.Scope, owned []store.Owned) error {
	for _, object := range owned {
		step, err := stepOn(ctx, r, object.Object)
		switch {
		case err != nil:
			return err
		case len(names[object.ClusterID]) == 0:
			// Nothing can be planned for a cluster that the console no longer has.
		case !scope.HasName(step.Needs()):
			return service.BadField("prefix", "the spec still owns %s %s, which is outside this prefix; apply a revision without it first", step.Kind, step.Name)
		case !slices.ContainsFunc(names[object.ClusterID], scope.HasCluster):
			return service.BadField("clusters", "the %s %s is owned on a cluster that is not among %s", step.Kind, step.Name, usertext.Join(scope.Clusters))
		}
	}
	return nil
}

// stepOn names an owned object as a step on it would.
func stepOn(ctx context.Context, r store.Reader, object plan.Object) (plan.Step, error) {
	step := plan.Step{Kind: object.Kind, Name: object.Key}
	switch object.Kind {
	case plan.KindACL:
		acl, err := kafka.ParseACLKey(object.Key)
		step.Name, step.ACL = acl.String(), &acl
		return step, err
	case plan.KindQuota:
		entity, err := kafka.ParseQuotaKey(object.Key)
		step.Name, step.Quota = entity.String(), &entity
		return step, err
	case plan.KindStream:
		stream, err := r.Stream(ctx, object.Key)
		if err == nil {
			step.Stream = &stream.Stream
		}
		return step, err
	default:
		return step, nil
	}
}

func scopeValues(scope grants.Scope) string {
	return service.Values{"clusters": scope.Where(), "prefix": cmp.Or(scope.Prefix, "(all names)")}.JSON()
}
