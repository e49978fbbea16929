package ui

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/messages"
	"kastellan/kafka/message"
	"kastellan/kafka/serde"
	"kastellan/kafka/usertext"
	"kastellan/views"
)

func (u *UI) testRecordForm(ctx context.Context, r request) error {
	target, err := u.Messages.Target(ctx, r.actor, r.messagePlace())
	m := r.messagesOf(nil)
	return u.messagesPage(ctx, r, m, "/new", err, func(f views.Frame) templ.Component {
		return views.TestRecordPage(f, m, views.TestRecord{Target: target, Token: rand.Text()})
	})
}

// writeTestRecord answers with the form as it was sent, so that the next record can start from it.
func (u *UI) writeTestRecord(ctx context.Context, r request) error {
	m, at := r.messagesOf(r.Request().PostForm), r.messagePlace()
	if err := u.Messages.MayProduce(ctx, r.actor, at); err != nil {
		return u.messagesPage(ctx, r, m, "/new", err, nil)
	}
	shown := views.TestRecord{Token: cmp.Or(m.Choices.Get("token"), rand.Text())}
	var err error
	if part := message.Part(m.Choices.Get("example")); part == message.InKey || part == message.InValue {
		err = u.fillExample(ctx, r, part)
	} else {
		shown.Written, err = u.produce(ctx, r, shown.Token)
	}
	status := http.StatusOK
	if err != nil {
		var known *service.Error
		status, known = u.Explain(ctx, err)
		r.outcome.Sent = views.Sent{Form: "record", Values: m.Choices, Field: known.Field, Problem: known.Message}
	}
	if shown.Written != nil || r.outcome.Sent.Field == messages.SpentToken {
		shown.Token = rand.Text()
	}
	// Without its cautions the form still holds what was typed, and they are checked again when it is sent.
	if !service.Is(err, service.Unavailable) {
		shown.Target, _ = u.Messages.Target(ctx, r.actor, at)
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.TestRecordPage(f, m, shown) })
}

func (u *UI) fillExample(ctx context.Context, r request, part message.Part) error {
	field, err := typedField(r, part)
	if err != nil {
		return err
	}
	example, err := u.Messages.Example(ctx, r.actor, r.messagePlace(), part, *field)
	if err == nil {
		r.Request().PostForm.Set(string(part), example)
	}
	return err
}

func (u *UI) produce(ctx context.Context, r request, token string) (*message.Sent, error) {
	draft, err := typedDraft(r)
	if err != nil {
		return nil, err
	}
	sent, err := u.Messages.Produce(ctx, r.actor, r.messagePlace(), messages.Order{Draft: draft, Token: token, Confirm: r.text("confirm"), Reason: r.FormValue("reason")})
	if err != nil {
		return nil, err
	}
	return &sent, nil
}

func typedField(r request, part message.Part) (field *message.Field, err error) {
	name := string(part)
	// A browser sends each line break as two characters.
	field = &message.Field{Text: strings.ReplaceAll(r.FormValue(name), "\r\n", "\n"), Format: serde.Format(r.FormValue(name + "_format"))}
	if field.Format == serde.Registry {
		field.Subject, field.Message = r.text(name+"_subject"), r.text(name+"_message")
		field.Version, err = r.number(name + "_version")
	}
	return field, err
}

func typedDraft(r request) (draft message.Draft, err error) {
	var keyErr error
	draft.Key, keyErr = typedField(r, message.InKey)
	draft.Value, err = typedField(r, message.InValue)
	if err := cmp.Or(keyErr, err); err != nil {
		return draft, err
	}
	if draft.Key.Text == "" {
		draft.Key = nil
	}
	if r.FormValue("tombstone") != "" {
		if strings.TrimSpace(draft.Value.Text) != "" {
			return draft, service.BadField("value", "a tombstone has no value; empty this field, or untick Tombstone")
		}
		draft.Value = nil
	}
	if draft.Headers, err = message.ParseHeaders(r.FormValue("headers")); err != nil {
		return draft, service.BadField("headers", "%v", err)
	}
	if text := r.text("partition"); text != "" {
		partition, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return draft, service.BadField("partition", "the partition is %s, but must be a whole number", usertext.Quote(text))
		}
		draft.Partition = new(int32(partition))
	}
	return draft, nil
}
