package api

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

const schemaPrefix = "#/components/schemas/"

func enumOf[T ~string](values ...T) []any {
	return each(values, func(value T) any { return string(value) })
}

// enums are the types whose values are all known.
var enums = map[reflect.Type][]any{
	reflect.TypeFor[plan.Verdict]():   enumOf(plan.Verdicts()...),
	reflect.TypeFor[grants.Role]():    enumOf(grants.Roles()...),
	reflect.TypeFor[kafka.Severity](): enumOf(kafka.Error, kafka.Warning, kafka.Note),
	reflect.TypeFor[store.State](): enumOf(store.StateOpen, store.StateApproved, store.StateApplying, store.StateApplied,
		store.StateFailed, store.StateStale, store.StateRejected, store.StateWithdrawn),
}

// refineSchemas says what huma leaves out or gets wrong of the types.
func refineSchemas(schemas huma.Registry, operations map[string]*huma.Operation, described map[string]map[string]string) error {
	sent := map[*huma.Schema]bool{}
	for _, operation := range operations {
		if operation.RequestBody != nil {
			for _, media := range operation.RequestBody.Content {
				reach(schemas, media.Schema, sent)
			}
		}
	}
	for name, schema := range schemas.Map() {
		if !sent[schema] {
			// Or a generated client would break at the first field that an answer gains.
			schema.AdditionalProperties = nil
		}
		refineFields(schema, schemas.TypeFromRef(schemaPrefix+name), described)
	}
	for name, fields := range described {
		for field := range fields {
			if schema := schemas.Map()[name]; schema == nil || schema.Properties[field] == nil {
				return fmt.Errorf("the OpenAPI document describes %s of %s, which is no field", field, name)
			}
		}
	}
	return nil
}

// reach collects a schema and all within it.
func reach(schemas huma.Registry, schema *huma.Schema, found map[*huma.Schema]bool) {
	if schema != nil && schema.Ref != "" {
		schema = schemas.SchemaFromRef(schema.Ref)
	}
	if schema == nil || found[schema] {
		return
	}
	found[schema] = true
	reach(schemas, schema.Items, found)
	for _, property := range schema.Properties {
		reach(schemas, property, found)
	}
}

// refineFields covers the fields that a type embeds too, with their descriptions.
func refineFields(schema *huma.Schema, t reflect.Type, described map[string]map[string]string) {
	for field := range t.Fields() {
		if field.Anonymous && field.Type.Kind() == reflect.Struct {
			refineFields(schema, field.Type, described)
		}
	}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		if property.Enum == nil {
			property.Enum = enums[field.Type]
		}
		switch omitted := strings.Contains(options, "omit"); {
		case omitted && property.Type == huma.TypeArray:
			property.Nullable = false
		case !omitted && field.Type.Kind() == reflect.Pointer && property.Ref != "":
			*property = huma.Schema{Description: property.Description, AnyOf: []*huma.Schema{{Ref: property.Ref}, {Type: "null"}}}
		case !omitted && field.Type.Kind() == reflect.Map:
			property.Nullable = true
		}
	}
	for name, description := range described[qualifiedName(t, "")] {
		if property := schema.Properties[name]; property != nil {
			property.Description = cmp.Or(property.Description, description)
		}
	}
}
