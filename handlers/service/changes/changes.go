// Package changes takes a spec from preview to proposal, review and apply.
package changes

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	specs    *specs.Service
	clusters *clusters.Service
	log      *slog.Logger
	patience apply.Patience

	// An apply outlives the request that starts it.
	background context.Context //nolint:containedctx // It is the service's lifetime.
	stop       context.CancelFunc
	running    sync.WaitGroup

	mu sync.Mutex
	// turns has, for each cluster id, a place that one apply at a time can hold.
	turns map[string]chan struct{}
}

// New makes the service. Call Recover before anything is applied, and Close at the end.
func New(db *store.Store, specs *specs.Service, clusters *clusters.Service, log *slog.Logger, patience apply.Patience) *Service {
	s := &Service{db: db, specs: specs, clusters: clusters, log: log, patience: patience, turns: map[string]chan struct{}{}}
	s.background, s.stop = context.WithCancel(context.Background())
	return s
}

// Close lets running applies finish until ctx ends. Then it stops them, and each records where it got to.
func (s *Service) Close(ctx context.Context) {
	defer context.AfterFunc(ctx, s.stop)()
	s.running.Wait()
	s.stop()
}

// load reads a change with its approvals.
func (s *Service) load(ctx context.Context, r store.Reader, id int64) (store.Change, error) {
	change, err := r.Change(ctx, id)
	if err != nil {
		return change, service.OrNotFound(err, "there is no change %d", id)
	}
	return change, s.addApprovals(ctx, r, &change)
}

func (s *Service) addApprovals(ctx context.Context, r store.Reader, change *store.Change) error {
	approvers, err := r.Approvers(ctx, *change)
	pending := change.State == store.StateOpen || change.State == store.StateApplying
	for _, person := range approvers {
		// An approval counts only while its author could still give it.
		if !pending || person.Role.Includes(store.Approver) {
			change.Approvers = append(change.Approvers, person.Name)
		}
	}
	change.Needed = s.clusters.Approvals(change.Cluster, change.ClusterID)
	if change.State == store.StateOpen && len(change.Approvers) >= change.Needed {
		change.State = store.StateApproved
	}
	return err
}

// Detail is a change with all that belongs to it.
type Detail struct {
	store.Change
	// Latest is the number of the spec's newest revision.
	Latest int
	Plan   *plan.Plan
	Events []store.Event
	// Results has an entry for each step, once the change has been started.
	Results []apply.Result
	// NoApproval, NoRejection, NoWithdrawal and NoApply say why the actor can't do that, or are nil.
	NoApproval, NoRejection, NoWithdrawal, NoApply error
}

// Get reads a change.
func (s *Service) Get(ctx context.Context, actor service.Actor, id int64) (Detail, error) {
	if err := actor.Require(store.Viewer); err != nil {
		return Detail{}, err
	}
	change, err := s.load(ctx, s.db.Reader, id)
	if err != nil {
		return Detail{}, err
	}
	detail := Detail{
		Change: change, NoApproval: mayApprove(ctx, s.db.Reader, actor, change),
		NoRejection: mayReject(actor, change), NoWithdrawal: mayWithdraw(actor, change), NoApply: mayApply(actor, change),
	}
	latest, err := s.db.Revision(ctx, change.Spec, store.Latest)
	if err != nil {
		return detail, err
	}
	detail.Latest = latest.Number
	if detail.Plan, err = s.db.Plan(ctx, id); err != nil {
		return detail, err
	}
	if detail.Events, err = s.db.Events(ctx, id); err != nil {
		return detail, err
	}
	detail.Results, err = s.results(ctx, change)
	return detail, err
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

// List lists changes, newest first. To its filter, an approved change is an open one.
func (s *Service) List(ctx context.Context, actor service.Actor, filter store.ChangeFilter) ([]store.Change, error) {
	if err := actor.Require(store.Viewer); err != nil {
		return nil, err
	}
	changes, err := s.db.Changes(ctx, filter)
	for i := 0; i < len(changes) && err == nil; i++ {
		err = s.addApprovals(ctx, s.db.Reader, &changes[i])
	}
	return changes, err
}

// Deployments lists the last applied change of each spec on each cluster that pick accepts.
func (s *Service) Deployments(ctx context.Context, actor service.Actor, pick func(store.Change) bool) ([]store.Change, error) {
	if err := actor.Require(store.Viewer); err != nil {
		return nil, err
	}
	deployments, err := s.db.Deployments(ctx)
	return slices.DeleteFunc(deployments, func(c store.Change) bool { return !pick(c) }), err
}
