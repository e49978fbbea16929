package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"kastellan/handlers/api"
)

// savedFrom starts the message of each revision that propose saves. A revision without it is someone's edit, which the file may lack.
const savedFrom = "Saved by kastellan propose from "

// A line in the file is reviewed with the rest, and needs no change to the pipeline.
var replacesLine = regexp.MustCompile(`(?m)^[ \t]*#\s*replaces-revision:\s*(\d+)\s*$`)

// originOf names a file alike in every job, wherever that has its checkout and its working folder: by its path
// in its Git repository, or else from the working folder, or else by its name alone.
func originOf(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil || path == "-" {
		return filepath.Base(path)
	}
	working, _ := os.Getwd() // Nothing is inside an empty one.
	if inside, err := filepath.Rel(cmp.Or(repositoryOf(absolute), working), absolute); err == nil && filepath.IsLocal(inside) {
		return filepath.ToSlash(inside)
	}
	return filepath.Base(path)
}

// repositoryOf is the top folder of the checkout that has a file, or empty.
func repositoryOf(path string) string {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

func (f *specFile) mayReplace(revision int) bool {
	for _, line := range replacesLine.FindAllStringSubmatch(f.text, -1) {
		if line[1] == strconv.Itoa(revision) {
			return true
		}
	}
	return f.replaces == revision
}

// lostEdit describes the edit, or the other file's text, that saving the file would overwrite. It is empty if there is none.
func (f *specFile) lostEdit(ctx context.Context, s *session, planned api.Plan) (string, error) {
	if planned.Revision > 0 || planned.LatestRevision == 0 || f.mayReplace(planned.LatestRevision) {
		return "", nil
	}
	latest, err := s.console.Revision(ctx, f.name, planned.LatestRevision)
	if err != nil {
		return "", err
	}
	origin, proposed := strings.CutPrefix(latest.Message, savedFrom)
	if !proposed {
		return fmt.Sprintf(`revision %[1]d of %[2]s was saved by %[3]s in the console, and %[4]s would overwrite it; `+
			`bring that edit into the file, or decide to drop it, and then add the line "# replaces-revision: %[1]d", or pass --replaces-revision %[1]d`,
			latest.Revision, f.name, latest.Author, f.origin), nil
	}
	if origin != f.origin && !s.command.Flags().Changed("spec") {
		return fmt.Sprintf(`revision %[1]d of %[2]s was saved from %[3]s, and %[4]s would overwrite it; if they are two specs, name this one with --spec; `+
			`if the file has moved, add the line "# replaces-revision: %[1]d", or pass --replaces-revision %[1]d`,
			latest.Revision, f.name, origin, f.origin), nil
	}
	return "", nil
}
