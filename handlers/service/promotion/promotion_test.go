package promotion_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/promotion"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/apply"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

func TestMain(m *testing.M) { kafkatest.Run(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type world struct {
	*promotion.Service
	tb       testing.TB
	ctx      context.Context //nolint:containedctx // It is the test's.
	db       *store.Store
	accounts *accounts.Service
	specs    *specs.Service
	changes  *changes.Service
	editor   service.Actor
}

func named(tb testing.TB, name string, properties map[string]string) config.Cluster {
	tb.Helper()
	return config.Cluster{Name: name, Settings: kafkatest.Settings(tb, properties)}
}

func fakeCluster(tb testing.TB) *embedded.Cluster {
	tb.Helper()
	fake := must(embedded.Start(1))
	tb.Cleanup(fake.Close)
	return fake
}

func newWorld(tb testing.TB, all ...config.Cluster) *world {
	tb.Helper()
	w, dir := &world{tb: tb, ctx: tb.Context()}, tb.TempDir()
	w.db = must(store.Open(w.ctx, dir))
	known := must(clusters.Open(w.ctx, w.db, must(secret.Open(dir)), config.Config{Clusters: all}))
	w.specs, w.accounts = specs.New(w.db, known.NamesFor), accounts.New(w.db, known.Names)
	w.changes = changes.New(w.db, w.specs, known, slog.New(slog.DiscardHandler), apply.DefaultPatience)
	w.Service = promotion.New(w.db, known, w.specs, w.changes)
	tb.Cleanup(func() {
		w.changes.Close(w.ctx)
		known.Close()
		w.check(w.db.Close())
	})
	w.editor = w.holder("editor", grants.Everything(grants.Editor))
	return w
}

// onStages has dev, a second name for it, stage, and prod, which needs an approval.
func onStages(t *testing.T) *world {
	t.Helper()
	dev, prod := fakeCluster(t).Properties(), named(t, "prod", fakeCluster(t).Properties())
	prod.Approvals = 1
	w := newWorld(t, named(t, "dev", dev), named(t, "dev-too", dev), named(t, "stage", fakeCluster(t).Properties()), prod)
	must(w.Objects(w.ctx, w.editor, promotion.Two{"dev", "dev-too"}, "topic", ""))
	return w
}

func (w *world) check(err error) {
	w.tb.Helper()
	if err != nil {
		w.tb.Fatal(err)
	}
}

func (w *world) holder(name string, held ...grants.Grant) (actor service.Actor) {
	w.check(w.db.Write(w.ctx, func(tx *store.Tx) (err error) {
		actor.Person, err = tx.AddPerson(w.ctx, name, "a hash")
		return err
	}))
	for _, grant := range held {
		w.check(w.accounts.AddGrant(w.ctx, service.Operator(), store.Holder{Person: name}, grant))
	}
	actor.Rights = must(w.db.Rights(w.ctx, actor.ID))
	return actor
}

func (w *world) save(name, text string) {
	must(w.specs.Save(w.ctx, w.editor, specs.Draft{Name: name, Text: text, Base: specs.AnyBase}))
}

func (w *world) carryOut(id int64) store.Change {
	w.tb.Helper()
	w.check(w.changes.Apply(w.ctx, w.editor, id, nil))
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if change := must(w.db.Change(w.ctx, id)); change.State == store.StateApplied {
			return change
		}
	}
	w.tb.Fatal(must(w.db.Events(w.ctx, id)))
	return store.Change{}
}

func (w *world) apply(name string, revision int, cluster string) store.Change {
	return w.carryOut(must(w.changes.Propose(w.ctx, w.editor, changes.Proposal{Spec: name, Revision: revision, Cluster: cluster, Reason: "Launch " + name})))
}

func (w *world) wantOffers(actor service.Actor, specID int64, want string) {
	w.tb.Helper()
	var got []string
	for _, p := range must(w.Offers(w.ctx, actor, specID)) {
		got = append(got, fmt.Sprintf("r%d %s>%s", p.Origin.Revision, p.From, p.To))
	}
	if strings.Join(got, ", ") != want {
		w.tb.Errorf("the offers are %q, want %q", got, want)
	}
}

func TestAPromotionProposesWhatIsAppliedAndNotTheLatest(t *testing.T) {
	w := onStages(t)
	w.save("shop", "topics: [{name: a}]")
	origin := w.apply("shop", 1, "stage")
	w.save("shop", "topics: [{name: a}, {name: untried}]")
	id := must(w.Promote(w.ctx, w.editor, "stage", changes.Proposal{Spec: "shop", Cluster: "prod"}))
	change := must(w.changes.Get(w.ctx, w.editor, id))
	if change.Revision != 1 || len(change.Plan.Steps) != 1 || change.Reason != "Launch shop" || change.State != store.StateOpen || change.NoApply == nil {
		t.Errorf("got %+v with %v", change.Change, change.Plan.Steps)
	}
	if offer := must(w.OfferOf(w.ctx, w.editor, origin)); offer == nil || offer.Waiting != id {
		t.Errorf("the origin offers %+v", offer)
	}
	w.apply("shop", 2, "stage")
	if from := must(w.Provenance(w.ctx, w.editor, change.Change)); from.Origin.ID != origin.ID || from.Now != 2 {
		t.Errorf("it comes from %+v", from)
	}
	if offer := must(w.OfferOf(w.ctx, w.editor, origin)); offer != nil {
		t.Errorf("a change that was overtaken offers %+v", offer)
	}
	onlyProd := w.holder("only-prod", grants.Grant{Role: grants.Approver, Cluster: "prod"})
	if from := must(w.Provenance(w.ctx, onlyProd, change.Change)); !from.Promoted || from.Origin.Cluster != "" || from.Now != 0 {
		t.Errorf("someone without a grant on stage learns %+v", from)
	}
	if from := must(w.Provenance(w.ctx, w.editor, origin)); from.Promoted {
		t.Errorf("a plain change comes from %+v", from)
	}
}

func TestWhatAPromotionRefuses(t *testing.T) {
	w := onStages(t)
	w.save("shop", "topics: [{name: a}]")
	w.apply("shop", 1, "dev")
	w.save("shop", "topics: [{name: a}, {name: b}]")
	w.apply("shop", 2, "dev")
	w.save("shop", "topics: []")
	onDev := w.holder("on-dev", grants.Everything(grants.Viewer), grants.Grant{Role: grants.Editor, Cluster: "dev"})
	for _, c := range []struct {
		actor    service.Actor
		from, to string
		revision int
		kind     service.Kind
		words    string
	}{
		{w.editor, "dev", "stage", 1, service.Conflict, "dev has revision 2 of shop now, not revision 1"},
		{w.editor, "dev", "stage", 3, service.Conflict, "not revision 3"},
		{w.editor, "stage", "prod", 2, service.Conflict, "no revision of shop has been applied on stage"},
		{w.editor, "dev", "dev-too", 2, service.Conflict, "one cluster"},
		{w.editor, "nowhere", "stage", 2, service.NotFound, "no cluster named"},
		{onDev, "dev", "stage", 2, service.Forbidden, "editor"},
	} {
		if _, err := w.Promote(w.ctx, c.actor, c.from, changes.Proposal{Spec: "shop", Revision: c.revision, Cluster: c.to}); !service.Is(err, c.kind) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s to %s, revision %d: %v", c.from, c.to, c.revision, err)
		}
	}
	if all := must(w.db.Changes(w.ctx, store.ChangeFilter{})); len(all) != 2 {
		t.Errorf("there are %d changes", len(all))
	}
}

