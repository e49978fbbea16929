package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// offerToPutBack plans the applied revision, which puts back all of the spec's items or none.
func (s *Service) offerToPutBack(ctx context.Context, actor service.Actor, o *Offer) (err error) {
	const instead = "; propose the latest revision instead"
	if o.Applied == 0 {
		o.Obstacle = fmt.Sprintf("no revision of %s has been applied to %s in full, so there is none to go back to%s", o.Base.Spec, o.Cluster, instead)
		return nil
	}
	if o.Base.Number != o.Applied {
		o.Notes = append(o.Notes, fmt.Sprintf("this proposes revision %d, which was last applied here; the latest, revision %d, stays saved and isn't part of it", o.Applied, o.Base.Number))
	}
	if o.Base, err = s.specs.Revision(ctx, actor, o.Base.Spec, o.Applied); err != nil {
		return err
	}
	preview, err := s.changes.Rehearse(ctx, actor, changes.Proposal{Spec: o.Base.Spec, Revision: o.Applied, Cluster: o.Cluster})
	if err != nil {
		return err
	}
	o.Plan, o.Approvals = preview.Plan, preview.Approvals
	steps := plan.StepsByObject(o.Plan.Steps)
	var left, strange []string
	for i, item := range slices.Concat(o.Items, o.others) {
		own := steps[item.Object()]
		if !item.Overshoots(own) {
			delete(steps, item.Object())
		}
		switch {
		case item.HasGrown() && len(own) == 0:
			o.Obstacle = cmp.Or(o.Obstacle, fmt.Sprintf("topic %s has more partitions than were applied, and Kafka can't take any away; "+
				"a change puts back all of a spec's drift or none, so adopt that topic first", item.Name))
		case item.HasNewVersion() && !item.PutBackBy(own):
			o.Obstacle = cmp.Or(o.Obstacle, o.firstError(), fmt.Sprintf("%s has a version that was registered from outside, and the console deletes no single version; "+
				"a change puts back all of a spec's drift or none, so adopt that subject first", item.Target))
		case !item.PutBackBy(own):
			left = append(left, item.Target.String())
		case i >= len(o.Items) && slices.ContainsFunc(own, plan.Step.Destructive):
			o.Also = append(o.Also, "delete "+item.Target.String()+" with all its records, to put it back")
		case i >= len(o.Items) && slices.ContainsFunc(own, plan.Step.DeletesSubject):
			o.Also = append(o.Also, "delete "+item.Target.String()+", to put it back")
		case i >= len(o.Items):
			o.Also = append(o.Also, "put back "+item.Target.String())
		}
		if caveat := item.CaveatOf(own); caveat != "" && len(own) > 0 {
			o.Notes = append(o.Notes, caveat)
		}
	}
	for _, step := range o.Plan.Steps {
		if steps[step.Transfer().Object] == nil {
			continue
		}
		if step.OnlyThrottles() {
			o.Also = append(o.Also, step.InFull())
		} else {
			strange = append(strange, step.InFull())
		}
	}
	// Then the revision would undo what a failed change did write, or delete bindings that were moved here.
	behind := fmt.Sprintf("revision %d is no longer what the spec holds on %s, as after a failed change or a move, or during a reassignment: it would ", o.Applied, o.Cluster)
	if o.Obstacle = cmp.Or(o.Obstacle, o.firstError()); o.Obstacle == "" && len(left) > 0 {
		o.Obstacle = behind + "not put back " + usertext.JoinSome(left, 3) + instead
	} else if o.Obstacle == "" && len(strange) > 0 {
		o.Obstacle = behind + "also " + usertext.JoinSome(strange, 3) + instead
	}
	return nil
}

