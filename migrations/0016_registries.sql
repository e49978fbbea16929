-- +goose Up
-- The Schema Registry of a cluster that was added in the browser. Only secrets holds any, and it is sealed.
CREATE TABLE cluster_registries (
    cluster     TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    urls        TEXT NOT NULL,
    username    TEXT NOT NULL,
    authorities TEXT NOT NULL,
    certificate TEXT NOT NULL,
    secrets     BLOB NOT NULL
) STRICT;
