package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/views"
)

// resetPreview is sent as POST for its body, and writes nothing.
const resetPreview = "POST /api/v1/clusters/:name/groups/:group/reset/preview"

// onGroup has the cluster extra, with the group g.
func onGroup(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		fake, ctx := fakeCluster(s.t), s.t.Context()
		s.check(errors.Join(fake.CreateTopic("a", 1, nil), fake.Commit(ctx, "g", "a", 0), s.Clusters.Add(ctx, s.actors[grants.Admin], "extra", pasted(fake.Properties()), 1)))
		return path, body
	}
}

var firstOrder = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// withOrders has the topic orders on prod, whose one partition has ten records, a minute apart.
func withOrders(t *testing.T) (*site, *embedded.Cluster) {
	t.Helper()
	fake := fakeCluster(t)
	s, producer := newSite(t, named(t, "prod", 1, fake.Properties())), must(fake.Producer())
	defer producer.Close()
	s.check(fake.CreateTopic("orders", 1, nil))
	for i := range 10 {
		s.check(producer.Produce(t.Context(), embedded.Record{Topic: "orders", Time: firstOrder.Add(time.Duration(i) * time.Minute)}))
	}
	return s, fake
}

func groupRoute(group, rest string) string {
	return "/api/v1/clusters/prod/groups/" + url.PathEscape(group) + rest
}

func TestTheAPIFindsAGroupOfAnyName(t *testing.T) {
	t.Parallel()
	s, fake := withOrders(t)
	names := []string{"plain", "a/b", "a%2Fb", "100%", "%41", "A", " spaced out ", "a/b%/c d", "a/reset", "wh?at#", "grüße+,;"}
	for i, name := range names {
		s.check(fake.Commit(t.Context(), name, "orders", int64(i)))
	}
	viewer, editor := s.script(grants.Viewer), s.script(grants.Editor)
	for i, name := range names {
		viewer.get(groupRoute(name, "")).want(t, http.StatusOK, fmt.Sprintf(`"lag":%d,`, 10-i), `"state":"Empty"`)
		change := decode[api.Change](editor.send(http.MethodPost, groupRoute(name, "/delete"), `{"reason":"r"}`).want(t, http.StatusCreated))
		if change.Request.Name != name {
			t.Errorf("asked to delete %q, and proposed %q", name, change.Request.Name)
		}
	}
	viewer.get(groupRoute("nobody", "")).want(t, http.StatusNotFound, "no group named")
	viewer.get(groupRoute("\xff", "")).want(t, http.StatusUnprocessableEntity, "UTF-8")

	s.check(s.Groups.Refresh(t.Context(), s.actors[grants.Viewer], "prod"))
	var listed []string
	for cursor := ""; ; {
		page := decode[api.GroupList](viewer.get("/api/v1/clusters/prod/groups?limit=4&cursor="+cursor).want(t, http.StatusOK))
		for _, group := range page.Items {
			listed = append(listed, group.Name)
		}
		if cursor = page.Next; cursor == "" {
			break
		}
	}
	if !slices.Equal(listed, slices.Sorted(slices.Values(names))) {
		t.Errorf("the pages have %q", listed)
	}
}

func TestTheAPIPreviewsAResetAndRefusesASlip(t *testing.T) {
	t.Parallel()
	s, fake := withOrders(t)
	s.check(fake.Commit(t.Context(), "g", "orders", 7))
	editor, preview := s.script(grants.Editor), groupRoute("g", "/reset/preview")
	editor.send(http.MethodPost, preview, `{"to":"time","time":"2026-03-01 13:02","zone":"Europe/Berlin"}`).want(t, http.StatusOK, `"read_again":5`, `"before":7,"after":2`)
	editor.get(groupRoute("g", "/delete/preview")).want(t, http.StatusOK, `"before":7,"after":null`)
	s.script(grants.Viewer).get(groupRoute("g", "/delete/preview")).want(t, http.StatusForbidden)
	s.script(grants.Viewer).send(http.MethodPost, preview, `{"to":"latest"}`).want(t, http.StatusForbidden)
	s.stranger().send(http.MethodPost, preview, `{"to":"latest"}`).want(t, http.StatusUnauthorized)
	for body, words := range map[string]string{
		`"to":"newest"`:                                     "must be earliest, latest",
		`"to":"latest","topic":""`:                          "topic is empty",
		`"to":"latest","topic":"orders","partitions":[]`:    "partitions is empty",
		`"to":"latest","topic":"orders","partitions":[-1]`:  "is no partition",
		`"to":"latest","partitions":[0]`:                    "name the topic",
		`"to":"latest","offset":3`:                          "goes only with",
		`"to":"offset","topic":"orders"`:                    "offset is missing",
		`"to":"offset","offset":3`:                          "one topic only",
		`"to":"offset","offset":-1,"topic":"orders"`:        "0 or more",
		`"to":"time","time":"2026-03-01 12:00"`:             "no time zone",
		`"to":"before","change":99`:                         "no change 99",
		`"to":"latest","topic":"orders","partition":[0, 1]`: "unexpected property",
	} {
		editor.send(http.MethodPost, groupRoute("g", "/reset"), `{"reason":"r",`+body+`}`).want(t, http.StatusUnprocessableEntity, words)
	}
	if open := must(s.Changes.List(t.Context(), s.actors[grants.Admin], store.ChangeFilter{})); len(open) > 0 {
		t.Errorf("a preview or a slip opened %v", open)
	}
	other := s.propose("shop", "topics: [{name: a}]")
	editor.get(fmt.Sprintf("/api/v1/changes/%d/offsets", other.ID)).want(t, http.StatusNotFound, "not about a group")
}

