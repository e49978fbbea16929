package history

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka/timeline"
	"kastellan/store"
)

// stepsOf gives the steps of a change under a moment's keys, in their order and with their outcomes.
func stepsOf(ctx context.Context, db store.Reader, change store.Change, moment store.Moment) ([]timeline.Step, error) {
	steps, err := store.Excerpts[timeline.Step](ctx, db, moment)
	slices.SortFunc(steps, func(a, b timeline.Step) int { return cmp.Compare(a.Index, b.Index) })
	steps = slices.CompactFunc(steps, func(a, b timeline.Step) bool { return a.Index == b.Index })
	unsent, started := map[store.State]string{store.StateApplying: string(store.Waiting), store.StateApplied: string(store.Skipped), store.StateFailed: string(store.Skipped)}[change.State]
	if !started || err != nil {
		return steps, err
	}
	indexes := make([]int, len(steps))
	for i := range steps {
		indexes[i] = steps[i].Index
	}
	outcomes, err := db.StepOutcomes(ctx, change.ID, indexes)
	for i := range steps {
		steps[i].Outcome = cmp.Or(outcomes[steps[i].Index], unsent)
	}
	return steps, err
}

func (r *reading) fromChange(ctx context.Context, moment store.Moment) (*timeline.Entry, error) {
	change, err := r.db.Change(ctx, moment.Ref)
	if err != nil {
		return nil, err
	}
	sees, seesErr := r.db.Sees(ctx, r.actor.Rights, change)
	steps, err := stepsOf(ctx, r.db, change, moment)
	if !sees {
		// As in the audit log, a team sees what was sent for its own objects, and nothing else of the change.
		steps = slices.DeleteFunc(steps, func(step timeline.Step) bool {
			sent := step.Outcome != "" && step.Outcome != string(store.Waiting) && step.Outcome != string(store.Skipped)
			return !change.HasSpec() || !sent || slices.ContainsFunc(step.AllNeeds(), func(name string) bool { return !r.actor.Covers(change, name) })
		})
	}
	if err := errors.Join(seesErr, err); len(steps) == 0 || err != nil {
		return nil, err
	}
	differences := timeline.Differences(steps)
	entry := &timeline.Entry{
		At: change.UpdatedAt, Source: timeline.FromChange, Action: string(change.State), Summary: timeline.Summary(differences), Actor: change.Applier.Actor,
		Cluster: r.otherName(change.Cluster), Emergency: change.Emergency != "", Ends: timeline.Ends(steps),
	}
	entry.SetDifferences(differences)
	if !change.HasSpec() {
		entry.Summary = change.About()
	} else if r.known.Has(change.Spec) {
		entry.Spec, entry.Revision = change.Spec, change.Revision
	}
	if !sees {
		return entry, nil
	}
	entry.Change, entry.Actor, entry.Reason, entry.Blocked = change.ID, change.Author, change.Reason, change.Blocked
	return entry, errors.Join(r.addEvents(ctx, entry, change), r.addReverts(ctx, entry))
}

// addEvents keeps what people said with a verdict. Why a change failed or turned stale can be about any object, so that stays on its page.
func (r *reading) addEvents(ctx context.Context, entry *timeline.Entry, change store.Change) error {
	events, err := r.db.Events(ctx, change.ID)
	entry.Events = []timeline.Stage{{Person: change.Author, At: change.CreatedAt, Kind: "proposed"}}
	for _, event := range events {
		if event.Person == "" {
			event.Text = ""
		}
		if event.Kind != store.Commented {
			entry.Events = append(entry.Events, timeline.Stage{Person: event.Person, At: event.At, Kind: string(event.Kind), Text: event.Text})
		}
	}
	return err
}

func (r *reading) addReverts(ctx context.Context, entry *timeline.Entry) error {
	reverted, by, err := linked(ctx, r.db, r.actor, entry.Change)
	entry.Reverts = reverted.Reverted
	if i := slices.IndexFunc(by, func(c store.Change) bool { return c.State == store.StateApplied }); i >= 0 {
		entry.RevertedBy = by[i].ID
	}
	return err
}

func (r *reading) seenID(ctx context.Context, id int64) (int64, error) {
	return seenID(ctx, r.db, r.actor, id)
}

// seenID is 0 for no change, and for one that the actor may not see.
func seenID(ctx context.Context, db store.Reader, actor service.Actor, id int64) (int64, error) {
	found, err := db.Reaches(ctx, []int64{id})
	if len(found) == 0 || err != nil {
		return 0, err
	}
	if sees, err := db.Sees(ctx, actor.Rights, found[0]); !sees || err != nil {
		return 0, err
	}
	return id, nil
}

// linked is what a change reverts and what reverts it, as far as the actor may see those changes.
func linked(ctx context.Context, db store.Reader, actor service.Actor, id int64) (reverted store.Revert, by []store.Change, err error) {
	if reverted, err = db.RevertIn(ctx, id); err == nil {
		reverted.Reverted, err = seenID(ctx, db, actor, reverted.Reverted)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return reverted, nil, err
	}
	all, err := db.RevertsOf(ctx, id)
	for i := 0; i < len(all) && err == nil; i++ {
		var sees bool
		if sees, err = db.Sees(ctx, actor.Rights, all[i]); sees {
			by = append(by, all[i])
		}
	}
	return reverted, by, err
}
