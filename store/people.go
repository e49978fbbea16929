package store

import (
	"context"
	"database/sql"
	"slices"
	"time"
)

// Role is what a person may do. Each includes those before it.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Editor   Role = "editor"
	Approver Role = "approver"
	Admin    Role = "admin"
)

// Roles lists the roles, the least first.
func Roles() []Role {
	return []Role{Viewer, Editor, Approver, Admin}
}

// Includes reports whether this role may do what another may.
func (r Role) Includes(other Role) bool {
	return slices.Index(Roles(), r) >= slices.Index(Roles(), other)
}

// Person is someone who can sign in.
type Person struct {
	ID   int64
	Name string
	Role Role
}

const personFields = "people.id, people.name, people.role"

func personColumns(p *Person) []any {
	return []any{&p.ID, &p.Name, &p.Role}
}

// Person finds someone by name, in any letter case.
func (r Reader) Person(ctx context.Context, name string) (Person, error) {
	return one(ctx, r, personColumns, "SELECT "+personFields+" FROM people WHERE name = ?", name)
}

// People lists everyone by name.
func (r Reader) People(ctx context.Context) ([]Person, error) {
	return all(ctx, r, personColumns, "SELECT "+personFields+" FROM people ORDER BY name")
}

// PasswordHash is a person's Argon2id hash.
func (r Reader) PasswordHash(ctx context.Context, personID int64) (string, error) {
	return one(ctx, r, single[string], "SELECT password_hash FROM people WHERE id = ?", personID)
}

// AddPerson adds someone.
func (t *Tx) AddPerson(ctx context.Context, name string, role Role, passwordHash string) (Person, error) {
	id, err := t.insert(ctx, "INSERT INTO people (name, password_hash, role, created_at) VALUES (?, ?, ?, ?)",
		name, passwordHash, role, t.Now.UnixMicro())
	return Person{ID: id, Name: name, Role: role}, err
}

// CredentialKind keeps a session from being used as a token, and the reverse.
type CredentialKind string

// The kinds.
const (
	Session CredentialKind = "session"
	Token   CredentialKind = "token"
)

// AddCredential records the hash of a secret. A lifetime of 0 has no end.
func (t *Tx) AddCredential(ctx context.Context, kind CredentialKind, secretHash []byte, personID int64, lifetime time.Duration) (int64, error) {
	expires := sql.NullInt64{Int64: t.Now.Add(lifetime).UnixMicro(), Valid: lifetime != 0}
	return t.insert(ctx, "INSERT INTO credentials (secret_hash, kind, person_id, created_at, expires_at) VALUES (?, ?, ?, ?, ?)",
		secretHash, kind, personID, t.Now.UnixMicro(), expires)
}

// CredentialOwner is the person whose secret has this hash, unless it has expired.
func (r Reader) CredentialOwner(ctx context.Context, kind CredentialKind, secretHash []byte, now time.Time) (Person, error) {
	return one(ctx, r, personColumns, "SELECT "+personFields+` FROM credentials JOIN people ON people.id = person_id
		WHERE secret_hash = ? AND kind = ? AND (expires_at IS NULL OR expires_at > ?)`, secretHash, kind, now.UnixMicro())
}

// DeleteCredential ends a session or token.
func (t *Tx) DeleteCredential(ctx context.Context, secretHash []byte) error {
	return t.run(ctx, "DELETE FROM credentials WHERE secret_hash = ?", secretHash)
}

// DeleteExpiredSessions keeps the table small.
func (t *Tx) DeleteExpiredSessions(ctx context.Context) error {
	return t.run(ctx, "DELETE FROM credentials WHERE kind = ? AND expires_at <= ?", Session, t.Now.UnixMicro())
}
