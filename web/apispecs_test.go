package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka/grants"
	"kastellan/kafka/whocan"
)

func TestASpecsLifeOverTheAPI(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	editor := s.checkedScript(t, grants.Editor)
	converted := decode[api.Draft](editor("POST /drafts/csv", "TOPIC,a,producer,3,1,User:shop\nTOPIC,b,producer,1,1,User:shop\n", http.StatusOK))
	editor("POST /drafts/csv", "TOPIC,a,producer,3,1,User:shop\nTOPIC,b,producer,many,1,User:shop\n", http.StatusUnprocessableEntity, `"line":2`)
	editor("PUT /specs/shop", converted.Text, http.StatusOK)
	editor("PUT /specs/shop", "# The shop\n"+converted.Text, http.StatusOK, `"revision":2`)
	editor("GET /specs/shop/diff?from=1", "", http.StatusOK, `"to":2`, `\n+# The shop\n`)
	editor("GET /specs/shop/revisions?limit=1", "", http.StatusOK, `"revision":2`, `"next":"2"`)
	editor("GET /specs/shop/revisions?limit=1&cursor=2", "", http.StatusOK, `"revision":1`, `"next":""`)
	editor("POST /drafts/merge", fmt.Sprintf(`{"spec":"shop","base":1,"text":%q}`, converted.Text+"# The end\n"), http.StatusOK, `"base":2`, "# The shop", "# The end")
	s.checkedScript(t, grants.Viewer)("POST /drafts/merge", `{"spec":"shop","base":1,"text":"topics: []"}`, http.StatusForbidden)
	editor("POST /specs/shop/restore", `{"revision":1,"base":1}`, http.StatusPreconditionFailed)
	editor("POST /specs/shop/restore", `{"revision":1,"base":2}`, http.StatusOK, `"revision":3`)
	editor("POST /drafts/check", `{"text":"topics: [{name: a}]","prefix":"shop."}`, http.StatusOK, `"valid":false`, "outside this spec's scope")
	editor("POST /drafts/check", `{"text":"topics: []","spec":"a","prefix":"shop."}`, http.StatusUnprocessableEntity, "not both")
	editor("POST /drafts/check", `{"text":"topics:\n- nme: a"}`, http.StatusOK, `"valid":false`, `"line":2`)
	editor("POST /drafts/map-clusters", `{"text":"clusters: [live]\ntopics: []","names":{"live":"prod"}}`, http.StatusOK, "[prod]")
	editor("GET /templates?prefix=shop.", "", http.StatusOK, "name: shop.")

	s.save("other", "topics: []")
	editor("GET /specs/shop/items", "", http.StatusOK, `"key":"topic:b","kind":"topic","name":"b"`, `"revision":3`)
	const move = `{"target":"other","base":3,"items":["topic:b"]}`
	editor("POST /specs/shop/move/preview", move, http.StatusOK, `"spec":"other","base":1`, "name: b")
	editor("POST /specs/shop/move", move, http.StatusOK, `"name":"shop","revision":4`, `"name":"other","revision":2`)
	editor("POST /specs/shop/move", move, http.StatusPreconditionFailed)
	editor("PUT /specs/other/scope", `{"clusters":["prod"],"prefix":"b"}`, http.StatusOK, `"clusters":["prod"],"prefix":"b"`)
	editor("POST /specs/other/rename", `{"name":"bees"}`, http.StatusOK, `"name":"bees"`)

	change := s.proposeAs(s.actors[grants.Editor], "bees", "prod", "Honey")
	editor("GET /inbox", "", http.StatusOK, `"review":[]`, fmt.Sprintf(`"waiting":[{"id":%d`, change.ID))
	s.checkedScript(t, grants.Approver)("GET /inbox", "", http.StatusOK, fmt.Sprintf(`"review":[{"id":%d`, change.ID))
	editor("GET /changes?q=honey&state=open", "", http.StatusOK, `"reason":"Honey"`)
	editor("GET /changes?state=applied", "", http.StatusOK, `"items":[]`)
	applied := s.applied(s.actors[grants.Editor], "bees", "More honey")
	editor("GET /deployments?spec=bees", "", http.StatusOK, fmt.Sprintf(`[{"spec":"bees","cluster":"prod","revision":2,"change":%d}]`, applied.ID))
	editor("POST /specs/bees/archive", "", http.StatusOK, `"archived":true`)
}

