package store

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// RestoreMark is in the data folder while a restore swaps its files.
const RestoreMark = "restore.unfinished"

// LockForServing keeps a second server out of a data folder, until unlock is called or the process ends.
func LockForServing(dir string) (unlock func() error, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "serve.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another kastellan server; stop that one, or set another data_dir", dir)
	}
	return lock.Close, nil
}

func isServed(dir string) bool {
	unlock, err := LockForServing(dir)
	if err == nil {
		_ = unlock() // The end of the process would release it too.
	}
	return err != nil
}

// refuseHalfRestored keeps a console from starting afresh where the old database has left and the backup hasn't come.
func refuseHalfRestored(dir string) error {
	mark := filepath.Join(dir, RestoreMark)
	if _, err := os.Lstat(mark); err == nil {
		return fmt.Errorf("a restore has not finished; run it again, which removes %s", mark)
	}
	return nil
}
