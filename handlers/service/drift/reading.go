package drift

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// Report is what a person may see of a cluster's drift.
type Report struct {
	Cluster string
	store.DriftCheck
	Items []Item
}

// Item is drift with what can be done about it. Its spec is service.AnotherSpec for someone who may not know of that.
type Item struct {
	store.DriftItem
	// Revision is the one that was last applied to the cluster, or 0.
	Revision int
	Archived bool
	// MayPutBack and MayAdopt only choose what a page offers.
	MayPutBack, MayAdopt bool
	// Unconfirmed is set if the last check couldn't read the object.
	Unconfirmed bool
	// Change is an open one that will clear the item, or 0.
	Change int64
}

func (s *Service) describe(actor service.Actor, name string) (kafka.Cluster, error) {
	all := s.clusters.List(actor)
	if i := slices.IndexFunc(all, func(c kafka.Cluster) bool { return c.Name == name }); i >= 0 {
		return all[i], nil
	}
	return kafka.Cluster{}, cmp.Or(s.clusters.Require(actor, name), service.Errorf(service.NotFound, "cluster %s has just been added; try again", name))
}

// Report is what the checks so far have found. It contacts no cluster.
func (s *Service) Report(ctx context.Context, actor service.Actor, name string) (Report, error) {
	c, err := s.describe(actor, name)
	if err != nil {
		return Report{}, err
	}
	return s.report(ctx, actor, c)
}

// CheckNow is Report after a check. A cluster that can't be read is an Unavailable error.
func (s *Service) CheckNow(ctx context.Context, actor service.Actor, name string) (Report, error) {
	id, err := s.identify(ctx, actor, name)
	if err == nil {
		err = s.check(ctx, id)
	}
	if err != nil {
		return Report{}, err
	}
	report, err := s.Report(ctx, actor, name)
	if err == nil && report.Problem != "" {
		err = service.Errorf(service.Unavailable, "%s", report.Problem)
	}
	return report, err
}

// identify gives a cluster's id, and asks for it if the name has never answered.
func (s *Service) identify(ctx context.Context, actor service.Actor, name string) (string, error) {
	c, err := s.describe(actor, name)
	if err != nil || c.ID != "" {
		return c.ID, err
	}
	state, err := s.clusters.Read(ctx, name, kafka.Scope{})
	if err != nil {
		return "", err
	}
	return state.ClusterID, nil
}

// Inbox is Report for each of the actor's clusters. What two names of one cluster share is listed under the first.
func (s *Service) Inbox(ctx context.Context, actor service.Actor) ([]Report, error) {
	var reports []Report
	listed := map[string][]grants.Names{}
	for _, c := range s.clusters.List(actor) {
		earlier, covered := listed[c.ID], actor.Rights.On(grants.Viewer, c.Name)
		isListed := func(name string) bool {
			return c.ID != "" && slices.ContainsFunc(earlier, func(names grants.Names) bool { return names.Cover(name) })
		}
		if !slices.ContainsFunc(covered.Prefixes(), func(prefix string) bool { return !isListed(prefix) }) {
			continue
		}
		report, err := s.report(ctx, actor, c)
		if err != nil {
			return nil, err
		}
		report.Items = slices.DeleteFunc(report.Items, func(item Item) bool { return isListed(item.Needs()) })
		reports, listed[c.ID] = append(reports, report), append(earlier, covered)
	}
	return reports, nil
}

// Counts has the number of items that the actor may see under each name of a cluster, and in all, where each counts once.
func (s *Service) Counts(ctx context.Context, actor service.Actor) (byName map[string]int, total int, err error) {
	byName = map[string]int{}
	byID := map[string][]string{}
	for _, c := range s.clusters.List(actor) {
		prefixes := actor.Rights.On(grants.Viewer, c.Name).Prefixes()
		if byName[c.Name], err = s.db.CountDrift(ctx, c.ID, prefixes); err != nil {
			return nil, 0, err
		}
		if len(c.Aliases) == 0 {
			total += byName[c.Name]
		} else {
			byID[c.ID] = append(byID[c.ID], prefixes...)
		}
	}
	for id, prefixes := range byID {
		count, err := s.db.CountDrift(ctx, id, prefixes)
		if total += count; err != nil {
			return nil, 0, err
		}
	}
	return byName, total, nil
}

