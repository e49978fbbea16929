package changes_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

func pasted(properties map[string]string) string {
	var text strings.Builder
	for key, value := range properties {
		text.WriteString(key + "=" + value + "\n")
	}
	return text.String()
}

func (w *world) addCluster(name string, approvals int, properties map[string]string) kafka.Cluster {
	w.TB.Helper()
	w.NoError(w.Clusters.Add(w.Ctx, w.admin, name, pasted(properties), approvals))
	return w.cluster(name)
}

func (w *world) cluster(name string) kafka.Cluster {
	return must(w.Clusters.Overview(w.Ctx, w.admin, name)).Cluster
}

func TestOneAdminCannotLowerAClustersApprovals(t *testing.T) {
	w, fake := newWorld(t), servicetest.Fake(t)
	needs := func(name string, want int, after string) {
		t.Helper()
		if got := w.proposeAs(w.Editor, proposal("shop", name)).Needed; got != want {
			t.Errorf("after %s, a change to %s needs %d, want %d", after, name, got, want)
		}
	}
	w.saveAs(w.Editor, "shop", "topics: [{name: a}]")
	w.addCluster("prod", 2, fake.Properties())
	// Another spelling of the address, so that only the cluster id gives it away.
	other := fake.Properties()
	other["bootstrap.servers"] = strings.Replace(other["bootstrap.servers"], "127.0.0.1", "localhost", 1)
	w.NoError(w.Clusters.Add(w.Ctx, w.admin, "side-door", pasted(other), 0))
	needs("side-door", 2, "adding a second name")

	w.NoError(w.Clusters.SetApprovals(w.Ctx, w.admin, "prod", 0))
	w.Refused(w.Clusters.ConfirmApprovals(w.Ctx, w.admin, "prod", 0), service.Forbidden, "another admin")
	needs("prod", 2, "asking for fewer")

	w.NoError(w.Clusters.Edit(w.Ctx, w.admin, "prod", pasted(servicetest.Fake(t).Properties())))
	w.NoError(w.Clusters.ConfirmID(w.Ctx, w.admin, "prod", w.cluster("prod").AnswersAs))
	needs("side-door", 2, "pointing the first name elsewhere")
	w.NoError(w.Clusters.Remove(w.Ctx, w.admin, "prod", "prod"))
	w.NoError(w.Clusters.Remove(w.Ctx, w.admin, "side-door", "side-door"))
	w.NoError(w.Clusters.ConfirmID(w.Ctx, w.admin, "prod", w.addCluster("prod", 0, fake.Properties()).AnswersAs))
	needs("prod", 2, "removing it and adding it again")

	second, leaver := w.person("second", grants.Admin), w.person("leaver", grants.Admin)
	w.NoError(w.Clusters.SetApprovals(w.Ctx, leaver, "prod", 0), w.Accounts.SetDisabled(w.Ctx, w.admin, "leaver", true))
	w.Refused(w.Clusters.ConfirmApprovals(w.Ctx, second, "prod", 0), service.Conflict, "leaver, who asked for this, is no longer an admin")
	w.NoError(w.Clusters.SetApprovals(w.Ctx, w.admin, "prod", 1))
	w.Refused(w.Clusters.ConfirmApprovals(w.Ctx, second, "prod", 0), service.Conflict, "nobody asks for 0")
	w.NoError(w.Clusters.ConfirmApprovals(w.Ctx, second, "prod", 1))
	needs("prod", 1, "a second admin's yes")

	// The configuration file speaks for a name that it has.
	w.NoError(w.Clusters.Remove(w.Ctx, w.admin, "prod", "prod"))
	w.addCluster("side-door", 0, fake.Properties())
	id := w.cluster("side-door").ID
	w.NoError(w.Clusters.SetApprovals(w.Ctx, w.admin, "side-door", 0))
	w.NoError(w.Clusters.ConfirmApprovals(w.Ctx, second, "side-door", 0))
	w.addCluster("prod", 3, fake.Properties())
	w.NoError(w.Clusters.Remove(w.Ctx, w.admin, "prod", "prod"))
	restarted := must(clusters.Open(w.Ctx, w.DB, must(secret.Open(w.Dir)), config.Config{Clusters: []config.Cluster{configured(t, "prod", 1, fake.Properties())}}))
	defer restarted.Close()
	must(restarted.Overview(w.Ctx, w.admin, "prod"))
	if got := restarted.Rules("side-door", id).Approvals; got != 1 {
		t.Errorf("with the file's word, it needs %d", got)
	}
}

