package credentials_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func TestASecretIsGivenOnceToWhoeverApplied(t *testing.T) {
	w, _ := onFake(t)
	change, applier := w.user(plan.CreationForm, "app"), w.Holder("applier", grants.Everything(grants.Editor))
	w.Refused(errOf(w.Collect(w.Ctx, applier, change.ID)), service.Forbidden, "only to the person who applied")
	w.NoError(w.Changes.Apply(w.Ctx, applier, change.ID, nil))
	change = w.Ended(change.ID, store.StateApplied)
	for _, other := range []service.Actor{w.Editor, w.admin} {
		w.Refused(errOf(w.Collect(w.Ctx, other, change.ID)), service.Forbidden, "only to the person who applied")
		if handover := must(w.Handover(w.Ctx, other, change)); handover.State != store.SecretWaits || handover.Mine {
			t.Errorf("%s is told %+v", other.Name, handover)
		}
	}
	demoted := service.Actor{Person: applier.Person, Rights: grants.Of(grants.Everything(grants.Viewer))}
	w.Refused(errOf(w.Collect(w.Ctx, demoted, change.ID)), service.Forbidden, "editor role")

	var given atomic.Int32
	var clicks sync.WaitGroup
	for range 8 {
		clicks.Go(func() {
			if secret, err := w.Collect(w.Ctx, applier, change.ID); err == nil && secret.Password != "" {
				given.Add(1)
			} else {
				w.Refused(err, service.Conflict, "has been shown already")
			}
		})
	}
	clicks.Wait()
	entries := must(w.DB.Entries(w.Ctx, store.AuditFilter{Action: "secret.collect", Limit: -1}))
	refusals := slices.DeleteFunc(slices.Clone(entries), func(e store.Entry) bool { return e.Outcome == store.OutcomeOK })
	if given.Load() != 1 || len(entries) != 12 || len(refusals) != 11 {
		t.Errorf("given %d times, with %d audit entries, of which %d refuse", given.Load(), len(entries), len(refusals))
	}
	w.handoverIs(change, store.SecretShown)
}

func TestASecretThatNobodyCollectedSaysSo(t *testing.T) {
	w, _ := onFake(t)
	created := w.ends(w.user(plan.CreationForm, "app"), store.StateApplied)
	w.handoverIs(created, store.SecretWaits)
	rotated := w.ends(w.user(plan.RotationForm, "app"), store.StateApplied)
	w.Refused(errOf(w.Collect(w.Ctx, w.Editor, created.ID)), service.Conflict, "change 2 has replaced")

	w.restart(time.Millisecond)
	w.handoverIs(rotated, store.SecretLost)
	w.Refused(errOf(w.Collect(w.Ctx, w.Editor, rotated.ID)), service.Conflict, "rotate the user")
	late := w.ends(w.user(plan.RotationForm, "app"), store.StateApplied)
	w.Until("it has waited too long", func() bool { return must(w.Handover(w.Ctx, w.Editor, late)).State == store.SecretLost })
	w.Refused(errOf(w.Collect(w.Ctx, w.Editor, late.ID)), service.Conflict, "never collected")
	w.Refused(errOf(w.Collect(w.Ctx, w.Editor, w.ends(w.user(plan.DeletionForm, "app"), store.StateApplied).ID)), service.Conflict, "has made no secret")
}

