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
}

const personFields = "people.id, people.name, people.disabled, people.password_hash <> '', people.signed_in_at"

func personColumns(p *Person) []any {
	return []any{&p.ID, &p.Name, &p.Disabled, &p.HasPassword, micros{&p.SignedInAt}}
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