// offerToAdopt edits the latest revision, so that nothing saved is lost. An edit of the applied one would also
// count the later revisions as applied, and so let their authors approve them.
func (s *Service) offerToAdopt(ctx context.Context, actor service.Actor, o *Offer) (err error) {
	if err := specs.MayEdit(actor, o.Base); err != nil {
		return err
	}
	staged, err := s.stage(ctx, actor, o)
	switch {
	case errors.Is(err, specs.ErrOutsideScope):
		o.Obstacle = fmt.Sprintf("that is outside the spec's scope, which is now %s; apply its latest revision, which clears the item", o.Base.Scope.Names())
		return nil
	case service.Is(err, service.Invalid):
		o.Obstacle = err.Error()
		return nil
	case err != nil:
		return err
	}
	if o.submission, err = s.changes.Prepare(ctx, actor, staged, o.Cluster); err != nil {
		return err
	}
	o.Plan, o.Approvals = o.submission.Plan, o.submission.Approvals
	steps := plan.StepsByObject(o.Plan.Steps)
	o.Obstacle = o.firstError()
	for _, item := range o.Items {
		own := steps[item.Object()]
		if !item.ClearedBy(item.Spec, own) {
			o.Obstacle = cmp.Or(o.Obstacle, item.Target.String()+" has just changed again, or is being written; read this again")
		}
		steps[item.Object()] = slices.DeleteFunc(own, item.OnlyAdopts)
		if item.How == plan.DriftGone && item.Kind == plan.KindTopic {
			o.Notes = append(o.Notes, "topic "+item.Name+" is left out, and not disabled, so nothing is deleted if it comes back")
		}
	}
	putsBack := map[plan.Object]bool{}
	for _, item := range o.others {
		own := steps[item.Object()]
		if putsBack[item.Object()] = item.PutBackBy(own); putsBack[item.Object()] && item.CaveatOf(own) != "" {
			o.Notes = append(o.Notes, item.CaveatOf(own))
		}
		if item.HasGrown() && len(own) == 0 && o.Obstacle != "" {
			o.Obstacle = fmt.Sprintf("the change would also have to put back topic %s, and Kafka can't take its new partitions away; adopt it together with this", item.Name)
		}
	}
	for _, step := range o.Plan.Steps {
		object := step.Transfer().Object
		switch {
		case !slices.ContainsFunc(steps[object], func(other plan.Step) bool { return other.Action == step.Action }):
		case putsBack[object]:
			o.Also = append(o.Also, step.InFull()+" (which puts back drift that you didn't choose)")
		default:
			o.Also = append(o.Also, step.InFull())
		}
	}
	return nil
}

func (s *Service) stage(ctx context.Context, actor service.Actor, o *Offer) (staged specs.Staged, err error) {
	if o.Before, err = s.specs.Text(ctx, o.Base); err != nil {
		return staged, err
	}
	o.After = o.Before
	parsed, _, err := s.specs.Parse(ctx, o.Before)
	if err != nil {
		return staged, err
	}
	edits, replaced, err := plan.Adoption(o.Items, parsed.For(o.Cluster))
	if err != nil {
		return staged, service.Errorf(service.Invalid, "%v", err)
	}
	after, err := s.specs.Edited(ctx, o.Base, o.Cluster, edits)
	if err != nil {
		return staged, err
	}
	o.After, o.Also = after, replaced
	if o.Applied != o.Base.Number {
		o.Also = append(o.Also, overwrittenSchemas(edits)...)
	}
	var what []string
	for _, item := range o.Items {
		what = append(what, item.Target.String())
	}
	return s.specs.StageEdit(ctx, actor, o.Base, o.Cluster, o.After, "Adopt the drift of "+usertext.JoinSome(what, 3)+" on "+o.Cluster)
}

// overwrittenSchemas is for a revision that hasn't been applied here, whose schemas may be new.
func overwrittenSchemas(edits spec.Edits) (also []string) {
	for _, edit := range edits.Schemas {
		if edit.Schema != nil {
			also = append(also, "overwrite the schema of subject "+kafka.Visible(edit.Subject)+" in a revision that was saved and not applied here")
		}
	}
	return also
}
