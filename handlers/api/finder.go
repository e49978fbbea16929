package api

import (
	"context"
	"slices"
	"strconv"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/finder"
	"kastellan/kafka"
)

// Finds is a page of each kind of result.
type Finds struct {
	List[kafka.Found]
	Counts   []FoundCount   `json:"counts"`
	Complete bool           `json:"complete" doc:"False if a cluster's list was missing, stale or partial; searched says which"`
	Searched []SearchedList `json:"searched"`
}

// FoundCount is the number of results of a kind. With More, counting stopped there.
type FoundCount struct {
	Kind  kafka.FoundKind `json:"kind"`
	Total int             `json:"total"`
	More  bool            `json:"more,omitempty" doc:"Counting stopped there"`
}

// SearchedList is a cluster's list of one kind. Without ReadAt, there was none.
type SearchedList struct {
	Cluster string          `json:"cluster"`
	Kind    kafka.FoundKind `json:"kind"`
	ReadAt  time.Time       `json:"read_at,omitzero" doc:"Missing if there was no list"`
	Problem string          `json:"problem,omitempty"`
	Gaps    []string        `json:"gaps,omitempty"`
}

type findInput struct {
	Text   string `query:"q" required:"true" doc:"What to find"`
	Kind   string `query:"kind" doc:"Only this kind of object"`
	Cursor int    `query:"cursor" minimum:"0" maximum:"100000000"`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000" doc:"For each kind"`
}

func (a *API) registerFinder() {
	route(a, reading("search", "/search"), a.find)
}

func (a *API) find(ctx context.Context, actor service.Actor, in *findInput) (*answer[Finds], error) {
	finds, err := a.Finder.Find(ctx, actor, finder.Query{Text: in.Text, Kind: kafka.FoundKind(in.Kind), Offset: in.Cursor, Limit: in.Limit})
	body := Finds{Counts: []FoundCount{}, Complete: finds.Whole(), Searched: []SearchedList{}}
	var exact, others []kafka.Found
	for _, list := range finds.Lists {
		body.Counts = append(body.Counts, FoundCount{list.Kind, list.Total, list.More})
		for _, found := range list.Items {
			if found.Exact {
				exact = append(exact, found)
			} else {
				others = append(others, found)
			}
		}
		if len(list.Items) > 0 && list.Total > in.Cursor+in.Limit {
			body.Next = strconv.Itoa(in.Cursor + in.Limit)
		}
	}
	body.Items = orEmpty(slices.Concat(exact, others))
	for _, s := range finds.Searched {
		body.Searched = append(body.Searched, SearchedList{s.Cluster, s.Kind, s.ReadAt, s.Problem, s.Gaps})
	}
	return &answer[Finds]{body}, err
}
