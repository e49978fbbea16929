-- +goose Up
-- The revisions that Brooklin's API has written. Each declares one stream, or disables it.
CREATE TABLE datastream_revisions (
    spec_id INTEGER NOT NULL,
    number  INTEGER NOT NULL,
    name    TEXT    NOT NULL,
    -- The stream that the call asked for, and its connection strings.
    asked   TEXT    NOT NULL,
    -- What the stream begins with if this revision makes it, since a call can ask for paused partitions.
    control TEXT    NOT NULL,
    PRIMARY KEY (spec_id, number),
    FOREIGN KEY (spec_id, number) REFERENCES revisions
) STRICT;
CREATE INDEX datastream_revisions_by_name ON datastream_revisions (name);

-- The stops that count as done for that API: every worker has acknowledged them, or a caller has forced them.
CREATE TABLE settled_stops (
    stream_id     INTEGER PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    -- The stream's, which tells this stop from a later one.
    controlled_at INTEGER NOT NULL
) STRICT;
