package web

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
)

var (
	pictures      = flag.String("pictures", "", "a folder for a picture of each page, light and dark")
	readmePicture = flag.String("readme-picture", "", "a file for the picture of the review page")
)

const phoneWidth = 390

// inspect makes sure that the page fits a laptop and a phone and passes axe, light and dark, and takes its pictures if asked to.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{phoneWidth, 1280} {
		b.resize(width, 800)
		if overflow := b.evaluate("document.documentElement.scrollWidth - innerWidth"); overflow != "0" {
			b.t.Errorf("at %d px, %s is %s px too wide", width, name, overflow)
		}
		if *pictures != "" && width == phoneWidth {
			b.photograph(filepath.Join(*pictures, name+"-phone.png"))
		}
	}
	for _, scheme := range []string{"dark", "light"} {
		if faults := b.accessibilityFaults(scheme); faults != "" {
			b.t.Errorf("%s, %s: %s", name, scheme, faults)
		}
		if *pictures != "" {
			b.photograph(filepath.Join(*pictures, name+"-"+scheme+".png"))
		}
	}
	b.noteInspection()
}

func TestEveryPageOfTheDemo(t *testing.T) {
	t.Parallel()
	demo := must(OpenDemo(t.Context(), errorsFail(t)))
	b := newBrowser(t, serve(t, demo.Console, demo.Close))
	b.open("/login")
	b.inspect("login")
	b.signIn(demo.Logins.Main[0].Name, demo.Logins.Main[0].Password)
	inInbox := func(reason string) string {
		return b.evaluate(`[...document.querySelectorAll("main tbody a")].find(a => a.innerText.includes("` + reason + `")).getAttribute("href")`)
	}
	waiting, harmful := inInbox("Launch refunds"), inInbox("Tidy up")
	b.open("/changes?state=applying")
	moving := b.evaluate(`document.querySelector("main tbody a").getAttribute("href")`)
	for _, page := range [][3]string{
		{"inbox", "/", "Waiting for your review 4"},
		{"review-consequences", harmful, "analytics.monthly-report"},
		{"review", waiting, "Approve this plan"},
		{"review-unified", waiting + "?view=unified&q=finance", "−write"},
		{"review-filtered", waiting + "?show=added", "may not be the whole plan"},
		{"applied", "/changes/3", "Approved by reviewer"},
		{"rejected", "/changes/9", "platform-team requested changes"},
		{"moving", moving, "Moving replicas"},
		{"changes", "/changes", "Changes requested"},
		{"specs", "/specs", "prod r1, behind"},
		{"spec", "/specs/payments", "payments.refunds"},
		{"preview", "/specs/payments/preview?cluster=prod", "prod needs 1 approval"},
		{"history", "/specs/orders/history", "Keep orders for a day"},
		{"compare", "/specs/payments/compare?from=1&to=2", "unchanged lines"},
		{"spec-changes", "/specs/orders/changes", "Launch the order service"},
		{"editor", "/specs/payments/edit?cluster=prod", "~1 changed"},
		{"cluster", "/clusters/prod", "orders.created"},
		{"topic-streams", "/clusters/stage/topics/prod.storefront.searches/streams", "a copy from prod storefront.searches"},
		{"drift-inbox", "/drift", "min.insync.replicas 2 → 1"},
		{"drift", "/clusters/prod/drift", "back, although disabled"},
		{"unmanaged", "/clusters/prod/unmanaged", "shipping.tracking"},
		{"policies", "/clusters/prod/policies", "The auditors need every entry"},
		{"breaches", "/specs/reviews/preview?cluster=prod", `but policy "durable" says that it must be at least 2`},
		{"topic-history", "/clusters/prod/history?kind=topic&name=orders.returns", "reverted by change #17"},
		{"stream-history", "/clusters/stage/history?kind=stream&name=storefront-to-stage", "Stream created"},
		{"reverted", "/changes/17", "What can't come back"},
		{"export", "/clusters/prod/export", "shipping.tracking"},
		{"emergency", "/changes/14", "on-call didn't wait for approval"},
		{"compare-clusters", "/compare", "Promote r2 to stage"},
		{"streams", "/streams", "storefront-to-stage"},
		{"stream", "/streams/storefront-to-stage", "9 copying"},
		{"failover", "/streams/storefront-to-stage/failover", "No ACL lets it read group storefront.recommendations"},
		{"stream-month", "/streams/storefront-to-stage?range=30d&q=searches", "storefront.searches:2"},
		{"new-stream", "/new-stream?source=prod", "storefront.page-views"},
		{"spec-of-a-stream", "/specs/storefront-mirror", "storefront-to-stage, running"},
		{"people", "/admin/people", "orders-dev editor, in part orders"},
		{"person", "/admin/people/orders-dev", "Release pipeline"},
		{"teams", "/admin/teams", "payments-dev"},
		{"team", "/admin/teams/orders", "viewer dev orders. may read"},
		{"grants", "/admin/grants", "team payments editor all payments."},
		{"tokens", "/admin/tokens", "expired"},
		{"clusters", "/admin/clusters", "in the file"},
		{"webhooks", "/admin/webhooks", "Arrived at attempt 2"},
		{"account", "/account", "Nightly audit export"},
		{"verify", "/audit/verify", "The chain is whole"},
		{"not-found", "/specs/nothing", "There is no spec named"},
		{"audit", "/audit?q=orders.created&cluster=prod", "alter topic orders.created"},
	} {
		b.open(page[1])
		b.see("main", page[2])
		if page[0] == "failover" {
			b.seeOnReload("#schema-ids", "The same", "storefront.page-views")
			b.see("#concerns", "Schema Registry of stage")
		}
		if page[0] == "audit" {
			b.click(".entry summary")
			b.see(".entry[open] .diff", "604800000", "345600000")
		}
		b.inspect(page[0])
	}
	if *readmePicture != "" {
		b.resize(1360, 740)
		b.open(waiting)
		b.photograph(*readmePicture)
	}
	for i, teams := range [][2]string{{"orders", "payments"}, {"payments", "orders"}} {
		b.follow(".account button")
		b.signIn(demo.Logins.Teams[i].Name, demo.Logins.Teams[i].Password)
		for _, path := range []string{"/specs", "/changes", "/drift", "/audit", "/clusters/prod/export?owned=true", "/clusters/prod"} {
			b.open(path)
			if b.see("main", teams[0]); strings.Contains(b.text("main"), teams[1]) {
				t.Errorf("%s shows team %s the other team: %s", path, teams[0], b.text("main"))
			}
		}
	}
	b.inspect("cluster-of-a-team")
}

