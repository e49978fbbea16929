package history_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/credentials"
	"kastellan/handlers/service/history"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/apply"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/kafka/timeline"
	"kastellan/store"
)

func TestATopicsHistoryFollowsItThroughSpecsAndNames(t *testing.T) {
	w, prod := onFakes(t)
	const others = "{name: orders.v2}, {name: order}"
	topics := func(entry string) string { return "topics: [" + entry + ", " + others + "]\n" }
	w.apply("shop", topics("{name: orders, partitions: 2}")+
		"acls: [{resource-type: topic, mask: ord, resource-pattern: prefixed, principals: [User:a], operations: [read]},"+
		"{resource-type: group, mask: orders, principals: [User:a], operations: [read]}]")
	w.Save("shop", topics("{name: orders, partitions: 2, others: {retention.ms: 5}}"))
	w.NoError(w.Changes.Reject(w.Ctx, w.admin, w.propose("shop", "prod"), "Too short"))
	w.Save("shop", topics("{name: orders, partitions: 1, recreate: true, clusters: [prod, prod2]}, {name: orders, clusters: [stage]}"))
	w.ends(w.propose("shop", "stage"), store.StateApplied)
	w.ends(w.propose("shop", "prod2"), store.StateApplied)
	w.Save("shop", topics("{name: orders, partitions: 1, recreate: true, clusters: [prod, prod2]}"))
	w.Save("heir", "topics: []")
	w.NoError(w.Specs.Move(w.Ctx, w.Editor, specs.Move{Source: "shop", Target: "heir", Keys: []string{"topic:orders"}, SourceBase: 4, TargetBase: 1}))
	w.NoError(w.Specs.Rename(w.Ctx, w.Editor, "shop", "store"))
	w.same(fmt.Sprint(w.page(w.Editor, "prod", plan.KindTopic, "orders").Owners), "[heir]")
	w.apply("heir", "topics: [{name: orders, disabled: true}]")
	prod.Close()

	page := w.page(w.Editor, "prod", plan.KindTopic, "orders")
	const acl = " [ALLOW User:a read on topic prefix ord]"
	w.same(story(page), `
added store: added to the spec partitions=>2`+acl+`
applied store: topic created, 1 binding added partitions=>2`+acl+`
edited store: edited in the spec retention.ms=>5`+acl+`
rejected store: topic changed, 1 binding removed retention.ms=>5`+acl+`
edited store: edited in the spec partitions=2>1 recreate=>true retention.ms=5>
applied store prod2: topic recreated, 1 binding removed partitions=2>1`+acl+`
moved store: moved to spec heir
moved heir: moved here from spec store
edited heir: edited in the spec partitions=1> disabled=>true recreate=true>
applied heir: topic deleted partitions=1> replication.factor=1>`)
	ends := slices.DeleteFunc(slices.Clone(page.Entries), func(e timeline.Entry) bool { return !e.Ends })
	if rejection := page.Entries[6].Events[1]; len(ends) != 2 || len(page.Owners) > 0 || rejection.Person != "admin" || rejection.Text != "Too short" {
		t.Errorf("%d entries end a topic, %v own it, and the rejection is %+v", len(ends), page.Owners, rejection)
	}
}

