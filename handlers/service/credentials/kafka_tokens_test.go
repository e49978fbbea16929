package credentials_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func (w *world) listedToken(id string) kafka.DelegationToken {
	token, _ := must(w.Tokens(w.Ctx, w.Editor, w.on)).Find(id)
	return token
}

// tokenLine is a token that the console may renew as Kafka's own tool prints it, or empty.
func tokenLine(t *testing.T, broker *kafkatest.Broker, id string) string {
	t.Helper()
	for line := range strings.Lines(broker.RunWarm(t, kafkatest.TokensTool, "--describe", "--owner-principal", "User:admin")) {
		if strings.Contains(line, id) {
			return line
		}
	}
	return ""
}

func TestATokenLogsInUntilItIsExpired(t *testing.T) {
	w, broker := onKafka(t)
	name := kafkatest.Prefix() + "job"
	owner, renewer := "User:"+name, "User:"+kafkatest.Limited
	creation := w.token(plan.CreationForm, owner, options{Renewers: []string{renewer}, MaxLifeMillis: 72 * time.Hour.Milliseconds()})
	w.finds(creation, kafka.Warning, renewer+" can log in as "+owner)
	w.Contains(creation.Plan.Steps[0].Says, "with the console as a renewer")
	id, hmac := w.secretOf(creation)
	w.Contains(tokenLine(t, broker, id), hmac, owner, "[User:admin, "+renewer+"]")
	token := w.listedToken(id)
	if token.Owner != owner || token.Requester != "User:admin" || token.EndsAt.Sub(token.IssuedAt) != 72*time.Hour || token.ExpiresAt.Sub(token.IssuedAt) != 24*time.Hour {
		t.Errorf("listed as %+v", token)
	}

	// It is the owner, and not the super user who asked for it.
	java := broker.Java(t, broker.TokenLogin(id, hmac))
	if err := java.Produce(name, "a"); err == nil || !strings.Contains(err.Error(), "AuthorizationException") {
		t.Errorf("without an ACL, producing gives %v", err)
	}
	broker.RunWarm(t, kafkatest.ACLsTool, "--add", "--allow-principal", owner, "--producer", "--topic", name)
	w.Until("the token produces", func() bool { return java.Produce(name, "a") == nil })

	// An expiry that waits for review doesn't go stale when the token is renewed meanwhile.
	expiry := w.token(plan.ExpiryForm, id)
	broker.RunWarm(t, kafkatest.TokensTool, "--renew", "--hmac", hmac, "--renew-time-period", "3600000")
	w.Until("the token has an hour left", func() bool { return time.Until(w.listedToken(id).ExpiresAt) < 2*time.Hour })
	shortened := tokenLine(t, broker, id)
	renewal := w.ends(w.token(plan.RenewalForm, id), store.StateApplied)
	if renewed := w.listedToken(id); !renewed.ExpiresAt.After(token.ExpiresAt) || tokenLine(t, broker, id) == shortened {
		t.Errorf("the expiry went from %s to %s", token.ExpiresAt, renewed.ExpiresAt)
	}
	w.Contains(renewal.Results[0].Detail, "the token now expires at "+plan.Moment(w.listedToken(id).ExpiresAt))
	w.logsIn(broker, broker.TokenLogin(id, hmac), true)

	open := kafkatest.Open(t, broker.TokenLogin(id, hmac))
	must(open.Probe(w.Ctx))
	w.ends(expiry, store.StateApplied)
	w.logsIn(broker, broker.TokenLogin(id, hmac), false)
	if _, err := open.Probe(w.Ctx); err != nil || tokenLine(t, broker, id) != "" {
		t.Errorf("the open connection gives %v, and Kafka's tool lists %q", err, tokenLine(t, broker, id))
	}
	w.finds(w.token(plan.RenewalForm, id), kafka.Error, "lists no delegation token")
}

func TestEvenASuperUserEndsOnlyTokensThatItMayRenew(t *testing.T) {
	w, broker := onKafka(t)
	other := newWorld(t, servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Scram)))
	owner := "User:" + kafkatest.Prefix()
	id, _ := other.secretOf(other.token(plan.CreationForm, owner))
	for _, form := range []plan.Form{plan.RenewalForm, plan.ExpiryForm} {
		w.finds(w.token(form, id), kafka.Error, "the console's User:admin is neither; run kafka-delegation-tokens.sh as "+owner+" or User:scram")
	}
	if err := kafkatest.Open(t, broker.Properties(kafkatest.Admin)).ExpireDelegationToken(w.Ctx, id); err == nil || !strings.Contains(err.Error(), "OWNER_MISMATCH") {
		t.Errorf("the broker answers %v", err)
	}
}

func TestTheMaxLifeEndsRenewals(t *testing.T) {
	w, _ := onKafka(t)
	owner := "User:" + kafkatest.Prefix()
	long, short, brief := w.token(plan.CreationForm, owner, options{MaxLifeMillis: 1000 * time.Hour.Milliseconds()}),
		w.token(plan.CreationForm, owner, options{MaxLifeMillis: time.Hour.Milliseconds()}), w.token(plan.CreationForm, owner, options{MaxLifeMillis: 1})
	w.Contains(w.ends(long, store.StateApplied).Results[0].Detail, "delegation.token.max.lifetime.ms allows no more")
	id, _ := w.secretOf(short)
	w.finds(w.token(plan.RenewalForm, id), kafka.Error, "already lasts to the end of its max life")
	id, _ = w.secretOf(brief)
	w.finds(w.token(plan.RenewalForm, id), kafka.Error, "lapsed")
	w.ends(w.token(plan.ExpiryForm, id), store.StateApplied)
}

