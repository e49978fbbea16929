package registry

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// The bounds of what one schema may refer to.
const (
	maxDepth       = 32
	maxImports     = 500
	maxImportBytes = 16 << 20
)

// Resolve gives the schema with an id, and all that it refers to. Answers are cached, so callers must not change them.
func (c *Client) Resolve(ctx context.Context, id int) (kafka.ResolvedSchema, error) {
	if known, found := c.resolved.get(id, c.now()); found {
		return known.schema, known.err
	}
	resolved := kafka.ResolvedSchema{ID: id}
	var err error
	if resolved.Schema, err = c.ByID(ctx, id); err == nil {
		resolved.Imports, err = c.Imports(ctx, resolved.Schema)
	}
	if err != nil {
		resolved = kafka.ResolvedSchema{}
	}
	if _, told := errors.AsType[*Error](err); err == nil || told && !errors.Is(err, ErrUnreachable) {
		c.resolved.put(id, resolved, err, c.now())
	}
	return resolved, err
}

// Imports reads what a schema refers to, at any depth. Each comes after those that it refers to itself.
func (c *Client) Imports(ctx context.Context, schema kafka.Schema) ([]kafka.SchemaImport, error) {
	w := walk{client: c, done: map[kafka.SchemaReference]bool{}}
	// A version that is deleted softly still serves the records that were written with it.
	if err := w.follow(sr.WithParams(ctx, sr.ShowDeleted), schema, nil); err != nil {
		return nil, err
	}
	return w.imports, nil
}

type walk struct {
	client  *Client
	done    map[kafka.SchemaReference]bool
	imports []kafka.SchemaImport
	bytes   int
}

func (w *walk) follow(ctx context.Context, schema kafka.Schema, above []kafka.SubjectVersion) error {
	for _, reference := range schema.References {
		target := kafka.SubjectVersion{Subject: reference.Subject, Version: reference.Version}
		switch {
		case slices.Contains(above, target):
			return failure(ErrFailed, "the references go round in a circle, through version %d of %s", target.Version, usertext.Quote(target.Subject))
		case w.done[reference]:
			continue
		case len(above) == maxDepth:
			return failure(ErrFailed, "the references are more than %d deep", maxDepth)
		case len(w.done) == maxImports:
			return failure(ErrFailed, "the schema refers to more than %d others", maxImports)
		}
		w.done[reference] = true
		found, err := w.client.Version(ctx, target.Subject, target.Version)
		if err != nil {
			return err
		}
		if w.bytes += len(found.Text); w.bytes > maxImportBytes {
			return failure(ErrFailed, "the schemas that it refers to are larger than %d MiB", maxImportBytes>>20)
		}
		if err := w.follow(ctx, found.Schema, append(above, target)); err != nil {
			return err
		}
		w.imports = append(w.imports, kafka.SchemaImport{Name: reference.Name, Schema: found.Schema})
	}
	return nil
}
