package drift

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// The actions in the audit log. An object that specs share gets one entry, and a move between specs none.
const (
	ActionFound   = "drift.found"
	ActionCleared = "drift.cleared"
)

// findings are the result of a look at a cluster.
type findings struct {
	clusterID string
	began     time.Time
	specs     map[string]specOn
	earlier   []store.DriftItem
	now       []plan.Drift
	unread    plan.Unread
}

func (f findings) earlierByObject() map[plan.Object][]store.DriftItem {
	earlier := map[plan.Object][]store.DriftItem{}
	for _, item := range f.earlier {
		earlier[item.Object()] = append(earlier[item.Object()], item)
	}
	return earlier
}

func isNews(drift plan.Drift, earlier []store.DriftItem) bool {
	return !slices.ContainsFunc(earlier, func(item store.DriftItem) bool { return !drift.AddsTo(item.Drift) })
}

func (f findings) hasNews() bool {
	earlier := f.earlierByObject()
	return slices.ContainsFunc(f.now, func(drift plan.Drift) bool { return isNews(drift, earlier[drift.Object()]) })
}

// save writes only what differs from the last check.
func (f findings) save(ctx context.Context, tx *store.Tx) error {
	earlier, told, drifting := f.earlierByObject(), map[plan.Object][]store.DriftItem{}, map[plan.Object][]int64{}
	for _, drift := range f.now {
		object := drift.Object()
		item := f.itemOf(drift, earlier[object], tx.Now)
		drifting[object] = append(drifting[object], item.SpecID)
		if isNews(drift, earlier[object]) && isNews(drift, told[object]) {
			told[object] = append(told[object], item)
			if err := tx.Audit(ctx, f.foundEntry(drift)); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(earlier[object], func(was store.DriftItem) bool { return reflect.DeepEqual(was, item) }) {
			if err := tx.PutDrift(ctx, f.clusterID, item); err != nil {
				return err
			}
		}
	}
	for _, item := range f.earlier {
		object := item.Object()
		if slices.Contains(drifting[object], item.SpecID) {
			continue
		}
		if err := tx.DeleteDrift(ctx, f.clusterID, item); err != nil {
			return err
		}
		if len(drifting[object]) == 0 && earlier[object][0].SpecID == item.SpecID {
			if err := tx.Audit(ctx, f.clearedEntry(item.Drift)); err != nil {
				return err
			}
		}
	}
	return tx.PassDriftCheck(ctx, f.clusterID, f.began, f.unread)
}

// itemOf keeps the times of the spec's earlier item, or of another's that said the same, as before a move.
func (f findings) itemOf(drift plan.Drift, earlier []store.DriftItem, now time.Time) store.DriftItem {
	item := store.DriftItem{Drift: drift, SpecID: f.specs[drift.Spec].id, FirstSeen: now, ChangedAt: now}
	i := slices.IndexFunc(earlier, func(was store.DriftItem) bool { return was.SpecID == item.SpecID })
	if i < 0 {
		i = slices.IndexFunc(earlier, func(was store.DriftItem) bool { return !drift.AddsTo(was.Drift) })
	}
	if i >= 0 {
		if item.FirstSeen = earlier[i].FirstSeen; !drift.AddsTo(earlier[i].Drift) {
			item.ChangedAt = earlier[i].ChangedAt
		}
	}
	return item
}

// entry names no spec, since whoever may see the object reads it.
func (f findings) entry(action string, drift plan.Drift) store.Entry {
	entry := service.Console().Entry(action, drift.Subject())
	entry.Cluster, entry.Prefix = f.specs[drift.Spec].cluster, drift.Needs()
	return entry
}

func (f findings) foundEntry(drift plan.Drift) store.Entry {
	applied, live := service.Values{}, service.Values{}
	service.AddFields(applied, live, drift.Fields)
	if drift.How == plan.DriftBack {
		maps.Copy(live, bindingValues(drift))
	} else {
		maps.Copy(applied, bindingValues(drift))
	}
	entry := f.entry(ActionFound, drift)
	entry.Detail, entry.Before, entry.After = drift.String(), applied.JSON(), live.JSON()
	return entry
}

func (f findings) clearedEntry(drift plan.Drift) store.Entry {
	entry := f.entry(ActionCleared, drift)
	entry.Detail, entry.Before = drift.Target.String()+" no longer differs from what was applied", bindingValues(drift).JSON()
	return entry
}

func bindingValues(drift plan.Drift) service.Values {
	if drift.ACL == nil {
		return nil
	}
	return service.BindingValues(*drift.ACL)
}
