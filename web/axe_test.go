package web

import (
	"os"
	"sync"

	"github.com/chromedp/chromedp"
)

// axeSource is installed with the bundle's packages, without which no browser test runs.
var axeSource = sync.OnceValue(func() string { return string(must(os.ReadFile("browser/node_modules/axe-core/axe.min.js"))) })

// accessibilityFaults lists what axe finds against WCAG 2.1 A and AA. Without scripts, axe never ends, so it is left out.
func (b *browser) accessibilityFaults() string {
	b.t.Helper()
	if b.scriptless {
		return ""
	}
	// The editor's preview is dimmed while it loads.
	b.await("page at rest", func() bool {
		return b.evaluate(`!document.querySelector("[aria-busy=true]") && !document.querySelector(".preview")?.getAnimations().length`) == "true"
	})
	if b.evaluate("typeof axe") != "object" {
		must(chromedp.Run(b.ctx, chromedp.Evaluate[string](axeSource()+`;""`)))
	}
	const check = `axe.run({runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], resultTypes: ["violations"], preload: false}).then(result =>
		result.violations.map(v => v.id + " at " + v.nodes.slice(0, 3).map(n => n.target + " (" + n.failureSummary + ")").join(", ")).join("; "))`
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string](check, chromedp.EvalAwaitPromise)))
}
