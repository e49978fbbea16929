package ui

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/openid"
	"kastellan/views"
)

const (
	// attemptCookie is followed by the attempt's state, so that sign-ins in several tabs don't replace each other.
	attemptCookie = "kastellan_sso_"
	// longestNext keeps that cookie within the 4,096 bytes that browsers store.
	longestNext = 2000
)

func (u *UI) registerSSO(e *echo.Echo, r router) {
	// A link, not a form: browsers hold the redirect that answers a form to the policy's form-action.
	e.GET(accounts.SSOPath, u.adapt(u.beginSSO))
	e.GET(accounts.CallbackPath, u.adapt(u.finishSSO))
	r.get("/admin/sso", u.sso().show)
	r.post("/admin/identities/:id/admit", u.admit)
	r.post("/admin/identities/:id/link", u.linkIdentity)
	r.post("/admin/identities/:id/forget", u.forgetIdentity)
}

func setAttempt(c echo.Context, state, sealed string, maxAge int) {
	c.SetCookie(&http.Cookie{ //nolint:gosec // Secure is set whenever the browser came by HTTPS.
		Name: attemptCookie + state, Value: sealed, Path: accounts.CallbackPath, MaxAge: maxAge,
		// The way back starts at the provider's site, so a strict cookie would stay behind.
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: c.Scheme() == "https",
	})
}

func (u *UI) beginSSO(ctx context.Context, r request) error {
	next := localPath(r.QueryParam("next"))
	if len(next) > longestNext {
		next = "/"
	}
	departure, err := u.Accounts.BeginSSO(ctx, next, r.QueryParam("afresh") != "")
	if err != nil {
		return u.refuseSSO(ctx, r, err, next)
	}
	setAttempt(r, departure.State, departure.Sealed, int(openid.AttemptLifetime/time.Second))
	return r.seeOther(departure.URL)
}

func (u *UI) finishSSO(ctx context.Context, r request) error {
	state, sealed := r.QueryParam("state"), ""
	if cookie, err := r.Cookie(attemptCookie + state); err == nil {
		sealed = cookie.Value
		setAttempt(r, state, "", -1)
	}
	arrival, err := u.Accounts.FinishSSO(ctx, r.QueryParams(), sealed, handlers.Address(r.Request()))
	if err != nil {
		return u.refuseSSO(ctx, r, err, localPath(arrival.Next))
	}
	startSession(r, arrival.Session)
	return r.seeOther(localPath(arrival.Next))
}

func (u *UI) refuseSSO(ctx context.Context, r request, err error, next string) error {
	status, known := u.Explain(ctx, err)
	if known.Kind == service.Unavailable {
		u.Log.WarnContext(ctx, "single sign-on doesn't work", "problem", known.Message)
	}
	return r.render(status, u.loginForm(views.Login{Next: next, Problem: known.Message, TurnedAway: known.Kind == service.Forbidden}))
}

func (u *UI) sso() place {
	return place{views.SSOURL, func(ctx context.Context, r request) error {
		sso, ssoErr := u.Accounts.SSO(ctx, r.actor)
		directory, directoryErr := u.Accounts.Directory(ctx, r.actor)
		problems, err := u.Accounts.SSOProblems(ctx, r.actor)
		if err := cmp.Or(ssoErr, directoryErr, err); err != nil {
			return err
		}
		shown := views.SSO{Settings: sso.Settings, RedirectURI: sso.RedirectURI, Problems: problems, People: directory.People}
		for _, newcomer := range sso.Waiting {
			shown.Waiting = append(shown.Waiting, views.Newcomer(newcomer))
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.SSOPage(f, shown) })
	}}
}

func (u *UI) admit(ctx context.Context, r request) error {
	id, err := r.id("identity")
	if err == nil {
		err = u.Accounts.Admit(ctx, r.actor, id, r.text("name"))
	}
	return u.submitted(ctx, r, err, u.sso(), views.Done(views.PersonURL(r.text("name")), views.IdentityLinked))
}

func (u *UI) linkIdentity(ctx context.Context, r request) error {
	id, err := r.id("identity")
	if err == nil {
		err = u.Accounts.LinkIdentity(ctx, r.actor, id, r.text("person"))
	}
	return u.submitted(ctx, r, err, u.origin(r, u.sso()), views.Done(views.PersonURL(r.text("person")), views.IdentityLinked))
}

func (u *UI) forgetIdentity(ctx context.Context, r request) error {
	page := u.origin(r, u.sso())
	id, err := r.id("identity")
	if err == nil {
		err = u.Accounts.ForgetIdentity(ctx, r.actor, id)
	}
	return u.submitted(ctx, r, err, page, views.Done(page.path, views.IdentityForgotten))
}
