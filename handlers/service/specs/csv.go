package specs

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
)

// ConvertCSV writes a CSV file as a spec's text. The findings are about the file's lines, and
// with an error among them there is no text.
func (s *Service) ConvertCSV(ctx context.Context, actor service.Actor, file []byte) (text string, findings kafka.Findings, err error) {
	if err := actor.Require(grants.Editor); err != nil {
		return "", nil, err
	}
	err = s.queued(ctx, len(file), func() error {
		text, findings = spec.CSVToYAML(file, spec.CSVOptions{})
		return nil
	})
	return text, findings, err
}
