-- +goose Up
-- A revoked token stays, so that a worker can be told that from a console that has never heard of it.
CREATE TABLE worker_tokens (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT    NOT NULL,
    secret_hash BLOB    NOT NULL UNIQUE,
    created_by  TEXT    NOT NULL,
    created_at  INTEGER NOT NULL,
    revoked_at  INTEGER
) STRICT;
CREATE UNIQUE INDEX worker_tokens_by_name ON worker_tokens (name) WHERE revoked_at IS NULL;

-- The processes that have been given orders, and haven't said goodbye. Each may be mirroring.
CREATE TABLE workers (
    id         TEXT    PRIMARY KEY,
    name       TEXT    NOT NULL,
    token_id   INTEGER NOT NULL REFERENCES worker_tokens,
    version    TEXT    NOT NULL,
    address    TEXT    NOT NULL,
    started_at INTEGER NOT NULL,
    heard_at   INTEGER NOT NULL,
    -- What it has acknowledged of each stream. That outlasts the stream.
    follows    TEXT    NOT NULL
) STRICT;
