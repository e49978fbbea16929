package streams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/registry"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// The bounds of a comparison of registries.
const (
	mostSampledTopics = 20
	mostSchemaIDs     = 500
	registryCalls     = 6
	samplePatience    = 3 * time.Second
)

// idCheck gathers the ids of a stream's records, and looks each up in both registries.
type idCheck struct {
	*Service
	stream kafka.Stream

	mu     sync.Mutex
	result plan.SchemaIDs
	uses   map[int]*idUse
}

type idUse struct {
	plan.SchemaUse
	// named is set if a subject has it. One that only records have may be a chance pattern of bytes.
	named bool
}

// compareSchemaIDs gives nil if there is nothing to compare: the source has no registry, or both have the same.
// source is nil if that cluster can't be read, which its registry may still be.
func (s *Service) compareSchemaIDs(ctx context.Context, stream store.Stream, source *kafka.State) *plan.SchemaIDs {
	if !s.clusters.HasRegistry(stream.Source) || s.clusters.ShareRegistry(stream.Source, stream.Destination) {
		return nil
	}
	c := &idCheck{Service: s, stream: stream.Stream, uses: map[int]*idUse{}}
	c.result.NoRegistry, c.result.Uses = !s.clusters.HasRegistry(stream.Destination), []plan.SchemaUse{}
	problem := within(ctx, "a Schema Registry", func(ctx context.Context) error {
		topics, err := s.topicsOf(ctx, stream, source)
		if err != nil {
			return errors.New("the stream's topics can't be listed")
		}
		var sampling sync.WaitGroup
		sampling.Go(func() { c.sample(ctx, topics, source) })
		err = s.clusters.UseRegistry(stream.Source, func(client *registry.Client) error { return c.addSubjects(ctx, client, topics) })
		if sampling.Wait(); err != nil {
			return err
		}
		return c.compare(ctx)
	})
	c.result.Unknown = cmp.Or(problem, c.result.Unknown)
	for _, id := range slices.Sorted(maps.Keys(c.uses)) {
		if use := c.uses[id]; use.named {
			slices.Sort(use.Topics)
			c.result.Uses = append(c.result.Uses, use.SchemaUse)
		}
	}
	return &c.result
}

func (s *Service) topicsOf(ctx context.Context, stream store.Stream, source *kafka.State) (topics []string, err error) {
	if source != nil {
		return plan.CopiedTopics(stream.Stream, source), nil
	}
	rows, err := s.db.StreamTopics(ctx, stream.ID)
	matches := stream.Matcher()
	for _, row := range rows {
		if matches(row.Topic) {
			topics = append(topics, row.Topic)
		}
	}
	return topics, err
}

// add notes that a topic has an id, from its records or else from a subject.
func (c *idCheck) add(id int, topic string, inRecords bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.uses[id] == nil {
		c.uses[id] = &idUse{SchemaUse: plan.SchemaUse{ID: id, Fit: plan.UnknownSchema}}
	}
	use := c.uses[id]
	if !slices.Contains(use.Topics, topic) {
		use.Topics = append(use.Topics, topic)
	}
	use.InRecords, use.named = use.InRecords || inRecords, use.named || !inRecords
}

// sample finds the ids of subjects with other names, and of versions that were deleted.
func (c *idCheck) sample(ctx context.Context, names []string, source *kafka.State) {
	if source == nil {
		c.result.Unsampled = c.stream.Source + " can't be read"
		return
	}
	var topics []kafka.Topic
	for _, name := range names {
		if topic, exists := source.Topics[name]; exists {
			topics = append(topics, topic)
		}
	}
	if len(topics) > mostSampledTopics {
		topics, c.result.Unsampled = topics[:mostSampledTopics], "only the records of the first "+usertext.Count(mostSampledTopics, "topic")+" are sampled"
	} else if len(topics) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, samplePatience)
	defer cancel()
	if err := c.clusters.Sources().Use(c.stream.Source, func(client *cluster.Client) error {
		found := client.SchemaIDs(ctx, topics)
		for _, topic := range topics {
			for _, id := range found[topic.Name].Value {
				c.add(id, topic.Name, true)
			}
			if why := found[topic.Name].Why; why != "" {
				c.result.Unsampled = "the records of " + topic.Name + " can't be sampled, as " + why
			}
		}
		return nil
	}); err != nil {
		c.result.Unsampled = err.Error()
	}
}

