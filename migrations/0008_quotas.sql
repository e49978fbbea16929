-- +goose Up

ALTER TABLE revision_details ADD COLUMN quotas INTEGER NOT NULL DEFAULT 0;
