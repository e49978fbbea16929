package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/backups"
	"kastellan/handlers/service/groups"
	"kastellan/handlers/service/messages"
	"kastellan/handlers/service/streams"
	"kastellan/kafka/datastream"
	"kastellan/kafka/message"
	"kastellan/kafka/plan"
	"kastellan/store"
	"kastellan/store/secret"
)

var fixtureTo = flag.String("fixture", "", "a folder for the demo's database, as this release's fixture")

// TestWriteFixture is `make fixture`.
func TestWriteFixture(t *testing.T) {
	if *fixtureTo == "" {
		t.Skip("it runs only with -fixture")
	}
	ctx, stop := context.WithCancel(t.Context())
	d, served := must(OpenDemo(ctx, errorsFail(t))), make(chan error)
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	go func() { served <- d.Serve(ctx, listener) }()
	defer func() {
		stop()
		must(0, <-served)
		must(0, d.Close(ctx))
	}()
	facts := fixtureFacts{Admin: d.Logins.Main[0].Name, Password: d.Logins.Main[0].Password, Key: strings.TrimSpace(string(must(os.ReadFile(filepath.Join(d.dir, secret.FileName)))))}
	facts.Token = must(d.Accounts.CreateToken(ctx, service.Operator(), accounts.NewToken{Person: facts.Admin, Label: "For the fixture"}))
	_, facts.Logins = d.Clusters.Decrypted()
	useWhatTheDemoLeaves(t, d)

	copied := filepath.Join(t.TempDir(), "copy.db")
	facts.AuditHead = must(backups.Write(ctx, d.dir, copied, false)).Audit.Head
	file := must(store.OpenCopy(ctx, copied))
	facts.Rows, facts.Plans = countRows(t, copied), planSums(t, file.Reader)
	must(0, file.Close())
	for table, count := range facts.Rows {
		if count == 0 {
			t.Logf("%s is empty", table)
		}
	}
	var packed bytes.Buffer
	packer := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	must(packer.Write(must(os.ReadFile(copied))))
	must(0, packer.Close())
	name := filepath.Join(*fixtureTo, fmt.Sprint("format-", file.Format))
	if _, err := os.Stat(name + ".db.gz"); err == nil {
		t.Fatalf("%s.db.gz exists, and a released fixture is never written again", name)
	}
	must(0, os.WriteFile(name+".json", append(must(json.MarshalIndent(facts, "", "  ")), '\n'), 0o644))
	must(0, os.WriteFile(name+".db.gz", packed.Bytes(), 0o644))
	checkFixture(t, name+".db.gz")
}

// useWhatTheDemoLeaves fills the tables that the demo's history doesn't.
func useWhatTheDemoLeaves(t *testing.T, d *Demo) {
	t.Helper()
	ctx, s := t.Context(), &site{Console: d.Console, t: t}
	as := func(login int) service.Actor {
		return must(d.Accounts.BySession(ctx, must(d.Accounts.Login(ctx, d.Logins.Main[login].Name, d.Logins.Main[login].Password, "192.0.2.9")), "192.0.2.9"))
	}
	reviewer, developer := as(0), as(1)
	carryOut := func(request plan.Request, reason string) {
		id := must(d.Changes.Request(ctx, developer, request, reason))
		s.check(d.Changes.Approve(ctx, reviewer, id, must(d.db.Change(ctx, id)).Digest, ""))
		s.check(d.Changes.Apply(ctx, developer, id, nil))
		eventually(t, "the apply has ended", func() bool { return must(d.db.Change(ctx, id)).State != store.StateApplying })
		if change := must(d.Changes.Get(ctx, reviewer, id)); change.State != store.StateApplied {
			t.Fatalf("%s: %+v", reason, change.Events)
		}
	}
	filled := func(tables ...string) {
		eventually(t, fmt.Sprint(tables, " have rows"), func() bool {
			rows := countRows(t, filepath.Join(d.dir, store.FileName))
			for _, table := range tables {
				if rows[table] == 0 {
					return false
				}
			}
			return true
		})
	}
	must(d.Messages.Produce(ctx, developer, messages.Place{Cluster: "dev", Topic: "platform.logs"},
		messages.Order{Draft: message.Draft{Value: &message.Field{Text: "A test"}}, Token: "the-fixtures-record", Confirm: "platform.logs", Reason: "Try the indexer"}))
	carryOut(must(groups.ResetRequest("prod", "orders.warehouse", groups.Reset{To: plan.ToEarliest})), "Replay the orders")

	filled("workers", "stream_history", "deliveries", "history", "drift")
	mirror := must(d.db.Streams(ctx))[0].Name
	// The demo's visitors never stop, so the source would never be drained.
	carryOut(streams.CutOverRequest(mirror, true), "Practise a failover")

	must(d.Datastreams.Create(ctx, developer, datastream.Datastream{
		Name: "logs-copy", ConnectorName: "stage", TransportProviderName: "dev", Metadata: datastream.Metadata{"owner": "platform"},
		Source: &datastream.Source{ConnectionString: "kafka://" + d.clusters.All[1].Settings.Servers[0] + "/connect-offsets"},
	}))

	// The demo has no provider, so this is as a first sign-in leaves someone who waits for an admin.
	s.check(d.db.Write(ctx, func(tx *store.Tx) error {
		_, err := tx.SeeIdentity(ctx, store.Identity{Issuer: "https://id.example", Subject: "1001", Name: "newcomer", Email: "newcomer@id.example", Groups: []string{"kafka-users"}})
		return err
	}))

	// A name that is removed leaves its approvals behind.
	s.check(d.Clusters.Add(ctx, reviewer, "trial", pasted(fakeCluster(t).Properties()), 2))
	eventually(t, "trial has answered", func() bool { return must(d.db.ClusterIDs(ctx))["trial"] != "" })
	s.check(d.Clusters.Remove(ctx, reviewer, "trial", "trial"))
}
