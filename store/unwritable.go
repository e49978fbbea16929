package store

import (
	"errors"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// Unwritable reports whether an error is the disk's, as when it is full. The same write may work later.
func Unwritable(err error) bool {
	var failure *sqlite.Error
	if !errors.As(err, &failure) {
		return false
	}
	// The higher bits tell which call failed.
	code := failure.Code() & 0xff
	return code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR || code == codes.SQLITE_CANTOPEN || code == codes.SQLITE_READONLY
}
