package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"kastellan/store"
)

// filesIn lists a folder's files with their hashes. It leaves out locks, and SQLite's index of a log, which holds no data.
func filesIn(dir string) string {
	var list strings.Builder
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(path, ".lock") && !strings.HasSuffix(path, "-shm") {
			fmt.Fprintf(&list, "%s %.6x\n", path, sha256.Sum256(must(os.ReadFile(filepath.Join(dir, path)))))
		}
		return err
	}))
	return list.String()
}

// refuses runs a command that must fail with these words, and change no file.
func (in *installation) refuses(want string, args ...string) {
	in.t.Helper()
	before := filesIn(in.dir)
	if output, err := in.command(args...); err == nil || !strings.Contains(output, want) {
		in.t.Errorf("%q: %v, and no %q in: %s", args, err, want, output)
	}
	if after := filesIn(in.dir); after != before {
		in.t.Errorf("%q changed\n%s\nto\n%s", args, before, after)
	}
}

func (in *installation) says(output string, parts ...string) {
	in.t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			in.t.Errorf("no %q in: %s", part, output)
		}
	}
}

func TestABackupIsOfOneMomentWhileTheConsoleWrites(t *testing.T) {
	t.Parallel()
	in, ctx := installOnTap(t, installing{}), t.Context()
	in.serve()
	var writer sync.WaitGroup
	done := make(chan struct{})
	defer writer.Wait()
	defer close(done)
	writer.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			default:
			}
			if status, answer := in.attempt(in.token, http.MethodPut, "/specs/shop", fmt.Sprintf("topics: [{name: t%d}]", i)); status >= http.StatusBadRequest || status == 0 {
				t.Errorf("a save during a backup: %d %s", status, answer)
				return
			}
		}
	})
	// The command must not need a cluster's password.
	must(0, os.WriteFile(in.path("kastellan.yaml"), []byte(`clusters: [{name: prod, properties: {sasl.password: "${NOT_SET_ANYWHERE}"}}]`), 0o600))
	sizes := map[int]bool{}
	in.until("three backups differ", func() bool {
		in.says(in.succeeds("backup", "copy.db", "--replace"), "Wrote copy.db", "ends at entry", "data/secret.key is not in it")
		copied := must(store.OpenCopy(ctx, in.path("copy.db")))
		defer copied.Close() //nolint:errcheck // It was only read.
		saves, revisions := len(must(copied.Entries(ctx, store.AuditFilter{Text: "spec.save", Limit: -1}))), 0
		for _, spec := range must(copied.Specs(ctx)) {
			revisions += spec.Number
		}
		if saves != revisions {
			t.Errorf("the backup has %d revisions, and audits %d", revisions, saves)
		}
		sizes[saves] = true
		return len(sizes) == 3
	})
	if mode, left := must(os.Stat(in.path("copy.db"))).Mode(), must(os.ReadDir(in.dir)); mode != 0o600 || len(left) != 3 {
		t.Errorf("its mode is %v, and the folder has %v", mode, left)
	}
}

func TestABackupHarmsNoFile(t *testing.T) {
	t.Parallel()
	in := installOnTap(t, installing{})
	live := in.path("data", store.FileName)
	must(0, errors.Join(os.Symlink("data", in.path("alias")), os.Symlink(live, in.path("link.db")), os.Link(live, in.path("hard.db")),
		os.WriteFile(in.path("empty.db"), nil, 0o644), os.WriteFile(in.path("other.db"), must(os.ReadFile(live)), 0o600), os.WriteFile(in.path("stale.db-wal"), nil, 0o600)))
	for _, name := range []string{"data/kastellan.db", "data/kastellan.db-wal", "alias/secret.key", "data/serve.lock", "data/restore.unfinished", "link.db", "hard.db"} {
		in.refuses("one of the console's own files", "backup", name, "--replace")
	}
	in.refuses("is not a backup", "backup", "kastellan.yaml", "--replace")
	in.refuses("is not a backup", "backup", "other.db", "--replace")
	in.refuses("another database's log", "backup", "stale.db")
	in.refuses("not a plain file", "backup", "data")
	in.refuses("in a folder that exists", "backup", "missing/copy.db")
	before := filesIn(in.path("data"))
	in.succeeds("backup", "empty.db")
	in.succeeds("backup", "file:it's a name?#%.db")
	in.refuses("or --replace", "backup", "empty.db")
	if after := filesIn(in.path("data")); after != before {
		t.Errorf("a backup changed\n%s\nto\n%s", before, after)
	}

	alterDatabase(t, live, "DROP TRIGGER audit_is_never_changed; UPDATE audit SET actor = 'nobody' WHERE id = 2")
	sound := must(os.ReadFile(in.path("empty.db")))
	output, err := in.command("backup", "empty.db", "--replace")
	if in.says(output, "entry 2 doesn't match its hash", "empty.db.broken-chain"); err == nil || string(must(os.ReadFile(in.path("empty.db")))) != string(sound) {
		t.Error("a broken chain passed, or replaced a sound backup")
	}
	in.refuses("--accept-broken-chain", "restore", "empty.db.broken-chain")
	in.shell("cp empty.db.broken-chain older-broken.db")
	in.succeeds("token", "create", "ops")
	output, _ = in.command("backup", "empty.db", "--replace")
	in.says(output, "doesn't match its hash")
	in.says(in.succeeds("restore", "older-broken.db", "--accept-broken-chain"), "Its audit chain is broken", "Take away again any access")
	in.refuses("empty.db.broken-chain has audit entries that the database lacks", "backup", "empty.db", "--replace")
	damageDatabase(t, live)
	in.refuses("malformed", "backup", "empty.db", "--replace")
	in.succeeds("restore", "file:it's a name?#%.db")

	must(0, os.RemoveAll(in.path("data")))
	in.refuses("there is no database at", "backup", "new.db")
	if _, err := os.Stat(in.path("data")); err == nil {
		t.Error("it made the data folder")
	}
}

