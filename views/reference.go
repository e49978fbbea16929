package views

import (
	"strconv"
	"strings"
)

// Reference is the API's OpenAPI document, arranged for reading. Its prose may have `code`.
type Reference struct {
	// Base is the path that every route starts with, and URL the same as a script needs it.
	Base, URL  string
	About      []string
	Subjects   []APISubject
	Errors     []APIError
	ErrorTypes []APIType
}

// APIError is a status that a problem can have.
type APIError struct {
	Status, When string
}

// APISubject is a page of operations, with the types that they mention.
type APISubject struct {
	Name, About string
	Operations  []APIOperation
	Types       []APIType
}

// Slug names its page.
func (s APISubject) Slug() string {
	return strings.ToLower(s.Name)
}

func (s APISubject) url() string {
	return "/reference/" + s.Slug()
}

// APIOperation is a method on a path. An Open one takes no token.
type APIOperation struct {
	ID, Method, Path, Summary, About string
	Open                             bool
	Parameters                       []APIField
	Body                             *APIBody
	Answers                          []APIAnswer
	Errors                           []string
}

// APIBody is what an operation takes. One that is FromFile doesn't belong on a command line.
type APIBody struct {
	MediaType, About   string
	Optional, FromFile bool
	Fields             []APIField
}

// APIAnswer is what an operation gives. One with no body has no MediaType.
type APIAnswer struct {
	Status, MediaType, About string
	Type                     APITypeUse
}

// APIType is a named object.
type APIType struct {
	Name   string
	Fields []APIField
}

// APIField is a field or, with In, a parameter.
type APIField struct {
	Name, In, About string
	Type            APITypeUse
	Required        bool
	Values          []string
	Default, Most   string
}

// APITypeUse is the type of a value, such as "list of " and "Step". A Named one is an APIType.
type APITypeUse struct {
	Of, Name    string
	Named, Null bool
}

// ShortTypeName leaves out the package that keeps two types of one name apart.
func ShortTypeName(name string) string {
	return name[strings.LastIndex(name, ".")+1:]
}

const jsonType = "application/json"

func methodTone(method string) tone {
	switch method {
	case "GET":
		return accent
	case "DELETE":
		return bad
	}
	return good
}

// curl is a command with the required input, as placeholders in capitals.
func (o APIOperation) curl(base string) string {
	address, separator := base+o.Path, "?"
	for _, p := range o.Parameters {
		if p.In == "path" {
			address = strings.Replace(address, "{"+p.Name+"}", strings.ToUpper(p.Name), 1)
		} else if p.In == "query" && p.Required {
			address, separator = address+separator+p.Name+"="+strings.ToUpper(p.Name), "&"
		}
	}
	lines := []string{"curl '" + address + "'"}
	if o.Method != "GET" { //nolint:usestdlibvars // Views may not import net/http.
		lines[0] = "curl -X " + o.Method + " '" + address + "'"
	}
	if !o.Open {
		lines = append(lines, `-H "Authorization: Bearer $KASTELLAN_TOKEN"`)
	}
	switch body := o.Body; {
	case body == nil || body.Optional:
	case body.FromFile || body.MediaType != jsonType:
		_, ending, _ := strings.Cut(body.MediaType, "/")
		lines = append(lines, "--data-binary @body."+ending)
	default:
		lines = append(lines, "-d '"+body.example()+"'")
	}
	return strings.Join(lines, " \\\n  ")
}

func (b APIBody) example() string {
	var pairs []string
	for _, field := range b.Fields {
		if field.Required {
			pairs = append(pairs, strconv.Quote(field.Name)+": "+field.example())
		}
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func (f APIField) example() string {
	value := strconv.Quote(strings.ToUpper(f.Name))
	switch {
	case len(f.Values) > 0:
		value = strconv.Quote(f.Values[0])
	case f.Type.Named, strings.HasPrefix(f.Type.Of, "map"):
		value = "{}"
	case f.Type.Name == "integer":
		value = "1"
	case f.Type.Name == "boolean":
		value = "false"
	}
	if strings.HasPrefix(f.Type.Of, "list") {
		return "[" + value + "]"
	}
	return value
}
