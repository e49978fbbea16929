package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
)

// Worker is a process that copies streams. Its figures add up the streams that the caller may see.
type Worker struct {
	ID               string            `json:"id" doc:"One run of a process"`
	Name             string            `json:"name" doc:"The console's own engine is (console)"`
	State            kafka.WorkerState `json:"state" doc:"online, silent or gone"`
	Version          string            `json:"version"`
	Token            string            `json:"token,omitempty" doc:"Its token's name, for admins"`
	Address          string            `json:"address,omitempty" doc:"Where its reports come from, for admins"`
	StartedAt        time.Time         `json:"started"`
	HeardAt          time.Time         `json:"last_heard"`
	Partitions       int               `json:"partitions" doc:"The sum over the streams that you may see"`
	RecordsPerSecond float64           `json:"records_per_second"`
	BytesPerSecond   float64           `json:"bytes_per_second"`
	Problems         []string          `json:"problems" doc:"What is wrong with the process, such as a name that another has too"`
	Streams          []WorkerStream    `json:"streams"`
}

// WorkerStream is a worker's part in a stream.
type WorkerStream struct {
	Name             string  `json:"name"`
	Running          bool    `json:"running" doc:"A running stream with no partitions stands by"`
	Partitions       int     `json:"partitions"`
	RecordsPerSecond float64 `json:"records_per_second"`
	BytesPerSecond   float64 `json:"bytes_per_second"`
	Problem          string  `json:"problem,omitempty"`
	Pending          bool    `json:"pending"`
	Deleted          bool    `json:"deleted,omitempty" doc:"It is deleted, but the worker may still run it"`
}

func workerOf(w kafka.WorkerStatus) Worker {
	sum := w.Sum()
	worker := Worker{
		ID: w.ID, Name: w.Name, State: w.State, Version: w.Version, Token: w.Token, Address: w.Address, StartedAt: w.StartedAt.UTC(), HeardAt: w.HeardAt.UTC(),
		Partitions: sum.Partitions, RecordsPerSecond: sum.RecordsPerSecond, BytesPerSecond: sum.BytesPerSecond,
		Problems: orEmpty(w.Problems), Streams: make([]WorkerStream, len(w.Shares)),
	}
	for i, s := range w.Shares {
		worker.Streams[i] = WorkerStream{
			Name: s.Stream, Running: s.Running, Partitions: s.Partitions, RecordsPerSecond: s.RecordsPerSecond, BytesPerSecond: s.BytesPerSecond,
			Problem: s.Problem, Pending: s.Pending, Deleted: s.Deleted,
		}
	}
	return worker
}

func (a *API) registerWorkers() {
	route(a, reading("list-workers", "/workers"), a.listWorkers)
	route(a, posting("forget-worker", "/workers/{id}/forget"), a.forgetWorker)
}

func (a *API) listWorkers(ctx context.Context, actor service.Actor, _ *struct{}) (*answer[List[Worker]], error) {
	workers, err := a.Streams.Workers(ctx, actor)
	return listOf(workers, "", workerOf), err
}

type workerPath struct {
	ID string `path:"id"`
}

func (a *API) forgetWorker(ctx context.Context, actor service.Actor, in *workerPath) (*answer[List[Worker]], error) {
	if err := a.Streams.ForgetWorker(ctx, actor, in.ID); err != nil {
		return nil, err
	}
	return a.listWorkers(ctx, actor, nil)
}
