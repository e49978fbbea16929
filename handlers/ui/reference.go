package ui

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/views"
)

// RegisterReference adds the pages that show an OpenAPI document, whose routes are under base.
func (u *UI) RegisterReference(e *echo.Echo, base string, document func() ([]byte, error)) {
	read := sync.OnceValues(func() (views.Reference, error) {
		text, err := document()
		if err != nil {
			return views.Reference{}, err
		}
		return readReference(text)
	})
	show := func(ctx context.Context, r request) error {
		reference, err := read()
		if err != nil {
			return err
		}
		reference.Base, reference.URL = base, r.consoleURL()+base
		slug := r.Param("subject")
		if slug == "" {
			return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.ReferencePage(f, reference) })
		}
		i := slices.IndexFunc(reference.Subjects, func(s views.APISubject) bool { return s.Slug() == slug })
		if i < 0 {
			return service.Errorf(service.NotFound, "the API reference has no page named %s", usertext.Quote(slug))
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.APISubjectPage(f, reference, reference.Subjects[i]) })
	}
	r := router{u, e}
	r.get("/reference", show)
	r.get("/reference/:subject", show)
}
