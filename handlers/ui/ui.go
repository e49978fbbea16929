// Package ui serves the pages.
package ui

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/views"
)

// UI is the pages.
type UI struct {
	handlers.Services
	assets views.Assets
}

// New makes the pages.
func New(services handlers.Services, assets views.Assets) *UI {
	return &UI{Services: services, assets: assets}
}

// request is one request, with what every handler needs of it.
type request struct {
	echo.Context
	actor service.Actor
	// These are set when a page is the answer to one of its forms.
	shownAt *url.URL
	status  int
	outcome views.Outcome
}

type handler func(context.Context, request) error

// pageFunc is a page that still lacks its frame.
type pageFunc = func(views.Frame) templ.Component

func (u *UI) adapt(h handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx := c.Request().Context()
		return h(ctx, request{Context: c, actor: handlers.Actor(ctx)})
	}
}

func (r request) seeOther(url string) error {
	return r.Redirect(http.StatusSeeOther, url)
}

// consoleURL is the console's address as this person reached it, for text that is copied elsewhere.
func (r request) consoleURL() string {
	return r.Scheme() + "://" + r.Request().Host + handlers.VisitOf(r.Request().Context()).Prefix
}

const largestPooledPage = 2 << 20

// render sends nothing unless all of it can be made.
func (r request) render(status int, component templ.Component) error {
	html := templ.GetBuffer()
	defer func() {
		// Small pages would keep the buffer of a huge one in use for good.
		if html.Cap() <= largestPooledPage {
			templ.ReleaseBuffer(html)
		}
	}()
	if err := component.Render(r.Request().Context(), html); err != nil {
		return err
	}
	return r.HTMLBlob(status, html.Bytes())
}

// bareFrame lacks the counts of the inbox and of drift, which take queries.
func (u *UI) bareFrame(r request) views.Frame {
	return views.Frame{
		Assets: u.assets, Person: r.actor.Person, Rights: r.actor.Rights, CSRF: csrfToken(r),
		URL: cmp.Or(r.shownAt, r.Request().URL), Clusters: u.Clusters.List(r.actor), Outcome: r.outcome,
		NoPasswords: !u.Accounts.Ways().Password,
	}
}

func (u *UI) frame(ctx context.Context, r request) (views.Frame, error) {
	frame := u.bareFrame(r)
	var err error
	frame.Inbox, err = u.Changes.InboxCount(ctx, r.actor)
	return frame, cmp.Or(err, u.countDrift(ctx, r, &frame))
}

// page renders a page in the frame of the person who asked.
func (u *UI) page(ctx context.Context, r request, status int, page pageFunc) error {
	frame, err := u.frame(ctx, r)
	if err != nil {
		return err
	}
	return r.render(cmp.Or(r.status, status), page(frame))
}

// ShowError answers with an error page.
func (u *UI) ShowError(err error, c echo.Context) {
	ctx := c.Request().Context()
	r := request{Context: c, actor: handlers.Actor(ctx)}
	status, message := 0, ""
	var routing *echo.HTTPError
	if errors.As(err, &routing) {
		status, message = routing.Code, "there is no such page"
		if text, ok := routing.Message.(string); ok && status != http.StatusNotFound {
			message = text
		}
	} else {
		var known *service.Error
		status, known = u.Explain(ctx, err)
		message = known.Message
	}
	if c.Response().Committed {
		// A download that ended quietly here would look complete.
		panic(http.ErrAbortHandler)
	}
	frame, frameErr := u.frame(ctx, r)
	if frameErr != nil {
		frame = views.Frame{Assets: u.assets}
	}
	c.Response().Header().Del(echo.HeaderContentDisposition)
	c.Response().Header().Del(echo.HeaderContentType)
	_ = r.render(status, views.ErrorPage(frame, http.StatusText(status), message)) // The client has gone.
}
