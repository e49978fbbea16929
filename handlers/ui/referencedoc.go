package ui

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kastellan/views"
)

// apiDocument is as much of OpenAPI as the reference shows.
type apiDocument struct {
	Info       struct{ Description string }
	Tags       []struct{ Name, Description string }
	Paths      map[string]map[string]apiOperation
	Components struct {
		Schemas   map[string]*apiSchema
		Responses map[string]apiContent
	}
}

type apiOperation struct {
	OperationID, Summary, Description string
	Tags                              []string
	// Security is empty, and not nil, for an operation that takes no token.
	Security     []json.RawMessage
	Parameters   []apiParameter
	RequestBody  *apiContent
	Responses    map[string]apiContent
	BodyFromFile bool `json:"x-body-from-file"`
}

type apiParameter struct {
	Name, In, Description string
	Required              bool
	Schema                *apiSchema
}

// apiContent is a body or an answer.
type apiContent struct {
	Ref         string `json:"$ref"`
	Description string
	Required    bool
	Headers     map[string]struct{ Schema *apiSchema }
	Content     map[string]struct{ Schema *apiSchema }
}

func readReference(text []byte) (views.Reference, error) {
	var doc apiDocument
	if err := json.Unmarshal(text, &doc); err != nil {
		return views.Reference{}, fmt.Errorf("reading the OpenAPI document: %w", err)
	}
	reference := views.Reference{About: strings.Split(doc.Info.Description, "\n\n")}
	for _, tag := range doc.Tags {
		reference.Subjects = append(reference.Subjects, doc.subject(tag.Name, tag.Description))
	}
	for _, status := range slices.Sorted(maps.Keys(doc.Components.Responses)) {
		reference.Errors = append(reference.Errors, views.APIError{Status: status, When: doc.Components.Responses[status].Description})
	}
	types := newTypeSet(doc.Components.Schemas)
	for _, media := range doc.Components.Responses["default"].Content {
		types.typeOf(media.Schema)
	}
	reference.ErrorTypes = types.list()
	return reference, nil
}

var methodOrder = []string{"get", "post", "put", "delete"}

func (doc apiDocument) subject(name, about string) views.APISubject {
	subject, types := views.APISubject{Name: name, About: about}, newTypeSet(doc.Components.Schemas)
	for _, route := range slices.Sorted(maps.Keys(doc.Paths)) {
		for _, method := range methodOrder {
			if operation := doc.Paths[route][method]; slices.Contains(operation.Tags, name) {
				subject.Operations = append(subject.Operations, operation.view(strings.ToUpper(method), route, types))
			}
		}
	}
	subject.Types = types.list()
	return subject
}

func (o apiOperation) view(method, route string, types *typeSet) views.APIOperation {
	view := views.APIOperation{ID: o.OperationID, Method: method, Path: route, Summary: o.Summary, About: o.Description, Open: o.Security != nil}
	for _, p := range o.Parameters {
		field := types.field(p.Name, p.Schema, p.Required)
		field.In, field.About = p.In, p.Description
		view.Parameters = append(view.Parameters, field)
	}
	if o.RequestBody != nil {
		for mediaType, media := range o.RequestBody.Content {
			schema := types.resolve(media.Schema)
			view.Body = &views.APIBody{MediaType: mediaType, About: schema.Description, Optional: !o.RequestBody.Required, Fields: types.fields(schema), FromFile: o.BodyFromFile}
		}
	}
	for _, status := range slices.Sorted(maps.Keys(o.Responses)) {
		if response := o.Responses[status]; response.Ref == "" {
			view.Answers = append(view.Answers, response.answers(status, types)...)
		} else if status != "default" {
			view.Errors = append(view.Errors, status)
		}
	}
	return view
}

func (c apiContent) answers(status string, types *typeSet) (answers []views.APIAnswer) {
	if len(c.Content) == 0 {
		return []views.APIAnswer{{Status: status, About: "No body"}}
	}
	for _, mediaType := range slices.Sorted(maps.Keys(c.Content)) {
		schema := c.Content[mediaType].Schema
		answer := views.APIAnswer{Status: status, MediaType: mediaType, Type: types.answerType(schema), About: schema.Description}
		for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
			answer.About = strings.TrimSpace(answer.About + " Header `" + name + "`: " + c.Headers[name].Schema.Description)
		}
		answers = append(answers, answer)
	}
	return answers
}
