package web

import (
	"os"
	"sync"

	"github.com/chromedp/chromedp"
)

// axeSource is installed with the bundle's packages, without which no browser test runs.
var axeSource = sync.OnceValue(func() string { return string(must(os.ReadFile("browser/node_modules/axe-core/axe.min.js"))) })

// axeRules are, for the light scheme, those of WCAG 2.1 A and AA. The dark one changes only colours, so it gets the rules about them.
var axeRules = map[string]string{
	"light": `["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]`,
	"dark":  `["color-contrast", "link-in-text-block"]`,
}

// accessibilityFaults lists what axe finds in a scheme. Without scripts, axe never ends, so it is left out.
func (b *browser) accessibilityFaults(scheme string) string {
	b.t.Helper()
	b.scheme(scheme)
	if b.scriptless {
		return ""
	}
	// The editor comes after its page, and its preview is dimmed while it loads.
	b.await("page at rest", func() bool {
		return b.evaluate(`!document.querySelector("[aria-busy=true], #editor #text:not([hidden])") && !document.querySelector(".preview")?.getAnimations().length`) == "true"
	})
	if b.evaluate("typeof axe") != "object" {
		must(chromedp.Run(b.ctx, chromedp.Evaluate[string](axeSource()+`;""`)))
	}
	check := `axe.run({runOnly: ` + axeRules[scheme] + `, resultTypes: ["violations"], preload: false}).then(result =>
		result.violations.map(v => v.id + " at " + v.nodes.slice(0, 3).map(n => n.target + " (" + n.failureSummary + ")").join(", ")).join("; "))`
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string](check, chromedp.EvalAwaitPromise)))
}
