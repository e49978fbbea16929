package web

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"kastellan/handlers/brooklin"
	"kastellan/kafka/datastream"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

func TestWhoMayCallBrooklinsAPI(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	d := m.document("copy", "clicks")
	answer := func(anonymousAs, method, host string, headers ...string) reply {
		request := httptest.NewRequestWithContext(t.Context(), method, "http://"+host+"/datastream", nil)
		for pair := range slices.Chunk(headers, 2) {
			request.Header.Set(pair[0], pair[1])
		}
		recorder, configuration := httptest.NewRecorder(), config.Brooklin{AnonymousAs: anonymousAs, Hosts: m.brooklin.Hosts}
		brooklin.New(m.Services, configuration).ServeHTTP(recorder, request)
		return reply{recorder.Code, recorder.Header(), string(must(io.ReadAll(recorder.Body)))}
	}
	answer("", http.MethodGet, "localhost").want(t, http.StatusUnauthorized, "send an API token")
	answer("nobody", http.MethodGet, "localhost").want(t, http.StatusUnauthorized, "doesn't exist")
	m.anonymous.create(d, "Authorization", "Bearer wrong").fails(t, http.StatusUnauthorized, "not valid")
	m.anonymous.create(d, "Authorization", "Basic eDp5").fails(t, http.StatusUnauthorized, "send an API token")
	m.anonymous.create(d, "Origin", "http://pages.example").fails(t, http.StatusForbidden, "a web page")
	m.anonymous.create(d, "Origin", m.address).fails(t, http.StatusForbidden, "a web page")
	m.anonymous.create(d, "Sec-Fetch-Site", "same-site").fails(t, http.StatusForbidden, "a web page")
	answer("scripts", http.MethodGet, "pages.example:32311", "Accept-Language", "en").want(t, http.StatusForbidden, "brooklin.hosts")
	answer("scripts", http.MethodGet, "any.example:32311").want(t, http.StatusOK)
	const powerShell = "Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1.19041.1"
	for status, callers := range map[int][][]string{
		http.StatusOK: {{"User-Agent", powerShell}, {"User-Agent", "node", "Accept-Language", "*", "Sec-Fetch-Mode", "cors"}},
		http.StatusForbidden: {
			{"User-Agent", "Mozilla/5.0"}, {"User-Agent", powerShell, "Accept-Language", "en"}, {"User-Agent", powerShell, "Accept-Language", ""}, {"User-Agent", "node", "Accept-Language", "*"},
			{"Sec-Fetch-Mode", "cors", "Sec-Fetch-Site", "same-origin"}, {"Sec-Fetch-Mode", "navigate", "Sec-Fetch-Site", "none"},
		},
	} {
		for _, headers := range callers {
			answer("scripts", http.MethodGet, "any.example:32311", headers...).want(t, status)
		}
	}
	for _, host := range []string{"Movers.example:32311", "brooklin:32311", "127.0.0.1", "[::1]:1"} {
		answer("scripts", http.MethodGet, host, "User-Agent", "Mozilla/5.0", "Sec-Fetch-Site", "none").want(t, http.StatusOK)
	}

	m.person("watcher", grants.Everything(grants.Viewer))
	m.person("blind", grants.Everything(grants.Editor))
	m.person("shop", grants.Grant{Role: grants.Editor, Prefix: "shop.", Messages: true})
	watcher, shop := m.as("watcher"), m.as("shop")
	watcher.create(d).fails(t, http.StatusUnauthorized, "takes the editor role")
	m.as("blind").create(d).fails(t, http.StatusUnauthorized, "the right to read the messages")
	shop.create(m.document("shop.all", `shop\..*`)).fails(t, http.StatusUnauthorized, "all topics")
	if refusals := must(m.db.Entries(t.Context(), store.AuditFilter{Action: "datastream.create", Limit: 9})); len(refusals) != 3 || m.stored() != "[] []" {
		t.Errorf("the refusals are audited as %+v, and there is %s", refusals, m.stored())
	}

	m.anonymous.create(d).want(t, http.StatusCreated)
	m.anonymous.create(m.document("shop.copy", "shop.orders")).want(t, http.StatusCreated)
	watcher.act("copy", "pause", "").fails(t, http.StatusUnauthorized, "takes the editor role")
	watcher.remove("copy").fails(t, http.StatusUnauthorized, "takes the editor role")
	shop.get("/datastream/copy").fails(t, http.StatusNotFound, "no datastream named")
	shop.remove("copy").fails(t, http.StatusNotFound, "no datastream named")
	for _, path := range []string{"/datastream", "/health"} {
		if body := shop.get(path).want(t, http.StatusOK, "shop.copy").body; strings.Contains(body, "clicks") {
			t.Errorf("%s shows another team's stream: %s", path, body)
		}
	}
	own := shop.reads(t, "shop.copy", datastream.Ready)
	own.Source.ConnectionString += "|shop.refunds"
	shop.put(own).want(t, http.StatusOK)
	own.Source.ConnectionString += "|unseen"
	own.Metadata[datastream.KeyPaused] = `{"unseen":["0"]}`
	shop.put(own).fails(t, http.StatusUnauthorized, "your grants don't cover")
	shop.remove("shop.copy").want(t, http.StatusOK)
}

func TestAPageInChromiumCannotMakeADatastream(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	d := m.document("copy", "clicks")
	// A plain-text POST needs no leave from the server, so the browser does send it.
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><title>Elsewhere</title><script>fetch(%q, {method: "POST", mode: "no-cors", body: %q})
			.then(() => document.body.innerHTML = "<p id=sent>answered</p>")</script><body>`, m.address+"/datastream", must(json.Marshal(d)))
	}))
	defer page.Close()
	b := newBrowser(t, page.URL)
	b.do(chromedp.Navigate(page.URL))
	b.see("#sent", "answered")
	m.anonymous.create(d).want(t, http.StatusCreated)
}
