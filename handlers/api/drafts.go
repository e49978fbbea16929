package api

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Draft is the text of a spec that has not been saved.
type Draft struct {
	Spec      string         `json:"spec,omitempty" doc:"The spec that it is an edit of, if any"`
	Base      int            `json:"base,omitempty" doc:"The revision that it follows, which is the If-Match for saving it"`
	Text      string         `json:"text"`
	Findings  kafka.Findings `json:"findings,omitempty" doc:"Warnings about a CSV file's lines"`
	Conflicts int            `json:"conflicts,omitempty" doc:"How many places of a merge have both versions between markers, which can't be saved"`
}

// CheckedText is all that can be said of a text without a cluster.
type CheckedText struct {
	Valid    bool           `json:"valid" doc:"Whether no finding is an error"`
	Findings kafka.Findings `json:"findings"`
}

// Template is a text that a new spec can start from.
type Template struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Text  string `json:"text"`
}

func draftOf(edited specs.Edited) *answer[Draft] {
	return &answer[Draft]{Draft{Spec: edited.Base.Spec, Base: edited.Base.Number, Text: edited.Text}}
}

func (a *API) registerDrafts() {
	route(a, reading("list-templates", "/templates"), a.listTemplates)
	route(a, a.withSpecText(posting("check-text", "/drafts/check")), a.checkText)
	route(a, posting("convert-csv", "/drafts/csv"), a.convertCSV)
	route(a, a.withSpecText(posting("map-clusters", "/drafts/map-clusters")), a.mapClusters)
	route(a, a.withSpecText(posting("merge-text", "/drafts/merge")), a.mergeText)
	route(a, posting("draft-stream", "/drafts/stream"), a.draftStream)
	route(a, reading("draft-stream-deletion", "/streams/{name}/deletion"), a.draftStreamDeletion)
	route(a, reading("draft-way-back", "/streams/{name}/way-back"), a.draftWayBack)
}

type templatesInput struct {
	Prefix string `query:"prefix" doc:"What the names in the texts start with"`
}

func (a *API) listTemplates(_ context.Context, actor service.Actor, in *templatesInput) (*answer[List[Template]], error) {
	var failed error
	list := listOf(specs.TemplatesFor(actor), "", func(t specs.Template) Template {
		text, err := specs.FromTemplate(t.ID, in.Prefix)
		failed = cmp.Or(failed, err)
		return Template{t.ID, t.Title, text}
	})
	return list, failed
}

// SpecText is a text in a body. It is exported so that huma reads it where it is embedded.
type SpecText struct {
	Text string `json:"text" doc:"The YAML"`
}

func (t SpecText) decoded() (string, error) {
	return usertext.DecodeString(t.Text), mustBeWithinLimit(len(t.Text))
}

type checkTextInput struct {
	Body struct {
		SpecText
		Spec     string   `json:"spec,omitempty" doc:"An existing spec, whose scope the text must fit"`
		Prefix   string   `json:"prefix,omitempty" doc:"With clusters and without spec, the scope that a new spec would be saved with"`
		Clusters []string `json:"clusters,omitempty"`
	}
}

func (a *API) checkText(ctx context.Context, actor service.Actor, in *checkTextInput) (*answer[CheckedText], error) {
	text, err := in.Body.decoded()
	var latest store.Revision
	scope := askedScope(in.Body.Clusters, in.Body.Prefix)
	if scope != nil && in.Body.Spec != "" {
		return nil, service.BadField("spec", "send an existing spec or the scope of a new one, not both")
	}
	if err == nil && in.Body.Spec != "" {
		latest, err = a.Specs.Revision(ctx, actor, in.Body.Spec, store.Latest)
	}
	if err != nil {
		return nil, err
	}
	findings, err := a.Specs.Check(ctx, actor, specs.Draft{Name: latest.Spec, Base: latest.Number, Text: text, Scope: scope})
	return &answer[CheckedText]{CheckedText{Valid: !findings.HasError(), Findings: orEmpty(findings)}}, err
}

type fileInput struct {
	body io.Reader
}

// Resolve keeps the body unread, as for a spec.
func (in *fileInput) Resolve(ctx huma.Context) []error {
	in.body = specBodyOf(ctx, spec.MaxBytes)
	return nil
}

