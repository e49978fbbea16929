package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/groups"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/grants"
	"kastellan/store"
)

func teamSpec(team string) string {
	return strings.ReplaceAll(`topics: [{name: TEAM.orders, others: {retention.ms: 1000}}]
acls: [{resource-type: group, mask: TEAM.billing, principals: ["User:TEAM-app"], operations: [read]}]
`, "TEAM", team)
}

func (s *site) saveAs(author service.Actor, name, text string) {
	s.t.Helper()
	_, err := s.Specs.Save(s.t.Context(), author, specs.Draft{Name: name, Text: text, Base: specs.AnyBase, Message: "Work of " + author.Name})
	s.check(err)
}

func (s *site) proposeAs(author service.Actor, spec, cluster, reason string) changes.Detail {
	return must(s.Changes.Get(s.t.Context(), author, must(s.Changes.Propose(s.t.Context(), author, changes.Proposal{Spec: spec, Cluster: cluster, Reason: reason}))))
}

func (s *site) applied(author service.Actor, spec, reason string) changes.Detail {
	s.t.Helper()
	change := s.proposeAs(author, spec, "prod", reason)
	s.check(s.Changes.Approve(s.t.Context(), s.actors[grants.Approver], change.ID, change.Digest, ""))
	s.check(s.Changes.Apply(s.t.Context(), author, change.ID, nil))
	return s.ended(change.ID)
}

