package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/api"
	"kastellan/handlers/service/changes"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
)

// driftChecks are sent as POST, and do no more than reading the drift does.
var driftChecks = []string{"POST /clusters/:name/drift/check", "POST /api/v1/clusters/:name/drift/put-back/preview", "POST /api/v1/clusters/:name/drift/adopt/preview"}

func (s *site) deployShop(text string) {
	id := s.approved("shop", text).ID
	s.check(s.Changes.Apply(s.t.Context(), s.actors[grants.Editor], id, nil))
	s.ended(id)
}

func onDrift(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		fake := fakeCluster(s.t)
		s.check(s.Clusters.Add(s.t.Context(), s.actors[grants.Admin], "extra", pasted(fake.Properties()), 0))
		s.save("shop", "topics: [{name: a}]")
		id := must(s.Changes.Propose(s.t.Context(), s.actors[grants.Editor], changes.Proposal{Spec: "shop", Cluster: "extra", Reason: "A test"}))
		s.check(s.Changes.Apply(s.t.Context(), s.actors[grants.Editor], id, nil))
		s.ended(id)
		s.check(fake.DeleteTopic("a"))
		return path, body
	}
}

const driftingShop = `# The shop's topics.
topics:
  - name: orders
    partitions: 2
    others:
      retention.ms: 604800000 # as agreed with the warehouse
  - name: carts
    partitions: 1
`

func TestDriftInTheBrowser(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, fake.Properties()), named(t, "down", 0, map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}))
	s.deployShop(driftingShop)
	s.check(errors.Join(fake.Configure(t.Context(), "orders", "retention.ms", new("3600000")), fake.DeleteTopic("carts"), fake.CreateTopic("stray", 3, nil)))
	b := newBrowser(t, s.url)
	b.signIn("editor", password)
	b.follow(`.sidebar a[href="/drift"]`)
	b.see("[data-cluster=prod]", "Not checked yet")
	b.follow("[data-cluster=down] .check-now")
	b.follow("[data-cluster=prod] .check-now")
	b.see("[data-cluster=down]", "Can't be read", "refused the connection")
	b.see(".sidebar", "Drift 2", "prod 2")
	b.open("/")
	b.see("#drift-line", "2 items of drift")
	b.open("/clusters/prod")
	b.follow("#drift")
	b.see("[data-name=orders]", "604800000 7 days", "3600000 1 hour", "First seen")

	b.follow("[data-name=orders] .put-back")
	b.see("main", "Put back topic carts", "returns empty")
	b.inspect("drift-put-back")
	b.open("/clusters/prod/drift")
	b.click("[data-name=orders] [type=checkbox]")
	b.follow(".adopt-several")
	b.see("#text .new", "retention.ms: 3600000 # as agreed with the warehouse")
	b.see("#also", "Create topic carts (which puts back")
	b.inspect("drift-adopt")

	b.withoutScripts()
	b.open("/clusters/prod/drift/adopt?spec=shop&item=" + plan.Target{Kind: plan.KindTopic, Name: "orders"}.ID())
	b.fill("[name=reason]", "The hour was on purpose")
	b.click("[name=also]")
	s.check(fake.Configure(t.Context(), "orders", "retention.ms", new("7200000")))
	b.follow("#offer button")
	b.see("main", "has changed since this was shown", "7200000")
	b.click("[name=also]")
	b.follow("#offer button")
	b.see("main", "The hour was on purpose", "Needs review")
	b.open("/clusters/prod/drift")
	b.see("[data-name=carts] .clearing", "change #2 will clear it")
	b.follow("[data-name=orders] .clearing")
	s.check(s.Changes.Approve(t.Context(), s.actors[grants.Approver], 2, must(s.db.Change(t.Context(), 2)).Digest, ""))
	s.check(s.Changes.Apply(t.Context(), s.actors[grants.Editor], 2, nil))
	eventually(t, "the apply has cleared the items", func() bool { return len(must(s.Drift.Report(t.Context(), s.actors[grants.Editor], "prod")).Items) == 0 })
	b.open("/clusters/prod/drift")
	b.see("#verdict", "No drift")
	b.follow(`.tabs a[href$=unmanaged]`)
	b.follow("#export")
	b.await("the export in the editor", func() bool {
		return strings.Contains(b.evaluate(`document.querySelector("textarea").value`), "name: stray")
	})
}

