package audit_test

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/audit"
	"kastellan/kafka/grants"
	"kastellan/store"
)

var viewer = service.Actor{Rights: grants.Of(grants.Everything(grants.Viewer))}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func add(t *testing.T, db *store.Store, at string, entries ...store.Entry) {
	t.Helper()
	db.Now = func() time.Time { return must(time.Parse(time.RFC3339, at)) }
	err := db.Write(t.Context(), func(tx *store.Tx) error {
		for _, entry := range entries {
			if err := tx.Audit(t.Context(), entry); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// threeEntries has one entry on each of three days.
func threeEntries(t *testing.T) (db *store.Store, dir string) {
	t.Helper()
	dir = t.TempDir()
	db = must(store.Open(t.Context(), dir))
	t.Cleanup(func() { _ = db.Close() })
	add(t, db, "2026-01-01T23:59:59Z", store.Entry{
		Origin: store.Origin{Actor: "ops"}, Action: "topic.create", Cluster: "prod", Object: "payments.refunds.v2", ChangeID: 7,
		After: service.Values{"retention.ms": "86400000", "note": "a<b"}.JSON(),
	})
	add(t, db, "2026-01-02T00:00:00Z", store.Entry{Origin: store.Origin{Actor: "dev"}, Action: "topic.delete", Cluster: "dev", Object: "payments", Reason: "Удалить 旧的主题"})
	add(t, db, "2026-01-03T12:00:00Z", store.Entry{Origin: store.Origin{Actor: "dev"}, Action: "spec.save", Object: "-shop", Reason: "=1+1;@x \"100%\" OR\n+2\xff"})
	return db, dir
}

func TestSearch(t *testing.T) {
	db, _ := threeEntries(t)
	for query, want := range map[audit.Query][]int64{
		{}:                                   {3, 2, 1},
		{Text: "REFUND"}:                     {1},
		{Text: "payments dev"}:               {2},
		{Text: "v2"}:                         {1},
		{Text: "86400000 a<b"}:               {1},
		{Text: "удалить 主题"}:                 {2},
		{Text: `"100%" OR`}:                  {3},
		{Text: `' OR 1=1 -- NEAR( * "`}:      nil,
		{Text: "%"}:                          {3},
		{Actor: "DEV", Action: "topic"}:      {2},
		{Action: "topic.create"}:             {1},
		{Cluster: "prod"}:                    {1},
		{Object: "payments"}:                 {2},
		{Change: "7"}:                        {1},
		{To: "2026-01-01"}:                   {1},
		{From: "2026-01-02", Text: "dev"}:    {3, 2},
		{To: "2026-01-02T01:00:00 01:00"}:    {2, 1},
		{Text: "topic", Cursor: "2"}:         {1},
		{From: "2026-01-04", Actor: "other"}: nil,
	} {
		var got []int64
		for _, entry := range must(audit.New(db).Search(t.Context(), viewer, query, 10)).Entries {
			got = append(got, entry.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v finds %v, want %v", query, got, want)
		}
	}
}

func TestACSVExportHoldsNoFormula(t *testing.T) {
	db, _ := threeEntries(t)
	var out bytes.Buffer
	if err := audit.New(db).Export(t.Context(), viewer, audit.Query{Action: "spec"}, audit.CSV, &out); err != nil {
		t.Fatal(err)
	}
	rows := must(csv.NewReader(&out).ReadAll())
	if len(rows) != 2 || rows[1][8] != "'-shop" || rows[1][10] != "'=1+1;'@x \"100%\" OR\n'+2\ufffd" {
		t.Errorf("got %q", rows)
	}
}

// This follows the method in docs/reference/audit.md, and uses none of the store's hashing.
func TestAJSONExportCanBeVerifiedElsewhere(t *testing.T) {
	db, _ := threeEntries(t)
	add(t, db, "2026-01-04T00:00:00Z", make([]store.Entry, 1200)...)
	var out bytes.Buffer
	var records []audit.Record
	if err := audit.New(db).Export(t.Context(), viewer, audit.Query{}, audit.JSON, &out); err != nil || json.Unmarshal(out.Bytes(), &records) != nil {
		t.Fatal(err, out.String())
	}
	previous := ""
	for _, r := range slices.Backward(records) {
		var text strings.Builder
		for _, field := range []string{
			previous, strconv.FormatInt(r.ID, 10), r.Time, r.Actor, r.Via, r.Address, r.Action, r.Outcome,
			r.Cluster, r.Object, strconv.FormatInt(r.Change, 10), r.Reason, r.Detail, string(r.Before), string(r.After),
		} {
			fmt.Fprintf(&text, "%d:%s", len(field), field)
		}
		sum := sha256.Sum256([]byte(text.String()))
		if previous = hex.EncodeToString(sum[:]); previous != r.Hash {
			t.Fatalf("entry %d doesn't match", r.ID)
		}
	}
	if v := must(audit.New(db).Verify(t.Context(), viewer)); len(records) != 1203 || v != (store.Verification{Entries: 1203, Head: previous}) {
		t.Errorf("exported %d, and verified %+v", len(records), v)
	}
}

func TestTamperingIsRefusedOrFound(t *testing.T) {
	for statement, want := range map[string]string{
		"UPDATE audit SET actor = 'x' WHERE id = 2": "entry 2 doesn't match its hash",
		"DELETE FROM audit WHERE id = 1":            "entry 1 is missing",
		"DELETE FROM audit WHERE id = 3":            "entry 3 is missing",
	} {
		db, dir := threeEntries(t)
		raw := must(sql.Open("sqlite", filepath.Join(dir, store.FileName)))
		if _, err := raw.ExecContext(t.Context(), statement); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s: got %v", statement, err)
		}
		must(raw.ExecContext(t.Context(), "DROP TRIGGER audit_is_never_changed; DROP TRIGGER audit_is_never_shortened; "+statement))
		_ = raw.Close()
		// A later entry must not heal the chain.
		for range 2 {
			if got := must(audit.New(db).Verify(t.Context(), viewer)).Problem; got != want {
				t.Errorf("%s: got %q", statement, got)
			}
			add(t, db, "2026-01-04T00:00:00Z", store.Entry{})
		}
	}
}
