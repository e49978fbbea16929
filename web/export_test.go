package web

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func (s *site) exported(t *testing.T, person grants.Role, path string) api.Export {
	t.Helper()
	return decode[api.Export](s.script(person).get(api.Prefix+path).want(t, http.StatusOK))
}

func TestAnExportOfRealKafkaOnlyAdopts(t *testing.T) {
	// Other tests leave the Secured broker's topics to come and go, and this one takes all that a cluster has.
	broker, ns := kafkatest.Shared(t, kafkatest.OpenByDefault), kafkatest.Prefix()
	broker.RunWarm(t, kafkatest.TopicsTool, "--create", "--topic", ns+"odd", "--partitions", "3", "--config", "cleanup.policy=delete, compact",
		"--config", "min.cleanable.dirty.ratio=0.0001", "--config", "retention.ms=9223372036854775807", "--config", "preallocate=TRUE",
		"--config", "message.timestamp.type=LogAppendTime", "--config", "leader.replication.throttled.replicas=0:1")
	broker.RunWarm(t, kafkatest.TopicsTool, "--create", "--topic", "1.10")
	broker.Run(t, kafkatest.ConfigsTool, "--alter", "--topic", "1.10", "--add-config", "cleanup.policy=[]")
	broker.RunWarm(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:CN=app, OU=ops", "--allow-principal", `User:two "lines"`+"\n# here", "--deny-principal", "User:no",
		"--allow-host", "192.0.2.1", "--allow-host", "192.0.2.2", "--deny-host", "192.0.2.3", "--operation", "all",
		"--topic", "*", "--group", "null", "--cluster", "--transactional-id", "2024", "--delegation-token", "no", "--user-principal", "User:u")
	broker.RunWarm(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:a", "--allow-principal", "User:b", "--operation", "read", "--operation", "describe",
		"--topic", ns, "--group", ns, "--resource-pattern-type", "prefixed")
	broker.RunWarm(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:a", "--operation", "write", "--topic", ns, "--resource-pattern-type", "prefixed")
	seen := func() []any {
		return []any{broker.Topics(t, ""), slices.Sorted(strings.Lines(broker.RunWarm(t, kafkatest.ACLsTool, "--list")))}
	}
	before := seen()

	s := newSite(t, named(t, "prod", 1, broker.Properties(kafkatest.Admin)))
	if part := s.exported(t, grants.Viewer, "/clusters/prod/export?prefix="+ns); part.Topics != 1 || part.Bindings != 9 {
		t.Errorf("the prefix has %d topics and %d bindings:\n%s", part.Topics, part.Bindings, part.Text)
	}
	export := s.exported(t, grants.Viewer, "/clusters/prod/export")
	if export.Topics != 2 || export.Bindings != 6*5+9 || len(export.LeftOut) > 0 || strings.Contains(export.Text, "throttled") ||
		!strings.Contains(export.Text, "cleanup.policy: []") || !strings.Contains(export.Text, "1.0E-4") {
		t.Errorf("got %d topics and %d bindings:\n%s", export.Topics, export.Bindings, export.Text)
	}
	s.save("all", export.Text)
	change := s.applied(s.actors[grants.Editor], "all", "Adopt")
	steps := change.Plan.Steps
	if change.State != store.StateApplied || len(steps) != export.Topics+export.Bindings || slices.ContainsFunc(steps, func(step plan.Step) bool { return step.Action != plan.Adopt }) {
		t.Fatalf("the change is %s, with %+v", change.State, steps)
	}
	if again := s.propose("all", export.Text).Plan; len(again.Steps) > 0 || again.Blocked() {
		t.Errorf("the second plan has %v, %v", again.Steps, again.Findings)
	}
	if diff := cmp.Diff(before, seen()); diff != "" {
		t.Errorf("adopting changed the cluster: %s", diff)
	}
	if rest := s.exported(t, grants.Viewer, "/clusters/prod/export"); rest.Topics+rest.Bindings > 0 || rest.OwnedTopics != export.Topics || rest.OwnedBindings != export.Bindings {
		t.Errorf("what is left to adopt: %+v", rest)
	}
	if whole := s.exported(t, grants.Viewer, "/clusters/prod/export?owned=true"); whole.Text != export.Text {
		t.Errorf("with what is owned, got\n%s", whole.Text)
	}
}

func TestAnExportSaysWhatCouldNotBeRead(t *testing.T) {
	secured, ns := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	secured.RunWarm(t, kafkatest.TopicsTool, "--create", "--topic", ns+"closed")
	secured.Run(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:"+kafkatest.Limited, "--operation", "describe", "--topic", ns+"closed")
	s := newSite(t,
		named(t, "limited", 1, secured.Properties(kafkatest.Limited)),
		named(t, "open", 1, kafkatest.Shared(t, kafkatest.NoAuthorizer).Properties("")),
		named(t, "down", 1, map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}),
	)
	browser, script := s.signedIn(grants.Editor), s.script(grants.Editor)
	for cluster, words := range map[string][]string{
		"limited": {"Topic " + ns + "closed is left out, since its configs could not be read", "All ACLs are left out, since User:limited may not list them"},
		"open":    {"The cluster has no authorizer"},
	} {
		for _, page := range []string{"", "/download", "/edit"} {
			browser.get("/clusters/"+cluster+"/export"+page+"?prefix="+ns).want(t, http.StatusOK, words...)
		}
		if export := s.exported(t, grants.Viewer, "/clusters/"+cluster+"/export?prefix="+ns); len(export.LeftOut) != len(words) || export.ACLs == kafka.ACLsListed || export.Topics > 0 {
			t.Errorf("%s gives %+v", cluster, export)
		}
	}
	browser.get("/clusters/down/export").want(t, http.StatusBadGateway, "refused the connection")
	script.get(api.Prefix+"/clusters/down/export").want(t, http.StatusBadGateway)
}

func TestAnExportHasOnlyWhatTheGrantsCover(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, fake.Properties()), named(t, "other", 1, fakeCluster(t).Properties()))
	s.person("alpha", grants.Grant{Role: grants.Editor, Cluster: "prod", Prefix: "team-a."})
	s.person("both", grants.Grant{Role: grants.Viewer, Prefix: "team-a."})
	s.check(s.Accounts.AddGrant(t.Context(), service.Operator(), store.Holder{Person: "both"}, grants.Grant{Role: grants.Viewer, Prefix: "team-c."}))
	alpha := s.signedIn("alpha")
	alpha.get("/clusters/prod/export").want(t, http.StatusOK, "Nothing to export")

	s.check(errors.Join(fake.CreateTopic("team-a.new", 1, nil), fake.CreateTopic("team-b.new", 1, nil), fake.CreateTopic("team-c.new", 1, nil)))
	for principal, on := range map[string]kafka.Resource{
		"User:inside": {Type: kafka.ResourceTopic, Pattern: kafka.Prefixed, Name: "team-a."},
		"User:wider":  {Type: kafka.ResourceTopic, Pattern: kafka.Prefixed, Name: "team-a"},
		"User:star":   {Type: kafka.ResourceGroup, Pattern: kafka.Literal, Name: "*"},
		"User:admin":  {Type: kafka.ResourceCluster, Pattern: kafka.Literal, Name: kafka.ClusterResourceName},
	} {
		s.check(fake.Allow(t.Context(), principal, on, kafka.OpDescribe))
	}
	s.save("owner", teamSpec("team-a")+"---\n"+teamSpec("team-b"))
	s.applied(s.actors[grants.Editor], "owner", "Before the export")

	own := s.exported(t, "alpha", "/clusters/prod/export")
	if own.Prefix != "team-a." || own.Topics != 1 || own.Bindings != 1 || own.OwnedTopics != 1 || own.OwnedBindings != 1 || !strings.Contains(own.Text, "User:inside") {
		t.Errorf("the team gets %+v", own)
	}
	if diff := cmp.Diff(own, s.exported(t, grants.Admin, "/clusters/prod/export?prefix=team-a.")); diff != "" {
		t.Errorf("the prefix holds more for an admin: %s", diff)
	}
	if both := s.exported(t, "both", "/clusters/prod/export?prefix=team"); !slices.Equal(both.Parts, []string{"team-a.", "team-c."}) || both.Topics != 2 || both.Bindings != 1 {
		t.Errorf("two grants give %+v", both)
	}
	download := alpha.get("/clusters/prod/export/download").want(t, http.StatusOK)
	if download.body != own.Text || !strings.Contains(download.header.Get("Content-Disposition"), "prod-team-a.yaml") {
		t.Errorf("the download is %v %s", download.header, download.body)
	}
	alpha.get("/clusters/prod/export?prefix=team-b.").want(t, http.StatusForbidden, "cover no name that starts with")
	alpha.get("/clusters/prod/export?prefix=team-a.*").want(t, http.StatusUnprocessableEntity, "plain text")
	alpha.get("/clusters/other/export").want(t, http.StatusNotFound, "There is no cluster named")
	viewer := s.signedIn("both")
	if viewer.get("/clusters/prod/export?prefix=team-a.").want(t, http.StatusOK, "takes the editor role").page().Find("#adopt").Length() > 0 {
		t.Error("a viewer is offered the editor")
	}
	viewer.get("/clusters/prod/export/edit?prefix=team-a.").want(t, http.StatusForbidden)
}

