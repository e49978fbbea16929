package web

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
)

const markedUpPrincipal = `User:<img src=x onerror=alert(1)>orders`

// findable has something of each kind with "orders" in its name. prepare runs before the console's first read.
func findable(t *testing.T, prepare func(*embedded.Cluster) error) *site {
	t.Helper()
	prod, ctx := fakeCluster(t), t.Context()
	topic := kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "shop.orders"}
	var errs []error
	for _, name := range []string{"backorders", "shop.orders", "orders.eu", "Orders", "orders", "unrelated"} {
		errs = append(errs, prod.CreateTopic(name, 1, nil))
	}
	errs = append(errs, prod.Commit(ctx, "shop.orders-reader", "shop.orders", 0), prod.Commit(ctx, "audit-of-orders", "orders", 0),
		prod.Allow(ctx, markedUpPrincipal, topic, kafka.OpRead), prod.Limit(ctx, "orders-batch", kafka.ProducerByteRate, 1000), prepare(prod))
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	cluster, registry := named(t, "prod", 1, prod.Properties()), fakeRegistry(t)
	cluster.Registry = registry.Settings()
	for _, subject := range []string{"shop.orders-value", "orders-key"} {
		must(registry.Add(subject, kafka.Schema{Type: kafka.Avro, Text: `"string"`}))
	}
	s := newSite(t, cluster)
	s.letApproverRead()
	s.saveAs(s.actors[grants.Admin], "order-streams", "streams: [{name: copy-orders, source: prod, topics: [unrelated], rename: copied}]")
	s.applied(s.actors[grants.Admin], "order-streams", "Copy <b>orders</b>")
	s.save("orders", "topics: []")
	eventually(t, "a read of each list", func() bool { return s.script(grants.Viewer).find("x").Complete })
	return s
}

func (c *caller) find(text string, more ...string) api.Finds {
	return decode[api.Finds](c.get("/api/v1/search?q=" + url.QueryEscape(text) + strings.Join(more, "")))
}

func foundNames(finds api.Finds) (names []string) {
	for _, found := range finds.Items {
		// The stream's own group may or may not be in the snapshot yet.
		if !strings.HasPrefix(found.Name, "kastellan.") {
			names = append(names, string(found.Kind)+" "+found.Name)
		}
	}
	return names
}

func TestTheSearchBoxFindsEachKind(t *testing.T) {
	t.Parallel()
	s := findable(t, func(*embedded.Cluster) error { return nil })
	s.person("shop", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "shop."})
	viewer, shop := s.script(grants.Viewer), s.script("shop")
	for _, c := range []struct {
		caller     *caller
		text, more string
		want       []string
	}{
		{viewer, " orders ", "", []string{
			"topic orders", "topic Orders", "spec orders", "topic orders.eu", "topic shop.orders", "topic backorders", "group audit-of-orders", "group shop.orders-reader",
			"principal User:orders-batch", "principal " + markedUpPrincipal, "subject orders-key", "subject shop.orders-value", "stream copy-orders", "change Copy <b>orders</b>",
		}},
		{viewer, "ORDERS shop", "", []string{"topic shop.orders", "group shop.orders-reader", "subject shop.orders-value"}},
		{viewer, "orders", "&kind=topic&cursor=3&limit=1", []string{"topic shop.orders"}},
		{viewer, "#1", "", []string{"change Copy <b>orders</b>"}},
		{viewer, "1", "&kind=change", []string{"change Copy <b>orders</b>"}},
		{viewer, "#2", "", nil},
		{viewer, "%", "", nil},
		{viewer, "\x00\xff'", "", nil},
		{shop, "orders", "", []string{"topic shop.orders", "group shop.orders-reader", "principal " + markedUpPrincipal, "subject shop.orders-value"}},
		{shop, "#1", "", nil},
	} {
		if diff := cmp.Diff(c.want, foundNames(c.caller.find(c.text, c.more))); diff != "" {
			t.Errorf("%q%s:\n%s", c.text, c.more, diff)
		}
	}
	if finds := viewer.find("orders", "&limit=2"); finds.Next != "2" || finds.Counts[0] != (api.FoundCount{Kind: kafka.FoundTopic, Total: 5}) {
		t.Errorf("the first page is %+v", finds)
	}
	if finds := shop.find("orders"); slices.ContainsFunc(finds.Counts, func(c api.FoundCount) bool { return c.Total != 1 }) {
		t.Errorf("the counts tell of more than the grants cover: %+v", finds.Counts)
	}
	if finds := viewer.find("orders-batch"); !finds.Items[0].Exact {
		t.Errorf("a principal without its type is %+v", finds.Items)
	}
	viewer.get("/api/v1/search?q=a&kind=table").want(t, http.StatusUnprocessableEntity, "must be one of topic")
	viewer.get("/api/v1/search?q="+strings.Repeat("a", 501)).want(t, http.StatusUnprocessableEntity, "500 characters")

	browser := s.signedIn(grants.Viewer)
	links := browser.get("/search?q=orders").page().Find(".found li:first-child a")
	if links.Length() != len(kafka.FoundKinds()) {
		t.Errorf("%d kinds are on the page", links.Length())
	}
	for _, link := range links.EachIter() {
		browser.get(link.AttrOr("href", "")).want(t, http.StatusOK)
	}
	browser.get("/search?q=orders&kind=topic&page=9").want(t, http.StatusOK, "No results here")
	browser.get("/search?q=nowhere").want(t, http.StatusOK, "Nothing matches")
	browser.get("/search").want(t, http.StatusOK, "What are you looking for?")
}

