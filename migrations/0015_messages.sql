-- +goose Up

-- The right to write test records, which an admin has without it.
ALTER TABLE grants ADD COLUMN produce INTEGER NOT NULL DEFAULT FALSE;

-- The journal of test records, without their contents. A row is added before its record is sent, so that a form
-- which comes twice writes once, and a crash leaves a trace. Its entry goes to the audit log with the outcome.
CREATE TABLE test_records (
    person_id INTEGER NOT NULL REFERENCES people,
    token     TEXT    NOT NULL,
    sent_at   INTEGER NOT NULL,
    entry     TEXT    NOT NULL,
    settled   INTEGER NOT NULL,
    PRIMARY KEY (person_id, token)
) STRICT;
