package web

import (
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"kastellan/handlers/service/audit"
	"kastellan/kafka/grants"
	"kastellan/store/config"
)

const sitePrefix = "/tools/kafka"

// proxyTo serves a console under sitePrefix, and fails the test at any request outside that. It returns its own address.
func proxyTo(t *testing.T, console string, strips bool) string {
	t.Helper()
	var forward http.Handler = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(must(url.Parse(console)))
			r.SetXForwarded()
			r.Out.Host = r.In.Host
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	if strips {
		forward = http.StripPrefix(sitePrefix, forward)
	}
	routes := http.NewServeMux()
	routes.Handle(sitePrefix+"/", forward)
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s %s is outside the prefix; it came from %s", r.Method, r.URL, r.Referer())
		http.NotFound(w, r)
	})
	proxy := httptest.NewServer(routes)
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// crawler follows one address for each route and set of parameters.
type crawler struct {
	*caller
	t      *testing.T
	routes *echo.Echo
	queue  []string
	seen   map[string]bool
	// reached has the routes that have answered.
	reached map[string]bool
}

// notLinks are the attributes in which a path is text, or is for a script, which adds the prefix itself.
var notLinks = regexp.MustCompile(`^(value|title|placeholder|aria-.*|data-.*)$`)

func (c *crawler) routeOf(path string) string {
	found := c.routes.NewContext(nil, nil)
	c.routes.Router().Find(http.MethodGet, strings.TrimPrefix(path, sitePrefix), found)
	return found.Path()
}

func (c *crawler) found(on, address string, follow bool) {
	link := must(url.Parse(c.base + on)).ResolveReference(must(url.Parse(address)))
	if "http://"+link.Host != c.base {
		return
	}
	if !strings.HasPrefix(link.Path, sitePrefix+"/") || strings.Count(link.Path, sitePrefix) > 1 {
		c.t.Errorf("%s leads to %s", on, address)
		return
	}
	shape := c.routeOf(link.Path) + "?" + strings.Join(slices.Sorted(maps.Keys(link.Query())), "&")
	if strings.Contains(shape, "*") {
		shape = link.Path
	}
	if follow && !c.seen[shape] {
		c.seen[shape], c.queue = true, append(c.queue, link.RequestURI())
	}
}

func (c *crawler) visit(address string) reply {
	r := c.get(address)
	c.reached[c.routeOf(must(url.Parse(address)).Path)] = true
	if location := r.header.Get("Location"); location != "" {
		c.found(address, location, true)
	}
	if !strings.Contains(r.header.Get("Content-Type"), "html") {
		return r
	}
	// The parser takes what is in noscript for text.
	for _, node := range (reply{body: strings.ReplaceAll(r.body, "noscript>", "div>")}).page().Find("*").Nodes {
		for _, attribute := range node.Attr {
			if _, reloads, found := strings.Cut(attribute.Val, "; url="); found && node.Data == "meta" {
				c.found(address, reloads, true)
			} else if follow := attribute.Key == "href" || attribute.Key == "src"; follow || strings.HasPrefix(attribute.Val, "/") && !notLinks.MatchString(attribute.Key) {
				c.found(address, attribute.Val, follow)
			}
		}
	}
	return r
}

func (c *crawler) crawl() {
	for ; len(c.queue) > 0; c.queue = c.queue[1:] {
		if r := c.visit(c.queue[0]); r.status == http.StatusNotFound || r.status == http.StatusInternalServerError {
			c.t.Errorf("%s answers %d", c.queue[0], r.status)
		}
	}
}

func TestNoAddressOfTheDemoEscapesThePrefix(t *testing.T) {
	t.Parallel()
	demo := must(OpenDemo(t.Context(), errorsFail(t)))
	demo.door.Prefix = sitePrefix
	console, routes, admin := serve(t, demo.Console, demo.Close), demo.Routes(), demo.Logins.Main[0]
	for name, strips := range map[string]bool{"stripped": true, "passed on": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := &crawler{caller: (&site{url: proxyTo(t, console, strips)}).stranger(), t: t, routes: routes, seen: map[string]bool{}, reached: map[string]bool{}}
			c.visit(sitePrefix + "/specs")
			c.crawl()
			login := c.form(sitePrefix+"/login", url.Values{"name": {admin.Name}, "password": {admin.Password}}).want(t, http.StatusSeeOther)
			c.found("/", login.header.Get("Location"), true)
			c.crawl()
			linked := len(c.reached)
			// What only a form or a script leads to.
			for _, route := range routes.Routes() {
				if route.Method == http.MethodGet && !c.reached[route.Path] {
					name := "prod"
					if strings.HasPrefix(route.Path, "/specs/") {
						name = "orders"
					}
					c.visit(sitePrefix + strings.NewReplacer(":name", name, ":id", "1", ":topic", "orders.created").Replace(route.Path) + "?q=orders")
				}
			}
			if t.Logf("links led to %d routes, at %d addresses", linked, len(c.seen)); linked < 50 {
				t.Error("the crawl ended early")
			}
		})
	}
}

