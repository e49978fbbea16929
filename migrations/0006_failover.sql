-- +goose Up
-- What a change without a spec asks for, and the other clusters that have a say in it.
ALTER TABLE changes ADD COLUMN request TEXT NOT NULL DEFAULT '{}';
ALTER TABLE changes ADD COLUMN elsewhere TEXT NOT NULL DEFAULT 'null';

-- Where each copy ended when its stream was cut over. They outlast their stream.
CREATE TABLE turning_points (
    cluster_id        TEXT NOT NULL,
    topic             TEXT NOT NULL,
    origin_cluster_id TEXT NOT NULL,
    origin            TEXT NOT NULL,
    point             TEXT NOT NULL,
    PRIMARY KEY (cluster_id, topic, origin_cluster_id, origin)
) STRICT, WITHOUT ROWID;
