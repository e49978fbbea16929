package api

import (
	"cmp"
	"context"

	"github.com/aymanbagabas/go-udiff"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// SpecItems are what can be moved out of a spec's latest revision.
type SpecItems struct {
	List[SpecItem]
	Revision int `json:"revision" doc:"The revision that the keys hold for"`
}

// SpecItem is a topic, an ACL entry, a stream, a quota or a subject of a spec.
type SpecItem struct {
	Key        string    `json:"key" doc:"What a move calls it"`
	Kind       plan.Kind `json:"kind"`
	Name       string    `json:"name" doc:"For an ACL entry, its resource"`
	Principals []string  `json:"principals,omitempty" doc:"Those of an ACL entry"`
	Line       int       `json:"line"`
}

// SpecMove asks for items to go to another spec.
type SpecMove struct {
	Target     string   `json:"target" doc:"The spec that gets them"`
	Items      []string `json:"items" doc:"Their keys"`
	Base       int      `json:"base" minimum:"1" doc:"The revision that the keys are of, which must be the latest"`
	TargetBase int      `json:"target_base,omitempty" minimum:"0" doc:"The target's revision that you saw; any by default"`
	Message    string   `json:"message,omitempty"`
}

// MovedTexts are the two texts that a move would save.
type MovedTexts struct {
	Source MovedText `json:"source"`
	Target MovedText `json:"target"`
}

// MovedText is one of them.
type MovedText struct {
	Spec string `json:"spec"`
	Base int    `json:"base" doc:"The revision that it follows"`
	Text string `json:"text"`
	Diff string `json:"diff" doc:"In the unified format"`
}

// MovedSpecs are the latest revisions after a move.
type MovedSpecs struct {
	Source Spec `json:"source"`
	Target Spec `json:"target"`
}

func specItemOf(item spec.Item) SpecItem {
	shown := SpecItem{Key: item.Key, Kind: plan.KindTopic, Name: item.Topic, Line: item.Line}
	switch {
	case item.ACL != nil:
		shown.Kind, shown.Name, shown.Principals = plan.KindACL, item.ACL.Resource.String(), item.ACL.Principals
	case item.Stream != nil:
		shown.Kind, shown.Name = plan.KindStream, item.Stream.Name
	case item.Quota != nil:
		shown.Kind, shown.Name = plan.KindQuota, item.Quota.String()
	case item.Subject != "":
		shown.Kind, shown.Name = plan.KindSchema, item.Subject
	}
	return shown
}

type specMoveInput struct {
	NamePath
	Body SpecMove
}

func (in *specMoveInput) move() specs.Move {
	body := in.Body
	return specs.Move{Source: in.Name, Target: body.Target, Keys: body.Items, SourceBase: body.Base, TargetBase: body.TargetBase, Message: body.Message}
}

func (a *API) registerSpecMoves() {
	route(a, reading("list-spec-items", "/specs/{name}/items"), a.listSpecItems)
	route(a, posting("preview-spec-move", "/specs/{name}/move/preview"), a.previewSpecMove)
	route(a, posting("move-spec-items", "/specs/{name}/move"), a.moveSpecItems)
}

func (a *API) listSpecItems(ctx context.Context, actor service.Actor, in *NamePath) (*answer[SpecItems], error) {
	revision, items, err := a.Specs.Items(ctx, actor, in.Name)
	return &answer[SpecItems]{SpecItems{listOf(items, "", specItemOf).Body, revision.Number}}, err
}

func (a *API) previewSpecMove(ctx context.Context, actor service.Actor, in *specMoveInput) (*answer[MovedTexts], error) {
	m, err := a.Specs.PreviewMove(ctx, actor, in.move())
	if err != nil {
		return nil, err
	}
	side := func(s specs.Side) MovedText {
		return MovedText{Spec: s.Latest.Spec, Base: s.Latest.Number, Text: s.After, Diff: udiff.Unified("before", "after", s.Before, s.After)}
	}
	return &answer[MovedTexts]{MovedTexts{side(m.Source), side(m.Target)}}, nil
}

func (a *API) moveSpecItems(ctx context.Context, actor service.Actor, in *specMoveInput) (*answer[MovedSpecs], error) {
	if err := a.Specs.Move(ctx, actor, in.move()); err != nil {
		return nil, err
	}
	source, sourceErr := a.Specs.Revision(ctx, actor, in.Name, store.Latest)
	target, targetErr := a.Specs.Revision(ctx, actor, in.Body.Target, store.Latest)
	return &answer[MovedSpecs]{MovedSpecs{specOf(source), specOf(target)}}, cmp.Or(sourceErr, targetErr)
}
