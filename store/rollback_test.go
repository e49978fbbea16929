package store

import (
	"errors"
	"strings"
	"testing"
)

func TestNothingIsWrittenOnceAFullDiskHasEndedATransaction(t *testing.T) {
	ctx := t.Context()
	db, err := Open(ctx, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close() //nolint:errcheck // The folder is thrown away.
	// A limit below the size holds the database at the size that it has.
	if _, err := db.writer.ExecContext(ctx, "PRAGMA max_page_count = 1"); err != nil {
		t.Fatal(err)
	}
	err = db.Write(ctx, func(tx *Tx) error {
		return errors.Join(tx.Audit(ctx, Entry{}), tx.AddTeam(ctx, strings.Repeat("a", 1<<20)), tx.Audit(ctx, Entry{}))
	})
	if v, verifyErr := db.VerifyAudit(ctx); !Unwritable(err) || verifyErr != nil || v != (Verification{}) {
		t.Errorf("the transaction gave %v, and left %+v (%v)", err, v, verifyErr)
	}
}

func TestATransactionIsNotCommittedIfItsWorkDropsAnError(t *testing.T) {
	ctx := t.Context()
	db, err := Open(ctx, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close() //nolint:errcheck // The folder is thrown away.
	addTwice := func(tx *Tx) error {
		_, _ = tx.AddTeam(ctx, "shop"), tx.AddTeam(ctx, "shop")
		return nil
	}
	if err := db.Write(ctx, addTwice); err == nil {
		t.Error("the transaction was committed")
	}
	if err := db.Write(ctx, func(tx *Tx) error { return tx.AddTeam(ctx, "shop") }); err != nil {
		t.Errorf("its first write was kept: %v", err)
	}
}
