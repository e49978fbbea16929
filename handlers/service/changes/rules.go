package changes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// judge has the rules of who may do what to a change, for one actor and one request. Pages
// ask the same ones, to offer only what will work.
type judge struct {
	db       store.Reader
	clusters *clusters.Service
	forms    map[plan.Form]Form
	actor    service.Actor
	// rights are read once for each person. In a transaction that includes the actor, whose grants may have gone since the request came in.
	rights map[int64]grants.Rights
}

func (s *Service) judge(r store.Reader, actor service.Actor) *judge {
	return &judge{db: r, clusters: s.clusters, forms: s.forms, actor: actor, rights: map[int64]grants.Rights{}}
}

func (j *judge) rightsOf(ctx context.Context, personID int64) (grants.Rights, error) {
	if rights, read := j.rights[personID]; read {
		return rights, nil
	}
	rights, err := j.db.Rights(ctx, personID)
	if err == nil {
		j.rights[personID] = rights
	}
	return rights, err
}

// has reports whether a person has a role on every step of a change, now.
func (j *judge) has(ctx context.Context, personID int64, role grants.Role, change store.Change) (bool, error) {
	rights, err := j.rightsOf(ctx, personID)
	if err != nil {
		return false, err
	}
	return j.db.Covers(ctx, rights.On(role, j.nameFor(role, change)), change)
}

// nameFor is the cluster name that a role is needed on. Approving takes the strictest one, or
// a second name would bring its own approvers.
func (j *judge) nameFor(role grants.Role, change store.Change) string {
	if role.Includes(grants.Approver) {
		return j.clusters.RulesWith(change.Cluster, change.ClusterID, change.Losses).Strictest
	}
	return change.Cluster
}

func (j *judge) mayComment(ctx context.Context, change store.Change) error {
	if j.require(ctx, grants.Approver, change) == nil {
		return nil
	}
	return j.require(ctx, grants.Editor, change)
}

func (j *judge) require(ctx context.Context, role grants.Role, change store.Change) error {
	if err := j.actor.Require(role); err != nil {
		return err
	}
	if has, err := j.has(ctx, j.actor.ID, role, change); err != nil || has {
		return err
	}
	where := j.nameFor(role, change)
	if where != change.Cluster && !j.actor.Rights.Sees(where) {
		where = "a stricter name of this cluster"
	}
	return service.Errorf(service.Forbidden, "this takes the %s role on %s for every step, which your grants don't cover", role, where)
}

// load reads a change with its approvals, whoever asks.
func (j *judge) load(ctx context.Context, id int64) (store.Change, error) {
	change, err := j.db.Change(ctx, id)
	if err != nil {
		return change, service.OrNotFound(err, "there is no change %d", id)
	}
	return change, j.addApprovals(ctx, &change)
}

// find is load for the actor, to whom a change with a step outside their grants isn't there.
func (j *judge) find(ctx context.Context, id int64) (store.Change, service.Sight, error) {
	change, err := j.load(ctx, id)
	if err != nil {
		return change, service.Unseen, err
	}
	sight, err := j.actor.SightOf(ctx, j.db, change)
	if err == nil && sight == service.Unseen {
		err = service.Hide("there is no change %d", id)
	}
	return change, sight, err
}

func (j *judge) addApprovals(ctx context.Context, change *store.Change) error {
	approvers, err := j.db.Approvers(ctx, *change)
	pending := change.State == store.StateOpen || change.State == store.StateApplying
	if pending && err == nil {
		err = j.addLosses(ctx, change)
	}
	for _, person := range approvers {
		// An approval counts only while its author could still give it.
		counts := !pending
		if pending && err == nil {
			counts, err = j.hasWithSources(ctx, person.ID, grants.Approver, *change)
		}
		if pending && counts && err == nil {
			counts, err = j.staysAnothers(ctx, person.ID, *change)
		}
		if counts {
			change.Approvers = append(change.Approvers, person.Name)
		}
	}
	rules := j.rules(*change)
	if change.Needed = rules.Approvals; pending {
		change.WhyMore = rules.Why
	}
	if change.State == store.StateOpen && len(change.Approvers) >= change.Needed {
		change.State = store.StateApproved
	}
	return err
}

// staysAnothers is false for an approver who has since turned out to have written the change under a second account.
func (j *judge) staysAnothers(ctx context.Context, approverID int64, change store.Change) (bool, error) {
	if had, err := j.db.HadSecondAccount(ctx, approverID); err != nil || !had {
		return !had, err
	}
	proposed, proposerErr := j.db.SamePerson(ctx, change.Author, approverID)
	authors, err := j.db.UnreviewedAuthors(ctx, change)
	return !proposed && !slices.Contains(authors, approverID), cmp.Or(proposerErr, err)
}

func mustBePending(change store.Change) error {
	if change.State.Pending() {
		return nil
	}
	return service.Errorf(service.Conflict, "change %d is %s", change.ID, change.State)
}

// mustBeAnother refuses those whose own work the change is. verb is what someone else must do.
func (j *judge) mustBeAnother(ctx context.Context, change store.Change, verb string) error {
	if own, err := j.db.SamePerson(ctx, change.Author, j.actor.ID); err != nil || own {
		return cmp.Or(err, service.Errorf(service.Forbidden, "you proposed this change, so someone else must %s it", verb))
	}
	if err := j.requireWithSources(ctx, grants.Approver, change); err != nil {
		return err
	}
	authors, err := j.db.UnreviewedAuthors(ctx, change)
	if slices.Contains(authors, j.actor.ID) {
		return service.Errorf(service.Forbidden, "this change includes a revision that you wrote, so someone else must %s it", verb)
	}
	return err
}

