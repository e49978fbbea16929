package history

import (
	"context"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/kafka/spec"
	"kastellan/kafka/timeline"
	"kastellan/store"
)

// reverting is what is read to revert a change.
type reverting struct {
	change  changes.Detail
	latest  store.Revision
	cluster string
	input   revert.Input
	// earlier is the revision that was applied before the change, if its very text can stand for the inverse: nothing has been saved since, and the actor may read it.
	earlier       store.Revision
	earlierParsed *spec.Spec
}

func (s *Service) load(ctx context.Context, actor service.Actor, change changes.Detail) (r reverting, err error) {
	r.change, r.input.Steps = change, change.Plan.Steps
	if r.latest, r.cluster, err = s.mayRevert(ctx, actor, change); err != nil {
		return r, err
	}
	// The spec is in force under the name that it was last applied with. Under another, the edit would set the two apart.
	names, err := s.db.AppliedTo(ctx, change.SpecID)
	if err != nil {
		return r, err
	}
	for _, name := range names {
		if s.clusters.NameOf(change.ClusterID, name) == name && s.changes.MayPropose(actor, r.latest, name) == nil {
			r.cluster = name
		}
	}
	for _, result := range change.Results {
		r.input.Done = append(r.input.Done, result.Outcome == apply.Done)
	}
	if err := s.loadCluster(ctx, &r); err != nil {
		return r, err
	}
	if err := s.loadRevisions(ctx, actor, &r); err != nil {
		return r, err
	}
	r.input.Later, err = s.laterSteps(ctx, actor, change)
	return r, err
}

func (s *Service) loadCluster(ctx context.Context, r *reverting) error {
	scope := plan.ScopeOf(r.input.Steps)
	slices.Sort(scope.Topics)
	scope.Topics = slices.Compact(scope.Topics)
	state, err := s.clusters.Read(ctx, r.cluster, scope)
	if err != nil {
		return err
	}
	// What can't be read would pass for gone.
	if scope.ACLs && state.ACLAccess != kafka.ACLsListed || scope.Quotas && state.QuotaAccess != kafka.QuotasListed ||
		slices.ContainsFunc(scope.Topics, func(name string) bool { return state.Denied[name] }) {
		return service.Errorf(service.Unavailable, "the login %s can't read all that this change touched on %s, so the console can't tell what has become of it", state.Principal, r.cluster)
	}
	subjects := plan.SubjectsOf(r.input.Steps)
	state = s.clusters.WithSubjects(ctx, r.cluster, state, subjects)
	for _, name := range subjects {
		if problem := state.Subjects.Unread(name); problem != "" {
			return service.Errorf(service.Unavailable, "subject %s can't be read, so the console can't tell what has become of it: %s", kafka.Visible(name), problem)
		}
	}
	claims, claimsErr := s.db.Claims(ctx, state.ClusterID)
	streams, err := s.db.Streams(ctx)
	r.input.State, r.input.Others = state, slices.DeleteFunc(claims, func(c plan.Claim) bool { return c.Spec == r.latest.Spec })
	for _, stream := range streams {
		// A stream of the same name to another cluster is another stream.
		if stream.DestinationID == state.ClusterID {
			r.input.Streams = append(r.input.Streams, stream.Stream)
		}
	}
	return errors.Join(claimsErr, err)
}

func (s *Service) loadRevisions(ctx context.Context, actor service.Actor, r *reverting) error {
	id := func(number int) store.RevisionID { return store.RevisionID{SpecID: r.change.SpecID, Number: number} }
	revision, parsed, err := s.parse(ctx, id(r.change.Revision))
	if err != nil {
		return err
	}
	r.input.After = parsed.For(r.change.Cluster)
	untouched := revision.SHA256 == r.latest.SHA256
	if !untouched {
		if _, parsed, err = s.parse(ctx, id(r.latest.Number)); err != nil {
			return err
		}
	}
	if r.input.Now = parsed.For(r.cluster); r.change.Base == 0 {
		return nil
	}
	if revision, parsed, err = s.parse(ctx, id(r.change.Base)); err != nil {
		return err
	}
	if r.input.Before = parsed.For(r.change.Cluster); untouched && actor.Reads(revision) {
		r.earlier, r.earlierParsed = revision, parsed
	}
	return nil
}

func (s *Service) laterSteps(ctx context.Context, actor service.Actor, change changes.Detail) ([]revert.Later, error) {
	if err := s.catchUp(ctx, store.MarkChange, 0); err != nil {
		return nil, err
	}
	var keys []string
	for _, step := range change.Plan.Steps {
		keys = append(keys, timeline.KeysOf(step)[0])
	}
	moments, err := s.db.LaterMoments(ctx, keys, change.Change)
	if err != nil {
		return nil, err
	}
	var all []revert.Later
	for _, moment := range moments {
		later, laterErr := s.db.Change(ctx, moment.Ref)
		steps, stepsErr := stepsOf(ctx, s.db.Reader, later, moment)
		id, err := seenID(ctx, s.db.Reader, actor, later.ID)
		if err := errors.Join(laterErr, stepsErr, err); err != nil {
			return nil, err
		}
		for _, step := range steps {
			if step.Outcome == string(apply.Done) && later.HasSpec() {
				all = append(all, revert.Later{Change: id, Step: step.Step})
			}
		}
	}
	return all, nil
}

// text is the latest revision with the edits. Where the earlier revision means the same on every cluster, it is that one, with its comments.
func (s *Service) text(ctx context.Context, r reverting, edits spec.Edits) (text string, restores int, err error) {
	if text, err = s.specs.Edited(ctx, r.latest, r.cluster, edits); service.Is(err, service.Invalid) {
		return "", 0, service.Errorf(service.Conflict, "spec %s can't take the inverse: %v", r.latest.Spec, err)
	} else if err != nil || r.earlierParsed == nil {
		return text, 0, err
	}
	edited, _, err := s.specs.Parse(ctx, text)
	if err != nil {
		return "", 0, err
	}
	// No cluster has the empty name, so it stands for those that neither text mentions.
	clusters := slices.Concat(edited.ClusterNames(), r.earlierParsed.ClusterNames(), []string{r.cluster, ""})
	if !timeline.SameOn(clusters, edited, r.earlierParsed) {
		return text, 0, nil
	}
	text, err = s.specs.Text(ctx, r.earlier)
	return text, r.earlier.Number, err
}
