package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/whocan"
	"kastellan/store"
)

func TestTheAccessPagesOfTheDemo(t *testing.T) {
	t.Parallel()
	demo := must(OpenDemo(t.Context(), errorsFail(t)))
	b := newBrowser(t, serve(t, demo.Console, demo.Close))
	b.signIn(demo.Logins.Main[0].Name, demo.Logins.Main[0].Password)
	b.open("/clusters/prod")
	b.follow("#access")
	b.see("#examples", "Can User:order-service")
	b.inspect("access")
	for _, page := range [][3]string{
		{"access-denied", "access?principal=User:warehouse&job=consume&topic=payments.captured&group=payments.stock", "In the way DENY User:warehouse all on topic prefix payments."},
		{"access-by-host", "access?principal=User:log-shipper&host=192.0.2.10&operation=Write&resource_type=TOPIC&name=platform.logs", "Denied from: hosts that no ACL names"},
		{"acls", "acls?q=shipping.rates", `"User:storefront " hidden characters ALLOW read`},
		{"principals", "principals", "User:* everyone"},
		{"principal", "principal?name=User:warehouse", "ALLOW read through User:*"},
		{"resource", "resource?type=topic&name=payments.ledger", "Who can write it 2 User:finance-reports User:payment-service"},
		{"quotas", "quotas", "user finance-reports client-id month-end 50 MiB/s (52428800) platform"},
		{"principal-quotas", "principal?name=User:finance-reports", "month-end producer-byte-rate 100 MiB/s (104857600) default user"},
		{"export-quotas", "export?quotas=true", "ACL bindings and 4 quotas."},
		{"hygiene", "hygiene", "A DENY refuses all that it allows. DENY User:warehouse all on topic prefix payments."},
	} {
		b.open("/clusters/prod/" + page[1])
		b.seeOnReload("main", page[2])
		b.inspect(page[0])
	}
	b.see("#matches-nothing", "billing.invoices", "shipping.*")
	b.open("/specs/platform/edit?cluster=prod")
	b.fill(".cm-content", "quotas: [{user: finance-reports, consumer-byte-rate: 1048576}, {user: 'CN=a b', default-client-id: true, request-percentage: 5}]")
	b.see("#preview", "Quota of user finance-reports", "no limit of its own", "delete all its limits", "falls back to the 1048576")
	b.inspect("quota-diff")

	b.withoutScripts()
	b.open("/clusters/prod?q=orders.created")
	b.follow("a.who")
	b.see("#may-read", "User:order-service User:warehouse")
	b.follow("a#ask")
	b.fill("#ask [name=principal]", "User:warehouse")
	b.click("[value=consume]")
	b.follow("#ask button")
	b.see("#field-problem", "The name of the group is missing.")
	b.fill("[name=group]", "orders.warehouse")
	b.follow("#ask button")
	b.see("#verdict", "Allowed User:warehouse may consume topic orders.created with group orders.warehouse.")
	b.follow("#needs .toolbar a")
	b.follow("#basis a")
	b.see("#topics", "orders.created")
}

func TestSuggestionsFollowWhatIsTyped(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	for i := range whocan.MostHints + 1 {
		must(0, fake.CreateTopic(fmt.Sprintf("topic-%03d", i), 1, nil))
	}
	b := newBrowser(t, newSite(t, named(t, "prod", 1, fake.Properties())).url)
	b.signIn("viewer", password)
	b.open("/clusters/prod/access")
	last := fmt.Sprintf("#topic-hints [value=topic-%d]", whocan.MostHints)
	if b.has(last) {
		t.Fatal("the list has no bound")
	}
	b.fill("[name=topic]", "c-2")
	b.await(last, func() bool { return b.has(last) })
}

var accessPages = []string{"access", "access?principal=User:a&job=produce&topic=a", "acls", "principals", "principal?name=User:a", "resource?type=topic&name=a", "hygiene"}

