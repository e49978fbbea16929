package ui

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/messages"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
	"kastellan/views"
)

func (u *UI) showSearch(ctx context.Context, r request, choices url.Values, search *views.MessageSearch, err error) error {
	m := r.messagesOf(choices)
	return u.messagesPage(ctx, r, m, "/search", err, func(f views.Frame) templ.Component {
		return views.MessageSearchPage(f, m, messages.DefaultBounds, search)
	})
}

func (u *UI) searchForm(ctx context.Context, r request) error {
	return u.showSearch(ctx, r, r.QueryParams(), nil, u.Messages.MaySearch(ctx, r.actor, r.messagePlace()))
}

// typedBound is 0 for an empty field, and negative for what is no bound, which the service then refuses.
func typedBound(r request, name string) int64 {
	text := strings.ReplaceAll(r.text(name), ",", "")
	bound, err := strconv.ParseInt(text, 10, 32)
	if text != "" && (err != nil || bound < 1) {
		return -1
	}
	return bound
}

func (u *UI) beginSearch(ctx context.Context, r request) error {
	form := r.Request().PostForm
	search, err := u.Messages.BeginSearch(ctx, r.actor, r.messagePlace(), messages.SearchRequest{
		Query:  messageQuery(form),
		Wanted: message.Wanted{Text: form.Get("text"), Regexp: form.Get("regexp") != "", MatchCase: form.Get("case") != "", In: message.Part(form.Get("in"))},
		Bounds: records.Bounds{
			Records: typedBound(r, "records"), Bytes: typedBound(r, "megabytes") * 1e6,
			Time: time.Duration(typedBound(r, "seconds")) * time.Second, Hits: int(typedBound(r, "hits")),
		},
	})
	if err != nil {
		return u.showSearch(ctx, r, form, nil, err)
	}
	return r.seeOther(r.messagesOf(nil).URL("/searches/" + search.ID))
}

// searchChoices is a search as its form has it.
func searchChoices(s messages.Search) url.Values {
	choices := url.Values{
		"from": {s.From}, "at": {s.At}, "partitions": {s.Partitions}, "isolation": {s.Isolation}, "key": {s.KeyFormat}, "value": {s.ValueFormat},
		"text": {s.Wanted.Text}, "in": {string(s.Wanted.In)},
		"hits": {strconv.Itoa(s.Bounds.Hits)}, "records": {strconv.FormatInt(s.Bounds.Records, 10)},
		"megabytes": {strconv.FormatInt(s.Bounds.Bytes/1e6, 10)}, "seconds": {strconv.Itoa(int(s.Bounds.Time.Seconds()))},
	}
	for name, ticked := range map[string]bool{"regexp": s.Wanted.Regexp, "case": s.Wanted.MatchCase} {
		if ticked {
			choices.Set(name, "on")
		}
	}
	return choices
}

func (u *UI) searchPage(ctx context.Context, r request) error {
	s, err := u.Messages.Search(ctx, r.actor, r.messagePlace(), r.Param("id"))
	if err != nil {
		return u.showSearch(ctx, r, nil, nil, err)
	}
	return u.showSearch(ctx, r, searchChoices(s), &views.MessageSearch{
		ID: s.ID, Progress: s.Progress, Bounds: s.Bounds, Found: s.Found, Undecoded: s.Undecoded, Earlier: s.Earlier, Took: s.Took,
		Ending: string(s.Ending), Problem: s.Problem, Backward: s.Backward, CanContinue: s.CanContinue(),
	}, nil)
}

func (u *UI) steerSearch(steer func(context.Context, service.Actor, messages.Place, string) (messages.Search, error)) handler {
	return func(ctx context.Context, r request) error {
		search, err := steer(ctx, r.actor, r.messagePlace(), r.Param("id"))
		page := func(id string) string { return r.messagesOf(nil).URL("/searches/" + id) }
		if service.Is(err, service.Forbidden) || service.Is(err, service.NotFound) {
			return u.showSearch(ctx, r, nil, nil, err)
		}
		return u.submitted(ctx, r, err, place{path: page(r.Param("id")), show: u.searchPage}, page(cmp.Or(search.ID, r.Param("id"))))
	}
}
