package web

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"kastellan/handlers/api"
	"kastellan/kafka/grants"
)

var openAPI = sync.OnceValue(func() *openapi3.T { return must(openapi3.NewLoader().LoadFromData(must(api.Document()))) })

// documented has the document's operations by their route, as the router writes it.
var documented = sync.OnceValue(func() map[string]*openapi3.Operation {
	operations := map[string]*openapi3.Operation{}
	for path, item := range openAPI().Paths.Map() {
		for method, operation := range item.Operations() {
			operations[method+" "+api.Prefix+strings.NewReplacer("{", ":", "}", "").Replace(path)] = operation
		}
	}
	return operations
})

// answerSchemas compiles the document's schemas as they are needed. Unlike the document, it allows no field that isn't described.
type answerSchemas struct {
	sync.Mutex
	compiler *jsonschema.Compiler
	paths    map[string]*regexp.Regexp
}

var schemasOfAnswers = sync.OnceValue(func() *answerSchemas {
	doc := must(jsonschema.UnmarshalJSON(bytes.NewReader(must(api.Document()))))
	for name, schema := range doc.(map[string]any)["components"].(map[string]any)["schemas"].(map[string]any) {
		// A problem's mistakes are findings, with whatever else those have.
		if name != "Mistake" {
			schema.(map[string]any)["additionalProperties"] = false
		}
	}
	schemas := &answerSchemas{compiler: jsonschema.NewCompiler(), paths: map[string]*regexp.Regexp{}}
	schemas.compiler.AssertFormat()
	if err := schemas.compiler.AddResource("urn:api", doc); err != nil {
		panic(err)
	}
	for path := range openAPI().Paths.Map() {
		schemas.paths[path] = regexp.MustCompile("^" + api.Prefix + regexp.MustCompile(`\{\w+}`).ReplaceAllString(path, "[^/]+") + `(\?|$)`)
	}
	return schemas
})

func (s *answerSchemas) at(keys ...string) *jsonschema.Schema {
	s.Lock()
	defer s.Unlock()
	location := "urn:api#"
	for _, key := range keys {
		location += "/" + url.PathEscape(strings.ReplaceAll(key, "/", "~1"))
	}
	return must(s.compiler.Compile(location))
}

// misfit says how an answer differs from what the document has for its request.
func (r reply) misfit(method, address string) error {
	schemas := schemasOfAnswers()
	for path, pattern := range schemas.paths {
		operation := openAPI().Paths.Value(path).GetOperation(method)
		if operation == nil || !pattern.MatchString(address) {
			continue
		}
		place := []string{"paths", path, strings.ToLower(method), "responses", strconv.Itoa(r.status)}
		response := operation.Responses.Status(r.status)
		if r.status >= http.StatusBadRequest {
			place, response = []string{"components", "responses", "default"}, operation.Responses.Default()
		}
		mediaType, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
		switch {
		case response == nil:
			return fmt.Errorf("the status %d is not described", r.status)
		case len(response.Value.Content) == 0 && r.body == "":
			return nil
		case response.Value.Content[mediaType] == nil:
			return fmt.Errorf("%d as %q is not described", r.status, mediaType)
		case !strings.HasSuffix(mediaType, "json"):
			return nil
		}
		body, err := jsonschema.UnmarshalJSON(strings.NewReader(r.body))
		if err != nil {
			return err
		}
		return schemas.at(append(place, "content", mediaType, "schema")...).Validate(body)
	}
	return errors.New("no operation matches")
}

// fits checks an answer of the API against the OpenAPI document.
func (r reply) fits(t *testing.T, method, address string) reply {
	t.Helper()
	if err := r.misfit(method, address); err != nil {
		t.Errorf("%s %s doesn't fit the document: %v", method, address, err)
	}
	return r
}

func TestTheOpenAPIDocumentIsValidAndHasEveryRoute(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	served := must(openapi3.NewLoader().LoadFromData([]byte(s.stranger().get(api.DocumentPath).want(t, http.StatusOK).body)))
	if err := served.Validate(t.Context(), openapi3.EnableMultiError()); err != nil {
		t.Error(err)
	}
	if served.Servers[0].URL != api.Prefix || served.Components.SecuritySchemes["token"].Value.Scheme != "bearer" || len(served.Security) != 1 {
		t.Errorf("the servers are %v, and the security %v", served.Servers, served.Security)
	}
	routes, ids := 0, map[string]bool{}
	for _, route := range s.Routes().Routes() {
		if !strings.HasPrefix(route.Path, api.Prefix) || route.Method == "echo_route_not_found" {
			continue
		}
		routes++
		name := route.Method + " " + route.Path
		operation := documented()[name]
		if operation == nil {
			t.Errorf("%s is not in the document", name)
			continue
		}
		if operation.Summary == "" || len(operation.Tags) != 1 || ids[operation.OperationID] {
			t.Errorf("%s needs an id of its own, and a line in handlers/api/openapi.yaml", name)
		}
		ids[operation.OperationID] = true
		for _, parameter := range operation.Parameters {
			if parameter.Value.Description == "" {
				t.Errorf("%s doesn't describe its parameter %s", name, parameter.Value.Name)
			}
		}
	}
	if routes != len(documented()) {
		t.Errorf("%d routes are served, and %d documented", routes, len(documented()))
	}
}

func TestAnAnswerThatDiffersFromTheDocumentIsNoticed(t *testing.T) {
	t.Parallel()
	const path = "/api/v1/account"
	right := newSite(t).script(grants.Viewer).get(path).want(t, http.StatusOK).fits(t, http.MethodGet, path)
	for from, to := range map[string]string{`"disabled":false`: `"disabled":null`, `"disabled":false,`: "", `"name"`: `"more":1,"name"`, `"role":"viewer"`: `"role":"king"`} {
		wrong := right
		if wrong.body = strings.Replace(right.body, from, to, 1); wrong.misfit(http.MethodGet, path) == nil {
			t.Errorf("%s fits", wrong.body)
		}
	}
}
