package drift

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Way is one of the two things that can be done about drift.
type Way string

// PutBack proposes the applied revision again. Adopt proposes a new one, which says what the cluster has.
const (
	PutBack Way = "put-back"
	Adopt   Way = "adopt"
)

// Choice is a way to clear some items of one spec.
type Choice struct {
	Way           Way
	Cluster, Spec string
	// Items are plan.Target.IDs. None stands for all of the spec's.
	Items []string
}

// Offer is the change that a choice would open.
type Offer struct {
	Way Way
	// Cluster is the name that the change gets: the one that the spec was applied under, since its entries can depend on that.
	Cluster string
	Items   []plan.Drift
	// Base is the revision that is proposed, or edited. Applied is the one that was last applied there, or 0.
	Base    store.Revision
	Applied int
	// Before and After are the texts of an adoption.
	Before, After string
	// Plan is nil if there is an obstacle before planning.
	Plan      *plan.Plan
	Approvals int
	// Also is what the change does beyond the chosen items, which the person must accept. Notes are the rest that they should know.
	Also, Notes []string
	// Obstacle is why it can't be proposed.
	Obstacle string
	// Twin is an open change that proposes the same, or 0.
	Twin int64

	clusterID  string
	others     []plan.Drift
	submission changes.Submission
}

// Fingerprint tells the offer that a person saw from a later one.
func (o Offer) Fingerprint() string {
	if o.Plan == nil {
		return ""
	}
	return store.HashText(fmt.Sprintf("%d %s %q %q", o.Base.Number, o.Plan.Digest, o.Also, o.After))
}

// Offer checks the cluster, and works out what a choice would propose. It saves no revision and opens no change.
func (s *Service) Offer(ctx context.Context, actor service.Actor, choice Choice) (Offer, error) {
	id, report, err := s.checkFor(ctx, actor, choice)
	if err != nil {
		return Offer{}, err
	}
	return s.offer(ctx, actor, id, report, choice)
}

func (s *Service) checkFor(ctx context.Context, actor service.Actor, choice Choice) (string, Report, error) {
	if err := cmp.Or(actor.Require(grants.Editor), s.clusters.Require(actor, choice.Cluster)); err != nil {
		return "", Report{}, err
	}
	if _, err := s.specs.Revision(ctx, actor, choice.Spec, store.Latest); err != nil {
		return "", Report{}, err
	}
	report, err := s.CheckNow(ctx, actor, choice.Cluster)
	if err != nil {
		return "", report, err
	}
	id, err := s.identify(ctx, actor, choice.Cluster)
	return id, report, err
}

func (s *Service) offer(ctx context.Context, actor service.Actor, id string, report Report, choice Choice) (o Offer, err error) {
	o = Offer{Way: choice.Way, Cluster: choice.Cluster, clusterID: id}
	if err := o.pick(report, choice); err != nil {
		return o, err
	}
	if o.Base, err = s.specs.Revision(ctx, actor, choice.Spec, store.Latest); err != nil {
		return o, err
	}
	deployments, err := s.deployments(ctx, id)
	if err != nil {
		return o, err
	}
	if i := slices.IndexFunc(deployments, func(d store.Change) bool { return d.SpecID == o.Base.SpecID }); i >= 0 {
		o.Applied = deployments[i].Revision
		if name := deployments[i].Cluster; slices.Contains(s.namesByID()[id], name) && actor.Rights.On(grants.Editor, name).Meet(o.Base.Scope.Prefix) {
			o.Cluster = name
		}
	}
	if err := s.changes.MayPropose(actor, o.Base, o.Cluster); err != nil {
		return o, err
	}
	if choice.Way == Adopt {
		err = s.offerToAdopt(ctx, actor, &o)
	} else {
		err = s.offerToPutBack(ctx, actor, &o)
	}
	if err != nil || o.Obstacle != "" {
		return o, err
	}
	return o, s.meetOpenChanges(ctx, actor, &o)
}

func (o *Offer) pick(report Report, choice Choice) error {
	wanted := map[string]bool{}
	for _, id := range choice.Items {
		wanted[id] = true
	}
	for _, item := range report.Items {
		switch {
		case item.Spec != choice.Spec:
		case len(wanted) == 0 || wanted[item.ID()]:
			o.Items = append(o.Items, item.Drift)
		default:
			o.others = append(o.others, item.Drift)
		}
	}
	switch missing := len(wanted) - len(o.Items); {
	case len(o.Items)+len(o.others) == 0:
		return service.Errorf(service.Conflict, "spec %s has no drift on %s now", choice.Spec, choice.Cluster)
	case missing > 0:
		return service.Errorf(service.Conflict, "spec %s doesn't have %s of those chosen as drift on %s now; choose again", choice.Spec, usertext.Count(missing, "item"), choice.Cluster)
	}
	return nil
}