func TestAPrincipalsHistoryHasItsBindingsQuotasAndCredentials(t *testing.T) {
	w, _ := onFakes(t)
	secrets := credentials.New(w.DB, w.Clusters, w.Changes, apply.DefaultPatience, credentials.DefaultHold)
	id := w.apply("shop", "acls: [{resource-type: group, mask: g, principals: [User:a, User:ab, 'User:a '], operations: [read]}]\n"+
		"quotas: [{user: a, client-id: c, producer-byte-rate: 5}, {user: ab, producer-byte-rate: 6}, {client-id: a, producer-byte-rate: 7}]")
	made := w.ends(must(secrets.ProposeUser(w.Ctx, w.Editor, plan.CreationForm, credentials.Proposal{Cluster: "prod", Name: "a", Reason: "A login"})), store.StateApplied)
	secret := must(secrets.Collect(w.Ctx, w.Editor, made))
	w.same(fmt.Sprint(w.page(w.Editor, "prod", timeline.KindPrincipal, "User:a").Owners), "[shop]")
	back := w.revert(id, revert.Choices{})

	page := w.page(w.Editor, "prod", timeline.KindPrincipal, "User:a")
	const acl = " [ALLOW User:a read on group g]"
	w.same(story(page), `
added shop: added to the spec producer-byte-rate=>5`+acl+`
applied shop: 1 binding added, 1 quota added`+acl+` producer-byte-rate=>5
applied: the creation of SCRAM user a SCRAM-SHA-512=>new password, 4096 iterations
secret.collect: was shown the new password of SCRAM user a
dropped shop: dropped from the spec producer-byte-rate=5>`+acl+`
applied shop: 1 binding removed, 1 quota removed`+acl+` producer-byte-rate=5>`)
	if page.Entries[0].Reverts != id || page.Entries[4].RevertedBy != back || strings.Contains(fmt.Sprint(page), string(secret.Password)) {
		t.Errorf("the entries are %+v", page.Entries)
	}
	_, err := w.PlanRevert(w.Ctx, w.Editor, w.get(made), revert.Choices{})
	w.Refused(err, service.Conflict, "delete the user")
}

func TestHistoryShowsOnlyWhatGrantsCover(t *testing.T) {
	w, _ := onFakes(t)
	text := "topics: [{name: x.a}, {name: y.a}]\nquotas: [{user: p, producer-byte-rate: 5}]\n" +
		"acls: [{resource-type: topic, mask: x.a, principals: [User:p], operations: [read]}, {resource-type: topic, mask: '*', principals: [User:p], operations: [write]}]\n" +
		"streams: [{name: s, source: stage, topics: [b], prefix: y.}]"
	w.apply("wide", text)
	w.apply("wide", strings.Replace(text, "{name: x.a}", "{name: x.a, partitions: 2}", 1))
	w.Save("wide", "topics: [{name: x.a, partitions: 3}]")
	w.propose("wide", "prod")

	team := w.Holder("team", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "x."})
	page := w.page(team, "prod", plan.KindTopic, "x.a")
	w.same(story(page), `
applied: topic created, 1 binding added [ALLOW User:p read on topic x.a]
applied: topic changed partitions=1>2`)
	if own, wide := page.Entries[0], page.Entries[1]; own.Change != 2 || own.Reason == "" || wide.Change != 0 || wide.Reason != "" || wide.Events != nil || page.HiddenOwners != 1 {
		t.Errorf("the team gets %+v", page)
	}
	w.same(story(w.page(team, "prod", timeline.KindPrincipal, "User:p")), "applied: 1 binding added [ALLOW User:p read on topic x.a]")
	w.same(fmt.Sprint(w.page(team, "prod", plan.KindStream, "s")), fmt.Sprint(w.page(team, "prod", plan.KindStream, "none")))
	w.same(w.page(w.Editor, "stage", plan.KindStream, "s").Elsewhere, "prod")

	for _, c := range []struct {
		cluster      string
		kind         plan.Kind
		name, cursor string
		refusal      service.Kind
		words        string
	}{
		{"prod", plan.KindTopic, "y.a", "", service.Forbidden, "don't cover"},
		{"stage", plan.KindTopic, "x.a", "", service.NotFound, "no cluster"},
		{"prod", "broker", "x.a", "", service.Invalid, "topic, principal, stream, group or schema"},
		{"prod", plan.KindGroup, "y.a", "", service.Forbidden, "don't cover"},
		{"prod", plan.KindTopic, "x.*", "", service.Invalid, "can't be a topic's name"},
		{"prod", timeline.KindPrincipal, "p", "", service.Invalid, "User:alice"},
		{"prod", plan.KindStream, "", "", service.Invalid, "the stream's name"},
		{"prod", plan.KindTopic, "x.a", "1-2-3x", service.Invalid, "cursor"},
	} {
		_, err := w.Timeline(w.Ctx, team, history.Query{Cluster: c.cluster, Object: timeline.Object{Kind: c.kind, Name: c.name}, Cursor: c.cursor})
		w.Refused(err, c.refusal, c.words)
	}
}

