package store_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kastellan/store"
)

func TestOpen(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a folder?#%")
	db, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	failure := errors.New("failure")
	err = db.Write(t.Context(), func(tx *store.Tx) error { return errors.Join(tx.Audit(t.Context(), store.Entry{}), failure) })
	if v, _ := db.VerifyAudit(t.Context()); !errors.Is(err, failure) || v != (store.Verification{}) {
		t.Errorf("a failed transaction gave %v, and left %+v", err, v)
	}
	if info, err := os.Stat(filepath.Join(dir, store.FileName)); err != nil || info.Mode().Perm() != 0o600 || db.Close() != nil {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestADatabaseFromANewerReleaseIsRefused(t *testing.T) {
	dir := t.TempDir()
	db, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	raw, err := sql.Open("sqlite", filepath.Join(dir, store.FileName))
	if err != nil {
		t.Fatal(err)
	}
	_, err = raw.ExecContext(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)")
	if err = errors.Join(err, raw.Close(), db.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "a newer release wrote it") {
		t.Errorf("got %v", err)
	}
}
