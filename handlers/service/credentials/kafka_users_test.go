package credentials_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// logsIn asks Kafka's Java client.
func (w *world) logsIn(broker *kafkatest.Broker, properties map[string]string, want bool) {
	w.TB.Helper()
	err := broker.Java(w.TB, properties).LogIn()
	if want && err != nil || !want && !strings.Contains(fmt.Sprint(err), "SaslAuthenticationException") {
		w.TB.Errorf("logging in with %s gives %v, want success: %v", properties["sasl.mechanism"], err, want)
	}
}

func (w *world) passwordWorks(broker *kafkatest.Broker, user, password string, sha256, sha512 bool) {
	w.TB.Helper()
	w.logsIn(broker, broker.Login(conn.ScramSHA256, user, password), sha256)
	w.logsIn(broker, broker.Login(conn.ScramSHA512, user, password), sha512)
}

func TestAUserLogsInUntilItIsRotatedOrDeleted(t *testing.T) {
	w, broker := onKafka(t)
	name := kafkatest.Prefix() + "app"
	described := func() string {
		return broker.RunWarm(t, kafkatest.ConfigsTool, "--describe", "--entity-type", "users", "--entity-name", name)
	}
	creation := w.user(plan.CreationForm, name, options{Mechanisms: []kafka.ScramMechanism{kafka.ScramSHA256}, Iterations: kafka.MaxIterations})
	w.finds(creation, kafka.Note, "no ACL allows User:"+name+" anything yet")
	w.finds(creation, kafka.Warning, "doesn't know the brokers' super.users")
	_, first := w.secretOf(creation)
	if !regexp.MustCompile(`^[A-Z2-7]{26}$`).MatchString(first) {
		t.Errorf("the password has %d characters, or some that need quoting", len(first))
	}
	w.Contains(w.get(creation.ID).Results[0].Detail, "a test login with it worked")
	w.Contains(described(), "are SCRAM-SHA-256=iterations=16384\n")
	w.passwordWorks(broker, name, first, true, false)
	w.finds(w.user(plan.CreationForm, name), kafka.Error, "exists already")

	// Only the new mechanism is asked for, and the old one must not keep the old password.
	broker.RunWarm(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:"+name, "--operation", "Read", "--topic", name)
	w.Until("the ACL is listed", func() bool {
		return strings.Contains(fmt.Sprint(must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{ACLs: true})).ACLs), name)
	})
	rotation := w.user(plan.RotationForm, name, options{Mechanisms: []kafka.ScramMechanism{kafka.ScramSHA512}})
	w.finds(rotation, kafka.Note, "may do already: read, describe on topic "+name)
	_, second := w.secretOf(rotation)
	w.Contains(described(), "SCRAM-SHA-256=iterations=16384", "SCRAM-SHA-512=iterations=4096")
	w.passwordWorks(broker, name, first, false, false)
	w.passwordWorks(broker, name, second, true, true)
	users := must(w.Users(w.Ctx, w.Editor, "prod"))
	if user := users.Named(name); len(user.Credentials) != 2 || users.Last[name].ID != rotation.ID || users.ReadOnly {
		t.Errorf("listed as %+v, last changed by %d", user, users.Last[name].ID)
	}

	broker.RunWarm(t, kafkatest.ConfigsTool, "--alter", "--entity-type", "users", "--entity-name", name, "--add-config", "producer_byte_rate=1024")
	id, hmac := w.secretOf(w.token(plan.CreationForm, "User:"+name))
	open := kafkatest.Open(t, broker.Login(conn.ScramSHA512, name, second))
	must(open.Probe(w.Ctx))
	deletion := w.user(plan.DeletionForm, name)
	w.finds(deletion, kafka.Warning, "keeps 1 ACL binding")
	w.finds(deletion, kafka.Note, "its quotas stay too")
	w.finds(deletion, kafka.Warning, id)
	w.finds(deletion, kafka.Warning, "is the brokers' own login")
	w.finds(deletion, kafka.Warning, "connections that are open now stay open")
	w.ends(deletion, store.StateApplied)
	if text := described(); strings.Contains(text, "SCRAM") {
		t.Errorf("Kafka's tool still says %s", text)
	}
	w.passwordWorks(broker, name, second, false, false)
	w.logsIn(broker, broker.TokenLogin(id, hmac), true)
	if _, err := open.Probe(w.Ctx); err != nil {
		t.Errorf("the connection that was open has ended: %v", err)
	}
	w.finds(w.user(plan.RotationForm, name), kafka.Error, "there is no SCRAM user")
	w.finds(w.user(plan.CreationForm, name), kafka.Warning, "may do already")
}

