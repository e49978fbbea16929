package changes

import (
	"context"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// The rules of who may do what to a change. Pages ask the same ones, to offer only what will work.

func mustBePending(change store.Change) error {
	if change.State.Pending() {
		return nil
	}
	return service.Errorf(service.Conflict, "change %d is %s", change.ID, change.State)
}

func mayApprove(ctx context.Context, r store.Reader, actor service.Actor, change store.Change) error {
	if change.AuthorID == actor.ID {
		return service.Errorf(service.Forbidden, "you proposed this change, so someone else must approve it")
	}
	if err := actor.Require(store.Approver); err != nil {
		return err
	}
	if err := mustBePending(change); err != nil {
		return err
	}
	reviewed, err := r.LastReviewed(ctx, change)
	if err != nil {
		return err
	}
	authors, err := r.Authors(ctx, change.SpecID, reviewed+1, change.Revision)
	switch {
	case err != nil:
		return err
	case slices.Contains(authors, actor.ID):
		return service.Errorf(service.Forbidden, "this change includes a revision that you wrote, so someone else must approve it")
	case slices.Contains(change.Approvers, actor.Name):
		return service.Errorf(service.Conflict, "you have already approved this change")
	}
	return nil
}

func mayReject(actor service.Actor, change store.Change) error {
	if err := actor.Require(store.Approver); err != nil {
		return err
	}
	if change.AuthorID == actor.ID {
		return service.Errorf(service.Forbidden, "you proposed this change; withdraw it instead")
	}
	return mustBePending(change)
}

func mayWithdraw(actor service.Actor, change store.Change) error {
	if err := actor.Require(store.Editor); err != nil {
		return err
	}
	if change.AuthorID != actor.ID && !actor.Role.Includes(store.Admin) {
		return service.Errorf(service.Forbidden, "only %s, who proposed it, or an admin can withdraw this change", change.Author)
	}
	return mustBePending(change)
}

func mayApply(actor service.Actor, change store.Change) error {
	if err := actor.Require(store.Editor); err != nil {
		return err
	}
	if err := mustBePending(change); err != nil {
		return err
	}
	if change.Blocked {
		return service.Errorf(service.Conflict, "change %d is blocked by an error finding", change.ID)
	}
	return mustBeApproved(change)
}

func mustBeApproved(change store.Change) error {
	if len(change.Approvers) < change.Needed {
		return service.Errorf(service.Conflict, "change %d needs %s and has %d", change.ID, usertext.Count(change.Needed, "approval"), len(change.Approvers))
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
