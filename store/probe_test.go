package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAProbeReallyWrites(t *testing.T) {
	dir := t.TempDir()
	db, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close() //nolint:errcheck // The folder is thrown away.
	if _, err := db.writer.ExecContext(t.Context(), "PRAGMA wal_checkpoint(TRUNCATE)"); err != nil {
		t.Fatal(err)
	}
	if err := db.Probe(t.Context()); err != nil {
		t.Fatal(err)
	}
	if journal, err := os.Stat(filepath.Join(dir, FileName+"-wal")); err != nil || journal.Size() == 0 {
		t.Errorf("nothing reached the disk (%v)", err)
	}
	if _, err := db.writer.ExecContext(t.Context(), "PRAGMA query_only = 1"); err != nil {
		t.Fatal(err)
	}
	if err := db.Probe(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "writing: ") {
		t.Errorf("a database that only reads gives %v", err)
	}
}
