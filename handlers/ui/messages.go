package ui

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"kastellan/handlers/service"
	"kastellan/handlers/service/messages"
	"kastellan/kafka/message"
	"kastellan/views"
)

func (u *UI) registerMessages(r router) {
	const base = "/clusters/:name/topics/:topic/messages"
	r.get(base, u.messageList)
	r.get(base+"/:partition/:offset", u.oneMessage)
	r.get(base+"/:partition/:offset/:part", u.downloadMessage)
	r.get(base+"/schema", u.messageSchema)
	r.get(base+"/tail", u.messageTail)
	r.get(base+"/search", u.searchForm)
	r.post(base+"/search", u.beginSearch)
	r.get(base+"/searches/:id", u.searchPage)
	r.post(base+"/searches/:id/cancel", u.steerSearch(u.Messages.CancelSearch))
	r.post(base+"/searches/:id/continue", u.steerSearch(u.Messages.ContinueSearch))
	r.get(base+"/new", u.testRecordForm)
	r.post(base+"/new", u.writeTestRecord)
}

func (r request) messagePlace() messages.Place {
	return messages.Place{Cluster: r.Param("name"), Topic: r.Param("topic")}
}

func (r request) messagesOf(choices url.Values) views.MessagesOf {
	return views.MessagesOf{Cluster: r.Param("name"), Topic: r.Param("topic"), Choices: choices}
}

func messageQuery(choices url.Values) messages.Query {
	return messages.Query{
		From: choices.Get("from"), At: choices.Get("at"), Before: choices.Get("before"), After: choices.Get("after"),
		Partitions: choices.Get("partitions"), Isolation: choices.Get("isolation"), KeyFormat: choices.Get("key"), ValueFormat: choices.Get("value"),
	}
}

// messagesPage shows a page, with a mistake in its choices if err is one. Other refusals get a page of their own, in the topic's frame.
func (u *UI) messagesPage(ctx context.Context, r request, m views.MessagesOf, mode string, err error, page pageFunc) error {
	if err == nil {
		return u.page(ctx, r, http.StatusOK, page)
	}
	var heading string
	known := service.AsError(err)
	posted := r.Request().Method == http.MethodPost
	switch {
	case page != nil && (known.Kind == service.Invalid || posted && (known.Kind == service.TooMany || known.Kind == service.Unavailable)):
		r.outcome.Sent = views.Sent{Form: "choices", Field: known.Field, Problem: known.Message}
	case known.Kind == service.Forbidden && mode == "/new":
		heading = "You may not write to this topic"
	case known.Kind == service.Forbidden:
		heading = "You may not read these messages"
	case known.Kind == service.Unavailable, known.Kind == service.TooMany:
		heading = "The topic can't be read"
	case known.Kind == service.NotFound && known.Field == "id":
		heading = "This " + mode[1:] + " is over"
	default:
		return err
	}
	if heading != "" {
		page = func(f views.Frame) templ.Component {
			return views.MessagesRefusedPage(f, m, mode, heading, known.Message)
		}
	}
	status, _ := u.Explain(ctx, err)
	return u.page(ctx, r, status, page)
}

func (u *UI) messageList(ctx context.Context, r request) error {
	m := r.messagesOf(r.QueryParams())
	limit, err := r.number("limit")
	if err != nil {
		// The service says what is wrong, once it has checked the person's right.
		limit = -1
	}
	page, err := u.Messages.Read(ctx, r.actor, r.messagePlace(), messageQuery(m.Choices), cmp.Or(limit, messages.DefaultPage))
	return u.messagesPage(ctx, r, m, "", err, func(f views.Frame) templ.Component {
		return views.MessagesPage(f, m, views.MessageList{
			Messages: page.Messages, Older: page.Older, Newer: page.Newer, Backward: page.Backward, HasOlder: page.HasOlder, HasNewer: page.HasNewer, Notes: page.Notes,
		})
	})
}

func (r request) spot() (messages.Spot, error) {
	partition, partitionErr := strconv.ParseInt(r.Param("partition"), 10, 32)
	offset, err := strconv.ParseInt(r.Param("offset"), 10, 64)
	if partitionErr != nil || err != nil {
		return messages.Spot{}, echo.ErrNotFound
	}
	return messages.Spot{Partition: int32(partition), Offset: offset}, nil
}

func (u *UI) oneMessage(ctx context.Context, r request) error {
	spot, err := r.spot()
	if err != nil {
		return err
	}
	m := r.messagesOf(r.QueryParams())
	record, err := u.Messages.Get(ctx, r.actor, r.messagePlace(), spot, messageQuery(m.Choices))
	if err != nil {
		return u.messagesPage(ctx, r, m, "", err, nil)
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.MessagePage(f, m, record) })
}

func (u *UI) downloadMessage(ctx context.Context, r request) error {
	spot, err := r.spot()
	if err != nil {
		return err
	}
	data, err := u.Messages.Download(ctx, r.actor, r.messagePlace(), spot, message.Part(r.Param("part")))
	if err != nil {
		return err
	}
	// The service has found both names, so neither needs escaping.
	r.Response().Header().Set(echo.HeaderContentDisposition, fmt.Sprintf(`attachment; filename="%s-%d-%d-%s.bin"`, r.Param("topic"), spot.Partition, spot.Offset, r.Param("part")))
	return r.Blob(http.StatusOK, echo.MIMEOctetStream, data)
}

// messageSchema leads from a schema's id to its subject, which a list of records would be slow to look up for each.
func (u *UI) messageSchema(ctx context.Context, r request) error {
	id, err := r.requiredNumber("id")
	if err != nil {
		return err
	}
	use, err := u.Messages.SubjectOf(ctx, r.actor, r.messagePlace(), id)
	if err != nil {
		return err
	}
	return r.seeOther(views.SubjectURL(r.Param("name"), use.Subject, "", "version", strconv.Itoa(use.Version)))
}

func (u *UI) messageTail(ctx context.Context, r request) (err error) {
	m, id, paused := r.messagesOf(r.QueryParams()), r.QueryParam("id"), r.QueryParam("paused") != ""
	var tail messages.Tail
	if id != "" {
		tail, err = u.Messages.Tail(ctx, r.actor, r.messagePlace(), id, paused)
	} else if id, err = u.Messages.BeginTail(ctx, r.actor, r.messagePlace(), messageQuery(m.Choices)); err == nil {
		return r.seeOther(m.TailURL(id))
	}
	return u.messagesPage(ctx, r, m, "/tail", err, func(f views.Frame) templ.Component {
		return views.TailPage(f, m, views.MessageTail{
			Messages: tail.Messages, Arrived: tail.Arrived, Skipped: tail.Skipped, Rows: messages.TailRows, Notes: tail.Notes, Problem: tail.Problem, Paused: paused,
		})
	})
}