func TestASecondRotationDoesNotVoidTheFirst(t *testing.T) {
	fake := servicetest.Fake(t)
	w := newWorld(t, servicetest.Cluster(t, "prod", fake.Properties()), servicetest.Cluster(t, "alias", fake.Properties()), servicetest.Cluster(t, "dev", servicetest.Fake(t).Properties()))
	w.secretOf(w.user(plan.CreationForm, "app"))
	first := w.user(plan.RotationForm, "app")
	w.on = "alias"
	second := w.user(plan.RotationForm, "app")
	w.on = "dev"
	w.secretOf(w.user(plan.CreationForm, "app"))
	elsewhere := w.user(plan.RotationForm, "app")

	release := must(w.Changes.TakeTurn(w.Ctx, first.ClusterID))
	w.NoError(w.Changes.Apply(w.Ctx, w.Editor, first.ID, nil))
	w.Refused(w.Changes.Apply(w.Ctx, w.Editor, second.ID, nil), service.Conflict, "is carrying out the rotation of SCRAM user app")
	release()
	w.Ended(first.ID, store.StateApplied)
	w.Ended(second.ID, store.StateStale, "has carried out the rotation of SCRAM user app")
	w.ends(elsewhere, store.StateApplied)
	w.handoverIs(first, store.SecretWaits)
}

func TestARotationDoesNotOutliveItsUser(t *testing.T) {
	w, _ := onFake(t)
	w.secretOf(w.user(plan.CreationForm, "app"))
	rotation := w.user(plan.RotationForm, "app")
	w.ends(w.user(plan.DeletionForm, "app"), store.StateApplied)
	w.Ended(rotation.ID, store.StateStale, "has carried out the deletion of SCRAM user app")
}

func TestAWaitingCredentialSaysWhatItsLoginMayDoNow(t *testing.T) {
	w, fake := onFake(t)
	creation := w.user(plan.CreationForm, "etl")
	says := func(words string) {
		t.Helper()
		w.Contains(fmt.Sprint(must(w.Changes.Get(w.Ctx, w.Editor, creation.ID)).Plan.Findings), words)
	}
	says("no ACL allows User:etl anything yet")
	w.NoError(fake.Allow(w.Ctx, "User:etl", kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "salaries"}, kafka.OpRead))
	says("salaries")
	w.ends(creation, store.StateApplied)
	says("salaries")
}

func TestWhatMovesWhileAChangeWaitsForItsTurnIsSeen(t *testing.T) {
	w, fake := onFake(t)
	outsider := kafkatest.Open(t, fake.Properties())
	set := func(name string, mechanism kafka.ScramMechanism) {
		w.NoError(outsider.SetScramCredential(w.Ctx, name, kafka.ScramCredential{Mechanism: mechanism, Iterations: kafka.MinIterations}, "theirs"))
	}
	set("old", kafka.ScramSHA256)
	creation, rotation := w.user(plan.CreationForm, "new"), w.user(plan.RotationForm, "old")
	release := must(w.Changes.TakeTurn(w.Ctx, creation.ClusterID))
	w.NoError(w.Changes.Apply(w.Ctx, w.Editor, creation.ID, nil))
	w.NoError(w.Changes.Apply(w.Ctx, w.Editor, rotation.ID, nil))
	set("new", kafka.ScramSHA512)
	set("old", kafka.ScramSHA512)
	release()
	w.Ended(creation.ID, store.StateStale, "exists already")
	w.Ended(rotation.ID, store.StateStale, "now also needed: rotate the SCRAM-SHA-512 password of user old")
	w.NoError(outsider.TryPassword(w.Ctx, "new", kafka.ScramSHA512, "theirs"))
}

