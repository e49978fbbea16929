package api

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/aymanbagabas/go-udiff"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/store"
)

// TextDiff compares two revisions of a spec, or two versions of a subject.
type TextDiff struct {
	From int    `json:"from"`
	To   int    `json:"to"`
	Diff string `json:"diff" doc:"In the unified format. Empty if the texts are equal"`
}

// Scope says who reads and saves a spec, and where it may be applied.
type Scope struct {
	Clusters []string `json:"clusters" doc:"Empty for all on which you may edit the prefix"`
	Prefix   string   `json:"prefix" doc:"What all its names start with. Empty for any"`
}

func (a *API) registerRevisions() {
	const spec = "/specs/{name}"
	route(a, reading("list-revisions", spec+"/revisions"), a.listRevisions)
	route(a, reading("diff-revisions", spec+"/diff"), a.diffRevisions)
	route(a, posting("restore-revision", spec+"/restore"), a.restore)
	route(a, posting("rename-spec", spec+"/rename"), a.renameSpec)
	route(a, putting("set-scope", spec+"/scope"), a.setScope)
	route(a, posting("archive-spec", spec+"/archive"), a.setArchived(true))
	route(a, posting("unarchive-spec", spec+"/unarchive"), a.setArchived(false))
}

// specAfter answers with the latest revision, unless what was done to the spec failed.
func (a *API) specAfter(ctx context.Context, actor service.Actor, name string, err error) (*specAnswer, error) {
	if err != nil {
		return nil, err
	}
	latest, err := a.Specs.Revision(ctx, actor, name, store.Latest)
	return answerSpec(latest, ""), err
}

type listRevisionsInput struct {
	NamePath
	Cursor int `query:"cursor" minimum:"0"`
	Limit  int `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (a *API) listRevisions(ctx context.Context, actor service.Actor, in *listRevisionsInput) (*answer[List[Spec]], error) {
	found, err := a.Specs.History(ctx, actor, in.Name, in.Cursor, in.Limit+1)
	if len(found) > in.Limit {
		return listOf(found[:in.Limit], strconv.Itoa(found[in.Limit-1].Number), specOf), err
	}
	return listOf(found, "", specOf), err
}

type diffRevisionsInput struct {
	NamePath
	From int `query:"from" required:"true" minimum:"1" doc:"The earlier revision"`
	To   int `query:"to" minimum:"0" doc:"The later one; the latest by default"`
}

func (a *API) diffRevisions(ctx context.Context, actor service.Actor, in *diffRevisionsInput) (*answer[TextDiff], error) {
	from, before, fromErr := a.Specs.Get(ctx, actor, in.Name, in.From)
	to, after, toErr := a.Specs.Get(ctx, actor, in.Name, in.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	return &answer[TextDiff]{textDiffOf("revision", from.Number, to.Number, before, after)}, nil
}

func textDiffOf(what string, from, to int, before, after string) TextDiff {
	return TextDiff{From: from, To: to, Diff: udiff.Unified(fmt.Sprint(what, " ", from), fmt.Sprint(what, " ", to), before, after)}
}

type restoreInput struct {
	NamePath
	Body struct {
		Revision int `json:"revision" minimum:"1" doc:"The one whose text is saved again"`
		Base     int `json:"base,omitempty" minimum:"0" doc:"The latest revision that you saw. If there is a newer one, the answer is 412"`
	}
}

func (a *API) restore(ctx context.Context, actor service.Actor, in *restoreInput) (*specAnswer, error) {
	revision, err := a.Specs.Restore(ctx, actor, in.Name, in.Body.Revision, cmp.Or(in.Body.Base, specs.AnyBase))
	return answerSpec(revision, ""), err
}

type renameSpecInput struct {
	NamePath
	Body struct {
		Name string `json:"name" doc:"The new name"`
	}
}

func (a *API) renameSpec(ctx context.Context, actor service.Actor, in *renameSpecInput) (*specAnswer, error) {
	return a.specAfter(ctx, actor, in.Body.Name, a.Specs.Rename(ctx, actor, in.Name, in.Body.Name))
}

type setScopeInput struct {
	NamePath
	Body Scope
}

func (a *API) setScope(ctx context.Context, actor service.Actor, in *setScopeInput) (*specAnswer, error) {
	return a.specAfter(ctx, actor, in.Name, a.Specs.SetScope(ctx, actor, in.Name, specs.Scope{Clusters: in.Body.Clusters, Prefix: in.Body.Prefix}))
}

func (a *API) setArchived(archived bool) func(context.Context, service.Actor, *NamePath) (*specAnswer, error) {
	return func(ctx context.Context, actor service.Actor, in *NamePath) (*specAnswer, error) {
		return a.specAfter(ctx, actor, in.Name, a.Specs.SetArchived(ctx, actor, in.Name, archived))
	}
}
