package web

import (
	"fmt"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
)

func TestAChangeToStreamsIsReviewedInTheBrowser(t *testing.T) {
	t.Parallel()
	source := fakeCluster(t)
	s := newSite(t, named(t, "prod", 0, fakeCluster(t).Properties()), named(t, "origin", 1, source.Properties()))
	for _, topic := range []string{"orders", "refunds", "returns", "logs.web", "legacy"} {
		s.check(source.CreateTopic(topic, 3, nil))
	}
	b := newBrowser(t, s.url)
	for _, role := range []grants.Role{grants.Editor, grants.Approver} {
		s.actors[role] = s.person("copying-"+string(role), grants.Grant{Role: role, Messages: true})
	}
	first := s.approved("copies", `streams:
  - {name: orders-dr, source: origin, topics: [orders, refunds], max-bytes-per-second: 5e7}
  - {name: legacy-dr, source: origin, topics: legacy}`)
	s.check(s.Changes.Apply(t.Context(), s.actors[grants.Editor], first.ID, nil))
	s.ended(first.ID)
	second := s.propose("copies", `topics: [{name: notes, partitions: 1}]
streams:
  - {name: orders-dr, source: origin, topics: [orders, returns], partitioning: key}
  - {name: logs-dr, source: origin, pattern: 'logs\..*|<b>', prefix: origin., start: latest}`)

	b.signIn("admin", password)
	b.open("/specs/copies/preview?cluster=prod")
	b.see("aside", "copies from a stricter cluster, so it needs 1 approval")
	page := fmt.Sprint("/changes/", second.ID)
	b.open(page + "?q=returns")
	if got := b.text(".object h3 code"); got != "orders-dr" {
		t.Errorf("a search for a topic finds %q", got)
	}
	b.open(page)
	b.see("main", "This copies messages from origin to prod", "0 of 1 approval", "+2 added", "~1 changed", "−1 removed", "has a backlog of 0 records")
	b.see(".cell.old", "topics dropped refunds", "50 MB/s")
	b.see(".cell.new", "topics added returns", `logs\..*|<b>`)
	b.inspect("review-streams")
	b.follow("#approve")
	b.follow("#apply")
	b.see("#state", "Applied")
	b.see("#progress", "4 done", "create stream logs-dr")
	b.await("a link to the stream", func() bool { return b.has(`#streams a[href="/streams/logs-dr"]`) })
	b.inspect("applied-streams")

	links := map[string]string{}
	for _, step := range decode[api.Change](s.script(grants.Viewer).get("/api/v1" + page)).Steps {
		if step.Kind == plan.KindStream && len(step.Fields) > 0 {
			links[step.Name] = step.Link
		}
	}
	if got := fmt.Sprint(links); got != "map[legacy-dr: logs-dr:/streams/logs-dr orders-dr:/streams/orders-dr]" {
		t.Errorf("the API has %s", got)
	}
}
