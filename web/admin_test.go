package web

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"kastellan/handlers/ui"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store/config"
)

func (b *browser) choose(selector, value string) {
	b.t.Helper()
	b.await(selector, func() bool { return b.has(selector) })
	if got := b.evaluate(fmt.Sprintf("(document.querySelector(%q).value = %q, document.querySelector(%[1]q).value)", selector, value)); got != value {
		b.t.Fatalf("%s has no choice %s", selector, value)
	}
}

func (b *browser) welcome(link string) {
	b.t.Helper()
	b.open(strings.TrimPrefix(link, b.base))
	b.fill("[name=password]", password)
	b.fill("[name=again]", password)
	b.follow("button.primary")
	b.see("main", "What waits for you")
}

// invite adds a person in a team, and gives their link.
func (b *browser) invite(name, team string) string {
	b.t.Helper()
	b.open("/admin/people")
	b.fill("#invite [name=name]", name)
	b.choose("#invite [name=team]", team)
	b.follow("#invite button")
	b.see("main", "A link for "+name, "no password yet")
	return b.text("#secret")
}

func TestEveryPageFromAFirstStartToATeamsChange(t *testing.T) {
	broker, prefix := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	console := must(Open(t.Context(), config.Config{DataDir: t.TempDir(), Emergency: true}, errorsFail(t)))
	base := serve(t, console, console.Close)
	admin := newBrowser(t, base)

	admin.open(ui.WelcomePath(must(console.Accounts.FirstLink(t.Context()))))
	admin.fill("[name=name]", "root")
	admin.fill("[name=password]", password)
	admin.fill("[name=again]", "another one")
	admin.follow("button.primary")
	admin.see("#field-problem", "The two new passwords differ")
	admin.inspect("first-admin")
	admin.fill("[name=password]", password)
	admin.fill("[name=again]", password)
	admin.follow("button.primary")
	admin.see("main", "What waits for you, root", "Start by adding a cluster")

	admin.follow("main a[href='/admin/new-cluster']")
	admin.inspect("new-cluster")
	file := string(must(os.ReadFile(broker.PropertiesFile())))
	admin.fill("[name=name]", "prod")
	admin.fill("[name=properties]", file+"\nacks=all\nsecurity.protocol=SASL_PLAINTEX")
	admin.follow("#save")
	admin.see("#field-problem", "security.protocol")
	admin.inspect("new-cluster-refused")
	kept := admin.evaluate(`document.querySelector("[name=properties]").value`)
	if strings.Contains(admin.evaluate("document.documentElement.outerHTML"), "-secret") {
		t.Errorf("the page has the password: %s", kept)
	}
	admin.fill("[name=properties]", kept+"T")
	admin.follow("#test")
	admin.see("#trial", "Connected.", "1 broker", "User:admin", "Not used: acks")
	admin.inspect("new-cluster-tested")
	admin.follow("#save")
	admin.see("main", "The cluster is added", "Connected", "acks")

	admin.open("/admin/teams")
	admin.fill("#new-team [name=name]", "shop")
	admin.follow("#new-team button")
	admin.fill("#grant [name=prefix]", prefix+"*")
	admin.click("#grant [name=messages]")
	admin.follow("#grant button")
	admin.see("#field-problem", "with no *")
	admin.inspect("grant-refused")
	admin.fill("#grant [name=prefix]", prefix)
	admin.follow("#grant button")
	admin.see("#grants", "editor all "+prefix+" may read")
	link := admin.invite("shop-dev", "shop")
	admin.inspect("invited")

	member := newBrowser(t, base)
	member.open(strings.TrimPrefix(link, base))
	member.inspect("welcome")
	member.welcome(link)
	member.follow("main a[href='/editor']")
	member.fill("[name=name]", "shop")
	member.fill("[name=prefix]", prefix+"v2.")
	member.choose("[name=template]", "state")
	member.evaluate(`document.querySelector("[name=template]").dispatchEvent(new Event("change", {bubbles: true}))`)
	member.see("#preview", prefix+"v2.state", "cleanup.policy")
	member.inspect("template")

	upload := filepath.Join(t.TempDir(), "shop.yaml")
	member.check(os.WriteFile(upload, []byte("clusters: [production] # theirs\r\ntopics:\r\n  - name: "+prefix+"orders\r\n"), 0o600))
	member.fill("[name=prefix]", prefix)
	member.do(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{upload}))
	member.see("#cluster-map", "production is")
	member.await("a settled preview", func() bool { return member.has("#preview[aria-busy=false]") })
	member.inspect("cluster-map")
	member.choose("[name=map_to]", "prod")
	member.follow("#cluster-map button")
	member.see(".cm-content", "clusters: [prod] # theirs")
	member.follow("#save")
	member.fill("[name=reason]", "Launch the shop")
	member.follow("aside button.primary")
	if member.has("#emergency") || member.has("a[href^='/admin']") {
		t.Error("an editor is offered what takes an admin")
	}

	admin.open("/changes/1")
	admin.click("#emergency summary")
	admin.fill("#emergency [name=reason]", "The launch is in a minute")
	admin.inspect("emergency-form")
	admin.follow("#emergency button")
	admin.see("main", "Applied", "root didn't wait for approval", "You applied this change")
	if topics := broker.Topics(t, prefix); len(topics) != 1 {
		t.Errorf("Kafka's topic tool shows %v", topics)
	}

	link = admin.invite("lead", "")
	admin.choose("#grant [name=role]", "approver")
	admin.choose("#grant [name=cluster]", "prod")
	admin.follow("#grant button")
	admin.see("main", "The grant is added", "approver, in part")
	admin.open("/admin/people/shop-dev")
	admin.click("#account details:last-of-type summary")
	admin.follow("#account details:last-of-type button")
	admin.see("h1", "disabled")
	admin.inspect("disabled")
	member.open("/")
	member.see("main", "Sign in")

	member.welcome(link)
	member.see("main", "Emergency applies to review 1")
	member.follow("main tbody a")
	member.see("main", "revision 1 of (another spec)")
	member.follow("#review")
	member.see("main", "lead has reviewed it since")
	member.inspect("emergency-reviewed")
	member.open("/")
	member.see("main", "Nothing waits for you", "Emergency", "#1 Launch the shop")
}

