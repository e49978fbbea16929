// Package api serves /api/v1: JSON for scripts, with bearer tokens. It reads no cookie, so it needs no CSRF token.
package api

import (
	"context"
	"errors"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/kafka"
)

// Prefix starts every route.
const Prefix = "/api/v1"

// API is the routes.
type API struct {
	handlers.Services
	huma huma.API
}

// Register adds the routes to a server.
func Register(e *echo.Echo, services handlers.Services) *API {
	e.GET(DocumentPath, serveDocument)
	return registerOperations(e, services)
}

func registerOperations(e *echo.Echo, services handlers.Services) *API {
	config := huma.DefaultConfig("kastellan", "1")
	// No routes of huma's own, and no $schema links to them.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Components.Schemas = huma.NewMapRegistry(schemaPrefix, qualifiedName)
	config.Transformers = []huma.Transformer{dropEchoes}
	a := &API{Services: services}
	a.huma = humaecho.NewV4WithGroup(e, e.Group(Prefix, a.requireToken), config)
	a.registerSpecs()
	a.registerChanges()
	a.registerPlans()
	a.registerPromotion()
	a.registerAudit()
	a.registerCredentials()
	a.registerExport()
	a.registerPolicies()
	a.registerDrift()
	a.registerHistory()
	a.registerStreams()
	a.registerWorkers()
	a.registerWebhooks()
	a.registerFailover()
	a.registerAccess()
	a.registerFinder()
	a.registerSchemas()
	a.registerMessages()
	a.registerGroups()
	a.registerBrowse()
	a.registerRevisions()
	a.registerSpecMoves()
	a.registerDrafts()
	a.registerInbox()
	a.registerClusters()
	a.registerClusterSettings()
	a.registerRegistry()
	a.registerACLs()
	a.registerClients()
	a.registerAccount()
	a.registerPeople()
	a.registerTeams()
	a.registerSSO()
	return a
}

// qualifiedName lets types of two packages have one name, at which huma would panic.
func qualifiedName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.PkgPath() == "" || t.PkgPath() == reflect.TypeFor[API]().PkgPath() {
		return strings.Replace(huma.DefaultSchemaNamer(t, hint), "InputBody", "Request", 1)
	}
	return path.Base(t.PkgPath()) + "." + huma.DefaultSchemaNamer(t, hint)
}

func (a *API) requireToken(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		token, sent := handlers.BearerToken(r)
		if !sent {
			return service.Errorf(service.Unauthenticated, `send an API token as "Authorization: Bearer TOKEN"`)
		}
		actor, err := a.Accounts.ByToken(r.Context(), token, handlers.Address(r))
		if err != nil {
			return err
		}
		// Each route takes one kind of body, and curl -d labels JSON as a form.
		r.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
		r = r.WithContext(context.WithValue(r.Context(), consoleURLKey{}, c.Scheme()+"://"+r.Host+handlers.VisitOf(r.Context()).Prefix))
		c.SetRequest(handlers.WithActor(r, actor))
		return next(c)
	}
}

// route adds an operation whose errors become problems.
func route[I, O any](a *API, operation huma.Operation, handle func(context.Context, service.Actor, *I) (*O, error)) {
	huma.Register(a.huma, operation, func(ctx context.Context, input *I) (*O, error) {
		output, err := handle(ctx, handlers.Actor(ctx), input)
		if err != nil {
			return nil, a.problem(ctx, err)
		}
		return output, nil
	})
}

type answer[T any] struct {
	Body T
}

// List is a page of items. Next is the cursor of the following page, and empty on the last.
type List[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next" doc:"The cursor of the following page. Empty on the last"`
}

func listOf[S, T any](items []S, next string, convert func(S) T) *answer[List[T]] {
	return &answer[List[T]]{List[T]{Items: each(items, convert), Next: next}}
}

// Problem is an RFC 9457 problem. For an invalid spec, it has the place of the first error, and all of them.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	kafka.Position
	Errors kafka.Findings `json:"errors,omitempty"`
	// RequestID finds an internal error in the console's log.
	RequestID string `json:"request_id,omitempty"`
}

const problemType = "application/problem+json"

func (p *Problem) Error() string { return p.Detail }

// GetStatus is for huma.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType is for huma.
func (p *Problem) ContentType(string) string { return problemType }

func (a *API) problem(ctx context.Context, err error) *Problem {
	var routing *echo.HTTPError
	if errors.As(err, &routing) {
		return &Problem{Title: http.StatusText(routing.Code), Status: routing.Code, Detail: "there is no such route, or it doesn't take this request"}
	}
	status, known := a.Explain(ctx, err)
	problem := &Problem{Title: http.StatusText(status), Status: status, Detail: known.Message, Errors: known.Findings.Of(kafka.Error)}
	if known.Kind == service.Internal {
		problem.RequestID = service.RequestID(ctx)
	}
	if len(problem.Errors) > 0 {
		problem.Position = problem.Errors[0].Position
	}
	return problem
}

// ShowError answers with a problem, for errors that arise before a route is reached.
func (a *API) ShowError(err error, c echo.Context) {
	problem := a.problem(c.Request().Context(), err)
	if problem.Status == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	}
	c.Response().Header().Set(echo.HeaderContentType, problemType)
	_ = c.JSON(problem.Status, problem) // The client has gone.
}
