-- +goose Up

-- What the reset or the deletion of a group found, and was about to write. It is stored before the call, so that a crash can't lose the way back.
CREATE TABLE offset_moves (
    change_id INTEGER PRIMARY KEY REFERENCES changes,
    moves     TEXT NOT NULL
) STRICT;