func TestALeakedTokenIsExpiredInAnEmergency(t *testing.T) {
	maker, broker := onKafka(t)
	creation := maker.ends(maker.token(plan.CreationForm, "User:"+kafkatest.Prefix()), store.StateApplied)
	leaked := must(maker.Collect(maker.Ctx, maker.Editor, creation.ID))
	strict := servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Admin))
	strict.Approvals = 2
	w := newWorld(t, strict)
	expiry := w.token(plan.ExpiryForm, leaked.Username)
	if w.Changes.Apply(w.Ctx, w.admin, expiry.ID, nil) == nil {
		t.Error("it was applied with no approval")
	}
	w.NoError(w.Changes.ApplyInEmergency(w.Ctx, w.admin, expiry.ID, "It is in a public repository", nil))
	w.Ended(expiry.ID, store.StateApplied)
	w.logsIn(broker, broker.TokenLogin(leaked.Username, string(leaked.Password)), false)
}

func TestALoginThatKafkaGivesNoTokensSaysSo(t *testing.T) {
	maker, broker := onKafka(t)
	owner := "User:" + kafkatest.Prefix()
	id, hmac := maker.secretOf(maker.token(plan.CreationForm, owner))
	w := newWorld(t, servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Admin)),
		servicetest.Cluster(t, "token", broker.TokenLogin(id, hmac)), servicetest.Cluster(t, "anonymous", broker.ListenerProperties(kafkatest.TLS)))
	for name, want := range map[string]string{"token": "logs in with a delegation token itself", "anonymous": "connects over SSL without a login"} {
		w.Contains(must(w.Tokens(w.Ctx, w.Editor, name)).Obstacle.Message, want)
	}
	w.finds(w.token(plan.ExpiryForm, id), kafka.Error, "this token is the console's own login under another name")
	w.finds(w.token(plan.CreationForm, owner), kafka.Error, "would hand out")
	w.on = "anonymous"
	w.finds(w.token(plan.CreationForm, "User:job"), kafka.Error, "Kafka takes no request about tokens")
	w.finds(w.user(plan.CreationForm, "app"), kafka.Warning, "a delegation token whose owner Kafka doesn't tell")
}

func TestAnUncollectedTokenThatWasExpiredNeedsNothingMore(t *testing.T) {
	w, _ := onKafka(t)
	owner := "User:" + kafkatest.Prefix()
	creation := w.ends(w.token(plan.CreationForm, owner), store.StateApplied)
	id := must(w.Of(w.Ctx, w.Editor, w.on, owner)).Tokens[0].ID
	other := w.ends(w.token(plan.CreationForm, owner), store.StateApplied)
	w.restart(time.Hour)
	w.ends(w.token(plan.RenewalForm, id), store.StateApplied)
	w.handoverIs(creation, store.SecretLost)
	expiry := w.ends(w.token(plan.ExpiryForm, id), store.StateApplied)
	w.handoverIs(creation, store.SecretReplaced)
	w.Refused(errOf(w.Collect(w.Ctx, w.Editor, creation.ID)), service.Conflict, fmt.Sprintf("change %d has expired the token", expiry.ID))
	w.handoverIs(other, store.SecretLost)
}

// Brokers know such a console by the token's owner, a name that its own settings don't have.
func TestAConsoleThatLogsInWithATokenIsNotLockedOut(t *testing.T) {
	issuer, broker := onKafka(t)
	owner := "User:" + kafkatest.Prefix() + "console"
	login := broker.TokenLogin(issuer.secretOf(issuer.token(plan.CreationForm, owner)))
	issuer.logsIn(broker, login, true)
	onCluster := func(action, principal, operation string) {
		broker.RunWarm(t, kafkatest.ACLsTool, action, "--force", "--allow-principal", principal, "--cluster", "--operation", operation)
	}
	// With this, the ACLs also fit a login that none of them names.
	onCluster("--add", "User:*", "describe")
	defer onCluster("--remove", "User:*", "describe")
	onCluster("--add", owner, "alter")

	w := newWorld(t, servicetest.Cluster(t, "prod", login))
	w.Save("console", "acls: [{resource-type: cluster, mask: kafka-cluster, principals: ["+owner+"], operations: [alter], disabled: true}]")
	var removal changes.Detail
	w.Until("the binding is listed", func() bool {
		removal = w.get(must(w.Changes.Propose(w.Ctx, w.Editor, changes.Proposal{Spec: "console", Cluster: "prod", Reason: "A test"})))
		return len(removal.Plan.Steps) > 0
	})
	w.finds(removal, kafka.Error, "loses alter on the cluster, if brokers know it as "+owner)
	w.Refused(w.Changes.Apply(w.Ctx, w.Editor, removal.ID, nil), service.Conflict, "blocked")

	console := kafkatest.Open(t, login)
	binding := []kafka.ACL{{
		Resource: kafka.Resource{Type: kafka.ResourceGroup, Pattern: kafka.Literal, Name: owner}, Principal: owner, Host: "*", Operation: kafka.OpRead, Permission: kafka.Allow,
	}}
	w.NoError(console.CreateACLs(w.Ctx, binding)...)
	onCluster("--remove", owner, "alter")
	w.Until("the console is locked out", func() bool {
		return strings.Contains(fmt.Sprint(console.CreateACLs(w.Ctx, binding)), "CLUSTER_AUTHORIZATION_FAILED")
	})
}
