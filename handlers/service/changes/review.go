package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"kastellan/handlers/service"
	"kastellan/store"
)

func changeEntry(origin store.Origin, action string, change store.Change) store.Entry {
	return store.Entry{Origin: origin, Action: action, Object: change.Object(), Cluster: change.Cluster, ChangeID: change.ID, Reason: change.Reason}
}

func stateValues(change store.Change) string {
	return service.Values{"state": string(change.State)}.JSON()
}

// act does something to a change in one transaction, and audits it with the states before and after.
func (s *Service) act(ctx context.Context, actor service.Actor, id int64, action, did, words string, do func(*store.Tx, *judge, store.Change) error) error {
	var entry store.Entry
	return service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error {
		j := s.judge(tx.Reader, actor)
		before, _, err := j.find(ctx, id)
		if entry = changeEntry(actor.Origin(), action, before); err != nil {
			return err
		}
		if err := do(tx, j, before); err != nil {
			return err
		}
		if words != "" {
			entry.Reason = words
		}
		after, err := j.load(ctx, id)
		entry.Detail = fmt.Sprintf("%s change %d, %s", did, id, before.About()) + emergencyMark(after)
		if after.State != before.State {
			entry.Before, entry.After = stateValues(before), stateValues(after)
		}
		return err
	})
}

func emergencyMark(change store.Change) string {
	if change.Emergency == "" {
		return ""
	}
	return store.EmergencyMark
}

// moveTo changes the state, and says so in the conversation.
func moveTo(ctx context.Context, tx *store.Tx, id, personID int64, state store.State, words string) error {
	return errors.Join(tx.SetState(ctx, id, state), tx.AddEvent(ctx, id, personID, store.EventKind(state), words))
}

// Comment adds to the conversation of a change, in any state.
func (s *Service) Comment(ctx context.Context, actor service.Actor, id int64, comment string) error {
	comment, invalid := service.RequiredProse("comment", comment)
	return s.act(ctx, actor, id, "change.comment", "commented on", comment, func(tx *store.Tx, j *judge, change store.Change) error {
		if err := cmp.Or(j.mayComment(ctx, change), invalid); err != nil {
			return err
		}
		return tx.AddEvent(ctx, id, actor.ID, store.Commented, comment)
	})
}

// Approve approves the plan with this digest, and no other.
func (s *Service) Approve(ctx context.Context, actor service.Actor, id int64, digest, comment string) error {
	comment, invalid := service.Prose("comment", comment)
	return s.act(ctx, actor, id, "change.approve", "approved", comment, func(tx *store.Tx, j *judge, change store.Change) error {
		if err := cmp.Or(j.mayApprove(ctx, change), invalid); err != nil {
			return err
		}
		if digest != change.Digest {
			return service.Errorf(service.Conflict, "that is not the digest of change %d; read the change again", id)
		}
		return errors.Join(tx.AddApproval(ctx, id, actor.ID, digest), tx.AddEvent(ctx, id, actor.ID, store.EventKind(store.StateApproved), comment))
	})
}

// Reject asks for changes, which ends this one: the next revision is proposed anew.
func (s *Service) Reject(ctx context.Context, actor service.Actor, id int64, comment string) error {
	comment, invalid := service.RequiredProse("comment that says what to change", comment)
	return s.act(ctx, actor, id, "change.reject", "requested changes to", comment, func(tx *store.Tx, j *judge, change store.Change) error {
		if err := cmp.Or(j.mayReject(ctx, change), invalid); err != nil {
			return err
		}
		return moveTo(ctx, tx, id, actor.ID, store.StateRejected, comment)
	})
}

// Withdraw ends a change unapplied.
func (s *Service) Withdraw(ctx context.Context, actor service.Actor, id int64, comment string) error {
	comment, invalid := service.Prose("comment", comment)
	return s.act(ctx, actor, id, "change.withdraw", "withdrew", comment, func(tx *store.Tx, j *judge, change store.Change) error {
		if err := cmp.Or(j.mayWithdraw(ctx, change), invalid); err != nil {
			return err
		}
		return moveTo(ctx, tx, id, actor.ID, store.StateWithdrawn, comment)
	})
}

// Review is an approver's look at an emergency apply afterwards. It takes the change out of the inboxes, and undoes nothing.
func (s *Service) Review(ctx context.Context, actor service.Actor, id int64, comment string) error {
	comment, invalid := service.Prose("comment", comment)
	return s.act(ctx, actor, id, "change.review", "reviewed", comment, func(tx *store.Tx, j *judge, change store.Change) error {
		if err := cmp.Or(j.mayReview(ctx, change), invalid); err != nil {
			return err
		}
		return errors.Join(tx.SetReviewer(ctx, id, actor.ID), tx.AddEvent(ctx, id, actor.ID, store.Reviewed, comment))
	})
}
