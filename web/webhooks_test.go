package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka/conn"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

// webhookSite has the webhook chat, whose receiver refuses with all that it knows of the request until it is mended.
func webhookSite(t testing.TB) (s *site, receiver *httptest.Server, mended *atomic.Bool) {
	mended = new(atomic.Bool)
	receiver = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !mended.Load() {
			http.Error(w, "Cannot POST "+r.Host+r.URL.Path, http.StatusNotFound)
		}
	}))
	t.Cleanup(receiver.Close)
	return configuredSite(t, config.Config{
		Clusters: []config.Cluster{named(t, "prod", 1, fakeCluster(t).Properties())},
		Webhooks: []config.Webhook{{Name: "chat", URL: conn.Secret(receiver.URL + "/sesame"), Keys: []conn.Secret{"sesame"}, Clusters: []string{"prod", "prd"}}},
	}), receiver, mended
}

func onFailedDelivery(path string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		other, _, mended := webhookSite(s.t)
		*s = *other
		must(s.Notify.Test(s.t.Context(), s.actors[grants.Admin], "chat"))
		eventually(s.t, "the test has failed", func() bool { return must(s.db.Delivery(s.t.Context(), 1)).State == store.DeliveryFailed })
		mended.Store(true)
		return path, ""
	}
}

func TestAnAdminMendsAWebhook(t *testing.T) {
	t.Parallel()
	s, receiver, mended := webhookSite(t)
	b := newBrowser(t, s.url)
	b.signIn("admin", password)
	b.open("/admin/people")
	b.follow(`.tabs a[href="/admin/webhooks"]`)
	b.see("main", "Not tried yet", "no cluster named prd", "Set public_url", "Nothing in the last 30 days")
	s.propose("shop", "topics: [{name: a}]")
	b.see(".delivery[data-state=waiting]", "Change 1 by editor needs 1 approval on prod", "The receiver answered 404 Not Found.")

	b.withoutScripts()
	b.follow(".webhook button")
	b.seeOnReload("main", "Given up after 1 attempt", "Failing")
	b.click(".delivery[data-state=waiting] summary")
	b.see(".delivery pre", `"event": "change.review_requested"`)
	b.inspect("webhooks-failing")

	script := s.script(grants.Admin)
	for _, r := range []reply{
		s.signedIn(grants.Admin).get("/admin/webhooks").want(t, http.StatusOK),
		script.get("/api/v1/webhooks").want(t, http.StatusOK, `"waiting":1,"failed":1`, `"unknown_clusters":["prd"]`),
		script.get("/api/v1/deliveries").want(t, http.StatusOK, `"last_error":"the receiver answered 404 Not Found"`),
		script.get("/api/v1/audit").want(t, http.StatusOK, "webhook.test"),
		s.stranger().get("/metrics").want(t, http.StatusOK, `kastellan_webhook_waiting{webhook="chat"} 1`, `kastellan_webhook_failed_total{webhook="chat"} 1`),
	} {
		if strings.Contains(r.body, "sesame") || strings.Contains(r.body, receiver.Listener.Addr().String()) {
			t.Errorf("a secret shows in %s", r.body)
		}
	}

	mended.Store(true)
	b.follow(".delivery[data-state=failed] button")
	eventually(t, "the test has released what waited", func() bool {
		return len(decode[api.List[api.Delivery]](script.get("/api/v1/deliveries?state=delivered")).Items) == 2
	})
	b.open("/admin/webhooks")
	b.follow(".webhook a")
	b.see("main", "Working", "2 delivered", "Arrived at attempt 2")
	b.follow(`.delivery a[href="/changes/1"]`)
	b.see("main", "A test")
}

func TestWebhooksAreForAdmins(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.signedIn(grants.Approver).get("/admin/webhooks").want(t, http.StatusForbidden)
	approver, admin := s.script(grants.Approver), s.script(grants.Admin)
	approver.get("/api/v1/webhooks").want(t, http.StatusForbidden)
	approver.get("/api/v1/deliveries").want(t, http.StatusForbidden)
	s.signedIn(grants.Admin).get("/admin/webhooks").want(t, http.StatusOK, "No webhooks", "restart the console")
	admin.get("/api/v1/deliveries?state=lost").want(t, http.StatusUnprocessableEntity, "waiting, delivered, failed")
	admin.get("/api/v1/deliveries?cursor=x").want(t, http.StatusUnprocessableEntity, "cursor")
	admin.send(http.MethodPost, "/api/v1/webhooks/chat/test", "").want(t, http.StatusNotFound, "no webhook named")
	admin.send(http.MethodPost, "/api/v1/deliveries/1/retry", "").want(t, http.StatusNotFound, "no delivery 1")
}
