package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// Form makes changes that have no spec. They are reviewed, planned again, journaled and audited like any other.
type Form interface {
	// Plan reads what it needs afresh. What the actor may not see is NotFound.
	Plan(ctx context.Context, actor service.Actor, request plan.Request) (Planned, error)
	// MayStart says, from the store alone, why a change can't be applied just now. It stays open, and keeps its approvals.
	MayStart(ctx context.Context, r store.Reader, change store.Change) error
	// CarryOut does every step, or says why not. It has the cluster's turn for a credential or a group, and else only if it takes that.
	CarryOut(ctx context.Context, work *Work) error
	// Abandon is called in the transaction that fails a change, also after a crash. It puts in order
	// what the steps left, and says in a sentence how things stand.
	Abandon(ctx context.Context, tx *store.Tx, change store.Change) (string, error)
}

// Planned is what a form makes of a request.
type Planned struct {
	Cluster   string
	Plan      *plan.Plan
	Elsewhere []plan.Reach
	// Pinned, if set, is stored in place of the request: it names what that left open.
	Pinned *plan.Request
}

// AddForms is called before Recover.
func (s *Service) AddForms(forms map[plan.Form]Form) {
	maps.Copy(s.forms, forms)
}

func formOf(forms map[plan.Form]Form, request plan.Request) (Form, error) {
	if form := forms[request.Form]; form != nil {
		return form, nil
	}
	return nil, service.Errorf(service.Invalid, "this console can't carry out %s", request)
}

func (s *Service) planRequested(ctx context.Context, actor service.Actor, request plan.Request) (Planned, error) {
	form, err := formOf(s.forms, request)
	if err != nil {
		return Planned{}, err
	}
	planned, err := form.Plan(ctx, actor, request)
	if err == nil {
		s.addFormBreaches(planned)
		err = s.clusters.MustBeLive(planned.Cluster)
	}
	return planned, err
}

// Request opens a change that has no spec. A plan with an error finding is a change too.
func (s *Service) Request(ctx context.Context, actor service.Actor, request plan.Request, reason string) (int64, error) {
	entry := actor.Entry("change.propose", request.Name)
	reason, err := service.RequiredProse("reason", reason)
	if err := cmp.Or(actor.Require(grants.Editor), err); err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	planned, err := s.planRequested(ctx, actor, request)
	entry.Cluster, entry.Reason = planned.Cluster, reason
	if err == nil {
		err = s.MayRequest(actor, planned)
	}
	if err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	p := planned.Plan
	change := store.Change{Request: *cmp.Or(planned.Pinned, &request), Elsewhere: planned.Elsewhere, Cluster: planned.Cluster, AuthorID: actor.ID, Reason: reason, Counts: p.Diff().Counts()}
	if strictest := s.clusters.Rules(change.Cluster, p.ClusterID).Strictest; strictest != change.Cluster {
		change.ReviewedAs = strictest
	}
	entry.Detail = fmt.Sprintf("proposed %s: %s", request, summary(p))
	entry.After = service.Values{"state": string(store.StateOpen), "digest": p.Digest}.JSON()
	err = service.Audited(ctx, s.db, &entry, func(tx *store.Tx) (err error) {
		entry.ChangeID, err = tx.AddChange(ctx, change, p, touched(p, grants.Scope{}))
		return err
	})
	return entry.ChangeID, err
}

// MayRequest says why the actor can't propose what a form has planned, or is nil.
func (s *Service) MayRequest(actor service.Actor, planned Planned) error {
	if planned.Plan.TakesAdmin() && !actor.Rights.On(grants.Admin, planned.Cluster).Cover(grants.All) {
		return takesAdmin(planned.Cluster)
	}
	return cmp.Or(actor.Require(grants.Editor), mustCover(actor, grants.Editor, planned.Cluster, planned.Plan),
		s.judge(s.db.Reader, actor).onOthers(actor.Rights, grants.Editor, planned.Elsewhere, nil))
}

// onOthers says what rights lack on the other clusters of a change. One that needs no approvals asks only that its approvers can see it.
func (j *judge) onOthers(rights grants.Rights, role grants.Role, elsewhere []plan.Reach, losses []plan.RecordLoss) error {
	for _, reach := range elsewhere {
		needed, name, where := role, reach.Cluster, reach.Cluster
		switch rules := j.clusters.RulesWith(reach.Cluster, reach.ClusterID, lossesOf(reach.Names, losses)); {
		case !role.Includes(grants.Approver):
		case rules.Approvals == 0 && role == grants.Approver:
			needed = grants.Viewer
		case rules.Strictest != name:
			name, where = rules.Strictest, "the strictest name of "+where
		}
		if !rights.On(needed, name).CoverEach(reach.Names) {
			return service.Errorf(service.Forbidden, "this takes the %s role on %s on %s, which your grants don't cover", needed, grants.InWords(reach.Names), where)
		}
	}
	return nil
}

// othersOf lists the clusters besides its own whose approvals a change needs.
func othersOf(change store.Change) []plan.Reach {
	others := slices.Clone(change.Elsewhere)
	for _, stream := range change.Widened {
		others = append(others, plan.Reach{Cluster: stream.Source, ClusterID: stream.SourceID})
	}
	return others
}

func (j *judge) formMayStart(ctx context.Context, change store.Change) error {
	if change.HasSpec() {
		return nil
	}
	form, err := formOf(j.forms, change.Request)
	if err != nil {
		return err
	}
	p, err := j.db.Plan(ctx, change.ID)
	if err == nil && p.TakesAdmin() {
		err = j.mustBeAdmin(ctx, j.actor.ID, change)
	}
	return cmp.Or(err, form.MayStart(ctx, j.db, change))
}

func (j *judge) mustBeAdmin(ctx context.Context, personID int64, change store.Change) error {
	if has, err := j.has(ctx, personID, grants.Admin, change); err != nil || has {
		return err
	}
	return takesAdmin(change.Cluster)
}

func takesAdmin(cluster string) error {
	return service.Errorf(service.Forbidden, "this is a super user's credential, so it takes the admin role on all of %s", cluster)
}

// retireRepeats marks the other open changes that ask for what has just been done.
func retireRepeats(ctx context.Context, tx *store.Tx, applied store.Change) error {
	filter := store.ChangeFilter{States: []store.State{store.StateOpen}, About: applied.Request}
	if applied.Request.MakesToken() {
		return nil
	} else if applied.Request.CallsCluster() {
		filter.ClusterID = applied.ClusterID
	}
	open, err := tx.Changes(ctx, filter)
	for _, change := range open {
		if applied.Request.Overtakes(change.Request) {
			words := fmt.Sprintf("change %d has carried out %s", applied.ID, applied.Request)
			err = errors.Join(err, conclude(ctx, tx, service.Console().Origin(), change, store.StateStale, words))
		}
	}
	return err
}
