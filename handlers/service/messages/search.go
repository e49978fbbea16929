package messages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
	"kastellan/kafka/usertext"
)

// The bounds of a search that names none, and the highest that it may name.
var (
	DefaultBounds = records.Bounds{Records: 10_000_000, Bytes: 2_000_000_000, Time: 30 * time.Second, Hits: 100}
	MostBounds    = records.Bounds{Records: 1_000_000_000, Bytes: 100_000_000_000, Time: 5 * time.Minute, Hits: 500}
)

var keepInSearch = records.Keep{Payload: 4 << 20, Headers: 1000, HeaderBytes: 1 << 20}

const (
	// These many searches run at a time on one cluster, and for one person.
	mostRunning, mostRunningEach = 4, 2
	// These many are kept with their hits.
	mostSearchesEach, mostSearches = 4, 32
	// Once a search's hits weigh mostKept, the next are kept brief.
	mostKept = 8 << 20
	// briefly is how long beginning or cancelling a search waits for its end.
	briefly = time.Second
)

// Ending is why a search has ended: a records.Stop, or one of these.
type Ending string

// The endings that aren't a bound or the range's end.
const (
	Cancelled Ending = "cancelled"
	Abandoned Ending = "abandoned"
	Failed    Ending = "failed"
)

// SearchRequest is a search as a person asks for it. A bound of zero is the default.
type SearchRequest struct {
	Query
	Wanted message.Wanted
	Bounds records.Bounds
}

// Search is how a search stands.
type Search struct {
	ID string
	SearchRequest
	Backward bool
	records.Progress
	// Found are the hits, in the order in which they were found.
	Found []message.Message
	// Undecoded counts the keys and values that were searched only as bytes.
	Undecoded int
	// Earlier counts the records of the searches that this one continues.
	Earlier int64
	Took    time.Duration
	// Ending is empty while it runs. Problem says why it has failed.
	Ending  Ending
	Problem string
}

// CanContinue reports whether some of the range is left.
func (s Search) CanContinue() bool {
	return s.Ending != "" && s.Ending != Ending(records.Exhausted) && s.Cursor != ""
}

type search struct {
	*lease
	began time.Time
	done  chan struct{}
	// stoppedBy is set by the first stop.
	stoppedBy Ending
	shown     Search
}

// BeginSearch starts a search, which belongs to the actor. It waits a moment, in which a short one ends.
func (s *Service) BeginSearch(ctx context.Context, actor service.Actor, at Place, request SearchRequest) (Search, error) {
	if err := s.authorize(ctx, actor, actionSearch, at); err != nil {
		return Search{}, err
	}
	return s.begin(ctx, actor, at, request, 0)
}

// ContinueSearch starts a search of what one has left, with the same bounds.
func (s *Service) ContinueSearch(ctx context.Context, actor service.Actor, at Place, id string) (Search, error) {
	earlier, err := s.Search(ctx, actor, at, id)
	if err != nil {
		return Search{}, err
	}
	if !earlier.CanContinue() {
		return Search{}, service.Errorf(service.Invalid, "the search is still running, or has nothing left to go on with")
	}
	request := earlier.SearchRequest
	request.Query = request.Continued(string(earlier.Cursor))
	return s.begin(ctx, actor, at, request, earlier.Earlier+earlier.Records)
}

func (s *Service) begin(ctx context.Context, actor service.Actor, at Place, request SearchRequest, earlier int64) (Search, error) {
	wanted, formats, err := request.parse()
	if err := cmp.Or(err, request.settle()); err != nil {
		return Search{}, err
	}
	matcher, err := message.NewMatcher(request.Wanted, formats, s.schemasFor(ctx, at.Cluster))
	if err != nil {
		return Search{}, service.BadField("text", "%v", err)
	}
	// A mistake comes back with the form, not as a search that has failed.
	if err := s.inTurn(ctx, at, func() error {
		return s.useTopic(ctx, at, func(topic *records.Topic) error { return topic.Check(wanted) })
	}); err != nil {
		return Search{}, err
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	one := &search{began: time.Now(), done: make(chan struct{})}
	one.lease = newLease(actor, at, func(why Ending) {
		one.stoppedBy = cmp.Or(one.stoppedBy, why)
		cancel()
	})
	one.shown = Search{ID: one.id, SearchRequest: request, Backward: wanted.From.Backward(), Earlier: earlier}
	if err = s.admitSearch(one); err == nil {
		err = s.audit(ctx, at.entry(actor, actionSearch, request.inWords(at, wanted)))
	}
	if err != nil {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.searches, one.id)
		return Search{}, err
	}
	decoder := s.decoderFor(ctx, actor, at, formats, true)
	s.running.Go(func() {
		defer cancel()
		s.run(life, one, records.Search{Range: wanted, Bounds: request.Bounds, Keep: keepInSearch, Match: matcher.Match}, matcher, decoder)
	})
	return s.afterAMoment(ctx, one), nil
}

