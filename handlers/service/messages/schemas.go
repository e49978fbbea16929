package messages

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/registry"
	"kastellan/kafka/serde"
)

const (
	// mostCompiledBytes bounds the texts of the schemas that are kept compiled. Each counts as at least leastSchemaBytes.
	mostCompiledBytes, leastSchemaBytes = 8 << 20, 8 << 10
	// restFor is how long a registry that was too slow isn't waited for again.
	restFor = 10 * time.Second
	// One reading asks for at most mostMisses ids that give no schema, and waits mostWaits times the pace in all.
	mostMisses, mostWaits = 32, 5
)

type schemaKey struct {
	cluster string
	id      int
}

type compiled struct {
	resolved kafka.ResolvedSchema
	bytes    int
	schema   *serde.Schema
	err      error
}

// schemaCache keeps schemas compiled. The registry's client says what an id stands for, so none outlives its meaning.
type schemaCache struct {
	mu       sync.Mutex
	compiled map[schemaKey]compiled
	bytes    int
	slowAt   map[string]time.Time
}

func (c *schemaCache) compile(cluster string, resolved kafka.ResolvedSchema) (*serde.Schema, error) {
	key := schemaKey{cluster, resolved.ID}
	c.mu.Lock()
	known, found := c.compiled[key]
	c.mu.Unlock()
	if found && reflect.DeepEqual(known.resolved, resolved) {
		return known.schema, known.err
	}
	fresh := compiled{resolved: resolved, bytes: leastSchemaBytes + len(resolved.Text)}
	for _, imported := range resolved.Imports {
		fresh.bytes += len(imported.Text)
	}
	fresh.schema, fresh.err = serde.Compile(resolved)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += fresh.bytes - c.compiled[key].bytes; c.compiled == nil || c.bytes > mostCompiledBytes {
		c.compiled, c.bytes = map[schemaKey]compiled{}, fresh.bytes
	}
	c.compiled[key] = fresh
	return fresh.schema, fresh.err
}

func (c *schemaCache) rests(cluster string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.slowAt[cluster]) < restFor
}

func (c *schemaCache) markSlow(cluster string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slowAt == nil {
		c.slowAt = map[string]time.Time{}
	}
	c.slowAt[cluster] = time.Now()
}

// schemasFor serves one reading, on one goroutine. It is nil without a registry. Once it stops waiting for the registry,
// it still has the schemas that the registry's client has kept.
func (s *Service) schemasFor(ctx context.Context, cluster string) serde.Schemas {
	if !s.clusters.HasRegistry(cluster) {
		return nil
	}
	// A search that is cancelled must not take that for a record without a match.
	ctx = context.WithoutCancel(ctx)
	answers, misses, left := map[int]compiled{}, 0, mostWaits*s.pace.Registry
	var givenUp error
	if s.schemas.rests(cluster) {
		givenUp = errSlowRegistry
	}
	return func(id int) (*serde.Schema, error) {
		if known, found := answers[id]; found {
			return known.schema, known.err
		}
		patience, began := s.pace.Registry, time.Now()
		if givenUp != nil {
			patience = 0
		}
		schema, err := s.schema(ctx, cluster, id, patience)
		switch left -= time.Since(began); {
		case givenUp != nil && errors.Is(err, errSlowRegistry):
			err = givenUp
		case errors.Is(err, errSlowRegistry):
			givenUp = err
			s.schemas.markSlow(cluster)
		case givenUp == nil && (left < 0 || misses >= mostMisses):
			givenUp = errors.New("these records name too many schemas to ask the registry for each")
		}
		if err != nil {
			misses++
		}
		if err == nil || misses <= 1<<12 {
			answers[id] = compiled{schema: schema, err: err}
		}
		return schema, err
	}
}

var errSlowRegistry = errors.New("the Schema Registry doesn't answer in time")

func (s *Service) schema(ctx context.Context, cluster string, id int, patience time.Duration) (*serde.Schema, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var resolved kafka.ResolvedSchema
	err := s.clusters.UseRegistry(cluster, func(client *registry.Client) (err error) {
		resolved, err = client.Resolve(ctx, id)
		return err
	})
	switch {
	case errors.Is(err, registry.ErrNotFound):
		return nil, fmt.Errorf("%w: %w", serde.ErrUnknownSchema, err)
	case err != nil && ctx.Err() != nil:
		return nil, errSlowRegistry
	case err != nil:
		return nil, err
	}
	return s.schemas.compile(cluster, resolved)
}

// SubjectOf finds a version that has the schema with an id, of a subject that the actor may see. The topic's own come first.
func (s *Service) SubjectOf(ctx context.Context, actor service.Actor, at Place, id int) (found kafka.SubjectVersion, err error) {
	if err := s.authorize(ctx, actor, actionRead, at); err != nil {
		return found, err
	}
	var uses []kafka.SubjectVersion
	err = s.clusters.UseRegistry(at.Cluster, func(client *registry.Client) (err error) {
		uses, err = client.UsesOf(ctx, id)
		return err
	})
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return found, err
	}
	visible := actor.Rights.On(grants.Viewer, at.Cluster)
	if uses = slices.DeleteFunc(uses, func(use kafka.SubjectVersion) bool { return !visible.Cover(use.Subject) }); len(uses) == 0 {
		return found, service.Errorf(service.NotFound, "no subject that you may see on %s has schema %d; its subject may be deleted", at.Cluster, id)
	}
	return uses[max(slices.IndexFunc(uses, func(use kafka.SubjectVersion) bool { return strings.HasPrefix(use.Subject, at.Topic+"-") }), 0)], nil
}
