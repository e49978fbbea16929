package backups

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kastellan/store"
)

func TestNoConsoleStartsAfreshAfterARestoreThatWasCutOff(t *testing.T) {
	ctx, r := t.Context(), Restoring{DataDir: t.TempDir(), Backup: filepath.Join(t.TempDir(), "backup")}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func() error {
		db, err := store.Open(ctx, r.DataDir)
		if err != nil {
			return err
		}
		return db.Close()
	}
	check(open())
	_, err := Write(ctx, r.DataDir, r.Backup, false)
	check(err)

	// With the data folder for a workshop, the file that is to come has just left, so it stops between the two.
	if _, err := r.install(r.DataDir); !os.IsNotExist(err) {
		t.Fatalf("got %v", err)
	}
	if err := open(); err == nil || !strings.Contains(err.Error(), "has not finished; run it again") {
		t.Errorf("got %v", err)
	}
	_, err = Restore(ctx, r)
	check(err)
	check(open())
}