// settle checks what the query doesn't, and fills in the bounds.
func (r *SearchRequest) settle() error {
	if !slices.Contains([]message.Part{"", message.InKey, message.InValue, message.InHeaders}, r.Wanted.In) {
		return service.BadField("in", "a search looks in the key, the value or the headers, not in %s", usertext.Quote(string(r.Wanted.In)))
	}
	b, most := &r.Bounds, MostBounds
	b.Records, b.Bytes = cmp.Or(b.Records, DefaultBounds.Records), cmp.Or(b.Bytes, DefaultBounds.Bytes)
	b.Time, b.Hits = cmp.Or(b.Time, DefaultBounds.Time), cmp.Or(b.Hits, DefaultBounds.Hits)
	switch {
	case b.Records < 0 || b.Records > most.Records:
		return service.BadField("records", "a search reads 1 to %s", usertext.Count(int(most.Records), "record"))
	case b.Bytes < 0 || b.Bytes > most.Bytes:
		return service.BadField("megabytes", "a search reads at most %s MB", usertext.Number(int(most.Bytes/1e6)))
	case b.Time < 0 || b.Time > most.Time:
		return service.BadField("seconds", "a search takes 1 to %.0f seconds", most.Time.Seconds())
	case b.Hits < 0 || b.Hits > most.Hits:
		return service.BadField("hits", "a search finds 1 to %d hits", most.Hits)
	}
	return nil
}

func (r *SearchRequest) inWords(at Place, wanted records.Range) string {
	where, what := "", "a text"
	if r.Wanted.In != "" {
		where = "each record's " + string(r.Wanted.In) + " in "
	}
	if r.Wanted.Regexp {
		what = "a regular expression"
	}
	return fmt.Sprintf("searched %s%s for %s, %s, up to %s and %s", where, at.Topic, what, inWords(wanted),
		usertext.Count(int(r.Bounds.Records), "record"), usertext.Count(r.Bounds.Hits, "hit"))
}

func (s *Service) admitSearch(one *search) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var own, there int
	for _, other := range s.searches {
		if other.shown.Ending == "" && other.owner.ID == one.owner.ID {
			own++
		}
		if other.shown.Ending == "" && other.at.Cluster == one.at.Cluster {
			there++
		}
	}
	switch {
	case own >= mostRunningEach:
		return service.Errorf(service.TooMany, "you have %d searches running; cancel one, or wait for its end", own)
	case there >= mostRunning:
		return service.Errorf(service.TooMany, "%d searches are running on %s; try again when one has ended", there, one.at.Cluster)
	case !admit(s.searches, one, mostSearchesEach, mostSearches, s.pace.Abandoned):
		return service.Errorf(service.TooMany, "the console holds the results of %d searches already; try again later", mostSearches)
	}
	return nil
}

func (s *Service) run(ctx context.Context, one *search, wanted records.Search, matcher *message.Matcher, decoder *message.Decoder) {
	defer close(one.done)
	kept := 0
	wanted.Report = func(progress records.Progress, hit *kafka.Record) {
		var found []message.Message
		if hit != nil {
			decoded := decoder.Decode(hit)
			if kept += decoded.Weight(); kept > mostKept {
				decoded = decoded.Brief()
			}
			found = append(found, decoded)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		one.shown.Progress, one.shown.Found, one.shown.Undecoded = progress, append(one.shown.Found, found...), matcher.Undecoded()
	}
	var progress records.Progress
	err := s.useTopic(ctx, one.at, func(topic *records.Topic) (err error) {
		progress, err = topic.Search(ctx, wanted)
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	shown := &one.shown
	shown.Progress, shown.Undecoded, shown.Took, shown.Ending = progress, matcher.Undecoded(), time.Since(one.began), Ending(progress.Stop)
	if progress.Stop == "" || progress.Stop == records.Interrupted {
		shown.Ending = cmp.Or(one.stoppedBy, Failed)
	}
	if err != nil && ctx.Err() == nil {
		shown.Ending, shown.Problem = Failed, service.AsError(err).Message
	}
}

func (s *Service) afterAMoment(ctx context.Context, one *search) Search {
	select {
	case <-one.done:
	case <-ctx.Done():
	case <-time.After(briefly):
	}
	return s.standing(one)
}

func (s *Service) standing(one *search) Search {
	s.mu.Lock()
	defer s.mu.Unlock()
	shown := one.shown
	if shown.Found = slices.Clone(shown.Found); shown.Ending == "" {
		shown.Took = time.Since(one.began)
	}
	return shown
}

// Search says how one of the actor's searches stands. One that nobody asks about stops.
func (s *Service) Search(ctx context.Context, actor service.Actor, at Place, id string) (Search, error) {
	one, err := visit(ctx, s, s.searches, actor, actionSearch, at, id)
	if err != nil {
		return Search{}, err
	}
	return s.standing(one), nil
}

// CancelSearch stops a search, which keeps its hits and can be continued.
func (s *Service) CancelSearch(ctx context.Context, actor service.Actor, at Place, id string) (Search, error) {
	one, err := visit(ctx, s, s.searches, actor, actionSearch, at, id)
	if err != nil {
		return Search{}, err
	}
	s.mu.Lock()
	one.stop(Cancelled)
	s.mu.Unlock()
	return s.afterAMoment(ctx, one), nil
}
