package ui

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) newStream() place {
	return place{"/new-stream", func(ctx context.Context, r request) error {
		if err := r.actor.Require(grants.Editor); err != nil {
			return err
		}
		all, err := u.Specs.List(ctx, r.actor)
		if err != nil {
			return err
		}
		form := views.StreamForm{Specs: slices.DeleteFunc(all, func(latest store.Revision) bool { return specs.MayEdit(r.actor, latest) != nil })}
		if names := u.Clusters.NamesFor(r.actor); len(names) > 0 {
			form.Source = chosen(names, r.FormValue("source"), names[0])
			other := max(0, slices.IndexFunc(names, func(name string) bool { return name != form.Source }))
			form.Destination = chosen(names, r.FormValue("destination"), names[other])
			if form.Topics, form.Unlisted, err = u.copyable(ctx, r, form.Source); err != nil {
				return err
			}
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.NewStreamPage(f, form) })
	}}
}

func chosen(offered []string, asked, otherwise string) string {
	if slices.Contains(offered, asked) {
		return asked
	}
	return otherwise
}

// copyable lists the topics of a cluster that the actor may see, or says why it can't.
func (u *UI) copyable(ctx context.Context, r request, cluster string) (topics []kafka.ListedTopic, problem string, err error) {
	overview, err := u.Clusters.Overview(ctx, r.actor, cluster)
	if err != nil || overview.Contents == nil {
		return nil, cmp.Or(overview.Cluster.Problem, "it doesn't answer"), err
	}
	return slices.DeleteFunc(overview.Contents.Topics, func(topic kafka.ListedTopic) bool { return topic.Internal }), "", nil
}

// streamEntry reads the fields that the form shows for what is chosen. The others keep their text, and count for nothing.
func streamEntry(r request) (spec.Stream, error) {
	stream := spec.Stream{
		Name: r.text("name"), Source: r.text("source"),
		Partitioning: kafka.Partitioning(r.text("partitioning")), Start: kafka.Start(r.text("start")),
	}
	var missing, naming, limit error
	needed := func(field, what string) (string, error) {
		if r.text(field) == "" {
			return "", service.BadField(field, "give %s, or choose otherwise above", what)
		}
		return r.text(field), nil
	}
	if r.text("which") == "pattern" {
		stream.Pattern, missing = needed("pattern", "a pattern")
	} else if stream.Topics = slices.Compact(slices.Sorted(slices.Values(r.Request().PostForm["topics"]))); len(stream.Topics) == 0 {
		missing = service.BadField("topics", "tick at least one topic")
	}
	switch r.text("naming") {
	case "prefix":
		stream.Prefix, naming = needed("prefix", "a prefix")
	case "rename":
		stream.Rename, naming = needed("rename", "the copy's name")
	}
	for line := range strings.Lines(r.FormValue("groups")) {
		if group := strings.TrimSpace(line); group != "" && !slices.Contains(stream.Groups, group) {
			stream.Groups = append(stream.Groups, group)
		}
	}
	stream.MaxBytesPerSecond, limit = byteRate(r.text("limit"))
	return stream, cmp.Or(missing, naming, limit)
}

func byteRate(text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	bytes, err := humanize.ParseBytes(strings.TrimSuffix(text, "/s"))
	// "1,5 MB" would be read as 15 MB.
	if err != nil || bytes == 0 || bytes > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, service.BadField("limit", "%s is not a rate: give a number of bytes above zero with no commas, such as 500000 or 50 MB", usertext.Quote(text))
	}
	return int64(bytes), nil
}

// writeStream leads to the editor with the stream in its text. It saves nothing.
func (u *UI) writeStream(ctx context.Context, r request) error {
	page := u.newStream()
	// Enter in the filter presses the same button as Enter in any field.
	if r.FormValue("relist") != "" || r.FormValue("q") != r.FormValue("listed") {
		r.outcome.Sent = views.Sent{Form: r.FormValue("form"), Values: r.Request().PostForm}
		return page.show(ctx, r)
	}
	stream, err := streamEntry(r)
	destination := r.text("destination")
	var edited specs.Edited
	if err == nil {
		edited, err = u.Specs.WithStream(ctx, r.actor, r.text("spec"), destination, stream)
	}
	if err == nil {
		err = u.Streams.RefuseTakenName(ctx, r.actor, stream.Name)
	}
	if err != nil {
		return u.refused(ctx, r, err, page)
	}
	return u.showEdited(ctx, r, edited, views.Editor{
		Name: stream.Name, Cluster: destination, Message: "Add stream " + stream.Name + ", from " + stream.Source + " to " + destination,
		Advice: "Stream " + stream.Name + " is in the text below, which is not saved yet. Save it, and then propose it to " + destination + ".",
	})
}

// deleteStream leads to the editor too, since deleting is a change like any other.
func (u *UI) deleteStream(ctx context.Context, r request) error {
	status, err := u.Streams.Get(ctx, r.actor, r.Param("name"))
	if err != nil {
		return err
	}
	edited, err := u.Specs.WithStreamDisabled(ctx, r.actor, status.Spec, status.Stream)
	if err != nil {
		return err
	}
	return u.showEdited(ctx, r, edited, views.Editor{
		Cluster: status.Destination, Message: "Delete stream " + status.Name,
		Advice: "Stream " + status.Name + " is marked disabled: true in the text below, which is not saved yet. Save it, and then propose it to " +
			status.Destination + ". The stream is deleted when that is applied; what it has copied stays.",
	})
}

func (u *UI) showEdited(ctx context.Context, r request, edited specs.Edited, editor views.Editor) error {
	editor.Text = edited.Text
	if base := edited.Base; base.Number == specs.NoBase {
		editor.Template = "stream-form"
		editor.Templates = []views.Template{{ID: editor.Template, Title: "from the form"}}
	} else {
		editor.SpecID, editor.Name, editor.Base, editor.Scope = base.SpecID, base.Spec, base.Number, base.Scope
	}
	editor.Preview = new(u.previewDraft(ctx, r, editor))
	return u.showEditor(ctx, r, http.StatusOK, editor)
}
