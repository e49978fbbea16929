package changes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/impact"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// factTimes say how long facts may take, and how long they last.
type factTimes struct {
	// read is the most that facts add to a plan. What is missing by then is unknown.
	read time.Duration
	// page is how long a reader of a change waits for new ones. The read goes on, for the next reader.
	page time.Duration
	// current is how long they are shown without reading again.
	current time.Duration
}

var defaultFactTimes = factTimes{read: 5 * time.Second, page: 2 * time.Second, current: 5 * time.Second}

// readFacts never fails, and makes no call for steps that need none.
func (s *Service) readFacts(ctx context.Context, name string, in impact.Input) *kafka.Facts {
	ctx, cancel := context.WithTimeout(ctx, s.factTimes.read)
	defer cancel()
	in.Facts = &kafka.Facts{}
	err := s.clusters.Use(name, func(client *cluster.Client) error {
		in.Facts = client.Facts(ctx, impact.DefaultsNeeded(in))
		defaults := in.Facts.Defaults
		in.Facts = client.Facts(ctx, impact.FactsNeeded(in))
		in.Facts.Defaults = defaults
		return nil
	})
	if err != nil {
		return nil
	}
	return in.Facts
}

// hasFacts reports whether a plan's consequences can change with the cluster.
func hasFacts(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Steps, func(step plan.Step) bool {
		return step.Writes() && (step.Kind == plan.KindTopic || step.Kind == plan.KindACL)
	})
}

// mostRereads is how many waiting changes have their facts read at once.
const mostRereads = 8

// rereads are the latest reads for waiting changes. Readers of one change share them.
type rereads struct {
	mu       sync.Mutex
	byChange map[int64]*reread
	running  sync.WaitGroup
}

type reread struct {
	done  chan struct{}
	began time.Time
	// The rest is set before done is closed.
	ended, at time.Time
	findings  kafka.Findings
	err       error
}

func (r *reread) hasEnded() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

var (
	errSlowFacts = errors.New("the cluster didn't answer in time")
	errBusyFacts = errors.New("too many other changes are being checked")
)

// refresh gives a waiting change the consequences that it has now, in memory only. If it can't, it says why, and the stored ones stay.
func (s *Service) refresh(ctx context.Context, change store.Change, p *plan.Plan) error {
	if !change.HasSpec() || !change.State.Pending() || !hasFacts(p) || time.Since(p.FactsAt) < s.factTimes.current {
		return nil
	}
	read := s.rereadOf(change, p)
	if read == nil {
		return errBusyFacts
	}
	// Only the first readers wait for a dead cluster.
	select {
	case <-read.done:
	case <-ctx.Done():
	case <-time.After(s.factTimes.page - time.Since(read.began)):
	}
	if !read.hasEnded() {
		return errSlowFacts
	}
	if read.err != nil {
		return read.err
	}
	now := read.findings
	if blocking := p.Findings.On(kafka.Consequence).Of(kafka.Error); len(blocking) > 0 {
		// They block the change for good, so they must stay to say why.
		now = slices.Concat(blocking, now.Of(kafka.Warning), now.Of(kafka.Note))
	}
	setConsequences(p, now, read.at)
	return nil
}

func setConsequences(p *plan.Plan, findings kafka.Findings, at time.Time) {
	p.Findings, p.FactsAt = slices.Concat(findings, p.Findings.NotOn(kafka.Consequence)).WorstFirst(), at
}

// rereadOf starts a read unless there is a current one. It is nil if too many are under way.
func (s *Service) rereadOf(change store.Change, p *plan.Plan) *reread {
	r := &s.rereads
	r.mu.Lock()
	defer r.mu.Unlock()
	underWay := 0
	for id, read := range r.byChange {
		if !read.hasEnded() {
			underWay++
		} else if time.Since(read.ended) >= s.factTimes.current {
			delete(r.byChange, id)
		}
	}
	if read := r.byChange[change.ID]; read != nil || underWay >= mostRereads || s.background.Err() != nil {
		return read
	}
	read := &reread{done: make(chan struct{}), began: time.Now()}
	if r.byChange == nil {
		r.byChange = map[int64]*reread{}
	}
	r.byChange[change.ID] = read
	in := impact.Input{Steps: p.Steps, Places: map[string]kafka.Position{}}
	for _, finding := range p.Findings.On(kafka.Consequence) {
		in.Places[finding.Subject] = cmp.Or(in.Places[finding.Subject], finding.Position)
	}
	r.running.Go(func() {
		defer close(read.done)
		read.findings, read.at, read.err = s.consequencesNow(s.background, change, in)
		read.ended = time.Now()
	})
	return read
}

// wait returns when the reads have ended, which they soon do once the service is stopped.
func (r *rereads) wait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running.Wait()
}

func (s *Service) consequencesNow(ctx context.Context, change store.Change, in impact.Input) (kafka.Findings, time.Time, error) {
	state, err := s.clusters.ReadWithin(ctx, change.Cluster, plan.ScopeOf(in.Steps), s.factTimes.current)
	if err != nil {
		return nil, time.Time{}, err
	}
	if state.ClusterID != change.ClusterID {
		return nil, time.Time{}, service.Errorf(service.Unavailable, "%s is now another cluster", change.Cluster)
	}
	streams, err := StreamsAround(ctx, s.db.Reader, state.ClusterID)
	if err != nil {
		return nil, time.Time{}, err
	}
	in.State, in.Streams, in.CutOver = s.clusters.WithSettings(change.Cluster, state), streams.Existing, streams.CutOver
	if in.Facts = s.readFacts(ctx, change.Cluster, in); in.Facts == nil || in.Facts.Late {
		return nil, time.Time{}, errSlowFacts
	}
	return s.consequences(ctx, change.Cluster, in), state.ReadAt, nil
}

// whyOutdated is what a reader is told of a refresh that failed.
func (s *Service) whyOutdated(ctx context.Context, err error) string {
	var known *service.Error
	switch {
	case err == nil:
		return ""
	case errors.As(err, &known):
		return known.Message
	case errors.Is(err, errSlowFacts), errors.Is(err, errBusyFacts):
		return err.Error()
	}
	s.log.WarnContext(ctx, "reading a change's consequences again", "error", err)
	return "the console couldn't read them"
}

// keepConsequences stores those found just before a change is written, since they tell what it did.
func (s *Service) keepConsequences(ctx context.Context, id int64, reviewed *plan.Plan, now Preview) error {
	if now.lateFacts || !hasFacts(reviewed) {
		return nil
	}
	setConsequences(reviewed, now.Plan.Findings.On(kafka.Consequence), now.Plan.FactsAt)
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.SetFindings(ctx, id, reviewed) })
}

// nameGroups puts into findings the names of the groups that a reader may know of.
func nameGroups(findings kafka.Findings, covered func(group string) bool) {
	for i, finding := range findings {
		findings[i] = finding.Naming(covered)
	}
}
