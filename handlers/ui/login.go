package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/handlers"
	"kastellan/views"
)

func (u *UI) loginPage(_ context.Context, r request) error {
	return r.render(http.StatusOK, u.loginForm(views.Login{Next: localPath(r.QueryParam("next"))}))
}

func (u *UI) login(ctx context.Context, r request) error {
	form := r.Request().PostForm
	next := localPath(form.Get("next"))
	secret, err := u.Accounts.Login(ctx, form.Get("name"), form.Get("password"), handlers.Address(r.Request()))
	if err != nil {
		status, known := u.Explain(ctx, err)
		return r.render(status, u.loginForm(views.Login{Name: form.Get("name"), Next: next, Problem: known.Message}))
	}
	startSession(r, secret)
	return r.seeOther(next)
}

func (u *UI) logout(ctx context.Context, r request) error {
	if err := u.Accounts.Logout(ctx, r.actor); err != nil {
		return err
	}
	setSession(r, "", -1)
	return r.seeOther("/login")
}

// loginForm is the login page, with the ways in that the console has.
func (u *UI) loginForm(login views.Login) templ.Component {
	ways := u.Accounts.Ways()
	if ways.Provider == "" {
		return views.LoginPage(u.assets, login.Name, login.Next, login.Problem)
	}
	return views.SSOLoginPage(u.assets, views.Ways(ways), login)
}