// twoTeams has the editors alpha, of team-a on prod, and team-b-dev. All that is the other team's has team-b in its name.
func twoTeams(t *testing.T) *site {
	t.Helper()
	prod := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, prod.Properties()), named(t, "team-b-sandbox", 1, fakeCluster(t).Properties()), named(t, "team-b-door", 1, prod.Properties()))
	ctx, admin := t.Context(), s.actors[grants.Admin]
	a := s.person("alpha", grants.Grant{Role: grants.Editor, Cluster: "prod", Prefix: "team-a."})
	b := s.person("team-b-dev", grants.Grant{Role: grants.Editor, Prefix: "team-b."})
	s.check(errors.Join(s.Accounts.AddTeam(ctx, admin, "team-b"), s.Accounts.SetMember(ctx, admin, "team-b", b.Name, true), prod.CreateTopic("team-b.unmanaged", 1, nil)))
	must(s.Accounts.CreateToken(ctx, b, accounts.NewToken{Person: b.Name, Label: "team-b pipeline"}))
	must(s.Accounts.Login(ctx, b.Name, password, "192.0.2.1"))
	must(s.Clusters.Overview(ctx, admin, "team-b-door"))

	s.saveAs(a, "mine", teamSpec("team-a"))
	mine := s.applied(a, "mine", "Our launch")
	s.saveAs(b, "team-b-spec", teamSpec("team-b"))
	s.applied(b, "team-b-spec", "The launch of team-b")
	s.proposeAs(b, "team-b-spec", "team-b-sandbox", "An open change of team-b")
	if err := s.Changes.Comment(ctx, b, mine.ID, "team-b was here"); !service.Is(err, service.NotFound) {
		t.Fatal(err)
	}

	// One change has steps for both teams, and its spec comes to own a field that team-a's then names too.
	s.saveAs(admin, "team-b-and-others", "topics: [{name: team-a.shared, partitions: 2}, {name: team-b.shared}]")
	s.applied(admin, "team-b-and-others", "For team-a and team-b")
	s.saveAs(a, "mine", teamSpec("team-a")+"---\ntopics: [{name: team-a.shared, partitions: 3}]")
	s.proposeAs(admin, "mine", "prod", "A clash with another spec")

	// Changes with steps for team-a only, of a spec that has more: one open, and one that the rest makes stale.
	const wide = "topics: [{name: team-b.kept, recreate: true, others: {team-b.vendor.key: 1}}, {name: team-b.clash}%s]"
	s.saveAs(admin, "platform", fmt.Sprintf(wide, ""))
	s.applied(admin, "platform", "Only team-b so far")
	s.saveAs(admin, "platform", fmt.Sprintf(wide, ", {name: team-a.gift}"))
	s.proposeAs(admin, "platform", "prod", "A gift")
	stale := s.proposeAs(admin, "platform", "prod", "Another gift")
	s.check(errors.Join(prod.DeleteTopic("team-b.clash"), s.Changes.Approve(ctx, s.actors[grants.Approver], stale.ID, stale.Digest, ""), s.Changes.Apply(ctx, admin, stale.ID, nil)))
	if state := s.ended(stale.ID).State; state != store.StateStale {
		t.Fatalf("the change is %s", state)
	}

	// A spec that was everyone's is handed to team-a, and gets a topic from one that stays everyone's.
	s.saveAs(admin, "handed", "topics: [{name: team-a.old}, {name: team-b.old}]")
	s.saveAs(admin, "handed", "topics: [{name: team-a.old}]")
	s.check(s.Specs.SetScope(ctx, admin, "handed", specs.Scope{Clusters: []string{"prod"}, Prefix: "team-a."}))
	s.saveAs(admin, "team-b-legacy", "topics: [{name: team-a.moved}]")
	s.applied(admin, "team-b-legacy", "Before the move")
	s.saveAs(admin, "team-b-legacy", "topics: [{name: team-a.moved}]\n# once more")
	s.check(s.Specs.Move(ctx, admin, specs.Move{Source: "team-b-legacy", Target: "handed", Keys: []string{"topic:team-a.moved"}, SourceBase: 2}))

	// Each team has a stream on prod.
	s.letApproverRead()
	s.saveAs(admin, "team-b-streams", `streams:
  - {name: ours, source: prod, topics: [team-a.orders], rename: team-a.copied}
  - {name: team-b-stream, source: team-b-door, topics: [team-b.orders], rename: team-b.copied}`)
	if change := s.applied(admin, "team-b-streams", "Streams, also of team-b"); change.State != store.StateApplied {
		t.Fatalf("the change is %s", change.State)
	}

	// A topic of team-a has drifted from a spec that they may not know of, and team-b.clash is gone.
	s.check(prod.Grow(ctx, "team-a.shared", 4))
	must(s.Drift.CheckNow(ctx, admin, "prod"))

	// A group of team-a also reads a topic of team-b, and a group of team-b one of theirs. Each has a reset waiting.
	for _, group := range []string{"team-a.billing", "team-b.billing"} {
		s.check(errors.Join(prod.Commit(ctx, group, "team-a.orders", 0), prod.Commit(ctx, group, "team-b.orders", 0)))
		must(s.Groups.Propose(ctx, admin, must(groups.ResetRequest("prod", group, groups.Reset{To: "latest"})), "Skip it all"))
	}
	s.check(s.Groups.Refresh(ctx, admin, "prod"))

	// A spec of both teams is split.
	s.saveAs(admin, "split", "topics: [{name: team-a.half}, {name: team-b.half}]")
	s.check(s.Specs.Move(ctx, admin, specs.Move{Source: "split", Target: "team-b-spec", Keys: []string{"topic:team-b.half"}, SourceBase: 1}))
	s.check(s.Specs.SetScope(ctx, admin, "split", specs.Scope{Clusters: []string{"prod"}, Prefix: "team-a."}))
	return s
}

// pathsOf gives a route the names of its own kind, since any other is only a name that doesn't exist. One of a new kind gets all.
func pathsOf(route string, kinds map[string][]string, names []string) (paths []string) {
	if strings.Contains(route, ":topic") {
		return slices.Concat(pathsOf(strings.Replace(route, ":topic", "team-a.shared", 1), kinds, names), pathsOf(strings.Replace(route, ":topic", "team-b.orders", 1), kinds, names))
	}
	route = strings.Replace(route, "/brokers/:id", "/brokers/0", 1)
	if before, after, named := strings.Cut(route, "/:name"); named {
		if own, known := kinds[before[strings.LastIndex(before, "/")+1:]]; known {
			names = own
		}
		for _, name := range names {
			paths = append(paths, before+"/"+name+after)
		}
		return paths
	}
	if !strings.Contains(route, ":id") {
		return []string{route}
	}
	for id := range 13 {
		paths = append(paths, strings.Replace(route, ":id", fmt.Sprint(id), 1))
	}
	return paths
}

