package koc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

func readAll(ctx context.Context, client *cluster.Client) (*kafka.State, error) {
	state, err := client.Read(ctx, kafka.Scope{ACLs: true})
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(slices.Collect(maps.Keys(state.Topics)), func(name string) bool { return state.Topics[name].Internal })
	if state, err = client.Extend(ctx, state, kafka.Scope{Topics: names, ACLs: true}); err != nil {
		return nil, err
	}
	return state, mustBeWhole(state)
}

func export(ctx context.Context, client *cluster.Client, o options, r *report) error {
	r.progress("Reading the cluster")
	state, err := readAll(ctx, client)
	if err != nil {
		return fmt.Errorf("the cluster can't be exported: %w", err)
	}
	// A topic that was made between the two reads has no configs, and comes in the next export.
	topics := slices.DeleteFunc(slices.Collect(maps.Values(state.Topics)), func(topic kafka.Topic) bool { return !state.Knows(topic.Name) })
	exported, err := spec.Export(topics, slices.Collect(maps.Keys(state.ACLs)), spec.ExportOptions{Koc: true, NoReplicationFactor: o.noFactor})
	if err != nil {
		return fmt.Errorf("the cluster can't be exported: %w", err)
	}
	if state.ACLAccess == kafka.ACLsNoAuthorizer {
		r.info("the cluster has no authorizer, so it has no ACLs")
	}
	for _, leftOut := range exported.LeftOut {
		r.warn("left out: %s", leftOut)
	}
	if info, err := os.Stat(o.exportDir); o.exportDir != "" && (err != nil || !info.IsDir()) {
		r.warn("--dir %s is not a folder, so the file goes to the working folder", usertext.Quote(o.exportDir))
		o.exportDir = ""
	}
	path, err := writeNew(o.exportDir, exported.Text)
	if err != nil {
		return fmt.Errorf("writing the export: %w", err)
	}
	r.info("wrote %s and %s to %s", usertext.Count(exported.Topics, "topic"), usertext.Count(exported.Bindings, "ACL binding"), path)
	return nil
}

// writeNew never replaces a file: a second export within one second takes the next second's name.
func writeNew(dir, text string) (string, error) {
	for at := time.Now(); ; at = at.Add(time.Second) {
		path := filepath.Join(dir, "koc-report-"+at.Format("2006-01-02-150405")+".yaml")
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // It holds no secret, and pipelines collect it.
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		_, err = file.WriteString(text)
		if err = errors.Join(err, file.Close()); err != nil {
			// Half a file would pass for a smaller cluster.
			return "", errors.Join(err, os.Remove(path))
		}
		return path, nil
	}
}
