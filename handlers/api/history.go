package api

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/history"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/kafka/timeline"
)

func (a *API) registerHistory() {
	route(a, reading("get-history", "/clusters/{name}/history"), a.getHistory)
	route(a, reading("plan-revert", "/changes/{id}/revert"), a.planRevert)
	route(a, creating("revert", "/changes/{id}/revert"), a.revert)
}

type historyInput struct {
	Cluster string `path:"name"`
	Kind    string `query:"kind" default:"topic" doc:"topic (the default), principal, stream, group or schema"`
	Name    string `query:"name" doc:"The object's name"`
	Cursor  string `query:"cursor"`
	Limit   int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// History is a page of a timeline, with who owns the object now.
type History struct {
	List[timeline.Entry]
	Owners       []string `json:"owners"`
	HiddenOwners int      `json:"hidden_owners,omitempty"`
	Incomplete   bool     `json:"incomplete,omitempty" doc:"Whether entries may be missing"`
}

func (a *API) getHistory(ctx context.Context, actor service.Actor, in *historyInput) (*answer[History], error) {
	page, err := a.History.Timeline(ctx, actor, history.Query{
		Cluster: in.Cluster, Object: timeline.Object{Kind: plan.Kind(in.Kind), Name: in.Name}, Cursor: in.Cursor, Limit: in.Limit,
	})
	return &answer[History]{History{
		List:   List[timeline.Entry]{Items: orEmpty(page.Entries), Next: page.Next},
		Owners: orEmpty(page.Owners), HiddenOwners: page.HiddenOwners, Incomplete: page.Incomplete,
	}}, err
}

// RevertTies are in a change that reverts another, or that has been proposed to be reverted.
type RevertTies struct {
	Reverts     int64        `json:"reverts,omitempty" doc:"The change that this one reverts"`
	RevertNotes []RevertNote `json:"revert_notes,omitempty"`
	RevertedBy  []int64      `json:"reverted_by,omitempty" doc:"The changes that were proposed to revert it"`
}

// RevertNote says what can't come back, is in conflict, isn't undone, or is no part of the revert.
type RevertNote struct {
	Sort    revert.Sort `json:"sort"`
	Message string      `json:"message"`
	Key     string      `json:"key,omitempty" doc:"What overwrite calls a conflict"`
}

func revertNotesOf(notes revert.Notes) []RevertNote {
	return each(notes, func(n revert.Note) RevertNote { return RevertNote{n.Sort, n.Message, n.Key} })
}

func (a *API) revertTies(ctx context.Context, actor service.Actor, change changes.Detail) (RevertTies, error) {
	links, err := a.History.Links(ctx, actor, change)
	ties := RevertTies{Reverts: links.Reverts, RevertNotes: revertNotesOf(links.Notes)}
	for _, by := range links.RevertedBy {
		ties.RevertedBy = append(ties.RevertedBy, by.ID)
	}
	return ties, err
}

// PlannedRevert is the inverse of a change. Text is the spec with it.
type PlannedRevert struct {
	Cluster     string         `json:"cluster"`
	Spec        string         `json:"spec"`
	Text        string         `json:"text"`
	Steps       []Step         `json:"steps"`
	Findings    kafka.Findings `json:"findings"`
	Notes       []RevertNote   `json:"notes"`
	Fingerprint string         `json:"fingerprint"`
}

type planRevertInput struct {
	ID         int64    `path:"id"`
	KeepTopics bool     `query:"keep_topics" doc:"Don't delete the topics that the change created"`
	Overwrite  []string `query:"overwrite,explode" doc:"The key of each conflict to overwrite"`
}

func (a *API) planRevert(ctx context.Context, actor service.Actor, in *planRevertInput) (*answer[PlannedRevert], error) {
	change, err := a.Changes.Get(ctx, actor, in.ID)
	if err != nil {
		return nil, err
	}
	planned, err := a.History.PlanRevert(ctx, actor, change, revert.Choices{KeepTopics: in.KeepTopics, Overwrite: in.Overwrite})
	if err != nil {
		return nil, err
	}
	return &answer[PlannedRevert]{PlannedRevert{
		Cluster: planned.Cluster, Spec: planned.Latest.Spec, Text: planned.Text, Steps: stepsOf(planned.Plan), Findings: orEmpty(planned.Plan.Findings),
		Notes: revertNotesOf(planned.Notes), Fingerprint: planned.Fingerprint,
	}}, nil
}

type revertInput struct {
	ID   int64 `path:"id"`
	Body struct {
		Reason      string   `json:"reason"`
		KeepTopics  bool     `json:"keep_topics,omitempty" doc:"Don't delete the topics that the change created"`
		Overwrite   []string `json:"overwrite,omitempty" doc:"The key of each conflict to overwrite"`
		WithExtras  bool     `json:"with_extras,omitempty" doc:"Accept steps that are no part of the revert"`
		Fingerprint string   `json:"fingerprint,omitempty" doc:"That of the plan that you saw"`
	}
}

func (a *API) revert(ctx context.Context, actor service.Actor, in *revertInput) (*answer[Change], error) {
	id, err := a.History.Revert(ctx, actor, in.ID, history.Proposal{
		Choices: revert.Choices{KeepTopics: in.Body.KeepTopics, Overwrite: in.Body.Overwrite}, Reason: in.Body.Reason, WithExtras: in.Body.WithExtras, Saw: in.Body.Fingerprint,
	})
	return a.changeAfter(ctx, actor, id, err)
}
