package specs

import (
	"cmp"
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// Generated is a text that a program has written for one cluster.
type Generated struct {
	// Base is the revision that the text follows. For a new spec it has only the name.
	Base                   store.Revision
	Cluster, Text, Message string
	// Holds is a prefix of all that the spec owns now. A new spec has none.
	Holds string
}

// Staged is a revision that has been checked and isn't stored yet, so that it can be stored together with a change of it, or not at all.
type Staged struct {
	// Revision has no number yet, and for a new spec no id.
	Revision store.Revision
	Parsed   *spec.Spec
	Warnings kafka.Findings

	from    Generated
	actor   service.Actor
	service *Service
}

// Stage checks a generated text. The spec gets the narrowest scope that holds the text and what it owns, so that whoever has
// the rights on those names may go on with it. The actor needn't be able to read Base, which stays hidden from those who couldn't.
func (s *Service) Stage(ctx context.Context, actor service.Actor, generated Generated) (Staged, error) {
	base := generated.Base
	if err := cmp.Or(actor.Require(grants.Editor), CheckName(base.Spec)); err != nil {
		return Staged{}, err
	}
	parsed, warnings, err := s.Parse(ctx, generated.Text)
	if err != nil {
		return Staged{}, err
	}
	next := describe(parsed, grants.Scope{Clusters: base.Scope.Clusters, Prefix: generated.Holds})
	if base.Number == 0 {
		next.Scope = grants.ScopeOn(generated.Cluster, next.Prefix)
	} else {
		next.Scope.Prefix = grants.CommonPrefix([]string{generated.Holds, next.Prefix})
	}
	next.SpecID, next.Spec, next.Archived, next.Newest = base.SpecID, base.Spec, base.Archived, true
	next.AuthorID, next.Author, next.Message = actor.ID, actor.Name, generated.Message
	return Staged{Revision: next, Parsed: parsed, Warnings: warnings, from: generated, actor: actor, service: s}, MayEdit(actor, next)
}

// Store adds the revision and audits that, unless the spec has moved on. A text and scope equal to the latest give that revision.
func (st Staged) Store(ctx context.Context, tx *store.Tx) (store.Revision, error) {
	base, next := st.from.Base, st.Revision
	draft := Draft{Name: base.Spec, Base: base.Number, SpecID: base.SpecID}
	latest, err := st.follows(ctx, tx.Reader, draft)
	if err := cmp.Or(err, checkBase(draft, latest), MustBeActive(latest)); err != nil {
		return latest, err
	}
	if !latest.Scope.Equal(base.Scope) || latest.Number > 0 && latest.Spec != base.Spec {
		return latest, service.Errorf(service.Conflict, "the scope or name of spec %s has just been changed; try again", base.Spec)
	}
	if latest.SHA256 == store.HashText(st.from.Text) && latest.Scope.Equal(next.Scope) {
		return latest, nil
	}
	entry := st.actor.Entry("spec.save", base.Spec)
	entry.Reason = next.Message
	if next, err = addRevision(ctx, tx, &entry, latest, next, st.from.Text); err != nil {
		return next, err
	}
	if latest.Number > 0 && !latest.Scope.Equal(next.Scope) {
		entry.Detail += ", and set its scope to " + next.Scope.String()
		err = tx.UpdateSpec(ctx, next)
	}
	return next, cmp.Or(err, tx.Audit(ctx, entry))
}

// follows is the spec's newest revision. The rights that count are those on the new scope, which Stage has checked.
func (st Staged) follows(ctx context.Context, r store.Reader, draft Draft) (store.Revision, error) {
	if draft.Base == NoBase {
		return st.service.replaced(ctx, r, st.actor, draft)
	}
	return r.LatestOf(ctx, draft.SpecID)
}
