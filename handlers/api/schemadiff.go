package api

import (
	"github.com/aymanbagabas/go-udiff"

	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// schemaDiff is empty for fields that leave a subject's text as it is.
func schemaDiff(fields ...plan.Field) string {
	lines := func(value *plan.Value) string {
		if value == nil {
			return ""
		}
		return value.Text + "\n"
	}
	for _, field := range fields {
		if field.Name == spec.SchemaText {
			return udiff.Unified("registry", "proposed", lines(field.Before), lines(field.After))
		}
	}
	return ""
}
