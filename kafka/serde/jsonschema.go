package serde

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// schemaFolder is where a schema is said to be, so that its relative references have something to start from.
const (
	schemaFolder = "registry://schemas/"
	schemaURL    = schemaFolder + "this-schema"
)

type jsonSchemaBody struct {
	root *node
	// validator is compiled for the first test record, since reading needs none.
	validator func() (*jsonschema.Schema, error)
	// The validator counts its steps here, so it checks one record at a time.
	mutex sync.Mutex
	steps stepCounter
}

func compileJSONSchema(resolved kafka.ResolvedSchema) (dialect, error) {
	root, err := parseJSON(resolved.Text, false)
	if err != nil {
		return nil, err
	}
	body := &jsonSchemaBody{root: root}
	body.validator = sync.OnceValues(func() (*jsonschema.Schema, error) { return body.compile(resolved.Imports) })
	if resolved.ID == 0 {
		_, err = body.validator()
	}
	return single{body}, err
}

func (b *jsonSchemaBody) compile(imports []kafka.SchemaImport) (*jsonschema.Schema, error) {
	document, err := b.root.generic()
	if err != nil {
		return nil, placed(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(importLoader(imports))
	compiler.UseRegexpEngine(compilePattern)
	compiler.AssertVocabs()
	compiler.RegisterVocabulary(&jsonschema.Vocabulary{
		URL:     schemaFolder + "steps",
		Compile: func(*jsonschema.CompilerContext, map[string]any) (jsonschema.SchemaExt, error) { return &b.steps, nil },
	})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, b.explain(err)
	}
	compiled, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, b.explain(err)
	}
	return compiled, nil
}

func (b *jsonSchemaBody) explain(err error) error {
	var invalid *jsonschema.SchemaValidationError
	var cause *jsonschema.ValidationError
	var load *jsonschema.LoadURLError
	var inner *Error
	switch {
	case errors.As(err, &invalid) && errors.As(invalid.Err, &cause) && strings.TrimSuffix(invalid.URL, "#") == schemaURL:
		return violation(b.root, cause)
	case errors.As(err, &load) && errors.As(load.Err, &inner):
		return inner
	case load != nil:
		name := strings.TrimPrefix(load.URL, schemaFolder)
		return placed(cmp.Or(b.root.reference(name), b.root).errorf("%s is not among the schema's references, and nothing else is loaded", usertext.Quote(name)))
	}
	return &Error{Message: strings.NewReplacer(schemaURL, "", schemaFolder, "").Replace(err.Error())}
}

// reference finds the $ref or $schema that asks for a document.
func (n *node) reference(url string) *node {
	for _, key := range []string{"$ref", "$schema"} {
		if name, _, _ := strings.Cut(n.get(key).string(), "#"); name != "" && strings.HasSuffix(url, strings.TrimLeft(name, "./")) {
			return n.get(key)
		}
	}
	for _, item := range n.items {
		if found := item.reference(url); found != nil {
			return found
		}
	}
	return nil
}

// importLoader takes the place of the library's loader, which reads files.
type importLoader []kafka.SchemaImport

// Load matches the end of the URL, since an $id puts its own folder before a relative name.
func (imports importLoader) Load(url string) (any, error) {
	var best kafka.SchemaImport
	for _, imported := range imports {
		name := strings.TrimSuffix(imported.Name, "#")
		if (url == name || strings.HasSuffix(url, "/"+strings.TrimLeft(name, "./"))) && len(imported.Name) > len(best.Name) {
			best = imported
		}
	}
	if best.Name == "" {
		return nil, errors.New("not a reference")
	}
	root, err := parseJSON(best.Text, false)
	if err != nil {
		return nil, inImport(best.Name, err)
	}
	document, err := root.generic()
	if err != nil {
		return nil, inImport(best.Name, placed(err))
	}
	return document, nil
}