func TestFromALiveClusterToASpecInTheBrowser(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 0, fake.Properties()), named(t, "stage", 0, fakeCluster(t).Properties()))
	b := newBrowser(t, s.url)
	on := kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Prefixed, Name: "shop."}
	b.check(errors.Join(fake.CreateTopic("shop.orders", 3, map[string]string{"retention.ms": "1000"}), fake.CreateTopic("other", 1, nil),
		fake.Allow(t.Context(), "User:shop", on, kafka.OpRead, kafka.OpWrite), fake.Allow(t.Context(), "untyped", on, kafka.OpRead)))
	b.signIn("editor", password)
	b.open("/editor")
	b.fill(".cm-content", "topics: [{name: unsaved}]")

	b.open("/specs")
	b.inspect("no-specs")
	b.follow("#export-offers a")
	b.see(".figures", "Topics 2", "ACL bindings 2")
	b.fill("#selection [name=prefix]", "shop.")
	b.follow("#selection button")
	b.see("main", "Topics 1", `principal "untyped" has no type`, "operations: [read, write]")
	b.inspect("export-with-a-gap")

	b.follow("#adopt")
	b.see(".cm-content", "name: shop.orders")
	b.see("#preview", "adopted: nothing is written")
	b.inspect("export-in-the-editor")
	b.follow("#save")
	b.see("aside", "3 steps")
	saved, _, err := s.Specs.Get(t.Context(), s.actors[grants.Editor], "prod-shop", store.Latest)
	if err != nil || !saved.Scope.Equal(grants.ScopeOn("prod", "shop.")) || saved.Topics != 1 || saved.Bindings != 2 {
		t.Errorf("saved %+v, %v", saved, err)
	}
	b.open("/editor")
	b.see(".cm-content", "name: unsaved")
}
