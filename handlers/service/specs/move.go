package specs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Move asks for topics and ACL entries to go from one spec to another.
type Move struct {
	Source, Target string
	// Keys are those of spec.Item, in the revision SourceBase.
	Keys []string
	// SourceBase and TargetBase are the revisions that the person looked at. A preview takes store.Latest for the target.
	SourceBase, TargetBase int
	Message                string
}

// Side is one of the two specs of a move.
type Side struct {
	Latest        store.Revision
	Before, After string
	next          store.Revision
}

// Moving is a move that has been worked out.
type Moving struct {
	Source, Target Side
	moved          spec.Moved
}

// Items lists what can be moved out of a spec's latest revision.
func (s *Service) Items(ctx context.Context, actor service.Actor, name string) (store.Revision, []spec.Item, error) {
	latest, text, err := s.Get(ctx, actor, name, store.Latest)
	if err == nil {
		err = MayEdit(actor, latest)
	}
	if err != nil {
		return latest, nil, err
	}
	parsed, _, err := s.Parse(ctx, text)
	if err != nil {
		return latest, nil, err
	}
	return latest, parsed.Items(), nil
}

func mustBeAt(actor service.Actor, latest store.Revision, base int) error {
	if err := MayEdit(actor, latest); err != nil || latest.Number == base {
		return err
	}
	return service.Errorf(service.Outdated, "%s saved revision %d of %s meanwhile; choose again", latest.Author, latest.Number, latest.Spec)
}

// PreviewMove works out the two new texts, and saves nothing.
func (s *Service) PreviewMove(ctx context.Context, actor service.Actor, move Move) (m Moving, err error) {
	if m.Source.Latest, m.Source.Before, err = s.Get(ctx, actor, move.Source, store.Latest); err != nil {
		return m, err
	}
	if err := mustBeAt(actor, m.Source.Latest, move.SourceBase); err != nil {
		return m, err
	}
	if move.Target == "" || move.Target == move.Source {
		return m, service.BadField("target", "choose another spec to move to")
	}
	if m.Target.Latest, m.Target.Before, err = s.Get(ctx, actor, move.Target, store.Latest); err != nil {
		return m, err
	}
	if err := mustBeAt(actor, m.Target.Latest, cmp.Or(move.TargetBase, m.Target.Latest.Number)); err != nil {
		return m, err
	}
	err = s.queued(ctx, len(m.Source.Before)+len(m.Target.Before), func() (err error) {
		if m.moved, err = spec.Move(m.Source.Before, m.Target.Before, move.Keys); err != nil {
			return service.Errorf(service.Invalid, "%v", err)
		}
		return nil
	})
	if err != nil {
		return m, err
	}
	m.Source.After, m.Target.After = m.moved.Source, m.moved.Target
	for _, side := range []*Side{&m.Source, &m.Target} {
		parsed, _, err := s.Parse(ctx, side.After)
		if err != nil {
			return m, err
		}
		if findings := outside(parsed, side.Latest.Scope); len(findings) > 0 {
			return m, service.BadField("target", "in %s, %s", side.Latest.Spec, findings[0].Message)
		}
		side.next = describe(parsed, side.Latest.Scope)
	}
	return m, nil
}

// Move saves a revision of each spec, and hands over what the source owns of the objects, all
// in one transaction. With only the texts changed, the source's next plan would delete the ACLs.
func (s *Service) Move(ctx context.Context, actor service.Actor, move Move) error {
	entry := actor.Entry("spec.move", move.Source)
	m, err := s.PreviewMove(ctx, actor, move)
	message, invalid := service.Prose("message", move.Message)
	if err := cmp.Or(err, invalid); err != nil {
		return service.RecordRefusal(ctx, s.db, entry, err)
	}
	err = s.db.Write(ctx, func(tx *store.Tx) error {
		if err := m.Source.save(ctx, tx, actor, m.summary()+" to "+m.Source.nameFor(m.Target), message); err != nil {
			return err
		}
		if err := m.Target.save(ctx, tx, actor, m.summary()+" here from "+m.Target.nameFor(m.Source), message); err != nil {
			return err
		}
		if err := m.handOver(ctx, tx, actor); err != nil {
			return err
		}
		return m.keepInForce(ctx, tx)
	})
	return service.RecordRefusal(ctx, s.db, entry, err)
}

func (m Moving) summary() string {
	what := slices.Clone(m.moved.Topics)
	if len(what) > 3 {
		what = []string{usertext.Count(len(what), "topic")}
	}
	if len(m.moved.Bindings) > 0 {
		what = append(what, usertext.Count(len(m.moved.Bindings), "ACL binding"))
	}
	return "Move " + usertext.Join(what)
}

// nameFor names the other spec only if all who read this one may know of it.
func (s Side) nameFor(other Side) string {
	if s.Latest.Scope.Contains(other.Latest.Scope) {
		return other.Latest.Spec
	}
	return "another spec"
}

