package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// manualPage has what a page points to, and what others can point to in it.
type manualPage struct {
	links   []string
	anchors map[string]bool
	// files are the paths in this repository that it names as code.
	files []string
}

var (
	// GitHub drops these from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	sourcePath  = regexp.MustCompile(`^(kafka|handlers|store|views|web|migrations|examples)/[\w./-]+$`)
	pagePath    = regexp.MustCompile(`docs/[\w/-]+\.md`)
)

func parseManualPage(source []byte) manualPage {
	page := manualPage{anchors: map[string]bool{}}
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			title := strings.ToLower(string(node.Lines().Value(source)))
			page.anchors[strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")] = true
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.Text:
			if code := node.Value(source); node.Parent().Kind() == ast.KindCodeSpan && sourcePath.Match(code) {
				page.files = append(page.files, string(code))
			}
		}
		return ast.WalkContinue, nil
	})
	return page
}

// readFiles reads the files under the checkout whose paths match, leaving out what a build has put there.
func readFiles(t *testing.T, paths string) map[string][]byte {
	t.Helper()
	files, wanted, checkout := map[string][]byte{}, regexp.MustCompile(paths), os.DirFS(".")
	err := fs.WalkDir(checkout, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != "." && (entry.Name() == "node_modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case wanted.MatchString(path):
			files[path], err = fs.ReadFile(checkout, path)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("reading %s gave %d files: %v", paths, len(files), err)
	}
	return files
}

func TestManualPointsOnlyToWhatExists(t *testing.T) {
	pages := map[string]manualPage{}
	for path, source := range readFiles(t, `^(README|docs/.*)\.md$`) {
		pages[path] = parseManualPage(source)
	}
	inReadme := map[string]bool{"README.md": true}
	for path, page := range pages {
		for _, link := range page.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !pages[target].anchors[anchor] {
				t.Errorf("%s links to %s, which isn't there", path, link)
			}
			inReadme[target] = inReadme[target] || path == "README.md"
		}
		for _, file := range page.files {
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s names %s, which isn't there", path, file)
			}
		}
	}
	for path := range pages {
		if !inReadme[path] {
			t.Errorf("the README doesn't list %s", path)
		}
	}
}

func TestManualHasThePagesThatCodeNames(t *testing.T) {
	for path, source := range readFiles(t, `\.(go|templ|ts|yaml|service)$|^(Make|Docker)file$`) {
		for _, page := range pagePath.FindAllString(string(source), -1) {
			if _, err := os.Stat(page); err != nil {
				t.Errorf("%s names %s, which isn't there", path, page)
			}
		}
	}
}