// lastCheck also tells of a failure that a probe has met since, so that a dead cluster doesn't pass for clean until its next check.
func (s *Service) lastCheck(ctx context.Context, c kafka.Cluster) (store.DriftCheck, error) {
	check, err := s.db.DriftCheck(ctx, c.ID)
	if c.Problem != "" && check.Problem == "" && (c.ID == "" || len(s.clusters.Aliases(c.Name)) == 0 && !c.CheckedAt.Before(check.CheckedAt)) {
		check.Problem = "cluster " + c.Name + " can't be read: " + c.Problem
	}
	return check, err
}

func (s *Service) report(ctx context.Context, actor service.Actor, c kafka.Cluster) (report Report, err error) {
	report.Cluster = c.Name
	stored, storedErr := s.db.Drift(ctx, c.ID)
	if report.DriftCheck, err = s.lastCheck(ctx, c); err != nil || storedErr != nil {
		return report, errors.Join(storedErr, err)
	}
	covered := actor.Rights.On(grants.Viewer, c.Name)
	for _, item := range stored {
		if covered.Cover(item.Needs()) {
			report.Items = append(report.Items, Item{DriftItem: item, Unconfirmed: report.Problem != "" || report.Unread.Has(item.Object())})
		}
	}
	if report.Unread.Topics = covered.Sorted(report.Unread.Topics); !covered.Cover(grants.All) {
		report.Unread.Quotas = ""
	}
	if report.Unread.Subjects = covered.Sorted(report.Unread.Subjects); len(report.Unread.Subjects) == 0 {
		report.Unread.Registry = ""
	}
	for _, alias := range s.clusters.Aliases(c.Name) {
		if !actor.Rights.Sees(alias) && strings.HasPrefix(report.Problem, "cluster "+alias+" ") {
			report.Problem = "cluster " + c.Name + " can't be read"
		}
	}
	if len(report.Items) == 0 {
		return report, nil
	}
	if err := s.addChanges(ctx, actor, c.ID, report.Items); err != nil {
		return report, err
	}
	return report, s.addSpecs(ctx, actor, c, report.Items)
}

func (s *Service) addSpecs(ctx context.Context, actor service.Actor, c kafka.Cluster, items []Item) error {
	specs, specsErr := s.db.Specs(ctx)
	appliedOf, err := s.db.AppliedRevisions(ctx, c.ID)
	if err := errors.Join(specsErr, err); err != nil {
		return err
	}
	latestOf := make(map[int64]store.Revision, len(specs))
	for _, latest := range specs {
		latestOf[latest.SpecID] = latest
	}
	for i := range items {
		item := &items[i]
		latest, applied := latestOf[item.SpecID], appliedOf[item.SpecID]
		if !actor.Reads(latest) {
			item.Spec, item.SpecID = service.AnotherSpec, 0
			continue
		}
		edits := !latest.Archived && actor.Rights.On(grants.Editor, c.Name).Cover(item.Needs())
		item.Revision, item.Archived = applied, latest.Archived
		item.MayPutBack, item.MayAdopt = edits && applied > 0, edits && actor.Rights.Cover(grants.Editor, latest.Scope)
	}
	// The order would tell something of the names that are hidden.
	slices.SortFunc(items, func(a, b Item) int { return plan.CompareDrifts(a.Drift, b.Drift) })
	return nil
}

// addChanges finds, for each item, the newest change under way that the actor may see, and that clears it.
func (s *Service) addChanges(ctx context.Context, actor service.Actor, id string, items []Item) error {
	open, err := s.db.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateOpen, store.StateApplying}, ClusterID: id, Actionable: true})
	for _, change := range open {
		if change.Blocked || !slices.ContainsFunc(items, func(item Item) bool { return item.SpecID == change.SpecID }) {
			continue
		}
		sees, seesErr := s.db.Sees(ctx, actor.Rights, change)
		p, err := s.db.Plan(ctx, change.ID)
		if err := errors.Join(seesErr, err); err != nil {
			return err
		}
		steps := plan.StepsByObject(p.Steps)
		for i, item := range items {
			if sees && item.Change == 0 && item.ClearedBy(change.Spec, steps[item.Object()]) {
				items[i].Change = change.ID
			}
		}
	}
	return err
}
