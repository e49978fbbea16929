package history

import (
	"cmp"
	"context"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Links are a change's ties to its inverse.
type Links struct {
	// Reverts is the change that it reverts, or 0 if there is none that the actor may see. Notes are for its reviewers either way.
	Reverts int64
	Notes   revert.Notes
	// RevertedBy were proposed to revert it, newest first.
	RevertedBy []store.Change
	// NoRevert says why the actor can't revert it, or is nil.
	NoRevert error
}

// Links reads them for a change that the actor has read.
func (s *Service) Links(ctx context.Context, actor service.Actor, change changes.Detail) (Links, error) {
	reverted, by, err := linked(ctx, s.db.Reader, actor, change.ID)
	if err != nil {
		return Links{}, err
	}
	if reverted.First != 0 && reverted.First != change.ID {
		first, err := s.db.Plan(ctx, reverted.First)
		if err != nil {
			return Links{}, err
		}
		reverted.Notes = reverted.Notes.ForRetry(first.Steps, change.Plan.Steps)
	}
	links := Links{Reverts: reverted.Reverted, RevertedBy: by}
	hidden := map[revert.Sort]int{}
	seen := map[string]bool{}
	for _, step := range change.Plan.Steps {
		if step.Stream != nil {
			seen[step.Stream.Name] = true
		}
	}
	// Each note is about a step of the reverted change, or an extra one of this change.
	for _, note := range reverted.Notes {
		if links.Reverts != 0 || note.Sort == revert.Extra || seen[note.Stream] || actor.Covers(change.Change, note.Needs) {
			links.Notes = append(links.Notes, note)
		} else {
			hidden[note.Sort]++
		}
	}
	for _, sort := range revert.Sorts() {
		if count := hidden[sort]; count > 0 {
			links.Notes = append(links.Notes, revert.Note{Sort: sort, Message: "not shown: " + usertext.Count(count, "note") + " about objects that your grants don't cover"})
		}
	}
	if _, _, links.NoRevert = s.mayRevert(ctx, actor, change); service.Is(links.NoRevert, service.Internal) {
		return Links{}, links.NoRevert
	}
	return links, nil
}

// mayRevert goes by the store alone. It gives the spec's latest revision, and the name that the cluster has now.
func (s *Service) mayRevert(ctx context.Context, actor service.Actor, change changes.Detail) (latest store.Revision, cluster string, err error) {
	if err := mustHaveInverse(change); err != nil {
		return latest, "", err
	}
	if latest, err = s.specs.ByID(ctx, actor, change.SpecID); service.Is(err, service.NotFound) {
		return latest, "", service.Errorf(service.Forbidden, "a revert edits the change's spec, which your grants don't cover")
	} else if err != nil {
		return latest, "", err
	}
	if cluster = s.clusters.NameOf(change.ClusterID, change.Cluster); cluster == "" {
		return latest, "", service.Errorf(service.Conflict, "the console no longer has the cluster that this change was applied to; an admin can add it again")
	}
	return latest, cluster, cmp.Or(specs.MayEdit(actor, latest), s.changes.MayPropose(actor, latest, cluster))
}

func mustHaveInverse(change changes.Detail) error {
	has := func(fits func(apply.Result) bool) bool { return slices.ContainsFunc(change.Results, fits) }
	why := ""
	switch {
	case change.State == store.StateApplying:
		why = "this change is still being applied; revert it once that has ended"
	case change.State != store.StateApplied && change.State != store.StateFailed:
		why = "this change was never applied, so there is nothing to revert"
	case !change.HasSpec():
		why = whyNoInverse(change.Request)
	case has(func(r apply.Result) bool {
		return r.Provisional || r.Outcome == apply.InDoubt || r.Outcome == store.Sent
	}):
		why = "it isn't known yet what became of a step of this change; revert it once the console has settled that"
	case !has(func(r apply.Result) bool { return r.Outcome == apply.Done }):
		why = "no step of this change was carried out, so there is nothing to revert"
	default:
		return nil
	}
	return service.Errorf(service.Conflict, "%s", why)
}

func whyNoInverse(request plan.Request) string {
	switch request.Form {
	case plan.CutOverForm:
		return "a cut-over has no revert, since clients may have written to the copies since; on the stream's failover page, reopen it or take the way back"
	case plan.ReopeningForm:
		return "a reopening has no revert, since what the stream has copied since stays; cut it over again on its failover page"
	case plan.CreationForm:
		return "a credential has no revert, since no spec declares it; to end this one, delete the user or expire the token on its page"
	case plan.OffsetResetForm, plan.GroupDeletionForm:
		return "no spec declares a group's offsets, so there is nothing to revert; a reset to before this change takes the group back"
	case plan.RenewalForm:
		return "a renewal has no revert; to end the token sooner, expire it on its page"
	case plan.RotationForm:
		return "a rotation has no revert, since the console never keeps a password; rotate it again on the user's page"
	case plan.DeletionForm, plan.ExpiryForm:
		return "a credential can't come back, since the console never keeps a secret; make a new one on its page"
	default:
		return "a change without a spec has no revert; propose another from the page that it came from"
	}
}