func TestScriptsAndStylesCannotForgetThePrefix(t *testing.T) {
	t.Parallel()
	direct := regexp.MustCompile(`\bfetch\(|EventSource|WebSocket|XMLHttpRequest|sendBeacon|location\.(replace|assign)|location(\.href|\.pathname)? = |\.(href|src|action) = `)
	for _, path := range must(filepath.Glob("browser/*.ts")) {
		if call := direct.Find(must(os.ReadFile(path))); call != nil && filepath.Base(path) != "server.ts" {
			t.Errorf("%s has %s; reach the console through server.ts", path, call)
		}
	}
	fromRoot := regexp.MustCompile(`(url\(|@import)\s*["']?/`)
	for _, path := range append(must(fs.Glob(static, "static/*.css")), must(fs.Glob(static, "static/*/*.css"))...) {
		if fromRoot.Match(must(static.ReadFile(path))) {
			t.Errorf("%s has an address that starts with /; make it relative", path)
		}
	}
}

func TestFormsAndPrintedLinksUnderAPrefix(t *testing.T) {
	t.Parallel()
	s := configuredSite(t, config.Config{PathPrefix: sitePrefix})
	s.url = proxyTo(t, s.url, true) + sitePrefix
	for next, want := range map[string]string{"/audit?q=a": "/audit?q=a", "/../other": "/", "/a/%2e%2E/..": "/"} {
		header := s.stranger().form("/login", url.Values{"name": {"admin"}, "password": {password}, "next": {next}}).header
		if header.Get("Location") != sitePrefix+want || !strings.Contains(header.Get("Set-Cookie"), "; Path="+sitePrefix+";") {
			t.Errorf("next %s gives %v", next, header)
		}
	}
	ended := s.stranger().send(http.MethodPost, "/tokens", "", "Referer", s.url+"/account?a=b").want(t, http.StatusUnauthorized)
	if next := ended.page().Find("[name=next]").AttrOr("value", ""); next != "/account?a=b" {
		t.Errorf("after a session's end, the login leads to %s", next)
	}
	admin := s.signedIn(grants.Admin)
	admin.form("/admin/people/viewer/reset", nil).want(t, http.StatusOK, s.url+"/welcome?")
	admin.form("/worker-tokens", url.Values{"name": {"east"}}).want(t, http.StatusOK, "--console "+s.url+" ")

	const text = "# <a href=\"/specs\"> url=/specs\ntopics: [{name: a}]\n"
	s.save("shop", text)
	if got := admin.get("/specs/shop/edit").page().Find("textarea#text").Text(); got != text {
		t.Errorf("the editor has %q", got)
	}
	s.script(grants.Viewer).get("/api/v1/specs/shop").want(t, http.StatusOK, `url=/specs\n`)
	s.stranger().get("/api/v1/openapi.json").want(t, http.StatusOK, `"url":"`+sitePrefix+`/api/v1"`)
	s.stranger().get("/api/v1/specs/shop").want(t, http.StatusUnauthorized, `"status":401`)
}

func TestATrustedProxyNamesTheAddressOfALogin(t *testing.T) {
	t.Parallel()
	for want, proxies := range map[string][]netip.Prefix{"127.0.0.1": nil, "198.51.100.7": {netip.MustParsePrefix("127.0.0.1/32")}} {
		s := configuredSite(t, config.Config{TrustedProxies: proxies})
		s.stranger().send(http.MethodPost, "/login", url.Values{"name": {"editor"}, "password": {password}}.Encode(), "X-Forwarded-For", "203.0.113.9, 198.51.100.7").want(t, http.StatusSeeOther)
		if entries := must(s.Audit.Search(t.Context(), s.actors[grants.Admin], audit.Query{Action: "session.login"}, 10)).Entries; len(entries) != 1 || entries[0].Address != want {
			t.Errorf("want %s in %+v", want, entries)
		}
	}
}

func TestTheWholeJobWorksUnderAPrefix(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := configuredSite(t, config.Config{PathPrefix: sitePrefix, Clusters: []config.Cluster{named(t, "prod", 1, fake.Properties())}})
	stripping, passing := proxyTo(t, s.url, true)+sitePrefix, proxyTo(t, s.url, false)+sitePrefix
	b := newBrowser(t, stripping)
	b.signIn("editor", password)
	b.follow(`a[href$="/editor"]`)
	b.fill(".cm-content", "topics:\n  - name: orders\n    partitons: 3\n")
	b.see(".cm-lintRange-error", "partitons")
	b.fill(".cm-content", "topics:\n  - name: orders\n    partitions: 3\n")
	b.see("#preview", "+1 added", "orders")
	b.fill("[name=name]", "shop")
	b.follow("#save")
	b.fill("[name=reason]", "Open the shop")
	b.follow("aside button.primary")
	b.see("#state", "Needs review")
	b.follow(".account button")

	b.base = passing
	b.signIn("approver", password)
	b.follow(`main a[href$="/changes/1"]`)
	b.follow("#approve")
	b.follow("#apply")
	b.see("#state", "Applied")
	if fake.TopicInfo("orders") == nil {
		t.Error("the cluster doesn't have what the page says")
	}
	b.open("/")
	b.await("the combobox", func() bool { return b.has("#finder[role=combobox]") })
	b.fill("#finder", "Open the")
	b.see("#suggestions", "Open the shop")
	b.follow("#suggestion-change0")
	b.see("h1", "Open the shop")
}