func TestEveryPageOfAClustersSettings(t *testing.T) {
	t.Parallel()
	s, fake := fakeSite(t), fakeCluster(t)
	second := s.person("second", grants.Everything(grants.Admin))
	s.check(s.Clusters.Add(t.Context(), second, "stage", pasted(fake.Properties()), 2))
	b := newBrowser(t, s.url)
	b.signIn("admin", password)
	b.open("/clusters/stage")
	b.follow("#settings")
	b.fill("#login [name=password]", "a wrong one")
	b.follow("#login button")
	b.see("#field-problem", "the old login is kept")
	b.inspect("cluster-settings")
	b.fill("#login [name=password]", fake.Properties()["sasl.password"])
	b.follow("#login button")
	b.see("main", "The new login is in use", "Connected")

	s.check(s.Clusters.SetApprovals(t.Context(), second, "stage", 1))
	b.follow("#settings")
	b.fill("[name=properties]", pasted(fakeCluster(t).Properties()))
	b.follow("#test")
	b.see("#trial", "Until now this name has been cluster")
	b.follow("#save")
	b.see("main", "Another cluster", "second asks to lower the approvals of stage to 1")
	b.inspect("cluster-decisions")
	b.open("/")
	b.see("main", "stage answers as another cluster")
	b.follow("main .notice a")
	b.follow("#lowering button.danger")
	b.follow(".notice button.danger")
	b.see("main", "Connected", "Approvals for a change 1")

	b.follow("#settings")
	b.fill("#remove [name=confirm]", "stage")
	b.follow("#remove button")
	b.see("main", "The cluster is removed")
	if names := s.Clusters.Names(); !slices.Equal(names, []string{"prod"}) {
		t.Errorf("got %v", names)
	}
}

func TestEveryPageOfASpecsLifeAndOfAnAccount(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	const text = "topics:\n  - name: shop.orders\n  # Goes to billing.\n  - name: shop.invoices\n    partitions: 2\n" +
		"acls:\n  - resource-type: topic\n    mask: shop.invoices\n    principals: [User:billing]\n    operations: [consumer]\n"
	s.save("shop", text)
	s.applied(s.actors[grants.Editor], "shop", "Launch")
	s.save("billing", "topics:\n  - name: shop.payouts\n")
	b := newBrowser(t, s.url)
	b.withoutScripts()
	b.signIn("editor", password)
	if r := s.signedIn(grants.Viewer).get("/specs/shop/download"); r.body != text || r.header.Get("Content-Disposition") != "attachment; filename=shop.yaml" {
		t.Errorf("the download is %v, %q", r.header, r.body)
	}

	b.open("/specs/shop/settings")
	b.fill("#scope [name=prefix]", "shop.o")
	b.follow("#scope button")
	b.see("#field-problem", "Line 4 has topic shop.invoices")
	b.inspect("spec-settings")
	b.fill("#scope [name=prefix]", "shop.")
	b.follow("#scope button")
	b.fill("#rename [name=name]", "orders")
	b.follow("#rename button")
	b.see("main", "The spec is renamed", "Scope shop.")

	b.follow("#move")
	b.click("[value='topic:shop.invoices']")
	b.click("[value='acl:0']")
	b.choose("[name=target]", "billing")
	b.inspect("move")
	b.follow("#move button")
	b.see("main", "Move from orders to billing", "# Goes to billing.")
	b.inspect("move-preview")
	b.follow("#confirm-move")
	b.see("main", "nothing was written to any cluster", "mask: shop.invoices")
	b.open("/specs/orders/preview")
	b.see("main", "Nothing to do", "prod r2")

	b.open("/specs/orders/settings")
	b.follow("#archive button")
	b.see("#archived", "This spec is archived")
	b.inspect("archived")
	b.open("/specs")
	if strings.Contains(b.text("main table"), "orders") {
		t.Error("an archived spec is in the list")
	}
	b.follow(".switch a:last-child")
	b.follow("main tbody a")
	b.follow("#archived button")
	b.see("main", "Preview and propose")

	b.follow(".account a")
	b.fill("#new-token [name=label]", "Release pipeline")
	b.follow("#new-token button")
	script := s.stranger()
	script.header.Set("Authorization", "Bearer "+b.text("#secret"))
	script.get("/api/v1/specs").want(t, http.StatusOK, "billing")
	b.inspect("new-token")
	b.follow("#tokens button")
	script.get("/api/v1/specs").want(t, http.StatusUnauthorized)
	b.fill("#password [name=current]", password)
	b.fill("#password [name=password]", "another one")
	b.fill("#password [name=again]", "another one")
	b.follow("#password button")
	b.see("main", "Your password is changed")
}
