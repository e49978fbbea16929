-- +goose Up
-- The reassignments of a change, written before any is sent. They run, and reserve their topics, while the change is applying.
CREATE TABLE moves (
    change_id    INTEGER PRIMARY KEY REFERENCES changes,
    topics       TEXT    NOT NULL,
    -- Set once the cluster has answered for every partition.
    sent         INTEGER NOT NULL DEFAULT FALSE,
    -- In bytes a second, or 0.
    throttle     INTEGER NOT NULL,
    cancelled_by TEXT    NOT NULL DEFAULT '',
    -- Set if an admin has had the console stop waiting for a cluster that it can't read.
    given_up     INTEGER NOT NULL DEFAULT FALSE
) STRICT;

-- Each throttle config that the console has set, written before it is, and kept until it has been put back.
CREATE TABLE throttles (
    cluster_id TEXT    NOT NULL,
    -- Empty for a broker's config.
    topic      TEXT    NOT NULL,
    broker     INTEGER NOT NULL,
    name       TEXT    NOT NULL,
    before     TEXT    NOT NULL,
    wanted     TEXT    NOT NULL,
    ours       TEXT    NOT NULL,
    confirmed  INTEGER NOT NULL,
    -- The last change that it was set for.
    change_id  INTEGER NOT NULL REFERENCES changes,
    PRIMARY KEY (cluster_id, topic, broker, name)
) STRICT;
