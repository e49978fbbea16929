package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"kastellan/kafka/grants"
)

func TestTheReferenceHasEveryOperationAndNoDeadLink(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	viewer, pages := s.signedIn(grants.Viewer), map[string]*goquery.Document{}
	load := func(path string) *goquery.Document {
		if pages[path] == nil {
			pages[path] = viewer.get(path).want(t, http.StatusOK).page()
		}
		return pages[path]
	}
	if load("/account").Find(`main a[href="/reference"]`).Length() != 1 {
		t.Error("the account's page doesn't lead to the reference")
	}
	shown := 0
	for _, subject := range load("/reference").Find(".reference > nav a").EachIter() {
		path := subject.AttrOr("href", "")
		shown += load(path).Find(".api-operation").Length()
		for _, link := range load(path).Find(`.reference a[href*="#"]`).EachIter() {
			target, anchor, _ := strings.Cut(link.AttrOr("href", ""), "#")
			if target == "" {
				target = path
			}
			if load(target).Find(`[id="`+anchor+`"]`).Length() != 1 {
				t.Errorf("on %s, %s#%s is not one place", path, target, anchor)
			}
		}
	}
	if shown != len(documented()) {
		t.Errorf("the reference shows %d of %d operations", shown, len(documented()))
	}
	for place, want := range map[[2]string]string{
		{"changes", "approve"}:      "curl -X POST '" + s.url + `/api/v1/changes/ID/approve' \` + "\n" + `  -H "Authorization: Bearer $KASTELLAN_TOKEN" \` + "\n" + `  -d '{"digest": "DIGEST"}'`,
		{"tokens", "create-token"}:  "--data-binary @body.json",
		{"specs", "put-spec"}:       "--data-binary @body.yaml",
		{"access", "get-principal"}: "/clusters/NAME/principal?name=NAME'",
	} {
		if got := load("/reference/" + place[0]).Find("#" + place[1] + " pre").Text(); !strings.Contains(got, want) {
			t.Errorf("the command of %s is %s", place[1], got)
		}
	}
	viewer.get("/reference/nothing").want(t, http.StatusNotFound)
}

func TestTheReferenceInABrowser(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, newSite(t).url)
	b.signIn("viewer", password)
	b.open("/account")
	b.follow(`main a[href="/reference"]`)
	b.inspect("reference")
	b.follow(`.reference > nav a[href="/reference/tokens"]`)
	b.see("#create-token", "Make a token for yourself", "Your own password", "NewToken")
	b.inspect("reference-subject")
}
