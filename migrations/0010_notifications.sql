-- +goose Up
-- How far each webhook of the configuration has followed the audit log. Its URL and its secret are never stored.
CREATE TABLE webhooks (
    name     TEXT    PRIMARY KEY,
    audit_id INTEGER NOT NULL
) STRICT;

-- The messages for webhooks. They outlast their webhook.
CREATE TABLE deliveries (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    webhook    TEXT    NOT NULL,
    -- The same in every attempt.
    message_id TEXT    NOT NULL,
    event      TEXT    NOT NULL,
    -- When the event happened, what it was in a line, and the console's page about it.
    at         INTEGER NOT NULL,
    summary    TEXT    NOT NULL,
    page       TEXT    NOT NULL,
    body       TEXT    NOT NULL,
    state      TEXT    NOT NULL,
    attempts   INTEGER NOT NULL,
    tried_at   INTEGER,
    last_error TEXT    NOT NULL,
    due_at     INTEGER NOT NULL,
    give_up_at INTEGER NOT NULL,
    -- Whether later messages wait for this one, and whether a person has asked for it to go first.
    holds      INTEGER NOT NULL,
    urgent     INTEGER NOT NULL
) STRICT;
CREATE INDEX deliveries_by_webhook ON deliveries (webhook, state, id);

-- What each stream is halted by, as far as the audit log has told it.
CREATE TABLE stream_halts (
    stream_id INTEGER PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    causes    TEXT    NOT NULL
) STRICT;
