package schemas

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/registry"
	"kastellan/kafka/usertext"
)

const (
	// Each of these takes a call of its own.
	mostVersionIDs = 25
	mostReferrers  = 50
	callsAtOnce    = 6
	// extrasPatience bounds all that a subject's page can do without.
	extrasPatience = 5 * time.Second

	noSubject = "the registry has no subject %s"
	noID      = "the registry has no schema with id %d"
)

// use lends the registry for a subject that the actor's grants cover. Any other answers as one that isn't there.
func (s *Service) use(ctx context.Context, actor service.Actor, cluster, subject string, work func(*registry.Client, []int) error) error {
	if err := s.clusters.Require(actor, cluster); err != nil {
		return err
	}
	return s.clusters.UseRegistry(cluster, func(client *registry.Client) error {
		if !actor.Rights.On(grants.Viewer, cluster).Cover(subject) {
			return service.Hide(noSubject, usertext.Quote(subject))
		}
		versions, err := client.Versions(ctx, subject)
		if errors.Is(err, registry.ErrRejected) {
			return service.Errorf(service.NotFound, noSubject, usertext.Quote(subject))
		} else if err != nil {
			return err
		}
		return work(client, versions)
	})
}

// Subject reads a subject afresh, with one of its versions or, for 0, the latest.
func (s *Service) Subject(ctx context.Context, actor service.Actor, cluster, name string, version int) (kafka.Subject, error) {
	var subject kafka.Subject
	covered := actor.Rights.On(grants.Viewer, cluster)
	err := s.use(ctx, actor, cluster, name, func(client *registry.Client, versions []int) (err error) {
		if subject.RegisteredSchema, err = readVersion(ctx, client, covered, name, versions, cmp.Or(version, versions[len(versions)-1])); err != nil {
			return err
		}
		addExtras(ctx, client, covered, versions, &subject)
		return ctx.Err()
	})
	if err != nil {
		return subject, err
	}
	owners, known, err := s.owners(ctx, actor, cluster)
	subject.Owners, subject.Managed = known.Among(owners[name]), len(owners[name]) > 0
	return subject, err
}

func readVersion(ctx context.Context, client *registry.Client, covered grants.Names, subject string, versions []int, version int) (kafka.RegisteredSchema, error) {
	if !slices.Contains(versions, version) {
		return kafka.RegisteredSchema{}, service.Errorf(service.NotFound, "subject %s has no version %d", usertext.Quote(subject), version)
	}
	found, err := client.Version(ctx, subject, version)
	hideReferences(found.References, covered)
	return found, err
}

// hideReferences leaves their names, which the schema's own text has.
func hideReferences(references []kafka.SchemaReference, covered grants.Names) {
	for i, reference := range references {
		if !covered.Cover(reference.Subject) {
			references[i] = kafka.SchemaReference{Name: reference.Name}
		}
	}
}

func addExtras(ctx context.Context, client *registry.Client, covered grants.Names, versions []int, subject *kafka.Subject) {
	ctx, cancel := context.WithTimeout(ctx, extrasPatience)
	defer cancel()
	shown := subject.RegisteredSchema
	var calls errgroup.Group
	calls.SetLimit(callsAtOnce)
	calls.Go(func() error {
		subject.Compatibility = fact(client.Compatibility(ctx, shown.Subject))
		return nil
	})
	calls.Go(func() error {
		referrers, more, err := readReferrers(ctx, client, covered, shown.SubjectVersion)
		subject.ReferencedBy, subject.MoreReferrers = fact(referrers, err), more
		return nil
	})
	subject.Versions = make([]kafka.ListedVersion, len(versions))
	for i := range subject.Versions {
		listed := &subject.Versions[i]
		if listed.Version = versions[len(versions)-1-i]; listed.Version == shown.Version {
			listed.ID = shown.ID
		} else if i < mostVersionIDs {
			calls.Go(func() error {
				other, err := client.Version(ctx, shown.Subject, listed.Version)
				listed.ID = other.ID
				return err
			})
		}
	}
	_ = calls.Wait() // A version whose id couldn't be read has none.
}

func fact[T any](value T, err error) kafka.Fact[T] {
	if errors.Is(err, context.DeadlineExceeded) {
		return kafka.Unknown[T]("the registry didn't answer in time")
	} else if err != nil {
		return kafka.Unknown[T](err.Error())
	}
	return kafka.Known(value)
}

func readReferrers(ctx context.Context, client *registry.Client, covered grants.Names, target kafka.SubjectVersion) (referrers []kafka.SubjectVersion, more bool, err error) {
	ids, err := client.ReferencedBy(ctx, target.Subject, target.Version)
	if err != nil {
		return nil, false, err
	}
	uses := make([][]kafka.SubjectVersion, min(len(ids), mostReferrers))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(callsAtOnce)
	for i := range uses {
		calls.Go(func() (err error) {
			// One that was deleted since is no referrer.
			if uses[i], err = client.UsesOf(ctx, ids[len(ids)-1-i]); errors.Is(err, registry.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	err = calls.Wait()
	referrers = usesWithin(slices.Concat(uses...), covered)
	slices.SortFunc(referrers, kafka.CompareSubjectVersions)
	return referrers, len(ids) > mostReferrers, err
}

func usesWithin(uses []kafka.SubjectVersion, covered grants.Names) []kafka.SubjectVersion {
	return slices.DeleteFunc(uses, func(use kafka.SubjectVersion) bool { return !covered.Cover(use.Subject) })
}

// Comparison is two versions of a subject.
type Comparison struct {
	From, To kafka.RegisteredSchema
	// Versions are all, oldest first.
	Versions []int
}

// Compare reads two versions. For 0, to is the latest, and from the one before to, or to itself if that is the first.
func (s *Service) Compare(ctx context.Context, actor service.Actor, cluster, name string, from, to int) (c Comparison, err error) {
	covered := actor.Rights.On(grants.Viewer, cluster)
	err = s.use(ctx, actor, cluster, name, func(client *registry.Client, versions []int) (err error) {
		c.Versions, to = versions, cmp.Or(to, versions[len(versions)-1])
		if c.To, err = readVersion(ctx, client, covered, name, versions, to); err == nil {
			c.From, err = readVersion(ctx, client, covered, name, versions, cmp.Or(from, versions[max(0, slices.Index(versions, to)-1)]))
		}
		return err
	})
	return c, err
}

// ByID finds a schema that a version within the actor's grants has. One that no subject has any more takes a grant on all names.
func (s *Service) ByID(ctx context.Context, actor service.Actor, cluster string, id int) (kafka.SchemaWithID, error) {
	found := kafka.SchemaWithID{ID: id}
	if err := s.clusters.Require(actor, cluster); err != nil {
		return found, err
	}
	if id < 1 || id > math.MaxInt32 {
		return found, service.BadField("id", "a schema's id is a number from 1 to %s", usertext.Number(math.MaxInt32))
	}
	covered := actor.Rights.On(grants.Viewer, cluster)
	err := s.clusters.UseRegistry(cluster, func(client *registry.Client) error {
		uses, err := client.UsesOf(ctx, id)
		if err != nil && !errors.Is(err, registry.ErrNotFound) {
			return err
		}
		if found.Uses = usesWithin(uses, covered); len(found.Uses) == 0 && !covered.Cover(grants.All) {
			return service.Hide(noID, id)
		}
		found.Schema, err = client.ByID(ctx, id)
		hideReferences(found.References, covered)
		return err
	})
	return found, err
}
