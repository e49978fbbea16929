package store

import "context"

// Team is people who share grants.
type Team struct {
	ID   int64
	Name string
}

func teamColumns(t *Team) []any {
	return []any{&t.ID, &t.Name}
}

// Team finds a team by name, in any letter case.
func (r Reader) Team(ctx context.Context, name string) (Team, error) {
	return one(ctx, r, teamColumns, "SELECT id, name FROM teams WHERE name = ?", name)
}

// Teams lists the teams by name.
func (r Reader) Teams(ctx context.Context) ([]Team, error) {
	return all(ctx, r, teamColumns, "SELECT id, name FROM teams ORDER BY name")
}

// Membership is a person in a team.
type Membership struct {
	Team, Person string
}

// Memberships lists who is in which team, by team and then person.
func (r Reader) Memberships(ctx context.Context) ([]Membership, error) {
	return all(ctx, r, func(m *Membership) []any { return []any{&m.Team, &m.Person} },
		"SELECT teams.name, people.name FROM members JOIN teams ON teams.id = team_id JOIN people ON people.id = person_id ORDER BY 1, 2")
}

// AddTeam adds an empty team.
func (t *Tx) AddTeam(ctx context.Context, name string) error {
	return t.run(ctx, "INSERT INTO teams (name) VALUES (?)", name)
}

// DeleteTeam deletes a team with its grants.
func (t *Tx) DeleteTeam(ctx context.Context, id int64) error {
	return t.run(ctx, "DELETE FROM teams WHERE id = ?", id)
}

// SetMember puts someone in a team or takes them out, and reports whether that changed anything.
func (t *Tx) SetMember(ctx context.Context, teamID, personID int64, member bool) (bool, error) {
	query := "DELETE FROM members WHERE team_id = ? AND person_id = ?"
	if member {
		query = "INSERT OR IGNORE INTO members (team_id, person_id) VALUES (?, ?)"
	}
	result, err := t.exec(ctx, query, teamID, personID)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
