package ui

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/views"
)

// text is a field without the spaces that copying leaves around it.
func (r request) text(name string) string {
	return strings.TrimSpace(r.FormValue(name))
}

// number reads a whole number from the address or the form. A missing one is 0.
func (r request) number(name string) (int, error) {
	text := r.text(name)
	number, err := strconv.Atoi(text)
	if text != "" && (err != nil || number < 0) {
		return 0, service.BadField(name, "%s is %s, but must be a whole number", name, usertext.Quote(text))
	}
	return number, nil
}

// requiredNumber is for where a missing number must not pass for 0.
func (r request) requiredNumber(name string) (int, error) {
	if r.text(name) == "" {
		return 0, service.BadField(name, "%s is empty, but must be a whole number", name)
	}
	return r.number(name)
}

// id reads the number of a thing from the path.
func (r request) id(thing string) (int64, error) {
	id, err := strconv.ParseInt(r.Param("id"), 10, 64)
	if err != nil {
		return 0, service.Errorf(service.NotFound, "there is no %s %s", thing, usertext.Quote(r.Param("id")))
	}
	return id, nil
}

// place is a page that has forms, with the way to show it again.
type place struct {
	path string
	show handler
}

// at makes the answer to a form render as the page that the form is on.
func (r request) at(page place) request {
	r.shownAt = &url.URL{Path: page.path}
	return r
}

// submitted ends a form. If it went through, the browser goes on to next. If not, its page
// comes back with what was typed, and says what is wrong beside the field.
func (u *UI) submitted(ctx context.Context, r request, err error, page place, next string) error {
	if err != nil {
		return u.refused(ctx, r, err, page)
	}
	if strings.HasPrefix(next, "/admin/") && !u.stillAdmin(ctx, r) {
		next = u.account().path
	}
	return r.seeOther(next)
}

func (u *UI) refused(ctx context.Context, r request, err error, page place) error {
	r = r.at(page)
	var known *service.Error
	r.status, known = u.Explain(ctx, err)
	r.outcome.Sent = views.Sent{Form: r.FormValue("form"), Values: r.Request().PostForm, Field: known.Field, Problem: known.Message}
	if page.show(ctx, r) != nil {
		// The person may not see that page either, and the first reason is the one that counts.
		return err
	}
	return nil
}

// revealed ends a form that made a secret. The answer itself shows it, since it is stored nowhere that a redirect could read.
func (u *UI) revealed(ctx context.Context, r request, page place, secret views.Secret) error {
	r = r.at(page)
	r.outcome.Secret = secret
	return page.show(ctx, r)
}

// pageNumber takes anything else than a number for the first page, as other lists do.
func (r request) pageNumber(name string) int {
	number, _ := strconv.Atoi(r.QueryParam(name))
	return number
}

// optionalCount is for a field where empty means the usual, so that 0 must not pass for it.
func (r request) optionalCount(field string) (int, error) {
	number, err := r.number(field)
	if err == nil && number == 0 && r.text(field) != "" {
		return 0, service.BadField(field, "this can't be 0; leave it empty for the usual")
	}
	return number, err
}

// named shows the page of what the address has as :name.
func named(page func(name string) place) handler {
	return func(ctx context.Context, r request) error { return page(r.Param("name")).show(ctx, r) }
}
