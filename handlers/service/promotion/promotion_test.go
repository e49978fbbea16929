package promotion_test

import (
	"fmt"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/promotion"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
	"kastellan/store/config"
)

func TestMain(m *testing.M) { kafkatest.Run(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type world struct {
	*servicetest.World
	*promotion.Service
}

func newWorld(tb testing.TB, all ...config.Cluster) *world {
	tb.Helper()
	w := servicetest.New(tb, tb.TempDir(), config.Config{Clusters: all})
	return &world{w, promotion.New(w.DB, w.Clusters, w.Specs, w.Changes)}
}

// onStages has dev, a second name for it, stage, and prod, which needs an approval.
func onStages(t *testing.T) *world {
	t.Helper()
	dev, prod := servicetest.Fake(t).Properties(), servicetest.Cluster(t, "prod", servicetest.Fake(t).Properties())
	prod.Approvals = 1
	w := newWorld(t, servicetest.Cluster(t, "dev", dev), servicetest.Cluster(t, "dev-too", dev), servicetest.Cluster(t, "stage", servicetest.Fake(t).Properties()), prod)
	must(w.Objects(w.Ctx, w.Editor, promotion.Two{"dev", "dev-too"}, "topic", ""))
	return w
}

func (w *world) carryOut(id int64) store.Change {
	w.TB.Helper()
	return w.Ends(id, store.StateApplied).Change
}

func (w *world) apply(name string, revision int, cluster string) store.Change {
	return w.carryOut(must(w.Changes.Propose(w.Ctx, w.Editor, changes.Proposal{Spec: name, Revision: revision, Cluster: cluster, Reason: "Launch " + name})))
}

func (w *world) wantOffers(actor service.Actor, specID int64, want string) {
	w.TB.Helper()
	var got []string
	for _, p := range must(w.Offers(w.Ctx, actor, specID)) {
		got = append(got, fmt.Sprintf("r%d %s>%s", p.Origin.Revision, p.From, p.To))
	}
	if strings.Join(got, ", ") != want {
		w.TB.Errorf("the offers are %q, want %q", got, want)
	}
}

func TestAPromotionProposesWhatIsAppliedAndNotTheLatest(t *testing.T) {
	w := onStages(t)
	w.Save("shop", "topics: [{name: a}]")
	origin := w.apply("shop", 1, "stage")
	w.Save("shop", "topics: [{name: a}, {name: untried}]")
	id := must(w.Promote(w.Ctx, w.Editor, "stage", changes.Proposal{Spec: "shop", Cluster: "prod"}))
	change := must(w.Changes.Get(w.Ctx, w.Editor, id))
	if change.Revision != 1 || len(change.Plan.Steps) != 1 || change.Reason != "Launch shop" || change.State != store.StateOpen || change.NoApply == nil {
		t.Errorf("got %+v with %v", change.Change, change.Plan.Steps)
	}
	if offer := must(w.OfferOf(w.Ctx, w.Editor, origin)); offer == nil || offer.Waiting != id {
		t.Errorf("the origin offers %+v", offer)
	}
	w.apply("shop", 2, "stage")
	if from := must(w.Provenance(w.Ctx, w.Editor, change.Change)); from.Origin.ID != origin.ID || from.Now != 2 {
		t.Errorf("it comes from %+v", from)
	}
	if offer := must(w.OfferOf(w.Ctx, w.Editor, origin)); offer != nil {
		t.Errorf("a change that was overtaken offers %+v", offer)
	}
	onlyProd := w.Holder("only-prod", grants.Grant{Role: grants.Approver, Cluster: "prod"})
	if from := must(w.Provenance(w.Ctx, onlyProd, change.Change)); !from.Promoted || from.Origin.Cluster != "" || from.Now != 0 {
		t.Errorf("someone without a grant on stage learns %+v", from)
	}
	if from := must(w.Provenance(w.Ctx, w.Editor, origin)); from.Promoted {
		t.Errorf("a plain change comes from %+v", from)
	}
}

func TestWhatAPromotionRefuses(t *testing.T) {
	w := onStages(t)
	w.Save("shop", "topics: [{name: a}]")
	w.apply("shop", 1, "dev")
	w.Save("shop", "topics: [{name: a}, {name: b}]")
	w.apply("shop", 2, "dev")
	w.Save("shop", "topics: []")
	onDev := w.Holder("on-dev", grants.Everything(grants.Viewer), grants.Grant{Role: grants.Editor, Cluster: "dev"})
	for _, c := range []struct {
		actor    service.Actor
		from, to string
		revision int
		kind     service.Kind
		words    string
	}{
		{w.Editor, "dev", "stage", 1, service.Conflict, "dev has revision 2 of shop now, not revision 1"},
		{w.Editor, "dev", "stage", 3, service.Conflict, "not revision 3"},
		{w.Editor, "stage", "prod", 2, service.Conflict, "no revision of shop has been applied on stage"},
		{w.Editor, "dev", "dev-too", 2, service.Conflict, "one cluster"},
		{w.Editor, "nowhere", "stage", 2, service.NotFound, "no cluster named"},
		{onDev, "dev", "stage", 2, service.Forbidden, "editor"},
	} {
		if _, err := w.Promote(w.Ctx, c.actor, c.from, changes.Proposal{Spec: "shop", Revision: c.revision, Cluster: c.to}); !service.Is(err, c.kind) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s to %s, revision %d: %v", c.from, c.to, c.revision, err)
		}
	}
	if all := must(w.DB.Changes(w.Ctx, store.ChangeFilter{})); len(all) != 2 {
		t.Errorf("there are %d changes", len(all))
	}
}

func TestNextFollowsTheSpecAndElseTheConfiguration(t *testing.T) {
	w := onStages(t)
	w.Save("plain", "topics: [{name: a}]")
	plain := w.apply("plain", 1, "dev").SpecID
	w.wantOffers(w.Editor, plain, "r1 dev>stage")
	// Someone who may not propose to stage isn't led past it.
	w.wantOffers(w.Holder("skipper", grants.Everything(grants.Viewer), grants.Grant{Role: grants.Editor, Cluster: "prod"}), plain, "")
	w.apply("plain", 1, "stage")
	w.wantOffers(w.Editor, plain, "r1 stage>prod")

	w.Save("listed", "clusters: [stage, dev]\ntopics: [{name: b}]")
	listed := w.apply("listed", 1, "stage").SpecID
	w.wantOffers(w.Editor, listed, "r1 stage>dev")
	w.Save("listed", "clusters: [stage, dev]\ntopics: [{name: b, others: {retention.ms: 5}}]")
	w.apply("listed", 2, "dev")
	w.wantOffers(w.Editor, listed, "")
	if p := must(w.Check(w.Ctx, w.Editor, "stage", changes.Proposal{Spec: "listed", Cluster: "dev"})); !p.Backwards() {
		t.Errorf("%+v is no step backwards", p)
	}
	w.apply("listed", 2, "stage")
	w.apply("listed", 1, "stage")
	w.wantOffers(w.Editor, listed, "r1 stage>dev")
}

func TestSpecsSideBySide(t *testing.T) {
	w := onStages(t)
	for name, list := range map[string]string{"ahead": "", "level": "", "new": "", "only-dev": "clusters: [dev]\n"} {
		w.Save(name, list+"topics: [{name: "+name+"}]")
		w.apply(name, 1, "dev")
	}
	w.Save("draft", "topics: []")
	w.Save("elsewhere", "clusters: [prod]\ntopics: []")
	w.apply("level", 1, "stage")
	w.apply("ahead", 1, "stage")
	w.Save("ahead", "topics: [{name: ahead, partitions: 2}]")
	w.apply("ahead", 2, "dev")
	describe := func(actor service.Actor, text string) (lines string) {
		for _, pair := range must(w.Service.Specs(w.Ctx, actor, promotion.Two{"stage", "dev"}, text)) {
			if lines += fmt.Sprint(pair.Latest.Spec, pair.Leads); pair.Offer != nil {
				lines += fmt.Sprint("r", pair.Offer.Origin.Revision, ">", pair.Offer.To)
			}
			lines += " "
		}
		return lines
	}
	if got := describe(w.Editor, ""); got != "ahead[behind ahead]r2>stage draft[never never] level[same same] new[never applied]r1>stage only-dev[out-of-scope applied] " {
		t.Errorf("got %s", got)
	}
	if got := describe(w.Holder("viewer", grants.Everything(grants.Viewer)), "AHE"); got != "ahead[behind ahead] " {
		t.Errorf("a viewer finds %s", got)
	}
	if got := describe(w.Holder("team", grants.Grant{Role: grants.Editor, Prefix: "team."}), ""); got != "" {
		t.Errorf("a team finds %s", got)
	}
}

func TestARevisionThatChangesNothingOnTheFirstClusterCanBePromoted(t *testing.T) {
	w := onStages(t)
	w.Save("shop", "topics: [{name: a}]")
	w.apply("shop", 1, "stage")
	w.Save("shop", "topics: [{name: a}, {name: b, clusters: [prod]}]")
	recorded := w.apply("shop", 2, "stage")
	w.wantOffers(w.Editor, recorded.SpecID, "r2 stage>prod")
	id := must(w.Promote(w.Ctx, w.Editor, "stage", changes.Proposal{Spec: "shop", Revision: 2, Cluster: "prod"}))
	if promoted := must(w.DB.Change(w.Ctx, id)); recorded.Steps != 0 || promoted.Steps != 2 {
		t.Errorf("%d steps were applied, and %d are proposed", recorded.Steps, promoted.Steps)
	}
}

func TestANameThatTurnsOutToBeTheSameClusterIsRefused(t *testing.T) {
	dev := servicetest.Fake(t).Properties()
	w := newWorld(t, servicetest.Cluster(t, "dev", dev), servicetest.Cluster(t, "dev-too", dev))
	w.Save("shop", "topics: [{name: a}]")
	w.apply("shop", 1, "dev")
	if _, err := w.Promote(w.Ctx, w.Editor, "dev", changes.Proposal{Spec: "shop", Cluster: "dev-too"}); !service.Is(err, service.Conflict) {
		t.Errorf("got %v", err)
	}
	if last := must(w.DB.Entries(w.Ctx, store.AuditFilter{Limit: 1}))[0]; last.Outcome != store.OutcomeRefused || last.ChangeID != 0 {
		t.Errorf("the audit log has %+v", last)
	}
}
