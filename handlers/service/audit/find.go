package audit

import (
	"context"

	"kastellan/kafka/grants"
	"kastellan/store"
)

const (
	// mostAtOnce bounds the entries that are read together.
	mostAtOnce = 4000
	// A search is sparse if the person may see less than one in so many of the entries that fit it.
	sparse = 16
)

// finding is a search under way. It has judged every entry from its filter's cursor up.
type finding struct {
	*reader
	filter store.AuditFilter
	wanted int
	shown  []store.Entry
}

// find gives the newest entries that fit a filter and that the person may see. Either can be the few, and no index has both.
// So it takes turns: it reads entries that fit, and while it may show few of those, entries within the person's reach.
func (r *reader) find(ctx context.Context, filter store.AuditFilter, wanted int) ([]store.Entry, error) {
	if filter.Limit = wanted; r.everything {
		return r.db.Entries(ctx, filter)
	}
	f := finding{reader: r, filter: filter, wanted: wanted}
	for ; ; f.filter.Limit = max(wanted, min(4*f.filter.Limit, mostAtOnce)) {
		before := len(f.shown)
		done, err := f.readFitting(ctx)
		if !done && err == nil && (len(f.shown)-before)*sparse < f.filter.Limit {
			done, err = f.readReach(ctx)
		}
		if done || err != nil {
			return f.shown, err
		}
	}
}

func (f *finding) readFitting(ctx context.Context) (done bool, err error) {
	entries, err := f.db.Entries(ctx, f.filter)
	if err != nil || len(entries) == 0 {
		return true, err
	}
	f.filter.Below = entries[len(entries)-1].ID
	err = f.judge(ctx, entries)
	return len(f.shown) == f.wanted || len(entries) < f.filter.Limit, err
}

func (f *finding) readReach(ctx context.Context) (done bool, err error) {
	if err := f.loadReach(ctx); err != nil {
		return true, err
	}
	// Ids are cheap beside entries.
	asked := f.filter
	asked.Limit *= 4
	ids, err := f.db.EntriesIn(ctx, *f.reach, asked)
	if err != nil || len(ids) == 0 {
		return true, err
	}
	// It reads no more than is missing, and a few for those that will be hidden.
	few := f.filter
	few.Limit = f.wanted - len(f.shown) + 10
	entries, err := f.db.EntriesAmong(ctx, ids, few)
	if err != nil {
		return true, err
	}
	f.filter.Below, done = ids[len(ids)-1], len(ids) < asked.Limit
	if len(entries) == few.Limit {
		f.filter.Below, done = entries[len(entries)-1].ID, false
	}
	err = f.judge(ctx, entries)
	return done || len(f.shown) == f.wanted, err
}

func (f *finding) judge(ctx context.Context, entries []store.Entry) error {
	changes := make([]int64, len(entries))
	for i := range entries {
		changes[i] = entries[i].ChangeID
	}
	if err := f.lookUp(ctx, changes); err != nil {
		return err
	}
	for i := 0; i < len(entries) && len(f.shown) < f.wanted; i++ {
		switch shown, err := f.admit(ctx, &entries[i], f.filter); {
		case err != nil:
			return err
		case shown:
			f.shown = append(f.shown, entries[i])
		}
	}
	return nil
}

// loadReach must take in all that trim lets through.
func (r *reader) loadReach(ctx context.Context) error {
	if r.reach != nil {
		return nil
	}
	near, err := r.db.ChangesUnder(ctx, r.actor.Prefixes())
	if err == nil {
		err = r.lookUp(ctx, near)
	}
	r.reach = &store.AuditReach{Person: r.actor.Name, Specs: r.known.IDs(), Scopes: r.actor.Rights.Scopes(grants.Viewer)}
	for _, id := range near {
		if r.changes[id].steps {
			r.reach.Changes = append(r.reach.Changes, id)
		}
	}
	return err
}
