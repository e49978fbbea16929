package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/streams"
	"kastellan/kafka"
)

// StreamSummary is a stream's definition, and how it does. The lags are null while they aren't known.
type StreamSummary struct {
	kafka.Stream
	State            kafka.StreamState `json:"state"`
	Problem          string            `json:"problem,omitempty" doc:"Why it waits or is halted"`
	CutOver          *kafka.CutOver    `json:"cut_over,omitempty" doc:"Only during and after a cut-over"`
	Lag              *int64            `json:"lag" doc:"The sum over its partitions, or null while that isn't known"`
	LagSeconds       *float64          `json:"lag_seconds" doc:"How long the oldest record has waited"`
	RecordsPerSecond float64           `json:"records_per_second" doc:"Over the last 2 seconds"`
	BytesPerSecond   float64           `json:"bytes_per_second"`
	Pending          []string          `json:"pending" doc:"The workers that haven't acknowledged its latest order or definition. Unless it is empty, a paused or stopped stream may still be copied"`
}

// Stream is a stream with its partitions, and with what is wrong.
type Stream struct {
	StreamSummary
	Spec       string            `json:"spec,omitempty" doc:"The spec that owns it, if you may read that"`
	Change     int64             `json:"change" doc:"The change that last wrote it"`
	Partitions []StreamPartition `json:"partitions"`
	Findings   kafka.Findings    `json:"findings" doc:"An error keeps its subject, a source topic, or that topic's new partitions from being copied"`
	Errors     []StreamError     `json:"errors" doc:"The last 100, newest first"`
}

// StreamPartition is a partition of the source. An offset that isn't known is null.
type StreamPartition struct {
	kafka.TopicPartition
	State      kafka.PartitionState `json:"state" doc:"copying, waiting, paused, halted or stopped"`
	Problem    string               `json:"problem,omitempty"`
	Worker     string               `json:"worker,omitempty"`
	Halt       *StreamHalt          `json:"halt,omitempty"`
	Position   *int64               `json:"position" doc:"The next offset to copy"`
	Checkpoint *int64               `json:"checkpoint"`
	End        *int64               `json:"end"`
	Lag        *int64               `json:"lag"`
	LagSeconds *float64             `json:"lag_seconds"`
}

// StreamHalt is why a partition is halted. With no choices, it is tried again by itself.
type StreamHalt struct {
	Cause   kafka.HaltCause `json:"cause"`
	Key     string          `json:"key" doc:"What a reset calls this halt"`
	Choices []kafka.ResetTo `json:"choices" doc:"Where a reset can go. With none, it is tried again by itself"`
}

// StreamError is a recent error, of the whole stream, a topic or a partition.
type StreamError struct {
	At        time.Time `json:"time"`
	Topic     string    `json:"topic,omitempty"`
	Partition *int32    `json:"partition,omitempty"`
	Message   string    `json:"message"`
}

func streamSummaryOf(s kafka.StreamSummary) StreamSummary {
	return StreamSummary{
		Stream: s.Stream, State: s.State, Problem: s.Problem, CutOver: s.CutOver, Lag: orNull(s.Now.Lag, s.LagKnown), LagSeconds: orNull(s.Now.Delay.Seconds(), s.LagKnown),
		RecordsPerSecond: s.Now.RecordsPerSecond, BytesPerSecond: s.Now.BytesPerSecond, Pending: orEmpty(s.Pending),
	}
}

