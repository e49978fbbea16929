package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"kastellan/kafka/grants"
)

// Revision is one saved version of a spec, without its text. It never changes.
type Revision struct {
	SpecID int64
	// Spec, Scope and Archived are the spec's, as they are now.
	Spec     string
	Scope    grants.Scope
	Archived bool

	Number    int
	Newest    bool
	AuthorID  int64
	Author    string
	CreatedAt time.Time
	Message   string
	// Topics, Bindings, Streams, Quotas and Schemas count what the text declares, and Prefix is what all its names start with.
	Topics, Bindings, Streams, Quotas, Schemas int
	Prefix                                     string
	SHA256                                     string
	// MovedFrom is set, to store it, on a revision that a move adds entries to.
	MovedFrom RevisionID
}

// RevisionID names a revision for good.
type RevisionID struct {
	SpecID int64
	Number int
}

// Needs is what a person's grants must cover to read the revision. One from before the
// scope was narrowed can hold names outside it.
func (r Revision) Needs() grants.Scope {
	if r.Newest || r.Scope.HasName(r.Prefix) {
		return r.Scope
	}
	return grants.Scope{Clusters: r.Scope.Clusters, Prefix: grants.CommonPrefix([]string{r.Scope.Prefix, r.Prefix})}
}

const (
	isNewest        = "r.number = (SELECT max(number) FROM revisions WHERE spec_id = specs.id)"
	selectRevisions = `SELECT r.spec_id, specs.name, specs.clusters, specs.prefix, specs.archived, r.number, ` + isNewest + `,
		r.author_id, people.name, r.created_at, r.message, r.topics, r.bindings, ifnull(p.streams, 0), ifnull(p.quotas, 0), ifnull(p.schemas, 0), ifnull(p.prefix, ''), r.sha256
	FROM revisions r JOIN specs ON specs.id = r.spec_id JOIN people ON people.id = r.author_id
		LEFT JOIN revision_details p ON p.spec_id = r.spec_id AND p.number = r.number`
)

func revisionColumns(r *Revision) []any {
	return []any{
		&r.SpecID, &r.Spec, words{&r.Scope.Clusters}, &r.Scope.Prefix, &r.Archived, &r.Number, &r.Newest,
		&r.AuthorID, &r.Author, micros{&r.CreatedAt}, &r.Message, &r.Topics, &r.Bindings, &r.Streams, &r.Quotas, &r.Schemas, &r.Prefix, &r.SHA256,
	}
}

// words scans a column of names with a space between them.
type words struct{ into *[]string }

func (w words) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("names are stored as %T", value)
	}
	if text != "" {
		*w.into = strings.Fields(text)
	}
	return nil
}

// Latest stands for the newest revision.
const Latest = 0

// Revision finds a revision of a spec by its number, or the Latest.
func (r Reader) Revision(ctx context.Context, spec string, number int) (Revision, error) {
	return one(ctx, r, revisionColumns, selectRevisions+" WHERE specs.name = ?1 AND ?2 IN (0, r.number) ORDER BY r.number DESC LIMIT 1", spec, number)
}

// LatestOf is the newest revision of the spec with this id.
func (r Reader) LatestOf(ctx context.Context, specID int64) (Revision, error) {
	return one(ctx, r, revisionColumns, selectRevisions+" WHERE specs.id = ? ORDER BY r.number DESC LIMIT 1", specID)
}

// Revisions lists revisions of a spec, newest first, from the one below a number, or from the Latest.
func (r Reader) Revisions(ctx context.Context, specID int64, below, limit int) ([]Revision, error) {
	return all(ctx, r, revisionColumns, selectRevisions+" WHERE r.spec_id = ?1 AND (?2 = 0 OR r.number < ?2) ORDER BY r.number DESC"+limitTo,
		specID, below, limit)
}

// Specs lists the newest revision of each spec, by name.
func (r Reader) Specs(ctx context.Context) ([]Revision, error) {
	return all(ctx, r, revisionColumns, selectRevisions+" WHERE "+isNewest+" ORDER BY specs.name")
}

// Scopes lists every spec with only its SpecID, Spec and Scope.
func (r Reader) Scopes(ctx context.Context) ([]Revision, error) {
	return all(ctx, r, func(r *Revision) []any { return []any{&r.SpecID, &r.Spec, words{&r.Scope.Clusters}, &r.Scope.Prefix} },
		"SELECT id, name, clusters, prefix FROM specs")
}

// Text is a revision's text.
func (r Reader) Text(ctx context.Context, revision Revision) (string, error) {
	return one(ctx, r, single[string], "SELECT text FROM revisions WHERE spec_id = ? AND number = ?", revision.SpecID, revision.Number)
}

// HashText is the SHA256 of a revision with this text.
func HashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// AddRevision stores a revision, and its spec if SpecID is 0. It returns it as stored.
func (t *Tx) AddRevision(ctx context.Context, r Revision, text string) (Revision, error) {
	if r.SpecID == 0 {
		var err error
		if r.SpecID, err = t.insert(ctx, "INSERT INTO specs (name, clusters, prefix) VALUES (?, ?, ?)", r.Spec, strings.Join(r.Scope.Clusters, " "), r.Scope.Prefix); err != nil {
			return r, err
		}
	}
	r.CreatedAt, r.SHA256, r.Newest = t.Now, HashText(text), true
	err := t.run(ctx, `INSERT INTO revisions (spec_id, number, author_id, created_at, message, topics, bindings, sha256, text)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`, r.SpecID, r.Number, r.AuthorID, r.CreatedAt.UnixMicro(), r.Message, r.Topics, r.Bindings, r.SHA256, text)
	if err != nil {
		return r, err
	}
	return r, t.run(ctx, "INSERT INTO revision_details (spec_id, number, prefix, from_spec_id, from_number, streams, quotas, schemas) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		r.SpecID, r.Number, r.Prefix, r.MovedFrom.SpecID, r.MovedFrom.Number, r.Streams, r.Quotas, r.Schemas)
}

// UpdateSpec stores a spec's name, its scope, and whether it is archived.
func (t *Tx) UpdateSpec(ctx context.Context, r Revision) error {
	return t.run(ctx, "UPDATE specs SET name = ?, clusters = ?, prefix = ?, archived = ? WHERE id = ?",
		r.Spec, strings.Join(r.Scope.Clusters, " "), r.Scope.Prefix, r.Archived, r.SpecID)
}
