package servicetest

import (
	"database/sql"
	"path/filepath"
	"strings"
	"sync"

	"kastellan/store"
)

// FillDisk has SQLite answer that the disk is full whenever a step's result is recorded. makeRoom waits until
// an apply has run into that, and ends it.
func (w *World) FillDisk() (makeRoom func()) {
	w.TB.Helper()
	earlier := len(w.logged.String())
	// A table that has used up its ids gives the error of a full disk.
	w.execute(`CREATE TABLE brim (id INTEGER PRIMARY KEY AUTOINCREMENT);
		INSERT INTO brim VALUES (9223372036854775807);
		CREATE TRIGGER overflow BEFORE UPDATE OF outcome ON journal BEGIN INSERT INTO brim VALUES (NULL); END`)
	return func() {
		w.TB.Helper()
		w.Until("an apply waits for the disk", func() bool { return strings.Contains(w.logged.String()[earlier:], "is the disk full?") })
		w.execute("DROP TRIGGER overflow; DROP TABLE brim")
	}
}

func (w *World) execute(statements string) {
	w.TB.Helper()
	db, err := sql.Open("sqlite", filepath.Join(w.Dir, store.FileName)+"?_pragma=busy_timeout(30000)")
	w.NoError(err)
	_, err = db.ExecContext(w.Ctx, statements)
	w.NoError(err, db.Close())
}

// logBook can be read while the services write to it.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