func (s Side) save(ctx context.Context, tx *store.Tx, actor service.Actor, summary, message string) error {
	latest, err := tx.LatestOf(ctx, s.Latest.SpecID)
	if err != nil {
		return err
	}
	if err := cmp.Or(mustBeAt(actor, latest, s.Latest.Number), mustBeSettled(ctx, tx.Reader, latest.Spec)); err != nil {
		return err
	}
	if !latest.Scope.Equal(s.Latest.Scope) {
		return service.Errorf(service.Outdated, "the scope of %s was changed meanwhile; choose again", latest.Spec)
	}
	next := s.next
	next.Spec, next.AuthorID, next.Message = latest.Spec, actor.ID, summary
	if message != "" {
		next.Message += ": " + message
	}
	entry := actor.Entry("spec.move", latest.Spec)
	entry.Reason = next.Message
	_, err = addRevision(ctx, tx, &entry, latest, next, s.After)
	return errors.Join(err, tx.Audit(ctx, entry))
}

// mustBeSettled refuses a spec whose ownership may still change by itself, or that alone knows
// the configs of a topic that it deleted and didn't create again.
func mustBeSettled(ctx context.Context, r store.Reader, name string) error {
	if err := service.RequireIdle(ctx, r, store.ChangeFilter{Spec: name}); err != nil {
		return err
	}
	doubted, doubtedErr := r.Changes(ctx, store.ChangeFilter{Spec: name, InDoubt: true})
	failed, err := r.Changes(ctx, store.ChangeFilter{Spec: name, States: []store.State{store.StateFailed}, SinceApplied: true})
	failed = slices.DeleteFunc(failed, func(c store.Change) bool { return c.Counts[plan.Recreated] == 0 })
	if unfinished := slices.Concat(doubted, failed); len(unfinished) > 0 {
		return service.Errorf(service.Conflict, "change %d of %s is unfinished; plan it again and apply that first", unfinished[0].ID, name)
	}
	return errors.Join(doubtedErr, err)
}

func (m Moving) handOver(ctx context.Context, tx *store.Tx, actor service.Actor) error {
	source, target := m.Source.Latest, m.Target.Latest
	// Each moved object maps to whether the source gives it up.
	leaves := map[plan.Object]bool{}
	for _, name := range m.moved.Topics {
		leaves[plan.Object{Kind: plan.KindTopic, Key: name}] = true
	}
	for i, acls := range [][]kafka.ACL{m.moved.Bindings, m.moved.Shared} {
		for _, acl := range acls {
			leaves[plan.Object{Kind: plan.KindACL, Key: acl.Key()}] = i == 0
		}
	}
	owned, err := tx.OwnedBy(ctx, source.SpecID)
	if err != nil {
		return err
	}
	owned = slices.DeleteFunc(owned, func(o store.Owned) bool { _, moved := leaves[o.Object]; return !moved })
	if err := mustReach(ctx, tx.Reader, target.Scope, owned); err != nil {
		return service.BadField("target", "%s can't take this: %v", target.Spec, service.AsError(err))
	}
	names, err := clusterNames(ctx, tx, source.SpecID)
	if err != nil {
		return err
	}
	for _, object := range owned {
		step, err := stepOn(object.Object)
		entry := actor.Entry(string(object.Kind)+".move", step.Subject())
		entry.Cluster, entry.Prefix = names[object.ClusterID], step.Needs()
		entry.Detail = fmt.Sprintf("moved %s %s to another spec, with no write to the cluster", object.Kind, step.Name)
		entry.Before, entry.After = service.Values{"spec": source.Spec}.JSON(), service.Values{"spec": target.Spec}.JSON()
		err = errors.Join(err, tx.CopyClaims(ctx, object, source.SpecID, target.SpecID), tx.Audit(ctx, entry),
			tx.Transfer(ctx, object.ClusterID, source.SpecID, plan.Transfer{Object: object.Object, DropAll: leaves[object.Object]}))
		if err != nil {
			return err
		}
	}
	return nil
}

// clusterNames maps cluster ids to the names under which a spec was last proposed to them.
func clusterNames(ctx context.Context, tx *store.Tx, specID int64) (map[string]string, error) {
	ids, idsErr := tx.ClusterIDs(ctx)
	deployments, err := tx.Deployments(ctx)
	names := map[string]string{}
	for name, id := range ids {
		if names[id] == "" || name < names[id] {
			names[id] = name
		}
	}
	for _, d := range deployments {
		if d.SpecID == specID {
			names[d.ClusterID] = d.Cluster
		}
	}
	return names, errors.Join(idsErr, err)
}

// keepInForce keeps a cluster that had both specs' latest revisions from looking behind.
func (m Moving) keepInForce(ctx context.Context, tx *store.Tx) error {
	deployments, err := tx.Deployments(ctx)
	isCurrent := func(d store.Deployment, side Side) bool {
		return d.SpecID == side.Latest.SpecID && d.InForce == side.Latest.Number
	}
	for _, d := range deployments {
		sourceWasCurrent := slices.ContainsFunc(deployments, func(s store.Deployment) bool { return s.ClusterID == d.ClusterID && isCurrent(s, m.Source) })
		if sourceWasCurrent && (isCurrent(d, m.Source) || isCurrent(d, m.Target)) {
			err = errors.Join(err, tx.SetInForce(ctx, d, d.InForce+1))
		}
	}
	return err
}
