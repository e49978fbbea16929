package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// MaxApprovals keeps a slip of the finger from asking for more than a team could ever give.
const MaxApprovals = 10

func checkApprovals(approvals int) error {
	if approvals < 0 || approvals > MaxApprovals {
		return service.BadField("approvals", "approvals must be a number from 0 to %d", MaxApprovals)
	}
	return nil
}

func approvalValues(approvals int) string {
	return service.Values{"approvals": strconv.Itoa(approvals)}.JSON()
}

// SetApprovals raises a cluster's approvals at once. A lower number is only a request, until
// another admin confirms it. The present number drops such a request.
func (s *Service) SetApprovals(ctx context.Context, actor service.Actor, name string, approvals int) error {
	entry := clusterEntry(actor, "cluster.approvals", name)
	return s.edit(ctx, actor, &entry, name, func(tx *store.Tx, c standing) error {
		if err := cmp.Or(c.mustBeEditable(), checkApprovals(approvals)); err != nil {
			return err
		}
		row := c.stored
		if approvals < c.ownApprovals {
			row.LowerBy, row.LowerTo = actor.Name, approvals
			entry.Detail = fmt.Sprintf("asked a second admin to lower the approvals of %s from %d to %d", name, c.ownApprovals, approvals)
			return tx.SaveCluster(ctx, row)
		}
		entry.Detail = "set " + name + " to need " + usertext.Count(approvals, "approval")
		if row.LowerBy != "" {
			entry.Detail += ", which dropped the request of " + row.LowerBy + " for fewer"
		}
		row.Approvals, row.LowerBy, row.LowerTo = approvals, "", 0
		entry.Before, entry.After = approvalValues(c.ownApprovals), approvalValues(approvals)
		return tx.SaveCluster(ctx, row)
	})
}

// ConfirmApprovals is the second admin's yes to a request for this many.
func (s *Service) ConfirmApprovals(ctx context.Context, actor service.Actor, name string, approvals int) error {
	entry := clusterEntry(actor, "cluster.lower", name)
	return s.edit(ctx, actor, &entry, name, func(tx *store.Tx, c standing) error {
		row := c.stored
		switch own, err := tx.SamePerson(ctx, row.LowerBy, actor.ID); {
		case err != nil:
			return err
		case row.LowerBy == "" || row.LowerTo != approvals:
			return service.Errorf(service.Conflict, "nobody asks for %s on %s now; read its page again", usertext.Count(approvals, "approval"), name)
		case own || row.LowerBy == actor.Name:
			return service.Errorf(service.Forbidden, "you asked for this, so another admin must confirm it")
		}
		if err := mustStillBeAdmin(ctx, tx.Reader, row.LowerBy); err != nil {
			return err
		}
		entry.Detail = fmt.Sprintf("lowered the approvals of %s to %d, as %s asked", name, approvals, row.LowerBy)
		entry.Before, entry.After = approvalValues(c.ownApprovals), approvalValues(approvals)
		row.Approvals, row.LowerBy, row.LowerTo = approvals, "", 0
		return errors.Join(tx.SaveCluster(ctx, row), tx.LowerFormerNames(ctx, c.ID, approvals))
	})
}

// mustStillBeAdmin keeps the request of someone who has left from standing in for the second admin.
func mustStillBeAdmin(ctx context.Context, r store.Reader, name string) error {
	isAdmin, err := r.IsAdmin(ctx, name)
	if err == nil && !isAdmin {
		return service.Errorf(service.Conflict, "%s, who asked for this, is no longer an admin; ask for it yourself, and have another admin confirm it", name)
	}
	return err
}
