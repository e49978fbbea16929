package web

import (
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers"
	"kastellan/handlers/api"
	"kastellan/handlers/service/audit"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/store"
)

func TestSpecsOverTheAPI(t *testing.T) {
	t.Parallel()
	c := fakeSite(t).script(grants.Editor)
	const path = "/api/v1/specs/shop"
	c.get(path).want(t, http.StatusNotFound, "no spec named")
	c.send(http.MethodPut, path, "\ufefftopics:\r\n- name: a\r\n", "Content-Type", "application/yaml").want(t, http.StatusOK, `"name":"shop"`, `"revision":1`)
	c.send(http.MethodPut, path, "topics:\n- name: a\n").want(t, http.StatusOK, `"revision":1`)
	c.send(http.MethodPut, path+"?message=More", "topics: []", "If-Match", c.get(path).header.Get("ETag")).want(t, http.StatusOK, `"revision":2`, `"More"`)
	c.send(http.MethodPut, path, "acls: []", "If-Match", "1").want(t, http.StatusPreconditionFailed, "the latest is revision 2")
	c.get(path+"?revision=1").want(t, http.StatusOK, `"text":"topics:\n- name: a\n"`)
	c.get("/api/v1/specs").want(t, http.StatusOK, `"items":[{"name":"shop","revision":2`, `"next":""`)

	r := c.send(http.MethodPut, path, "topics:\n- name: a\n  partitons: 1\n- name: b c").want(t, http.StatusUnprocessableEntity)
	if problem := decode[api.Problem](r); problem.Line != 3 || problem.Column != 3 || len(problem.Errors) != 2 || r.header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("got %+v as %s", problem, r.header.Get("Content-Type"))
	}
	c.send(http.MethodPut, path, "").want(t, http.StatusUnprocessableEntity, "the spec is empty")
	c.send(http.MethodPut, path, strings.Repeat("#", spec.MaxBytes+1)).want(t, http.StatusRequestEntityTooLarge, "64 MiB")
	c.send(http.MethodPut, path, "topics: []\n"+strings.Repeat("#", 2*handlers.MaxBody)).want(t, http.StatusOK)
}

func TestAChangeOverTheAPI(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	if err := fake.CreateTopic("old", 1, nil); err != nil {
		t.Fatal(err)
	}
	s := newSite(t, named(t, "prod", 1, fake.Properties()))
	author, reviewer := s.script(grants.Admin), s.script(grants.Approver)
	post := func(c *caller, path, body string) reply { return c.send(http.MethodPost, "/api/v1"+path, body) }
	author.send(http.MethodPut, "/api/v1/specs/shop", "topics: [{name: orders}, {name: old, disabled: true}]").want(t, http.StatusOK)
	const proposal = `{"spec": "shop", "cluster": "prod", "reason": "Open the shop"}`
	post(author, "/changes", `{"spec": "shop", "cluster": "nowhere", "reason": "r"}`).want(t, http.StatusNotFound, "no cluster named")
	post(author, "/changes", `{"spec": "shop"`).want(t, http.StatusBadRequest)
	post(author, "/changes", strings.Repeat(" ", handlers.MaxBody)+proposal).want(t, http.StatusRequestEntityTooLarge)
	change := decode[api.Change](post(author, "/changes", proposal).want(t, http.StatusCreated,
		`"id":1,"state":"open"`, `{"action":"create","kind":"topic","name":"orders"}`, `"findings":[{"severity":"note","message":"deleting topic old loses no records`))

	approval := `{"digest": "` + change.Digest + `"}`
	post(author, "/changes/1/apply", `{"confirm": ["old"]}`).want(t, http.StatusConflict, "needs 1 approval")
	post(author, "/changes/1/approve", approval).want(t, http.StatusForbidden)
	post(reviewer, "/changes/1/approve", `{"digest": "other"}`).want(t, http.StatusConflict)
	post(reviewer, "/changes/1/approve", approval).want(t, http.StatusOK, `"state":"approved"`)
	post(author, "/changes/1/apply", `{}`).want(t, http.StatusConflict, "confirm")
	post(author, "/changes/1/apply", `{"confirm": ["old"]}`).want(t, http.StatusAccepted)
	eventually(t, "it is applied", func() bool { return decode[api.Change](author.get("/api/v1/changes/1")).State == store.StateApplied })
	post(author, "/changes", proposal).want(t, http.StatusCreated, `"steps":[]`, `"findings":[]`)
	author.get("/api/v1/changes?limit=1").want(t, http.StatusOK, `"id":2`, `"next":"2"`)

	found := decode[api.List[audit.Record]](author.get("/api/v1/audit?q=shop&actor=admin&cluster=prod&object=old&from=2020-01-01&to=2999-01-01T00:00:00Z"))
	if len(found.Items) != 1 || found.Items[0].Action != "topic.delete" || found.Items[0].Reason != "Open the shop" || !strings.Contains(string(found.Items[0].Before), `"partitions":"1"`) {
		t.Errorf("found %+v", found)
	}
	author.get("/api/v1/audit/verify").want(t, http.StatusOK, `"whole":true`)
	author.get("/api/v1/nothing").want(t, http.StatusNotFound, `"status":404`)
}
