-- An empty cluster or prefix means all of them. Rows from before this migration get the empty
-- prefix, so only people whose grants cover everything see them.

-- +goose Up
CREATE TABLE teams (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL COLLATE NOCASE UNIQUE
) STRICT;

CREATE TABLE members (
    person_id INTEGER NOT NULL REFERENCES people,
    team_id   INTEGER NOT NULL REFERENCES teams ON DELETE CASCADE,
    PRIMARY KEY (person_id, team_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE grants (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER REFERENCES people,
    team_id   INTEGER REFERENCES teams ON DELETE CASCADE,
    role      TEXT    NOT NULL,
    cluster   TEXT    NOT NULL,
    prefix    TEXT    NOT NULL,
    messages  INTEGER NOT NULL,
    CHECK ((person_id IS NULL) <> (team_id IS NULL))
) STRICT;
CREATE INDEX grants_by_person ON grants (person_id);
CREATE INDEX grants_by_team ON grants (team_id);

INSERT INTO grants (person_id, role, cluster, prefix, messages) SELECT id, role, '', '', FALSE FROM people ORDER BY id;
ALTER TABLE people DROP COLUMN role;
ALTER TABLE people ADD COLUMN disabled INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE people ADD COLUMN signed_in_at INTEGER;

ALTER TABLE credentials ADD COLUMN label TEXT NOT NULL DEFAULT '';
ALTER TABLE credentials ADD COLUMN used_at INTEGER;

-- The scope. Its clusters are names with a space between them.
ALTER TABLE specs ADD COLUMN clusters TEXT NOT NULL DEFAULT '';
ALTER TABLE specs ADD COLUMN prefix TEXT NOT NULL DEFAULT '';
ALTER TABLE specs ADD COLUMN archived INTEGER NOT NULL DEFAULT FALSE;

-- More of a revision. It has a table of its own, since a column after the text would make
-- every list read through the texts.
CREATE TABLE revision_details (
    spec_id INTEGER NOT NULL,
    number  INTEGER NOT NULL,
    -- What all its names start with.
    prefix  TEXT    NOT NULL,
    -- The revision that a move took its new entries from, or zeros.
    from_spec_id INTEGER NOT NULL,
    from_number  INTEGER NOT NULL,
    PRIMARY KEY (spec_id, number),
    FOREIGN KEY (spec_id, number) REFERENCES revisions
) STRICT, WITHOUT ROWID;

-- The names that a change's steps touch, and the prefix that they share.
CREATE TABLE change_names (
    change_id INTEGER NOT NULL REFERENCES changes,
    name      TEXT    NOT NULL,
    PRIMARY KEY (change_id, name)
) STRICT, WITHOUT ROWID;
INSERT INTO change_names SELECT id, '' FROM changes;
ALTER TABLE changes ADD COLUMN prefix TEXT NOT NULL DEFAULT '';
-- A stricter name of its cluster, whose people may see it too, or empty.
ALTER TABLE changes ADD COLUMN reviewed_as TEXT NOT NULL DEFAULT '';

-- Why the change was applied without its approvals, and who has reviewed it since.
ALTER TABLE changes ADD COLUMN emergency TEXT NOT NULL DEFAULT '';
ALTER TABLE changes ADD COLUMN reviewer_id INTEGER REFERENCES people;
CREATE INDEX changes_in_emergency ON changes (id) WHERE emergency <> '';

-- These say who may read an entry. They are not part of it, nor of its hash.
ALTER TABLE audit ADD COLUMN spec_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE audit ADD COLUMN prefix TEXT NOT NULL DEFAULT '';

-- Clusters that were added in the browser. The secrets are sealed with secret.key.
CREATE TABLE clusters (
    id         INTEGER PRIMARY KEY,
    name       TEXT    NOT NULL UNIQUE,
    properties TEXT    NOT NULL,
    secrets    BLOB    NOT NULL,
    approvals  INTEGER NOT NULL,
    -- A request for fewer approvals, which waits for a second admin.
    lower_to   INTEGER NOT NULL DEFAULT 0,
    lower_by   INTEGER REFERENCES people
) STRICT;

-- What a name asked for when it stopped standing for a cluster. The cluster keeps needing
-- that, or one admin could lower it by removing the name and adding another.
CREATE TABLE former_names (
    cluster_id TEXT    NOT NULL,
    name       TEXT    NOT NULL,
    approvals  INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, name)
) STRICT, WITHOUT ROWID;
