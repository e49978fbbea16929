package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/handlers/service/audit"
	"kastellan/store"
)

// write is a route that writes. prepare makes what it acts on, and gives its path and body.
type write struct {
	needs   store.Role
	action  string
	prepare func(s *site) (path, body string)
}

func onChange(approved bool, path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		open := s.propose
		if approved {
			open = s.approved
		}
		change := open("shop", "topics: [{name: a}]")
		return fmt.Sprintf(path, change.ID), strings.ReplaceAll(body, "DIGEST", change.Digest)
	}
}

func onSpec(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		s.save("shop", "topics: [{name: a}]")
		s.save("shop", "topics: [{name: b}]")
		return path, body
	}
}

var writes = map[string]write{
	"POST /logout":                      {store.Viewer, "session.logout", onSpec("/logout", "")},
	"POST /specs":                       {store.Editor, "spec.save", onSpec("/specs", "name=new&text=topics:+[]")},
	"POST /specs/:name/restore":         {store.Editor, "spec.restore", onSpec("/specs/shop/restore", "revision=1&base=2")},
	"POST /changes":                     {store.Editor, "change.propose", onSpec("/changes", "spec=shop&cluster=prod&reason=r")},
	"POST /changes/:id/comment":         {store.Editor, "change.comment", onChange(false, "/changes/%d/comment", "comment=c")},
	"POST /changes/:id/approve":         {store.Approver, "change.approve", onChange(false, "/changes/%d/approve", "digest=DIGEST")},
	"POST /changes/:id/reject":          {store.Approver, "change.reject", onChange(false, "/changes/%d/reject", "comment=c")},
	"POST /changes/:id/withdraw":        {store.Editor, "change.withdraw", onChange(false, "/changes/%d/withdraw", "")},
	"POST /changes/:id/apply":           {store.Editor, "change.apply", onChange(true, "/changes/%d/apply", "")},
	"PUT /api/v1/specs/:name":           {store.Editor, "spec.save", onSpec("/api/v1/specs/new", "topics: []")},
	"POST /api/v1/changes":              {store.Editor, "change.propose", onSpec("/api/v1/changes", `{"spec":"shop","cluster":"prod","reason":"r"}`)},
	"POST /api/v1/changes/:id/comment":  {store.Editor, "change.comment", onChange(false, "/api/v1/changes/%d/comment", `{"comment":"c"}`)},
	"POST /api/v1/changes/:id/approve":  {store.Approver, "change.approve", onChange(false, "/api/v1/changes/%d/approve", `{"digest":"DIGEST"}`)},
	"POST /api/v1/changes/:id/reject":   {store.Approver, "change.reject", onChange(false, "/api/v1/changes/%d/reject", `{"comment":"c"}`)},
	"POST /api/v1/changes/:id/withdraw": {store.Editor, "change.withdraw", onChange(false, "/api/v1/changes/%d/withdraw", "")},
	"POST /api/v1/changes/:id/apply":    {store.Editor, "change.apply", onChange(true, "/api/v1/changes/%d/apply", "")},
}

// previews are sent as POST for their size, and write nothing. The login is the other exception.
var previews = []string{"POST /editor", "POST /editor/check", "POST /editor/preview", "POST /specs/:name/preview"}

func (s *site) audited(actor store.Role, action, outcome string) int {
	page := must(s.Audit.Search(s.t.Context(), s.actors[store.Admin], audit.Query{Actor: string(actor), Action: action}, 1000))
	return len(slices.DeleteFunc(page.Entries, func(e store.Entry) bool { return e.Outcome != outcome }))
}

func TestEveryRouteThatWritesIsGuardedAndAudited(t *testing.T) {
	found := 0
	for _, route := range fakeSite(t).Routes().Routes() {
		name := route.Method + " " + route.Path
		if route.Method == http.MethodGet || route.Method == "echo_route_not_found" || name == "POST /login" || slices.Contains(previews, name) {
			continue
		}
		w, known := writes[name]
		if !known {
			t.Errorf("%s is not in this test's table", name)
			continue
		}
		found++
		t.Run(name, func(t *testing.T) { w.check(t, route.Method) })
	}
	if found != len(writes) {
		t.Errorf("found %d of the %d routes in the table", found, len(writes))
	}
}

func (w write) check(t *testing.T, method string) {
	t.Helper()
	s := fakeSite(t)
	path, body := w.prepare(s)
	isAPI := strings.HasPrefix(path, api.Prefix)
	sendAs := func(role store.Role) reply {
		if isAPI {
			return s.script(role).send(method, path, body)
		}
		c := s.signedIn(role)
		return c.send(method, path, body+"&csrf="+c.csrf)
	}
	done := func() int { return s.audited("", w.action, store.OutcomeOK) }
	before := done()

	s.stranger().send(method, path, body).want(t, http.StatusUnauthorized)
	if isAPI {
		s.signedIn(store.Admin).send(method, path, body).want(t, http.StatusUnauthorized)
	} else {
		s.signedIn(store.Admin).send(method, path, body).want(t, http.StatusForbidden, "CSRF")
		s.signedIn(store.Admin).send(method, path, body+"&csrf="+s.signedIn(store.Viewer).csrf).want(t, http.StatusForbidden, "CSRF")
		s.script(store.Admin).send(method, path, body).want(t, http.StatusUnauthorized)
	}
	for _, role := range store.Roles()[:slices.Index(store.Roles(), w.needs)] {
		sendAs(role).want(t, http.StatusForbidden)
		if s.audited(role, w.action, store.OutcomeRefused) != 1 {
			t.Errorf("the refusal of %s is not in the audit log", role)
		}
	}
	if done() != before {
		t.Fatal("a refused request was carried out")
	}
	if r := sendAs(w.needs); r.status >= http.StatusBadRequest || done() != before+1 {
		t.Errorf("as %s: status %d, and %d audit entries", w.needs, r.status, done()-before)
	}
}

func TestPreviewsNeedASessionAndWriteNothing(t *testing.T) {
	s := fakeSite(t)
	s.save("shop", "topics: [{name: a}]")
	editor, form := s.signedIn(store.Editor), url.Values{"text": {"topics: [{name: a}]"}, "cluster": {"prod"}}
	before := s.audited(store.Editor, "", store.OutcomeOK)
	for _, route := range previews {
		path := strings.Replace(strings.TrimPrefix(route, "POST "), ":name", "shop", 1)
		s.stranger().form(path, form).want(t, http.StatusUnauthorized)
		editor.send(http.MethodPost, path, form.Encode()).want(t, http.StatusForbidden)
		editor.form(path, form).want(t, http.StatusOK)
	}
	if s.audited(store.Editor, "", store.OutcomeOK) != before {
		t.Error("a preview was audited as a write")
	}
}

func TestEveryRouteThatReadsNeedsALogin(t *testing.T) {
	s := fakeSite(t)
	for _, route := range s.Routes().Routes() {
		if route.Method != http.MethodGet || slices.Contains([]string{"/login", "/healthz", "/static/*"}, route.Path) {
			continue
		}
		r := s.stranger().get(strings.NewReplacer(":name", "prod", ":id", "1").Replace(route.Path))
		if r.status != http.StatusUnauthorized && !strings.HasPrefix(r.header.Get("Location"), "/login?") {
			t.Errorf("%s answers %d with no login", route.Path, r.status)
		}
	}
	s.stranger().get("/healthz").want(t, http.StatusOK, "ok")
}
