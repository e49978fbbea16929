package api

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"
	"go.yaml.in/yaml/v3"

	"kastellan/handlers"
	"kastellan/handlers/service/audit"
)

// DocumentPath is where the OpenAPI document is served. It takes no token: it is the same for every console, and generators send none.
const DocumentPath = Prefix + "/openapi.json"

//go:embed openapi.yaml
var proseText []byte

// prose is what the document says that the types can't.
type prose struct {
	About    string
	Statuses map[int]string
	Groups   []struct {
		Name, About string
		Operations  map[string]string
	}
	Parameters map[string]string
	Fields     map[string]map[string]string
}

var document = sync.OnceValues(describe)

// Document is the OpenAPI document as JSON, without the server's address.
func Document() ([]byte, error) {
	return document()
}

func serveDocument(c echo.Context) error {
	text, err := Document()
	if err != nil {
		return err
	}
	servers, err := json.Marshal([]huma.Server{{URL: handlers.VisitOf(c.Request().Context()).Prefix + Prefix}})
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, fmt.Appendf(nil, `{"servers":%s,%s`, servers, text[1:]))
}

// describe registers the operations a second time, since huma checks requests against the very schemas that are refined here.
func describe() ([]byte, error) {
	var words prose
	if err := yaml.Unmarshal(proseText, &words); err != nil {
		return nil, fmt.Errorf("reading the prose of the OpenAPI document: %w", err)
	}
	doc := registerOperations(echo.New(), handlers.Services{}).huma.OpenAPI()
	doc.Info.Description = words.About
	doc.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token": {Type: "http", Scheme: "bearer", Description: "An API token, from your account's page or `kastellan token create`"},
	}
	doc.Security = []map[string][]string{{"token": {}}}
	doc.AddOperation(&huma.Operation{
		OperationID: "get-openapi", Method: http.MethodGet, Path: strings.TrimPrefix(DocumentPath, Prefix), Security: []map[string][]string{},
		Responses: map[string]*huma.Response{"200": {Description: "OK", Content: content(echo.MIMEApplicationJSON, &huma.Schema{Type: huma.TypeObject})}},
	})
	operations := operationsOf(doc)
	describeFiles(operations, doc.Components.Schemas)
	describeErrors(doc, operations, words.Statuses)
	for _, group := range words.Groups {
		doc.Tags = append(doc.Tags, &huma.Tag{Name: group.Name, Description: group.About})
		for id, text := range group.Operations {
			operation, found := operations[id]
			if !found {
				return nil, fmt.Errorf("the OpenAPI document describes %s, which is no operation", id)
			}
			summary, description, _ := strings.Cut(text, ". ")
			operation.Tags, operation.Summary, operation.Description = []string{group.Name}, strings.TrimSuffix(summary, "."), description
			describeInput(operation, words.Parameters)
		}
	}
	if err := refineSchemas(doc.Components.Schemas, operations, words.Fields); err != nil {
		return nil, err
	}
	return json.Marshal(doc)
}

// operationsOf has them by id.
func operationsOf(doc *huma.OpenAPI) map[string]*huma.Operation {
	operations := map[string]*huma.Operation{}
	for _, item := range doc.Paths {
		for _, operation := range []*huma.Operation{item.Get, item.Put, item.Post, item.Delete, item.Patch} {
			if operation != nil {
				operations[operation.OperationID] = operation
			}
		}
	}
	return operations
}

func content(mediaType string, schema *huma.Schema) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: schema}}
}

// describeFiles covers the bodies that handlers read or write themselves, of which huma knows nothing.
func describeFiles(operations map[string]*huma.Operation, schemas huma.Registry) {
	text := func(description string) *huma.Schema {
		return &huma.Schema{Type: huma.TypeString, Description: description}
	}
	operations["put-spec"].RequestBody = &huma.RequestBody{Required: true, Content: content("application/yaml", text("The spec, of up to 64 MiB"))}
	operations["convert-csv"].RequestBody = &huma.RequestBody{Required: true, Content: content("text/csv", text("The file as it was saved, of up to 64 MiB"))}
	operations["download-message"].Responses["200"] = &huma.Response{
		Description: "OK", Content: content(echo.MIMEOctetStream, &huma.Schema{Type: huma.TypeString, Format: "binary", Description: "The bytes as the broker has them"}),
	}
	export := content("text/csv", text("With `format=csv`: a header, and a line for each entry"))
	export[echo.MIMEApplicationJSON] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeArray, Items: schemas.Schema(reflect.TypeFor[audit.Record](), true, "")}}
	operations["export-audit"].Responses["200"].Content = export
}

func describeInput(operation *huma.Operation, common map[string]string) {
	for _, parameter := range operation.Parameters {
		key := parameter.Name
		if before, _, inPath := strings.Cut(operation.Path, "/{"+key+"}"); inPath && parameter.In == "path" {
			key = before[strings.LastIndex(before, "/")+1:] + "/" + key
		}
		parameter.Description = cmp.Or(parameter.Description, common[key])
		parameter.Schema.Description = ""
	}
	if operation.Metadata[unechoedKey] != nil {
		// The body has a secret or a whole spec, so it belongs in a file and not on a command line.
		operation.Extensions = map[string]any{"x-body-from-file": true}
	}
}

// problem covers both a Problem and huma's refusal of a request that doesn't fit its schema.
type problem struct {
	Title     string    `json:"title" doc:"The status in words"`
	Status    int       `json:"status"`
	Detail    string    `json:"detail" doc:"What is wrong, and mostly what to do about it"`
	Line      int       `json:"line,omitempty" doc:"The place of a spec's first error"`
	Column    int       `json:"column,omitempty"`
	Errors    []mistake `json:"errors,omitempty" doc:"Each mistake in a spec or in the request"`
	RequestID string    `json:"request_id,omitempty" doc:"Finds an internal error in the console's log"`
}

type mistake struct {
	Message  string `json:"message"`
	Severity string `json:"severity,omitempty" doc:"In a spec, always error"`
	Line     int    `json:"line,omitempty" doc:"Its place in a spec"`
	Column   int    `json:"column,omitempty"`
	Location string `json:"location,omitempty" doc:"Its place in the request, such as body.cluster"`
	Value    any    `json:"value,omitempty" doc:"What was sent there, unless that can be a secret"`
}

func describeErrors(doc *huma.OpenAPI, operations map[string]*huma.Operation, statuses map[int]string) {
	schemas := doc.Components.Schemas
	body := content(problemType, schemas.Schema(reflect.TypeFor[problem](), true, ""))
	delete(schemas.Map(), "huma.ErrorModel")
	delete(schemas.Map(), "huma.ErrorDetail")
	doc.Components.Responses = map[string]*huma.Response{"default": {Description: "Any other error. The console's log has the cause of a 500", Content: body}}
	for status, description := range statuses {
		doc.Components.Responses[strconv.Itoa(status)] = &huma.Response{Description: description, Content: body}
	}
	for _, operation := range operations {
		guarded, hasBody, writes := operation.Security == nil, operation.RequestBody != nil, operation.Method != http.MethodGet
		hasInput := hasBody || len(operation.Parameters) > 0
		for status, likely := range map[string]bool{
			"400": hasBody, "401": guarded, "403": guarded, "404": hasInput, "409": writes, "413": hasBody, "422": hasInput,
			"412": operation.OperationID == "put-spec" || operation.OperationID == "restore-revision",
			"502": strings.HasPrefix(operation.Path, "/clusters/"), "default": true,
		} {
			if likely {
				operation.Responses[status] = &huma.Response{Ref: "#/components/responses/" + status}
			}
		}
	}
}