func TestTheSearchBoxSaysWhatItCouldNotSearch(t *testing.T) {
	t.Parallel()
	// It takes connections and never answers, so a search that waited for it would have an error to tell.
	silent := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer silent.Close()
	prod, doomed := fakeCluster(t), fakeCluster(t)
	if err := errors.Join(prod.CreateTopic("orders", 1, nil), doomed.CreateTopic("orders", 1, nil)); err != nil {
		t.Fatal(err)
	}
	impatient := doomed.Properties()
	impatient["request.timeout.ms"], impatient["default.api.timeout.ms"] = "1000", "1000"
	s := newSite(t, named(t, "prod", 1, prod.Properties()), named(t, "doomed", 1, impatient), named(t, "silent", 1, map[string]string{"bootstrap.servers": silent.Addr().String()}))
	script, browser := s.script(grants.Viewer), s.signedIn(grants.Viewer)
	if finds := script.find("orders"); finds.Complete || slices.ContainsFunc(finds.Searched, func(l api.SearchedList) bool { return l.Cluster == "silent" && l.Problem != "" }) {
		t.Errorf("the search waited for the silent cluster, or claims to be complete: %+v", finds)
	}
	eventually(t, "both topics", func() bool { return len(script.find("orders", "&kind=topic").Items) == 2 })
	doomed.Close()
	s.check(s.Browse.Refresh(t.Context(), s.actors[grants.Viewer], "doomed"))
	page := browser.get("/search?q=orders").want(t, http.StatusOK, "The topics, groups and principals of silent weren't searched", "of doomed are as they were", "prod was read").page()
	if found := page.Find("#found-topic li").Length(); found != 2 {
		t.Errorf("%d topics are found", found)
	}
	s.person("local", grants.Grant{Role: grants.Viewer, Cluster: "prod"})
	eventually(t, "a whole search of prod", func() bool { return s.script("local").find("orders").Complete })
}

func TestTheSearchBoxInChromium(t *testing.T) {
	t.Parallel()
	s := findable(t, func(prod *embedded.Cluster) (err error) {
		for i := range 110 {
			err = errors.Join(err, prod.CreateTopic(fmt.Sprintf("warehouse.orders-%03d", i), 1, nil))
		}
		return err
	})
	b := newBrowser(t, s.url)
	b.signIn(string(grants.Viewer), password)
	press := func(keys string) { b.do(chromedp.KeyEvent(keys)) }
	// As a keyboard sends it. chromedp's character comes apart from its key, so that a page can't hold it back.
	strike := func(key, text string) {
		must(chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Text: text}))
	}
	active := "document.getElementById(document.activeElement.getAttribute('aria-activedescendant')).innerText"
	b.await("the combobox", func() bool { return b.has("#finder[role=combobox]") })
	strike("/", "/")
	press("orders")
	b.see("#suggestions", "Topics 115", markedUpPrincipal, "#1 Copy <b>orders</b>")
	press(kb.ArrowUp)
	if got := b.evaluate(active); got != "All results" {
		t.Errorf("going up chooses %q", got)
	}
	press(kb.Escape)
	if b.has("#suggestions") || b.evaluate("document.activeElement.value") != "orders" {
		t.Error("Escape doesn't close the list and keep the text")
	}
	press(kb.ArrowDown)
	b.see("#suggestions", "Topics 115")
	press(kb.ArrowDown + kb.ArrowDown)
	b.inspect("search-suggestions")
	strike("Enter", "\r")
	b.see("h1", "Orders")

	b.fill("#finder", "shop reader")
	b.see("#suggestions", "shop.orders-reader")
	b.follow("#suggestion-group0")
	b.see("h1", "shop.orders-reader")

	b.open("/search?q=orders")
	b.see("#found-principal", markedUpPrincipal)
	b.inspect("search")
	b.fill("main [name=q]", "a")
	press("/")
	if got := b.evaluate("document.activeElement.value"); got != "a/" {
		t.Errorf("a slash in another field gives %q", got)
	}

	// A page is interactive before its script has run.
	must(chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `
		if (location.hash == "#early") document.addEventListener("readystatechange", () => Object.assign(document.getElementById("finder"), {value: "shop reader"}).focus(), {once: true})`}))
	b.open("/specs#early")
	b.see("#suggestions", "shop.orders-reader")

	b.withoutScripts()
	b.open("/")
	b.fill("#finder", "orders")
	press(kb.Enter)
	b.see("#found-topic", "107 more topics")
	b.follow("#found-topic .found-more")
	b.follow("a[rel=next]")
	b.see("#found-topic", "Page 2 of 2", "backorders")
}
