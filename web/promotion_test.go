package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/handlers/service/changes"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
)

func (s *site) appliedOn(cluster, spec string, revision int) int64 {
	id := must(s.Changes.Propose(s.t.Context(), s.actors[grants.Editor], changes.Proposal{Spec: spec, Revision: revision, Cluster: cluster, Reason: "Launch the shop"}))
	s.check(s.Changes.Apply(s.t.Context(), s.actors[grants.Editor], id, nil))
	s.ended(id)
	return id
}

func onAppliedSpec(s *site) (path, body string) {
	s.check(s.Clusters.Add(s.t.Context(), s.actors[grants.Admin], "dev", pasted(fakeCluster(s.t).Properties()), 0))
	s.save("shop", "topics: [{name: a}]")
	id := must(s.Changes.Propose(s.t.Context(), s.actors[grants.Editor], changes.Proposal{Spec: "shop", Cluster: "dev", Reason: "A test"}))
	s.check(s.Changes.Apply(s.t.Context(), s.actors[grants.Editor], id, nil))
	s.ended(id)
	return "/api/v1/specs/shop/promotions", `{"from":"dev","to":"prod"}`
}

// stagedSite has revision 2 of shop on stage and revision 1 on prod. Revision 3 is a draft.
func stagedSite(t *testing.T) (s *site, origin int64) {
	t.Helper()
	s = newSite(t, named(t, "stage", 0, fakeCluster(t).Properties()), named(t, "prod", 0, fakeCluster(t).Properties()),
		named(t, "down", 0, map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}))
	const list = "clusters: [stage, prod]\n"
	s.save("shop", list+"topics: [{name: carts}, {name: orders, others: {retention.ms: 86400000}}]")
	s.appliedOn("prod", "shop", 1)
	s.save("shop", list+"topics: [{name: carts}, {name: orders, partitions: 3, others: {retention.ms: 604800000}}, {name: refunds}]\n"+
		"acls: [{resource-type: topic, mask: refunds, principals: ['User:<i>app'], operations: [read]}]")
	origin = s.appliedOn("stage", "shop", 2)
	s.save("shop", list+"topics: [{name: untried}]")
	return s, origin
}

func TestComparingAndPromotingInTheBrowser(t *testing.T) {
	t.Parallel()
	s, origin := stagedSite(t)
	b := newBrowser(t, s.url)
	b.signIn("editor", password)
	b.follow(`.sidebar a[href="/compare"]`)
	b.see("#pairs", "r2 ahead", "r1 behind")
	b.inspect("compare-specs")
	b.follow(`.tabs a[href*="kind=topic"]`)
	b.see("#pairs", "1 different", "1 only on stage", "retention.ms 604800000 7 days", "Show 1 that both have alike")
	if strings.Contains(b.text("#pairs"), "carts") {
		t.Error("a topic that is the same isn't folded")
	}
	b.inspect("compare-topics")
	b.open(fmt.Sprint("/changes/", origin))
	b.see(".promotion", "prod has revision 1", "Promote r2 to prod")

	b.withoutScripts()
	b.open("/compare?kind=acl")
	b.see("#pairs", "ALLOW User:<i>app read on topic refunds only on stage")
	b.open("/specs/shop")
	b.inspect("promotion-offer")
	b.follow("a.promote")
	b.see("#promoting", "Promoting revision 2 from stage to prod")
	b.inspect("promotion-preview")
	b.follow(`form[action="/changes"] button.primary`)
	b.see("main", "Launch the shop", "revision 2 of shop", "Promoted from stage")
	b.inspect("promoted")
	b.open("/compare")
	b.see("#pairs", "Proposed to prod in #3")
}

func TestComparingAndPromotingOverTheAPI(t *testing.T) {
	t.Parallel()
	s, origin := stagedSite(t)
	script, page := s.script(grants.Editor), s.signedIn(grants.Editor)
	const sides, promotions = "?left=stage&right=prod", "/api/v1/specs/shop/promotions"
	script.get("/api/v1/compare/specs"+sides).want(t, http.StatusOK, `"left":{"status":"ahead","revision":2`, `"right":{"status":"behind","revision":1`)
	first := decode[api.ObjectPairs](script.get("/api/v1/compare/objects" + sides + "&limit=1"))
	second := decode[api.ObjectPairs](script.get("/api/v1/compare/objects" + sides + "&limit=1&cursor=" + first.Next))
	if first.Items[0].Fields["partitions"].Left.Text != "3" || first.Counts["same"] != 1 || second.Items[0].Name != "refunds" || second.Next != "" {
		t.Errorf("the pages are %+v and %+v", first, second)
	}
	script.get("/api/v1/compare/objects?left=stage&right=down").want(t, http.StatusBadGateway, "down")
	script.get("/api/v1/compare/objects"+sides+"&kind=group").want(t, http.StatusUnprocessableEntity, "topic, acl, quota or schema")
	page.get("/compare?left=stage&right=down&kind=topic").want(t, http.StatusBadGateway, "so nothing is compared")
	page.get("/compare?left=stage&right=stage").want(t, http.StatusUnprocessableEntity, "choose two clusters")

	script.get(promotions).want(t, http.StatusOK, `"revision":2,"from":"stage","to":"prod","has":1`)
	script.send(http.MethodPost, promotions, `{"from":"stage","to":"prod","revision":3}`).want(t, http.StatusConflict, "stage has revision 2")
	page.get("/specs/shop/preview?cluster=prod&from=stage&revision=1").want(t, http.StatusConflict, "has revision 2")
	change := decode[api.Change](script.send(http.MethodPost, promotions, `{"from":"stage","to":"prod"}`).want(t, http.StatusCreated))
	if change.Revision != 2 || *change.PromotedFrom != (api.Provenance{Change: origin, Cluster: "stage"}) {
		t.Errorf("got %+v", change)
	}
	script.get("/api/v1/audit?q=promoted").want(t, http.StatusOK, fmt.Sprint("promoted from change ", origin))
	page.get("/specs/shop/preview?cluster=stage&from=prod").want(t, http.StatusOK, "This is a step backwards")
	script.send(http.MethodPost, promotions, `{"from":"prod","to":"stage"}`).want(t, http.StatusCreated, "this is a step backwards")
}
