package store_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"kastellan/store"
)

// The file is the demo's database as the release with six migrations wrote it. It is never written again.
func TestADatabaseOfFormatSixOpensWholeAndKeepsItsDigests(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	file := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("testdata/format-6.db.gz")))))))
	if err := os.WriteFile(filepath.Join(dir, store.FileName), file, 0o600); err != nil {
		t.Fatal(err)
	}
	db := must(store.Open(ctx, dir))
	t.Cleanup(func() { _ = db.Close() })
	changes, chain := must(db.Changes(ctx, store.ChangeFilter{})), must(db.VerifyAudit(ctx))
	got := fmt.Sprintf("%d people, %d specs, %d changes, %d streams, %d clusters, %d entries%s",
		len(must(db.People(ctx))), len(must(db.Specs(ctx))), len(changes), len(must(db.Streams(ctx))), len(must(db.Clusters(ctx))), chain.Entries, chain.Problem)
	if got != "6 people, 4 specs, 16 changes, 1 streams, 1 clusters, 182 entries" {
		t.Errorf("it has %s", got)
	}
	for _, change := range changes {
		p, revision := must(db.Plan(ctx, change.ID)), must(db.Revision(ctx, change.Spec, change.Revision))
		stored := p.Digest
		if p.Bind(fmt.Sprintf("%d %d %s", revision.SpecID, revision.Number, revision.SHA256)); p.Digest != stored {
			t.Errorf("the steps of change %d now have another digest, so its approvals would be lost", change.ID)
		}
	}
}
