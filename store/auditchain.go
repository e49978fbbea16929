package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
)

// TimeFormat is how an entry's time is hashed and exported.
const TimeFormat = "2006-01-02T15:04:05.000000Z"

type chainLink struct {
	id   int64
	hash string
}

// chainHead is the highest id ever given, with the last hash. The id comes from SQLite's
// counter, so entries cut off the end leave a gap even after more are added.
func (r Reader) chainHead(ctx context.Context) (chainLink, error) {
	return one(ctx, r, func(l *chainLink) []any { return []any{&l.id, &l.hash} }, `SELECT
		ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'audit'), 0),
		ifnull((SELECT hash FROM audit ORDER BY id DESC LIMIT 1), '')`)
}

// hashAfter chains an entry to the one before. docs/reference/audit.md states the method for other tools.
func (e Entry) hashAfter(previous string) string {
	hash := sha256.New()
	for _, field := range []string{
		previous, strconv.FormatInt(e.ID, 10), e.At.Format(TimeFormat), e.Actor, e.Via, e.Address, e.Action, e.Outcome,
		e.Cluster, e.Object, strconv.FormatInt(e.ChangeID, 10), e.Reason, e.Detail, e.Before, e.After,
	} {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(field), field)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Verification is the result of checking the audit log's chain.
type Verification struct {
	// Entries is how many were found sound, and Head the hash of the last of them.
	Entries int64
	Head    string
	// Problem is empty if the chain is whole.
	Problem string
}

var errBroken = errors.New("the chain is broken")

// VerifyAudit computes every hash again.
func (r Reader) VerifyAudit(ctx context.Context) (Verification, error) {
	var v Verification
	head, err := r.chainHead(ctx)
	if err != nil {
		return v, err
	}
	err = each(ctx, r, entryColumns, func(e Entry) error {
		switch {
		case e.ID != v.Entries+1:
			v.Problem = fmt.Sprintf("entry %d is missing", v.Entries+1)
		case e.Hash != e.hashAfter(v.Head):
			v.Problem = fmt.Sprintf("entry %d doesn't match its hash", e.ID)
		default:
			v.Entries, v.Head = e.ID, e.Hash
			return nil
		}
		return errBroken
	}, "SELECT "+entryFields+" FROM audit ORDER BY id")
	if errors.Is(err, errBroken) {
		return v, nil
	}
	if err == nil && v.Entries < head.id {
		v.Problem = fmt.Sprintf("entry %d is missing", v.Entries+1)
	}
	return v, err
}
