-- +goose Up

-- The topics in which a change loses records, as JSON. It is null for earlier changes, whose plans are read instead.
ALTER TABLE changes ADD COLUMN losses TEXT NOT NULL DEFAULT 'null';
