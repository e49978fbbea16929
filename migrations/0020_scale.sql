-- +goose Up
-- A page of objects looks their owners up here, whatever the number of specs.
CREATE INDEX ownership_by_object ON ownership (cluster_id, kind, object) WHERE field = '';
CREATE INDEX changes_by_prefix ON changes (prefix);

CREATE INDEX audit_by_subject ON audit (substr(action, 1, instr(action, '.')));
-- These find the few entries that a team may see.
CREATE INDEX audit_by_prefix ON audit (prefix, cluster) WHERE cluster <> '';
CREATE INDEX audit_by_spec ON audit (spec_id) WHERE spec_id <> 0;

-- The ids of each day since 1970, in UTC. They overlap where the clock was set back.
CREATE TABLE audit_days (
    day      INTEGER PRIMARY KEY,
    first_id INTEGER NOT NULL,
    last_id  INTEGER NOT NULL
) STRICT;
INSERT INTO audit_days SELECT at / 86400000000, min(id), max(id) FROM audit GROUP BY 1;
DROP INDEX audit_by_time;

-- A trigger also sees the entries of an earlier release that is still serving.
-- +goose StatementBegin
CREATE TRIGGER audit_day AFTER INSERT ON audit BEGIN
    INSERT INTO audit_days VALUES (new.at / 86400000000, new.id, new.id) ON CONFLICT DO UPDATE SET last_id = excluded.last_id;
END;
-- +goose StatementEnd

-- The trigrams that audit_text has, to find words that are shorter than one.
CREATE VIRTUAL TABLE audit_trigrams USING fts5vocab (audit_text, instance);
