package web

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// dryRuns are the API's routes that take a body and write nothing.
var dryRuns = []string{
	"POST /api/v1/plans", "POST /api/v1/drafts/check", "POST /api/v1/drafts/csv", "POST /api/v1/drafts/map-clusters", "POST /api/v1/drafts/merge",
	"POST /api/v1/drafts/stream", "POST /api/v1/specs/:name/move/preview", "POST /api/v1/clusters/:name/refresh",
}

type dryRun struct{ path, body string }

// dryRunsOn has a request for each of dryRuns, in their order.
func dryRunsOn(spec, other, cluster string) []dryRun {
	const text = `"text":"clusters: [prod, x]\ntopics: [{name: team-a.shared, disabled: true}]"`
	runs := []dryRun{
		{"/plans", `{"spec":"SPEC","cluster":"CLUSTER",` + text + `}`},
		{"/drafts/check", `{"spec":"SPEC",` + text + `}`},
		{"/drafts/csv", "TOPIC,team-a.orders,producer,3,1,User:shop\n"},
		{"/drafts/map-clusters", `{"names":{"x":"CLUSTER"},` + text + `}`},
		{"/drafts/merge", `{"spec":"SPEC","base":1,` + text + `}`},
		{"/drafts/stream", `{"spec":"SPEC","name":"copy","source":"prod","destination":"CLUSTER","topics":["team-a.orders"],"rename":"team-a.twin"}`},
		{"/specs/SPEC/move/preview", `{"target":"OTHER","base":1,"items":["topic:team-a.orders"]}`},
		{"/clusters/CLUSTER/refresh", `{"list":"groups"}`},
	}
	names := strings.NewReplacer("SPEC", spec, "OTHER", other, "CLUSTER", cluster)
	for i, run := range runs {
		runs[i] = dryRun{api.Prefix + names.Replace(run.path), names.Replace(run.body)}
	}
	return runs
}

// dryRunsAcrossTeams are for the console of twoTeams.
var dryRunsAcrossTeams = slices.Concat(
	dryRunsOn("mine", "handed", "prod"), dryRunsOn("handed", "platform", "prod"), dryRunsOn("platform", "mine", "prod"),
	dryRunsOn("team-b-and-others", "mine", "prod"), dryRunsOn("mine", "split", "team-b-door"), dryRunsOn("new", "mine", "nowhere"),
	[]dryRun{
		{"/api/v1/plans", `{"spec":"mine","cluster":"prod","unchanged":true}`}, {"/api/v1/plans", `{"spec":"handed","cluster":"prod","revision":1}`},
		{"/api/v1/plans", `{"spec":"platform","cluster":"prod"}`}, {"/api/v1/plans", `{"spec":"split","cluster":"prod","revision":1}`},
	},
)

func TestDryRunsNeedATokenAndAGrantAndWriteNothing(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.save("shop", "topics: [{name: team-a.orders}]")
	s.save("other", "topics: []")
	s.person("nobody", grants.Grant{})
	admin, nobody, runs := s.script(grants.Admin), s.script("nobody"), dryRunsOn("shop", "other", "prod")
	if len(runs) != len(dryRuns) {
		t.Fatalf("there are %d requests for %d routes", len(runs), len(dryRuns))
	}
	before := s.audited("", "", store.OutcomeOK)
	for _, run := range runs {
		s.stranger().send(http.MethodPost, run.path, run.body).want(t, http.StatusUnauthorized)
		if r := nobody.send(http.MethodPost, run.path, run.body); r.status != http.StatusForbidden && r.status != http.StatusNotFound {
			t.Errorf("%s answers %d to someone with no grant", run.path, r.status)
		}
		if r := admin.send(http.MethodPost, run.path, run.body).fits(t, http.MethodPost, run.path); r.status >= http.StatusBadRequest {
			t.Errorf("%s answers %d %s", run.path, r.status, r.body)
		}
	}
	if s.audited("", "", store.OutcomeOK) != before {
		t.Error("a dry run was audited as a write")
	}
}

// asJSON sends what a page's form has to the API's route for the same.
func asJSON(prepare func(*site) (path, form string)) func(*site) (string, string) {
	return func(s *site) (string, string) {
		path, form := prepare(s)
		body := map[string]any{}
		for name, values := range must(url.ParseQuery(form)) {
			switch name {
			case "form":
			case "approvals":
				body[name] = must(strconv.Atoi(values[0]))
			case "url":
				body["urls"] = strings.Split(values[0], ",")
			case "saw":
				body["fingerprint"] = values[0]
			default:
				body[name] = values[0]
			}
		}
		if strings.HasSuffix(path, "/client") {
			path += "-checks"
		}
		return api.Prefix + strings.TrimPrefix(path, api.Prefix), string(must(json.Marshal(body)))
	}
}
