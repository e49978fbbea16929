package web

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"kastellan/handlers"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
)

func TestSessions(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	login := func(next string, headers ...string) reply {
		return s.stranger().send(http.MethodPost, "/login", url.Values{"name": {"Editor"}, "password": {password}, "next": {next}}.Encode(), headers...)
	}
	for next, want := range map[string]string{"/audit?q=a": "/audit?q=a", "//example.org": "/", `/\example.org`: "/", "https://example.org": "/", "/\t/example.org": "/"} {
		if got := login(next).header.Get("Location"); got != want {
			t.Errorf("next %q leads to %q", next, got)
		}
	}
	if cookie := login("/", "X-Forwarded-Proto", "https").header.Get("Set-Cookie"); !strings.HasSuffix(cookie, "HttpOnly; Secure; SameSite=Lax") {
		t.Errorf("the cookie is %s", cookie)
	}
	login("/", "Sec-Fetch-Site", "cross-site").want(t, http.StatusForbidden, "another site")

	c := s.signedIn(grants.Editor)
	if policy := c.get("/").header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'; script-src 'self';") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %s", policy)
	}
	cookie := c.client.Jar.Cookies(must(url.Parse(s.url)))[0].String()
	c.form("/logout", nil).want(t, http.StatusSeeOther)
	s.stranger().send(http.MethodGet, "/", "", "Cookie", cookie).want(t, http.StatusSeeOther)
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x id=injected>"'`
	s := fakeSite(t)
	c := s.signedIn(grants.Editor)
	text := "# </textarea>" + markup + "\nacls: [{resource-type: group, mask: '<img id=injected>', principals: ['User:<img id=injected>'], operations: [read]}]"
	c.form("/specs", url.Values{"name": {"shop"}, "text": {text}, "message": {markup}}).want(t, http.StatusSeeOther)
	c.form("/changes", url.Values{"spec": {"shop"}, "cluster": {"prod"}, "reason": {markup}}).want(t, http.StatusSeeOther)
	c.form("/changes/1/comment", url.Values{"comment": {markup}}).want(t, http.StatusSeeOther)
	search := "?q=" + url.QueryEscape(markup)
	for _, path := range []string{"/", "/specs/shop", "/specs/shop/edit", "/specs/shop/history", "/specs/shop/preview", "/changes" + search, "/changes/1", "/audit" + search} {
		if c.get(path).want(t, http.StatusOK, "id=injected>").page().Find("#injected").Length() > 0 {
			t.Errorf("%s made an element of it", path)
		}
	}
}

func TestASpecPastTheLimitComesBackInTheEditor(t *testing.T) {
	t.Parallel()
	c := fakeSite(t).signedIn(grants.Editor)
	text := "\ntopics: []\n" + strings.Repeat("#", spec.MaxBytes)
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range map[string]string{"csrf": c.csrf, "name": "shop", "text": text} {
		if err := form.WriteField(name, value); err != nil {
			t.Fatal(err)
		}
	}
	if err := form.Close(); err != nil {
		t.Fatal(err)
	}
	r := c.send(http.MethodPost, "/specs", body.String(), "Content-Type", form.FormDataContentType())
	page := r.page()
	if problem := page.Find("[role=alert]").Text(); r.status != http.StatusUnprocessableEntity || !strings.Contains(problem, "line 3") || page.Find("#text").Text() != text {
		t.Errorf("got %d: %s", r.status, problem)
	}
}

func TestBadFormsAndAddresses(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.propose("shop", "topics: [{name: a}]")
	c := s.signedIn(grants.Approver)
	c.form("/changes/1/comment", url.Values{"comment": {strings.Repeat("x", handlers.MaxBody)}}).want(t, http.StatusRequestEntityTooLarge, "1 MiB")
	c.form("/changes/1/approve", url.Values{"digest": {"other"}, "comment": {"My words"}}).want(t, http.StatusConflict, "not the digest", "My words")
	c.form("/specs", url.Values{"name": {"shop"}, "text": {"acls: []"}}).want(t, http.StatusPreconditionFailed, "already a spec named shop", "acls: []")
	c.form("/changes", url.Values{"spec": {"shop"}, "cluster": {"prod"}}).want(t, http.StatusUnprocessableEntity, "reason is required")
	c.get("/changes/x").want(t, http.StatusNotFound)
	c.get("/specs/shop?revision=9").want(t, http.StatusNotFound, "no revision 9")
	c.get("/specs/shop/compare?from=x").want(t, http.StatusUnprocessableEntity, "whole number")
	c.get("/changes/1?page=99&show=odd&steps=-1").want(t, http.StatusOK, "Nothing matches")
	c.get("/audit?from=yesterday").want(t, http.StatusUnprocessableEntity, "must be a date")
	c.get("/audit/export?format=xml").want(t, http.StatusUnprocessableEntity, "csv or json")
	c.get("/audit/export?format=csv&action=change").want(t, http.StatusOK, "id,time,actor", "change.propose")
}

func TestALargeDiffIsPagedAndLosesNoStep(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	var text strings.Builder
	text.WriteString("acls:\n")
	const groups = 1000
	for i := range groups {
		text.WriteString("- {resource-type: group, mask: g" + strconv.Itoa(i) + ", principals: [User:a], operations: [read]}\n")
	}
	s.propose("shop", text.String())
	c, shown, pages := s.signedIn(grants.Viewer), 0, 0
	for path := "/changes/1"; path != ""; pages++ {
		page := c.get(path).page()
		shown += page.Find(".operation.is-added").Length()
		path = page.Find("a[rel=next]").AttrOr("href", "")
	}
	if shown != groups || pages < 2 {
		t.Errorf("%d bindings on %d pages", shown, pages)
	}
}

func TestAnOpenEditorFollowsARename(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.save("shop", "topics: [{name: a}]")
	editor := s.signedIn(grants.Editor)
	id := editor.get("/specs/shop/edit").page().Find("[name=spec_id]").AttrOr("value", "")
	s.check(s.Specs.Rename(t.Context(), s.actors[grants.Admin], "shop", "legacy"))
	s.save("shop", "topics: [{name: someone.elses}]")
	editor.form("/specs", url.Values{"spec_id": {id}, "name": {"shop"}, "base": {"1"}, "text": {"topics: [{name: edited}]"}}).want(t, http.StatusSeeOther)
	editor.get("/specs/legacy/download").want(t, http.StatusOK, "edited")
	editor.get("/specs/shop/download").want(t, http.StatusOK, "someone.elses")
}

func TestMappingClusterNamesPreviewsWhereTheTextApplies(t *testing.T) {
	t.Parallel()
	s := newSite(t, named(t, "dev", 0, fakeCluster(t).Properties()), named(t, "prod", 1, fakeCluster(t).Properties()))
	form := url.Values{"cluster": {"dev"}, "text": {"clusters: [east]\ntopics: [{name: a}]"}, "map_from": {"east"}, "map_to": {"prod"}}
	s.signedIn(grants.Editor).form("/editor/map", form).want(t, http.StatusOK, "clusters: [prod]", "prod now", "+1 added")
}

func TestAnAdminWhoStepsDownLandsOnTheirAccount(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.person("second", grants.Everything(grants.Admin))
	if r := s.signedIn(grants.Admin).form("/admin/grants/4/withdraw", nil); r.header.Get("Location") != "/account" {
		t.Errorf("got %d %v", r.status, r.header)
	}
}
