package ui

import (
	"context"
	"net/http"
	"net/url"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/conn"
	"kastellan/views"
)

// shownAgain are the fields of a check that come back in its answer. No other reaches the page.
var shownAgain = []string{"with", "listener", "mechanism", "user", "address", "address_tls", "principal", "topic", "group", "transactional_id"}

func (u *UI) registerClient(r router) {
	r.get("/clusters/:name/client", u.clientPage)
	r.post("/clusters/:name/client", u.checkClient)
}

func (u *UI) clientPage(ctx context.Context, r request) error {
	if r.QueryParam("show") == "settings" {
		return u.clientSettings(ctx, r)
	}
	return u.showCheck(ctx, r, nil)
}

func (u *UI) showCheck(ctx context.Context, r request, checked *authz.Checked) error {
	name := r.Param("name")
	listeners, err := u.Access.Listeners(r.actor, name)
	if err != nil {
		return err
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.ClientPage(f, name, listeners, checked) })
}

func (u *UI) checkClient(ctx context.Context, r request) error {
	checked, err := u.Access.CheckClient(ctx, r.actor, r.Param("name"), clientRequest(r))
	sent := views.Sent{Form: "check", Values: url.Values{}}
	for _, field := range shownAgain {
		sent.Values.Set(field, r.Request().PostFormValue(field))
	}
	result := &checked
	if err != nil {
		var known *service.Error
		r.status, known = u.Explain(ctx, err)
		sent.Field, sent.Problem, result = known.Field, known.Message, nil
	}
	r.outcome.Sent, r.shownAt = sent, &url.URL{Path: r.Request().URL.Path}
	return u.showCheck(ctx, r, result)
}

// clientRequest takes secrets from the body only, since an address ends up in logs.
func clientRequest(r request) access.ClientRequest {
	secret := func(field string) conn.Secret { return conn.Secret(r.Request().PostFormValue(field)) }
	guest := conn.Guest{
		Way: kafka.Way(r.text("with")), Mechanism: r.text("mechanism"), Username: r.text("user"), Password: secret("password"), Properties: secret("properties"),
		TrustStorePassword: secret("truststore_password"), KeyStorePassword: secret("keystore_password"), KeyPassword: secret("key_password"),
	}
	if guest.Way == kafka.WithToken {
		guest.Username = r.Request().PostFormValue("token_id")
	}
	for store, field := range clusters.StoreFields {
		if content, sent := r.uploaded(field); sent {
			guest.Uploads = append(guest.Uploads, conn.Upload{Store: store, Content: content})
		}
	}
	return access.ClientRequest{
		Guest: guest, Listener: r.text("listener"), Address: r.text("address"), AddressTLS: r.text("address_tls") != "",
		Principal: r.text("principal"), Topic: r.text("topic"), Group: r.text("group"), TransactionalID: r.text("transactional_id"),
	}
}

func (u *UI) clientSettings(ctx context.Context, r request) error {
	name := r.Param("name")
	listeners, err := u.Access.Listeners(r.actor, name)
	if err != nil {
		return err
	}
	client, err := u.Access.ClientSettings(r.actor, name, access.SettingsRequest{
		Listener: r.text("listener"), Mechanism: r.text("mechanism"), User: r.QueryParam("user"), Token: r.text("token") != "", Topic: r.text("topic"), Group: r.text("group"),
	})
	r.outcome.Sent = views.Sent{Form: "settings", Values: r.QueryParams()}
	if err != nil {
		var known *service.Error
		r.status, known = u.Explain(ctx, err)
		r.outcome.Sent.Field, r.outcome.Sent.Problem = known.Field, known.Message
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.ClientSettingsPage(f, name, listeners, client) })
}
