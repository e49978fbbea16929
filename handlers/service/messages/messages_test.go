package messages

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/audit"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/message"
	"kastellan/kafka/serde"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

var orders = Place{"prod", "orders"}

// world has the topic orders, with one record.
type world struct {
	*Service
	t        *testing.T
	accounts *accounts.Service
	fake     *embedded.Cluster
	registry *embedded.Registry
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWorld(t *testing.T, pace Pace) *world {
	t.Helper()
	t.Parallel()
	dir, w := t.TempDir(), &world{t: t, fake: must(embedded.Start(1)), registry: embedded.StartRegistry()}
	db := must(store.Open(t.Context(), dir))
	prod := config.Cluster{Name: "prod", Settings: kafkatest.Settings(t, w.fake.Properties()), Registry: w.registry.Settings()}
	known := must(clusters.Open(t.Context(), db, must(secret.Open(dir)), config.Config{Clusters: []config.Cluster{prod}}))
	w.Service, w.accounts = New(db, known, slog.New(slog.NewTextHandler(t.Output(), nil)), pace), accounts.New(db, known.Names)
	w.running.Go(func() { w.Run(t.Context()) })
	t.Cleanup(func() {
		w.Close()
		known.Close()
		w.fake.Close()
		w.registry.Close()
		w.check(db.Close())
	})
	w.check(w.fake.CreateTopic("orders", 1, nil))
	w.write([]byte("first"))
	return w
}

func quick() Pace {
	pace := DefaultPace
	pace.Sweep = 20 * time.Millisecond
	return pace
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) write(values ...[]byte) {
	producer := must(w.fake.Producer())
	defer producer.Close()
	for _, value := range values {
		w.check(producer.Produce(w.t.Context(), embedded.Record{Topic: "orders", Value: value}))
	}
}

func (w *world) person(name string) service.Actor {
	ctx := w.t.Context()
	must(w.accounts.Add(ctx, service.Operator(), accounts.NewPerson{Name: name, Grant: grants.Grant{Role: grants.Viewer, Messages: true, Produce: true}}, "correct horse"))
	return must(w.accounts.ByToken(ctx, must(w.accounts.CreateToken(ctx, service.Operator(), accounts.NewToken{Person: name})), "127.0.0.1"))
}

// stallFetches leaves each fetch unanswered until the function is called.
func (w *world) stallFetches() (resume func()) {
	var resumed atomic.Bool
	w.fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		w.fake.KeepControl()
		return nil, nil, !resumed.Load()
	})
	return func() { resumed.Store(true) }
}

func (w *world) begin(actor service.Actor) (Search, error) {
	return w.BeginSearch(w.t.Context(), actor, orders, SearchRequest{Wanted: message.Wanted{Text: "first"}})
}

func (w *world) held(id string) *search {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.searches[id]
}

func (w *world) await(one *search) Search {
	w.t.Helper()
	select {
	case <-one.done:
	case <-time.After(25 * time.Second):
		w.t.Fatal("the search goes on")
	}
	return w.standing(one)
}

func (w *world) outcomes() (outcomes []string) {
	for _, entry := range must(audit.New(w.db).Search(w.t.Context(), service.Operator(), audit.Query{Action: actionProduce}, 100)).Entries {
		outcomes = append(outcomes, entry.Outcome)
	}
	return outcomes
}

func TestASearchIsCancelledAndContinued(t *testing.T) {
	w := newWorld(t, quick())
	ann, resume := w.person("ann"), w.stallFetches()
	first, second := must(w.begin(ann)), must(w.begin(ann))
	if _, err := w.begin(ann); !service.Is(err, service.TooMany) || first.Ending != "" || second.Total != 1 {
		t.Errorf("a third search: %v, beside %+v", err, second)
	}
	must(w.CancelSearch(t.Context(), ann, orders, first.ID))
	if ended := w.await(w.held(first.ID)); ended.Ending != Cancelled || !ended.CanContinue() {
		t.Fatalf("got %+v", ended)
	}
	resume()
	if ended := w.await(w.held(must(w.ContinueSearch(t.Context(), ann, orders, first.ID)).ID)); ended.Ending != "end" || len(ended.Found) != 1 {
		t.Errorf("then got %+v", ended)
	}
}

func TestSearchesAndTailsEndWithTheSessionOrTheRight(t *testing.T) {
	w := newWorld(t, quick())
	ctx := t.Context()
	endings := map[string]func(service.Actor) error{
		"leaves": func(actor service.Actor) error { return w.accounts.Logout(ctx, actor) },
		"loses": func(actor service.Actor) error {
			held := must(w.db.Grants(ctx))
			grant := held[slices.IndexFunc(held, func(g store.Grant) bool { return g.Person == actor.Name })]
			return w.db.Write(ctx, func(tx *store.Tx) error {
				return errors.Join(tx.DeleteGrant(ctx, grant.ID), tx.AddGrant(ctx, grant.Holder, grants.Everything(grants.Approver)))
			})
		},
	}
	for name, end := range endings {
		actor := w.person(name)
		tail, resume := must(w.BeginTail(ctx, actor, orders, Query{})), w.stallFetches()
		running := w.held(must(w.begin(actor)).ID)
		w.check(end(actor))
		if ended := w.await(running); ended.Ending != Abandoned {
			t.Errorf("%s: got %+v", name, ended)
		}
		resume()
		sweep(ctx, w.Service, w.tails)
		// The actor still has the rights that their request came in with.
		_, searchErr := w.Search(ctx, actor, orders, running.id)
		if _, err := w.Tail(ctx, actor, orders, tail, true); !service.Is(err, service.NotFound) || !service.Is(searchErr, service.NotFound) {
			t.Errorf("%s: the tail answers %v, and the search %v", name, err, searchErr)
		}
	}
}

