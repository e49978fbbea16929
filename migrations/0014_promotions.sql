-- +goose Up
-- A change that proposes the revision which origin_id applied to another cluster.
CREATE TABLE promotions (
    change_id INTEGER PRIMARY KEY REFERENCES changes,
    origin_id INTEGER NOT NULL REFERENCES changes
) STRICT;