func TestNextFollowsTheSpecAndElseTheConfiguration(t *testing.T) {
	w := onStages(t)
	w.save("plain", "topics: [{name: a}]")
	plain := w.apply("plain", 1, "dev").SpecID
	w.wantOffers(w.editor, plain, "r1 dev>stage")
	// Someone who may not propose to stage isn't led past it.
	w.wantOffers(w.holder("skipper", grants.Everything(grants.Viewer), grants.Grant{Role: grants.Editor, Cluster: "prod"}), plain, "")
	w.apply("plain", 1, "stage")
	w.wantOffers(w.editor, plain, "r1 stage>prod")

	w.save("listed", "clusters: [stage, dev]\ntopics: [{name: b}]")
	listed := w.apply("listed", 1, "stage").SpecID
	w.wantOffers(w.editor, listed, "r1 stage>dev")
	w.save("listed", "clusters: [stage, dev]\ntopics: [{name: b, others: {retention.ms: 5}}]")
	w.apply("listed", 2, "dev")
	w.wantOffers(w.editor, listed, "")
	if p := must(w.Check(w.ctx, w.editor, "stage", changes.Proposal{Spec: "listed", Cluster: "dev"})); !p.Backwards() {
		t.Errorf("%+v is no step backwards", p)
	}
	w.apply("listed", 2, "stage")
	w.apply("listed", 1, "stage")
	w.wantOffers(w.editor, listed, "r1 stage>dev")
}

