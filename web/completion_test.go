package web

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestTheEditorCompletesWhatTheSchemaHas(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, fakeSite(t).url)
	b.signIn("editor", password)
	b.open("/editor")
	const list = ".cm-tooltip-autocomplete"
	for _, c := range []struct{ before, typed, offered string }{
		{"", "quo", "quotas:"},
		{"schemas:\n  - subject: a\n    compatibility: ", "forw", "FORWARD_TRANSITIVE"},
		{"schemas:\n- subject: a\n  references:\n  - ", "vers", "version:"},
		{"acls:\n  - Resource_Type: ", "trans", "transactional-id"},
		{"acls:\n  - operations: [read, ", "idem", "idempotentwrite"},
		{"acls:\n  - operations:\n      - ", "wri", "write"},
		{"defaults:\n  cleanup.policy: ", "comp", "compact"},
		{"streams:\n  - name: a\n    disabled: ", "tr", "true"},
		{"topics:\n  - name: a\n    others:\n      ", "retention.m", "retention.ms:"},
	} {
		b.fill(".cm-content", c.before)
		b.do(chromedp.KeyEvent(c.typed))
		b.see(list, c.offered)
	}
	b.see(".cm-completionInfo", "How long")
	b.inspect("completion")

	b.fill(".cm-content", "defaults:\n  retention.: 1")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowLeft, len(": 1")) + "byt"))
	b.see(list, "retention.bytes:")
	b.click(list + " [aria-selected]")
	b.see(".cm-content", "retention.bytes: 1")

	// An open list stays usable while the word grows. CodeMirror takes no key in a list's first 75 ms.
	b.fill(".cm-content", "defaults:\n  ")
	b.do(chromedp.KeyEvent("ret"))
	b.see(list, "retention.bytes:", "retention.ms:")
	time.Sleep(100 * time.Millisecond)
	b.do(chromedp.KeyEvent("ention.m" + kb.Enter + "5"))
	b.see(".cm-content", "retention.ms: 5")

	b.fill(".cm-content", "acls:\n  - permission: ")
	b.do(chromedp.KeyEvent("den"))
	b.see(list, "DENY")
	b.do(chromedp.KeyEvent("y"))
	b.await("no list for a whole value", func() bool { return !b.has(list) })
}
