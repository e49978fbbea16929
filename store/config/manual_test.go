package config

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// knownKeys has the keys of each mapping in a configuration: the lists that this package's source gives to reader.mapping,
// and the three that it checks by itself.
func knownKeys(t *testing.T) [][]string {
	sets := [][]string{ssoKeys, webhookKeys, ruleKeys}
	paths, _ := filepath.Glob("*.go")
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if keys := keysOfCall(node); len(keys) > 0 {
				sets = append(sets, keys)
			}
		}
	}
	return sets
}

func keysOfCall(node ast.Node) (keys []string) {
	call, isCall := node.(*ast.CallExpr)
	if !isCall {
		return nil
	}
	if method, isMethod := call.Fun.(*ast.SelectorExpr); !isMethod || method.Sel.Name != "mapping" {
		return nil
	}
	for _, argument := range call.Args[2:] {
		if literal, isLiteral := argument.(*ast.BasicLit); isLiteral {
			keys = append(keys, strings.Trim(literal.Value, `"`))
		}
	}
	return keys
}

var (
	keyTable  = regexp.MustCompile(`(?m)^\| Key \|.*\n(?:\|.*\n)+`)
	firstCell = regexp.MustCompile(`(?m)^\|[^|]*`)
	codeKey   = regexp.MustCompile("`([a-z_]+)")
)

// documentedKeys has, by heading, the keys in the first column of the manual's tables of keys.
func documentedKeys(t *testing.T) map[string][]string {
	sets := map[string][]string{}
	for _, path := range []string{"../../docs/configuration.md", "../../docs/reference/policies.md"} {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for section := range strings.SplitSeq(string(page), "\n##") {
			heading, _, _ := strings.Cut(strings.TrimLeft(section, "# "), "\n")
			cells := firstCell.FindAllString(strings.Join(keyTable.FindAllString(section, -1), ""), -1)
			for _, key := range codeKey.FindAllStringSubmatch(strings.Join(cells, ""), -1) {
				sets[heading] = append(sets[heading], key[1])
			}
		}
	}
	return sets
}

func TestTheManualHasEveryKeyAndNoOther(t *testing.T) {
	within := func(keys []string, sets [][]string) bool {
		return slices.ContainsFunc(sets, func(set []string) bool {
			return !slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(set, key) })
		})
	}
	known := knownKeys(t)
	var documented [][]string
	for heading, keys := range documentedKeys(t) {
		if documented = append(documented, keys); !within(keys, known) {
			t.Errorf("under %s the manual has %v, but no mapping takes all of them", heading, keys)
		}
	}
	for _, keys := range known {
		if !within(keys, documented) {
			t.Errorf("a mapping takes %v, but no section of the manual has all of them", keys)
		}
	}
}
