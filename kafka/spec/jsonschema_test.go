package spec_test

import (
	"errors"
	"fmt"
	"go/scanner"
	"go/token"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// Compiling also checks the schema against draft 7's own.
var compiledJSONSchema = sync.OnceValue(func() *jsonschema.Schema {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(spec.JSONSchema()))
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(err, compiler.AddResource("urn:spec", document)); err != nil {
		panic(err)
	}
	return compiler.MustCompile("urn:spec")
})

var errNotPlainYAML = errors.New("the YAML library refuses it")

// asJSON reads a text as an editor does, with no code of the parser's.
func asJSON(text string) (documents []any, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, errors.Join(errNotPlainYAML, err)
		}
		documents = append(documents, jsonValue(document))
	}
}

func jsonValue(value any) any {
	object := map[string]any{}
	switch value := value.(type) {
	case time.Time:
		return value.Format(time.DateOnly)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = jsonValue(item)
		}
		return list
	case map[string]any:
		for key, item := range value {
			object[key] = jsonValue(item)
		}
	case map[any]any:
		for key, item := range value {
			object[fmt.Sprint(key)] = jsonValue(item)
		}
	default:
		return value
	}
	return object
}

func fitsJSONSchema(text string) error {
	documents, err := asJSON(text)
	for _, document := range documents {
		err = errors.Join(err, compiledJSONSchema().Validate(document))
	}
	return err
}

// mustFitJSONSchema passes over what the YAML library itself refuses, such as a key that comes twice.
func mustFitJSONSchema(t *testing.T, text string) {
	t.Helper()
	if err := fitsJSONSchema(usertext.DecodeValid([]byte(text))); err != nil && !errors.Is(err, errNotPlainYAML) {
		t.Errorf("the JSON Schema refuses a valid spec: %v\n%s", err, text)
	}
}

func parses(text string) bool {
	_, findings := spec.Parse([]byte(text))
	return !findings.HasError()
}

var (
	yamlBlock  = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	txtarStart = regexp.MustCompile(`(?m)^-- .* --$`)
)

// textsIn gives what may be specs: a YAML file, the blocks of a page, the files of a script, the strings of a test.
func textsIn(name, content string) (texts []string) {
	switch path.Ext(name) {
	case ".md":
		for _, block := range yamlBlock.FindAllStringSubmatch(content, -1) {
			texts = append(texts, block[1])
		}
	case ".txtar":
		return txtarStart.Split(content, -1)
	case ".go":
		var words scanner.Scanner
		words.Init(token.NewFileSet().AddFile(name, -1, len(content)), []byte(content), nil, 0)
		for _, kind, word := words.Scan(); kind != token.EOF; _, kind, word = words.Scan() {
			if text, err := strconv.Unquote(word); kind == token.STRING && err == nil && strings.Contains(text, ":") {
				texts = append(texts, text)
			}
		}
	default:
		return []string{content}
	}
	return texts
}

func TestEveryValidSpecInTheTreeFitsTheJSONSchema(t *testing.T) {
	t.Parallel()
	tree, found := os.DirFS("../.."), map[string]int{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || name != "." && entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		kind := path.Ext(name)
		if err != nil || kind != ".yaml" && kind != ".md" && kind != ".txtar" && !strings.HasSuffix(name, "_test.go") || strings.Contains(name, "jsonschema") {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		for _, text := range textsIn(name, string(content)) {
			if parses(text) {
				found[kind]++
				mustFitJSONSchema(t, text)
			}
		}
		return err
	})
	if err != nil || found[".yaml"] < 15 || found[".md"] < 4 || found[".txtar"] < 2 || found[".go"] < 200 {
		t.Errorf("found only %v: %v", found, err)
	}
	t.Log(found)
	dice := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		mustFitJSONSchema(t, randomSpec(dice, "a"))
	}
}

// These are the differences that docs/specs.md states.
func TestWhereTheJSONSchemaIsLaxerOrStricter(t *testing.T) {
	for _, text := range []string{
		"# nothing",
		"topics: [{name: a, replicationFactor: 1, replication.factor: 2}]",
		"defaults: {retention.mss: 1}",
		"defaults: {retention.ms: 010}",
		"defaults: {retention.ms: 9223372036854775808}",
		"topics: [{name: a, partitions: '0'}]",
		"quotas: [{ip: 192.0.2.1, user: a, producer-byte-rate: 1}]",
		"streams: [{name: a, source: b, pattern: '('}]",
		"schemas: [{subject: a, schema: '{'}]",
	} {
		if err := fitsJSONSchema(text); err != nil || parses(text) {
			t.Errorf("the schema is not laxer for %s: %v", text, err)
		}
	}
	for _, text := range []string{"topics: []\ntopics: []", "topics: [{name: a, partİtİons: 1}]"} {
		if fitsJSONSchema(text) == nil || !parses(text) {
			t.Errorf("the schema is not stricter for %s", text)
		}
	}
}
