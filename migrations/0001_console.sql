-- Times are microseconds since 1970, UTC.

-- +goose Up
CREATE TABLE people (
    id            INTEGER PRIMARY KEY,
    name          TEXT    NOT NULL COLLATE NOCASE UNIQUE,
    password_hash TEXT    NOT NULL,
    role          TEXT    NOT NULL,
    created_at    INTEGER NOT NULL
) STRICT;

-- Sessions and API tokens. Only the SHA-256 of each secret is kept.
CREATE TABLE credentials (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    secret_hash BLOB    NOT NULL UNIQUE,
    kind        TEXT    NOT NULL,
    person_id   INTEGER NOT NULL REFERENCES people,
    created_at  INTEGER NOT NULL,
    expires_at  INTEGER
) STRICT;

CREATE TABLE specs (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
) STRICT;

-- The text is last, so that lists don't read through it.
CREATE TABLE revisions (
    spec_id    INTEGER NOT NULL REFERENCES specs,
    number     INTEGER NOT NULL,
    author_id  INTEGER NOT NULL REFERENCES people,
    created_at INTEGER NOT NULL,
    message    TEXT    NOT NULL,
    topics     INTEGER NOT NULL,
    bindings   INTEGER NOT NULL,
    sha256     TEXT    NOT NULL,
    text       TEXT    NOT NULL,
    PRIMARY KEY (spec_id, number)
) STRICT;

-- The Kafka cluster id that each configured name last answered with.
CREATE TABLE cluster_ids (
    name       TEXT PRIMARY KEY,
    cluster_id TEXT NOT NULL
) STRICT;

CREATE TABLE ownership (
    cluster_id TEXT    NOT NULL,
    spec_id    INTEGER NOT NULL REFERENCES specs,
    kind       TEXT    NOT NULL,
    object     TEXT    NOT NULL,
    field      TEXT    NOT NULL,
    value      TEXT    NOT NULL,
    PRIMARY KEY (spec_id, cluster_id, kind, object, field)
) STRICT, WITHOUT ROWID;

CREATE TABLE changes (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    spec_id     INTEGER REFERENCES specs,
    revision    INTEGER,
    cluster     TEXT    NOT NULL,
    cluster_id  TEXT    NOT NULL,
    author_id   INTEGER NOT NULL REFERENCES people,
    reason      TEXT    NOT NULL,
    created_at  INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL,
    state       TEXT    NOT NULL,
    digest      TEXT    NOT NULL,
    steps       INTEGER NOT NULL,
    blocked     INTEGER NOT NULL,
    counts      TEXT    NOT NULL,
    options     TEXT    NOT NULL,
    -- The revision of this spec that was last applied to this cluster when the change was proposed, or 0.
    base        INTEGER NOT NULL,
    -- Who pressed Apply, and from where; the audit rows of its steps name them even after a restart.
    applier_id  INTEGER REFERENCES people,
    applied_via TEXT    NOT NULL DEFAULT '',
    applied_from TEXT   NOT NULL DEFAULT '',
    FOREIGN KEY (spec_id, revision) REFERENCES revisions
) STRICT;
CREATE INDEX changes_by_state ON changes (state);
CREATE INDEX changes_by_spec ON changes (spec_id, cluster_id);

CREATE TABLE plans (
    change_id INTEGER PRIMARY KEY REFERENCES changes,
    plan      TEXT NOT NULL
) STRICT;

-- The conversation of a change: comments, approvals, and each change of its state.
CREATE TABLE events (
    id        INTEGER PRIMARY KEY,
    change_id INTEGER NOT NULL REFERENCES changes,
    person_id INTEGER REFERENCES people,
    at        INTEGER NOT NULL,
    kind      TEXT    NOT NULL,
    text      TEXT    NOT NULL
) STRICT;
CREATE INDEX events_by_change ON events (change_id);

CREATE TABLE approvals (
    change_id INTEGER NOT NULL REFERENCES changes,
    person_id INTEGER NOT NULL REFERENCES people,
    digest    TEXT    NOT NULL,
    PRIMARY KEY (change_id, person_id)
) STRICT;

-- A step gets its row before it is sent. One with no row was never sent.
CREATE TABLE journal (
    change_id   INTEGER NOT NULL REFERENCES changes,
    step        INTEGER NOT NULL,
    outcome     TEXT    NOT NULL,
    detail      TEXT    NOT NULL,
    started_at  INTEGER NOT NULL,
    finished_at INTEGER,
    -- Set while the cluster is still to be asked what became of the step.
    unsettled   INTEGER NOT NULL,
    PRIMARY KEY (change_id, step)
) STRICT, WITHOUT ROWID;
CREATE INDEX journal_unsettled ON journal (change_id) WHERE unsettled;

-- The last applied change of each spec on each cluster.
CREATE TABLE deployments (
    spec_id    INTEGER NOT NULL REFERENCES specs,
    cluster_id TEXT    NOT NULL,
    change_id  INTEGER NOT NULL REFERENCES changes,
    PRIMARY KEY (spec_id, cluster_id)
) STRICT;

CREATE TABLE audit (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    at        INTEGER NOT NULL,
    actor     TEXT    NOT NULL,
    via       TEXT    NOT NULL,
    address   TEXT    NOT NULL,
    action    TEXT    NOT NULL,
    outcome   TEXT    NOT NULL,
    cluster   TEXT    NOT NULL,
    object    TEXT    NOT NULL,
    change_id INTEGER NOT NULL,
    reason    TEXT    NOT NULL,
    detail    TEXT    NOT NULL,
    before    TEXT    NOT NULL,
    after     TEXT    NOT NULL,
    hash      TEXT    NOT NULL
) STRICT;
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_actor ON audit (actor COLLATE NOCASE);
CREATE INDEX audit_by_action ON audit (action);
CREATE INDEX audit_by_cluster ON audit (cluster);
CREATE INDEX audit_by_object ON audit (object);
CREATE INDEX audit_by_change ON audit (change_id);

-- Trigrams find any part of a name such as payments.refunds.v2, and text in any script.
CREATE VIRTUAL TABLE audit_text USING fts5 (text, content='', columnsize=0, tokenize='trigram');

-- +goose StatementBegin
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
-- +goose StatementEnd
-- +goose StatementBegin
CREATE TRIGGER audit_is_never_shortened BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
-- +goose StatementEnd
