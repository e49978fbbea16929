package changes

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Detail is a change with all that belongs to it, as far as the actor's grants cover that.
type Detail struct {
	store.Change
	// Latest is the number of the spec's newest revision, or 0 if there is none that the actor may read.
	Latest int
	Plan   *plan.Plan
	Events []store.Event
	// Outdated says why the consequences of a waiting change are the stored ones, and not those of now. It is mostly empty.
	Outdated string
	// Lapsed says why the author couldn't propose a waiting change now. It is mostly empty.
	Lapsed string
	// Results has an entry for each step, once the change has been started.
	Results []apply.Result
	// Moving is set once the change has got as far as moving replicas.
	Moving *store.Moving
	// Each of these says why the actor can't do that, or is nil.
	NoComment, NoApproval, NoRejection, NoWithdrawal, NoApply, NoEmergency, NoReview error
}

// Get reads a change. If it is waiting, its consequences are those of now, which can take a read of its cluster.
func (s *Service) Get(ctx context.Context, actor service.Actor, id int64) (Detail, error) {
	return s.getOwn(ctx, actor, id, afresh)
}

// Stored is Get with the consequences as they were stored. It contacts no cluster.
func (s *Service) Stored(ctx context.Context, actor service.Actor, id int64) (Detail, error) {
	return s.getOwn(ctx, actor, id, asStored)
}

// Sheet is a change for a page. A large plan's steps, results and diff are shared between readers, and must not be changed.
type Sheet struct {
	Detail
	// Diff arranges the plan.
	Diff func() plan.Diff
}

// Sheet is Get for a page. Someone who turns a page has just seen the consequences, and doesn't wait for newer ones.
func (s *Service) Sheet(ctx context.Context, actor service.Actor, id int64, turning bool) (Sheet, error) {
	if turning {
		return s.get(ctx, actor, id, asLastRead, s.sharedPlan)
	}
	return s.get(ctx, actor, id, afresh, s.sharedPlan)
}

func (s *Service) getOwn(ctx context.Context, actor service.Actor, id int64, facts factAge) (Detail, error) {
	sheet, err := s.get(ctx, actor, id, facts, s.loadPlan)
	return sheet.Detail, err
}

func (s *Service) get(ctx context.Context, actor service.Actor, id int64, facts factAge, load func(context.Context, store.Change) (storedPlan, error)) (Sheet, error) {
	j := s.judge(s.db.Reader, actor)
	change, sight, err := j.find(ctx, id)
	if err != nil {
		return Sheet{}, err
	}
	detail := Detail{
		Change: change, NoComment: j.mayComment(ctx, change), NoApproval: j.mayApprove(ctx, change),
		NoRejection: j.mayReject(ctx, change), NoWithdrawal: j.mayWithdraw(ctx, change), NoApply: j.mayApply(ctx, change),
		NoEmergency: j.mayApplyInEmergency(ctx, change), NoReview: j.mayReview(ctx, change),
	}
	if change.State.Pending() {
		if err := j.mustStillStand(ctx, change); service.Is(err, service.Conflict) {
			detail.Lapsed = err.Error()
		} else if err != nil {
			return Sheet{}, err
		}
	}
	var errs [6]error
	var latest, revision store.Revision
	var known service.KnownSpecs
	if change.HasSpec() {
		latest, errs[0] = s.db.LatestOf(ctx, change.SpecID)
		revision, errs[1] = s.db.Revision(ctx, latest.Spec, change.Revision)
	}
	var stored storedPlan
	stored, errs[2] = load(ctx, change)
	detail.Events, errs[3] = s.db.Events(ctx, id)
	if detail.Results = stored.results; detail.Results == nil {
		detail.Results, errs[4] = s.results(ctx, change)
	}
	known, errs[5] = actor.KnownSpecs(ctx, s.db.Reader)
	if err := errors.Join(errs[:]...); err != nil {
		return Sheet{}, err
	}
	var diff func() plan.Diff
	detail.Plan, diff = stored.copyFor(sight)
	if detail.NoApply == nil {
		detail.NoApply = mustBeFree(ctx, s.db.Reader, change, detail.Plan)
	}
	if detail.Moving, err = s.movingOf(ctx, j, change, detail.Plan); err != nil {
		return Sheet{}, err
	}
	if actor.Reads(revision) {
		detail.Latest = latest.Number
	}
	detail.Outdated = s.whyOutdated(ctx, s.refresh(ctx, change, detail.Plan, facts))
	s.showUnreadBreaches(change, detail.Plan)
	nameGroups(detail.Plan.Findings, func(group string) bool { return actor.Covers(change, group) })
	if sight == service.StepsOnly {
		detail.narrowTo(func(name string) bool { return actor.Covers(change, name) })
	}
	if change.HasSpec() && !known.Has(detail.Spec) {
		detail.Spec = service.AnotherSpec
	}
	known.HideOwners(detail.Plan.Findings)
	hideWider(detail.Plan.Findings, func(name string) bool { return actor.Covers(change, name) })
	return Sheet{detail, diff}, s.hideStreams(ctx, actor, detail.Plan)
}