// everyRead lists requests for every route that reads, with every name and number that there is, and searches too.
func (s *site) everyRead() (gets []string, posts map[string][]url.Values) {
	kinds := map[string][]string{
		"clusters": {"prod", "team-b-sandbox", "team-b-door"},
		"specs":    {"mine", "split", "handed", "platform", "team-b-spec", "team-b-and-others", "team-b-legacy"},
		"streams":  {"ours", "team-b-stream"},
		"people":   {"team-b-dev", "alpha"},
		"teams":    {"team-b"},
	}
	names := slices.Concat(slices.Collect(maps.Values(kinds))...)
	slices.Sort(names)
	queries := []string{
		"", "?q=team", "?q=for+team-a+and", "?revision=1&from=1&to=2&cluster=prod&again=2", "?revision=2&cluster=prod", "?format=csv", "?format=json", "?archived=1", "?cluster=prod&change=4", "?source=team-b-door",
		"?name=User:team-a-app&principal=User:team-a-app&job=consume&topic=team-a.orders&group=team-a.billing", "?type=group&name=team-a.billing",
	}
	posts = map[string][]url.Values{}
	for _, route := range s.Routes().Routes() {
		tried := queries
		switch {
		case strings.HasSuffix(route.Path, "/failover"), strings.HasSuffix(route.Path, "/readiness"):
			// Each of these watches the cluster for two seconds, and reads none of the queries.
			tried = []string{""}
		case strings.Contains(route.Path, "/groups/group"):
			tried = []string{"?name=team-a.billing", "?name=team-a.billing&to=latest", "?name=team-a.billing&to=latest&topic=team-a.orders", "?name=team-b.billing&to=latest"}
		case strings.HasSuffix(route.Path, "/clusters/:name/history"):
			tried = []string{
				"?name=team-a.shared", "?name=team-a.moved", "?name=team-a.gift", "?name=team-a.copied", "?name=team-b.orders",
				"?kind=principal&name=User:team-a-app", "?kind=principal&name=User:team-b-app", "?kind=stream&name=ours", "?kind=stream&name=team-b-stream",
				"?kind=group&name=team-a.billing", "?name=team-a.orders",
			}
		}
		for _, path := range pathsOf(strings.Replace(route.Path, ":group", "team-a.billing", 1), kinds, names) {
			for _, query := range tried {
				// The metrics go by a token or a listener of their own, and by nobody's grants.
				if route.Method == http.MethodGet && route.Path != "/metrics" {
					gets = append(gets, path+query)
				}
			}
			for _, name := range names {
				if slices.Contains(previews, route.Method+" "+route.Path) {
					posts[path] = append(posts[path], url.Values{
						"name": {name}, "base": {"1"}, "target": {name}, "item": {"topic:team-a.orders"}, "cluster": {"prod"}, "map_from": {"x"}, "map_to": {"y"},
						"spec": {name}, "source": {"prod"}, "destination": {name}, "topics": {"team-a.orders"},
						"text": {"clusters: [prod, x]\ntopics: [{name: team-a.shared, disabled: true}]"},
					})
				}
			}
		}
	}
	return gets, posts
}

func TestAnEditorFindsNoNameOfAnotherTeam(t *testing.T) {
	t.Parallel()
	s := twoTeams(t)
	gets, posts := s.everyRead()
	foreign := regexp.MustCompile(`team-b[\w.-]*`)
	walk := func(name grants.Role) (found map[string]string, everything string) {
		found = map[string]string{}
		browser, script := s.signedIn(name), s.script(name)
		var seen strings.Builder
		look := func(request string, r reply) {
			seen.WriteString(r.body)
			for _, match := range foreign.FindAllString(r.body, -1) {
				// An answer may repeat the name that was asked for. The test below shows that it tells nothing by that.
				if !strings.Contains(request, strings.TrimSuffix(match, ".")) {
					found[match] = request
				}
			}
		}
		for _, path := range gets {
			if strings.HasPrefix(path, api.Prefix) {
				look(path, script.get(path).fits(t, http.MethodGet, path))
			} else {
				look(path, browser.get(path))
			}
		}
		for path, forms := range posts {
			for _, form := range forms {
				look(path+" "+form.Encode(), browser.form(path, form))
			}
		}
		for _, run := range dryRunsAcrossTeams {
			look(run.path+" "+run.body, script.send(http.MethodPost, run.path, run.body).fits(t, http.MethodPost, run.path))
		}
		return found, seen.String()
	}
	found, seen := walk("alpha")
	for name, request := range found {
		t.Errorf("%s shows in %s", name, request)
	}
	for _, own := range []string{"team-a.orders", "team-a.billing", "Our launch", "create topic team-a.shared", "team-a.gift", "team-a.copied", "another spec owns", "moved topic team-a.moved", "not shown: 1 warning"} {
		if !strings.Contains(seen, own) {
			t.Errorf("the editor never saw %q", own)
		}
	}
	gets = slices.DeleteFunc(gets, func(path string) bool { return strings.Contains(path, "?") })
	posts = nil
	if found, _ := walk(grants.Admin); len(found) < 15 {
		t.Errorf("the same walk finds only these for an admin: %v", found)
	}
}

