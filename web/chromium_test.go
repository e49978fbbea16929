package web

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"kastellan/kafka/kafkatest"
)

// browser is a Chromium of its own, with its own cookies.
type browser struct {
	t    *testing.T
	ctx  context.Context //nolint:containedctx // chromedp keeps the browser in it.
	base string
	// scriptless is set once scripts are switched off.
	scriptless bool
	// route is that of the page it shows, such as "GET /changes/:id".
	route atomic.Value
}

// newBrowser fails the test at any script error, or anything that the content security policy blocks.
func newBrowser(t *testing.T, base string) *browser {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the browser")
	}
	path := kafkatest.Need(t, "chromium", "chromium-browser", "google-chrome")
	if !assets().Script {
		kafkatest.Skip(t, "the JavaScript bundle is not built; run make bundle")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		// Chromium would drop a click that comes before a page's first frame.
		chromedp.Flag("allow-pre-commit-input", true),
		// Chromium's own toolbar and helper processes would take a fifth of its time.
		chromedp.Flag("disable-features", "Translate,InitialWebUI,PreloadTopChromeWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup"),
		chromedp.Flag("enable-features", "NetworkServiceInProcess2"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	ctx, cancel := context.WithTimeout(t.Context(), 12*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, watched := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("the browser reports: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		cancel()
		<-watched
	})
	b := &browser{t: t, ctx: ctx, base: base}
	b.followRoutes()
	b.resize(1440, 900)
	return b
}

func (b *browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, actions...))
}

func (b *browser) resize(width, height int64) {
	b.do(chromedp.EmulateViewport(width, height))
}

func (b *browser) scheme(name string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	b.check(err)
}

func (b *browser) withoutScripts() {
	b.scriptless = true
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.check(err)
}

// open tries again if the old page has just begun to reload itself, which chromedp takes for the load that it asked for.
func (b *browser) open(path string) {
	b.t.Helper()
	err := chromedp.Do(b.ctx, chromedp.Navigate(b.base+path))
	if err != nil && strings.Contains(err.Error(), "ERR_ABORTED") {
		err = chromedp.Do(b.ctx, chromedp.Navigate(b.base+path))
	}
	b.check(err)
}

func (b *browser) signIn(name, password string) {
	b.t.Helper()
	b.open("/")
	b.fill("[name=name]", name)
	b.fill("[name=password]", password)
	b.follow("button.primary")
	b.see("main", "What waits for you")
}

// evaluate gives an empty text while the page is changing.
func (b *browser) evaluate(expression string) string {
	ctx, cancel := context.WithTimeout(b.ctx, 5*time.Second)
	defer cancel()
	text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
	return text
}

// onceLoaded is empty until the page has its styles and its script, so that nothing is clicked before.
func (b *browser) onceLoaded(expression string) string {
	return b.evaluate(`document.readyState == "complete" ? ` + expression + ` : ""`)
}

func (b *browser) text(selector string) string {
	return strings.Join(strings.Fields(b.onceLoaded(fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.innerText).join(' ')", selector))), " ")
}

func (b *browser) await(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("no %s on the page: %s", what, b.text("main"))
		}
	}
}

// see waits until the elements show all the texts.
func (b *browser) see(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf("%q in %s", text, selector), func() bool { return strings.Contains(b.text(selector), text) })
	}
}

// seeOnReload is see for a part that the server leaves out if it takes too long, as it may on a busy machine.
func (b *browser) seeOnReload(selector string, texts ...string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%q in %s", texts, selector), func() bool {
		shown := b.text(selector)
		seen := !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(shown, text) })
		if !seen {
			// A reload that meets the page's own fails, and the next is soon enough.
			_ = chromedp.Do(b.ctx, chromedp.Reload())
		}
		return seen
	})
}

func (b *browser) has(selector string) bool {
	return b.onceLoaded(fmt.Sprintf("document.querySelector(%q) !== null", selector)) == "true"
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.await(selector, func() bool { return b.has(selector) })
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// follow clicks something that loads a page.
func (b *browser) follow(selector string) {
	b.t.Helper()
	b.await(selector, func() bool { return b.has(selector) })
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	_, err := chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS(selector)))
	b.check(err)
}

// loads does something that leads to another page, and waits for it.
func (b *browser) loads(action func()) {
	b.t.Helper()
	b.evaluate("window.left = true")
	action()
	b.await("next page", func() bool { return b.onceLoaded("!window.left") == "true" })
}

// activate is click by the keyboard, for a control that a live page may move from under the mouse.
func (b *browser) activate(selector string) {
	b.t.Helper()
	b.await(selector, func() bool { return b.has(selector) })
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(kb.Enter))
}

// fill replaces what a field, or the code editor, holds.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.do(chromedp.KeyEvent("a", chromedp.KeyModifiers(chromedp.ModifierCtrl)), chromedp.KeyEvent("\b"))
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	b.check(err)
}

func (b *browser) photograph(path string) {
	b.t.Helper()
	b.check(os.WriteFile(path, must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o600))
}
