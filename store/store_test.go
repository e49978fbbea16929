package store_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"kastellan/kafka/grants"
	"kastellan/migrations"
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

func TestACommandDoesNotMigrateTheDatabaseOfARunningServer(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	raw := must(sql.Open("sqlite", filepath.Join(dir, store.FileName)))
	t.Cleanup(func() { _ = raw.Close() })
	provider := must(goose.NewProvider(goose.DialectSQLite3, raw, migrations.Files))
	must(provider.UpTo(ctx, 19))
	unlock := must(store.LockForServing(dir))
	if _, err := store.OpenBesideServer(ctx, dir); err == nil || !strings.Contains(err.Error(), "an earlier release is serving it (format 19") || must(provider.GetDBVersion(ctx)) != 19 {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(unlock(), must(store.OpenBesideServer(ctx, dir)).Close()); err != nil || must(provider.GetDBVersion(ctx)) == 19 {
		t.Errorf("with no server it isn't migrated: %v", err)
	}

	// A script may start its first console and add a person at once.
	fresh := t.TempDir()
	unlock = must(store.LockForServing(fresh))
	if err := errors.Join(must(store.OpenBesideServer(ctx, fresh)).Close(), unlock()); err != nil {
		t.Error(err)
	}
}

func TestADatabaseFromBeforeGrantsOpensWhole(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	raw := must(sql.Open("sqlite", filepath.Join(dir, store.FileName)))
	must(must(goose.NewProvider(goose.DialectSQLite3, raw, migrations.Files)).UpTo(ctx, 1))
	must(raw.ExecContext(ctx, `
		INSERT INTO people VALUES (1, 'ops', 'a hash', 'approver', 1);
		INSERT INTO credentials VALUES (1, x'01', 'token', 1, 1, NULL);
		INSERT INTO specs VALUES (1, 'shop');
		INSERT INTO revisions VALUES (1, 1, 1, 1, 'First', 1, 0, 'sum', 'topics: [{name: a.x}]');
		INSERT INTO changes VALUES (1, 1, 1, 'prod', 'id', 1, 'Launch', 1, 1, 'applied', 'digest', 1, 0, '{}', '{}', 0, 1, 'browser', '');
		INSERT INTO deployments VALUES (1, 'id', 1);`))
	if err := raw.Close(); err != nil {
		t.Fatal(err)
	}
	db := must(store.Open(ctx, dir))
	defer db.Close() //nolint:errcheck // It was only read.
	token, rights := must(db.Credential(ctx, store.Token, []byte{1}, time.Now())), must(db.Rights(ctx, 1))
	if token.Owner.Name != "ops" || !token.Owner.HasPassword || !rights.Everywhere(grants.Approver) || rights.Somewhere(grants.Admin) {
		t.Errorf("got %+v with %+v", token, rights)
	}
	revision, deployed := must(db.Revision(ctx, "shop", 1)), must(db.Deployments(ctx))[0]
	if must(db.Text(ctx, revision)) != "topics: [{name: a.x}]" || !revision.Scope.Equal(grants.Scope{}) || deployed.Revision != 1 || deployed.Reason != "Launch" {
		t.Errorf("got %+v and %+v", revision, deployed)
	}
	team := grants.Of(grants.Grant{Role: grants.Viewer, Prefix: "b."}).On(grants.Viewer, "prod")
	if must(db.Covers(ctx, team, deployed)) || !must(db.Covers(ctx, rights.On(grants.Viewer, "prod"), deployed)) {
		t.Error("an old change shows to a team, or hides from everyone")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