func TestDriftThroughTheAPI(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, fake.Properties()), named(t, "down", 0, map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}))
	s.deployShop(driftingShop + "quotas: [{user: a, producer-byte-rate: 5}]")
	const path = api.Prefix + "/clusters/prod/drift"
	editor, page := s.script(grants.Editor), s.signedIn(grants.Editor)
	editor.get(path).want(t, http.StatusOK, `"items":[]`, `"complete":true`)
	editor.get(api.Prefix+"/clusters/down/drift").want(t, http.StatusBadGateway, "can't be read")
	editor.get(api.Prefix+"/clusters/none/drift").want(t, http.StatusNotFound)
	page.get("/clusters/down/unmanaged").want(t, http.StatusBadGateway, "The cluster can't be read")
	s.signedIn(grants.Viewer).send(http.MethodPost, "/clusters/prod/drift/check", "").want(t, http.StatusForbidden, "CSRF")

	s.check(errors.Join(fake.Grow(t.Context(), "orders", 3), fake.CreateTopic("stray-1", 1, nil), fake.CreateTopic("stray-2", 1, nil)))
	listed := editor.get(path).want(t, http.StatusOK, `"kind":"topic","name":"orders","spec":"shop"`, `{"name":"partitions","applied":{"text":"2"},"live":{"text":"3"}}`)
	choice := fmt.Sprintf(`{"spec":"shop","reason":"r","items":[%s]}`, decode[struct{ Items []json.RawMessage }](listed).Items[0])
	editor.send(http.MethodPost, path+"/put-back", choice).want(t, http.StatusConflict, "Kafka can't take any away")
	page.get("/clusters/prod/drift/put-back?spec=shop").want(t, http.StatusOK, "This can't be proposed")
	s.script(grants.Viewer).send(http.MethodPost, path+"/adopt/preview", choice).want(t, http.StatusForbidden)
	editor.send(http.MethodPost, path+"/adopt/preview", choice).want(t, http.StatusOK, "partitions: 3", `"also":[]`)
	editor.send(http.MethodPost, path+"/adopt", `{"spec":"shop","reason":"r","items":[]}`).want(t, http.StatusUnprocessableEntity)
	editor.send(http.MethodPost, path+"/adopt", choice).want(t, http.StatusCreated, `"state":"open"`, `"revision":2`)
	editor.get(api.Prefix+"/drift").want(t, http.StatusOK, `"change":2`, `"cluster":"down","complete":false,"problem"`)

	const unmanaged = api.Prefix + "/clusters/prod/unmanaged"
	editor.get(unmanaged+"?limit=1").want(t, http.StatusOK, "stray-1", `"next":"1","total":2`)
	editor.get(unmanaged+"?limit=1&cursor=1").want(t, http.StatusOK, "stray-2", `"next":""`)
	editor.get(unmanaged+"?kind=group").want(t, http.StatusUnprocessableEntity, "topic, acl or quota")
	editor.get(unmanaged+"/export?q=-2").want(t, http.StatusOK, `"topics":1`, "stray-2")
	page.get("/clusters/prod/unmanaged/download").want(t, http.StatusOK, "name: stray-1")

	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeClientQuotas}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	editor.get(path).want(t, http.StatusOK, `"complete":false`, `"quotas":"denied"`)
	page.get("/clusters/prod/drift").want(t, http.StatusOK, "Part of prod can't be checked", "may not list quotas")
	s.stranger().get("/metrics").want(t, http.StatusOK, `kastellan_drift_items{cluster="prod"} 1`, `kastellan_drift_check_incomplete{cluster="prod"} 1`, `kastellan_drift_check_failed{cluster="down"} 1`)
}
