-- +goose Up

ALTER TABLE revision_details ADD COLUMN schemas INTEGER NOT NULL DEFAULT 0;
