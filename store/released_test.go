package store_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pressly/goose/v3"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/migrations"
	"kastellan/store"
)

// The JSON and the digest are as the release with three migrations wrote them.
const (
	releasedText   = "streams: [{name: copy, source: edge, topics: [orders, refunds]}]"
	releasedDigest = "f9cd164d9c1e75ff1212cbd63636c07b83c2fd92401892b4e3a768581a57a15a"

	releasedEnds   = `{"name":"copy","source":"edge","source_id":"e","destination":"prod","destination_id":"p",`
	releasedRest   = `,"partitioning":"identity","start":"earliest","group_id":"kastellan.p.copy"}`
	releasedStream = releasedEnds + `"topics":["orders"]` + releasedRest
	releasedWider  = releasedEnds + `"topics":["orders","refunds"]` + releasedRest
	releasedPlan   = `{"cluster_id":"p","digest":"` + releasedDigest + `","steps":[{"action":"alter","kind":"stream","name":"copy","stream":` + releasedWider +
		`,"was":` + releasedStream + `,"fields":[{"name":"topics","before":{"text":"orders"},"after":{"text":"orders, refunds"}}]}],"findings":null,"same":{},"offers":{}}`

	releasedRows = `
		INSERT INTO people (id, name, password_hash, created_at) VALUES (1, 'author', 'a hash', 1), (2, 'reviewer', 'a hash', 1);
		INSERT INTO specs (id, name) VALUES (1, 'shop');
		INSERT INTO revisions VALUES (1, 1, 1, 1, 'First', 0, 0, 'sum', '` + releasedText + `');
		INSERT INTO changes (id, spec_id, revision, cluster, cluster_id, author_id, reason, created_at, updated_at, state, digest, steps, blocked, counts, options, base, widened) VALUES
			(1, 1, 1, 'prod', 'p', 1, 'Launch', 1, 1, 'applied', 'earlier', 1, 0, '{}', '{}', 0, 'null'),
			(2, 1, 1, 'prod', 'p', 1, 'Refunds too', 2, 2, 'open', '` + releasedDigest + `', 1, 0, '{"changed":1}', '{}', 1, '[` + releasedWider + `]');
		INSERT INTO change_names VALUES (2, 'orders'), (2, 'refunds');
		INSERT INTO plans VALUES (2, '` + releasedPlan + `');
		INSERT INTO approvals VALUES (2, 2, '` + releasedDigest + `');
		INSERT INTO streams VALUES (1, 'copy', '` + releasedStream + `', 1, 1, '{"mode":"paused","paused":[{"topic":"orders","partition":1}]}', 3);
		INSERT INTO stream_topics VALUES (1, 'orders', 1, '[4,5]', 'id', 2, 'orders', 1, 'copy id');`
)

func TestADatabaseFromBeforeFailoverOpensWhole(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	raw := must(sql.Open("sqlite", filepath.Join(dir, store.FileName)))
	must(must(goose.NewProvider(goose.DialectSQLite3, raw, migrations.Files)).UpTo(ctx, 3))
	if _, err := raw.ExecContext(ctx, releasedRows); errors.Join(err, raw.Close()) != nil {
		t.Fatal(err)
	}
	db := must(store.Open(ctx, dir))
	defer db.Close() //nolint:errcheck // It was only read.

	stream, topic := must(db.Stream(ctx, "copy")), must(db.StreamTopics(ctx, 1))[0]
	if control := stream.Control; control.Mode != kafka.ModePaused || len(control.Paused) != 1 || control.CutOver != nil || !topic.Joined || !slices.Equal(topic.Starts, []int64{4, 5}) {
		t.Errorf("got %+v with %+v", stream, topic)
	}
	open := must(db.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateOpen}, Spec: "shop", Text: "shop"}))[0]
	team := grants.Of(grants.Grant{Role: grants.Viewer, Cluster: "prod"})
	if !open.HasSpec() || open.About() != "revision 1 of shop" || len(open.Widened) != 1 || len(must(db.Approvers(ctx, open))) != 1 || !must(db.Sees(ctx, team, open)) {
		t.Errorf("got %+v", open)
	}
	// Its approval holds only if it is planned the same again.
	parsed, _ := spec.Parse([]byte(releasedText))
	now := plan.Make(plan.Input{
		Spec: "shop", Revision: "1 1 sum", Desired: parsed.For("prod"), State: &kafka.State{ClusterID: "p"},
		Streams: plan.StreamInput{Cluster: "prod", IDs: map[string]string{"edge": "e"}, Existing: []kafka.Stream{stream.Stream}, Points: must(db.TurningPoints(ctx, "p"))},
	})
	if moved := plan.Moved(must(db.Plan(ctx, open.ID)), now); len(moved) > 0 || now.Digest != open.Digest {
		t.Errorf("the digest is now %s, since %q", now.Digest, moved)
	}
}