func (j *judge) mayApprove(ctx context.Context, change store.Change) error {
	if err := cmp.Or(j.mustBeAnother(ctx, change, "approve"), mustBePending(change)); err != nil {
		return err
	}
	if slices.Contains(change.Approvers, j.actor.Name) {
		return service.Errorf(service.Conflict, "you have already approved this change")
	}
	return nil
}

func (j *judge) mayReject(ctx context.Context, change store.Change) error {
	if err := j.require(ctx, grants.Approver, change); err != nil {
		return err
	}
	if change.AuthorID == j.actor.ID {
		return service.Errorf(service.Forbidden, "you proposed this change; withdraw it instead")
	}
	return mustBePending(change)
}

func (j *judge) mayWithdraw(ctx context.Context, change store.Change) error {
	if err := j.require(ctx, grants.Editor, change); err != nil {
		return err
	}
	if change.AuthorID != j.actor.ID && j.require(ctx, grants.Admin, change) != nil {
		return service.Errorf(service.Forbidden, "only %s, who proposed it, or an admin can withdraw this change", change.Author)
	}
	return mustBePending(change)
}

// mayStart is all that an apply takes but the approvals.
func (j *judge) mayStart(ctx context.Context, role grants.Role, change store.Change) error {
	if err := cmp.Or(j.requireWithSources(ctx, role, change), mustBePending(change)); err != nil {
		return err
	}
	if change.Blocked {
		return service.Errorf(service.Conflict, "change %d is blocked by an error finding", change.ID)
	}
	return cmp.Or(j.mustStillStand(ctx, change), j.formMayStart(ctx, change))
}

// mustStillStand refuses a change that its author couldn't propose now.
func (j *judge) mustStillStand(ctx context.Context, change store.Change) error {
	has, err := j.hasWithSources(ctx, change.AuthorID, grants.Editor, change)
	// With no spec, the scope is everything.
	var latest store.Revision
	if err == nil && change.HasSpec() {
		latest, err = j.db.LatestOf(ctx, change.SpecID)
	}
	switch {
	case err != nil:
		return err
	case !has:
		return service.Errorf(service.Conflict, "%s, who proposed change %d, no longer has the grants for it; someone who has them can propose it again", change.Author, change.ID)
	case !latest.Scope.HasCluster(change.Cluster) || !latest.Scope.HasName(change.Prefix):
		return service.Errorf(service.Conflict, "change %d is no longer inside the scope of its spec", change.ID)
	}
	return nil
}

func (j *judge) mayApply(ctx context.Context, change store.Change) error {
	return cmp.Or(j.mayStart(ctx, grants.Editor, change), mustBeApproved(change))
}

func (j *judge) mustAllowEmergency(change store.Change) error {
	if !j.clusters.Rules(change.Cluster, change.ClusterID).Emergency {
		return service.Errorf(service.Forbidden, "the configuration doesn't allow an emergency apply on %s", change.Cluster)
	}
	for _, stream := range change.Widened {
		if !j.clusters.Rules(stream.Source, stream.SourceID).Emergency {
			return service.Errorf(service.Forbidden, "the configuration doesn't allow an emergency apply on %s, which stream %s copies from", stream.Source, stream.Name)
		}
	}
	for _, reach := range change.Elsewhere {
		if !j.clusters.Rules(reach.Cluster, reach.ClusterID).Emergency {
			return service.Errorf(service.Forbidden, "the configuration doesn't allow an emergency apply on %s, which this change also touches", reach.Cluster)
		}
	}
	return nil
}

func (j *judge) mayApplyInEmergency(ctx context.Context, change store.Change) error {
	if err := cmp.Or(j.mayStart(ctx, grants.Admin, change), j.mustAllowEmergency(change)); err != nil {
		return err
	}
	if change.State == store.StateApproved {
		return service.Errorf(service.Conflict, "change %d has its approvals; apply it in the usual way", change.ID)
	}
	return nil
}

// mayReview is mayApprove for an emergency apply that has ended.
func (j *judge) mayReview(ctx context.Context, change store.Change) error {
	switch err := j.require(ctx, grants.Approver, change); {
	case err != nil:
		return err
	case change.Emergency == "":
		return service.Errorf(service.Conflict, "change %d is not an emergency apply", change.ID)
	case change.Reviewer != "":
		return service.Errorf(service.Conflict, "%s has already reviewed this", change.Reviewer)
	case change.State == store.StateApplying:
		return service.Errorf(service.Conflict, "change %d is still being applied", change.ID)
	}
	if own, err := j.db.SamePerson(ctx, change.Applier.Actor, j.actor.ID); err != nil || own {
		return cmp.Or(err, service.Errorf(service.Forbidden, "you applied this change, so someone else must review it"))
	}
	return j.mustBeAnother(ctx, change, "review")
}

func mustBeApproved(change store.Change) error {
	if len(change.Approvers) < change.Needed {
		why := strings.TrimSuffix(": "+change.WhyMore, ": ")
		return service.Errorf(service.Conflict, "change %d needs %s and has %d%s", change.ID, usertext.Count(change.Needed, "approval"), len(change.Approvers), why)
	}
	return nil
}

func mustBeConfirmed(destroyed, typed []string) error {
	confirmed := make(map[string]bool, len(typed))
	for _, name := range typed {
		confirmed[name] = true
	}
	missing := slices.DeleteFunc(destroyed, func(name string) bool { return confirmed[name] })
	if len(missing) > 0 {
		return service.Errorf(service.Conflict, "this deletes all data of %s; confirm it with each topic's name", usertext.JoinSome(missing, 10))
	}
	return nil
}
