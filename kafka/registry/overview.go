package registry

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/errgroup"

	"kastellan/kafka"
)

const (
	// schemaPage keeps an answer under maxAnswer, unless the schemas are far larger than usual.
	schemaPage = 200
	// atOnce leaves most of the library's 16 slots to the calls that people wait for.
	atOnce = 4
	// overviewPatience is how long the latest versions are read for. The names are never cut short.
	overviewPatience = 15 * time.Second
)

// Overview lists the subjects in order, each with its latest version as far as that can be read in a bounded time.
func (c *Client) Overview(ctx context.Context) ([]kafka.ListedSubject, error) {
	names, err := c.Subjects(ctx)
	if err != nil {
		return nil, err
	}
	subjects := make([]kafka.ListedSubject, len(names))
	byName := make(map[string]*kafka.ListedSubject, len(names))
	for i, name := range names {
		subjects[i].Name, byName[name] = name, &subjects[i]
	}
	patient, cancel := context.WithTimeout(ctx, overviewPatience)
	defer cancel()
	c.fillInBulk(patient, byName)
	calls, patient := errgroup.WithContext(patient)
	calls.SetLimit(atOnce)
	for i := range subjects {
		if subject := &subjects[i]; subject.Version == 0 && patient.Err() == nil {
			calls.Go(func() error { return c.fill(patient, subject) })
		}
	}
	_ = calls.Wait() // The subjects that weren't read say so.
	return subjects, ctx.Err()
}

// fillInBulk does nothing on a registry that has no such listing.
func (c *Client) fillInBulk(ctx context.Context, subjects map[string]*kafka.ListedSubject) {
	for offset := 0; offset < len(subjects); offset += schemaPage {
		var page []wireSchema
		if c.get(sr.WithParams(ctx, sr.LatestOnly, sr.Offset(offset), sr.Limit(schemaPage)), "/schemas", &page) != nil {
			return
		}
		for _, w := range page {
			if subject := subjects[w.Subject]; subject != nil && w.Version > subject.Version {
				subject.Version, subject.ID, subject.Type = w.Version, w.ID, w.schema().Type
			}
		}
		if len(page) != schemaPage {
			return
		}
	}
}

// fill gives an error only if asking about other subjects is in vain too.
func (c *Client) fill(ctx context.Context, subject *kafka.ListedSubject) error {
	latest, err := c.Version(ctx, subject.Name, Latest)
	switch {
	case err == nil:
		subject.Version, subject.ID, subject.Type = latest.Version, latest.ID, latest.Type
	case !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrForbidden) && !errors.Is(err, ErrRejected):
		return err
	}
	return nil
}
