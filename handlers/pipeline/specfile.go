package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kastellan/handlers/api"
	"kastellan/handlers/cli"
	"kastellan/handlers/client"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/replicas"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// specFile is a file, and what it is to be planned against.
type specFile struct {
	name, cluster string
	options       plan.Options
	csv           *spec.CSVOptions
	// replaces is a revision that may be replaced although it wasn't saved from this file.
	replaces int

	// origin stands for the file in the messages of its revisions.
	origin string
	text   string
	// converted is set for CSV. The console's places are then not the file's, and its own findings are in csvFindings.
	converted   bool
	csvFindings kafka.Findings
}

func (f *specFile) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the cluster's `NAME` in the console")
	flags.StringVar(&f.name, "spec", "", "the spec's `NAME` in the console (default: the file's, without its extension)")
	flags.BoolVar(&f.options.Release, "release", false, "keep the configs, ACLs and quotas that the spec no longer declares, and stop owning them")
	flags.StringSliceVar(&f.options.Recreate, "recreate", nil, "replace this `TOPIC`, which has recreate: true, although its shape is right")
	flags.Func("throttle", "the `RATE` for copying replicas, such as 50MB/s or none (default: the cluster's)", func(text string) error {
		rate, err := replicas.ParseRate(text)
		f.options.Throttle = &rate
		return err
	})
	flags.IntVar(&f.replaces, "replaces-revision", 0, "let the file replace the revision of this `NUMBER`, which propose did not save from this file")
	f.csv = cli.CSVFlags(command)
	command.ValidArgsFunction = cli.SpecFiles
}

func (f *specFile) check(s *session, path string) error {
	f.origin, s.report.File = originOf(path), path
	if path == "-" && f.name == "" {
		return errors.New("standard input has no name; give the spec's as --spec")
	} else if f.name == "" {
		f.name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	}
	if s.report.Spec, s.report.Cluster = f.name, f.cluster; f.cluster == "" {
		return errors.New("name the cluster with --cluster")
	}
	content, err := cli.ReadSpec(path, s.command.InOrStdin())
	if err != nil {
		return err
	}
	if f.converted = cli.IsCSV(path, content, *f.csv); !f.converted {
		f.text = usertext.DecodeValid(content)
	} else if f.text, f.csvFindings = spec.CSVToYAML(content, *f.csv); f.csvFindings.HasError() {
		s.report.Findings = f.csvFindings
		return s.report.firstError()
	}
	if len(f.text) > spec.MaxBytes {
		return fmt.Errorf("%s is larger than the limit of %d MiB; split it into several specs", path, spec.MaxBytes>>20)
	}
	if err := specs.CheckName(f.name); err != nil {
		return fmt.Errorf("%w; give another as --spec", err)
	}
	return nil
}

func (f *specFile) plan(ctx context.Context, s *session) (api.Plan, error) {
	planned, err := s.console.Plan(ctx, api.PlanRequest{Spec: f.name, Cluster: f.cluster, Text: &f.text, Options: f.options})
	if refusal := client.Refusal(err); refusal != nil && refusal.Errors.HasError() {
		s.report.Findings = f.placed(refusal.Errors)
		return planned, s.report.firstError()
	}
	if err == nil {
		s.report.takePlan(planned)
		s.report.Findings = f.placed(s.report.Findings)
	}
	return planned, err
}

// placed makes the console's findings the file's.
func (f *specFile) placed(findings kafka.Findings) kafka.Findings {
	if !f.converted {
		return findings
	}
	all := append(kafka.Findings{}, f.csvFindings...)
	for _, finding := range findings {
		if !slices.ContainsFunc(f.csvFindings, func(own kafka.Finding) bool { return own.Message == finding.Message }) {
			finding.Position = kafka.Position{}
			all = append(all, finding)
		}
	}
	return all
}

// firstError is the first error among the findings, with its place.
func (r *report) firstError() error {
	all := r.Findings.Of(kafka.Error)
	if len(all) == 0 {
		return errors.New("it has an error that your grants don't cover")
	}
	words := strings.TrimPrefix(r.place(all[0])+": ", ": ") + all[0].Message
	if len(all) > 1 {
		words += " (and " + usertext.Count(len(all)-1, "more error") + ")"
	}
	return errors.New(words)
}