func TestSpecsSideBySide(t *testing.T) {
	w := onStages(t)
	for name, list := range map[string]string{"ahead": "", "level": "", "new": "", "only-dev": "clusters: [dev]\n"} {
		w.save(name, list+"topics: [{name: "+name+"}]")
		w.apply(name, 1, "dev")
	}
	w.save("draft", "topics: []")
	w.save("elsewhere", "clusters: [prod]\ntopics: []")
	w.apply("level", 1, "stage")
	w.apply("ahead", 1, "stage")
	w.save("ahead", "topics: [{name: ahead, partitions: 2}]")
	w.apply("ahead", 2, "dev")
	describe := func(actor service.Actor, text string) (lines string) {
		for _, pair := range must(w.Specs(w.ctx, actor, promotion.Two{"stage", "dev"}, text)) {
			if lines += fmt.Sprint(pair.Latest.Spec, pair.Leads); pair.Offer != nil {
				lines += fmt.Sprint("r", pair.Offer.Origin.Revision, ">", pair.Offer.To)
			}
			lines += " "
		}
		return lines
	}
	if got := describe(w.editor, ""); got != "ahead[behind ahead]r2>stage draft[never never] level[same same] new[never applied]r1>stage only-dev[out-of-scope applied] " {
		t.Errorf("got %s", got)
	}
	if got := describe(w.holder("viewer", grants.Everything(grants.Viewer)), "AHE"); got != "ahead[behind ahead] " {
		t.Errorf("a viewer finds %s", got)
	}
	if got := describe(w.holder("team", grants.Grant{Role: grants.Editor, Prefix: "team."}), ""); got != "" {
		t.Errorf("a team finds %s", got)
	}
}

func TestARevisionThatChangesNothingOnTheFirstClusterCanBePromoted(t *testing.T) {
	w := onStages(t)
	w.save("shop", "topics: [{name: a}]")
	w.apply("shop", 1, "stage")
	w.save("shop", "topics: [{name: a}, {name: b, clusters: [prod]}]")
	recorded := w.apply("shop", 2, "stage")
	w.wantOffers(w.editor, recorded.SpecID, "r2 stage>prod")
	id := must(w.Promote(w.ctx, w.editor, "stage", changes.Proposal{Spec: "shop", Revision: 2, Cluster: "prod"}))
	if promoted := must(w.db.Change(w.ctx, id)); recorded.Steps != 0 || promoted.Steps != 2 {
		t.Errorf("%d steps were applied, and %d are proposed", recorded.Steps, promoted.Steps)
	}
}

func TestANameThatTurnsOutToBeTheSameClusterIsRefused(t *testing.T) {
	dev := fakeCluster(t).Properties()
	w := newWorld(t, named(t, "dev", dev), named(t, "dev-too", dev))
	w.save("shop", "topics: [{name: a}]")
	w.apply("shop", 1, "dev")
	if _, err := w.Promote(w.ctx, w.editor, "dev", changes.Proposal{Spec: "shop", Cluster: "dev-too"}); !service.Is(err, service.Conflict) {
		t.Errorf("got %v", err)
	}
	if last := must(w.db.Entries(w.ctx, store.AuditFilter{Limit: 1}))[0]; last.Outcome != store.OutcomeRefused || last.ChangeID != 0 {
		t.Errorf("the audit log has %+v", last)
	}
}