func TestOnlyNamesThatCanLogInAreCreated(t *testing.T) {
	w, broker := onKafka(t)
	prefix := kafkatest.Prefix()
	for _, name := range []string{"CN=app,OU=ops", "=2C=3D", `a b"c\d`, "a/b%20c+d@e:f"} {
		user, password := w.secretOf(w.user(plan.CreationForm, prefix+name))
		w.logsIn(broker, broker.Login(conn.ScramSHA512, user, password), true)
	}

	// Kafka stores this name, and then lets nobody log in with it. It can still be deleted.
	name := prefix + "café"
	w.Refused(errOf(w.ProposeUser(w.Ctx, w.Editor, plan.CreationForm, w.proposal(name))), service.Invalid, "U+00E9")
	broker.RunWarm(t, kafkatest.ConfigsTool, "--alter", "--entity-type", "users", "--entity-name", name, "--add-config", "SCRAM-SHA-512=[password=its-secret]")
	w.Until("the user is listed", func() bool { return len(must(w.Users(w.Ctx, w.Editor, "prod")).Named(name).Credentials) == 1 })
	w.logsIn(broker, broker.Login(conn.ScramSHA512, name, "its-secret"), false)
	w.ends(w.user(plan.DeletionForm, name), store.StateApplied)
}

func TestAListenerWithoutTheMechanismIsNamed(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Encrypted)
	w := newWorld(t, servicetest.Cluster(t, "login", broker.ListenerProperties(kafkatest.SASLOverTLS)), servicetest.Cluster(t, "mutual", broker.ListenerProperties(kafkatest.MutualTLS)))
	change := w.user(plan.CreationForm, kafkatest.Prefix(), both)
	w.finds(change, kafka.Warning, "offers OAUTHBEARER, PLAIN, SCRAM-SHA-512, and not SCRAM-SHA-256")
	user, password := w.secretOf(change)
	results := w.get(change.ID).Results
	w.Contains(results[0].Detail, "not tried")
	w.Contains(results[1].Detail, "a test login with it worked")
	w.passwordWorks(broker, user, password, true, true)

	w.on = "mutual"
	w.finds(w.user(plan.CreationForm, kafkatest.Prefix()), kafka.Warning, "offers no SASL login")
}

func TestTheConsoleNeitherLocksItselfOutNorHandsItselfOut(t *testing.T) {
	maker, broker := onKafka(t)
	reader, password := maker.secretOf(maker.user(plan.CreationForm, kafkatest.Prefix()+"reader"))
	prod := servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Admin))
	prod.Read = new(kafkatest.Settings(t, broker.Login(conn.ScramSHA512, reader, password)))
	w := newWorld(t, prod, servicetest.Cluster(t, "alias", broker.Properties(kafkatest.Scram)), servicetest.Cluster(t, "mutual", broker.ListenerProperties(kafkatest.MutualTLS)))
	must(w.Users(w.Ctx, w.Editor, "mutual"))
	w.Editor = w.admin

	for _, form := range []plan.Form{plan.RotationForm, plan.DeletionForm} {
		w.finds(w.user(form, kafkatest.Scram), kafka.Error, "is the console's own login under another name of this cluster")
		w.finds(w.user(form, reader), kafka.Error, "is the read login of streams")
	}
	for _, name := range []string{kafkatest.Admin, kafkatest.ClientSubject} {
		w.finds(w.user(plan.CreationForm, name), kafka.Error, "would hand out all of that login's access")
		change := w.token(plan.CreationForm, "User:"+name)
		w.finds(change, kafka.Error, "would hand out all of that login's access")
		w.Refused(w.Changes.Apply(w.Ctx, w.admin, change.ID, nil), service.Conflict, "blocked")
	}
}