func TestASearchThatNobodyLooksAtStops(t *testing.T) {
	pace := quick()
	pace.Abandoned = 100 * time.Millisecond
	w := newWorld(t, pace)
	w.stallFetches()
	if ended := w.await(w.held(must(w.begin(w.person("ann"))).ID)); ended.Ending != Abandoned {
		t.Errorf("got %+v", ended)
	}
}

func TestReadsAndTailsAreLimitedAndHoldUpNoAdminCall(t *testing.T) {
	pace := quick()
	pace.Turn = 50 * time.Millisecond
	w := newWorld(t, pace)
	ann := w.person("ann")
	oldest := must(w.BeginTail(t.Context(), ann, orders, Query{}))
	for range mostTailsEach {
		must(w.BeginTail(t.Context(), ann, orders, Query{}))
	}
	if _, err := w.Tail(t.Context(), ann, orders, oldest, false); !service.Is(err, service.NotFound) {
		t.Errorf("the oldest tail answers %v", err)
	}
	w.stallFetches()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	errs := make(chan error, mostReads+1)
	for range mostReads + 1 {
		w.running.Go(func() {
			_, err := w.Read(ctx, ann, orders, Query{}, 1)
			errs <- err
		})
	}
	if err := <-errs; !service.Is(err, service.TooMany) {
		t.Errorf("the read too many got %v", err)
	}
	if _, err := w.clusters.Read(ctx, "prod", kafka.Scope{Topics: []string{"orders"}}); err != nil || len(errs) > 0 {
		t.Errorf("an admin call got %v, with %d reads ended", err, len(errs))
	}
}

func TestASlowRegistryIsWaitedForOnce(t *testing.T) {
	pace := quick()
	pace.Registry = time.Second
	w := newWorld(t, pace)
	ann := w.person("ann")
	known := must(w.registry.Add("orders-value", kafka.Schema{Type: kafka.Avro, Text: `"string"`}))
	w.write([]byte{0, 0, 0, 0, byte(known.ID), 2, 'a'})
	must(w.Read(t.Context(), ann, orders, Query{}, 50))
	for id := range byte(20) {
		w.write([]byte{0, 0, 0, 1, id, 2, 'a'})
	}
	var asked atomic.Int32
	w.registry.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		asked.Add(1)
		<-r.Context().Done()
		return true
	})
	for range 2 {
		read := must(w.Read(t.Context(), ann, orders, Query{}, 50)).Messages
		if !strings.Contains(read[0].Value.Problem, "doesn't answer in time") || read[20].Value.Format != serde.Registry || read[21].Value.Text != "first" {
			t.Errorf("got %+v and %+v", read[0].Value, read[20].Value)
		}
	}
	if asked.Load() > 1 {
		t.Errorf("the registry was asked %d times", asked.Load())
	}
}

func TestARecordInDoubtIsNeverSentAgain(t *testing.T) {
	w := newWorld(t, quick())
	ann := w.person("ann")
	var sent atomic.Int32
	w.fake.ControlKey(int16(kmsg.Produce), func(raw kmsg.Request) (kmsg.Response, error, bool) {
		if w.fake.KeepControl(); sent.Add(1) == 1 {
			return nil, errors.New("the connection breaks"), true
		}
		response := raw.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: "orders", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.NotEnoughReplicasAfterAppend.Code}}}}
		return response, nil, true
	})
	for _, token := range []string{"cut off", "after append"} {
		for _, kind := range []service.Kind{service.Unavailable, service.Conflict} {
			if _, err := w.Produce(t.Context(), ann, orders, Order{Token: token}); !service.Is(err, kind) || !strings.Contains(fmt.Sprint(err), "can't tell whether") {
				t.Errorf("%s: got %v", token, err)
			}
		}
	}
	// The console ends between its journal and the answer.
	crashed := &journal{db: w.db, at: orders, row: store.TestRecord{PersonID: ann.ID, Token: "crash", Entry: orders.entry(ann, actionProduce, "")}}
	w.check(errors.Join(crashed.Starting(t.Context(), 0), w.Recover(t.Context()), w.Recover(t.Context())))
	if got := w.outcomes(); sent.Load() != 2 || !slices.Equal(got, []string{"in-doubt", "refused", "in-doubt", "refused", "in-doubt"}) {
		t.Errorf("sent %d times, and audited %v", sent.Load(), got)
	}
}

func TestTimesAreReadAsPeopleWriteThem(t *testing.T) {
	now := time.Date(2026, 3, 1, 14, 45, 0, 0, time.UTC)
	for _, text := range []string{"2026-03-01 14:30", "2026-03-01 14:30:00.000 UTC", "2026-03-01T15:30:00+01:00", "1772375400000", "15m ago", "-15m"} {
		if got, err := parseTime(text, now); err != nil || !got.Equal(now.Add(-15*time.Minute)) {
			t.Errorf("%s is %v, %v", text, got, err)
		}
	}
	// Seconds since 1970 would pass for a time in its first month.
	if _, err := parseTime("1772375400", now); err == nil {
		t.Error("seconds are taken for milliseconds")
	}
}

func FuzzQuery(f *testing.F) {
	f.Add("time", "15m ago", "0,3-5")
	f.Fuzz(func(t *testing.T, from, at, partitions string) {
		r, _, err := Query{From: from, At: at, Partitions: partitions}.parse()
		if err != nil && !service.Is(err, service.Invalid) || err == nil && (len(r.Partitions) > service.MostPartitions || r.Offset < 0 || r.From == "") {
			t.Errorf("got %+v, %v", r, err)
		}
	})
}