func TestAccessWhereACLsCannotBeListed(t *testing.T) {
	s := newSite(t,
		named(t, "down", 1, map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}),
		named(t, "limited", 1, kafkatest.Shared(t, kafkatest.Secured).Properties(kafkatest.Limited)),
		named(t, "open", 1, kafkatest.Shared(t, kafkatest.NoAuthorizer).Properties("")),
		named(t, "empty", 1, fakeCluster(t).Properties()),
	)
	c, script := s.signedIn(grants.Viewer), s.script(grants.Viewer)
	for _, page := range accessPages {
		c.get("/clusters/down/"+page).want(t, http.StatusBadGateway, "The cluster can't be read", "refused the connection")
		c.get("/clusters/limited/"+page).want(t, http.StatusBadGateway, "User:limited may not list the ACLs of limited")
		c.get("/clusters/open/"+page).want(t, http.StatusOK, "This cluster has no authorizer")
		c.get("/clusters/empty/"+page).want(t, http.StatusOK)
		c.get("/clusters/none/"+page).want(t, http.StatusNotFound, "There is no cluster named")
	}
	c.get("/clusters/empty/acls").want(t, http.StatusOK, "This cluster has no ACLs")
	c.get("/clusters/empty/acls?type=table").want(t, http.StatusUnprocessableEntity, `Unknown resource type "table"`)
	c.get("/clusters/empty/principal?name=a").want(t, http.StatusUnprocessableEntity, `write it as "User:a"`)
	c.get("/clusters/empty/resource?type=group").want(t, http.StatusUnprocessableEntity, "The name of the group is missing")

	const question = "/access?principal=User:a&operation=read&resource_type=topic&name=a"
	script.get("/api/v1/clusters/down"+question).want(t, http.StatusBadGateway)
	script.get("/api/v1/clusters/limited"+question).want(t, http.StatusBadGateway, "may not list the ACLs")
	script.get("/api/v1/clusters/open"+question).want(t, http.StatusOK, `"allowed":true`, "no authorizer")
	script.get("/api/v1/clusters/empty"+question+"&host=a").want(t, http.StatusUnprocessableEntity, "not an IP address")
}

func TestTheAPIKnowsAtOnceWhatKafkasToolHasAdded(t *testing.T) {
	broker, ns := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	s := newSite(t, named(t, "prod", 1, broker.Properties(kafkatest.Admin)))
	script := s.script(grants.Viewer)
	ask := func(query string) api.Access {
		return decode[api.Access](script.get("/api/v1/clusters/prod/access?principal=User:"+ns+"app&"+strings.ReplaceAll(query, "NS-", ns)).want(t, http.StatusOK))
	}
	add := func(args ...string) {
		broker.RunWarm(t, kafkatest.ACLsTool, append([]string{"--add", "--force"}, args...)...)
		// A broker learns of a binding a moment after the controller has taken it.
		eventually(t, "the broker lists it", func() bool {
			return strings.Contains(broker.RunWarm(t, kafkatest.ACLsTool, "--list"), "name="+args[1]+",")
		})
	}
	const read, consume = "operation=Read&resource_type=TOPIC&name=NS-orders", "job=consume&topic=NS-orders&group=NS-billing"
	if got := ask(consume); got.Allowed || len(got.Missing) != 2 || len(got.Needs) != 4 || got.Rule != nil {
		t.Errorf("with no ACL: %+v", got)
	}
	add("--topic", ns, "--resource-pattern-type", "prefixed", "--allow-principal", "User:"+ns+"app", "--operation", "Read")
	if got := ask(read); !got.Allowed || got.Rule.Pattern != kafka.Prefixed || !strings.Contains(got.Reason, "read on topic prefix "+ns) || len(got.Notes) != 1 {
		t.Errorf("with a prefix: %+v", got)
	}
	if got := ask(consume); got.Allowed || len(got.Missing) != 1 || got.Missing[0].Type != kafka.ResourceGroup || !strings.Contains(got.Reason, "group "+ns+"billing") {
		t.Errorf("with only the topic: %+v", got)
	}
	add("--topic", ns+"orders", "--deny-principal", kafka.Everyone, "--deny-host", "192.0.2.7", "--operation", "All")
	if got := ask(read + "&host=192.0.2.7"); got.Allowed || got.Rule.Permission != kafka.Deny || len(got.Blocking) != 1 {
		t.Errorf("from the denied host: %+v", got)
	}
	if got := ask(read); !got.Allowed || fmt.Sprint(got.OtherHosts) != "[192.0.2.7]" {
		t.Errorf("from any host: %+v", got)
	}

	c := s.signedIn(grants.Viewer)
	c.get("/clusters/prod/acls?q="+ns+"orders").want(t, http.StatusOK, "topic prefix "+ns, "192.0.2.7")
	c.get("/clusters/prod/principal?name=User:"+ns+"app").want(t, http.StatusOK, "except DENY all on topic "+ns+"orders from 192.0.2.7 through User:*", "not in super.users")
	c.get("/clusters/prod/resource?type=topic&name="+ns+"orders").want(t, http.StatusOK, "User:"+ns+"app", "list of topics lacks")
	c.get("/clusters/prod/hygiene?q="+ns).want(t, http.StatusOK, "No such topic exists now")
}

