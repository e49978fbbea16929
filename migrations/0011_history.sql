-- +goose Up
-- An index from objects to what was stored about them. It is made from plans, revisions and the
-- audit log, so emptying it and history_progress only has it made again.
CREATE TABLE history (
    id         INTEGER PRIMARY KEY,
    key        TEXT    NOT NULL,
    -- Empty for a revision, which can be for any cluster.
    cluster_id TEXT    NOT NULL,
    -- 1 is a revision, by its spec and number; 2 an audit entry; 3 a change, whose time is its own.
    source     INTEGER NOT NULL,
    ref        INTEGER NOT NULL,
    number     INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    excerpt    TEXT    NOT NULL
) STRICT;
CREATE UNIQUE INDEX history_by_key ON history (key, cluster_id, source, ref, number, at);

-- The last change, audit entry, and revision of each spec that the index has.
CREATE TABLE history_progress (
    source  INTEGER NOT NULL,
    spec_id INTEGER NOT NULL,
    last    INTEGER NOT NULL,
    PRIMARY KEY (source, spec_id)
) STRICT, WITHOUT ROWID;

-- The changes that were proposed as the inverse of another, with what their reviewers are told.
CREATE TABLE reverts (
    change_id   INTEGER PRIMARY KEY REFERENCES changes,
    reverted_id INTEGER NOT NULL REFERENCES changes,
    notes       TEXT    NOT NULL
) STRICT;
CREATE INDEX reverts_by_reverted ON reverts (reverted_id);
