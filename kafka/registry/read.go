package registry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/sr"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Latest stands for a subject's newest version.
const Latest = -1

const (
	// fullPage is the fewest names at which a registry may have cut its list short.
	fullPage    = 1000
	maxSubjects = 200_000
)

// Subjects lists the names in order, without those that are deleted.
func (c *Client) Subjects(ctx context.Context) ([]string, error) {
	var names []string
	for {
		page, err := c.subjectsFrom(ctx, len(names))
		if err != nil {
			return nil, err
		}
		before := len(names)
		names = append(names, page...)
		slices.Sort(names)
		// A registry that knows no paging gives the same names again.
		if names = slices.Compact(names); len(page) < fullPage || len(names) == before {
			return names, nil
		}
		if len(names) > maxSubjects {
			return nil, failure(ErrFailed, "the registry has more than %s subjects", usertext.Number(maxSubjects))
		}
	}
}

func (c *Client) subjectsFrom(ctx context.Context, offset int) (names []string, err error) {
	err = c.get(sr.WithParams(ctx, sr.Offset(offset)), subjectsPath, &names)
	return names, err
}

// onSubject makes a call whose path has a subject's name.
func (c *Client) onSubject(ctx context.Context, method, before, subject, after string, body, into any) error {
	path, err := pathOf(before, subject, after)
	if err != nil {
		return err
	}
	return c.call(ctx, method, path, body, into)
}

// Versions lists a subject's versions, oldest first.
func (c *Client) Versions(ctx context.Context, subject string) (versions []int, err error) {
	err = c.onSubject(ctx, http.MethodGet, subjectsPath, subject, "/versions", nil, &versions)
	if err == nil && len(versions) == 0 {
		err = ErrNotFound
	}
	slices.Sort(versions)
	return versions, named(err, "subject %s", usertext.Quote(subject))
}

func versionPath(version int) string {
	if version == Latest {
		return "/versions/latest"
	}
	return "/versions/" + strconv.Itoa(version)
}

// Version reads a version of a subject, or the Latest.
func (c *Client) Version(ctx context.Context, subject string, version int) (kafka.RegisteredSchema, error) {
	var w wireSchema
	err := c.onSubject(ctx, http.MethodGet, subjectsPath, subject, versionPath(version), nil, &w)
	if version == Latest {
		return w.registered(subject), named(err, "subject %s", usertext.Quote(subject))
	}
	return w.registered(subject), named(err, "version %d of subject %s", version, usertext.Quote(subject))
}

// ByID reads a schema afresh. Resolve is for reading records.
func (c *Client) ByID(ctx context.Context, id int) (kafka.Schema, error) {
	var w wireSchema
	err := c.get(ctx, "/schemas/ids/"+strconv.Itoa(id), &w)
	return w.schema(), named(err, "schema with id %d", id)
}

// UsesOf lists the versions that have the schema with this id.
func (c *Client) UsesOf(ctx context.Context, id int) (uses []kafka.SubjectVersion, err error) {
	err = c.get(ctx, "/schemas/ids/"+strconv.Itoa(id)+"/versions", &uses)
	slices.SortFunc(uses, kafka.CompareSubjectVersions)
	return uses, named(err, "schema with id %d", id)
}

// ReferencedBy lists the ids of the schemas that refer to a version.
func (c *Client) ReferencedBy(ctx context.Context, subject string, version int) (ids []int, err error) {
	err = c.onSubject(ctx, http.MethodGet, subjectsPath, subject, versionPath(version)+"/referencedby", nil, &ids)
	slices.Sort(ids)
	return ids, named(err, "version %d of subject %s", version, usertext.Quote(subject))
}

// Lookup finds the version of a subject that the registry takes for the same as this schema. Without one, or without the subject, it gives ErrNotFound.
func (c *Client) Lookup(ctx context.Context, subject string, schema kafka.Schema) (kafka.RegisteredSchema, error) {
	var w wireSchema
	err := c.onSubject(ctx, http.MethodPost, subjectsPath, subject, "", toWire(schema), &w)
	return w.registered(subject), named(err, "such schema under subject %s", usertext.Quote(subject))
}

// DefaultCompatibility is the level of the subjects that have none of their own.
func (c *Client) DefaultCompatibility(ctx context.Context) (kafka.CompatibilityLevel, error) {
	var w wireLevel
	err := c.get(ctx, "/config", &w)
	if err == nil && w == (wireLevel{}) {
		err = failure(ErrNotARegistry, "the registry's answer names no compatibility level")
	}
	return cmp.Or(w.Level, w.Set), err
}

// Compatibility is the level that holds for a subject, which needn't exist yet.
func (c *Client) Compatibility(ctx context.Context, subject string) (kafka.SubjectCompatibility, error) {
	var w wireLevel
	err := c.onSubject(ctx, http.MethodGet, "/config", subject, "", nil, &w)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return kafka.SubjectCompatibility{}, err
	}
	if level := cmp.Or(w.Level, w.Set); level != "" {
		return kafka.SubjectCompatibility{Level: level, Own: true}, nil
	}
	level, err := c.DefaultCompatibility(ctx)
	return kafka.SubjectCompatibility{Level: level}, err
}

// Check asks whether a schema may be a subject's next version, under the level that holds now. Any may be
// the first. A schema that the registry can't parse gives ErrRejected, or a verdict against it.
func (c *Client) Check(ctx context.Context, subject string, schema kafka.Schema) (kafka.SchemaVerdict, error) {
	ctx = sr.WithParams(ctx, sr.Verbose)
	var w wireVerdict
	err := c.onSubject(ctx, http.MethodPost, "/compatibility"+subjectsPath, subject, "/versions", toWire(schema), &w)
	if lacksRoute(err) {
		return c.checkEach(ctx, subject, schema)
	}
	return c.verdict(w, err)
}

func (c *Client) verdict(w wireVerdict, err error) (kafka.SchemaVerdict, error) {
	if errors.Is(err, ErrNotFound) {
		return kafka.SchemaVerdict{Compatible: true}, nil
	} else if err != nil {
		return kafka.SchemaVerdict{}, err
	}
	const mostReasons = 20
	verdict := kafka.SchemaVerdict{Compatible: *w.Compatible}
	for _, message := range w.Messages[:min(len(w.Messages), mostReasons)] {
		verdict.Reasons = append(verdict.Reasons, c.quote(message))
	}
	return verdict, nil
}

// checkEach is Check for a registry that compares with only one version at a time.
func (c *Client) checkEach(ctx context.Context, subject string, schema kafka.Schema) (kafka.SchemaVerdict, error) {
	versions, err := c.Versions(ctx, subject)
	if err != nil {
		return c.verdict(wireVerdict{}, err)
	}
	compatibility, err := c.Compatibility(ctx, subject)
	if err != nil {
		return kafka.SchemaVerdict{}, err
	}
	if !compatibility.Level.Transitive() {
		versions = versions[len(versions)-1:]
	}
	for _, version := range slices.Backward(versions) {
		var w wireVerdict
		err := c.onSubject(ctx, http.MethodPost, "/compatibility"+subjectsPath, subject, versionPath(version), toWire(schema), &w)
		if verdict, err := c.verdict(w, err); err != nil || !verdict.Compatible {
			return verdict, err
		}
	}
	return kafka.SchemaVerdict{Compatible: true}, nil
}
