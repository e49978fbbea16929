package history_test

import (
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"kastellan/handlers/service/drift"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/timeline"
)

func TestDriftIsInTheHistoryOfItsTopicAndItsPrincipal(t *testing.T) {
	w, prod := onFakes(t)
	checks := drift.New(w.DB, w.Specs, w.Clusters, w.Changes, slog.New(slog.DiscardHandler), time.Hour)
	w.apply("shop", retaining(5)+"acls: [{resource-type: topic, mask: a, principals: ['User:x, y'], operations: [read]},"+
		"{resource-type: group, mask: a, principals: [User:x], operations: [read]}]\nquotas: [{user: 'x, y', producer-byte-rate: 5}]")
	w.NoError(errors.Join(
		prod.Configure(w.Ctx, "a", "retention.ms", new("6")), prod.Limit(w.Ctx, "x, y", kafka.ProducerByteRate, 6),
		prod.Revoke(w.Ctx, "User:x, y", kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "a"}),
		prod.Revoke(w.Ctx, "User:x", kafka.Resource{Type: kafka.ResourceGroup, Pattern: kafka.Literal, Name: "a"}),
	))
	must(checks.CheckNow(w.Ctx, w.admin, "prod"))
	w.NoError(prod.Configure(w.Ctx, "a", "retention.ms", new("5")))
	must(checks.CheckNow(w.Ctx, w.admin, "prod"))

	drifted := func(page timeline.Page) string {
		page.Entries = slices.DeleteFunc(page.Entries, func(e timeline.Entry) bool { return e.Source != timeline.FromDrift })
		return story(page)
	}
	must(w.Clusters.Overview(w.Ctx, w.admin, "prod2"))
	w.same(drifted(w.page(w.Holder("team", grants.Grant{Role: grants.Viewer, Cluster: "prod2", Prefix: "a"}), "prod2", plan.KindTopic, "a")), `
drift.found: topic a has changed retention.ms=5>6
drift.found: ACL ALLOW User:x, y read on topic a is gone
drift.cleared: topic a no longer differs from what was applied`)
	w.same(drifted(w.page(w.admin, "prod", timeline.KindPrincipal, "User:x, y")), `
drift.found: ACL ALLOW User:x, y read on topic a is gone
drift.found: the quota of user "x, y" has changed producer-byte-rate=5>6`)
}
