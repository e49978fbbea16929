package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
)

// StreamHistory is what a stream's charts show.
type StreamHistory struct {
	From        time.Time      `json:"from"`
	To          time.Time      `json:"to"`
	StepSeconds float64        `json:"step_seconds" doc:"The time between two samples"`
	Samples     []StreamSample `json:"samples" doc:"Oldest first. There are none for times when the console didn't run"`
}

// StreamSample has the mean rates and the highest lags of one step.
type StreamSample struct {
	At               time.Time `json:"time" doc:"When the step ended"`
	RecordsPerSecond float64   `json:"records_per_second"`
	BytesPerSecond   float64   `json:"bytes_per_second"`
	Lag              int64     `json:"lag" doc:"The highest in the step. While it isn't known, the last that was"`
	LagSeconds       float64   `json:"lag_seconds"`
	Errors           int64     `json:"errors" doc:"How many there were in the step"`
}

type streamHistoryInput struct {
	StreamPath
	Minutes int `query:"minutes" default:"60" minimum:"1" maximum:"43200" doc:"How far back, up to 30 days"`
}

func (a *API) getStreamHistory(ctx context.Context, actor service.Actor, in *streamHistoryInput) (*answer[StreamHistory], error) {
	kept, err := a.Streams.History(ctx, actor, in.Name, time.Duration(in.Minutes)*time.Minute)
	return &answer[StreamHistory]{StreamHistory{From: kept.From.UTC(), To: kept.To.UTC(), StepSeconds: kept.Step.Seconds(), Samples: each(kept.Samples, streamSampleOf)}}, err
}

func streamSampleOf(s kafka.StreamSample) StreamSample {
	return StreamSample{At: s.At.UTC(), RecordsPerSecond: s.RecordsPerSecond, BytesPerSecond: s.BytesPerSecond, Lag: s.Lag, LagSeconds: s.Delay.Seconds(), Errors: s.Errors}
}