func TestCredentialsTakeAGrantWithNoPrefix(t *testing.T) {
	w, _ := onFake(t)
	team, viewer := w.Holder("team", grants.Grant{Role: grants.Admin, Prefix: "app"}), w.Holder("viewer", grants.Everything(grants.Viewer))
	change := w.ends(w.user(plan.CreationForm, "app"), store.StateApplied)
	for _, err := range []error{
		errOf(w.Users(w.Ctx, team, "prod")), errOf(w.Tokens(w.Ctx, team, "prod")), errOf(w.Of(w.Ctx, team, "prod", "User:app")),
		errOf(w.ProposeUser(w.Ctx, team, plan.RotationForm, w.proposal("app"))), errOf(w.ProposeToken(w.Ctx, team, plan.CreationForm, w.proposal("User:app"))),
	} {
		w.Refused(err, service.Forbidden, "on all of prod")
	}
	w.Refused(errOf(w.Changes.Get(w.Ctx, team, change.ID)), service.NotFound, "no change")
	w.Refused(errOf(w.Collect(w.Ctx, team, change.ID)), service.NotFound, "no change")
	w.Refused(errOf(w.Users(w.Ctx, w.Holder("dev", grants.Grant{Role: grants.Viewer, Cluster: "prod"}), "nowhere")), service.NotFound, "no cluster")
	if users := must(w.Users(w.Ctx, viewer, "prod")); len(users.All) != 1 || users.MayPropose || len(must(w.Of(w.Ctx, viewer, "prod", "User:app")).User.Credentials) != 1 {
		t.Errorf("a viewer gets %+v", users)
	}
	must(w.Collect(w.Ctx, w.Editor, change.ID))
	for _, entry := range must(w.DB.Entries(w.Ctx, store.AuditFilter{ChangeID: change.ID, Limit: -1})) {
		if entry.Prefix != grants.All || entry.Cluster != "prod" {
			t.Errorf("%s is for the prefix %q on %q", entry.Action, entry.Prefix, entry.Cluster)
		}
	}
}

func TestBadInputNamesItsField(t *testing.T) {
	w, _ := onFake(t)
	for _, c := range []struct {
		kind        plan.Kind
		name        string
		asked       options
		field, part string
	}{
		{plan.KindScramUser, "", options{}, "name", "missing"},
		{plan.KindScramUser, "*", options{}, "name", "everyone"},
		{plan.KindScramUser, "User:app", options{}, "name", "leave out User:"},
		{plan.KindScramUser, "app ", options{}, "name", "space"},
		{plan.KindScramUser, "a\u200bpp", options{}, "name", "U+200B"},
		{plan.KindScramUser, "a\xff", options{}, "name", "UTF-8"},
		{plan.KindScramUser, strings.Repeat("a", 40_000), options{}, "name", "limit"},
		{plan.KindScramUser, "app", options{Iterations: 4095}, "iterations", "4096 to 16384"},
		{plan.KindScramUser, "app", options{Iterations: 16385}, "iterations", "4096 to 16384"},
		{plan.KindScramUser, "app", options{Mechanisms: []kafka.ScramMechanism{"PLAIN"}}, "mechanisms", "SCRAM-SHA-256 or SCRAM-SHA-512"},
		{plan.KindToken, "app", options{}, "owner", `write it as "User:app"`},
		// Kafka takes an empty name for whoever asks, and drops the type at login.
		{plan.KindToken, "User:", options{}, "owner", "one user"},
		{plan.KindToken, "Group:kastellan", options{}, "owner", "one user"},
		{plan.KindToken, "User:*", options{}, "owner", "one user"},
		{plan.KindToken, "User:app", options{Renewers: []string{"User: job"}}, "renewers", "space"},
		{plan.KindToken, "User:app", options{MaxLifeMillis: -1}, "max_life", "above 0"},
	} {
		propose := w.ProposeUser
		if c.kind == plan.KindToken {
			propose = w.ProposeToken
		}
		_, err := propose(w.Ctx, w.Editor, plan.CreationForm, w.proposal(c.name, c.asked))
		if w.Refused(err, service.Invalid, c.part); service.AsError(err).Field != c.field {
			t.Errorf("%v blames the field %q", err, service.AsError(err).Field)
		}
	}
	w.Refused(errOf(w.ProposeToken(w.Ctx, w.Editor, plan.ExpiryForm, w.proposal(strings.Repeat("A", 88)))), service.Invalid, "never the HMAC")
	w.Refused(errOf(w.ProposeToken(w.Ctx, w.Editor, plan.RotationForm, w.proposal("a"))), service.Invalid, "no such thing")
}
