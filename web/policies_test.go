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
	"kastellan/store/config"
)

func withPolicies(c config.Cluster, list string) config.Cluster {
	for _, shared := range must(config.Policies("k.yaml", []byte("policies: "+list))) {
		c.Policies = append(c.Policies, shared.Rule)
	}
	return c
}

const prodPolicies = `
- {name: small, partitions: {max: 3}, message: <b>Ask</b> us.}
- {name: brief, severity: warning, configs: {retention.ms: {max: 7d}}}
- {name: ledger, only: 'pay\.ledger', protected: true}
- {name: two, destructive_approvals: 2}`

func TestPoliciesInTheEditorThePlanAndOnTheirPage(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "dev", 0, fakeCluster(t).Properties()), withPolicies(named(t, "prod", 1, fake.Properties()), prodPolicies))
	s.check(fake.CreateTopic("shop.old", 1, nil))
	s.save("shop", "topics: []")
	b := newBrowser(t, s.url)
	b.signIn("editor", password)

	b.open("/specs/shop/edit?cluster=prod")
	const text = "topics:\n- name: shop.a\n  partitions: %d\n  others:\n    retention.ms: -1\n- {name: shop.old, disabled: true}\n"
	b.fill(".cm-content", fmt.Sprintf(text, 9))
	b.see(".cm-line:nth-child(3) .cm-lintRange-error", "partitions")
	b.see(".cm-line:nth-child(5) .cm-lintRange-warning", "retention.ms")
	b.see("#preview", `Policy topic shop.a would have partitions 9, but policy "small" says that it must be at most 3. <b>Ask</b> us.`, `Policy "two" asks for 2 approvals`)
	b.inspect("policies-editor")
	choose := func(cluster string) {
		b.evaluate(fmt.Sprintf(`(e => { e.value = %q; e.dispatchEvent(new Event("change")) })(document.querySelector("select[name=cluster]"))`, cluster))
	}
	choose("dev")
	b.await("end of the marks", func() bool { return !b.has(".cm-lintRange") })
	choose("prod")
	b.see(".cm-lintRange-error", "partitions")
	b.fill(".cm-content", fmt.Sprintf(text, 3))
	b.await("warning alone", func() bool { return b.has(".cm-lintRange-warning") && !b.has(".cm-lintRange-error") })

	change := s.propose("shop", fmt.Sprintf(text, 3))
	b.open(fmt.Sprint("/changes/", change.ID))
	b.see("main", "Policy topic shop.a would have retention.ms -1 (unlimited)", "0 of 2 approvals", "and this deletes topic shop.old")
	b.inspect("policies-change")

	b.withoutScripts()
	b.open("/specs/shop/preview?cluster=prod")
	b.see("main aside", `Policy "two" asks for 2 approvals`)
	b.open("/clusters/prod")
	b.follow("#policies")
	b.see("#policies", "small Blocks A topic's number of partitions must be at most 3.", `Only for names that match pay\.ledger`)
	b.open("/clusters/dev/policies")
	b.see("main", "dev has no policies")
}

func TestPoliciesInTheAPI(t *testing.T) {
	t.Parallel()
	down := named(t, "down", 0, map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())})
	fake := fakeCluster(t)
	s := newSite(t, withPolicies(named(t, "prod", 0, fake.Properties()), prodPolicies), withPolicies(down, prodPolicies))
	s.check(fake.CreateTopic("pay.ledger", 1, nil))
	listed := decode[api.List[api.Policy]](s.script(grants.Viewer).get("/api/v1/clusters/down/policies").want(t, http.StatusOK)).Items
	if len(listed) != 4 || listed[1].Bounds[0].Max != "604800000" || listed[1].Severity != kafka.Warning || listed[1].Says[0] != "A topic's retention.ms must be at most 604800000 (7 days)." {
		t.Errorf("got %+v", listed)
	}
	s.person("shop", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "shop."})
	s.script("shop").get("/api/v1/clusters/down/policies").want(t, http.StatusNotFound)
	for _, r := range []reply{s.script("shop").get("/api/v1/clusters/prod/policies"), s.signedIn("shop").get("/clusters/prod/policies")} {
		if r.want(t, http.StatusOK, "small"); strings.Contains(r.body, "ledger") {
			t.Errorf("it shows another team's topic: %s", r.body)
		}
	}

	editor, path := s.script(grants.Editor), fmt.Sprint("/api/v1/changes/", s.propose("pay", "topics: [{name: pay.ledger, disabled: true}]").ID)
	change := decode[api.Change](editor.get(path))
	if breach := change.Findings.On(kafka.Breach); len(breach) != 1 || breach[0].Rule != "ledger" || breach[0].Column != 29 || change.ApprovalsNeeded != 2 || change.ApprovalsReason == "" {
		t.Errorf("got %+v", change)
	}
	editor.send(http.MethodPost, path+"/apply", `{"confirm": ["pay.ledger"]}`).want(t, http.StatusConflict, "blocked")
}

func TestPoliciesHoldForBrooklinsCallers(t *testing.T) {
	t.Parallel()
	east := fakeCluster(t)
	m := openMover(t, config.Config{
		DataDir: t.TempDir(), Brooklin: config.Brooklin{AnonymousAs: "scripts", DefaultTransportProvider: "west"},
		Clusters: []config.Cluster{named(t, "east", 0, east.Properties()), withPolicies(named(t, "west", 0, fakeCluster(t).Properties()), "[{name: r, stream_names: '.*-to-west'}]")},
	})
	m.east = east
	m.check(east.CreateTopic("orders", 1, nil))
	m.anonymous.create(m.document("copy", "orders")).fails(t, http.StatusBadRequest, "a stream is named copy, but policy")
	m.anonymous.create(m.document("orders-to-west", "orders")).want(t, http.StatusCreated)
}