func TestAnAddressThatAnswersAsAnotherClusterIsRefused(t *testing.T) {
	first, second := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Shared(t, kafkatest.NoAuthorizer)
	w := newWorld(t)
	was := w.addCluster("prod", 0, first.Properties(kafkatest.Scram))
	w.NoError(w.Clusters.Edit(w.Ctx, w.admin, "prod", pasted(first.Properties(kafkatest.Admin))))
	w.converge("topics: [{name: NS-a}]")
	pending, applied := w.propose("topics: [{name: NS-a}, {name: NS-b}]"), w.propose("topics: [{name: NS-a}, {name: NS-b}]")

	w.NoError(w.Clusters.Edit(w.Ctx, w.admin, "prod", pasted(second.Properties(""))))
	w.ends(applied, store.StateFailed, "Nothing was written: cluster prod is not used")
	_, err := w.Preview(w.Ctx, w.Editor, specs.Draft{Text: "topics: []"}, "prod")
	w.Refused(err, service.Unavailable, "not "+was.ID)
	now := w.cluster("prod")
	if now.Status != kafka.OtherCluster || now.ID != was.ID || len(second.Topics(t, w.prefix)) > 0 {
		t.Fatalf("got %+v", now)
	}
	w.Refused(w.Clusters.ConfirmID(w.Ctx, w.admin, "prod", "a third id"), service.Conflict, "doesn't answer with that id")
	w.NoError(w.Clusters.ConfirmID(w.Ctx, w.admin, "prod", now.AnswersAs))
	w.Refused(w.Apply(w.Ctx, w.Editor, pending.ID, nil), service.Conflict, "is withdrawn")
	if steps := w.steps("shop"); len(steps) != 2 || w.cluster("prod").Status != kafka.Connected {
		t.Errorf("on the new cluster, the plan has %q", steps)
	}
}

func TestALoginIsRotatedOnlyToOneThatWorks(t *testing.T) {
	broker, w := kafkatest.Shared(t, kafkatest.Secured), newWorld(t)
	w.addCluster("prod", 1, broker.Properties(kafkatest.Limited))
	w.Refused(w.Clusters.RotateLogin(w.Ctx, w.admin, "prod", kafkatest.Admin, "a wrong one"), service.Conflict, "the old login is kept")
	if c := w.cluster("prod"); c.Status != kafka.NotAuthorized {
		t.Errorf("got %+v", c)
	}
	w.NoError(w.Clusters.RotateLogin(w.Ctx, w.admin, "prod", kafkatest.Admin, string(kafkatest.Settings(t, broker.Properties(kafkatest.Admin)).Password)))
	shown := must(w.Clusters.Editable(w.admin, "prod")).Properties
	w.NoError(w.Clusters.Edit(w.Ctx, w.admin, "prod", shown+"client.id=another\n"))
	if c := w.cluster("prod"); c.Status != kafka.Connected || c.Principal != "User:admin" {
		t.Errorf("got %+v", c)
	}
	// The stored password is never sent to another address.
	elsewhere := shown + "bootstrap.servers=" + must(kafkatest.FreeAddress())
	_, err := w.Clusters.Test(w.Ctx, w.admin, "prod", elsewhere)
	w.Refused(err, service.Invalid, "sasl.password")
	w.Refused(w.Clusters.Edit(w.Ctx, w.admin, "prod", elsewhere), service.Invalid, "sasl.password")
}

func TestSecretsAreEncryptedAtRest(t *testing.T) {
	w, properties := newWorld(t), servicetest.Fake(t).Properties()
	properties["basic.auth.user.info"] = "registry:another-secret"
	w.addCluster("prod", 1, properties)
	var written []byte
	for _, file := range must(filepath.Glob(filepath.Join(w.Dir, store.FileName+"*"))) {
		written = append(written, must(os.ReadFile(file))...)
	}
	if !bytes.Contains(written, []byte(properties["bootstrap.servers"])) || bytes.Contains(written, []byte(properties["sasl.password"])) || bytes.Contains(written, []byte("another-secret")) {
		t.Error("the database lacks the address, or has a secret")
	}
	for keyDir, want := range map[string]kafka.Status{w.Dir: kafka.Connected, t.TempDir(): kafka.NoLogin} {
		restarted := must(clusters.Open(w.Ctx, w.DB, must(secret.Open(keyDir)), config.Config{}))
		if c := must(restarted.Overview(w.Ctx, w.admin, "prod")).Cluster; c.Status != want {
			t.Errorf("after a restart: %+v, want %s", c, want)
		}
		restarted.Close()
	}
	withAnotherKey := must(clusters.Open(w.Ctx, w.DB, must(secret.Open(t.TempDir())), config.Config{}))
	defer withAnotherKey.Close()
	w.NoError(withAnotherKey.Edit(w.Ctx, w.admin, "prod", must(withAnotherKey.Editable(w.admin, "prod")).Properties+"sasl.password="+properties["sasl.password"]))
	if c := must(withAnotherKey.Overview(w.Ctx, w.admin, "prod")).Cluster; c.Status != kafka.Connected {
		t.Errorf("with the password given again: %+v", c)
	}
}