func TestWhatIsHiddenAnswersAsWhatIsNotThere(t *testing.T) {
	t.Parallel()
	s := twoTeams(t)
	script := s.script("alpha")
	for hidden, missing := range map[string][2]string{
		"/api/v1/specs/team-b-spec": {"team-b-spec", "nothing"}, "/api/v1/changes/2": {"2", "99"},
		"/api/v1/changes?spec=team-b-spec": {"team-b-spec", "nothing"}, "/api/v1/changes?cluster=team-b-door": {"team-b-door", "nothing"},
		"/api/v1/changes?spec=team-b-legacy": {"team-b-legacy", "nothing"}, "/api/v1/audit?object=team-b-legacy": {"team-b-legacy", "nothing"},
		"/api/v1/audit?q=team-b": {"team-b", "nothing"}, "/api/v1/audit?actor=team-b-dev": {"team-b-dev", "nothing"},
	} {
		got, want := script.get(hidden), script.get(strings.Replace(hidden, missing[0], missing[1], 1))
		if got.status != want.status || got.body != strings.Replace(want.body, missing[1], missing[0], 1) {
			t.Errorf("%s gives %d %s, where a missing one gives %d %s", hidden, got.status, got.body, want.status, want.body)
		}
	}
	admin := s.script(grants.Admin)
	for _, hidden := range []string{"team-b.orders", "User:team-b-app", "team-b-stream", "team-b-spec", "launch of team-b", "#2"} {
		eventually(t, "an admin's find of "+hidden, func() bool { return len(admin.find(hidden).Items) > 0 })
	}
	for _, hidden := range []string{"team-b", "#2"} {
		if finds := script.find(hidden); len(finds.Items)+len(finds.Counts) > 0 {
			t.Errorf("a search for %s finds %+v", hidden, finds)
		}
	}
	browser := s.signedIn("alpha")
	browser.get("/changes?q=team-b").want(t, http.StatusOK, "No change matches")
	browser.get("/clusters/prod/topics/team-a.orders/streams").want(t, http.StatusOK, "copied to", "team-a.copied")
	browser.get("/clusters/team-b-door").want(t, http.StatusNotFound, "There is no cluster named")
	browser.form("/editor/preview", url.Values{"cluster": {"prod"}, "text": {"topics: [{name: team-b.orders, others: {retention.ms: 5}}]"}}).
		want(t, http.StatusOK, "topic team-b.orders reaches outside this spec's scope")
	script.send(http.MethodPut, "/api/v1/specs/team-b-spec", "topics: []").want(t, http.StatusForbidden, "taken by a spec outside your grants")
	script.send(http.MethodPost, "/api/v1/changes/3/comment", `{"comment":"c"}`).want(t, http.StatusNotFound)
	if s.audited("alpha", "change.comment", store.OutcomeRefused) != 1 {
		t.Error("reaching for another team's change left no refusal in the audit log")
	}
}

