package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"kastellan/kafka/grants"
)

// isRefresh tells the buttons that read a snapshot again, which write nothing.
func isRefresh(route string) bool {
	return strings.HasPrefix(route, "POST /clusters/:name/") && strings.HasSuffix(route, "/refresh")
}

func TestRefreshNeedsAGrantAndLeadsBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, named(t, "prod", 1, fakeCluster(t).Properties()), named(t, "dev", 0, fakeCluster(t).Properties()))
	s.person("elsewhere", grants.Grant{Role: grants.Viewer, Cluster: "dev"})
	viewer, elsewhere, found := s.signedIn(grants.Viewer), s.signedIn("elsewhere"), 0
	for _, route := range s.Routes().Routes() {
		if !isRefresh(route.Method + " " + route.Path) {
			continue
		}
		found++
		path := strings.Replace(route.Path, ":name", "prod", 1)
		s.stranger().form(path, url.Values{}).want(t, http.StatusUnauthorized)
		viewer.send(http.MethodPost, path, "").want(t, http.StatusForbidden, "CSRF")
		elsewhere.form(path, url.Values{}).want(t, http.StatusNotFound)
		for back, want := range map[string]string{"/clusters/prod/topics?q=a": "/clusters/prod/topics?q=a", "//localhost/": "/"} {
			if got := viewer.form(path, url.Values{"back": {back}}).header.Get("Location"); got != want {
				t.Errorf("%s leads from %s to %q", path, back, got)
			}
		}
	}
	if found == 0 {
		t.Error("no route refreshes")
	}
}
