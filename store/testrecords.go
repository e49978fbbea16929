package store

import (
	"context"
	"time"
)

// TestRecord is a row of the journal of test records. Entry says what became of it, or until it is settled what to say after a crash.
type TestRecord struct {
	PersonID int64
	Token    string
	Entry    Entry
}

func testRecordColumns(r *TestRecord) []any { return []any{&r.PersonID, &r.Token, fromJSON(&r.Entry)} }

const selectTestRecords = "SELECT person_id, token, entry FROM test_records"

// TestRecord finds the one that a person has sent with a token.
func (r Reader) TestRecord(ctx context.Context, personID int64, token string) (TestRecord, error) {
	return one(ctx, r, testRecordColumns, selectTestRecords+" WHERE person_id = ? AND token = ?", personID, token)
}

// UnsettledTestRecords lists those whose outcome isn't audited.
func (r Reader) UnsettledTestRecords(ctx context.Context) ([]TestRecord, error) {
	return all(ctx, r, testRecordColumns, selectTestRecords+" WHERE NOT settled ORDER BY sent_at")
}

// AddTestRecord comes before the call. It forgets the settled ones that are older than memory.
func (t *Tx) AddTestRecord(ctx context.Context, record TestRecord, memory time.Duration) error {
	if err := t.run(ctx, "DELETE FROM test_records WHERE settled AND sent_at < ?", t.Now.Add(-memory).UnixMicro()); err != nil {
		return err
	}
	return t.run(ctx, "INSERT INTO test_records (person_id, token, sent_at, entry, settled) VALUES (?, ?, ?, ?, FALSE)",
		record.PersonID, record.Token, t.Now.UnixMicro(), toJSON(record.Entry))
}

// SettleTestRecord audits the outcome. The token of a record that has failed is free again, since nothing was written.
func (t *Tx) SettleTestRecord(ctx context.Context, record TestRecord) error {
	if err := t.Audit(ctx, record.Entry); err != nil {
		return err
	}
	if record.Entry.Outcome == OutcomeFailed {
		return t.run(ctx, "DELETE FROM test_records WHERE person_id = ? AND token = ?", record.PersonID, record.Token)
	}
	return t.run(ctx, "UPDATE test_records SET entry = ?, settled = TRUE WHERE person_id = ? AND token = ?", toJSON(record.Entry), record.PersonID, record.Token)
}