func (o *Offer) firstError() string {
	if mistakes := o.Plan.Findings.Of(kafka.Error); len(mistakes) > 0 {
		return mistakes[0].Message
	}
	return ""
}

// meetOpenChanges finds a change that proposes the same, and those that a new revision would overtake.
func (s *Service) meetOpenChanges(ctx context.Context, actor service.Actor, o *Offer) error {
	open, err := s.changes.List(ctx, actor, store.ChangeFilter{
		States: []store.State{store.StateOpen, store.StateApplying}, Spec: o.Base.Spec, ClusterID: o.clusterID, Actionable: true,
	})
	for _, change := range open {
		if change.Revision == o.Base.Number && o.Before == o.After && !change.Blocked {
			p, err := s.db.Plan(ctx, change.ID)
			if err != nil {
				return err
			}
			if p.StepsDigest() == o.Plan.StepsDigest() {
				o.Twin = change.ID
				continue
			}
		}
		if o.Way == Adopt {
			o.Notes = append(o.Notes, fmt.Sprintf("change %d of this spec is open on the cluster, and whichever is applied first makes the other stale", change.ID))
		}
	}
	return err
}

// Acceptance is a person's word on an offer.
type Acceptance struct {
	Reason string
	// Saw is the fingerprint of the offer that they saw, or empty for whatever it is now.
	Saw string
	// Also accepts what the change does beyond the chosen items.
	Also bool
}

// Propose opens the change of a choice, and for an adoption saves its revision, or stores nothing. If such a change is open
// already, as after a double click, it gives that one. Nothing is written to the cluster until someone applies it.
func (s *Service) Propose(ctx context.Context, actor service.Actor, choice Choice, acceptance Acceptance) (int64, error) {
	entry := actor.Entry("change.propose", choice.Spec)
	entry.Cluster = choice.Cluster
	id, report, err := s.checkFor(ctx, actor, choice)
	if err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	c := s.checkerOf(id)
	c.proposing.Lock()
	defer c.proposing.Unlock()
	o, err := s.offer(ctx, actor, id, report, choice)
	if err == nil && o.Twin != 0 {
		return o.Twin, nil
	}
	reason, invalid := service.RequiredProse("reason", acceptance.Reason)
	if invalid != nil {
		invalid = service.BadField("reason", "%v", invalid)
	}
	if err := cmp.Or(err, o.mustBeAccepted(acceptance), invalid); err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	if o.Way != Adopt {
		return s.proposeApplied(ctx, actor, o, reason)
	}
	change, _, err := s.changes.Submit(ctx, actor, o.submission, changes.Submitting{Reason: reason, LeaveOpen: true})
	if err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	return change.ID, nil
}

// proposeApplied plans once more, and opens the change only if that is still the plan that was accepted.
func (s *Service) proposeApplied(ctx context.Context, actor service.Actor, o Offer, reason string) (int64, error) {
	return s.changes.Propose(ctx, actor, changes.Proposal{
		Spec: o.Base.Spec, Revision: o.Base.Number, Cluster: o.Cluster, Reason: reason,
		Also: func(tx *store.Tx, entry *store.Entry) error {
			change, err := tx.Change(ctx, entry.ChangeID)
			if err == nil && change.Digest != o.Plan.Digest {
				return notAsShown()
			}
			return err
		},
	})
}

func notAsShown() error {
	return service.Errorf(service.Conflict, "the cluster or the spec has changed since this was shown, so nothing was proposed; read it again")
}

func (o Offer) mustBeAccepted(acceptance Acceptance) error {
	switch {
	case o.Obstacle != "":
		return service.Errorf(service.Conflict, "%s", o.Obstacle)
	case acceptance.Saw != "" && acceptance.Saw != o.Fingerprint():
		return notAsShown()
	case len(o.Also) > 0 && !acceptance.Also:
		return &service.Error{Kind: service.Conflict, Field: "also", Message: "the change would also " + usertext.JoinSome(o.Also, 5) + `; accept that with "also"`}
	}
	return nil
}
