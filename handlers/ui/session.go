package ui

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka/spec"
	"kastellan/views"
)

const sessionCookie = "kastellan_session"

func sessionSecret(c echo.Context) string {
	cookie, err := c.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func startSession(c echo.Context, secret string) {
	setSession(c, secret, int(accounts.SessionLifetime.Seconds()))
}

func setSession(c echo.Context, secret string, maxAge int) {
	c.SetCookie(&http.Cookie{ //nolint:gosec // Secure is set whenever the browser came by HTTPS.
		Name: sessionCookie, Value: secret, Path: "/", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: c.Scheme() == "https",
	})
}

// csrfToken is derived from the session. Echo's middleware keeps its token in a cookie of
// its own, which any other service on the same host could set.
func csrfToken(c echo.Context) string {
	mac := hmac.New(sha256.New, []byte(sessionSecret(c)))
	mac.Write([]byte("csrf"))
	return hex.EncodeToString(mac.Sum(nil))
}

func (u *UI) requireSession(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		actor, err := u.Accounts.BySession(r.Context(), sessionSecret(c), handlers.Address(r))
		switch {
		case service.Is(err, service.Unauthenticated) && r.Method == http.MethodGet:
			return c.Redirect(http.StatusSeeOther, "/login?"+url.Values{"next": {r.URL.RequestURI()}}.Encode())
		case service.Is(err, service.Unauthenticated):
			page := u.loginForm(views.Login{Next: cameFrom(r), Problem: "your session has ended, so nothing was done; sign in and try again"})
			return request{Context: c}.render(http.StatusUnauthorized, page)
		case err != nil:
			return err
		}
		c.SetRequest(handlers.WithActor(r, actor))
		return next(c)
	}
}

func cameFrom(r *http.Request) string {
	referrer, err := url.Parse(r.Referer())
	if err != nil {
		return "/"
	}
	return localPath(handlers.VisitOf(r.Context()).Inside(referrer.RequestURI()))
}

// parseForm reads the body up front, so that one that is cut off is never taken for a form with empty fields.
func parseForm(limit int64) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r := c.Request()
			if limit > handlers.MaxBody {
				r.Body = handlers.SpecBody(c.Response(), r, limit)
			}
			// ParseForm stops at 10 MiB unless this is outermost.
			r.Body = http.MaxBytesReader(c.Response(), r.Body, limit)
			err := r.ParseForm()
			if err == nil {
				// With this much memory, no upload goes to a temporary file.
				err = r.ParseMultipartForm(limit)
			}
			var tooLarge *http.MaxBytesError
			switch {
			case errors.As(err, &tooLarge):
				return echo.NewHTTPError(http.StatusRequestEntityTooLarge, tooLargeForm(limit))
			case service.Is(err, service.TooMany):
				return err
			case err != nil && !errors.Is(err, http.ErrNotMultipart):
				return echo.NewHTTPError(http.StatusBadRequest, "the form can't be read: "+err.Error())
			}
			return next(c)
		}
	}
}

func tooLargeForm(limit int64) string {
	why := ""
	if limit > handlers.MaxBody {
		why = fmt.Sprintf(", and a spec has a limit of %d MiB", spec.MaxBytes>>20)
	}
	return fmt.Sprintf("the form is larger than %d MiB%s; go back to get your text again", limit>>20, why)
}

func (u *UI) requireCSRF(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if r := c.Request(); !hmac.Equal([]byte(r.PostFormValue("csrf")), []byte(csrfToken(c))) {
			return u.Accounts.RefuseForgery(r.Context(), handlers.Actor(r.Context()), r.URL.Path)
		}
		return next(c)
	}
}

// stillAdmin is for after an admin's action, which may have been on their own access.
func (u *UI) stillAdmin(ctx context.Context, r request) bool {
	actor, err := u.Accounts.BySession(ctx, sessionSecret(r), r.actor.Address)
	return err == nil && actor.RequireAdmin() == nil
}

// localPath keeps a link to the login page from sending people on to another site.
func localPath(next string) string {
	parsed, err := url.Parse(next)
	if err != nil || parsed.Host != "" || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		return "/"
	}
	// It could climb out of the path prefix.
	if strings.Contains(parsed.Path+"/", "/../") {
		return "/"
	}
	return next
}
