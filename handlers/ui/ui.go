// Package ui serves the pages.
package ui

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/views"
)

// maxEditorBody has room for a text at the limit and an uploaded file beside it, so that a
// spec that is too large comes back in the editor with its error.
const maxEditorBody = 2*spec.MaxBytes + 2*handlers.MaxBody

// UI is the pages.
type UI struct {
	handlers.Services
	assets views.Assets
}

// New makes the pages.
func New(services handlers.Services, assets views.Assets) *UI {
	return &UI{Services: services, assets: assets}
}

// Register adds the routes. Every one but the login needs a session, and every POST its CSRF token.
func (u *UI) Register(e *echo.Echo) {
	get := func(path string, h handler) { e.GET(path, u.adapt(h), u.requireSession) }
	post := func(path string, limit int64, h handler) {
		e.POST(path, u.adapt(h), u.requireSession, parseForm(limit), u.requireCSRF)
	}
	e.GET("/login", u.adapt(u.loginPage))
	e.POST("/login", u.adapt(u.login), parseForm(handlers.MaxBody))
	post("/logout", handlers.MaxBody, u.logout)
	get("/", u.inbox)

	get("/specs", u.specList)
	get("/specs/:name", u.specText)
	get("/specs/:name/history", u.specHistory)
	get("/specs/:name/compare", u.specCompare)
	get("/specs/:name/changes", u.specChanges)
	post("/specs/:name/restore", handlers.MaxBody, u.restore)

	get("/editor", u.newSpec)
	get("/specs/:name/edit", u.editSpec)
	post("/specs", maxEditorBody, u.save)
	post("/editor", maxEditorBody, u.refreshEditor)
	post("/editor/check", maxEditorBody, u.check)
	post("/editor/preview", maxEditorBody, u.editorPreview)

	get("/specs/:name/preview", u.previewPage)
	post("/specs/:name/preview", handlers.MaxBody, u.previewPage)
	post("/changes", handlers.MaxBody, u.propose)

	get("/changes", u.changeList)
	get("/changes/:id", u.changePage)
	get("/changes/:id/progress", u.progress)
	post("/changes/:id/comment", handlers.MaxBody, u.comment)
	post("/changes/:id/approve", handlers.MaxBody, u.approve)
	post("/changes/:id/reject", handlers.MaxBody, u.reject)
	post("/changes/:id/withdraw", handlers.MaxBody, u.withdraw)
	post("/changes/:id/apply", handlers.MaxBody, u.apply)

	get("/clusters/:name", u.clusterPage)

	get("/audit", u.auditPage)
	get("/audit/export", u.auditExport)
	get("/audit/verify", u.auditVerify)
}

// request is one request, with what every handler needs of it.
type request struct {
	echo.Context
	actor service.Actor
}

type handler func(context.Context, request) error

func (u *UI) adapt(h handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx := c.Request().Context()
		return h(ctx, request{c, handlers.Actor(ctx)})
	}
}

// number reads a whole number from the address or the form. A missing one is 0.
func (r request) number(name string) (int, error) {
	text := r.FormValue(name)
	number, err := strconv.Atoi(text)
	if text != "" && (err != nil || number < 0) {
		return 0, service.Errorf(service.Invalid, "%s is %s, but must be a whole number", name, usertext.Quote(text))
	}
	return number, nil
}

func (r request) seeOther(url string) error {
	return r.Redirect(http.StatusSeeOther, url)
}

// render sends nothing unless all of it can be made.
func (r request) render(status int, component templ.Component) error {
	var html bytes.Buffer
	if err := component.Render(r.Request().Context(), &html); err != nil {
		return err
	}
	return r.HTMLBlob(status, html.Bytes())
}

// bareFrame lacks the inbox's count, which is the one part that takes queries.
func (u *UI) bareFrame(r request) views.Frame {
	return views.Frame{Assets: u.assets, Person: r.actor.Person, CSRF: csrfToken(r), URL: r.Request().URL, Clusters: u.Clusters.List(r.actor)}
}

func (u *UI) frame(ctx context.Context, r request) (views.Frame, error) {
	frame := u.bareFrame(r)
	inbox, err := u.Changes.Inbox(ctx, r.actor)
	frame.Inbox = inbox.Count()
	return frame, err
}

// page renders a page in the frame of the person who asked.
func (u *UI) page(ctx context.Context, r request, status int, page func(views.Frame) templ.Component) error {
	frame, err := u.frame(ctx, r)
	if err != nil {
		return err
	}
	return r.render(status, page(frame))
}

// ShowError answers with an error page.
func (u *UI) ShowError(err error, c echo.Context) {
	ctx := c.Request().Context()
	r := request{c, handlers.Actor(ctx)}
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
