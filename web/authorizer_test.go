package web

import (
	"net/http"
	"net/url"
	"testing"

	"kastellan/kafka/grants"
)

func TestWhatAnAdminSaysOfTheAuthorizerDecidesAnswers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.check(s.Clusters.Add(t.Context(), s.actors[grants.Admin], "prod", pasted(fakeCluster(t).Properties()), 1))
	admin, form := s.signedIn(grants.Admin), url.Values{"form": {"authorizer"}, "super_users": {"User:root\r\nroot"}, "allow_everyone": {"false"}}
	admin.get("/clusters/prod").want(t, http.StatusOK, "Not known: taken to be none", "Not known: taken to be closed")
	admin.get("/clusters/prod/access?"+mayAppProduce).want(t, http.StatusOK, "User:app may not produce")

	page := admin.form("/clusters/prod/authorizer", form).want(t, http.StatusUnprocessableEntity, `"root" must start with a type`).page()
	if page.Find("[name=super_users]").Text() != "User:root\nroot" || page.Find("[name=allow_everyone] [selected]").AttrOr("value", "") != "false" {
		t.Errorf("the form came back as %s", must(page.Find("#authorizer").Html()))
	}
	form.Set("super_users", "User:root\r\nUser:app")
	admin.form("/clusters/prod/authorizer", form).want(t, http.StatusSeeOther)
	admin.get("/clusters/prod").want(t, http.StatusOK, "User:root", "Is closed", "From the cluster's settings")
	admin.get("/clusters/prod/access?"+mayAppProduce).want(t, http.StatusOK, "User:app may produce")

	// Another form of the page leaves them as they are.
	admin.form("/clusters/prod/approvals", url.Values{"approvals": {"2"}}).want(t, http.StatusSeeOther)
	if got := admin.get("/clusters/prod/settings").page().Find("[name=super_users]").Text(); got != "User:app\nUser:root" {
		t.Errorf("the form has %q", got)
	}
}
