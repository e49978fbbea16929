package web

import (
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
)

func TestProposingAndApplyingSchemasInTheBrowser(t *testing.T) {
	t.Parallel()
	fake := embedded.StartRegistry()
	t.Cleanup(fake.Close)
	prod := named(t, "prod", 0, fakeCluster(t).Properties())
	prod.Registry = fake.Settings()
	s := newSite(t, prod)
	s.signedIn(grants.Editor).get("/editor?template=schemas&cluster=prod").want(t, http.StatusOK, "compatibility: BACKWARD")
	const old = "<i>old, one"
	order := func(more string) string {
		return "schemas:\n  - subject: orders-value\n    compatibility: FULL\n    schema: |\n" +
			`      {"type": "record", "name": "Order", "fields": [{"name": "id", "type": "string"}` + more + "]}\n  - subject: " + old + "\n"
	}
	first := s.propose("shop", order("")+`    schema: '"int"'`)
	s.check(s.Changes.Apply(t.Context(), s.actors[grants.Editor], first.ID, nil))
	s.ended(first.ID)

	b := newBrowser(t, s.url)
	b.signIn("editor", password)
	b.open("/specs/shop/edit")
	b.fill(".cm-content", order(`, {"name": "note", "type": "strin"}`)+"    disabled: true")
	b.see("#preview", "not valid Avro")
	b.fill(".cm-content", order(`, {"name": "note", "type": "string", "doc": "<b>free</b>", "default": ""}`)+"    disabled: true")
	b.see("#preview .schema-lines", `"doc": "<b>free</b>"`)
	b.see("#preview", "compatible with version 1 under FULL", "may become unreadable")
	b.follow("#save")

	b.withoutScripts()
	b.fill("[name=reason]", "Add a note")
	b.follow("aside button.primary")
	b.see("main", "Subject orders-value", `{"name": "note"`, "Type "+old+" to delete the subject")
	b.inspect("schema-change")
	b.fill("[name=confirm]", old)
	b.follow("#apply")
	s.ended(2)
	b.open("/changes/2")
	b.see("main", "Applied", "It is version 2")
	b.open("/clusters/prod/history?kind=schema&name=orders-value")
	b.see("main", "Owned by shop", `{"name": "note"`)
	b.inspect("schema-history")

	answer := decode[api.Change](s.script(grants.Viewer).get(api.Prefix+"/changes/2").want(t, http.StatusOK))
	if step := answer.Steps[0]; step.Action != "register" || !strings.Contains(step.Diff, "\n+    {\"name\": \"note\"") {
		t.Errorf("the API has %+v", answer)
	}
}
