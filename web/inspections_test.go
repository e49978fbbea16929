package web

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/labstack/echo/v4"

	"kastellan/handlers"
	"kastellan/handlers/api"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/ui"
	"kastellan/views"
)

var everyPage = flag.Bool("every-page", false, "fail unless each page was inspected, as CI does when it runs all tests")

// notPages are the routes of handlers/ui that take GET and never answer with a whole page of their own.
var notPages = []string{
	// Files
	"/audit/export", "/specs/:name/download", "/clusters/:name/export/download", "/clusters/:name/unmanaged/download",
	"/clusters/:name/topics/:topic/messages/:partition/:offset/:part",
	// Parts of a page, for its script
	"/changes/:id/progress", "/clusters/:name/hints", "/search/suggestions",
	// Redirects
	accounts.SSOPath, "/clusters/:name/topics/:topic/messages/schema",
}

var pageRoutes = sync.OnceValue(func() *echo.Echo {
	e, pages := echo.New(), ui.New(handlers.Services{}, views.Assets{})
	pages.Register(e)
	pages.RegisterReference(e, api.Prefix, api.Document)
	return e
})

// inspected has each route whose page axe has seen, and postedPages each that answers a good form with a page.
var inspected, postedPages sync.Map

// notePage is for the tests that send every form, and so find the pages that only a form leads to.
func (r reply) notePage(method, path string) {
	if r.status == http.StatusOK && strings.Contains(r.body, "<html") {
		postedPages.Store(routeOf(method, path), true)
	}
}

func routeOf(method, address string) string {
	c := pageRoutes().NewContext(nil, nil)
	pageRoutes().Router().Find(method, must(url.Parse(address)).EscapedPath(), c)
	return method + " " + c.Path()
}

// followRoutes keeps the route of the page that the browser is on. Its address doesn't tell a form's answer from a link's.
func (b *browser) followRoutes() {
	requests := chromedp.Events(b.ctx, network.RequestWillBeSent)
	go func() {
		for sent, err := range requests {
			if err != nil {
				return
			}
			if sent.Type == network.ResourceTypeDocument {
				b.route.Store(routeOf(sent.Request.Method, sent.Request.URL))
			}
		}
	}()
}

// noteInspection counts neither a page without scripts, where axe can't run, nor the error page in place of a route's own.
func (b *browser) noteInspection() {
	if !b.scriptless && !b.has(".empty > h1") {
		inspected.Store(b.route.Load(), true)
	}
}

func uninspected() (routes []string) {
	for _, route := range pageRoutes().Routes() {
		name := route.Method + " " + route.Path
		_, isPage := postedPages.Load(name)
		if route.Method == http.MethodGet {
			isPage = !slices.Contains(notPages, route.Path)
		}
		if _, seen := inspected.Load(name); isPage && !seen {
			routes = append(routes, name)
		}
	}
	slices.Sort(routes)
	return routes
}

// everyPageWasInspected can only be asked once all tests have ended, and none was left out.
func everyPageWasInspected() bool {
	chosen := slices.ContainsFunc([]string{"test.run", "test.skip", "test.list"}, func(name string) bool { return flag.Lookup(name).Value.String() != "" })
	if !*everyPage && (chosen || testing.Short() || os.Getenv("CI") != "true") {
		return true
	}
	missing := uninspected()
	for _, route := range missing {
		fmt.Fprintf(os.Stderr, "FAIL: no browser test calls inspect on %s with scripts on; add one, or if it is no page, list it in notPages\n", route)
	}
	return len(missing) == 0
}
