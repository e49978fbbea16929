package credentials_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// failSHA512 answers each write of that mechanism with an error. After REQUEST_TIMED_OUT the write has happened.
func failSHA512(fake *embedded.Cluster, err *kerr.Error) *kfake.FaultHandle {
	return fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.AlterUserSCRAMCredentials}, Err: err, Count: -1, When: func(r kmsg.Request) bool {
		request, _ := r.(*kmsg.AlterUserSCRAMCredentialsRequest)
		return len(request.Upsertions) > 0 && request.Upsertions[0].Mechanism == 2 || len(request.Deletions) > 0 && request.Deletions[0].Mechanism == 2
	}})
}

func TestAHalfDoneChangeSaysHowEachMechanismStands(t *testing.T) {
	w, fake := onFake(t)
	client := kafkatest.Open(t, fake.Properties())
	_, old := w.secretOf(w.user(plan.CreationForm, "app", both))
	fault := failSHA512(fake, kerr.UnacceptableCredential)
	change := w.ends(w.user(plan.RotationForm, "app"), store.StateFailed, "SCRAM-SHA-256 has the new password, and SCRAM-SHA-512 still has the old password", "Rotate the user")
	// Clients of the first mechanism are locked out without it.
	secret := must(w.Collect(w.Ctx, w.Editor, change.ID))
	if servicetest.Outcomes(change) != "done failed" || len(secret.Mechanisms) != 1 {
		t.Errorf("the steps are %s, and the password is for %v", servicetest.Outcomes(change), secret.Mechanisms)
	}
	w.NoError(errors.Join(client.TryPassword(w.Ctx, "app", kafka.ScramSHA256, secret.Password), client.TryPassword(w.Ctx, "app", kafka.ScramSHA512, conn.Secret(old))))
	w.ends(w.user(plan.DeletionForm, "app"), store.StateFailed, "SCRAM-SHA-256 is deleted, and SCRAM-SHA-512 still logs in")
	w.handoverIs(w.ends(w.user(plan.RotationForm, "app"), store.StateFailed, "The cluster is as it was"), "")
	fault.Remove()
	w.ends(w.user(plan.DeletionForm, "app"), store.StateApplied)
}

func TestAnUnclearAnswerIsSettledByLoggingIn(t *testing.T) {
	w, fake := onFake(t)
	fault := failSHA512(fake, kerr.RequestTimedOut)
	change := w.ends(w.user(plan.CreationForm, "app"), store.StateApplied)
	w.Contains(change.Results[0].Detail, "no clear answer", "shows that it was done")
	w.handoverIs(change, store.SecretWaits)
	fault.Remove()

	// The listing looks right whether this was written or not.
	failSHA512(fake, kerr.UnknownServerError)
	change = w.ends(w.user(plan.RotationForm, "app"), store.StateFailed, "no clear answer", "has either the old password or the new one")
	w.handoverIs(change, store.SecretLost)
	w.NoError(w.Changes.SettleDoubts(w.Ctx))
	if got := servicetest.Outcomes(w.get(change.ID)); got != "in-doubt" {
		t.Errorf("the step is %s", got)
	}
}

func TestACrashRepeatsNothingAndSaysToRotate(t *testing.T) {
	w, fake := onFake(t)
	w.secretOf(w.user(plan.CreationForm, "app", both))
	change := w.user(plan.RotationForm, "app")
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
		return errors.Join(tx.SetState(w.Ctx, change.ID, store.StateApplying), tx.SetApplier(w.Ctx, change.ID, w.Editor.ID, w.Editor.Origin()),
			tx.StartStep(w.Ctx, change.ID, 0), tx.FinishStep(w.Ctx, change.ID, apply.Result{Outcome: apply.Done}), tx.StartStep(w.Ctx, change.ID, 1))
	}))
	writes := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.AlterUserSCRAMCredentials}, Observe: true, Count: -1})
	w.restart(0)
	change = w.Ended(change.ID, store.StateFailed, "the console stopped", "SCRAM-SHA-256 has the new password, and SCRAM-SHA-512 has either")
	w.handoverIs(change, store.SecretLost)
	if servicetest.Outcomes(change) != "done in-doubt" || writes.Hits() > 0 {
		t.Errorf("the steps are %s, after %d writes", servicetest.Outcomes(change), writes.Hits())
	}
}

func TestAFullDiskLosesNoAnswer(t *testing.T) {
	w, fake := onFake(t)
	makeRoom, change := w.FillDisk(), w.user(plan.CreationForm, "app", both)
	w.Start(change.ID)
	makeRoom()
	change = w.Ended(change.ID, store.StateFailed, "disk may have been full", "SCRAM-SHA-256 has the new password")
	secret := must(w.Collect(w.Ctx, w.Editor, change.ID))
	w.NoError(kafkatest.Open(t, fake.Properties()).TryPassword(w.Ctx, "app", kafka.ScramSHA256, secret.Password))
	if got := servicetest.Outcomes(change); got != "done skipped" {
		t.Errorf("the steps are %s", got)
	}

	makeRoom, change = w.FillDisk(), w.user(plan.DeletionForm, "app")
	w.Start(change.ID)
	makeRoom()
	w.Ended(change.ID, store.StateApplied)
}