// narrowTo leaves out what the rest of the spec adds around the steps. A reviewer is told when that hides a finding.
func (d *Detail) narrowTo(covered func(name string) bool) {
	p := d.Plan
	for topic := range p.Same.Topics {
		if !covered(topic) {
			delete(p.Same.Topics, topic)
		}
	}
	p.Same.ACLs = slices.DeleteFunc(p.Same.ACLs, func(acl kafka.ACL) bool { return !covered(grants.NameOf(acl.Resource)) })
	p.Same.Streams = slices.DeleteFunc(p.Same.Streams, func(stream kafka.Stream) bool {
		return !covered(grants.CommonPrefix(grants.NamesOf(stream).Written()))
	})
	if !covered(grants.All) {
		p.Same.Quotas = nil
	}
	p.Same.Schemas = slices.DeleteFunc(p.Same.Schemas, func(schema plan.SameSchema) bool { return !covered(schema.Subject) })
	p.Offers = plan.Options{}
	var shown kafka.Findings
	hidden := map[kafka.Severity]int{}
	for _, finding := range p.Findings {
		if covered(finding.Subject) {
			shown = append(shown, finding)
		} else {
			hidden[finding.Severity]++
		}
	}
	for severity, count := range hidden {
		shown.Add(severity, kafka.Position{}, "not shown: %s about parts of the spec that your grants don't cover", usertext.Count(count, string(severity)))
	}
	p.Findings = shown.WorstFirst()
	for i, event := range d.Events {
		if event.Kind == store.EventKind(store.StateStale) {
			d.Events[i].Text = service.StaleInBrief
		}
	}
}

func (s *Service) results(ctx context.Context, change store.Change) ([]apply.Result, error) {
	unsent := store.Skipped
	switch change.State {
	case store.StateApplying:
		unsent = store.Waiting
	case store.StateApplied, store.StateFailed:
	default:
		return nil, nil
	}
	results := make([]apply.Result, change.Steps)
	for i := range results {
		results[i] = apply.Result{Index: i, Outcome: unsent}
	}
	journal, err := s.db.Journal(ctx, change.ID)
	for _, result := range journal {
		results[result.Index] = result
	}
	return results, err
}

// List lists the changes whose steps the actor's grants cover, newest first. To its filter, an approved change is an open one.
func (s *Service) List(ctx context.Context, actor service.Actor, filter store.ChangeFilter) ([]store.Change, error) {
	return s.judge(s.db.Reader, actor).list(ctx, filter)
}

func (j *judge) list(ctx context.Context, filter store.ChangeFilter) ([]store.Change, error) {
	known := sync.OnceValues(func() (service.KnownSpecs, error) { return j.actor.KnownSpecs(ctx, j.db) })
	filter.Under = j.actor.Prefixes()
	return service.Sift(filter.Below, filter.Limit, func(below int64, limit int) ([]store.Change, error) {
		filter.Below, filter.Limit = below, limit
		return j.db.Changes(ctx, filter)
	}, func(c store.Change) int64 { return c.ID }, func(change *store.Change) (bool, error) {
		if covered, err := j.db.Sees(ctx, j.actor.Rights, *change); err != nil || !covered {
			return false, err
		}
		specs, err := known()
		if err != nil {
			return false, err
		}
		if change.HasSpec() && !specs.Has(change.Spec) {
			// Being found by the spec's name would tell that name.
			change.Spec = service.AnotherSpec
			if filter.Spec != "" || !strings.Contains(strings.ToLower(change.Reason+" "+change.Author), strings.ToLower(filter.Text)) {
				return false, nil
			}
		}
		return true, j.addApprovals(ctx, change)
	})
}

// Deployments lists the last applied change of each spec on each cluster that pick accepts, where the actor may read both.
func (s *Service) Deployments(ctx context.Context, actor service.Actor, pick func(store.Change) bool) ([]store.Change, error) {
	all, err := s.db.Deployments(ctx)
	if err != nil {
		return nil, err
	}
	known, err := actor.KnownSpecs(ctx, s.db.Reader)
	if err != nil {
		return nil, err
	}
	var shown []store.Change
	for _, deployment := range slices.DeleteFunc(all, func(d store.Change) bool { return !pick(d) || !known.Has(d.Spec) }) {
		covered, err := s.db.Sees(ctx, actor.Rights, deployment)
		if err != nil {
			return nil, err
		}
		if covered {
			shown = append(shown, deployment)
		}
	}
	return shown, nil
}