func TestANameThatComesToStandForAnotherClusterLeavesItsHistoryBehind(t *testing.T) {
	w, _ := onFakes(t)
	must(w.Clusters.Overview(w.Ctx, w.admin, "prod"))
	must(w.Clusters.Overview(w.Ctx, w.admin, "prod2"))
	old := must(w.DB.ClusterIDs(w.Ctx))["prod"]
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
		paused := store.Entry{Action: "stream.pause", Cluster: "prod", Object: "s", Detail: "paused stream s"}
		confirmed := store.Entry{Action: "cluster.confirm", Cluster: "prod", Before: service.Values{"id": old}.JSON()}
		return errors.Join(tx.Audit(w.Ctx, paused), tx.Audit(w.Ctx, confirmed), tx.SetClusterID(w.Ctx, "prod", "another"))
	}))
	w.same(story(w.page(w.admin, "prod", plan.KindStream, "s")), "")
	w.same(story(w.page(w.admin, "prod2", plan.KindStream, "s")), "stream.pause prod: paused stream s")
}

func TestWhatAnEarlierReleaseStoredHasItsHistory(t *testing.T) {
	dir := t.TempDir()
	file := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("../../../store/testdata/format-6.db.gz")))))))
	if err := os.WriteFile(filepath.Join(dir, store.FileName), file, 0o600); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, dir, servicetest.Cluster(t, "stage", map[string]string{"bootstrap.servers": "127.0.0.1:1"}))
	page := w.page(w.admin, "stage", plan.KindTopic, "orders.created")
	page.Entries[3].Differences, page.Entries[4].Differences = nil, nil
	w.same(story(page), `
added orders: added to the spec
applied orders: topic created, 6 bindings added
edited orders: edited in the spec retention.ms=604800000>86400000
edited orders: edited in the spec retention.ms=86400000>345600000
applied orders: topic changed retention.ms=604800000>345600000`)
}

func TestAPageLeavesALargeRevisionToTheBackgroundAndSaysSo(t *testing.T) {
	w, _ := onFakes(t)
	var hosts, principals []string
	for i := range 230 {
		hosts, principals = append(hosts, fmt.Sprint("192.0.2.", i)), append(principals, fmt.Sprint("User:", i))
	}
	w.Save("large", fmt.Sprintf("acls: [{resource-type: group, mask: g, operations: [read], hosts: [%s], principals: [%s]}]", strings.Join(hosts, ", "), strings.Join(principals, ", ")))
	query := history.Query{Cluster: "prod", Object: timeline.Object{Kind: timeline.KindPrincipal, Name: "User:7"}}
	if page := must(w.Timeline(w.Ctx, w.Editor, query)); !page.Incomplete {
		t.Errorf("the page is %+v", page)
	}
	if page := w.page(w.Editor, "prod", query.Kind, query.Name); page.Incomplete || len(page.Entries[0].Differences) != timeline.MostDifferences || page.Entries[0].More != 30 {
		t.Errorf("the page is %+v", page)
	}
}

func BenchmarkTimeline(b *testing.B) {
	w, _ := onFakes(b)
	must(w.Clusters.Overview(w.Ctx, w.admin, "prod"))
	for revision := range 20 {
		var text strings.Builder
		for topic := range 10_000 {
			fmt.Fprintf(&text, "- {name: t%d, others: {retention.ms: %d}}\n", topic, 1000+revision*min(1, max(0, 100-topic)))
		}
		w.Save("large", "topics:\n"+text.String())
	}
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) (err error) {
		for i := 0; i < 200_000 && err == nil; i++ {
			e := store.Entry{Action: "topic.alter", Cluster: "prod", Object: fmt.Sprint("t", i%10_000), ChangeID: 1}
			if i%200 == 0 {
				e = store.Entry{Action: "drift.found", Cluster: "prod", Object: "t1"}
			}
			err = tx.Audit(w.Ctx, e)
		}
		return err
	}))
	start := time.Now()
	w.NoError(w.CatchUp(w.Ctx))
	indexing := time.Since(start)
	for b.Loop() {
		if page := must(w.Timeline(w.Ctx, w.Editor, history.Query{Cluster: "prod", Object: timeline.Object{Kind: plan.KindTopic, Name: "t1"}, Limit: 30})); page.Next == "" {
			b.Fatal("the page is not full")
		}
	}
	b.ReportMetric(indexing.Seconds(), "s-to-index")
}
