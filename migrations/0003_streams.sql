-- +goose Up
-- The streams that have been applied. The ownership table says whose each is.
CREATE TABLE streams (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT    NOT NULL UNIQUE,
    definition TEXT    NOT NULL,
    -- The change that last wrote the definition.
    change_id  INTEGER NOT NULL REFERENCES changes,
    created_at INTEGER NOT NULL,
    control    TEXT    NOT NULL,
    controlled_at INTEGER NOT NULL
) STRICT;

-- The source topics of each stream. One is copied only once it has joined, which is after
-- the check for loops and the creation of its copy.
CREATE TABLE stream_topics (
    stream_id    INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    topic        TEXT    NOT NULL,
    joined       INTEGER NOT NULL,
    -- What "latest" came to, by partition, and the id of the topic that had those offsets.
    starts       TEXT    NOT NULL,
    starts_id    TEXT    NOT NULL,
    -- How many partitions have had a checkpoint.
    checkpointed INTEGER NOT NULL,
    -- The topic on the destination that it joined with, whether the stream created that, and its id if so.
    copy         TEXT    NOT NULL,
    made         INTEGER NOT NULL,
    made_id      TEXT    NOT NULL,
    PRIMARY KEY (stream_id, topic)
) STRICT, WITHOUT ROWID;

-- The streams that a change makes or widens, whose sources have a say in who approves it.
ALTER TABLE changes ADD COLUMN widened TEXT NOT NULL DEFAULT 'null';
ALTER TABLE revision_details ADD COLUMN streams INTEGER NOT NULL DEFAULT 0;

-- The steps that a stream may have sent to its destination, until the audit log has their outcome.
-- They outlast their stream.
CREATE TABLE stream_steps (
    id        INTEGER PRIMARY KEY,
    stream_id INTEGER NOT NULL,
    sent      TEXT    NOT NULL
) STRICT;

-- What each stream did, added up in buckets of several lengths. Times are in microseconds.
CREATE TABLE stream_history (
    stream_id INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    step      INTEGER NOT NULL,
    ends_at   INTEGER NOT NULL,
    -- How much of the bucket was measured.
    length    INTEGER NOT NULL,
    records   INTEGER NOT NULL,
    bytes     INTEGER NOT NULL,
    errors    INTEGER NOT NULL,
    -- The highest that were seen.
    lag       INTEGER NOT NULL,
    delay     INTEGER NOT NULL,
    PRIMARY KEY (stream_id, step, ends_at)
) STRICT, WITHOUT ROWID;

CREATE TABLE stream_incidents (
    id        INTEGER PRIMARY KEY,
    stream_id INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    at        INTEGER NOT NULL,
    topic     TEXT    NOT NULL,
    partition INTEGER NOT NULL,
    message   TEXT    NOT NULL
) STRICT;
CREATE INDEX stream_incidents_by_stream ON stream_incidents (stream_id, id);
