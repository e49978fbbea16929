package ui

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"kastellan/views"
)

type apiSchema struct {
	Ref                  string `json:"$ref"`
	Type                 apiTypes
	Format, Description  string
	Enum                 []string
	Default, Maximum     json.RawMessage
	Items                *apiSchema
	AnyOf                []*apiSchema
	Properties           map[string]*apiSchema
	Required             []string
	AdditionalProperties json.RawMessage
}

// apiTypes is a schema's type, which is a name or a list of them.
type apiTypes []string

func (t *apiTypes) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(t))
}

// typeSet collects the named types that one page mentions.
type typeSet struct {
	all       map[string]*apiSchema
	mentioned map[string][]views.APIField
}

func newTypeSet(all map[string]*apiSchema) *typeSet {
	return &typeSet{all: all, mentioned: map[string][]views.APIField{}}
}

func (s *typeSet) list() (types []views.APIType) {
	for name, fields := range s.mentioned {
		types = append(types, views.APIType{Name: name, Fields: fields})
	}
	slices.SortFunc(types, func(a, b views.APIType) int {
		return cmp.Or(cmp.Compare(views.ShortTypeName(a.Name), views.ShortTypeName(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return types
}

func (s *typeSet) resolve(schema *apiSchema) *apiSchema {
	if schema.Ref == "" {
		return schema
	}
	return s.all[path.Base(schema.Ref)]
}

// fields has the required ones first.
func (s *typeSet) fields(schema *apiSchema) (fields []views.APIField) {
	for _, name := range schema.Required {
		fields = append(fields, s.field(name, schema.Properties[name], true))
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if !slices.Contains(schema.Required, name) {
			fields = append(fields, s.field(name, schema.Properties[name], false))
		}
	}
	return fields
}

func (s *typeSet) field(name string, schema *apiSchema, required bool) views.APIField {
	return views.APIField{
		Name: name, Type: s.typeOf(schema), Required: required, About: schema.Description,
		Values: schema.Enum, Default: strings.Trim(string(schema.Default), `"`), Most: string(schema.Maximum),
	}
}

// answerType says of a plain list what it holds, which spares the reader a type with only items and next.
func (s *typeSet) answerType(schema *apiSchema) views.APITypeUse {
	if fields := s.resolve(schema).Properties; len(fields) == 2 && fields["items"] != nil && fields["next"] != nil {
		use := s.typeOf(fields["items"].Items)
		use.Of = "page of "
		return use
	}
	return s.typeOf(schema)
}

func (s *typeSet) typeOf(schema *apiSchema) (use views.APITypeUse) {
	var values apiSchema
	switch {
	case schema.Ref != "":
		name := path.Base(schema.Ref)
		if _, seen := s.mentioned[name]; !seen {
			// A type can mention itself.
			s.mentioned[name] = nil
			s.mentioned[name] = s.fields(s.all[name])
		}
		return views.APITypeUse{Name: name, Named: true}
	case len(schema.AnyOf) > 0:
		use = s.typeOf(schema.AnyOf[0])
		use.Null = true
	case schema.Items != nil:
		use = s.typeOf(schema.Items)
		use.Of = "list of " + use.Of
	case json.Unmarshal(schema.AdditionalProperties, &values) == nil:
		use = s.typeOf(&values)
		use.Of = "map of " + use.Of
	default:
		use = views.APITypeUse{Name: schema.plainType(), Null: slices.Contains(schema.Type, "null")}
	}
	return use
}

func (schema *apiSchema) plainType() string {
	switch {
	case len(schema.Type) == 0:
		return "any"
	case schema.Format == "date-time":
		return "time"
	case schema.Format == "binary":
		return "bytes"
	}
	return schema.Type[0]
}
