// Package backups copies the database, and puts a copy back. Only commands call it, so it checks no rights.
package backups

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kastellan/store"
	"kastellan/store/secret"
)

// BrokenSuffix ends the name of a backup whose audit chain is broken, so that it never passes for a sound one or replaces one.
const BrokenSuffix = ".broken-chain"

// Backup is a copy that has been written and checked.
type Backup struct {
	Path  string
	Size  int64
	Audit store.Verification
}

// Write copies the database of a data folder to path, which gets a whole file or none. With replace, path may be an earlier backup of that database.
func Write(ctx context.Context, dataDir, path string, replace bool) (backup Backup, err error) {
	if err := checkTarget(dataDir, path, replace); err != nil {
		return backup, err
	}
	source, err := store.OpenFile(ctx, filepath.Join(dataDir, store.FileName))
	if err != nil {
		return backup, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	// A folder, since SQLite puts a journal beside the file.
	workshop, err := os.MkdirTemp(filepath.Dir(path), ".kastellan-backup-")
	if err != nil {
		return backup, fmt.Errorf("writing %s: %w", path, err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(workshop)) }()
	draft := filepath.Join(workshop, "draft")
	if backup.Size, err = copyOut(ctx, source, draft); err != nil {
		return backup, fmt.Errorf("copying the database to %s: %w", path, err)
	}
	if backup.Audit, err = check(ctx, draft); err != nil {
		return backup, fmt.Errorf("checking the copy: %w", err)
	}
	if backup.Path = path; backup.Audit.Problem != "" {
		backup.Path, replace = path+BrokenSuffix, true
	}
	// Copying takes a while, so the name gets a second look.
	if err := mustBeFree(backup.Path, replace); err != nil {
		return backup, err
	}
	if store.IsBackup(backup.Path) {
		if err := mustSupersede(ctx, source, backup.Path); err != nil {
			return backup, err
		}
	}
	if err := os.Rename(draft, backup.Path); err != nil {
		return backup, err
	}
	return backup, syncPath(filepath.Dir(path))
}

func checkTarget(dataDir, path string, replace bool) error {
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() || path == "" {
		return fmt.Errorf("%q is not a file in a folder that exists", path)
	}
	// The letter case may not count where the folder is.
	name := strings.ToLower(filepath.Base(path))
	reserved := name == store.FileName || strings.HasPrefix(name, store.FileName+"-") || name == secret.FileName || name == store.RestoreMark || strings.HasSuffix(name, ".lock")
	if reserved && sameFile(filepath.Dir(path), dataDir) || sameFile(path, filepath.Join(dataDir, store.FileName)) {
		return fmt.Errorf("%s is one of the console's own files; give the backup another name", path)
	}
	return mustBeFree(path, replace)
}

func mustBeFree(path string, replace bool) error {
	if _, err := os.Lstat(path + "-wal"); err == nil {
		return fmt.Errorf("%s-wal is another database's log, which would damage a backup of that name", path)
	}
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file; name the file to write", path)
	case info.Size() == 0:
		// As mktemp leaves it.
		return nil
	case !store.IsBackup(path):
		return fmt.Errorf("%s exists, and is not a backup; give another name", path)
	case !replace:
		return fmt.Errorf("%s exists; give another name, or --replace", path)
	}
	return nil
}

// mustSupersede keeps the last good backup from a scheduled run on a console that has lost its data, and started afresh.
func mustSupersede(ctx context.Context, source *store.File, path string) error {
	earlier, err := store.OpenCopy(ctx, path)
	if err != nil {
		return fmt.Errorf("%w; give another name, or move that file away", err)
	}
	defer earlier.Close() //nolint:errcheck // It was only read.
	continues, err := source.Continues(ctx, earlier.Reader)
	if err != nil {
		return fmt.Errorf("comparing the database with %s: %w; give another name, or move that file away", path, err)
	}
	if !continues {
		return fmt.Errorf("%s has audit entries that the database lacks, so it is of another console, or from before a loss or a restore; give another name, or move that file away", path)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, err := os.Stat(b)
	return firstErr == nil && err == nil && os.SameFile(first, second)
}

// copyOut leaves a new file on the disk, which only its owner can read.
func copyOut(ctx context.Context, source *store.File, path string) (size int64, err error) {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return 0, err
	}
	if err := source.CopyTo(ctx, path); store.Unwritable(err) {
		return 0, fmt.Errorf("%w; the disk may be full", err)
	} else if err != nil {
		return 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), syncPath(path)
}

func check(ctx context.Context, path string) (audit store.Verification, err error) {
	file, err := store.OpenCopy(ctx, path)
	if err != nil {
		return audit, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := file.CheckIntegrity(ctx); err != nil {
		return audit, err
	}
	return file.VerifyAudit(ctx)
}

// syncPath puts a file, or a folder's list of names, on the disk.
func syncPath(path string) error {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