func TestEveryPageOfAChangeThatGoesWrong(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, fake.Properties()))
	b := newBrowser(t, s.url)
	b.signIn("editor", password)
	b.inspect("empty-inbox")

	s.approved("shop", "topics: [{name: orders}]")
	b.check(fake.CreateTopic("orders", 4, map[string]string{"cleanup.policy": ""}))
	b.open("/changes/1")
	b.follow("#apply")
	b.see("main", "Stale", "no longer in the plan: create topic orders")
	b.inspect("stale")

	s.propose("shop", "topics: [{name: orders, partitions: 2}, {name: new, replication.factor: 1, others: {min.insync.replicas: 2}}]")
	s.save("shop", "topics: [{name: orders}]")
	b.open("/changes/2")
	b.see("main", "Blocked", "the latest is revision 3", "Kafka can't lower that to 2", "min.insync.replicas 2 but replication factor 1")
	b.inspect("blocked")

	s.approved("shop", "topics: [{name: orders, partitions: 2, recreate: true}, {name: refunds}]\n"+
		"acls: [{resource-type: topic, mask: orders, principals: ['User:shop ', 'User:*'], operations: [read], permission: deny}]")
	b.open("/changes/3")
	b.see(".diff", `"User:shop "`, "everyone")
	b.inspect("destructive")

	// The write of refunds hangs until the page has shown it, and is then refused.
	shown := make(chan struct{})
	fake.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if !request.(*kmsg.CreateTopicsRequest).ValidateOnly {
			fake.SleepControl(func() { <-shown })
			fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Topic: "refunds", Err: kerr.PolicyViolation})
			fake.DropControl()
		}
		return nil, nil, false
	})
	b.fill("[name=confirm]", "orders")
	b.follow("#apply")
	b.see("#progress", "2 sent", "1 done", "2 waiting")
	b.inspect("applying")
	close(shown)
	b.see("main", "The apply failed", "1 failed", "2 done", "2 skipped", "POLICY_VIOLATION")
	b.inspect("failed")

	b.follow("#plan-again")
	b.see("aside", "Propose 3 steps")
	b.click("[name=recreate]")
	b.see("aside", "Propose 5 steps")
	b.inspect("plan-again")
	b.follow("aside button.primary")
	again := must(s.Changes.Get(t.Context(), s.actors[grants.Viewer], 4))
	if again.Reason != "A test" || len(again.Plan.Destroys()) != 1 {
		t.Errorf("planned again as %+v", again.Change)
	}
}

func TestEveryPageOfAClusterThatCannotBeUsed(t *testing.T) {
	secured, plain := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Shared(t, kafkatest.NoAuthorizer)
	wrong := secured.Properties(kafkatest.Admin)
	wrong["sasl.jaas.config"] = `org.apache.kafka.common.security.plain.PlainLoginModule required username="admin" password="hunter2";`
	s := newSite(t,
		named(t, "down", 1, map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}),
		named(t, "mistyped", 1, wrong),
		named(t, "limited", 1, secured.Properties(kafkatest.Limited)),
		named(t, "open", 1, plain.Properties("")),
	)
	b := newBrowser(t, s.url)
	b.signIn("viewer", password)
	for name, texts := range map[string][]string{
		"down":     {"Unreachable", "refused the connection"},
		"mistyped": {"Wrong password", "password of admin"},
		"limited":  {"ACL bindings Not authorized", "User:limited is not authorized"},
		"open":     {"Connected", "ACL bindings No authorizer"},
	} {
		b.open("/clusters/" + name)
		b.see("main", texts...)
		if b.evaluate(`/hunter2|-secret/.test(document.documentElement.outerHTML)`) != "false" {
			t.Errorf("the page of %s has a password", name)
		}
		b.inspect("cluster-" + name)
	}
}
