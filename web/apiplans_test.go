package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers"
	"kastellan/handlers/api"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// askForPlan sends a value as JSON to POST /plans.
func (c *caller) askForPlan(body any) reply {
	return c.send(http.MethodPost, api.Prefix+"/plans", string(must(json.Marshal(body))))
}

func TestAPlanIsWhatTheChangeWouldBeAndStoresNothing(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, fake.Properties()))
	editor, viewer := s.script(grants.Editor), s.script(grants.Viewer)
	planText := func(c *caller, text string) reply {
		return c.askForPlan(api.PlanRequest{Spec: "shop", Cluster: "prod", Text: &text})
	}
	const acl = "\nacls: [{resource-type: topic, mask: orders, principals: [User:a], operations: [read]}]"
	first := "topics: [{name: orders, others: {retention.ms: 1000}}, {name: kept}]" + acl
	// This viewer couldn't tell a new spec from a hidden one.
	s.person("narrow", grants.Grant{Role: grants.Viewer, Cluster: "prod"})
	planText(s.script("narrow"), first).want(t, http.StatusForbidden, "editor")
	// The first contact with a cluster is audited, and would race with the count.
	must(s.Clusters.Overview(t.Context(), s.actors[grants.Admin], "prod"))
	before := s.audited("", "", store.OutcomeOK)
	fresh := decode[api.Plan](planText(editor, first).want(t, http.StatusOK))
	if fresh.LatestRevision != 0 || fresh.Digest != "" || fresh.Diff.Counts[plan.Added] != 3 || len(fresh.Steps) != 3 || fresh.ApprovalsNeeded != 1 || fresh.CannotPropose != "" {
		t.Errorf("a new spec is planned as %+v", fresh)
	}
	editor.get("/api/v1/specs/shop").want(t, http.StatusNotFound)
	if s.audited("", "", store.OutcomeOK) != before {
		t.Error("a plan was audited as a write")
	}
	s.save("shop", first)
	s.applied(s.actors[grants.Editor], "shop", "Launch")
	planText(viewer, "\ufeff"+first).want(t, http.StatusOK, `"revision":1`, `"steps":[]`, `"objects":[],"access":[]`, `"cannot_propose":"this takes the editor role`)

	// Only a fresh read has this topic, and only the spec's claims make the ACL one to remove.
	s.check(fake.CreateTopic("old", 1, nil))
	const second = "topics: [{name: orders, others: {retention.ms: 2000}}, {name: kept}, {name: old, disabled: true}]"
	planned := decode[api.Plan](planText(viewer, second).want(t, http.StatusOK, "deleting topic old loses no records", `"destroys":["old"]`,
		`{"name":"retention.ms","verdict":"changed","before":{"text":"1000"},"after":{"text":"2000"}}`, `{"operation":"read","verdict":"removed","before":true,"after":false}`))
	if names := namesIn(planned.Diff); planned.Revision != 0 || planned.LatestRevision != 1 || !slices.Equal(names, []string{"old", "orders"}) {
		t.Errorf("planned %+v", planned)
	}
	change := s.propose("shop", second)
	stored := decode[api.Plan](viewer.askForPlan(api.PlanRequest{Spec: "shop", Cluster: "prod"}).want(t, http.StatusOK))
	if stored.Digest != change.Digest || decode[api.Plan](planText(viewer, second)).Digest != change.Digest {
		t.Errorf("the digest is %s, and the change's %s", stored.Digest, change.Digest)
	}
	viewer.get("/api/v1/changes/2/diff").want(t, http.StatusOK, string(must(json.Marshal(planned.Diff))))
	if names := namesIn(decode[api.Diff](viewer.get("/api/v1/changes/2/diff?unchanged=true"))); !slices.Contains(names, "kept") {
		t.Errorf("with the unchanged, the diff has %v", names)
	}
	released := decode[api.Plan](editor.askForPlan(api.PlanRequest{Spec: "shop", Cluster: "prod", Options: plan.Options{Release: true}}))
	if !stored.Offers.Release || released.Diff.Counts[plan.Released] != 1 {
		t.Errorf("with release, the counts are %v", released.Diff.Counts)
	}

	planText(editor, "topics:\n- nme: a").want(t, http.StatusUnprocessableEntity, `"line":2`)
	planText(editor, "").want(t, http.StatusUnprocessableEntity, "the spec is empty")
	planText(editor, "topics: []\n"+strings.Repeat("#", 2*handlers.MaxBody)).want(t, http.StatusOK)
	editor.askForPlan(api.PlanRequest{Spec: "shop", Cluster: "prod", Text: &first, Revision: 1}).want(t, http.StatusUnprocessableEntity, "not both")
	editor.askForPlan(api.PlanRequest{Spec: "shop", Cluster: "prod", Text: &first, Prefix: "o"}).want(t, http.StatusConflict, "a save doesn't change it")
	editor.askForPlan(api.PlanRequest{Spec: "shop", Cluster: "nowhere"}).want(t, http.StatusNotFound, "no cluster named")

	// To whoever may not read it, the spec is a new one that owns nothing.
	s.person("alpha", grants.Grant{Role: grants.Editor, Prefix: "team-a."})
	planText(s.script("alpha"), "topics: []").want(t, http.StatusOK, `"latest_revision":0`, `"steps":[]`)
	planText(s.script("alpha"), first).want(t, http.StatusForbidden, "outside this spec's scope")
}

func namesIn(diff api.Diff) (names []string) {
	for _, object := range diff.Objects {
		names = append(names, object.Name)
	}
	return names
}
