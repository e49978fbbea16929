package web

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"kastellan/handlers"
	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/handlers/ui"
	"kastellan/handlers/worker"
	"kastellan/web/front"
)

// Routes is every route of the console.
func (c *Console) Routes() *echo.Echo {
	e := echo.New()
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{
		DisableStackAll: true,
		LogErrorFunc: func(_ echo.Context, err error, stack []byte) error {
			return fmt.Errorf("panic: %w\n%s", err, stack)
		},
	}), noteRoute, secureHeaders, refuseOtherOrigins, inOrder(runtime.GOMAXPROCS(0)), takingTurns(service.NewTurns(service.TurnPatience)))

	e.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.GET(specSchemaPath, specSchema)
	e.GET(readyPath, c.ready.answer)
	if c.metrics.Listen == "" {
		e.GET(metricsPath, echo.WrapHandler(c.metricsHandler()))
	}
	pages := ui.New(c.Services, registerStatic(e))
	pages.Register(e)
	pages.RegisterReference(e, api.Prefix, api.Document)
	worker.Register(e, c.Services)
	scripts := api.Register(e, c.Services)
	e.HTTPErrorHandler = func(err error, c echo.Context) {
		if strings.HasPrefix(c.Request().URL.Path, api.Prefix+"/") {
			scripts.ShowError(err, c)
		} else {
			pages.ShowError(err, c)
		}
	}
	return e
}

// checkPrefix refuses a path prefix that can't be told from the routes.
func (c *Console) checkPrefix() error {
	if c.door.Prefix == "" {
		return nil
	}
	var paths []string
	for _, route := range c.Routes().Routes() {
		paths = append(paths, route.Path)
	}
	slices.Sort(paths)
	return front.CheckPrefix(c.door.Prefix, paths)
}

func noteRoute(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		handlers.VisitOf(c.Request().Context()).Route = c.Path()
		return next(c)
	}
}

// contentPolicy allows only the console's own files. The nonce is for the styles that CodeMirror adds.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; img-src 'self' data:; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func secureHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		nonce := rand.Text()
		header := c.Response().Header()
		header.Set(echo.HeaderContentSecurityPolicy, fmt.Sprintf(contentPolicy, nonce))
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderXFrameOptions, "DENY")
		header.Set(echo.HeaderReferrerPolicy, "same-origin")
		header.Set(echo.HeaderCacheControl, "no-store")
		c.SetRequest(c.Request().WithContext(templ.WithNonce(c.Request().Context(), nonce)))
		return next(c)
	}
}

// refuseOtherOrigins also covers the login form, which has no session to tie a CSRF token to.
func refuseOtherOrigins(next echo.HandlerFunc) echo.HandlerFunc {
	protection := http.NewCrossOriginProtection()
	return func(c echo.Context) error {
		if protection.Check(c.Request()) != nil {
			return echo.NewHTTPError(http.StatusForbidden, "this form was sent from another site; a proxy in front of the console must pass the Host header on")
		}
		return next(c)
	}
}
