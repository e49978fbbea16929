package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"kastellan/kafka/grants"
)

// Identity is who someone is to an OpenID Connect provider, with what it said at their last sign-in.
type Identity struct {
	ID              int64
	Issuer, Subject string
	// Person is whom it signs in as. It is empty while the identity waits for an admin.
	Person string
	// Name and Email are only labels: people can often choose them.
	Name, Email string
	Groups      []string
	SeenAt      time.Time
}

const selectIdentities = `SELECT i.id, i.issuer, i.subject, ifnull(people.name, ''), i.name, i.email, i.in_groups, i.seen_at
	FROM identities i LEFT JOIN people ON people.id = i.person_id`

func identityColumns(i *Identity) []any {
	return []any{&i.ID, &i.Issuer, &i.Subject, &i.Person, &i.Name, &i.Email, fromJSON(&i.Groups), micros{&i.SeenAt}}
}

// Identity finds one by its number.
func (r Reader) Identity(ctx context.Context, id int64) (Identity, error) {
	return one(ctx, r, identityColumns, selectIdentities+" WHERE i.id = ?", id)
}

// IdentityAt finds one by the only two things that tell who someone is.
func (r Reader) IdentityAt(ctx context.Context, issuer, subject string) (Identity, error) {
	return one(ctx, r, identityColumns, selectIdentities+" WHERE i.issuer = ? AND i.subject = ?", issuer, subject)
}

// IdentityOf finds a person's.
func (r Reader) IdentityOf(ctx context.Context, personID int64) (Identity, error) {
	return one(ctx, r, identityColumns, selectIdentities+" WHERE i.person_id = ?", personID)
}

// Identities lists those that are linked to a person, or else those that wait. The last seen comes first.
func (r Reader) Identities(ctx context.Context, linked bool) ([]Identity, error) {
	return all(ctx, r, identityColumns, selectIdentities+" WHERE (i.person_id IS NOT NULL) = ? ORDER BY i.seen_at DESC, i.id DESC", linked)
}

// SeeIdentity records what a provider has just said of someone, and returns the identity as it is stored.
func (t *Tx) SeeIdentity(ctx context.Context, i Identity) (Identity, error) {
	err := t.run(ctx, `INSERT INTO identities (issuer, subject, name, email, in_groups, seen_at) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (issuer, subject) DO UPDATE SET name = excluded.name, email = excluded.email, in_groups = excluded.in_groups, seen_at = excluded.seen_at`,
		i.Issuer, i.Subject, i.Name, i.Email, toJSON(i.Groups), t.Now.UnixMicro())
	if err != nil {
		return i, err
	}
	return t.IdentityAt(ctx, i.Issuer, i.Subject)
}

// LinkIdentity has an identity sign in as a person.
func (t *Tx) LinkIdentity(ctx context.Context, id, personID int64) error {
	return t.run(ctx, "UPDATE identities SET person_id = ? WHERE id = ?", personID, id)
}

// DeleteIdentity forgets all of one but whom it signed in as.
func (t *Tx) DeleteIdentity(ctx context.Context, id int64) error {
	return errors.Join(t.run(ctx, `INSERT OR REPLACE INTO former_identities (issuer, subject, person_id)
		SELECT issuer, subject, person_id FROM identities WHERE id = ? AND person_id IS NOT NULL`, id),
		t.run(ctx, "DELETE FROM identities WHERE id = ?", id))
}

// FormerPerson names whom an identity signed in as when it was last unlinked.
func (r Reader) FormerPerson(ctx context.Context, i Identity) (string, error) {
	return one(ctx, r, single[string], "SELECT name FROM former_identities JOIN people ON people.id = person_id WHERE issuer = ? AND subject = ?", i.Issuer, i.Subject)
}

// SetTrustedUntil says when a person's rights end. The zero time makes them a local person, whose rights don't.
func (t *Tx) SetTrustedUntil(ctx context.Context, personID int64, until time.Time) error {
	return t.run(ctx, "UPDATE people SET trusted_until = ? WHERE id = ?", sql.NullInt64{Int64: until.UnixMicro(), Valid: !until.IsZero()}, personID)
}

// GroupGrant is a grant for the members of one of the provider's groups.
type GroupGrant struct {
	Group string
	grants.Grant
}

// GroupGrants lists what a person's groups give them, in the order in which it was set.
func (r Reader) GroupGrants(ctx context.Context, personID int64) ([]GroupGrant, error) {
	columns := func(g *GroupGrant) []any {
		return []any{&g.Group, &g.Role, &g.Cluster, &g.Prefix, &g.Messages, &g.Produce}
	}
	return all(ctx, r, columns, "SELECT from_group, role, cluster, prefix, messages, produce FROM grants WHERE person_id = ? AND from_group <> '' ORDER BY id", personID)
}

// SetGroupGrants replaces them.
func (t *Tx) SetGroupGrants(ctx context.Context, personID int64, held []GroupGrant) error {
	err := t.run(ctx, "DELETE FROM grants WHERE person_id = ? AND from_group <> ''", personID)
	for _, g := range held {
		err = errors.Join(err, t.run(ctx, "INSERT INTO grants (person_id, from_group, role, cluster, prefix, messages, produce) VALUES (?, ?, ?, ?, ?, ?, ?)",
			personID, g.Group, g.Role, g.Cluster, g.Prefix, g.Messages, g.Produce))
	}
	return err
}

// HasProviderAdmin is HasAdmin for those who sign in at the provider, and whose rights haven't lapsed.
func (r Reader) HasProviderAdmin(ctx context.Context) (bool, error) {
	return one(ctx, r, single[bool], adminExists+"people.trusted_until > ?)", grants.Admin, r.now().UnixMicro())
}

// HasLocalPeople reports whether anyone has a password that works, or a link to choose one.
func (r Reader) HasLocalPeople(ctx context.Context) (bool, error) {
	return one(ctx, r, single[bool], `SELECT EXISTS (SELECT 1 FROM people WHERE NOT disabled
		AND (password_hash <> '' OR id IN (SELECT person_id FROM credentials WHERE kind = ? AND expires_at > ?)))`, Link, r.now().UnixMicro())
}

// EndLocalLogins ends the sessions that passwords began, and the links to choose one.
func (t *Tx) EndLocalLogins(ctx context.Context) error {
	return t.run(ctx, "DELETE FROM credentials WHERE kind IN (?, ?) AND person_id IN (SELECT id FROM people WHERE trusted_until IS NULL)", Session, Link)
}

// SetSameAs records that an account, and any that were merged into it, was a person's second one. With 0 it stands alone again.
func (t *Tx) SetSameAs(ctx context.Context, accountID, personID int64) error {
	return t.run(ctx, "UPDATE people SET same_as = nullif(?2, 0) WHERE id = ?1 OR same_as = ?1 AND ?2 <> 0", accountID, personID)
}

// SamePerson reports whether a name is a person's own, or that of an account that was merged into theirs.
func (r Reader) SamePerson(ctx context.Context, name string, personID int64) (bool, error) {
	return one(ctx, r, single[bool], "SELECT EXISTS (SELECT 1 FROM people WHERE name = ?1 AND ?2 IN (id, same_as))", name, personID)
}

// HadSecondAccount reports whether an account was merged into a person's.
func (r Reader) HadSecondAccount(ctx context.Context, personID int64) (bool, error) {
	return one(ctx, r, single[bool], "SELECT EXISTS (SELECT 1 FROM people WHERE same_as = ?)", personID)
}