func TestAClusterWithoutTheAPIsSaysSo(t *testing.T) {
	w, fake := onFake(t)
	w.Contains(must(w.Tokens(w.Ctx, w.Editor, "prod")).Obstacle.Message, "no API for delegation tokens")
	w.finds(w.token(plan.CreationForm, "User:app"), kafka.Error, "no API for delegation tokens")
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeUserSCRAMCredentials}, Err: kerr.UnsupportedVersion, TopLevel: true})
	w.Contains(must(w.Users(w.Ctx, w.Editor, "prod")).Obstacle.Message, "no API for SCRAM users")

	// One user that can't be read must not pass for one that isn't there.
	w.secretOf(w.user(plan.CreationForm, "app"))
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeUserSCRAMCredentials}, Resource: "app"})
	w.Refused(errOf(w.ProposeUser(w.Ctx, w.Editor, plan.CreationForm, w.proposal("app"))), service.Unavailable, "listing SCRAM users")
}

type tokenBroker struct {
	creations, expiries atomic.Int32
}

// withTokens adds to an imitation just enough of the token API to go wrong. create gives the owner's name, or an error to hang up.
func withTokens(t *testing.T, newestCreate int16, create func() (string, error)) (*world, *tokenBroker) {
	t.Helper()
	fake, broker := servicetest.Fake(t), &tokenBroker{}
	answer := func(key kmsg.Key, fill func(kmsg.Response) error) {
		fake.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			fake.KeepControl()
			response := request.ResponseKind()
			return response, fill(response), true
		})
	}
	answer(kmsg.ApiVersions, func(r kmsg.Response) error {
		response, _ := r.(*kmsg.ApiVersionsResponse)
		for key, newest := range map[kmsg.Key]int16{
			kmsg.Metadata: 12, kmsg.SASLHandshake: 1, kmsg.SASLAuthenticate: 2, kmsg.ApiVersions: 3, kmsg.DescribeACLs: 3, kmsg.DescribeConfigs: 4,
			kmsg.CreateDelegationToken: newestCreate, kmsg.DescribeDelegationToken: 2, kmsg.ExpireDelegationToken: 2,
		} {
			response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: newest})
		}
		return nil
	})
	answer(kmsg.CreateDelegationToken, func(r kmsg.Response) (err error) {
		broker.creations.Add(1)
		response, _ := r.(*kmsg.CreateDelegationTokenResponse)
		response.TokenID, response.HMAC, response.PrincipalType, response.TokenRequesterPrincipalType = "one", []byte("hmac"), "User", "User"
		response.PrincipalName, err = create()
		response.TokenRequesterPrincipalName = "mapped"
		return err
	})
	answer(kmsg.DescribeDelegationToken, func(r kmsg.Response) error {
		if response, _ := r.(*kmsg.DescribeDelegationTokenResponse); broker.creations.Load() > broker.expiries.Load() {
			response.TokenDetails = []kmsg.DescribeDelegationTokenResponseTokenDetail{{TokenID: "one", HMAC: []byte("hmac")}}
		}
		return nil
	})
	answer(kmsg.ExpireDelegationToken, func(kmsg.Response) error {
		broker.expiries.Add(1)
		return nil
	})
	w := newWorld(t, servicetest.Cluster(t, "prod", fake.Properties()))
	w.Patience.Doubted = 0
	w.restart(time.Hour)
	return w, broker
}

func TestATokenOfTheConsolesOwnIsNeverHandedOut(t *testing.T) {
	old, _ := withTokens(t, 2, func() (string, error) { return "kastellan", nil })
	old.finds(old.token(plan.CreationForm, "User:app"), kafka.Error, "naming an owner takes Kafka 3.3")

	// The broker ignores the owner, or knows the console under a name that its settings don't show.
	for asked, made := range map[string]string{"User:app": "kastellan", "User:mapped": "mapped"} {
		w, broker := withTokens(t, 3, func() (string, error) { return made, nil })
		change := w.ends(w.token(plan.CreationForm, asked), store.StateFailed, "is not handed out, and has been expired")
		w.Refused(errOf(w.Collect(w.Ctx, w.Editor, change.ID)), service.Conflict, "has made no secret")
		if broker.expiries.Load() != 1 {
			t.Errorf("it was expired %d times", broker.expiries.Load())
		}
	}
}

func TestATokenIsNotAskedForTwice(t *testing.T) {
	w, broker := withTokens(t, 3, func() (string, error) { return "", errors.New("hanging up") })
	change := w.ends(w.token(plan.CreationForm, "User:app"), store.StateFailed, "no clear answer", "may exist whose HMAC nobody has")
	w.handoverIs(change, store.SecretLost)
	if servicetest.Outcomes(change) != "in-doubt" || broker.creations.Load() != 1 {
		t.Errorf("the step is %s, after %d requests", servicetest.Outcomes(change), broker.creations.Load())
	}
}

func TestAListingThatIsNeverAnsweredEndsAndSpoilsNoOther(t *testing.T) {
	fake := servicetest.Fake(t)
	properties := fake.Properties()
	properties["request.timeout.ms"] = "2000"
	w := newWorld(t, servicetest.Cluster(t, "prod", properties))
	fake.ControlKey(kmsg.DescribeUserSCRAMCredentials.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return nil, nil, true
	})
	w.Refused(errOf(w.Users(w.Ctx, w.Editor, "prod")), service.Unavailable, "listing SCRAM users")
	must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{ACLs: true}))
	holdings := must(w.Of(w.Ctx, w.Editor, "prod", "User:app"))
	w.Contains(holdings.NoUsers.Message, "listing SCRAM users", "didn't answer in time")
	w.Contains(holdings.NoTokens.Message, "no API for delegation tokens")
}
