package store

import (
	"context"
	"errors"

	"kastellan/kafka/grants"
)

// Holder names a person or a team, never both.
type Holder struct {
	Person, Team string
}

func (h Holder) String() string {
	if h.Team != "" {
		return "team " + h.Team
	}
	return h.Person
}

// Grant is a grant that someone holds.
type Grant struct {
	ID int64
	Holder
	grants.Grant
	// Group is the provider's group that gives it. It is empty if an admin did.
	Group string
}

const selectGrants = `SELECT g.id, ifnull(people.name, ''), ifnull(teams.name, ''), g.role, g.cluster, g.prefix, g.messages, g.produce, g.from_group
	FROM grants g LEFT JOIN people ON people.id = g.person_id LEFT JOIN teams ON teams.id = g.team_id`

func grantColumns(g *Grant) []any {
	return []any{&g.ID, &g.Person, &g.Team, &g.Role, &g.Cluster, &g.Prefix, &g.Messages, &g.Produce, &g.Group}
}

// Grant finds a grant.
func (r Reader) Grant(ctx context.Context, id int64) (Grant, error) {
	return one(ctx, r, grantColumns, selectGrants+" WHERE g.id = ?", id)
}

// Grants lists every grant: the teams' by team, then the people's by person.
func (r Reader) Grants(ctx context.Context) ([]Grant, error) {
	return all(ctx, r, grantColumns, selectGrants+" ORDER BY people.name, teams.name, g.prefix, g.cluster, g.id")
}

// Rights are what a person's own grants, their groups' and their teams' come to now. Someone who is disabled or has lapsed has none.
func (r Reader) Rights(ctx context.Context, personID int64) (grants.Rights, error) {
	columns := func(g *grants.Grant) []any {
		return []any{(*string)(&g.Role), &g.Cluster, &g.Prefix, &g.Messages, &g.Produce}
	}
	held, err := all(ctx, r, columns,
		`SELECT role, cluster, prefix, messages, produce FROM grants
		WHERE (person_id = ?1 OR team_id IN (SELECT team_id FROM members WHERE person_id = ?1))
			AND NOT (SELECT disabled OR ifnull(trusted_until <= ?2, FALSE) FROM people WHERE id = ?1)`, personID, r.now().UnixMicro())
	return grants.Of(held...), err
}

// IsAdmin reports whether the person of a name is an admin of everything now. It is false if there is none.
func (r Reader) IsAdmin(ctx context.Context, name string) (bool, error) {
	person, err := r.Person(ctx, name)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	rights, err := r.Rights(ctx, person.ID)
	return rights.Everywhere(grants.Admin), err
}

// adminExists takes a last condition, and the closing bracket.
const adminExists = `SELECT EXISTS (SELECT 1 FROM grants g LEFT JOIN members m ON m.team_id = g.team_id
	JOIN people ON people.id = ifnull(g.person_id, m.person_id)
	WHERE g.role = ? AND g.cluster = '' AND g.prefix = '' AND NOT people.disabled AND `

// HasAdmin reports whether anyone who can sign in with a password is an admin of everything.
func (r Reader) HasAdmin(ctx context.Context) (bool, error) {
	return one(ctx, r, single[bool], adminExists+"people.password_hash <> '')", grants.Admin)
}

// AddGrant gives a grant to a person or team that exists.
func (t *Tx) AddGrant(ctx context.Context, to Holder, g grants.Grant) error {
	return t.run(ctx, `INSERT INTO grants (person_id, team_id, role, cluster, prefix, messages, produce)
		VALUES ((SELECT id FROM people WHERE name = ?), (SELECT id FROM teams WHERE name = ?), ?, ?, ?, ?, ?)`,
		to.Person, to.Team, g.Role, g.Cluster, g.Prefix, g.Messages, g.Produce)
}

// DeleteGrant withdraws a grant.
func (t *Tx) DeleteGrant(ctx context.Context, id int64) error {
	return t.run(ctx, "DELETE FROM grants WHERE id = ?", id)
}
