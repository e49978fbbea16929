package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"kastellan/kafka/spec"
)

const specSchemaPath = "/spec.schema.json"

// specSchema takes no login, which editors can't send. It is the same on every console of a release.
func specSchema(c echo.Context) error {
	c.Response().Header().Set(echo.HeaderAccessControlAllowOrigin, "*")
	return c.Blob(http.StatusOK, "application/schema+json", []byte(spec.JSONSchema()))
}
