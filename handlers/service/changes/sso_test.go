package changes_test

import (
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/openid/openidtest"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

// withProvider maps the groups approvers and readers. signIn has someone sign in as a member of one.
func (w *world) withProvider() (signIn func(name, group string) service.Actor) {
	provider := openidtest.Start(w.tb, "https://k.example"+accounts.CallbackPath, "127.0.0.1", false)
	provider.Behave(openidtest.Behaviour{Now: func() time.Time { return w.db.Now() }})
	settings := provider.Settings()
	settings.NewPeople = config.AddAtOnce
	settings.Grants = []config.GroupGrant{{Group: "approvers", Grant: grants.Everything(grants.Approver)}, {Group: "readers", Grant: grants.Everything(grants.Viewer)}}
	w.check(w.accounts.UseSSO(w.ctx, settings, "https://k.example"))
	return func(name, group string) service.Actor {
		provider.Know(name, name, group)
		departure := must(w.accounts.BeginSSO(w.ctx, "/", false))
		arrival := must(w.accounts.FinishSSO(w.ctx, provider.SignIn(departure.URL, name), departure.Sealed, ""))
		return must(w.accounts.BySession(w.ctx, arrival.Session, ""))
	}
}

func TestAnApprovalCountsWhileTheProviderVouchesForIt(t *testing.T) {
	w, _ := onFake(t, 1)
	signIn := w.withProvider()
	change := w.propose("topics: [{name: a}]")
	w.check(w.approve(signIn("ada", "approvers"), change))
	signIn("ada", "readers")
	w.refused(w.Apply(w.ctx, w.editor, change.ID, nil), service.Conflict, "needs 1 approval and has 0")

	ada := signIn("ada", "approvers")
	own := w.proposeAs(ada, changes.Proposal{Spec: "shop", Cluster: "prod"})
	w.check(w.approve(w.approver, own))
	w.db.Now = func() time.Time { return time.Now().Add(config.DefaultTrustFor) }
	w.refused(w.Apply(w.ctx, w.editor, change.ID, nil), service.Conflict, "needs 1 approval and has 0")
	w.refused(w.Apply(w.ctx, w.editor, own.ID, nil), service.Conflict, "no longer has the grants")
	signIn("ada", "approvers")
	w.ends(change, store.StateApplied, "")
}

func TestTwoLinkedAccountsAreOnePerson(t *testing.T) {
	prod := configured(t, "prod", 1, fakeCluster(t).Properties())
	prod.Emergency = true
	w := newWorld(t, prod)
	signIn := w.withProvider()
	signIn("second", "approvers")
	w.check(w.accounts.AddGrant(w.ctx, w.admin, store.Holder{Person: "second"}, grants.Everything(grants.Admin)))
	second := signIn("second", "approvers")
	propose := func(spec string, writer, proposer service.Actor) changes.Detail {
		w.saveAs(writer, spec, "topics: [{name: "+spec+"}]")
		return w.proposeAs(proposer, changes.Proposal{Spec: spec, Cluster: "prod"})
	}
	byLocal, written, unapproved := propose("a", w.admin, w.admin), propose("b", second, w.editor), propose("c", second, w.editor)
	proposed, urgent, others := propose("d", w.editor, second), propose("e", w.editor, w.editor), propose("f", w.editor, w.editor)
	w.check(w.approve(second, byLocal))
	w.check(w.approve(w.admin, written))
	w.check(w.approve(w.admin, others))
	w.check(w.ApplyInEmergency(w.ctx, second, urgent.ID, "An outage", nil))
	w.await(urgent.ID)
	w.check(w.clusters.Add(w.ctx, second, "extra", "bootstrap.servers="+fakeCluster(t).Properties()["bootstrap.servers"], 2))
	w.check(w.clusters.SetApprovals(w.ctx, second, "extra", 0))

	w.check(w.accounts.LinkIdentity(w.ctx, service.Operator(), must(w.db.IdentityOf(w.ctx, second.ID)).ID, "admin"))
	one := signIn("second", "approvers")
	if one.ID != w.admin.ID {
		t.Fatalf("they sign in as %s", one.Name)
	}
	w.refused(w.Apply(w.ctx, w.editor, byLocal.ID, nil), service.Conflict, "has 0")
	w.refused(w.Apply(w.ctx, w.editor, written.ID, nil), service.Conflict, "has 0")
	w.refused(w.approve(one, unapproved), service.Forbidden, "a revision that you wrote")
	w.refused(w.approve(one, proposed), service.Forbidden, "you proposed")
	w.refused(w.Review(w.ctx, one, urgent.ID, ""), service.Forbidden, "you applied")
	w.refused(w.clusters.ConfirmApprovals(w.ctx, one, "extra", 0), service.Forbidden, "you asked for this")
	w.ends(others, store.StateApplied, "")
}
