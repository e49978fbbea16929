package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// rolledOut takes a text of the spec shop through review to prod.
func (s *site) rolledOut(text string) int64 {
	change := s.approved("shop", text)
	s.check(s.Changes.Apply(s.t.Context(), s.actors[grants.Editor], change.ID, change.Plan.Destroys()))
	return s.ended(change.ID).ID
}

func onApplied(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		return fmt.Sprintf(path, s.rolledOut("topics: [{name: a}]")), body
	}
}

func TestFromATopicsHistoryToARevertInChromium(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, fake.Properties()))
	const text = "topics:\n  - name: orders\n    partitions: %d\n    others:\n      retention.ms: %d\n      segment.ms: %d\n"
	const more = "  - name: refunds\nacls:\n  - {resource-type: topic, mask: orders, principals: [User:<b>shop], operations: [read]}\n"
	s.rolledOut(fmt.Sprintf(text, 2, 604800000, 60000))
	s.rolledOut(fmt.Sprintf(text, 4, 86400000, 120000) + more)
	s.rolledOut(fmt.Sprintf(text, 4, 86400000, 180000) + more)
	s.save("shop", fmt.Sprintf(text, 4, 86400000, 180000)+"  - name: drafts\n"+more)

	b := newBrowser(t, s.url)
	b.signIn("editor", password)
	b.open("/clusters/prod?q=orders")
	b.follow("td a.name")
	b.see("main", "Owned by shop", "Topic changed, 1 binding added", "604800000 (7 days) → 86400000 (1 day)", "ALLOW User:<b>shop read", "approver approved")
	b.follow(`#history a[href="/changes/2"]`)
	b.follow("#revert")
	b.see("main", "keeps the partitions", "Topic refunds is deleted", "as change 3 left it", "Create topic drafts")
	b.inspect("revert")
	b.fill("[name=reason]", "Too short")
	b.follow("[name=keep]")
	b.see("#notes-left", "refunds stays on the cluster")

	// Without scripts, a choice that wasn't previewed is shown before it is proposed.
	b.withoutScripts()
	b.open("/changes/2/revert?keep=on")
	b.fill("[name=reason]", "Too short")
	b.click("[name=overwrite]")
	b.click("[name=extras]")
	b.follow("#propose")
	b.see("main", "no longer the revert that you saw", "and overwritten")
	b.click("[name=extras]")
	b.follow("#propose")
	b.see("main", "Too short #4", "This reverts change #2", "What can't come back", "No part of the revert")
	b.inspect("reverting")
	b.follow("#reverts a")
	b.see(".reverted-by", "A revert has been proposed: #4")
	b.follow(`.past[href*=principal]`)
	b.see("main", "Principal User:<b>shop", "Asked for: 1 binding removed")

	fake.Close()
	b.open("/clusters/prod/history")
	b.fill("[name=name]", "orders v2")
	b.follow("#look-up")
	b.see("#problem", "can't be a topic's name")
	b.fill("[name=name]", "refunds")
	b.follow("#look-up")
	b.see("#history", "Topic created")
	b.open("/changes/2/revert")
	b.see("main", "The cluster can't be read")
	b.inspect("revert-unreachable")
}

func TestHistoryAndRevertOverTheAPI(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.rolledOut("topics: [{name: a, others: {retention.ms: 7}}]")
	s.rolledOut("topics: [{name: a, others: {retention.ms: 6}}]")
	s.rolledOut("topics: [{name: a, others: {retention.ms: 5}}]")
	script := s.script(grants.Editor)
	first := decode[api.History](script.get("/api/v1/clusters/prod/history?name=a&limit=4"))
	rest := decode[api.History](script.get("/api/v1/clusters/prod/history?kind=topic&name=a&cursor=" + first.Next))
	if len(first.Items) != 4 || len(rest.Items) != 2 || rest.Next != "" || first.Items[0].Differences[0].Fields[0].After.Text != "5" || first.Owners[0] != "shop" {
		t.Errorf("the pages are %+v and %+v", first, rest)
	}
	script.get("/api/v1/clusters/prod/history?kind=stream&name=none").want(t, http.StatusOK, `"items":[]`)
	script.get("/api/v1/clusters/prod/history").want(t, http.StatusUnprocessableEntity, "name")

	script.get("/api/v1/changes/2/revert").want(t, http.StatusOK, `"sort":"conflict"`, `"key":"topic a retention.ms"`)
	script.send(http.MethodPost, "/api/v1/changes/2/revert", `{"reason":"r"}`).want(t, http.StatusConflict, "no steps")
	planned := decode[api.PlannedRevert](script.get("/api/v1/changes/2/revert?overwrite=topic+a+retention.ms"))
	opened := decode[api.Change](script.send(http.MethodPost, "/api/v1/changes/2/revert",
		fmt.Sprintf(`{"reason":"r","overwrite":["topic a retention.ms"],"fingerprint":%q}`, planned.Fingerprint)).want(t, http.StatusCreated))
	if opened.State != store.StateOpen || opened.Reverts != 2 || len(opened.RevertNotes) != 2 || opened.Steps[0].Fields[0].After.Text != "7" {
		t.Errorf("the revert is %+v", opened)
	}
	script.get("/api/v1/changes/2").want(t, http.StatusOK, `"reverted_by":[4]`)
}

func TestAStreamsHistoryHasItsHaltsAndOrders(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	path, body := onLostCheckpoint("/api/v1/streams/copy/reset", `{"partitions":[{"topic":"a","partition":0,"to":"oldest"}]}`)(s)
	script := s.script(grants.Editor)
	actions := func() (all string) {
		for _, entry := range decode[api.History](script.get("/api/v1/clusters/prod/history?kind=stream&name=copy")).Items {
			all = entry.Action + " " + all
		}
		return all
	}
	eventually(t, "the halt", func() bool { return strings.Contains(actions(), "stream.halt") })
	script.send(http.MethodPost, path, body).want(t, http.StatusOK)
	script.send(http.MethodPost, "/api/v1/streams/copy/pause", "").want(t, http.StatusOK)
	if got := actions(); !strings.Contains(got, "topic.create") || !strings.Contains(got, "stream.reset") || !strings.Contains(got, "stream.pause") {
		t.Errorf("the stream's history is %s", got)
	}
	viewer := s.signedIn(grants.Viewer)
	viewer.get(viewer.get("/streams/copy").page().Find("#object-history").AttrOr("href", "")).want(t, http.StatusOK, "Halted", "Paused stream copy")
}
