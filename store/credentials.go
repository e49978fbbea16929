package store

import (
	"context"
	"database/sql"
	"time"
)

// CredentialKind keeps a secret of one kind from being used as another.
type CredentialKind string

// The kinds.
const (
	Session CredentialKind = "session"
	Token   CredentialKind = "token"
	// Link lets a person set their password, once.
	Link CredentialKind = "link"
)

// Credential is a session, token or link, without its secret.
type Credential struct {
	ID    int64
	Kind  CredentialKind
	Owner Person
	Label string
	// ExpiresAt and UsedAt are zero for never.
	CreatedAt, ExpiresAt, UsedAt time.Time
}

const selectCredentials = "SELECT c.id, c.kind, c.label, c.created_at, c.expires_at, c.used_at, " + personFields +
	" FROM credentials c JOIN people ON people.id = c.person_id"

func credentialColumns(c *Credential) []any {
	return append([]any{&c.ID, &c.Kind, &c.Label, micros{&c.CreatedAt}, micros{&c.ExpiresAt}, micros{&c.UsedAt}}, personColumns(&c.Owner)...)
}

// AddCredential records the hash of a secret. A lifetime of 0 has no end.
func (t *Tx) AddCredential(ctx context.Context, c Credential, secretHash []byte, lifetime time.Duration) (int64, error) {
	expires := sql.NullInt64{Int64: t.Now.Add(lifetime).UnixMicro(), Valid: lifetime != 0}
	return t.insert(ctx, "INSERT INTO credentials (secret_hash, kind, person_id, label, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?)",
		secretHash, c.Kind, c.Owner.ID, c.Label, t.Now.UnixMicro(), expires)
}

// Credential is the one whose secret has this hash, unless it has expired or its owner is disabled.
func (r Reader) Credential(ctx context.Context, kind CredentialKind, secretHash []byte, now time.Time) (Credential, error) {
	return one(ctx, r, credentialColumns, selectCredentials+
		" WHERE secret_hash = ? AND kind = ? AND (expires_at IS NULL OR expires_at > ?) AND NOT people.disabled", secretHash, kind, now.UnixMicro())
}

// Holds reports whether a session or token is still good.
func (r Reader) Holds(ctx context.Context, id, personID int64, now time.Time) (bool, error) {
	return one(ctx, r, single[bool], "SELECT EXISTS (SELECT 1 FROM credentials WHERE id = ? AND person_id = ? AND (expires_at IS NULL OR expires_at > ?))",
		id, personID, now.UnixMicro())
}

// Token finds an API token by its number.
func (r Reader) Token(ctx context.Context, id int64) (Credential, error) {
	return one(ctx, r, credentialColumns, selectCredentials+" WHERE kind = ? AND c.id = ?", Token, id)
}

// Tokens lists a person's API tokens, or with 0 everyone's, newest first. Expired ones are listed too.
func (r Reader) Tokens(ctx context.Context, personID int64) ([]Credential, error) {
	return all(ctx, r, credentialColumns, selectCredentials+" WHERE kind = ?1 AND ?2 IN (0, c.person_id) ORDER BY c.id DESC", Token, personID)
}

// SetUsed records a use.
func (t *Tx) SetUsed(ctx context.Context, id int64) error {
	return t.run(ctx, "UPDATE credentials SET used_at = ? WHERE id = ?", t.Now.UnixMicro(), id)
}

// DeleteCredential ends one.
func (t *Tx) DeleteCredential(ctx context.Context, id int64) error {
	return t.run(ctx, "DELETE FROM credentials WHERE id = ?", id)
}

// DeleteCredentials ends all that a person has of these kinds, but for the one with the id keep.
func (t *Tx) DeleteCredentials(ctx context.Context, personID, keep int64, kinds ...CredentialKind) error {
	return t.run(ctx, "DELETE FROM credentials WHERE person_id = ? AND id <> ? AND kind IN (SELECT value FROM json_each(?))", personID, keep, toJSON(kinds))
}

// DeleteExpired keeps the table small. Tokens stay, so that their owners can see why they stopped working.
func (t *Tx) DeleteExpired(ctx context.Context) error {
	return t.run(ctx, "DELETE FROM credentials WHERE kind <> ? AND expires_at <= ?", Token, t.Now.UnixMicro())
}
