package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/views"
)

func (u *UI) account() place {
	return place{"/account", u.accountPage}
}

func (u *UI) accountPage(ctx context.Context, r request) error {
	account, err := u.Accounts.Account(ctx, r.actor, r.actor.Name)
	if err != nil {
		return err
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.AccountPage(f, views.Account(account)) })
}

// newPassword catches a slip that would lock its owner out.
func newPassword(r request) (string, error) {
	form := r.Request().PostForm
	if form.Get("password") != form.Get("again") {
		return "", service.BadField("again", "the two new passwords differ")
	}
	return form.Get("password"), nil
}

func (u *UI) changePassword(ctx context.Context, r request) error {
	password, err := newPassword(r)
	if err == nil {
		err = u.Accounts.ChangePassword(ctx, r.actor, r.Request().PostFormValue("current"), password)
	}
	return u.submitted(ctx, r, err, u.account(), views.Done("/account", views.PasswordChanged))
}

func (u *UI) createToken(ctx context.Context, r request) error {
	days, err := r.requiredNumber("days")
	var token string
	if err == nil {
		token, err = u.Accounts.CreateToken(ctx, r.actor, accounts.NewToken{Person: r.actor.Name, Label: r.text("label"), Days: days})
	}
	if err != nil {
		return u.refused(ctx, r, err, u.account())
	}
	return u.revealed(ctx, r, u.account(), views.Secret{Heading: "Your new token", Text: token, Advice: "Scripts send it as Authorization: Bearer."})
}

func (u *UI) revokeToken(ctx context.Context, r request) error {
	page := u.origin(r, u.account())
	id, err := r.id("token")
	if err == nil {
		err = u.Accounts.RevokeToken(ctx, r.actor, id)
	}
	return u.submitted(ctx, r, err, page, views.Done(page.path, views.TokenRevoked))
}

// WelcomePath is where a one-time link leads.
func WelcomePath(secret string) string {
	return handlers.WelcomePath(secret)
}

func linkFor(r request, name, secret string) views.Secret {
	return views.Secret{
		Heading: "A link for " + name + " to choose a password", Text: r.consoleURL() + WelcomePath(secret),
		Advice: "Send it to them alone. It works once, within three days.",
	}
}

func (u *UI) welcomePage(ctx context.Context, r request) error {
	owner, err := u.Accounts.LinkOwner(ctx, r.FormValue("code"))
	if err != nil {
		return err
	}
	frame := views.Frame{Assets: u.assets, Outcome: r.outcome}
	return r.render(max(r.status, http.StatusOK), views.WelcomePage(frame, r.FormValue("code"), owner.Name))
}

func (u *UI) welcome(ctx context.Context, r request) error {
	password, err := newPassword(r)
	var session string
	if err == nil {
		session, err = u.Accounts.UseLink(ctx, r.FormValue("code"), r.text("name"), password, handlers.Address(r.Request()))
	}
	if err == nil {
		startSession(r, session)
	}
	return u.submitted(ctx, r, err, place{"/welcome", u.welcomePage}, "/")
}