// generic is the node as the validator takes it.
func (n *node) generic() (any, error) {
	items := make([]any, len(n.items))
	for i, item := range n.items {
		var err error
		if items[i], err = item.generic(); err != nil {
			return nil, err
		}
	}
	switch n.kind {
	case jsonBoolean:
		return n.text == "true", nil
	case jsonText:
		return n.text, nil
	case jsonNumber:
		// The validator works numbers out in full.
		_, exponent, _ := strings.Cut(strings.ToLower(n.text), "e")
		if power, _ := strconv.Atoi(exponent); power > mostDigits || power < -mostDigits || len(n.text) > mostDigits {
			return nil, n.errorf("this number has more than %d digits", mostDigits)
		}
		return json.Number(n.text), nil
	case jsonArray:
		return items, nil
	case jsonObject:
		members := make(map[string]any, len(items))
		for i, key := range n.keys {
			members[key.text] = items[i]
		}
		return members, nil
	}
	return nil, nil
}

// uncheckedPattern has what Java's expressions can do and Go's can't, such as looking ahead. It allows any text.
type uncheckedPattern string

func (p uncheckedPattern) MatchString(string) bool { return true }
func (p uncheckedPattern) String() string          { return string(p) }

var unicodeEscape = regexp.MustCompile(`\\\\|\\u[0-9a-fA-F]{4}`)

func compilePattern(pattern string) (jsonschema.Regexp, error) {
	compiled, err := regexp.Compile(unicodeEscape.ReplaceAllStringFunc(pattern, func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return `\x{` + escape[2:] + `}`
	}))
	var fault *syntax.Error
	if !errors.As(err, &fault) {
		return compiled, err
	}
	switch fault.Code {
	case syntax.ErrMissingBracket, syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingRepeatArgument, syntax.ErrTrailingBackslash:
		return nil, err
	}
	return uncheckedPattern(pattern), nil
}

// mostValidationSteps ends the check of a schema whose references multiply.
const mostValidationSteps = 300_000

type stepCounter int

// Validate is called for each subschema that is applied. The library has no other way to stop it than a panic.
func (s *stepCounter) Validate(*jsonschema.ValidatorContext, any) {
	if *s++; *s > mostValidationSteps {
		panic(s)
	}
}

func (b *jsonSchemaBody) name() string { return "" }

func (b *jsonSchemaBody) read(out *output, data []byte) (string, error) {
	return "", readPlain(out, data, JSON)
}

func (b *jsonSchemaBody) write(data []byte, text string) ([]byte, error) {
	validator, err := b.validator()
	if err != nil {
		// Not wrapped, as its place is in the schema and not in the record.
		return nil, errors.New("the schema can't check a record: " + err.Error())
	}
	record, err := parseJSON(text, true)
	if err != nil {
		return nil, err
	}
	if err := b.validate(validator, record); err != nil {
		return nil, err
	}
	return append(data, strings.TrimSpace(text)...), nil
}

func (b *jsonSchemaBody) validate(validator *jsonschema.Schema, record *node) (err error) {
	document, err := record.generic()
	if err != nil {
		return placed(err)
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	defer func() {
		if cause := recover(); cause == &b.steps {
			err = fmt.Errorf("checking the record against the schema takes more than %s steps", usertext.Number(mostValidationSteps))
		} else if cause != nil {
			panic(cause)
		}
	}()
	b.steps = 0
	var cause *jsonschema.ValidationError
	if err = validator.Validate(document); errors.As(err, &cause) {
		return violation(record, cause)
	}
	return err
}

// violation tells the cause that lies deepest in the document, and of those the first.
func violation(root *node, err *jsonschema.ValidationError) error {
	var best *jsonschema.ValidationError
	var place *node
	var visit func(*jsonschema.ValidationError)
	visit = func(e *jsonschema.ValidationError) {
		for _, cause := range e.Causes {
			visit(cause)
		}
		here := cmp.Or(root.find(e.InstanceLocation), root)
		if len(e.Causes) == 0 && (best == nil || cmp.Or(len(best.InstanceLocation)-len(e.InstanceLocation), here.offset-place.offset) < 0) {
			best, place = e, here
		}
	}
	visit(err)
	reason := best.ErrorKind.LocalizedString(message.NewPrinter(language.English))
	if len(best.InstanceLocation) > 0 {
		reason = "at " + usertext.Shorten(strings.Join(best.InstanceLocation, ".")) + ", " + reason
	}
	return placed(place.errorf("%.500s", reason))
}
