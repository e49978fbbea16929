package web

import (
	"net/http"
	"testing"

	"kastellan/kafka/spec"
)

func TestTheSpecsSchemaNeedsNoLogin(t *testing.T) {
	t.Parallel()
	fakeSite(t).stranger().get("/spec.schema.json").want(t, http.StatusOK, spec.JSONSchema())
}