func TestAStreamIsDraftedOverTheAPI(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.letApproverRead()
	s.deployShop("topics: [{name: orders}]")
	admin := s.checkedScript(t, grants.Admin)
	const stream = `{"spec":"shop","name":"copy","source":"prod","destination":"prod","topics":["orders"],"rename":"twin"}`
	s.checkedScript(t, grants.Editor)("POST /drafts/stream", stream, http.StatusForbidden)
	draft := decode[api.Draft](admin("POST /drafts/stream", stream, http.StatusOK, `"spec":"shop","base":1`, "rename: twin"))
	admin("PUT /specs/shop", draft.Text, http.StatusOK, `"revision":2`)
	s.applied(s.actors[grants.Admin], "shop", "A copy")
	admin("POST /drafts/stream", strings.Replace(stream, `"spec":"shop",`, "", 1), http.StatusConflict, "already a stream named copy")
	admin("GET /streams/copy/deletion", "", http.StatusOK, `"spec":"shop","base":2`, "disabled: true")
	admin("GET /streams/copy/way-back", "", http.StatusConflict)
}

func TestACLsAndQuotasOverTheAPI(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	editor := s.checkedScript(t, grants.Editor)
	many := make([]string, whocan.PageSize+1)
	for i := range many {
		many[i] = fmt.Sprintf("User:reader-%02d", i)
	}
	s.deployShop(`topics: [{name: orders}]
quotas: [{user: app, producer-byte-rate: 1024}]
acls:
  - {resource-type: topic, mask: orders, principals: [` + strings.Join(many, ", ") + `], operations: [read]}
  - {resource-type: topic, mask: gone, principals: ["User:*"], operations: [write]}`)
	const cluster = "GET /clusters/prod"
	first := decode[api.Bindings](editor(cluster+"/acls?operation=read&q=reader", "", http.StatusOK, `"managed":true,"specs":["shop"]`))
	last := decode[api.Bindings](editor(cluster+"/acls?operation=read&q=reader&cursor="+first.Next, "", http.StatusOK))
	if first.Total != len(many) || len(last.Items) != 1 || last.Items[0].Principal != many[whocan.PageSize] || last.Next != "" {
		t.Errorf("of %d, the last page is %+v", first.Total, last)
	}
	for list, field := range map[string]string{"/acls": "principal", "/principals": "name"} {
		path := cluster + list + "?q=reader"
		start := decode[api.Page[struct{}]](editor(path+"&limit=7", "", http.StatusOK))
		rest := decode[api.Page[struct{}]](editor(path+"&limit=44&cursor="+start.Next, "", http.StatusOK))
		if len(start.Items) != 7 || len(rest.Items) != 44 || rest.Total != len(many) || rest.Next != "" {
			t.Errorf("%s has %+v, and then %+v", list, start, rest)
		}
		editor(path+"&limit=1&cursor="+start.Next, "", http.StatusOK, `"`+field+`":"User:reader-07"`)
		editor(path+"&cursor=999", "", http.StatusOK, `"items":[],"next":""`)
		editor(path+"&limit=1001", "", http.StatusUnprocessableEntity, "query.limit")
	}
	editor(cluster+"/acls?type=thing", "", http.StatusUnprocessableEntity, "thing")
	editor(cluster+"/principals?q=reader-07", "", http.StatusOK, `"name":"User:reader-07","super_user":false,"topics":1`, `"total":1`)
	editor(cluster+"/principal?name=User:reader-07", "", http.StatusOK, `"reads":1`, `"topic":"orders"`)
	editor(cluster+"/resource?type=topic&name=orders", "", http.StatusOK, `"guarded":true`, `"readers":{"names":["User:reader-00"`)
	editor(cluster+"/hygiene?kind=everyone", "", http.StatusOK, `"kinds":[{"kind":"everyone","items":[{"resource_type":"topic","pattern":"LITERAL","name":"gone"`)
	editor(cluster+"/hygiene?cursor=2", "", http.StatusUnprocessableEntity, "takes a kind")
	editor(cluster+"/quotas", "", http.StatusOK, `"user":{"name":"app"}`, `1024`, `"specs":["shop"]`)

	offer := decode[api.AccessOffer](editor(cluster+"/access/offer?"+mayAppProduce, "", http.StatusOK, `"operation":"write"`))
	const propose = "POST /clusters/prod/access?" + mayAppProduce
	editor(propose, `{"fingerprint":"other","spec":"shop","reason":"r"}`, http.StatusConflict)
	editor(propose, `{"fingerprint":"`+offer.Fingerprint+`","spec":"shop","reason":"r"}`, http.StatusCreated, `"action":"create","kind":"acl"`)
}
