-- +goose Up
-- Who someone is to an OpenID Connect provider, and what it said at their last sign-in.
CREATE TABLE identities (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    issuer    TEXT    NOT NULL,
    subject   TEXT    NOT NULL,
    -- NULL while it waits for an admin.
    person_id INTEGER UNIQUE REFERENCES people,
    name      TEXT    NOT NULL,
    email     TEXT    NOT NULL,
    -- A JSON list. Those that give nothing are kept too, since the next configuration may map them.
    in_groups TEXT    NOT NULL,
    seen_at   INTEGER NOT NULL,
    UNIQUE (issuer, subject)
) STRICT;

-- Whom an identity signed in as when it was last unlinked, so that it doesn't come back as a second person.
CREATE TABLE former_identities (
    issuer    TEXT    NOT NULL,
    subject   TEXT    NOT NULL,
    person_id INTEGER NOT NULL REFERENCES people,
    PRIMARY KEY (issuer, subject)
) STRICT;

-- When the rights of someone with an identity end, unless they sign in again. NULL for a local person.
ALTER TABLE people ADD COLUMN trusted_until INTEGER;
-- The person whose second account this was.
ALTER TABLE people ADD COLUMN same_as INTEGER REFERENCES people;
CREATE INDEX people_by_same_as ON people (same_as) WHERE same_as IS NOT NULL;

-- The provider's group that gives the grant. Empty for one that an admin gave.
ALTER TABLE grants ADD COLUMN from_group TEXT NOT NULL DEFAULT '';
