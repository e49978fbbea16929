package ui

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/handlers/service/streams"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) registerStreams(r router) {
	r.get("/streams", u.streamList)
	r.get("/streams/:name", named(u.stream))
	r.post("/streams/:name/pause", u.orderStream(u.Streams.Pause))
	r.post("/streams/:name/resume", u.orderStream(u.Streams.Resume))
	r.post("/streams/:name/stop", u.orderStream(u.Streams.Stop))
	r.post("/streams/:name/partitions/pause", u.orderPartitions(u.Streams.Pause))
	r.post("/streams/:name/partitions/resume", u.orderPartitions(u.Streams.Resume))
	r.get("/streams/:name/reset", named(u.resetChoice))
	r.post("/streams/:name/reset", u.reset)

	r.get("/new-stream", u.newStream().show)
	r.post("/new-stream", u.writeStream)
	r.get("/streams/:name/delete", u.deleteStream)
}

func (u *UI) streamList(ctx context.Context, r request) error {
	summaries, err := u.Streams.List(ctx, r.actor)
	if err != nil {
		return err
	}
	var listed []views.ListedStream
	for _, summary := range summaries {
		recent, err := u.Streams.History(ctx, r.actor, summary.Name, views.TimeRanges()[0].Span)
		switch {
		case err == nil:
			listed = append(listed, views.ListedStream{StreamSummary: summary, Recent: recent})
		case !service.Is(err, service.NotFound):
			return err
		}
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.StreamsPage(f, listed) })
}

// streamsAt lists the streams that copy from a cluster or to it.
func (u *UI) streamsAt(ctx context.Context, r request, clusterID string) ([]kafka.StreamSummary, error) {
	all, err := u.Streams.List(ctx, r.actor)
	return slices.DeleteFunc(all, func(s kafka.StreamSummary) bool { return s.SourceID != clusterID && s.DestinationID != clusterID }), err
}

func timeRange(name string) (views.TimeRange, error) {
	var names []string
	for _, offered := range views.TimeRanges() {
		if name == "" || name == offered.Name {
			return offered, nil
		}
		names = append(names, offered.Name)
	}
	return views.TimeRange{}, service.BadField("range", "range is %s, but must be one of %s", usertext.Quote(name), strings.Join(names, ", "))
}

func (u *UI) stream(name string) place {
	return place{views.StreamURL(name, ""), func(ctx context.Context, r request) error {
		// A refused form comes back with the search and the range that it was sent from.
		r.shownAt = sameView(r)
		status, err := u.Streams.Get(ctx, r.actor, name)
		shown, rangeErr := timeRange(r.QueryParam("range"))
		if err := cmp.Or(err, rangeErr); err != nil {
			return err
		}
		view := views.Stream{StreamStatus: status, Range: shown.Name}
		// A young stream fills its charts, and in finer steps than the whole range has.
		span := min(shown.Span, max(time.Minute, time.Since(status.CreatedAt)))
		if view.History, err = u.Streams.History(ctx, r.actor, name, span); err != nil {
			return err
		}
		if err := u.addOrigin(ctx, r, &view); err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.StreamPage(f, view) })
	}}
}

// addOrigin adds what the actor may know of a stream's spec and last change.
func (u *UI) addOrigin(ctx context.Context, r request, view *views.Stream) error {
	last, err := u.Changes.List(ctx, r.actor, store.ChangeFilter{ID: view.ChangeID, Limit: 1})
	if len(last) > 0 {
		view.Change = &last[0]
	}
	if err != nil || view.Spec == "" {
		return err
	}
	latest, err := u.Specs.Revision(ctx, r.actor, view.Spec, store.Latest)
	view.MayEdit = err == nil && specs.MayEdit(r.actor, latest) == nil
	return err
}

type streamOrder func(context.Context, service.Actor, streams.Order) error

// sameView is the stream's page with the parameters that the form was sent from.
func sameView(r request) *url.URL {
	return &url.URL{Path: "/streams/" + r.Param("name"), RawQuery: r.Request().URL.RawQuery}
}

func (u *UI) orderStream(give streamOrder) handler {
	return func(ctx context.Context, r request) error {
		order := streams.Order{Stream: r.Param("name")}
		return u.submitted(ctx, r, give(ctx, r.actor, order), u.stream(order.Stream), sameView(r).String())
	}
}

// orderPartitions has routes of its own, so that a form with nothing ticked is never taken for the whole stream.
func (u *UI) orderPartitions(give streamOrder) handler {
	return func(ctx context.Context, r request) error {
		order := streams.Order{Stream: r.Param("name")}
		err := eachTicked(r, "partition", func(partition kafka.TopicPartition, _ string) { order.Partitions = append(order.Partitions, partition) })
		if err == nil {
			err = give(ctx, r.actor, order)
		}
		return u.submitted(ctx, r, err, u.stream(order.Stream), sameView(r).String()+"#partitions")
	}
}

// eachTicked reads boxes whose values are a views.PartitionName, and may go on after another colon.
func eachTicked(r request, field string, take func(partition kafka.TopicPartition, rest string)) error {
	values := r.Request().PostForm[field]
	if len(values) == 0 {
		return service.BadField(field, "tick at least one partition")
	}
	for _, value := range values {
		topic, after, _ := strings.Cut(value, ":")
		digits, rest, _ := strings.Cut(after, ":")
		number, err := strconv.ParseInt(digits, 10, 32)
		if err != nil {
			return service.BadField(field, "%s is not a topic and a partition, such as orders:0", usertext.Quote(value))
		}
		take(kafka.TopicPartition{Topic: topic, Partition: int32(number)}, rest)
	}
	return nil
}

func (u *UI) resetChoice(name string) place {
	return place{views.StreamURL(name, "/reset"), func(ctx context.Context, r request) error {
		status, err := u.Streams.Get(ctx, r.actor, name)
		if err != nil {
			return err
		}
		if !status.May.Reset {
			return service.Errorf(service.Forbidden, "your grants don't let you reset the partitions of stream %s", name)
		}
		asked := r.QueryParam("partition")
		for _, p := range status.Partitions {
			if views.PartitionName(p.TopicPartition) == asked && p.Halt != nil && len(p.Halt.Choices) > 0 {
				return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.ResetPage(f, status, p) })
			}
		}
		return service.Errorf(service.Conflict, "partition %s of stream %s doesn't wait for a reset; someone may have made one already", usertext.Quote(asked), name)
	}}
}

func (u *UI) reset(ctx context.Context, r request) error {
	order := streams.Order{Stream: r.Param("name"), Reason: r.FormValue("reason")}
	var resets []kafka.Reset
	err := eachTicked(r, "halt", func(partition kafka.TopicPartition, key string) {
		resets = append(resets, kafka.Reset{TopicPartition: partition, HaltKey: key, To: kafka.ResetTo(r.text("to"))})
	})
	if err == nil {
		err = u.Streams.Reset(ctx, r.actor, order, resets)
	}
	return u.submitted(ctx, r, err, u.resetChoice(order.Stream), views.Done(views.StreamURL(order.Stream, ""), views.PartitionsReset))
}
