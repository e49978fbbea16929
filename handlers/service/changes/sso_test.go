package changes_test

import (
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/openid/openidtest"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

// withProvider maps the groups approvers and readers. signIn has someone sign in as a member of one.
func (w *world) withProvider() (signIn func(name, group string) service.Actor) {
	provider := openidtest.Start(w.TB, "https://k.example"+accounts.CallbackPath, "127.0.0.1", false)
	provider.Behave(openidtest.Behaviour{Now: func() time.Time { return w.DB.Now() }})
	settings := provider.Settings()
	settings.NewPeople = config.AddAtOnce
	settings.Grants = []config.GroupGrant{{Group: "approvers", Grant: grants.Everything(grants.Approver)}, {Group: "readers", Grant: grants.Everything(grants.Viewer)}}
	w.NoError(w.Accounts.UseSSO(w.Ctx, settings, "https://k.example"))
	return func(name, group string) service.Actor {
		provider.Know(name, name, group)
		departure := must(w.Accounts.BeginSSO(w.Ctx, "/", false))
		arrival := must(w.Accounts.FinishSSO(w.Ctx, provider.SignIn(departure.URL, name), departure.Sealed, ""))
		return must(w.Accounts.BySession(w.Ctx, arrival.Session, ""))
	}
}

func TestAnApprovalCountsWhileTheProviderVouchesForIt(t *testing.T) {
	w, _ := onFake(t, 1)
	signIn := w.withProvider()
	change := w.propose("topics: [{name: a}]")
	w.NoError(w.approve(signIn("ada", "approvers"), change))
	signIn("ada", "readers")
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "needs 1 approval and has 0")

	ada := signIn("ada", "approvers")
	own := w.proposeAs(ada, changes.Proposal{Spec: "shop", Cluster: "prod"})
	w.NoError(w.approve(w.approver, own))
	w.DB.Now = func() time.Time { return time.Now().Add(config.DefaultTrustFor) }
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "needs 1 approval and has 0")
	w.Refused(w.Apply(w.Ctx, w.Editor, own.ID, nil), service.Conflict, "no longer has the grants")
	signIn("ada", "approvers")
	w.ends(change, store.StateApplied, "")
}

func TestTwoLinkedAccountsAreOnePerson(t *testing.T) {
	prod := configured(t, "prod", 1, servicetest.Fake(t).Properties())
	prod.Emergency = true
	w := newWorld(t, prod)
	signIn := w.withProvider()
	signIn("second", "approvers")
	w.NoError(w.Accounts.AddGrant(w.Ctx, w.admin, store.Holder{Person: "second"}, grants.Everything(grants.Admin)))
	second := signIn("second", "approvers")
	propose := func(spec string, writer, proposer service.Actor) changes.Detail {
		w.saveAs(writer, spec, "topics: [{name: "+spec+"}]")
		return w.proposeAs(proposer, changes.Proposal{Spec: spec, Cluster: "prod"})
	}
	byLocal, written, unapproved := propose("a", w.admin, w.admin), propose("b", second, w.Editor), propose("c", second, w.Editor)
	proposed, urgent, others := propose("d", w.Editor, second), propose("e", w.Editor, w.Editor), propose("f", w.Editor, w.Editor)
	w.NoError(w.approve(second, byLocal))
	w.NoError(w.approve(w.admin, written))
	w.NoError(w.approve(w.admin, others))
	w.NoError(w.ApplyInEmergency(w.Ctx, second, urgent.ID, "An outage", nil))
	w.Await(urgent.ID)
	w.NoError(w.Clusters.Add(w.Ctx, second, "extra", "bootstrap.servers="+servicetest.Fake(t).Properties()["bootstrap.servers"], 2))
	w.NoError(w.Clusters.SetApprovals(w.Ctx, second, "extra", 0))

	w.NoError(w.Accounts.LinkIdentity(w.Ctx, service.Operator(), must(w.DB.IdentityOf(w.Ctx, second.ID)).ID, "admin"))
	one := signIn("second", "approvers")
	if one.ID != w.admin.ID {
		t.Fatalf("they sign in as %s", one.Name)
	}
	w.Refused(w.Apply(w.Ctx, w.Editor, byLocal.ID, nil), service.Conflict, "has 0")
	w.Refused(w.Apply(w.Ctx, w.Editor, written.ID, nil), service.Conflict, "has 0")
	w.Refused(w.approve(one, unapproved), service.Forbidden, "a revision that you wrote")
	w.Refused(w.approve(one, proposed), service.Forbidden, "you proposed")
	w.Refused(w.Review(w.Ctx, one, urgent.ID, ""), service.Forbidden, "you applied")
	w.Refused(w.Clusters.ConfirmApprovals(w.Ctx, one, "extra", 0), service.Forbidden, "you asked for this")
	w.ends(others, store.StateApplied, "")
}