func TestRemovingACluster(t *testing.T) {
	w, fake := newWorld(t, configured(t, "dev", 0, servicetest.Fake(t).Properties())), servicetest.Fake(t)
	w.addCluster("prod", 0, fake.Properties())
	team := w.Holder("team", on(grants.Editor, "dev", "a."), on(grants.Editor, "prod", "a."))
	w.saveAs(team, "shop", "topics: [{name: a.x}]")
	w.converge("topics: [{name: a.x}]")
	pending := w.propose("topics: [{name: a.x}, {name: a.y}]")
	w.Refused(w.Clusters.Remove(w.Ctx, w.admin, "dev", "dev"), service.Conflict, "in the configuration file")
	w.Refused(w.Clusters.Remove(w.Ctx, w.admin, "prod", "dev"), service.Invalid, "type the cluster's name")
	w.NoError(w.Clusters.Remove(w.Ctx, w.admin, "prod", "prod"))

	if latest := must(w.DB.Revision(w.Ctx, "shop", store.Latest)); w.Holder("dev-only", on(grants.Editor, "dev", "")).Reads(latest) || !team.Reads(latest) {
		t.Errorf("the spec has other readers now: its scope is %s", latest.Scope)
	}
	if other := w.addCluster("prod", 0, servicetest.Fake(t).Properties()); other.Status != kafka.OtherCluster {
		t.Errorf("another cluster inherits the name's grants unasked: %+v", other)
	}
	w.NoError(w.Clusters.Edit(w.Ctx, w.admin, "prod", pasted(fake.Properties())))
	if steps := w.steps("shop"); w.get(pending.ID).State != store.StateWithdrawn || len(steps) != 1 {
		t.Errorf("added again, the plan has %q, and the old change is %s", steps, w.get(pending.ID).State)
	}
}

func TestASecondNameBringsNoApproversOfItsOwn(t *testing.T) {
	properties := servicetest.Fake(t).Properties()
	w := newWorld(t, configured(t, "prod", 1, properties), configured(t, "side-door", 0, properties))
	w.saveAs(w.Editor, "shop", "topics: [{name: a.x}]")
	change := w.proposeAs(w.Editor, proposal("shop", "side-door"))
	w.Refused(w.approve(w.Holder("side", on(grants.Approver, "side-door", "")), change), service.Forbidden, "a stricter name")
	lead := w.Holder("lead", on(grants.Approver, "prod", "a."))
	if inbox := must(w.Inbox(w.Ctx, lead)); len(inbox.Review) != 1 {
		t.Errorf("prod's approver has %+v", inbox)
	}
	w.NoError(w.approve(lead, change))
	w.ends(change, store.StateApplied, "")
}

func TestStepsInDoubtAreSettledUnderAClustersNewName(t *testing.T) {
	w, fake := newWorld(t), servicetest.Fake(t)
	w.addCluster("prod", 0, fake.Properties())
	doubted := w.propose("topics: [{name: a}]")
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
		return errors.Join(tx.StartStep(w.Ctx, doubted.ID, 0), tx.SetState(w.Ctx, doubted.ID, store.StateFailed))
	}))
	w.NoError(w.Clusters.Edit(w.Ctx, w.admin, "prod", pasted(servicetest.Fake(t).Properties())))
	w.NoError(w.Clusters.ConfirmID(w.Ctx, w.admin, "prod", w.cluster("prod").AnswersAs))
	w.addCluster("old", 0, fake.Properties())
	w.ends(w.proposeAs(w.Editor, proposal("shop", "old")), store.StateApplied, "")
	if got := servicetest.Outcomes(w.get(doubted.ID)); got != "failed" {
		t.Errorf("the step in doubt is %s", got)
	}
}
