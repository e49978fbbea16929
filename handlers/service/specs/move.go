package specs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Move asks for topics, ACL entries, streams, quotas and subjects to go from one spec to another.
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
	parsed        *spec.Spec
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
		side.parsed, side.next = parsed, describe(parsed, side.Latest.Scope)
	}
	// Their authors may no more approve them in the target than they could in the source.
	m.Target.next.MovedFrom = store.RevisionID{SpecID: m.Source.Latest.SpecID, Number: m.Source.Latest.Number}
	_, err = s.planHandover(ctx, s.db.Reader, actor, m)
	return m, err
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
		h, err := s.planHandover(ctx, tx.Reader, actor, m)
		if err != nil {
			return err
		}
		// The messages name no spec, and the source's no topic: either spec may be handed to one team later.
		return errors.Join(
			m.Source.save(ctx, tx, actor, m.summary(0)+" to another spec", message, h.inForce[0]),
			m.Target.save(ctx, tx, actor, m.summary(3)+" here from another spec", message, h.inForce[1]),
			h.carryOut(ctx, tx, actor, m),
		)
	})
	return service.RecordRefusal(ctx, s.db, entry, err)
}

// summary names the topics if they are no more than a number.
func (m Moving) summary(named int) string {
	var what []string
	for _, topic := range m.moved.Taken.Topics {
		what = append(what, topic.Name)
	}
	if what = slices.Compact(slices.Sorted(slices.Values(what))); len(what) > named {
		what = []string{usertext.Count(len(what), "topic")}
	}
	if bindings := len(m.moved.Taken.Bindings()); bindings > 0 {
		what = append(what, usertext.Count(bindings, "ACL binding"))
	}
	if streams := len(m.moved.Taken.Streams); streams > 0 {
		what = append(what, usertext.Count(streams, "stream"))
	}
	if quotas := len(m.moved.Taken.Quotas); quotas > 0 {
		what = append(what, usertext.Count(quotas, "quota"))
	}
	if schemas := len(m.moved.Taken.Schemas); schemas > 0 {
		what = append(what, usertext.Count(schemas, "subject"))
	}
	return "Move " + usertext.Join(what)
}

// mustBeReady refuses a spec that has changed since the preview, whose ownership may still change by
// itself, or that alone knows the configs of a topic that it deleted and didn't create again.
func (s Side) mustBeReady(ctx context.Context, r store.Reader, actor service.Actor, names map[string][]string) error {
	name := s.Latest.Spec
	latest, err := r.LatestOf(ctx, s.Latest.SpecID)
	if err := cmp.Or(err, mustBeAt(actor, latest, s.Latest.Number), service.RequireIdle(ctx, r, store.ChangeFilter{Spec: name})); err != nil {
		return err
	}
	if latest.Spec != name || !latest.Scope.Equal(s.Latest.Scope) {
		return service.Errorf(service.Outdated, "the name or scope of %s was changed meanwhile; choose again", name)
	}
	doubted, doubtedErr := r.Changes(ctx, store.ChangeFilter{Spec: name, InDoubt: true})
	failed, err := r.Changes(ctx, store.ChangeFilter{Spec: name, States: []store.State{store.StateFailed}, SinceApplied: true})
	for _, change := range slices.Concat(doubted, slices.DeleteFunc(failed, func(c store.Change) bool { return c.Counts[plan.Recreated] == 0 })) {
		if len(names[change.ClusterID]) > 0 {
			return service.Errorf(service.Conflict, "change %d of %s is unfinished; plan it again and apply that first", change.ID, name)
		}
	}
	return errors.Join(doubtedErr, err)
}

// save stores the next revision, and records it as applied where it asks nothing new of the cluster.
func (s Side) save(ctx context.Context, tx *store.Tx, actor service.Actor, summary, message string, inForce []store.Change) error {
	next := s.next
	next.Spec, next.AuthorID, next.Message = s.Latest.Spec, actor.ID, summary
	if message != "" {
		next.Message += ": " + message
	}
	entry := actor.Entry("spec.move", next.Spec)
	entry.Reason = next.Message
	next, err := addRevision(ctx, tx, &entry, s.Latest, next, s.After)
	// An open change is of an earlier revision, which would take a moved ACL back or delete it.
	err = errors.Join(err, tx.Audit(ctx, entry),
		service.WithdrawAll(ctx, tx, actor, store.ChangeFilter{Spec: next.Spec}, "Objects were moved between specs; propose the latest revision."))
	for i := 0; i < len(inForce) && err == nil; i++ {
		change := store.Change{SpecID: next.SpecID, Revision: next.Number, Cluster: inForce[i].Cluster, ClusterID: inForce[i].ClusterID, AuthorID: actor.ID, Reason: next.Message}
		change.ID, err = tx.AddChange(ctx, change, &plan.Plan{ClusterID: change.ClusterID, Digest: next.SHA256}, []string{next.Scope.Prefix})
		err = errors.Join(err, tx.SetState(ctx, change.ID, store.StateApplied), tx.SetDeployment(ctx, change),
			tx.AddEvent(ctx, change.ID, 0, store.EventKind(store.StateApplied), "A move needs no write: the cluster already matches this revision."))
	}
	return err
}