func TestTheManualsBackupKeepsTheLastGoodOneAfterALoss(t *testing.T) {
	t.Parallel()
	in := installOnTap(t, installing{})
	in.addCluster("edge")
	in.followManual("Back up")
	in.succeeds("backup", "older.db")
	in.succeeds("token", "create", "ops")
	in.followManual("Back up")
	key := filesIn(in.path("keys"))
	const lacking = "has audit entries that the database lacks"
	again := []string{"backup", "backups/kastellan.db", "--replace"}

	in.succeeds("restore", "older.db")
	in.refuses(lacking, again...)
	must(0, os.RemoveAll(in.path("data")))
	in.serve()
	in.stop(t)
	in.refuses(lacking, again...)

	in.succeeds("restore", "backups/kastellan.db")
	if in.followManual("Back up"); filesIn(in.path("keys")) != key {
		t.Error("the console's new key replaced the copy")
	}
	// A key from a pipe can be read only once.
	in.shell("cp keys/secret.key data; cat keys/secret.key | kastellan restore older.db --key /dev/stdin --config kastellan.yaml")
	if strings.Count(filesIn(in.path("data")), "secret.key") != 1 {
		t.Errorf("the same key was put aside:\n%s", filesIn(in.path("data")))
	}

	in.succeeds("backup", "foreign.db")
	alterDatabase(t, in.path("foreign.db"), "DROP TABLE goose_db_version")
	in.refuses("not a kastellan database", "backup", "foreign.db", "--replace")
}

func TestANewerDatabaseIsRefusedUntouchedByEveryCommand(t *testing.T) {
	t.Parallel()
	const upgrade = "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)"
	for name, leave := range map[string]func(in *installation, live string){
		"stopped": func(in *installation, live string) { alterDatabase(in.t, live, upgrade) },
		// Its last transactions are only in the log, which closing a connection would move into the file.
		"killed": func(in *installation, live string) {
			in.serve()
			alterDatabase(in.t, live, upgrade)
			in.kill()
			must(os.Stat(live + "-wal"))
		},
		// It has no log, and opening it to write would turn that on.
		"copied from a backup": func(in *installation, live string) {
			must(0, os.WriteFile(live, must(os.ReadFile(in.path("earlier.db"))), 0o600))
			alterDatabase(in.t, live, upgrade)
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := installOnTap(t, installing{})
			in.succeeds("backup", "earlier.db")
			leave(in, in.path("data", store.FileName))
			must(0, os.CopyFS(in.path("copy"), os.DirFS(in.path("data"))))
			for _, words := range []string{"serve", "token create ops", "token create fleet --worker", "backup new.db", "restore copy/kastellan.db", "user add new --role admin --password-stdin"} {
				in.refuses("a newer release wrote it (format 9999", strings.Fields(words)...)
			}
			newer := filesIn(in.path("data"))
			in.succeeds("restore", "earlier.db")
			in.says(newer, strings.Split(filesIn(must(filepath.Glob(in.path("data", "replaced-*")))[0]), "\n")...)
			in.succeeds("token", "create", "ops")
		})
	}
}

func TestABackupOfAnEarlierFormatStaysInThatFormat(t *testing.T) {
	t.Parallel()
	in := installOnTap(t, installing{})
	unpack := "gzip -dc < " + must(filepath.Abs("store/testdata/format-6.db.gz")) + " > data/kastellan.db"
	in.shell(unpack)
	before := filesIn(in.path("data"))
	in.says(in.succeeds("backup", "copy.db"), "ends at entry 182")
	copied := must(store.OpenCopy(t.Context(), in.path("copy.db")))
	if after := filesIn(in.path("data")); after != before || copied.Format != 6 || copied.Close() != nil {
		t.Errorf("the copy has format %d, and the folder went from\n%s\nto\n%s", copied.Format, before, after)
	}
	in.says(in.succeeds("restore", "copy.db"), "Stopped 1 stream", "The logins of prod can't be decrypted")
}
