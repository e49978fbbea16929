package store

import (
	"context"
	"time"
)

// Person is someone who can sign in, or once could. Nobody is deleted, since history names them.
type Person struct {
	ID       int64
	Name     string
	Disabled bool
	// HasPassword is false until an invitation or a reset has been taken up.
	HasPassword bool
	// SignedInAt is the last time, or zero.
	SignedInAt time.Time
	// TrustedUntil is when the rights of someone who signs in at the provider end. It is zero for a local person.
	TrustedUntil time.Time
	// SameAs names the person whose second account this was, if it was one.
	SameAs string
}

// AtProvider reports whether they sign in at an OpenID Connect provider, and so have no password.
func (p Person) AtProvider() bool {
	return !p.TrustedUntil.IsZero()
}

// Lapsed reports whether they have no rights until they sign in at the provider again.
func (p Person) Lapsed(now time.Time) bool {
	return p.AtProvider() && !p.TrustedUntil.After(now)
}

const personFields = "people.id, people.name, people.disabled, people.password_hash <> '', people.signed_in_at, people.trusted_until, " +
	"ifnull((SELECT name FROM people other WHERE other.id = people.same_as), '')"

func personColumns(p *Person) []any {
	return []any{&p.ID, &p.Name, &p.Disabled, &p.HasPassword, micros{&p.SignedInAt}, micros{&p.TrustedUntil}, &p.SameAs}
}

// Person finds someone by name, in any letter case.
func (r Reader) Person(ctx context.Context, name string) (Person, error) {
	return one(ctx, r, personColumns, "SELECT "+personFields+" FROM people WHERE name = ?", name)
}

// People lists everyone by name.
func (r Reader) People(ctx context.Context) ([]Person, error) {
	return all(ctx, r, personColumns, "SELECT "+personFields+" FROM people ORDER BY name")
}

// PasswordHash is a person's Argon2id hash, or empty.
func (r Reader) PasswordHash(ctx context.Context, personID int64) (string, error) {
	return one(ctx, r, single[string], "SELECT password_hash FROM people WHERE id = ?", personID)
}

// AddPerson adds someone with no grants. With an empty hash they can't sign in yet.
func (t *Tx) AddPerson(ctx context.Context, name, passwordHash string) (Person, error) {
	id, err := t.insert(ctx, "INSERT INTO people (name, password_hash, created_at) VALUES (?, ?, ?)", name, passwordHash, t.Now.UnixMicro())
	return Person{ID: id, Name: name, HasPassword: passwordHash != ""}, err
}

// SetPasswordHash replaces a password. An empty hash takes it away.
func (t *Tx) SetPasswordHash(ctx context.Context, personID int64, hash string) error {
	return t.run(ctx, "UPDATE people SET password_hash = ? WHERE id = ?", hash, personID)
}

// SetDisabled disables or enables someone.
func (t *Tx) SetDisabled(ctx context.Context, personID int64, disabled bool) error {
	return t.run(ctx, "UPDATE people SET disabled = ? WHERE id = ?", disabled, personID)
}

// SetSignedIn records a login.
func (t *Tx) SetSignedIn(ctx context.Context, personID int64) error {
	return t.run(ctx, "UPDATE people SET signed_in_at = ? WHERE id = ?", t.Now.UnixMicro(), personID)
}