func (a *API) convertCSV(ctx context.Context, actor service.Actor, in *fileInput) (*answer[Draft], error) {
	file, err := readSpecBody(in.body)
	if err != nil {
		return nil, err
	}
	text, findings, err := a.Specs.ConvertCSV(ctx, actor, file)
	if mistakes := findings.Of(kafka.Error); len(mistakes) > 0 {
		return nil, &service.Error{Kind: service.Invalid, Message: mistakes[0].String(), Findings: findings}
	}
	return &answer[Draft]{Draft{Text: text, Findings: findings}}, err
}

type mapClustersInput struct {
	Body struct {
		SpecText
		Names map[string]string `json:"names" doc:"For each name in the text, the cluster of this console that replaces it"`
	}
}

func (a *API) mapClusters(ctx context.Context, actor service.Actor, in *mapClustersInput) (*answer[Draft], error) {
	text, err := in.Body.decoded()
	if err == nil {
		text, err = a.Specs.MapClusters(ctx, actor, text, in.Body.Names)
	}
	return &answer[Draft]{Draft{Text: text}}, err
}

type mergeTextInput struct {
	Body struct {
		SpecText
		Spec string `json:"spec"`
		Base int    `json:"base" minimum:"1" doc:"The revision that the text started from"`
	}
}

func (a *API) mergeText(ctx context.Context, actor service.Actor, in *mergeTextInput) (*answer[Draft], error) {
	text, err := in.Body.decoded()
	if err != nil {
		return nil, err
	}
	merge, err := a.Specs.Merge(ctx, actor, specs.Draft{Name: in.Body.Spec, Base: in.Body.Base, Text: text})
	return &answer[Draft]{Draft{Spec: merge.Latest.Spec, Base: merge.Latest.Number, Text: merge.Text, Conflicts: merge.Conflicts}}, err
}

type draftStreamInput struct {
	Body struct {
		Spec              string             `json:"spec,omitempty" doc:"The spec to add it to; a new one by default"`
		Name              string             `json:"name"`
		Source            string             `json:"source"`
		Destination       string             `json:"destination"`
		Topics            []string           `json:"topics,omitempty" doc:"Either these or a pattern"`
		Pattern           string             `json:"pattern,omitempty"`
		Prefix            string             `json:"prefix,omitempty" doc:"What the copies' names start with"`
		Rename            string             `json:"rename,omitempty" doc:"The name of a single topic's copy"`
		Partitioning      kafka.Partitioning `json:"partitioning,omitempty" enum:"identity,key" default:"identity"`
		Start             kafka.Start        `json:"start,omitempty" default:"earliest" doc:"Where a partition starts, as in a spec"`
		Groups            []string           `json:"groups,omitempty" doc:"The consumer groups whose offsets are carried over"`
		MaxBytesPerSecond int64              `json:"max_bytes_per_second,omitempty" minimum:"0"`
	}
}

func (a *API) draftStream(ctx context.Context, actor service.Actor, in *draftStreamInput) (*answer[Draft], error) {
	body, set := in.Body, func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	edited, err := a.Specs.WithStream(ctx, actor, body.Spec, body.Destination, spec.Stream{
		Name: body.Name, Source: body.Source, Topics: set(body.Topics), Pattern: body.Pattern, Prefix: body.Prefix, Rename: body.Rename,
		Partitioning: body.Partitioning, Start: body.Start, Groups: set(body.Groups), MaxBytesPerSecond: body.MaxBytesPerSecond,
	})
	if err == nil {
		err = a.Streams.RefuseTakenName(ctx, actor, body.Name)
	}
	return draftOf(edited), err
}

func (a *API) draftStreamDeletion(ctx context.Context, actor service.Actor, in *NamePath) (*answer[Draft], error) {
	status, err := a.Streams.Get(ctx, actor, in.Name)
	if err != nil {
		return nil, err
	}
	edited, err := a.Specs.WithStreamDisabled(ctx, actor, status.Spec, status.Stream)
	return draftOf(edited), err
}

func (a *API) draftWayBack(ctx context.Context, actor service.Actor, in *NamePath) (*answer[Draft], error) {
	streams, err := a.Streams.WayBack(ctx, actor, in.Name)
	if err != nil {
		return nil, err
	}
	edited, err := a.Specs.WithWayBack(ctx, actor, streams)
	return draftOf(edited), err
}