func streamOf(s kafka.StreamStatus) Stream {
	stream := Stream{
		StreamSummary: streamSummaryOf(s.StreamSummary), Spec: s.Spec, Change: s.ChangeID, Partitions: make([]StreamPartition, len(s.Partitions)),
		Findings: orEmpty(s.Findings), Errors: make([]StreamError, len(s.Incidents)),
	}
	offset := func(offset int64) *int64 { return orNull(offset, offset != kafka.NoOffset) }
	for i, p := range s.Partitions {
		stream.Partitions[i] = StreamPartition{
			TopicPartition: p.TopicPartition, State: p.State, Problem: p.Problem, Worker: p.Worker, Position: offset(p.Position), Checkpoint: offset(p.Checkpoint), End: offset(p.End),
			Lag: orNull(p.Lag(), p.LagKnown()), LagSeconds: orNull(p.Delay(s.Now.At).Seconds(), p.LagKnown()),
		}
		if p.Halt != nil {
			stream.Partitions[i].Halt = &StreamHalt{Cause: p.Halt.Cause, Key: p.Halt.Key, Choices: orEmpty(p.Halt.Choices)}
		}
	}
	for i, incident := range s.Incidents {
		stream.Errors[i] = StreamError{
			At: incident.At.UTC(), Topic: incident.Topic, Message: incident.Message,
			Partition: orNull(incident.Partition, incident.Topic != "" && incident.Partition != kafka.NoPartition),
		}
	}
	return stream
}

func (a *API) registerStreams() {
	route(a, reading("list-streams", "/streams"), a.listStreams)
	route(a, reading("get-stream", "/streams/{name}"), a.getStream)
	route(a, reading("get-stream-history", "/streams/{name}/history"), a.getStreamHistory)
	route(a, posting("pause-stream", "/streams/{name}/pause"), a.withOrder(a.Streams.Pause))
	route(a, posting("resume-stream", "/streams/{name}/resume"), a.withOrder(a.Streams.Resume))
	route(a, posting("stop-stream", "/streams/{name}/stop"), a.withOrder(a.Streams.Stop))
	route(a, posting("reset-stream", "/streams/{name}/reset"), a.resetStream)
}

func (a *API) listStreams(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[StreamSummary]], error) {
	summaries, err := a.Streams.List(ctx, actor)
	return listOf(summaries, "", streamSummaryOf), err
}

// StreamPath names a stream.
type StreamPath struct {
	Name string `path:"name"`
}

func (a *API) getStream(ctx context.Context, actor service.Actor, in *StreamPath) (*answer[Stream], error) {
	status, err := a.Streams.Get(ctx, actor, in.Name)
	return &answer[Stream]{streamOf(status)}, err
}

type orderInput struct {
	StreamPath
	Body *struct {
		Partitions []kafka.TopicPartition `json:"partitions,omitempty" minItems:"1" doc:"The whole stream by default. An empty list is refused, or a script that found no partitions would act on them all"`
		Reason     string                 `json:"reason,omitempty"`
	}
}

func (a *API) withOrder(act func(context.Context, service.Actor, streams.Order) error) func(context.Context, service.Actor, *orderInput) (*answer[Stream], error) {
	return func(ctx context.Context, actor service.Actor, in *orderInput) (*answer[Stream], error) {
		order := streams.Order{Stream: in.Name}
		if in.Body != nil {
			order.Partitions, order.Reason = in.Body.Partitions, in.Body.Reason
		}
		if err := act(ctx, actor, order); err != nil {
			return nil, err
		}
		return a.getStream(ctx, actor, &in.StreamPath)
	}
}

// StreamReset answers the halt of a partition: the one with HaltKey, or else the one that it has now.
type StreamReset struct {
	kafka.TopicPartition
	HaltKey string        `json:"halt_key,omitempty" doc:"With it, another halt than the one that you read gets 409"`
	To      kafka.ResetTo `json:"to" doc:"One of the halt's choices"`
}

type resetInput struct {
	StreamPath
	Body struct {
		Partitions []StreamReset `json:"partitions"`
		Reason     string        `json:"reason,omitempty"`
	}
}

func (a *API) resetStream(ctx context.Context, actor service.Actor, in *resetInput) (*answer[Stream], error) {
	resets := make([]kafka.Reset, len(in.Body.Partitions))
	for i, reset := range in.Body.Partitions {
		resets[i] = kafka.Reset(reset)
	}
	if err := a.Streams.Reset(ctx, actor, streams.Order{Stream: in.Name, Reason: in.Body.Reason}, resets); err != nil {
		return nil, err
	}
	return a.getStream(ctx, actor, &in.StreamPath)
}
