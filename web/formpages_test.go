package web

import (
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	"kastellan/handlers/service/accounts"
)

// submit sends a form from the page that is open, as if it had one with these fields.
func (b *browser) submit(path string, fields url.Values) {
	b.t.Helper()
	b.loads(func() {
		b.evaluate(fmt.Sprintf(`((action, fields) => {
			const form = Object.assign(document.createElement("form"), {method: "post", action});
			form.append(document.querySelector("[name=csrf]").cloneNode());
			for (const [name, values] of Object.entries(fields)) {
				form.append(...values.map(value => Object.assign(document.createElement("textarea"), {name, value})));
			}
			document.body.appendChild(form).submit();
		})(%q, %s)`, path, must(json.Marshal(fields))))
	})
}

// The tests of what these forms do have scripts off, or no browser, so axe sees the pages here.
func TestEveryFormAndItsAnswer(t *testing.T) {
	t.Parallel()
	demo := must(OpenDemo(t.Context(), errorsFail(t)))
	b := newBrowser(t, serve(t, demo.Console, demo.Close))
	b.signIn(demo.Logins.Main[0].Name, demo.Logins.Main[0].Password)
	properties := pasted(fakeCluster(t).Properties())
	b.submit("/admin/new-cluster", url.Values{"name": {"extra"}, "approvals": {"1"}, "properties": {properties}})
	const messages = "/clusters/prod/topics/orders.created/messages"
	for _, page := range []struct {
		name, path string
		// form is nil for a page that a link leads to.
		form  url.Values
		shows string
	}{
		{"new-spec", "/editor", nil, "Save revision 1"},
		{"new-spec-template", "/editor/template", url.Values{"template": {"state"}}, "compact"},
		{"new-spec-mapped", "/editor/map", url.Values{"text": {"topics: [{name: a, clusters: [live]}]"}, "map_from": {"live"}, "map_to": {"dev"}, "cluster": {"dev"}}, "clusters: [dev]"},
		{"unmanaged-in-the-editor", "/clusters/prod/unmanaged/edit", nil, "Template: Export of prod"},
		{"merge", "/specs", url.Values{"name": {"payments"}, "base": {"1"}, "text": {"topics: []"}}, "while you were editing"},
		{"preview-again", "/specs/payments/preview", url.Values{"cluster": {"prod"}, "reason": {"Refunds"}}, "Propose to prod"},
		{"settings-of-a-spec", "/specs/orders/settings", nil, "Choose what to move"},
		{"move-choice", "/specs/orders/move", nil, "Where to"},
		{"move-both-texts", "/specs/reviews/move/preview", url.Values{"base": {"1"}, "target": {"platform"}, "item": {"topic:reviews.submitted"}}, "Save both"},
		{"settings-of-a-cluster", "/clusters/extra/settings", nil, "Rotate the login"},
		{"cluster-tested", "/clusters/extra/test", url.Values{"form": {"connection"}, "properties": {properties}}, "Nothing is saved yet"},
		{"no-registry-yet", "/clusters/extra/registry", nil, "Save the registry"},
		{"ready-settings", "/clusters/prod/client?show=settings&user=shop", nil, "Replace what is in angle brackets"},
		{"group-to-delete", "/clusters/prod/groups/group/delete?name=storefront.recommendations", nil, "Delete the group"},
		{"search-form", messages + "/search", nil, "Most hits"},
		{"test-record-form", messages + "/new", nil, "Write the record"},
		{"token-made", "/tokens", url.Values{"label": {"CI"}, "days": {"7"}}, "Your new token"},
		{"worker-token-made", "/worker-tokens", url.Values{"name": {"east"}}, "The new token for workers"},
		{"password-reset", "/admin/people/orders-dev/reset", url.Values{}, "to choose a password"},
		{"sso-off", "/admin/sso", nil, "Single sign-on is off"},
		{"sso-refused", accounts.CallbackPath, nil, "Sign in to review"},
	} {
		if page.form == nil {
			b.open(page.path)
		} else {
			b.submit(page.path, page.form)
		}
		b.see("main", page.shows)
		b.inspect(page.name)
	}
}
