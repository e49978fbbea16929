package accounts_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka/grants"
	"kastellan/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, kind service.Kind, part string) {
	t.Helper()
	if !service.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want kind %d with %q", err, kind, part)
	}
}

func second[T any](_ T, err error) error { return err }

func (o *office) signIn(t *testing.T, name, password string) (service.Actor, string) {
	t.Helper()
	session := must(o.Login(t.Context(), name, password, "192.0.2.1"))
	return must(o.BySession(t.Context(), session, "")), session
}

func (o *office) admin(t *testing.T, name string) service.Actor {
	t.Helper()
	must(o.Add(t.Context(), service.Operator(), accounts.NewPerson{Name: name, Grant: grants.Everything(grants.Admin)}, password))
	actor, _ := o.signIn(t, name, password)
	return actor
}

func TestDisablingEndsSessionsAndTokensForGood(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	admin := o.admin(t, "root")
	ops, session := o.signIn(t, "ops", password)
	token := must(o.CreateToken(ctx, ops, accounts.NewToken{Person: "ops"}))
	check(t, o.SetDisabled(ctx, admin, "OPS", true))
	refused(t, second(o.Login(ctx, "ops", password, "")), service.Unauthenticated, "disabled")
	refused(t, second(o.Login(ctx, "ops", "a wrong one", "")), service.Unauthenticated, "is wrong")
	refused(t, second(o.CreateToken(ctx, ops, accounts.NewToken{Person: "ops"})), service.Conflict, "disabled")
	check(t, o.SetDisabled(ctx, admin, "ops", false))
	refused(t, second(o.BySession(ctx, session, "")), service.Unauthenticated, "")
	refused(t, second(o.ByToken(ctx, token, "")), service.Unauthenticated, "")
	if again, _ := o.signIn(t, "ops", password); !again.Rights.Everywhere(grants.Editor) {
		t.Error("the grants didn't come back")
	}
}

func TestTheLastAdminCannotBeRemovedInAnyWay(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	admin := o.admin(t, "root")
	own := must(o.Account(ctx, admin, "root")).Grants[0].ID
	// None of these could take over.
	check(t, o.AddGrant(ctx, admin, store.Holder{Person: "ops"}, grants.Grant{Role: grants.Admin, Cluster: "prod"}), o.AddTeam(ctx, admin, "admins"),
		o.AddGrant(ctx, admin, store.Holder{Team: "admins"}, grants.Everything(grants.Admin)), second(o.Invite(ctx, admin, accounts.NewPerson{Name: "invited", Team: "admins"})))
	o.admin(t, "former")
	check(t, o.SetDisabled(ctx, admin, "former", true))
	refused(t, o.WithdrawGrant(ctx, admin, own), service.Conflict, "last admin")
	refused(t, o.SetDisabled(ctx, admin, "root", true), service.Conflict, "last admin")

	check(t, o.SetMember(ctx, admin, "admins", "root", true), o.WithdrawGrant(ctx, admin, own))
	refused(t, o.SetMember(ctx, admin, "admins", "root", false), service.Conflict, "last admin")
	refused(t, o.DeleteTeam(ctx, admin, "admins"), service.Conflict, "last admin")
	refused(t, o.WithdrawGrant(ctx, admin, must(o.Account(ctx, admin, "root")).Grants[0].ID), service.Conflict, "last admin")

	// Two admins who remove each other at the same moment.
	rival := o.admin(t, "rival")
	check(t, o.SetDisabled(ctx, admin, "rival", true))
	if err := o.SetDisabled(ctx, rival, "root", true); err == nil || second(o.ResetPassword(ctx, rival, "root")) == nil {
		t.Error("nobody is left")
	}
}

func TestATeamsGrantsReachItsMembers(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	admin, team := o.admin(t, "root"), store.Holder{Team: "Shop"}
	grant := grants.Grant{Role: grants.Approver, Cluster: "prod", Prefix: "shop.", Messages: true}
	check(t, o.AddTeam(ctx, admin, "shop"), o.AddGrant(ctx, admin, team, grant), o.SetMember(ctx, admin, "shop", "ops", true))
	refused(t, o.AddGrant(ctx, admin, team, grant), service.Conflict, "there already")
	refused(t, o.AddGrant(ctx, admin, team, grants.Grant{Role: grants.Viewer, Cluster: "prd"}), service.Invalid, `did you mean "prod"`)
	refused(t, o.AddGrant(ctx, admin, store.Holder{}, grant), service.Invalid, "no person named")
	ops, session := o.signIn(t, "ops", password)
	if !ops.Rights.On(grants.Approver, "prod").Cover("shop.x") || !ops.Rights.Messages("prod").Cover("shop.x") || ops.Rights.Messages("dev").Cover("shop.x") {
		t.Errorf("got %+v", ops.Rights)
	}
	check(t, o.DeleteTeam(ctx, admin, "shop"), o.AddTeam(ctx, admin, "shop"), o.SetMember(ctx, admin, "shop", "ops", true))
	if must(o.BySession(ctx, session, "")).Rights.Somewhere(grants.Approver) {
		t.Error("the grant outlived its team")
	}
}

