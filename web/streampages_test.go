package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/grants"
)

// throughReview saves what the editor holds, proposes it, has it approved and applies it.
func (b *browser) throughReview(s *site, id int64) {
	b.t.Helper()
	b.follow("#save")
	b.fill("aside [name=reason]", "For the standby")
	b.follow("aside button.primary")
	approver := s.actors[grants.Approver]
	b.check(s.Changes.Approve(b.t.Context(), approver, id, must(s.Changes.Get(b.t.Context(), approver, id)).Digest, ""))
	b.open(fmt.Sprint("/changes/", id))
	b.follow("#apply")
	b.see("#state", "Applied")
}

// drawn is what a chart's canvas shows.
func (b *browser) drawn(chart string) string {
	return b.evaluate(fmt.Sprintf(`document.querySelector("#chart-%s canvas").toDataURL()`, chart))
}

// point moves the mouse to the middle of an element.
func (b *browser) point(selector string) {
	b.await(selector, func() bool { return b.has(selector) })
	var x, y float64
	must(fmt.Sscan(b.evaluate(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect();
		return (box.x + box.width / 2) + " " + (box.y + box.height / 2);
	})(document.querySelector(%q))`, selector)), &x, &y))
	b.do(chromedp.MouseEvent("mouseMoved", x, y))
}

func TestAStreamFromItsFormToItsDeletion(t *testing.T) {
	t.Parallel()
	prod := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, prod.Properties()))
	b := newBrowser(t, s.url)
	edge := s.addOrigin(4)
	edge.write(300)
	b.signIn("admin", password)
	b.follow(`nav a[href="/streams"]`)
	b.see("main", "No streams yet")
	b.inspect("streams-empty")

	b.follow("#new-stream")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=destination]"), "p"), chromedp.SendKeys(chromedp.CSS("[name=source]"), "e"))
	b.see(".picker", "orders 4 partitions")
	b.click("[name=naming][value=prefix]")
	b.fill("[name=prefix]", "edge.")
	b.fill("[name=name]", "copy")
	b.follow("#write")
	b.see("#field-problem", "Tick at least one topic")
	b.click("[name=topics][value=orders]")
	b.inspect("stream-form")
	b.follow("#write")
	b.see(".cm-content", "name: copy", "prefix: edge.")
	b.see("#preview", "+1 added")
	b.inspect("stream-written")
	b.throughReview(s, 1)

	b.open("/streams")
	b.see(".streams", "copy", "Running", "edge → prod")
	b.follow(".streams a.name")
	b.see("#definition", "300 records", "For the standby")
	b.await("a drawn chart", func() bool { return b.has("#chart-records canvas") })
	before := b.drawn("records")

	// What the reader is doing outlasts the refreshes that bring the new records.
	b.click(`[name=partition][value="orders:2"]`)
	b.fill("#filter", "ord")
	const reader = `[scrollY, document.activeElement.id, document.activeElement.value, document.querySelector(":checked")?.value]`
	doing := b.evaluate(reader)
	edge.write(500)
	b.see("#definition", "800 records")
	b.await("a chart that has moved", func() bool { return b.drawn("records") != before })
	if now := b.evaluate(reader); now != doing || strings.HasPrefix(doing, "0,") || !strings.HasSuffix(doing, ",filter,ord,orders:2") {
		t.Errorf("the scroll, focus, text and tick were %s, and are %s", doing, now)
	}

	// Figures that can't be refreshed don't pass for live ones.
	b.evaluate(`(window.realFetch = fetch, window.fetch = () => Promise.reject())`)
	b.see(".pulse", "these figures are old")
	b.evaluate(`window.fetch = realFetch`)
	b.see(".pulse", "Live")

	b.follow("#pause-chosen")
	b.see("#partitions", "1 paused", "3 copying", "orders:2 Paused")
	b.await("pause that has taken effect", func() bool { return !b.has("#pending") })
	held := prod.PartitionInfo("edge.orders", 2).HighWatermark
	edge.write(400)
	behind := edge.PartitionInfo("orders", 2).HighWatermark - held
	b.await("the lag of the paused partition", func() bool { return behind > 0 && b.text("#lag") == fmt.Sprint(behind) })
	b.follow("#pause")
	b.see("main", "Paused. Nothing is copied", "It stays paused when the stream is resumed")
	b.point("#chart-lag .u-over")
	b.see("#chart-records .readout", " at ")
	b.inspect("stream-paused")
	b.follow(".crumbs a")
	b.see(".streams", "Paused")
	b.inspect("streams-paused")
	b.follow(".streams a.name")
	b.follow("#resume")
	b.click("#tick-all")
	b.follow("#resume-chosen")
	b.see("#definition", "1,200 records")

	b.follow("#delete")
	b.see(".cm-content", "disabled: true")
	b.see("#preview", "1 removed")
	b.inspect("stream-delete")
	b.throughReview(s, 2)
	b.open("/streams")
	b.see("main", "No streams yet")
	if copied := prod.PartitionInfo("edge.orders", 2).HighWatermark; copied != held+behind {
		t.Errorf("the copy of the paused partition ends at %d, not %d", copied, held+behind)
	}
}

func TestEveryPageOfAStreamThatHalts(t *testing.T) {
	t.Parallel()
	prod := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, prod.Properties()))
	b := newBrowser(t, s.url)
	edge, admin := s.addOrigin(6), s.actors[grants.Admin]
	edge.write(100)
	s.saveAs(admin, "mirrors", "streams: [{name: copy, source: edge, pattern: 'orders.*'}]")
	s.applied(admin, "mirrors", "Keep a standby")
	s.streamHasCopied(100)
	edge.overtake(2)
	prod.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Topic: "orders.late", Err: kerr.PolicyViolation, Count: -1})
	b.check(edge.CreateTopic("orders.late", 1, nil))

	b.signIn("admin", password)
	b.open("/streams?sort=halted")
	b.see("main", "Halted", "2 halted of")
	b.inspect("streams-halted")
	b.follow(".streams a.name")
	b.see("#partitions", "2 halted", "retention or a deletion removed it first")
	b.see("#topic-trouble", "Topics that can't join", "POLICY_VIOLATION")
	b.see("#incidents", "orders:1")
	b.inspect("stream-halted")
	b.follow("#decide")
	b.see("main", "Start again at the oldest record", "Skip to the newest record", "They are never copied")
	b.click("[name=to][value=oldest]")
	b.inspect("stream-reset")
	b.follow("#confirm-reset")
	b.see("main", "The partitions are reset", "6 copying")
}

func TestAStreamWorksWithoutScripts(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	b := newBrowser(t, s.url)
	edge := s.addOrigin(2)
	edge.write(50)
	b.withoutScripts()
	b.signIn("admin", password)
	b.open("/new-stream")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=source]"), "edge"), chromedp.SendKeys(chromedp.CSS("[name=destination]"), "prod"))
	b.follow("#relist")
	b.click("[name=topics][value=orders]")
	b.fill("[name=name]", "copy")
	b.follow("#write")
	b.see("#preview", "+1 added")
	b.throughReview(s, 1)
	s.streamHasCopied(50)

	b.await("a line in the server's chart", func() bool {
		b.open("/streams/copy")
		return b.evaluate(`document.querySelector("#chart-records .line").getBoundingClientRect().height > 20`) == "true"
	})
	b.click(`[name=partition][value="orders:1"]`)
	b.follow("#pause-chosen")
	b.see("#partitions", "orders:1 Paused")
	b.follow("#stop")
	b.see("#state", "Stopped")
	if *pictures != "" {
		b.photograph(*pictures + "/stream-without-scripts.png")
	}
	b.follow("#delete")
	b.see("#preview", "1 removed")
}