func TestAnEditorCannotReachBeyondTheirPrefix(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.person("alpha", grants.Grant{Role: grants.Editor, Prefix: "team-a."})
	alpha, admin := s.script("alpha"), s.script(grants.Admin)
	for i, resource := range []string{
		`resource-type: topic, mask: "*"`, `resource-type: group, mask: "*", disabled: true`, "resource-type: topic, mask: team, resource-pattern: PREFIXED",
		"resource-type: topic, mask: team-a, resource-pattern: PREFIXED, permission: DENY", "resource-type: cluster, mask: kafka-cluster",
		"resource-type: user, mask: team-a.app", "resource-type: topic, mask: team-b.orders, clusters: [elsewhere]",
	} {
		text := "topics: [{name: team-a.ok}]\nacls:\n  - {" + resource + ", principals: [User:a], operations: [all]}"
		if problem := decode[api.Problem](alpha.send(http.MethodPut, "/api/v1/specs/own", text).want(t, http.StatusForbidden, "scope")); problem.Line != 3 {
			t.Errorf("%s: the problem is %+v", resource, problem)
		}
		// Nor by way of a spec that someone else saved.
		name := fmt.Sprint("wide-", i)
		admin.send(http.MethodPut, "/api/v1/specs/"+name, text).want(t, http.StatusOK)
		alpha.send(http.MethodPost, "/api/v1/changes", `{"spec":"`+name+`","cluster":"prod","reason":"r"}`).want(t, http.StatusNotFound)
		admin.send(http.MethodPut, "/api/v1/specs/narrow?prefix=team-a.", text).want(t, http.StatusUnprocessableEntity, "scope")
	}
	alpha.send(http.MethodPut, "/api/v1/specs/own?prefix=team", "topics: []").want(t, http.StatusForbidden, "your grants don't cover")
	own := "acls: [{resource-type: topic, mask: team-a., resource-pattern: PREFIXED, principals: ['User:*'], operations: [read]}]"
	alpha.send(http.MethodPut, "/api/v1/specs/own", own).want(t, http.StatusOK, `"prefix":"team-a."`)
	alpha.send(http.MethodPost, "/api/v1/changes", `{"spec":"own","cluster":"prod","reason":"r"}`).want(t, http.StatusCreated)
}

func TestPastedPropertiesShowNothingOfTheServerAndNoSecret(t *testing.T) {
	t.Setenv("KASTELLAN_TEST_SECRET", "from-the-environment")
	s, fake := fakeSite(t), fakeCluster(t)
	file := t.TempDir() + "/server.properties"
	s.check(os.WriteFile(file, []byte("key=from-a-file"), 0o600))
	admin, good, secret := s.signedIn(grants.Admin), pasted(fake.Properties()), fake.Properties()["sasl.password"]
	var seen strings.Builder
	for _, line := range []string{
		"client.id=${KASTELLAN_TEST_SECRET}", "client.id=${env:KASTELLAN_TEST_SECRET}", "bootstrap.servers=${file:" + file + ":key}",
		"sasl.username=${file:" + file + ":key}", "config.providers=file", "ssl.truststore.location=" + file, "ssl.ca.location=" + file,
	} {
		for _, path := range []string{"/admin/new-cluster", "/admin/new-cluster/test"} {
			key, _, _ := strings.Cut(line, "=")
			r := admin.form(path, url.Values{"form": {"cluster"}, "name": {"mine"}, "approvals": {"2"}, "properties": {good + line}}).want(t, http.StatusUnprocessableEntity)
			page := r.page()
			if !strings.Contains(page.Find("#field-problem").Text(), key) || !strings.Contains(page.Find("textarea[aria-invalid]").Text(), line) ||
				page.Find("[name=name]").AttrOr("value", "") != "mine" || page.Find("[name=approvals]").AttrOr("value", "") != "2" {
				t.Errorf("%s: the form came back as %s", line, page.Find("main").Text())
			}
			seen.WriteString(r.body)
		}
	}
	// The form that comes back still stands for the password, in this session only.
	tested := admin.form("/admin/new-cluster/test", url.Values{"form": {"cluster"}, "properties": {good}}).want(t, http.StatusOK, "Connected.")
	again := url.Values{"name": {"mine"}, "approvals": {"1"}, "properties": {tested.page().Find("textarea").Text()}, "sealed": {tested.page().Find("[name=sealed]").AttrOr("value", "")}}
	s.signedIn(grants.Admin).form("/admin/new-cluster", again).want(t, http.StatusUnprocessableEntity, "sasl.password")
	admin.form("/admin/new-cluster", again).want(t, http.StatusSeeOther)
	seen.WriteString(tested.body + admin.get("/clusters/mine").want(t, http.StatusOK, "Connected").body + admin.get("/clusters/mine/settings").body + admin.get("/audit/export?format=json").body)
	for _, hidden := range []string{"from-the-environment", "from-a-file", secret} {
		if strings.Contains(seen.String(), hidden) {
			t.Errorf("a page shows %s", hidden)
		}
	}
}
