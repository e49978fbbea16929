package pipeline

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"kastellan/handlers/api"
	"kastellan/kafka"
)

// savedFrom starts the message of each revision that propose saves. A revision without it is someone's edit, which the file may lack.
const savedFrom = "Saved by kastellan propose from "

// A line in the file is reviewed with the rest, and needs no change to the pipeline.
var replacesLine = regexp.MustCompile(`(?m)^#\s*replaces-revision:\s*(\d+)\s*$`)

// origin leaves out the folders of an absolute path, which differ from job to job.
func (f *specFile) origin() string {
	if filepath.IsLocal(f.path) {
		return filepath.ToSlash(filepath.Clean(f.path))
	}
	return filepath.Base(f.path)
}

func (f *specFile) mayReplace(revision int) bool {
	for _, line := range replacesLine.FindAllStringSubmatch(f.text, -1) {
		if line[1] == strconv.Itoa(revision) {
			return true
		}
	}
	return f.replaces == revision
}

// lostEdit describes the edit that saving the file would overwrite, or is empty.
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
			latest.Revision, f.name, latest.Author, f.origin()), nil
	}
	if origin != f.origin() && !s.command.Flags().Changed("spec") {
		f.remarks.Add(kafka.Warning, kafka.Position{}, "spec %s was last saved from %s, which this file replaces; if they are two specs, name each with --spec", f.name, origin)
		s.report.Findings = append(s.report.Findings, f.remarks...)
	}
	return "", nil
}
