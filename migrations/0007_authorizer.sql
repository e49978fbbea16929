-- +goose Up
-- What an admin says of a cluster's authorizer, as a broker's file has it. Empty is "not said".
ALTER TABLE clusters ADD COLUMN super_users TEXT NOT NULL DEFAULT '';
ALTER TABLE clusters ADD COLUMN allow_everyone TEXT NOT NULL DEFAULT '' CHECK (allow_everyone IN ('', 'true', 'false'));
