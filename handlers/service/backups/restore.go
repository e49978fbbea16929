package backups

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"kastellan/handlers/service/clusters"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

// Restoring says what to restore, and how.
type Restoring struct {
	DataDir, Backup string
	// KeyFile is a copy of the secret.key that the backup goes with. Without it, the folder keeps the key that it has.
	KeyFile string
	// KeepTokens lets the backup's API and worker tokens work, those that were revoked since too.
	KeepTokens bool
	// BrokenChain accepts an audit log that doesn't verify.
	BrokenChain bool
}

// Restored is what a restore has done.
type Restored struct {
	// Audit is of the backup.
	Audit store.Verification
	Precautions
	// Locked are the clusters with a login that the key doesn't decrypt.
	Locked []string
	// Aside is the folder that has the files which were replaced, or empty.
	Aside string
	// Undone is the access that was taken away after the backup, and is back. It is known only if the replaced database is a later state of the backup's.
	Undone      []store.Entry
	UndoneKnown bool
}

// withdrawals are the audit log's actions that take access away, or may.
var withdrawals = []string{
	"person.disable", "person.password", "person.reset", "person.link", "person.unlink",
	"grant.withdraw", "team.leave", "team.delete", "spec.scope", "cluster.approvals", "cluster.remove",
}

// Restore makes a backup the database of a data folder that no server has. The backup is only read, and nothing is deleted.
func Restore(ctx context.Context, r Restoring) (restored Restored, err error) {
	if sameFile(r.Backup, filepath.Join(r.DataDir, store.FileName)) {
		return restored, fmt.Errorf("%s is the console's own database; move it out of the data folder first", r.Backup)
	}
	source, err := store.OpenCopy(ctx, r.Backup)
	if err != nil {
		return restored, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	unlock, err := store.LockForServing(r.DataDir)
	if err != nil {
		return restored, err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	workshop, err := os.MkdirTemp(r.DataDir, ".kastellan-restore-")
	if err != nil {
		return restored, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(workshop)) }()
	if _, err := copyOut(ctx, source, filepath.Join(workshop, store.FileName)); err != nil {
		return restored, fmt.Errorf("copying %s: %w", r.Backup, err)
	}
	if restored, err = r.prepare(ctx, workshop); err != nil {
		return restored, err
	}
	restored.Undone, restored.UndoneKnown = r.undone(ctx, restored.Audit)
	restored.Aside, err = r.install(workshop)
	return restored, err
}

// prepare makes the copy in a folder fit to serve.
func (r Restoring) prepare(ctx context.Context, workshop string) (restored Restored, err error) {
	db, err := store.Open(ctx, workshop)
	if err != nil {
		return restored, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.CheckIntegrity(ctx); err != nil {
		return restored, fmt.Errorf("%s: %w", r.Backup, err)
	}
	if restored.Audit, err = db.VerifyAudit(ctx); err != nil {
		return restored, err
	}
	if problem := restored.Audit.Problem; problem != "" && !r.BrokenChain {
		return restored, fmt.Errorf("the audit chain of %s is broken: %s; to restore it anyway, give --accept-broken-chain", r.Backup, problem)
	}
	if restored.Locked, err = r.tryKey(ctx, db, workshop); err != nil {
		return restored, err
	}
	return restored, db.Write(ctx, func(tx *store.Tx) (err error) {
		restored.Precautions, err = r.takePrecautions(ctx, tx, restored.Audit)
		return err
	})
}

// tryKey puts the key that the console will have into the workshop, and names the clusters that it doesn't open.
func (r Restoring) tryKey(ctx context.Context, db *store.Store, workshop string) ([]string, error) {
	from := r.KeyFile
	if from == "" {
		from = filepath.Join(r.DataDir, secret.FileName)
	}
	key, err := os.ReadFile(filepath.Clean(from))
	if err == nil {
		err = os.WriteFile(filepath.Join(workshop, secret.FileName), key, 0o600) //nolint:gosec // The folder is the restore's own.
	}
	if err != nil && (r.KeyFile != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("reading the key: %w", err)
	}
	box, err := secret.Open(workshop)
	if err != nil && key != nil {
		return nil, fmt.Errorf("%s is not a key: %s holds 64 hexadecimal digits", from, secret.FileName)
	} else if err != nil {
		return nil, err
	}
	added, err := clusters.Open(ctx, db, box, config.Config{})
	if err != nil {
		return nil, err
	}
	defer added.Close()
	locked, opened := added.Decrypted()
	if r.KeyFile != "" && len(locked) > 0 && opened == 0 {
		return nil, fmt.Errorf("%s decrypts none of the backup's logins; give the key that it goes with, or leave --key out", r.KeyFile)
	}
	return locked, nil
}

// undone asks the database that is about to be replaced. That is often damaged or gone, which is no error.
func (r Restoring) undone(ctx context.Context, backup store.Verification) (entries []store.Entry, known bool) {
	// Of a broken chain, the verification tells where it breaks, and not where it ends.
	if backup.Problem != "" {
		return nil, false
	}
	live, err := store.OpenCopy(ctx, filepath.Join(r.DataDir, store.FileName))
	if err != nil {
		return nil, false
	}
	defer live.Close() //nolint:errcheck // It was only read.
	actions := withdrawals
	if r.KeepTokens {
		// A sign-in brings the grants from groups up to date, but a token needs none.
		actions = append([]string{"token.revoke", "worker-token.revoke", "grant.sync"}, actions...)
	}
	entries, err = live.EntriesAfter(ctx, backup.Entries, backup.Head, actions)
	return entries, err == nil
}

// install moves the folder's files aside, and the workshop's in. The database leaves first and comes last,
// so a crash between never leaves one beside the wrong log or key, and the mark keeps a console from making a new one.
func (r Restoring) install(workshop string) (aside string, err error) {
	leaving := []string{store.FileName, store.FileName + "-wal", store.FileName + "-shm", store.FileName + "-journal"}
	coming := []string{store.FileName}
	if r.KeyFile != "" && !sameText(filepath.Join(workshop, secret.FileName), filepath.Join(r.DataDir, secret.FileName)) {
		leaving, coming = append(leaving, secret.FileName), []string{secret.FileName, store.FileName}
	}
	for _, name := range coming {
		if err := syncPath(filepath.Join(workshop, name)); err != nil {
			return "", err
		}
	}
	// Closing moves the log into the file, and says nothing if the disk is too full for that.
	if _, err := os.Stat(filepath.Join(workshop, store.FileName+"-wal")); err == nil {
		return "", errors.New("the restored database could not be written whole; the disk may be full")
	}
	mark := filepath.Join(r.DataDir, store.RestoreMark)
	if err := errors.Join(os.WriteFile(mark, nil, 0o600), syncPath(r.DataDir)); err != nil {
		return "", err
	}
	if aside, err = moveAside(r.DataDir, leaving); err != nil {
		return aside, err
	}
	for _, name := range coming {
		if err := os.Rename(filepath.Join(workshop, name), filepath.Join(r.DataDir, name)); err != nil {
			return aside, err
		}
	}
	if err := syncPath(r.DataDir); err != nil {
		return aside, err
	}
	return aside, errors.Join(os.Remove(mark), syncPath(r.DataDir))
}

// moveAside makes no folder if none of the files is there.
func moveAside(dir string, names []string) (aside string, err error) {
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if aside == "" {
			if aside, err = os.MkdirTemp(dir, time.Now().UTC().Format("replaced-20060102T150405Z-")); err != nil {
				return "", err
			}
		}
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(aside, name)); err != nil {
			return aside, err
		}
	}
	if aside == "" {
		return "", nil
	}
	return aside, errors.Join(syncPath(aside), syncPath(dir))
}

func sameText(a, b string) bool {
	first, firstErr := os.ReadFile(filepath.Clean(a))
	second, err := os.ReadFile(filepath.Clean(b))
	return firstErr == nil && err == nil && bytes.Equal(first, second)
}
