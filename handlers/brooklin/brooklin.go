// Package brooklin serves Brooklin's /datastream API and /health, as Rest.li has them on the wire.
package brooklin

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/store/config"
)

const collection = "/datastream"

// API is the routes.
type API struct {
	handlers.Services
	config config.Brooklin
	// instance names this process in /health and in errors.
	instance string
}

// New makes the handler for the API's own listener.
func New(services handlers.Services, configuration config.Brooklin) *API {
	instance, err := os.Hostname()
	if err != nil {
		instance = configuration.ClusterName
	}
	return &API{Services: services, config: configuration, instance: instance}
}

// call is one request, from someone known.
type call struct {
	*http.Request
	w     http.ResponseWriter
	actor service.Actor
	// name is the datastream in the path, if there is one.
	name string
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{Request: r, w: w}
	c.header("X-RestLi-Protocol-Version", c.byVersion("1.0.0", "2.0.0"))
	c.header("X-Content-Type-Options", "nosniff")
	c.header("Cache-Control", "no-store")
	defer func() {
		if cause := recover(); cause != nil {
			a.showError(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	visit := handlers.VisitOf(r.Context())
	visit.Route = patternOf(r.URL.Path)
	var err error
	if c.actor, err = a.identify(r); err == nil {
		visit.Person = c.actor.Name
		err = a.route(c)
	}
	if err != nil {
		a.showError(c, err)
	}
}

// patternOf names a route for the log.
func patternOf(path string) string {
	switch path = strings.TrimSuffix(path, "/"); {
	case path == "/health" || path == collection:
		return path
	case strings.HasPrefix(path, collection+"/"):
		return collection + "/:name"
	}
	return ""
}

// route is by hand, since a ServeMux answers in plain text, and redirects where Rest.li doesn't.
func (a *API) route(c *call) error {
	path := strings.TrimSuffix(c.URL.Path, "/")
	name, isEntity := strings.CutPrefix(path, collection+"/")
	var methods map[string]func(*call) error
	switch {
	case path == "/health":
		methods = map[string]func(*call) error{http.MethodGet: a.health}
	case path == collection:
		methods = map[string]func(*call) error{http.MethodGet: a.list, http.MethodPost: a.create}
	case isEntity && !strings.Contains(name, "/"):
		c.name, methods = name, map[string]func(*call) error{http.MethodGet: a.get, http.MethodPut: a.update, http.MethodDelete: a.delete, http.MethodPost: a.action}
	default:
		return refusal{http.StatusNotFound, "there is no such route; this listener has /datastream and /health"}
	}
	methods[http.MethodHead] = methods[http.MethodGet]
	if methods[c.Method] == nil {
		c.header("Allow", strings.Join(slices.Sorted(maps.Keys(methods)), ", "))
		return refusal{http.StatusMethodNotAllowed, "this route doesn't take that method"}
	}
	query := c.URL.Query()
	switch {
	case query.Has("ids") || query.Has("q"):
		return badRequest("batch calls and finders are not supported; make one call for each datastream")
	case query.Has("action") && (c.Method != http.MethodPost || c.name == ""):
		return badRequest("an action is POST /datastream/{name}?action=...")
	}
	return methods[c.Method](c)
}
