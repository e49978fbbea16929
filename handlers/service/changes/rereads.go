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
	"kastellan/kafka/impact"
	"kastellan/kafka/plan"
	"kastellan/store"
)

const (
	// mostRereads is how many waiting changes have their facts read at once.
	mostRereads = 8
	// rereadKept is how long a read stands in for one that is slow or fails.
	rereadKept = 10 * time.Minute
)

// rereads are the latest reads for waiting changes. Readers of one change share them.
type rereads struct {
	mu       sync.Mutex
	byChange map[int64]*reread
	running  sync.WaitGroup
}

type reread struct {
	done  chan struct{}
	began time.Time
	// earlier is what the last read that succeeded found, if there was one.
	earlier      *foreseen
	afterFailure bool
	// The rest is set before done is closed.
	ended time.Time
	found *foreseen
	err   error
}

// foreseen are consequences, and when their facts were read.
type foreseen struct {
	findings kafka.Findings
	at       time.Time
	// breaches are of the present policies.
	breaches kafka.Findings
}

// showIn takes nil.
func (f *foreseen) showIn(p *plan.Plan) {
	if f == nil {
		return
	}
	findings := f.findings
	if blocking := p.Findings.On(kafka.Consequence).Of(kafka.Error); len(blocking) > 0 {
		// They block the change for good, so they must stay to say why.
		findings = slices.Concat(blocking, findings.Of(kafka.Warning), findings.Of(kafka.Note))
	}
	setConsequences(p, findings, f.at)
	showLaterBreaches(p, f.breaches)
}

// lasts is how long a read that has ended is current. That of a large plan is dear, so it is under way for a tenth of the time at most.
func (r *reread) lasts(least time.Duration, steps int) time.Duration {
	if r.err != nil || steps < largePlan {
		return least
	}
	return max(least, min(9*r.ended.Sub(r.began), time.Minute))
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

// factAge is which consequences a reader wants of a waiting change.
type factAge int

const (
	asStored factAge = iota
	// asLastRead has them read again for the next reader.
	asLastRead
	afresh
)

// refresh gives a waiting change the consequences that it has now, in memory only. If it can't, it says why, and gives the last that are known.
func (s *Service) refresh(ctx context.Context, change store.Change, p *plan.Plan, wanted factAge) error {
	if wanted == afresh && change.Request.AboutCredential() && change.State.Pending() && !change.Blocked {
		s.refreshCredential(ctx, change, p)
		return nil
	}
	if wanted == asStored || !change.HasSpec() || !change.State.Pending() || !hasFacts(p) || time.Since(p.FactsAt) < s.factTimes.current {
		return nil
	}
	read := s.rereadOf(change, p)
	if read == nil {
		return errBusyFacts
	}
	if wanted == asLastRead && len(p.Steps) >= largePlan && read.earlier != nil && !read.hasEnded() && !read.afterFailure {
		read.earlier.showIn(p)
		return nil
	}
	// Only the first readers wait for a dead cluster.
	select {
	case <-read.done:
	case <-ctx.Done():
	case <-time.After(s.factTimes.page - time.Since(read.began)):
	}
	if !read.hasEnded() {
		read.earlier.showIn(p)
		return errSlowFacts
	}
	cmp.Or(read.found, read.earlier).showIn(p)
	return read.err
}

// refreshCredential is for the findings on what the login may do, which ACLs change without making the change stale.
func (s *Service) refreshCredential(ctx context.Context, change store.Change, p *plan.Plan) {
	ctx, cancel := context.WithTimeout(ctx, s.factTimes.page)
	defer cancel()
	now, moved, err := s.replan(ctx, change, p)
	if err != nil && ctx.Err() != nil {
		err = errSlowFacts
	}
	if err != nil {
		p.Findings.Add(kafka.Note, kafka.Position{}, "these findings are from the proposal, and couldn't be checked again: %s", s.whyOutdated(ctx, err))
	} else if len(moved) == 0 {
		p.Findings = now.Findings
	}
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
		} else if time.Since(read.ended) >= rereadKept {
			delete(r.byChange, id)
		}
	}
	last := r.byChange[change.ID]
	if last != nil && (!last.hasEnded() || time.Since(last.ended) < last.lasts(s.factTimes.current, len(p.Steps))) {
		return last
	}
	if underWay >= mostRereads || s.background.Err() != nil {
		return nil
	}
	read := &reread{done: make(chan struct{}), began: time.Now()}
	if last != nil {
		read.earlier, read.afterFailure = cmp.Or(last.found, last.earlier), last.err != nil
	}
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
		read.found, read.err = s.consequencesNow(s.background, change, in)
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

func (s *Service) consequencesNow(ctx context.Context, change store.Change, in impact.Input) (*foreseen, error) {
	state, err := s.clusters.ReadWithin(ctx, change.Cluster, plan.ScopeOf(in.Steps), s.factTimes.current)
	if err != nil {
		return nil, err
	}
	if state.ClusterID != change.ClusterID {
		return nil, service.Errorf(service.Unavailable, "%s is now another cluster", change.Cluster)
	}
	streams, err := StreamsAround(ctx, s.db.Reader, state.ClusterID)
	if err != nil {
		return nil, err
	}
	in.State, in.Streams, in.CutOver = s.clusters.WithSettings(change.Cluster, state), streams.Existing, streams.CutOver
	if in.Facts = s.readFacts(ctx, change.Cluster, in); in.Facts == nil || in.Facts.Late {
		return nil, errSlowFacts
	}
	breaches, err := s.breachesNow(ctx, change, in.Steps, state)
	if err != nil {
		return nil, err
	}
	return &foreseen{s.consequences(ctx, change.Cluster, in), state.ReadAt, breaches}, nil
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
