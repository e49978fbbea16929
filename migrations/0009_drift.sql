-- +goose Up
-- What the last check of each cluster found, for each spec. item is a plan.Drift.
CREATE TABLE drift (
    cluster_id TEXT    NOT NULL,
    spec_id    INTEGER NOT NULL REFERENCES specs,
    kind       TEXT    NOT NULL,
    object     TEXT    NOT NULL,
    -- The name that a person's grants must cover to see it.
    needs      TEXT    NOT NULL,
    first_seen INTEGER NOT NULL,
    -- When it was last seen to drift further.
    changed_at INTEGER NOT NULL,
    item       TEXT    NOT NULL,
    PRIMARY KEY (cluster_id, spec_id, kind, object)
) STRICT;
CREATE INDEX drift_by_name ON drift (cluster_id, needs);

CREATE TABLE drift_checks (
    cluster_id TEXT PRIMARY KEY,
    -- When the last check began, and why it failed, if it did.
    checked_at INTEGER NOT NULL,
    problem    TEXT    NOT NULL,
    -- When the last check that could read the cluster began, and what it was refused.
    read_at    INTEGER,
    unread     TEXT    NOT NULL
) STRICT;
