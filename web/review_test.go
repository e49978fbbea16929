package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"kastellan/kafka/embedded"
)

// longReview has change 2 waiting. Its diff takes two pages, has something folded, and deletes the topic "old".
func longReview(t *testing.T) (*browser, *embedded.Cluster) {
	t.Helper()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, fake.Properties()))
	s.deployShop("topics: [{name: kept}, {name: old}]")
	var text strings.Builder
	text.WriteString("topics:\n- {name: kept}\n- {name: old, disabled: true}\n")
	for i := range 70 {
		fmt.Fprintf(&text, "- {name: shop.%02d, partitions: 1, others: {retention.ms: 86400000, cleanup.policy: delete, segment.ms: 3600000}}\n", i)
	}
	s.propose("shop", text.String())
	return newBrowser(t, s.url), fake
}

func (b *browser) wantApplied(fake *embedded.Cluster) {
	b.t.Helper()
	b.see("#state", "Applied")
	b.see(".timeline", "approver commented", "Is old unused?", "approver approved", "approver started the apply")
	if fake.TopicInfo("old") != nil || fake.TopicInfo("shop.69") == nil {
		b.t.Error("the cluster doesn't have what the page says")
	}
}

// hiddenFocus says what keeps someone from seeing where the focus is, or nothing.
const hiddenFocus = `(e => {
	const style = getComputedStyle(e), box = e.getClientRects()[0], top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
	const fault = style.outlineStyle == "none" || parseFloat(style.outlineWidth) < 2 ? "has no ring" :
		box.width < 8 || !e.contains(top) ? "is out of sight" : "";
	return fault && e.outerHTML.slice(0, 200) + " " + fault;
})(document.activeElement)`

func (b *browser) focusIsOn(selector string) bool {
	return b.evaluate(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true"
}

// tabTo fails if the way takes more presses than most, or any stop on it doesn't show.
func (b *browser) tabTo(selector string, most int, options ...chromedp.KeyOption) {
	b.t.Helper()
	for range most {
		b.do(chromedp.KeyEvent(kb.Tab, options...))
		if fault := b.evaluate(hiddenFocus); fault != "" {
			b.t.Errorf("on the way to %s, %s", selector, fault)
		}
		if b.focusIsOn(selector) {
			return
		}
	}
	b.t.Fatalf("%d presses of Tab don't reach %s, but %s", most, selector, b.evaluate("document.activeElement.outerHTML.slice(0, 200)"))
}

func TestAWholeReviewByKeyboardAlone(t *testing.T) {
	t.Parallel()
	b, fake := longReview(t)
	b.resize(1280, 800)
	press := func(keys string) { b.do(chromedp.KeyEvent(keys)) }
	enter := func() { b.loads(func() { press(kb.Enter) }) }
	skipTheSidebar := func() {
		b.tabTo("a.skip", 1)
		press(kb.Enter)
	}
	skipTheDiff := func() {
		skipTheSidebar()
		b.tabTo("#to-decision", 7)
		press(kb.Enter)
	}

	b.open("/")
	b.await("focus on the name", func() bool { return b.focusIsOn("[name=name]") })
	press("approver" + kb.Tab + password)
	enter()
	skipTheSidebar()
	b.tabTo(`a[href="/changes/2"]`, 2)
	enter()

	skipTheSidebar()
	b.tabTo("#next-of-diff", 20)
	enter()
	b.see("#diff", "This is page 2 of 2", "shop.69")
	// The next page starts at its diff, so nothing has to be skipped again.
	b.tabTo("#diff .counts a", 1)
	b.tabTo(".diff > .fold > summary", 25)
	press(" ")
	b.see(".diff > .fold[open]", "kept")

	b.tabTo("[name=comment]", 4)
	press("Is old unused?")
	b.tabTo("#comment", 2)
	enter()

	skipTheDiff()
	b.tabTo("#comment", 3)
	b.tabTo("#approve", 1, chromedp.KeyModifiers(chromedp.ModifierShift))
	enter()
	b.see("#state", "Ready to apply")

	skipTheDiff()
	b.tabTo("[name=confirm]", 1)
	press("old")
	enter()
	b.wantApplied(fake)
}

// tap touches the middle of a control, which must be wholly on the screen without scrolling sideways.
func (b *browser) tap(selector string) {
	b.t.Helper()
	b.await(selector, func() bool { return b.has(selector) })
	var left, right, y, width float64
	_, err := fmt.Sscan(b.evaluate(fmt.Sprintf(`(e => {
		scrollBy(0, e.getBoundingClientRect().top - innerHeight / 2);
		const box = e.getClientRects()[0];
		return [box.left, box.right, box.y + box.height / 2, document.documentElement.scrollWidth].join(" ");
	})(document.querySelector(%q))`, selector)), &left, &right, &y, &width)
	b.check(err)
	if left < 0 || right > phoneWidth || width != phoneWidth {
		b.t.Errorf("%s reaches from %v to %v px, on a page of %v", selector, left, right, width)
	}
	b.await("short touch", func() bool {
		began := time.Now()
		must(chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: (left + right) / 2, Y: y}}}))
		// On a busy machine it may have become a long press, which clicks nothing.
		lift := input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}}
		if time.Since(began) > 300*time.Millisecond {
			lift.Type = "touchCancel"
		}
		must(chromedp.Call(b.ctx, input.DispatchTouchEvent, lift))
		return lift.Type == "touchEnd"
	})
}

func TestAWholeReviewOnAPhone(t *testing.T) {
	t.Parallel()
	b, fake := longReview(t)
	b.do(chromedp.EmulateViewport(phoneWidth, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
	follow := func(selector string) { b.loads(func() { b.tap(selector) }) }
	write := func(selector, text string) {
		b.tap(selector)
		b.await("focus on "+selector, func() bool { return b.focusIsOn(selector) })
		b.do(chromedp.KeyEvent(text))
	}
	skipTheDiff := func() {
		b.tap("#to-decision")
		b.await("review on the screen", func() bool {
			return b.evaluate(`document.querySelector("#decision button").getBoundingClientRect().bottom < innerHeight`) == "true"
		})
	}

	b.open("/")
	write("[name=name]", "approver")
	write("[name=password]", password)
	follow("button.primary")
	follow(`main a[href="/changes/2"]`)
	if b.evaluate(`getComputedStyle(document.querySelector("#diff .row")).display`) != "block" {
		t.Error("the diff has two columns")
	}
	follow("#diff a[rel=next]")
	b.see("#diff", "This is page 2 of 2", "shop.69")
	b.tap(".diff > .fold > summary")
	b.see(".diff > .fold[open]", "kept")

	write("[name=comment]", "Is old unused?")
	follow("#comment")
	skipTheDiff()
	follow("#approve")
	b.see("#state", "Ready to apply")
	skipTheDiff()
	write("[name=confirm]", "old")
	follow("#apply")
	b.wantApplied(fake)
}
