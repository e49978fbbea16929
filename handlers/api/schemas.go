package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// ListedSubject is a subject with its latest version, whose fields are left out if it couldn't be read.
type ListedSubject struct {
	Name    string           `json:"name"`
	Version int              `json:"version,omitempty"`
	ID      int              `json:"id,omitempty"`
	Type    kafka.SchemaType `json:"type,omitempty"`
	Specs   []string         `json:"specs"`
}

// SubjectList is a page of the snapshot that was read at ReadAt. Stale says why there is no newer one.
type SubjectList struct {
	List[ListedSubject]
	ReadAt time.Time `json:"read_at"`
	Stale  string    `json:"stale,omitempty" doc:"Why the list isn't newer than read_at"`
}

// SchemaText is a schema as it is registered.
type SchemaText struct {
	ID         int                     `json:"id"`
	Type       kafka.SchemaType        `json:"type"`
	Schema     string                  `json:"schema"`
	References []kafka.SchemaReference `json:"references"`
}

// Subject is one version of a subject. What couldn't be read is null.
type Subject struct {
	Name     string `json:"name"`
	Version  int    `json:"version"`
	Versions []int  `json:"versions"`
	SchemaText
	Compatibility *kafka.SubjectCompatibility `json:"compatibility" doc:"Null if it can't be read"`
	ReferencedBy  *[]kafka.SubjectVersion     `json:"referenced_by" doc:"Null if that can't be read"`
	MoreReferrers bool                        `json:"more_referrers,omitempty"`
	Specs         []string                    `json:"specs"`
}

// SchemaWithID is what an id stands for.
type SchemaWithID struct {
	SchemaText
	Subjects []kafka.SubjectVersion `json:"subjects"`
}

func (a *API) registerSchemas() {
	route(a, reading("list-subjects", "/clusters/{name}/subjects"), a.listSubjects)
	route(a, reading("get-subject", "/clusters/{name}/subject"), a.getSubject)
	route(a, reading("diff-subject", "/clusters/{name}/subject/diff"), a.diffSubject)
	route(a, reading("get-schema", "/clusters/{name}/schemas/{id}"), a.getSchema)
}

type subjectsInput struct {
	Name   string `path:"name"`
	Q      string `query:"q"`
	Cursor string `query:"cursor"`
	Limit  int    `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
}

func (a *API) listSubjects(ctx context.Context, actor service.Actor, in *subjectsInput) (*answer[SubjectList], error) {
	list, err := a.Schemas.List(ctx, actor, in.Name)
	wanted, next := strings.ToLower(in.Q), ""
	found := slices.DeleteFunc(list.All, func(s kafka.ListedSubject) bool {
		return s.Name <= in.Cursor || !strings.Contains(strings.ToLower(s.Name), wanted)
	})
	if len(found) > in.Limit {
		found, next = found[:in.Limit], found[in.Limit-1].Name
	}
	page := listOf(found, next, func(s kafka.ListedSubject) ListedSubject {
		return ListedSubject{s.Name, s.Version, s.ID, s.Type, orEmpty(list.Owners[s.Name])}
	})
	return &answer[SubjectList]{SubjectList{page.Body, list.ReadAt.UTC(), list.Problem}}, err
}

func schemaTextOf(id int, schema kafka.Schema) SchemaText {
	return SchemaText{id, schema.Type, schema.Text, orEmpty(schema.References)}
}

// subjectInput has the subject as a parameter, since its name can hold slashes and dots.
type subjectInput struct {
	Name    string `path:"name"`
	Subject string `query:"name" required:"true" doc:"The subject"`
	Version int    `query:"version" minimum:"0" doc:"The latest by default"`
}

func (a *API) getSubject(ctx context.Context, actor service.Actor, in *subjectInput) (*answer[Subject], error) {
	s, err := a.Schemas.Subject(ctx, actor, in.Name, in.Subject, in.Version)
	versions := each(s.Versions, func(v kafka.ListedVersion) int { return v.Version })
	slices.Reverse(versions)
	return &answer[Subject]{Subject{
		Name: s.Subject, Version: s.Version, Versions: versions, SchemaText: schemaTextOf(s.ID, s.Schema), Specs: orEmpty(s.Owners),
		Compatibility: nullable(s.Compatibility),
		ReferencedBy:  orNull(orEmpty(s.ReferencedBy.Value), s.ReferencedBy.Known), MoreReferrers: s.MoreReferrers,
	}}, err
}

type diffSubjectInput struct {
	Name    string `path:"name"`
	Subject string `query:"name" required:"true" doc:"The subject"`
	From    int    `query:"from" minimum:"0" doc:"The earlier version; by default the one before to"`
	To      int    `query:"to" minimum:"0" doc:"The later version; the latest by default"`
}

func (a *API) diffSubject(ctx context.Context, actor service.Actor, in *diffSubjectInput) (*answer[TextDiff], error) {
	c, err := a.Schemas.Compare(ctx, actor, in.Name, in.Subject, in.From, in.To)
	return &answer[TextDiff]{textDiffOf("version", c.From.Version, c.To.Version, plan.Readable(c.From.Schema)+"\n", plan.Readable(c.To.Schema)+"\n")}, err
}

type schemaInput struct {
	Name string `path:"name"`
	ID   int    `path:"id"`
}

func (a *API) getSchema(ctx context.Context, actor service.Actor, in *schemaInput) (*answer[SchemaWithID], error) {
	s, err := a.Schemas.ByID(ctx, actor, in.Name, in.ID)
	return &answer[SchemaWithID]{SchemaWithID{schemaTextOf(s.ID, s.Schema), orEmpty(s.Uses)}}, err
}
