package web

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service/backups"
	"kastellan/kafka/grants"
	"kastellan/store/config"
)

func TestThePagesOfChangesAfterAShutdownARestoreAndANewPolicy(t *testing.T) {
	t.Parallel()
	fake, backup := fakeCluster(t), filepath.Join(t.TempDir(), "backup.db")
	configuration := config.Config{DataDir: t.TempDir(), Emergency: true, ShutdownGrace: time.Millisecond, Clusters: []config.Cluster{named(t, "prod", 1, fake.Properties())}}
	t.Run("a console stops during an apply", func(t *testing.T) {
		s := configuredSite(t, configuration)
		cut := s.approved("shop", "topics: [{name: orders}]\nacls: [{resource-type: topic, mask: orders, principals: ['User:shop'], operations: [read]}]")
		s.approved("pay", "acls: [{resource-type: topic, mask: pay, principals: ['User:*'], operations: [read]}]")
		s.propose("post", "acls: [{resource-type: topic, mask: post, principals: ['User:*'], operations: [read]}]")
		sent := make(chan struct{})
		fake.ControlKey(int16(kmsg.CreateACLs), func(kmsg.Request) (kmsg.Response, error, bool) {
			close(sent)
			return nil, nil, true
		})
		s.check(s.Changes.Apply(t.Context(), s.actors[grants.Editor], cut.ID, nil))
		<-sent
		must(backups.Write(t.Context(), configuration.DataDir, backup, false))
	})
	start := func(configuration config.Config) string {
		console := must(Open(t.Context(), configuration, errorsFail(t)))
		return serve(t, console, console.Close)
	}

	configuration.Clusters[0] = withPolicies(configuration.Clusters[0], "[{name: named, no_wildcard_principals: true}]")
	b := newBrowser(t, start(configuration))
	b.signIn("admin", password)
	b.open("/changes/1")
	b.see("[role=alert]", "The apply failed. The console was stopped during the apply", "was cut short", "A later read of the cluster")
	b.see(".timeline", "Failed", "Read the cluster again")
	b.inspect("stopped")
	for _, path := range []string{"/changes/2", "/changes/3"} {
		b.open(path)
		b.see("main", "Blocked", "new since this was proposed", "An error blocks this change")
		if b.has("#approve, #apply, #emergency") {
			t.Errorf("%s breaks a policy, and still offers: %s", path, b.text("#decision button, #decision summary"))
		}
	}
	b.inspect("blocked-later")

	key := filepath.Join(configuration.DataDir, "secret.key")
	configuration.DataDir = t.TempDir()
	must(backups.Restore(t.Context(), backups.Restoring{DataDir: configuration.DataDir, Backup: backup, KeyFile: key}))
	b.base = start(configuration)
	b.signIn("admin", password)
	b.open("/changes/2")
	b.see(".timeline", "Withdrawn", "restored from a backup")
	b.open("/changes/1")
	b.see(".timeline", "Restored from a backup", "more steps may have been carried out", "Failed")
	b.inspect("restored")
}