// addSubjects adds every version of the subjects that are named after the topics.
func (c *idCheck) addSubjects(ctx context.Context, client *registry.Client, topics []string) error {
	subjects, err := client.Subjects(ctx)
	if err != nil {
		return err
	}
	copied := map[string]bool{}
	for _, topic := range topics {
		copied[topic] = true
	}
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(registryCalls)
	for _, subject := range subjects {
		if topic, _ := kafka.TopicOf(subject); copied[topic] {
			calls.Go(func() error { return c.addVersions(ctx, client, subject, topic) })
		}
	}
	return calls.Wait()
}

func (c *idCheck) addVersions(ctx context.Context, client *registry.Client, subject, topic string) error {
	versions, err := client.Versions(ctx, subject)
	for i := len(versions) - 1; i >= 0 && err == nil; i-- {
		var version kafka.RegisteredSchema
		if version, err = client.Version(ctx, subject, versions[i]); err == nil {
			c.add(version.ID, topic, false)
		} else if errors.Is(err, registry.ErrNotFound) {
			err = nil
		}
	}
	if errors.Is(err, registry.ErrNotFound) {
		// It was deleted meanwhile.
		return nil
	}
	return err
}

// compare takes first the ids that surely are some, and of those the ones that records have.
func (c *idCheck) compare(ctx context.Context) error {
	rank := func(use *idUse) int {
		return slices.Index([][2]bool{{true, true}, {true, false}, {false, true}}, [2]bool{use.named, use.InRecords})
	}
	uses := slices.SortedFunc(maps.Values(c.uses), func(a, b *idUse) int { return cmp.Or(rank(a)-rank(b), a.ID-b.ID) })
	if len(uses) > mostSchemaIDs {
		uses, c.result.Unknown = uses[:mostSchemaIDs], "only "+usertext.Count(mostSchemaIDs, "id")+" are compared"
	}
	var calls errgroup.Group
	calls.SetLimit(registryCalls)
	for _, use := range uses {
		calls.Go(func() error { return c.lookUp(ctx, use) })
	}
	return calls.Wait()
}

func (c *idCheck) lookUp(ctx context.Context, use *idUse) error {
	original, found, err := c.resolve(ctx, c.stream.Source, use.ID)
	if use.named = found || use.named && err != nil; !found {
		return err
	}
	if c.result.NoRegistry {
		use.Fit = plan.MissingSchema
		return nil
	}
	switch other, found, err := c.resolve(ctx, c.stream.Destination, use.ID); {
	case err != nil:
		return err
	case found:
		use.Fit = plan.CompareSchemas(original, other)
	default:
		use.Fit = plan.MissingSchema
	}
	return nil
}

// resolve goes past the cache, so that a registry that has just been put right shows that. Its error names no subject, since everyone who sees the stream reads it.
func (c *idCheck) resolve(ctx context.Context, name string, id int) (schema kafka.ResolvedSchema, found bool, err error) {
	err = c.clusters.UseRegistry(name, func(client *registry.Client) (err error) {
		if schema.Schema, err = client.ByID(ctx, id); errors.Is(err, registry.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if schema.Imports, err = client.Imports(ctx, schema.Schema); err != nil && !errors.Is(err, registry.ErrUnreachable) && ctx.Err() == nil {
			return service.Errorf(service.Unavailable, "the references of schema %d can't be read on %s", id, name)
		}
		found = err == nil
		return err
	})
	return schema, found, err
}
