package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pressly/goose/v3"

	"kastellan/migrations"
)

// File is a database that is only read: it is never created, migrated or checkpointed. A server may have it open too.
type File struct {
	Reader
	db *sql.DB
	// Format is the number of its last migration.
	Format int64
}

// NewerError is a database that a later release has written.
type NewerError struct{ Stored, Known int64 }

func (e NewerError) Error() string {
	return fmt.Sprintf("a newer release wrote it (format %d; this release knows %d)", e.Stored, e.Known)
}

// OpenFile opens a database that may be in use, of this release or an earlier one.
func OpenFile(ctx context.Context, path string) (*File, error) {
	// The last connection that may write moves the log into the file, and removes it. One that may not leaves a new log behind.
	if hasLog(path) {
		return openFile(ctx, path, "mode=ro")
	}
	return openFile(ctx, path, "mode=rw")
}

// OpenCopy opens a database that nothing writes to. A copy of a data folder needs the log beside it, and a backup has none.
func OpenCopy(ctx context.Context, path string) (*File, error) {
	if hasLog(path) && !IsBackup(path) {
		return openFile(ctx, path, "mode=ro")
	}
	return openFile(ctx, path, "immutable=1")
}

func hasLog(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	_, err := os.Stat(path + "-wal")
	return err == nil
}

func openFile(ctx context.Context, path, mode string) (*File, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite doesn't say why it can't open a file.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no database at %s", path)
	} else if err != nil {
		return nil, err
	} else if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder, not a database", path)
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path}).String()+"?_pragma=busy_timeout(30000)&"+mode)
	if err != nil {
		return nil, err
	}
	f := &File{Reader: Reader{db, time.Now}, db: db}
	if err := f.readFormat(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), f.Close())
	}
	return f, nil
}

func (f *File) readFormat(ctx context.Context) error {
	ours, err := one(ctx, f.Reader, single[bool], "SELECT count(*) = 2 FROM sqlite_schema WHERE name IN ('goose_db_version', 'audit')")
	if err != nil {
		return err
	}
	if !ours {
		return errors.New("it is not a kastellan database")
	}
	if f.Format, err = one(ctx, f.Reader, single[int64], "SELECT ifnull(max(version_id), 0) FROM goose_db_version"); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, f.db, migrations.Files)
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	if known := sources[len(sources)-1].Version; f.Format > known {
		return NewerError{f.Format, known}
	}
	return nil
}

// refuseNewer looks before a connection that writes is made, since even an idle one changes the files.
func refuseNewer(ctx context.Context, path string) error {
	f, err := OpenFile(ctx, path)
	if err == nil {
		return f.Close()
	}
	if errors.As(err, new(NewerError)) {
		return err
	}
	// It is yet to be made, or the migration will say what is wrong.
	return nil
}

// Close closes it.
func (f *File) Close() error {
	return f.db.Close()
}

// CopyTo writes the database as it is at one moment into a file that is empty. Writers go on meanwhile.
func (f *File) CopyTo(ctx context.Context, path string) error {
	// A relative name could pass for a URI.
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = f.db.ExecContext(ctx, "VACUUM INTO ?", path)
	}
	return err
}

// CheckIntegrity reads every page, index and reference.
func (r Reader) CheckIntegrity(ctx context.Context) error {
	problems, err := all(ctx, r, single[string], `SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
		UNION SELECT 'a row of ' || "table" || ' refers to one that ' || parent || ' lacks' FROM pragma_foreign_key_check LIMIT 5`)
	if err == nil && len(problems) > 0 {
		err = errors.New(strings.Join(problems, "; "))
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("the database is damaged: %w", err)
	}
	return err
}

// IsBackup tells a file that CopyTo wrote from a database that a server has had open, and from all else.
// It closes the file, which would drop the locks that this process has on it.
func IsBackup(path string) bool {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return false
	}
	defer file.Close()
	// Byte 18 is 1 without a write-ahead log.
	var header [19]byte
	_, err = file.ReadAt(header[:], 0)
	return err == nil && string(header[:16]) == "SQLite format 3\x00" && header[18] == 1
}
