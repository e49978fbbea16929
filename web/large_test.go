package web

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/grants"
)

func manyTopics(prefix string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "  - {name: %s%d, partitions: 1, replication_factor: 1}\n", prefix, i)
	}
	return text.String()
}

func TestReadersOfALargePlanEachGetTheirOwnPartOfIt(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	text := "topics:\n" + manyTopics("bank.", 600)
	s.save("all", text)
	s.applied(s.actors[grants.Editor], "all", "A test")
	change := s.approved("all", text+manyTopics("shop.", 1))
	s.person("team", grants.Grant{Role: grants.Viewer, Prefix: "shop."})
	team, viewer, page := s.signedIn("team"), s.signedIn(grants.Viewer), fmt.Sprint("/changes/", change.ID)
	for range 2 {
		if body := team.get(page).body; !strings.Contains(body, "shop.0") || strings.Contains(body, "bank.") {
			t.Fatalf("the team sees:\n%s", body)
		}
		if body := viewer.get(page + "?show=unchanged&page=2").body; !strings.Contains(body, "600 unchanged") || !strings.Contains(body, "bank.") {
			t.Fatalf("a viewer of everything sees:\n%s", body)
		}
	}
	s.check(s.Changes.Apply(t.Context(), s.actors[grants.Editor], change.ID, nil))
	s.ended(change.ID)
	if steps := viewer.get(page).page().Find("#progress").Text(); !strings.Contains(steps, "1 done") {
		t.Errorf("after the apply, the steps are: %s", steps)
	}
}

func TestPagesReuseTheReadOfALargeClusterUntilItIsWrittenOrAskedForAgain(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	for i := range 501 {
		must(0, fake.CreateTopic(fmt.Sprint("old.", i), 1, nil))
	}
	s := newSite(t, named(t, "prod", 1, fake.Properties()))
	s.person("team", grants.Grant{Role: grants.Viewer, Prefix: "shop."})
	viewer, team, script := s.signedIn(grants.Viewer), s.signedIn("team"), s.script(grants.Viewer)
	const unmanaged, hygiene = "/clusters/prod/unmanaged", "/clusters/prod/hygiene"
	expect := func(as *caller, path, text string, want bool) {
		t.Helper()
		if r := as.get(path); r.status != http.StatusOK || strings.Contains(r.body, text) != want {
			t.Errorf("%s: status %d; want %s there: %t", path, r.status, text, want)
		}
	}
	meddle := func(name string) {
		s.check(fake.Allow(t.Context(), kafka.Everyone, kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: name}, kafka.OpRead))
	}
	meddle("bank.first")
	for _, page := range []string{unmanaged + "?kind=acl", hygiene} {
		expect(viewer, page, "bank.first", true)
		expect(team, page, "bank.first", false)
	}
	meddle("bank.second")
	expect(viewer, unmanaged+"?kind=acl", "bank.second", false)
	expect(script, "/api/v1"+unmanaged+"?kind=acl", "bank.second", true)
	viewer.get(unmanaged + "?fresh=true")
	expect(viewer, unmanaged+"?kind=acl", "bank.second", true)
	expect(viewer, hygiene, "bank.second", true)

	meddle("bank.third")
	expect(viewer, "/clusters/prod/acls", "bank.third", false)
	expect(script, "/api/v1/clusters/prod/access?principal=User:a&operation=read&resource_type=topic&name=bank.third", `"allowed":true`, true)
	expect(viewer, "/clusters/prod/acls", "bank.third", true)

	s.save("shop", "acls:\n  - {resource-type: topic, mask: shop.third, principals: [User:shop], operations: [read]}\n")
	s.applied(s.actors[grants.Editor], "shop", "A test")
	expect(viewer, "/clusters/prod/acls", "shop.third", true)
}

func TestALargeClustersRefusalToListACLsIsNotReused(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	for i := range 501 {
		must(0, fake.CreateTopic(fmt.Sprint("old.", i), 1, nil))
	}
	var allowed atomic.Bool
	fake.ControlKey(kmsg.DescribeACLs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		refusal, _ := request.ResponseKind().(*kmsg.DescribeACLsResponse)
		refusal.ErrorCode = kerr.ClusterAuthorizationFailed.Code
		return refusal, nil, !allowed.Load()
	})
	s := newSite(t, named(t, "prod", 1, fake.Properties()))
	viewer := s.signedIn(grants.Viewer)
	viewer.get("/clusters/prod/acls").want(t, http.StatusBadGateway, "may not list the ACLs")
	allowed.Store(true)
	// This stands for the few seconds in which any cluster's read is reused.
	must(s.Clusters.ReadWithin(t.Context(), "prod", kafka.Scope{ACLs: true}, 0))
	viewer.get("/clusters/prod/acls").want(t, http.StatusOK)
}

func TestTheBadgeOfTheInboxFollowsEachChangeAtOnce(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	approver, editor := s.signedIn(grants.Approver), s.signedIn(grants.Editor)
	expect := func(want string) {
		t.Helper()
		badge := func(as *caller) string { return as.get("/specs").page().Find(`.sidebar a[href="/"] .count`).Text() }
		if got := badge(approver) + "/" + badge(editor); got != want {
			t.Errorf("the approver's and the editor's badges are %s, want %s", got, want)
		}
	}
	expect("/")
	change := s.propose("shop", "topics: [{name: orders}]")
	expect("1/")
	s.check(s.Changes.Approve(t.Context(), s.actors[grants.Approver], change.ID, change.Digest, ""))
	expect("/1")
}
