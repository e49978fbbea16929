package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
)

func TestConsequencesLeadThePreviewAndTheChange(t *testing.T) {
	t.Parallel()
	const group = "<b>billing</b>"
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 0, fake.Properties()))
	text := "topics:\n"
	for i := range 12 {
		s.check(fake.CreateTopic(fmt.Sprint("old-", i), 1, nil))
		text += fmt.Sprintf("  - {name: old-%d, disabled: true}\n", i)
	}
	producer, record := must(fake.Producer()), embedded.Record{Topic: "old-7", Value: []byte("private")}
	defer producer.Close()
	s.check(producer.Produce(t.Context(), record, record, record))
	s.check(fake.Commit(t.Context(), group, "old-7", 1))
	s.save("shop", text+"  - {name: new, clusters: [elsewhere]}\n")

	b := newBrowser(t, s.url)
	b.withoutScripts()
	b.signIn("editor", password)
	b.open("/specs/shop/preview?cluster=prod")
	b.see("#consequences li", "This deletes 12 topics: up to 3 records in all")
	b.inspect("consequences-preview")
	b.fill("[name=reason]", "Tidy up")
	b.follow("aside button.primary")
	b.see("#consequences", "This deletes data", "checked", "Deleting topic old-7 loses up to 3 records", group+" (lag 2)", "8 more notes")
	if card, page := b.text("#consequences"), b.text("main"); strings.Contains(card, "elsewhere") || !strings.Contains(page, "elsewhere") ||
		strings.Contains(page, "private") || strings.Count(page, "old-7 loses") != 1 {
		t.Errorf("the card is not apart from the other findings: %s", page)
	}
	b.click("#consequences summary")
	b.see("#consequences details[open]", "Deleting topic old-9 loses no records")
	b.inspect("consequences")

	answer := s.script(grants.Viewer).get("/api/v1/changes/1").want(t, http.StatusOK, "(lag 2)")
	if change := decode[api.Change](answer); change.FactsAt.IsZero() || change.Findings[0].Ground != kafka.Consequence || change.Findings[2].Mentions != nil {
		t.Errorf("the API gives %+v", change)
	}

	b.follow("#withdraw")
	b.see("#consequences", "This is what was known then", "up to 3 records")
}
