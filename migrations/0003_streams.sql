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
    PRIMARY KEY (stream_id, topic)
) STRICT, WITHOUT ROWID;

-- The streams that a change makes or widens, whose sources have a say in who approves it.
ALTER TABLE changes ADD COLUMN widened TEXT NOT NULL DEFAULT 'null';
ALTER TABLE revision_details ADD COLUMN streams INTEGER NOT NULL DEFAULT 0;
