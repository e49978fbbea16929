package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// Revision is one saved version of a spec, without its text. It never changes.
type Revision struct {
	SpecID    int64
	Spec      string
	Number    int
	AuthorID  int64
	Author    string
	CreatedAt time.Time
	Message   string
	// Topics and Bindings count what the text declares.
	Topics, Bindings int
	SHA256           string
}

const selectRevisions = `SELECT r.spec_id, specs.name, r.number, r.author_id, people.name, r.created_at, r.message, r.topics, r.bindings, r.sha256
	FROM revisions r JOIN specs ON specs.id = r.spec_id JOIN people ON people.id = r.author_id`

func revisionColumns(r *Revision) []any {
	return []any{&r.SpecID, &r.Spec, &r.Number, &r.AuthorID, &r.Author, micros{&r.CreatedAt}, &r.Message, &r.Topics, &r.Bindings, &r.SHA256}
}

// Latest stands for the newest revision.
const Latest = 0

// Revision finds a revision of a spec by its number, or the Latest.
func (r Reader) Revision(ctx context.Context, spec string, number int) (Revision, error) {
	return one(ctx, r, revisionColumns, selectRevisions+" WHERE specs.name = ?1 AND ?2 IN (0, r.number) ORDER BY r.number DESC LIMIT 1", spec, number)
}

// Revisions lists revisions of a spec, newest first, from the one below a number, or from the Latest.
func (r Reader) Revisions(ctx context.Context, specID int64, below, limit int) ([]Revision, error) {
	return all(ctx, r, revisionColumns, selectRevisions+" WHERE r.spec_id = ?1 AND (?2 = 0 OR r.number < ?2) ORDER BY r.number DESC LIMIT ?3",
		specID, below, limit)
}

// Specs lists the newest revision of each spec, by name.
func (r Reader) Specs(ctx context.Context) ([]Revision, error) {
	return all(ctx, r, revisionColumns, selectRevisions+" WHERE r.number = (SELECT max(number) FROM revisions WHERE spec_id = specs.id) ORDER BY specs.name")
}

// Text is a revision's text.
func (r Reader) Text(ctx context.Context, revision Revision) (string, error) {
	return one(ctx, r, single[string], "SELECT text FROM revisions WHERE spec_id = ? AND number = ?", revision.SpecID, revision.Number)
}

// Authors lists who wrote the revisions of a spec from first to last.
func (r Reader) Authors(ctx context.Context, specID int64, first, last int) ([]int64, error) {
	return all(ctx, r, single[int64], "SELECT DISTINCT author_id FROM revisions WHERE spec_id = ? AND number BETWEEN ? AND ?", specID, first, last)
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
		if r.SpecID, err = t.insert(ctx, "INSERT INTO specs (name) VALUES (?)", r.Spec); err != nil {
			return r, err
		}
	}
	r.CreatedAt, r.SHA256 = t.Now, HashText(text)
	return r, t.run(ctx, `INSERT INTO revisions (spec_id, number, author_id, created_at, message, topics, bindings, sha256, text)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`, r.SpecID, r.Number, r.AuthorID, r.CreatedAt.UnixMicro(), r.Message, r.Topics, r.Bindings, r.SHA256, text)
}