func TestASuperUsersPasswordTakesAnAdmin(t *testing.T) {
	prod := servicetest.Cluster(t, "prod", kafkatest.Shared(t, kafkatest.Encrypted).Properties(kafkatest.Admin))
	prod.Authorizer.SuperUsers = kafka.Setting[[]string]{Value: []string{"User:root"}, From: kafka.FromSettings}
	w := newWorld(t, prod)
	w.Refused(errOf(w.ProposeUser(w.Ctx, w.Editor, plan.CreationForm, w.proposal("root"))), service.Forbidden, "takes the admin role")
	change := w.get(must(w.ProposeUser(w.Ctx, w.admin, plan.CreationForm, w.proposal("root"))))
	w.finds(change, kafka.Warning, "User:root is a super user")
	// Whoever applies gets the password.
	w.Refused(w.Changes.Apply(w.Ctx, w.Editor, change.ID, nil), service.Forbidden, "takes the admin role")
	w.NoError(w.Changes.Apply(w.Ctx, w.admin, change.ID, nil))
	must(w.Collect(w.Ctx, w.admin, w.Ended(change.ID, store.StateApplied).ID))
	w.Refused(errOf(w.ProposeUser(w.Ctx, w.Editor, plan.DeletionForm, w.proposal("root"))), service.Forbidden, "takes the admin role")
}

func TestALoginWithTooFewACLsIsToldWhich(t *testing.T) {
	maker, broker := onKafka(t)
	console, password := maker.secretOf(maker.user(plan.CreationForm, kafkatest.Prefix()+"console"))
	w := newWorld(t, servicetest.Cluster(t, "prod", broker.Login(conn.ScramSHA512, console, password)))
	allow := func(args ...string) {
		broker.RunWarm(t, kafkatest.ACLsTool, append([]string{"--add", "--allow-principal", "User:" + console}, args...)...)
	}
	users := func() kafka.ScramUsers { return must(w.Users(w.Ctx, w.Editor, "prod")).ScramUsers }
	if obstacle := users().Obstacle; !obstacle.Forbidden || !strings.Contains(obstacle.Message, "Allow User:"+console+" to describe the cluster") {
		t.Errorf("got %+v", obstacle)
	}
	w.finds(w.user(plan.CreationForm, "app"), kafka.Error, "may not list SCRAM users")

	allow("--operation", "Describe", "--cluster")
	w.Until("users are listed, and can't be changed", func() bool { return users().ReadOnly })
	w.finds(w.user(plan.CreationForm, "app"), kafka.Error, "may not change SCRAM users")
	allow("--operation", "Alter", "--cluster")
	w.Until("users can be changed", func() bool { return !users().ReadOnly })
	owner, _ := w.secretOf(w.user(plan.CreationForm, kafkatest.Prefix()))

	owner = "User:" + owner
	w.ends(w.token(plan.CreationForm, owner), store.StateFailed, "lacks createtokens on user "+owner, "The cluster is as it was")
	others, _ := maker.secretOf(maker.token(plan.CreationForm, owner))
	listed := func() (sees, whole bool) {
		w.Clusters.Forget(broker.ClusterID)
		tokens := must(w.Tokens(w.Ctx, w.Editor, "prod"))
		_, sees = tokens.Find(others)
		return sees, tokens.Whole
	}
	if sees, whole := listed(); sees || whole {
		t.Errorf("without an ACL it sees another's token: %v, and takes the list for whole: %v", sees, whole)
	}
	allow("--operation", "CreateTokens", "--operation", "DescribeTokens", "--user-principal", "*")
	w.Until("every token is listed", func() bool { sees, whole := listed(); return sees && whole })
	own, _ := w.secretOf(w.token(plan.CreationForm, owner))
	w.ends(w.token(plan.ExpiryForm, own), store.StateApplied)
}