func TestAccessPagesDoubtARefusalWhereKafkaHidesThatItIsOpen(t *testing.T) {
	c := newSite(t, named(t, "prod", 1, kafkatest.Shared(t, kafkatest.OpenByDefault).Properties(kafkatest.Admin))).signedIn(grants.Viewer)
	for _, page := range []string{"access?principal=User:b&operation=read&resource_type=group&name=unguarded", "resource?type=group&name=unguarded", "principal?name=User:b"} {
		c.get("/clusters/prod/"+page).want(t, http.StatusOK, "It may well", "because the broker has allow.everyone.if.no.acl.found set and hides its value")
	}
}

func TestAccessPagesShowATeamNothingOfAnother(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.save("team-b-platform", `
topics: [{name: team-a.orders}, {name: team-b.orders}]
acls:
  - {resource-type: topic, mask: team-a.orders, principals: [User:app, "User:<i>x</i>"], operations: [read, write]}
  - {resource-type: topic, mask: team-b.orders, principals: [User:app, "User:*"], operations: [read]}
  - {resource-type: topic, mask: team-, resource-pattern: PREFIXED, principals: [User:team-b-backup, User:app], operations: [read]}
  - {resource-type: topic, mask: "*", principals: [User:app], operations: [write], permission: DENY}
  - {resource-type: group, mask: team-b.readers, principals: [User:app], operations: [read]}`)
	s.applied(s.actors[grants.Editor], "team-b-platform", "A test")
	s.person("alpha", grants.Grant{Role: grants.Editor, Prefix: "team-a."})
	team, all := s.signedIn("alpha"), s.signedIn(grants.Viewer)
	for page, want := range map[string]string{
		"access": "Within your grants", "hints": "", "acls": "a spec outside your grants", "principals": "User:<i>x</i>", "hygiene": "That rule is outside your grants",
		"principal?name=User:app":                                   "a rule outside your grants",
		"resource?type=topic&name=team-a.orders":                    "Not shown: 1 principal",
		"access?principal=User:app&job=produce&topic=team-a.orders": "A rule outside your grants denies it",
	} {
		if r := team.get("/clusters/prod/"+page).want(t, http.StatusOK, want); strings.Contains(r.body, "team-b") {
			t.Errorf("%s tells of the other team: %s", page, r.body)
		}
		if !strings.Contains(all.get("/clusters/prod/"+page).body, "team-b") {
			t.Errorf("%s has nothing to hide", page)
		}
	}
	team.get("/clusters/prod/resource?type=topic&name=team-b.orders").want(t, http.StatusForbidden, "Your grants on prod don't cover")
	team.get("/clusters/prod/access?principal=User:app&job=produce&topic=team-b.orders").want(t, http.StatusForbidden, "Your grants on prod don't cover")
	script := s.script("alpha")
	script.get("/api/v1/clusters/prod/access?principal=User:app&operation=describe&resource_type=cluster").want(t, http.StatusForbidden)
	got := decode[api.Access](script.get("/api/v1/clusters/prod/access?principal=User:app&operation=write&resource_type=topic&name=team-a.orders"))
	if got.Allowed || got.Rule != nil || len(got.Blocking) != 0 || got.HiddenBlocking != 1 || s.audited("alpha", "access.ask", store.OutcomeRefused) != 3 {
		t.Errorf("got %+v, or the refusals are not audited", got)
	}
}
