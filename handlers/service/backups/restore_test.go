package backups_test

import (
	"path/filepath"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/backups"
	"kastellan/handlers/service/servicetest"
	"kastellan/store"
	"kastellan/store/config"
)

func TestARestoreNamesThePasswordThatALinkHadEnded(t *testing.T) {
	w, file := servicetest.New(t, t.TempDir(), config.Config{}), filepath.Join(t.TempDir(), "backup")
	_, err := backups.Write(w.Ctx, w.Dir, file, false)
	w.NoError(err)
	var identity store.Identity
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) (err error) {
		identity, err = tx.SeeIdentity(w.Ctx, store.Identity{Subject: "u-1"})
		return err
	}))
	w.NoError(w.Accounts.LinkIdentity(w.Ctx, service.Operator(), identity.ID, w.Editor.Name), w.DB.Close())

	restored, err := backups.Restore(w.Ctx, backups.Restoring{DataDir: w.Dir, Backup: file})
	if w.NoError(err); len(restored.Undone) != 1 {
		t.Fatalf("it names %v", restored.Undone)
	}
	w.Contains(restored.Undone[0].Detail, "ended their password")
}
