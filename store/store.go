// Package store keeps what the console knows in one SQLite database, in plain SQL.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The driver.

	"kastellan/migrations"
)

// FileName is the database's name in the data folder.
const FileName = "kastellan.db"

// ErrNotFound is a row that isn't there.
var ErrNotFound = errors.New("not found")

// Store is the database. Its own methods read; Write gives the ones that write.
type Store struct {
	Reader
	readers, writer *sql.DB
	// Now is the clock of everything that is written. The demo turns it back to make its history.
	Now func() time.Time
}

// Open opens the database in a data folder, and creates or migrates it as needed. Several
// processes may have it open; LockForServing keeps servers apart.
func Open(ctx context.Context, dir string) (*Store, error) {
	return open(ctx, dir, false)
}

// OpenBesideServer is Open for a command that doesn't lock the folder. It won't migrate the database of a server that runs.
func OpenBesideServer(ctx context.Context, dir string) (*Store, error) {
	return open(ctx, dir, true)
}

func open(ctx context.Context, dir string, besideServer bool) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	if err := refuseHalfRestored(dir); err != nil {
		return nil, err
	}
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	if err := refuseNewer(ctx, path); err != nil {
		return nil, err
	}
	// SQLite would make the file readable by all.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil { //nolint:gosec // The operator chooses the folder.
		_ = file.Close()
	}
	source := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(30000)&_pragma=foreign_keys(1)"
	s := &Store{Now: time.Now}
	// The journal must be on disk before a step is sent, hence FULL. A replaced secret must not linger in free pages.
	if s.writer, err = sql.Open("sqlite", source+"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=secure_delete(1)&_txlock=immediate"); err != nil {
		return nil, err
	}
	s.writer.SetMaxOpenConns(1)
	if s.readers, err = sql.Open("sqlite", source+"&_pragma=query_only(1)"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	s.readers.SetMaxOpenConns(16)
	s.readers.SetMaxIdleConns(16)
	// Each has its own cache of pages and compiled queries.
	s.readers.SetConnMaxIdleTime(10 * time.Second)
	s.Reader = Reader{&prepared{pool: s.readers, statements: map[string]*sql.Stmt{}}, func() time.Time { return s.Now() }}
	if err := s.migrate(ctx, dir, besideServer); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), s.Close())
	}
	return s, nil
}

func (s *Store) migrate(ctx context.Context, dir string, besideServer bool) error {
	lock := flock.New(filepath.Join(dir, "migrate.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writer, migrations.Files)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return NewerError{stored, known}
	}
	// No server runs on a database of format 0, though one may be about to.
	if besideServer && stored > 0 && stored < known && isServed(dir) {
		return fmt.Errorf("an earlier release is serving it (format %d; this release has %d); restart the console with this release first", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// Close closes the database.
func (s *Store) Close() error {
	return errors.Join(s.readers.Close(), s.writer.Close())
}

// Tx is a write transaction. Its reads see its writes.
type Tx struct {
	Reader
	tx *sql.Tx
	// Now is the one time that all its rows carry.
	Now        time.Time
	statements map[string]*sql.Stmt
	// auditStart is the last audit id before the transaction, and auditHead the last entry so far.
	auditStart int64
	auditHead  *chainLink
	// failed is the first error of a write.
	failed error
}

// Write runs work in one BEGIN IMMEDIATE transaction, and commits unless it fails.
func (s *Store) Write(ctx context.Context, work func(*Tx) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to undo.
	now := s.Now().UTC().Truncate(time.Microsecond)
	t := &Tx{Reader: Reader{tx, func() time.Time { return now }}, tx: tx, Now: now, statements: map[string]*sql.Stmt{}}
	if err := work(t); err != nil || t.failed != nil {
		return cmp.Or(err, t.failed)
	}
	if err := t.indexAudit(ctx); err != nil {
		return err
	}
	return tx.Commit()
}

// exec prepares each statement once, since an apply runs a few of them thousands of times. It runs none after one
// has failed: on a full disk SQLite may have rolled the transaction back, and would commit each later one by itself.
func (t *Tx) exec(ctx context.Context, query string, args ...any) (result sql.Result, err error) {
	if t.failed != nil {
		return nil, t.failed
	}
	defer func() { t.failed = err }()
	statement := t.statements[query]
	if statement == nil {
		if statement, err = t.tx.PrepareContext(ctx, query); err != nil {
			return nil, err
		}
		t.statements[query] = statement
	}
	return statement.ExecContext(ctx, args...)
}

func (t *Tx) run(ctx context.Context, query string, args ...any) error {
	_, err := t.exec(ctx, query, args...)
	return err
}

func (t *Tx) insert(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := t.exec(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}