func TestAGroupIsResetDeletedAndBroughtBackInTheBrowser(t *testing.T) {
	t.Parallel()
	const group, client = `<img src=x onerror="throw 1">/50%`, "<script>throw 2</script>"
	s, fake := withOrders(t)
	s.check(errors.Join(fake.CreateTopic("refunds", 3, nil), fake.Commit(t.Context(), group, "orders", 7), fake.CommitEach(t.Context(), group, "refunds", 0, 0),
		fake.Commit(t.Context(), "overtaken", "orders", 1), fake.DeleteRecords("orders", 0, 2)))
	leave := must(fake.Join(embedded.Member{Group: group, ClientID: client, Topics: []string{"orders"}}))
	defer leave()
	must(fake.WaitGroupStable(t.Context(), group, 1))
	b := newBrowser(t, s.url)
	b.signIn("editor", password)

	b.open(views.GroupsURL("prod"))
	b.follow("#snapshot-age button")
	b.follow(`th a[href*="sort=-lag"]`)
	b.see("#groups tbody", "overtaken out of range 9 Empty 0 Classic orders "+group+" 3 Stable 1")
	b.inspect("groups")
	b.open(views.GroupURL("prod", "overtaken", ""))
	b.see("main", "The commit is outside the log in 1 partition", "1 deleted unread")
	b.open(views.GroupsURL("prod") + "?state=Stable&q=REFUND")
	b.see("#group-count", "1 of 2 groups")
	b.follow("#groups tbody a")
	b.see("#offsets tbody", "orders 0 3 7 2 10 "+client, "refunds 2 unknown no commit")
	b.see("#members tbody", client+" 127.0.0.1", "None orders 0")
	b.inspect("group")

	b.follow("#reset")
	b.click("[name=to][value=time]")
	b.fill("[name=time]", "2026-03-01 13:04")
	b.fill("[name=zone]", "Berlin")
	b.fill("[name=topic]", "orders")
	b.follow("#preview")
	b.see("#field-problem", `There is no time zone "Berlin"`)
	b.fill("[name=zone]", "Europe/Berlin")
	b.follow("#preview")
	b.see("main", "2026-03-01 12:04:00 UTC", "has 1 member", "3 read again", "partition 0 offset 7 lag 3 partition 0 offset 4 lag 6 reads 3 again")
	b.inspect("group-reset")

	b.withoutScripts()
	b.fill("[name=reason]", "Replay the orders")
	b.follow("#propose button")
	approve := func(id int64) {
		s.check(s.Changes.Approve(t.Context(), s.actors[grants.Approver], id, s.ended(id).Digest, ""))
		b.open(views.ChangeURL(id))
	}
	applied := func(id int64) {
		b.follow("#apply")
		s.ended(id)
		b.open(views.ChangeURL(id))
		b.see("#state", "Applied")
	}
	approve(1)
	b.seeOnReload("#held", "has 1 member", "keeps its approvals")
	b.see(".page-head", "On hold")
	b.inspect("group-held")
	leave()
	s.check(fake.Commit(t.Context(), group, "orders", 9))
	b.follow("#held a")
	b.seeOnReload("#offset-diff", "partition 0 offset 9 lag 1 partition 0 offset 4", "prod now")
	applied(1)
	b.see("main", "Before the apply", "It skips 0 records, and reads 5 again")

	b.follow("#state a")
	b.follow("#delete")
	b.see("#offset-diff", "−3 committed offsets", "partition 0 offset 4")
	b.inspect("group-delete")
	b.fill("[name=reason]", "Retire it")
	b.follow("#propose button")
	approve(2)
	applied(2)
	b.follow("#state a")
	b.see("main", "prod has no such group", "Retire it", "Replay the orders")
	b.open(views.ChangeURL(2))
	b.follow("#revert")
	b.fill("[name=reason]", "It is still needed")
	b.follow("#propose button")
	approve(3)
	applied(3)
	s.script(grants.Viewer).get(groupRoute(group, "")).want(t, http.StatusOK, `"lag":6`)
	b.open(views.HistoryURL("prod", "group", group))
	b.see("#history", "It is still needed", "The deletion of group "+group, "Replay the orders")
	b.inspect("group-history")
	if b.has("main img, main script") {
		t.Error("a name has become markup")
	}

	editor := s.signedIn(grants.Editor)
	editor.get("/changes").want(t, http.StatusOK, "offset reset "+group, "group deletion "+group)
	editor.get(views.HistoryURL("prod", "topic", "orders")).want(t, http.StatusOK, "The offset reset of group "+group)
	editor.get(views.RevertURL(1)).want(t, http.StatusOK, "Go back to the offsets before")
	lost := editor.form(views.GroupURL("prod", "nobody", "/delete"), url.Values{"form": {"propose"}, "reason": {"A long thought"}})
	lost.want(t, http.StatusNotFound, "no group named", "A long thought")
	if page := s.signedIn(grants.Viewer).get(views.GroupURL("prod", group, "")).want(t, http.StatusOK).body; strings.Contains(page, `id="reset"`) {
		t.Error("a viewer is offered a reset")
	}
}

