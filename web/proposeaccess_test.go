package web

import (
	"net/http"
	"net/url"
	"testing"

	"kastellan/kafka/grants"
	"kastellan/kafka/whocan"
)

const mayAppProduce = "principal=User:app&job=produce&topic=orders"

func onMissingACL(s *site) (path, body string) {
	offer := must(s.Access.Offer(s.t.Context(), s.actors[grants.Editor], "prod", must(whocan.ParseInquiry(must(url.ParseQuery(mayAppProduce))))))
	return "/clusters/prod/access?" + mayAppProduce, "form=propose&new_spec=app&reason=r&saw=" + offer.Fingerprint()
}

func TestARefusedProposalOfACLsSaysWhyAndKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	path, body := onMissingACL(s)
	editor, form := s.signedIn(grants.Editor), must(url.ParseQuery(body))
	s.signedIn(grants.Viewer).get(path).want(t, http.StatusOK, "Proposing this takes the editor role on prod for orders")

	form.Set("new_spec", "two words")
	form.Set("reason", "Typed <by> hand")
	page := editor.form(path, form).want(t, http.StatusUnprocessableEntity, "can't be a spec's name").page()
	if page.Find("#propose [name=new_spec][aria-invalid]").Length() != 1 || page.Find("#propose [name=reason]").AttrOr("value", "") != "Typed <by> hand" {
		t.Errorf("the form came back as %s", must(page.Find("#propose").Html()))
	}

	ban := s.approved("bans", "acls: [{resource-type: topic, mask: orders, principals: [User:app], operations: [write], permission: DENY}]")
	s.check(s.Changes.Apply(t.Context(), s.actors[grants.Editor], ban.ID, nil))
	s.ended(ban.ID)
	if page = editor.form(path, form).want(t, http.StatusConflict, "Adding ACLs wouldn't help", "managed by bans").page(); page.Find("#propose").Length() > 0 {
		t.Error("there is a button, although a DENY is in the way")
	}
}
