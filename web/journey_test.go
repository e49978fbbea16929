package web

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"kastellan/kafka/kafkatest"
)

const ordersSpec = `topics:
  - name: NS-orders
    partitions: 3
    others:
      retention.ms: 86400000
  - name: NS-state
    others:
      cleanup.policy: compact
acls:
  - resource-type: topic
    mask: NS-orders
    principals: [User:shop]
    operations: [consumer]
  - resource-type: group
    mask: NS-
    resource-pattern: PREFIXED
    principals: [User:shop]
    operations: [read]
    permission: deny
`

func TestFromSpecToAuditOnRealKafka(t *testing.T) {
	broker, prefix := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	s := newSite(t, named(t, "prod", 1, broker.Properties(kafkatest.Scram)))
	text := strings.ReplaceAll(ordersSpec, "NS-", prefix)

	author := newBrowser(t, s.url)
	author.signIn("editor", password)
	author.follow(`a[href="/editor"]`)
	author.fill(".cm-content", strings.Replace(text, "partitions", "partitons", 1))
	author.see(".cm-line:nth-child(3) .cm-lintRange-error", "partitons")
	author.see("#preview", `did you mean "partitions"?`, "line 3:5")
	author.fill(".cm-content", text)
	author.see("#preview", "+5 added", prefix+"orders", "User:shop")
	author.fill("[name=name]", "orders")
	author.fill("[name=message]", "The shop's topics")
	author.follow("#save")
	author.fill("[name=reason]", "Open the shop")
	author.follow("aside button.primary")
	author.see("#state", "Needs review")
	if author.has("#approve") || author.has("#apply") {
		t.Error("the author is offered to approve or apply")
	}
	if topics := broker.Topics(t, prefix); len(topics) > 0 {
		t.Fatalf("previews and the proposal made topics on a broker that auto-creates them: %v", topics)
	}

	reviewer := newBrowser(t, s.url)
	reviewer.signIn("approver", password)
	reviewer.see("main", "Waiting for your review", "Open the shop")
	reviewer.follow(`main a[href="/changes/1"]`)
	reviewer.see(".cell.new", "retention.ms 86400000 1 day", "+read", "DENY")
	reviewer.fill("[name=comment]", "Looks right")
	reviewer.follow("#approve")
	reviewer.see("main", "Approved by approver", "Looks right")

	author.open("/")
	author.see("main", "Ready for you to apply")
	author.follow(`main a[href="/changes/1"]`)
	author.follow("#apply")
	author.see("#state", "Applied")
	author.see("#progress", "5 done")

	topics := broker.Topics(t, prefix)
	orders, state := topics[prefix+"orders"], topics[prefix+"state"]
	if len(topics) != 2 || orders.Partitions != 3 || orders.Configs["retention.ms"] != "86400000" || state.Configs["cleanup.policy"] != "compact" {
		t.Errorf("Kafka's topic tool shows %+v", topics)
	}
	acls := []string{
		"ALLOW User:shop DESCRIBE TOPIC LITERAL " + prefix + "orders *",
		"ALLOW User:shop READ TOPIC LITERAL " + prefix + "orders *",
		"DENY User:shop READ GROUP PREFIXED " + prefix + " *",
	}
	if diff := cmp.Diff(acls, broker.ACLs(t, prefix)); diff != "" {
		t.Errorf("Kafka's ACL tool: %s", diff)
	}

	author.open("/specs/orders/edit")
	author.see("#preview", "Nothing to do", "5 unchanged")

	reviewer.open("/audit")
	reviewer.fill("main [name=q]", prefix+"orders")
	reviewer.follow(".filters button")
	reviewer.see(".entries", "create topic "+prefix+"orders", "change.propose")
	reviewer.click(".entry:last-child summary")
	reviewer.see(".entry[open]", "editor", "Open the shop")
	reviewer.follow(`.entry[open] a[href="/changes/1"]`)
	reviewer.see("h1", "Open the shop")
}

func TestTheWholeJobWorksWithoutJavaScript(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	if err := fake.CreateTopic("old", 1, nil); err != nil {
		t.Fatal(err)
	}
	s := newSite(t, named(t, "dev", 0, fake.Properties()))
	b := newBrowser(t, s.url)
	b.withoutScripts()
	b.signIn("editor", password)
	b.open("/editor")
	b.fill("#text", "topics:\n  - name: new\n  - name: old\n    disabled: true\n")
	b.follow("#refresh")
	b.see("#preview", "+1 added", "−1 removed")
	b.fill("[name=name]", "tidy")
	b.follow("#save")
	b.fill("[name=reason]", "Tidy up")
	b.follow("aside button.primary")
	b.see("main", "This deletes data")

	b.fill("[name=confirm]", "older")
	b.follow("#apply")
	b.see("[role=alert]", "confirm it with each topic's name")
	b.fill("[name=confirm]", "old")
	b.follow("#apply")
	b.see("#state", "Applied")
	if fake.TopicInfo("old") != nil || fake.TopicInfo("new") == nil {
		t.Error("the cluster doesn't have what the page says")
	}
}

func TestTheEditorNeverLosesText(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.save("shop", "topics:\n  - name: a\n  - name: b\n  - name: c\n")
	b := newBrowser(t, s.url)
	b.signIn("admin", password)
	b.open("/specs/shop/edit")

	b.fill(".cm-content", "topics:\n  - name: bad name\n")
	b.follow("#save")
	b.see("[role=alert]", "Not saved: line 2, column 11")
	b.see(".cm-content", "bad name")
	b.open("/specs/shop/edit")
	b.see("#editor-notice", "had not saved")
	b.see(".cm-content", "bad name")

	// As Notepad saves it: UTF-16, with CRLF.
	file := []byte{0xff, 0xfe}
	for _, character := range []byte("topics:\r\n  - name: mine\r\n  - name: b\r\n  - name: c\r\n") {
		file = append(file, character, 0)
	}
	path := filepath.Join(t.TempDir(), "shop.yaml")
	b.check(os.WriteFile(path, file, 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{path}))
	b.see(".cm-content", "name: mine")

	s.save("shop", "topics:\n  - name: a\n  - name: b\n  - name: theirs\n")
	b.follow("#save")
	b.see("main", "editor saved revision 2 while you were editing")
	b.see(".cm-content", "name: mine", "name: theirs")
	b.follow("#save")

	b.open("/specs/shop/compare?from=1&to=3")
	b.see(".cell.old", "name: a", "name: c")
	b.see(".cell.new", "name: mine", "name: theirs")
	b.follow("button[name=revision]")
	b.see("tbody tr:first-child", "Revision 4", "Restore revision 1", "admin")
	b.open("/specs/shop/edit")
	b.see(".cm-content", "name: a - name: b - name: c")
}