func TestTheGroupPagesTellADeadClusterFromAnEmptyOne(t *testing.T) {
	t.Parallel()
	dead := fakeCluster(t)
	properties := dead.Properties()
	dead.Close()
	s := newSite(t, named(t, "prod", 1, fakeCluster(t).Properties()), named(t, "dead", 1, properties))
	s.person("team", grants.Grant{Role: grants.Viewer, Prefix: "shop."})
	viewer := s.signedIn(grants.Viewer)
	viewer.get(views.GroupsURL("prod")).want(t, http.StatusOK, "A group appears when")
	s.signedIn("team").get(views.GroupsURL("prod")).want(t, http.StatusOK, "No groups within your grants")
	viewer.get(views.GroupsURL("dead")).want(t, http.StatusOK, "dead can't be read")
	viewer.get(views.GroupURL("dead", "g", "")).want(t, http.StatusOK, "dead can't be read")
	viewer.get(views.GroupURL("prod", "g", "/reset")).want(t, http.StatusForbidden, "editor role")
	s.script(grants.Viewer).get("/api/v1/clusters/dead/groups/g").want(t, http.StatusBadGateway)
}

func demosResetCanBeApplied(t *testing.T, s *site, demo *Demo) {
	login := demo.Logins.Main[0]
	reviewer := must(s.Accounts.BySession(t.Context(), must(s.Accounts.Login(t.Context(), login.Name, login.Password, "127.0.0.1")), "127.0.0.1"))
	s.actors = map[grants.Role]service.Actor{grants.Admin: reviewer}
	eventually(t, "the indexer runs, and is behind", func() bool {
		indexer := must(s.Groups.Get(t.Context(), reviewer, "prod", "platform.log-indexer"))
		return indexer.Members == 2 && indexer.Lag.Records > 0
	})
	lag := func() int64 {
		return must(s.Groups.Get(t.Context(), reviewer, "prod", "platform.log-archiver")).Lag.Records
	}
	before, reset := lag(), must(s.Changes.List(t.Context(), reviewer, store.ChangeFilter{Text: "offset reset"}))[0]
	s.check(errors.Join(s.Changes.Approve(t.Context(), reviewer, reset.ID, reset.Digest, ""), s.Changes.Apply(t.Context(), reviewer, reset.ID, nil)))
	if state := s.ended(reset.ID).State; state != store.StateApplied || lag() <= before {
		t.Errorf("the reset is %s, and the lag went from %d to %d", state, before, lag())
	}
}