func TestTokensExpireRecordTheirUseAndAreRevoked(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	admin := o.admin(t, "root")
	ops, _ := o.signIn(t, "ops", password)
	refused(t, second(o.CreateToken(ctx, admin, accounts.NewToken{Person: "ops"})), service.Forbidden, "only for yourself")
	short, long := must(o.CreateToken(ctx, ops, accounts.NewToken{Person: "ops", Days: 1})), must(o.CreateToken(ctx, admin, accounts.NewToken{Person: "root", Label: " a\n b "}))
	o.now = o.now.Add(23 * time.Hour)
	must(o.ByToken(ctx, short, ""))
	tokens := must(o.AllTokens(ctx, admin))
	if tokens[0].Label != "a b" || !tokens[0].UsedAt.IsZero() || o.now.Sub(tokens[1].UsedAt) > time.Second {
		t.Errorf("got %+v", tokens)
	}
	o.now = o.now.Add(time.Hour)
	refused(t, second(o.ByToken(ctx, short, "")), service.Unauthenticated, "expired")
	refused(t, o.RevokeToken(ctx, ops, tokens[0].ID), service.NotFound, "no token")
	refused(t, o.RevokeToken(ctx, admin, ops.Credential), service.NotFound, "no token")
	must(o.ByToken(ctx, long, ""))
	check(t, o.RevokeToken(ctx, admin, tokens[0].ID), o.RevokeToken(ctx, admin, tokens[1].ID))
	refused(t, second(o.ByToken(ctx, long, "")), service.Unauthenticated, "revoked")
}

func TestChangingAndResettingAPassword(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	admin := o.admin(t, "root")
	ops, here := o.signIn(t, "ops", password)
	_, elsewhere := o.signIn(t, "ops", password)
	refused(t, o.ChangePassword(ctx, ops, "a wrong one", "a second one"), service.Forbidden, "current password")
	refused(t, o.ChangePassword(ctx, ops, password, "short"), service.Invalid, "at least 8")
	check(t, o.ChangePassword(ctx, ops, password, "a second one"), second(o.BySession(ctx, here, "")))
	refused(t, second(o.BySession(ctx, elsewhere, "")), service.Unauthenticated, "")

	replaced, link := must(o.ResetPassword(ctx, admin, "ops")), must(o.ResetPassword(ctx, admin, "ops"))
	refused(t, second(o.BySession(ctx, here, "")), service.Unauthenticated, "")
	refused(t, second(o.BySession(ctx, link, "")), service.Unauthenticated, "")
	o.refuses(t, service.Unauthenticated, "ops", "a second one", "")
	o.refuses(t, service.Unauthenticated, "ops", "", "")
	refused(t, second(o.UseLink(ctx, replaced, "", "a third one", "")), service.NotFound, "has been used")
	if actor := must(o.BySession(ctx, must(o.UseLink(ctx, link, "root", "a third one", "")), "")); actor.Name != "ops" {
		t.Errorf("the link signed in %s", actor.Name)
	}
	refused(t, second(o.UseLink(ctx, link, "", "a fourth one", "")), service.NotFound, "has been used")
	o.signIn(t, "ops", "a third one")

	leaving := o.admin(t, "leaving")
	kept := must(o.ResetPassword(ctx, leaving, "ops"))
	check(t, o.SetDisabled(ctx, admin, "leaving", true))
	refused(t, second(o.LinkOwner(ctx, kept)), service.NotFound, "")

	late := must(o.Invite(ctx, admin, accounts.NewPerson{Name: "late"}))
	o.now = o.now.Add(accounts.LinkLifetime)
	refused(t, second(o.LinkOwner(ctx, late)), service.NotFound, "expired")
}

func TestTheFirstLinkWorksOnlyWhileThereIsNobody(t *testing.T) {
	ctx, db := t.Context(), must(store.Open(t.Context(), t.TempDir()))
	defer func() { check(t, db.Close()) }()
	s := accounts.New(db, nil)
	refused(t, second(s.UseLink(ctx, "", "root", password, "")), service.NotFound, "")
	link := must(s.FirstLink(ctx))
	refused(t, second(s.UseLink(ctx, link+"x", "root", password, "")), service.NotFound, "")
	refused(t, second(s.UseLink(ctx, link, "a b", password, "")), service.Invalid, "can't be a name")
	check(t, must(s.BySession(ctx, must(s.UseLink(ctx, link, "root", password, "")), "")).RequireAdmin())
	refused(t, second(s.UseLink(ctx, link, "second", password, "")), service.NotFound, "")
	if must(s.FirstLink(ctx)) != "" {
		t.Error("a console with people makes a first link")
	}
}
