package groups

import (
	"context"
	"errors"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// outlookPatience is how long a change's page waits for the offsets of now.
const outlookPatience = 3 * time.Second

// CarryOut stores where the group is before it moves it, so that no crash loses the way back.
func (s form) CarryOut(ctx context.Context, work *changes.Work) error {
	change, moves := work.Change, work.Now.Offsets
	return s.clusters.UseToWrite(ctx, change.Cluster, change.ClusterID, func(client *cluster.Client) error {
		return work.Step(ctx, func(step plan.Step) (changes.Done, error) {
			if err := s.db.Write(ctx, func(tx *store.Tx) error { return tx.AddOffsetMoves(ctx, change.ID, moves) }); err != nil {
				return changes.Done{}, &cluster.Unsent{Err: err}
			}
			detail, err := apply.Group(ctx, client, step, moves, s.patience)
			return doneWith(step, moves, detail), err
		})
	})
}

func doneWith(step plan.Step, moves *plan.OffsetMoves, detail string) changes.Done {
	before, after := moves.Sides()
	if step.Action == plan.Delete {
		return changes.Done{Detail: "it had offsets in " + usertext.Count(len(moves.Moves), "partition") + "; " + detail, Before: before}
	}
	return changes.Done{Detail: "it " + moves.Effect() + "; " + detail, Before: before, Values: after}
}

// Settle only reads: the call is never made again.
func (s form) Settle(ctx context.Context, change store.Change, step plan.Step) (changes.Done, error) {
	moves, err := s.db.OffsetMoves(ctx, change.ID)
	if errors.Is(err, store.ErrNotFound) {
		return changes.Done{}, &cluster.Unsent{Err: errors.New("nothing had been sent")}
	} else if err != nil {
		return changes.Done{}, err
	}
	err = s.clusters.UseToWrite(ctx, change.Cluster, change.ClusterID, func(client *cluster.Client) error {
		return apply.GroupShows(ctx, client, step, moves)
	})
	return doneWith(step, moves, "the console stopped before it had recorded an answer, but the cluster shows that it was done"), err
}

// Abandon puts into the audit log where the group was, if the step may have moved it.
func (form) Abandon(ctx context.Context, tx *store.Tx, change store.Change) (string, error) {
	results, err := tx.Journal(ctx, change.ID)
	if err != nil || len(results) == 0 || results[0].Outcome == apply.Failed {
		return "Group " + kafka.Visible(change.Request.Name) + " is as it was", err
	}
	moves, err := tx.OffsetMoves(ctx, change.ID)
	if errors.Is(err, store.ErrNotFound) {
		return "Nothing had been sent", nil
	} else if err != nil {
		return "", err
	}
	before, after := moves.Sides()
	return "The change shows where the group was before, and can take it back there", tx.Audit(ctx, store.Entry{
		Origin: change.Applier, Action: "group.offsets", Object: change.Request.Name, Cluster: change.Cluster, Prefix: change.Prefix, ChangeID: change.ID,
		Outcome: string(apply.InDoubt), Detail: "the offsets before " + change.About() + ", and those that it was to leave",
		Before: service.Values(before).JSON(), After: service.Values(after).JSON(),
	})
}

// Offsets are the two columns of a change to a group.
type Offsets struct {
	*plan.OffsetMoves
	Basis plan.OffsetBasis
	// Findings go with them. Moved says why an apply would turn the change stale, and Unread why the cluster couldn't be asked.
	Findings kafka.Findings
	Moved    []string
	Unread   string
}

// OffsetsOf are those of now for a change that waits, and those of its apply for one that got that far.
func (s *Service) OffsetsOf(ctx context.Context, actor service.Actor, change changes.Detail) (Offsets, error) {
	if !change.Request.AboutGroup() {
		return Offsets{}, service.Errorf(service.NotFound, "change %d is not about a group's offsets", change.ID)
	}
	offsets := Offsets{OffsetMoves: change.Plan.Offsets, Basis: plan.WhenProposed, Findings: change.Plan.Findings}
	if !change.State.Pending() || change.Blocked {
		written, err := s.db.OffsetMoves(ctx, change.ID)
		if errors.Is(err, store.ErrNotFound) {
			return offsets, nil
		}
		return Offsets{OffsetMoves: written, Basis: plan.WhenApplied}, err
	}
	ctx, cancel := context.WithTimeout(ctx, outlookPatience)
	defer cancel()
	switch outlook, err := s.changes.Outlook(ctx, actor, change); {
	case err != nil && ctx.Err() != nil:
		offsets.Unread = "cluster " + change.Cluster + " didn't answer in time"
	case service.Is(err, service.Internal):
		return offsets, err
	case err != nil:
		offsets.Unread = err.Error()
	case outlook.Plan == nil:
		offsets.Moved = outlook.Moved
	default:
		offsets = Offsets{OffsetMoves: outlook.Plan.Offsets, Basis: plan.AsOfNow, Findings: outlook.Plan.Findings}
	}
	return offsets, nil
}
