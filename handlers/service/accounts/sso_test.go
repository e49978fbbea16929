package accounts_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/audit"
	"kastellan/handlers/service/openid/openidtest"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

const consoleURL = "https://kastellan.example"

// firm is an office with a provider, whose groups are admins and shop.
type firm struct {
	*office
	t        *testing.T
	provider *openidtest.Provider
	settings config.SSO
}

func newFirm(t *testing.T, newPeople config.NewPeople) *firm {
	t.Helper()
	f := &firm{office: newOffice(t), t: t, provider: openidtest.Start(t, consoleURL+accounts.CallbackPath, "127.0.0.1", false)}
	f.behave(openidtest.Behaviour{})
	f.settings = f.provider.Settings()
	f.settings.NewPeople, f.settings.Grants = newPeople, []config.GroupGrant{
		{Group: "admins", Grant: grants.Everything(grants.Admin)},
		{Group: "shop", Grant: grants.Grant{Role: grants.Editor, Cluster: "prod", Prefix: "shop.", Messages: true}},
	}
	f.restart()
	return f
}

func (f *firm) behave(b openidtest.Behaviour) {
	b.Now = func() time.Time { return f.now }
	f.provider.Behave(b)
}

func (f *firm) restart() {
	f.t.Helper()
	f.Service = accounts.New(f.db, func() []string { return []string{"dev", "prod"} })
	f.ok(f.UseSSO(f.t.Context(), f.settings, consoleURL))
}

func (f *firm) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *firm) fails(err error, kind service.Kind, words string) {
	f.t.Helper()
	if !service.Is(err, kind) || !strings.Contains(err.Error(), words) {
		f.t.Fatalf("got %v, want %q", err, words)
	}
}

func (f *firm) try(subject, name string, groups ...string) (string, error) {
	f.provider.Know(subject, name, groups...)
	departure := must(f.BeginSSO(f.t.Context(), "/", false))
	arrival, err := f.FinishSSO(f.t.Context(), f.provider.SignIn(departure.URL, subject), departure.Sealed, "192.0.2.1")
	return arrival.Session, err
}

func (f *firm) signIn(subject, name string, groups ...string) service.Actor {
	f.t.Helper()
	session, err := f.try(subject, name, groups...)
	f.ok(err)
	return must(f.BySession(f.t.Context(), session, ""))
}

func (f *firm) turnsAway(words, subject, name string, groups ...string) {
	f.t.Helper()
	_, err := f.try(subject, name, groups...)
	f.fails(err, service.Forbidden, words)
}

func (f *firm) identity(subject string) int64 {
	return must(f.db.IdentityAt(f.t.Context(), f.provider.URL, subject)).ID
}

func (f *firm) token(name string) func() error {
	secret := must(f.CreateToken(f.t.Context(), service.Operator(), accounts.NewToken{Person: name}))
	return func() error {
		_, err := f.ByToken(f.t.Context(), secret, "")
		return err
	}
}

// logged wants the entries of an action, oldest first, each to have its words.
func (f *firm) logged(action string, want ...string) {
	f.t.Helper()
	var got []string
	for _, e := range slices.Backward(must(audit.New(f.db).Search(f.t.Context(), service.Operator(), audit.Query{Action: action}, 100)).Entries) {
		got = append(got, fmt.Sprintf("%s %s: %s %s", e.Actor, e.Outcome, e.Detail, e.After))
	}
	if !slices.EqualFunc(got, want, strings.Contains) {
		f.t.Errorf("the log has:\n%s", strings.Join(got, "\n"))
	}
}

func TestGroupsGiveGrantsAtEachSignIn(t *testing.T) {
	t.Parallel()
	f, ctx := newFirm(t, config.AddAtOnce), t.Context()
	f.turnsAway(`"Admins", "sales"`, "u-1", "ada", "sales", "Admins")
	f.turnsAway(`no groups for you, "ada", in its claim "groups"`, "u-1", "ada")
	if people, waiting := must(f.db.People(ctx)), must(f.db.Identities(ctx, false)); len(people) != 1 || len(waiting) != 0 {
		t.Fatalf("a stranger left %v, %v", people, waiting)
	}
	ada := f.signIn("u-1", "ada", "shop", "admins")
	f.ok(ada.RequireAdmin())
	f.ok(f.AddGrant(ctx, ada, store.Holder{Person: "ada"}, grants.Grant{Role: grants.Viewer, Cluster: "dev"}))

	// A new name at the provider is still the same person.
	again := f.signIn("u-1", "lovelace", "shop")
	if r := again.Rights; again.ID != ada.ID || again.Name != "ada" || r.Highest() != grants.Editor || !r.Messages("prod").Cover("shop.x") || r.On(grants.Viewer, "prod").Cover("x") || !r.Sees("dev") {
		t.Errorf("got %+v", again)
	}
	held := must(f.Account(ctx, again, "ada")).Grants
	f.fails(f.WithdrawGrant(ctx, service.Operator(), held[slices.IndexFunc(held, func(g store.Grant) bool { return g.Group == "shop" })].ID), service.Conflict, "comes from the group shop")

	// Groups that can't be read are unknown, so nothing is withdrawn.
	session, token := must(f.try("u-1", "ada", "shop")), f.token("ada")
	f.behave(openidtest.Behaviour{IDToken: openidtest.Claims{"groups": nil, "hasgroups": true}})
	f.turnsAway("more groups than", "u-1", "ada")
	f.ok(token())

	f.behave(openidtest.Behaviour{})
	f.turnsAway("gives access here", "u-1", "ada", "sales")
	f.fails(token(), service.Unauthenticated, "have lapsed")
	if rights := must(f.db.Rights(ctx, ada.ID)); rights.Highest() != "" {
		t.Errorf("she keeps %+v", rights)
	}
	f.logged("grant.sync", "ada ok: ada is now admin on", "ada ok: ada is no longer admin on", "ada ok: ada is no longer editor on")
	f.logged("session.login", `(unknown) refused`, `"subject":"u-1"`, "ada ok: signed in with single sign-on", `"lovelace"`, "ada ok", "ada refused: single sign-on: you are in more", "ada refused")

	f.signIn("u-1", "ada", "shop")
	f.ok(token())
	_, err := f.BySession(ctx, session, "")
	f.fails(err, service.Unauthenticated, "not valid")
	f.ok(f.SetDisabled(ctx, service.Operator(), "ada", true))
	f.turnsAway("disabled", "u-1", "ada", "admins")
}

func TestRightsLapseWithoutASignIn(t *testing.T) {
	t.Parallel()
	f, ctx := newFirm(t, config.AddAtOnce), t.Context()
	f.settings.TrustFor = time.Hour
	f.restart()
	session, token, local := must(f.try("u-1", "ada", "shop")), f.token("ada"), f.token("ops")
	f.now = f.now.Add(time.Hour - time.Second)
	f.ok(token())
	f.now = f.now.Add(time.Second)
	f.fails(token(), service.Unauthenticated, "when ada signs in")
	_, err := f.Anonymous(ctx, "ada", "")
	f.fails(err, service.Unauthenticated, "have lapsed")
	f.ok(local())
	f.signIn("u-1", "ada", "shop")
	f.ok(token())
	_, err = f.BySession(ctx, session, "")
	f.fails(err, service.Unauthenticated, "not valid")
}

func TestARestartFollowsTheConfiguration(t *testing.T) {
	t.Parallel()
	f, ctx := newFirm(t, config.AddAtOnce), t.Context()
	ada, token := f.signIn("u-1", "ada", "shop", "audit"), f.token("ada")
	slices.Reverse(f.settings.Grants)
	f.restart()
	f.settings.Grants = []config.GroupGrant{{Group: "audit", Grant: grants.Everything(grants.Viewer)}}
	f.restart()
	if rights := must(f.db.Rights(ctx, ada.ID)); rights.Highest() != grants.Viewer {
		t.Errorf("she has %+v", rights)
	}
	f.logged("grant.sync", "ada ok", "(console) ok: ada is now viewer on")

	// Restarts renew nothing, and a shorter time counts at once.
	session := must(f.try("u-1", "ada", "audit"))
	f.now, f.settings.TrustFor = f.now.Add(2*time.Hour), time.Hour
	f.restart()
	f.fails(token(), service.Unauthenticated, "have lapsed")
	f.signIn("u-1", "ada", "audit")
	_, err := f.BySession(ctx, session, "")
	f.fails(err, service.Unauthenticated, "not valid")

	// The same subject and groups at another provider are someone else's.
	f.provider = openidtest.Start(t, consoleURL+accounts.CallbackPath, "127.0.0.1", false)
	f.behave(openidtest.Behaviour{})
	f.settings.Issuer = f.provider.URL
	f.restart()
	f.fails(token(), service.Unauthenticated, "have lapsed")
	f.turnsAway("the name ada is taken", "u-1", "ada", "audit")

	f.signIn("u-2", "bea", "audit")
	token, f.settings = f.token("bea"), config.SSO{}
	f.restart()
	f.fails(token(), service.Unauthenticated, "have lapsed")
}

func TestANameTakesOverNobody(t *testing.T) {
	t.Parallel()
	f, ctx, admin := newFirm(t, config.AddAtOnce), t.Context(), service.Operator()
	f.turnsAway("the name ops is taken", "u-1", "OPS", "shop")
	f.turnsAway("can't be a name", "u-2", "(operator)", "shop")
	f.turnsAway("has no name", "u-3", "", "shop")
	f.logged("session.login", "(unknown) refused", "(unknown) refused", "(unknown) refused")
	if waiting := must(f.SSO(ctx, admin)).Waiting; len(waiting) != 3 || waiting[2].Subject != "u-1" || len(waiting[2].Grants) != 1 {
		t.Fatalf("got %+v", waiting)
	}

	script := admin
	script.Via = service.ViaToken
	f.fails(f.Admit(ctx, script, f.identity("u-2"), "olga"), service.Forbidden, "a token alone")
	f.fails(f.LinkIdentity(ctx, script, f.identity("u-2"), "ops"), service.Forbidden, "a token alone")
	f.fails(f.Admit(ctx, admin, f.identity("u-2"), "Ops"), service.Conflict, "already a person")
	f.ok(f.Admit(ctx, admin, f.identity("u-2"), "olga"))
	f.fails(f.Admit(ctx, admin, f.identity("u-2"), "olga2"), service.Conflict, "signs in as olga")
	f.fails(f.LinkIdentity(ctx, admin, f.identity("u-1"), "olga"), service.Conflict, "has an identity already")
	f.ok(f.ForgetIdentity(ctx, admin, f.identity("u-3")))

	session, token := must(f.Login(ctx, "ops", password, "")), f.token("ops")
	f.ok(f.LinkIdentity(ctx, admin, f.identity("u-1"), "ops"))
	f.logged("person.link", "(operator) refused", "(operator) refused", "(operator) ok: linked ops")
	ops := f.signIn("u-1", "OPS", "shop")
	if ops.Name != "ops" || !ops.Rights.Everywhere(grants.Editor) || f.signIn("u-2", "ops", "shop").Name != "olga" {
		t.Errorf("got %+v", ops)
	}
	// Nothing is left that would outlast their place at the provider.
	f.refuses(t, service.Unauthenticated, "ops", password, "")
	_, err := f.BySession(ctx, session, "")
	f.fails(err, service.Unauthenticated, "not valid")
	_, err = f.ResetPassword(ctx, admin, "ops")
	f.fails(err, service.Conflict, "unlink them first")
	f.fails(f.ChangePassword(ctx, ops, "", password), service.Conflict, "the provider's")
	f.ok(token())

	f.ok(f.ForgetIdentity(ctx, admin, f.identity("u-1")))
	f.fails(token(), service.Unauthenticated, "not valid")
	if account := must(f.Account(ctx, admin, "ops")); account.AtProvider() || len(account.Grants) != 1 {
		t.Errorf("got %+v", account)
	}
	must(f.ResetPassword(ctx, admin, "ops"))
}

func TestNobodyBecomesTwoPeople(t *testing.T) {
	t.Parallel()
	f, ctx := newFirm(t, config.AddAtOnce), t.Context()
	bea, ada := f.signIn("u-2", "bea", "admins"), f.signIn("u-1", "ada", "admins")
	f.ok(f.ForgetIdentity(ctx, ada, f.identity("u-1")))
	f.turnsAway("was unlinked from ada", "u-1", "lovelace", "admins")
	f.ok(f.ForgetIdentity(ctx, bea, f.identity("u-1")))
	f.turnsAway("was unlinked from ada", "u-1", "lovelace", "admins")
	f.ok(f.LinkIdentity(ctx, bea, f.identity("u-1"), "ada"))

	f.ok(f.LinkIdentity(ctx, f.signIn("u-1", "lovelace", "admins"), f.identity("u-1"), "ops"))
	f.fails(f.SetDisabled(ctx, f.signIn("u-1", "lovelace", "admins"), "ada", false), service.Forbidden, "another admin must")
	f.ok(f.SetDisabled(ctx, bea, "ada", false))
}

func TestNewPeopleWaitWhileTheyCouldHaveAPassword(t *testing.T) {
	t.Parallel()
	f, ctx := newFirm(t, config.AddUnlessLocal), t.Context()
	f.turnsAway("nobody may have two accounts", "u-1", "oscar", "shop")
	f.ok(f.LinkIdentity(ctx, service.Operator(), f.identity("u-1"), "ops"))
	bea := f.signIn("u-2", "bea", "admins")
	must(f.Invite(ctx, bea, accounts.NewPerson{Name: "invited"}))
	f.turnsAway("nobody may have two accounts", "u-3", "cy", "shop")
	f.settings.NoLocalLogins = true
	f.restart()
	f.signIn("u-3", "cy", "shop")
	f.settings.NewPeople = config.WaitForAdmin
	f.restart()
	f.turnsAway("not added unasked", "u-4", "di", "admins")
}

func TestLocalLoginsOff(t *testing.T) {
	t.Parallel()
	f, ctx := newFirm(t, config.AddAtOnce), t.Context()
	must(f.Add(ctx, service.Operator(), accounts.NewPerson{Name: "root", Grant: grants.Everything(grants.Admin)}, password))
	ada := f.signIn("u-1", "ada", "admins")
	session, link, token := must(f.Login(ctx, "ops", password, "")), must(f.Invite(ctx, ada, accounts.NewPerson{Name: "new"})), f.token("ops")
	f.settings.NoLocalLogins = true
	f.restart()

	_, err := f.BySession(ctx, session, "")
	f.fails(err, service.Unauthenticated, "not valid")
	for _, attempt := range []func() (string, error){
		func() (string, error) { return f.Login(ctx, "ops", password, "") },
		func() (string, error) { return f.UseLink(ctx, link, "", password, "") },
		func() (string, error) { return f.Invite(ctx, ada, accounts.NewPerson{Name: "newer"}) },
		func() (string, error) { return f.ResetPassword(ctx, ada, "ops") },
	} {
		_, err := attempt()
		f.fails(err, service.Forbidden, "local logins are turned off")
	}
	f.ok(token())
	_, err = f.Confirm(ctx, service.Actor{Person: must(f.db.Person(ctx, "ops"))}, password)
	f.fails(err, service.Forbidden, "you have none here")
	// root can't sign in, and so doesn't count.
	f.fails(f.SetDisabled(ctx, ada, "ada", true), service.Conflict, "last admin")
	f.fails(f.ForgetIdentity(ctx, ada, f.identity("u-1")), service.Conflict, "last admin")

	// The way back in, while the provider is down.
	f.behave(openidtest.Behaviour{Down: true})
	f.settings.NoLocalLogins = false
	f.restart()
	must(f.Login(ctx, "root", password, ""))
	_, err = f.UseLink(ctx, link, "", password, "")
	f.fails(err, service.NotFound, "has expired")

	db := must(store.Open(ctx, t.TempDir()))
	defer func() { f.ok(db.Close()) }()
	fresh := accounts.New(db, func() []string { return []string{"production"} })
	f.settings.NoLocalLogins, f.settings.Grants = true, f.settings.Grants[1:]
	f.ok(fresh.UseSSO(ctx, f.settings, consoleURL))
	if must(fresh.FirstLink(ctx)) != "" {
		t.Error("there is a link for a first admin")
	}
	if problems := must(fresh.SSOProblems(ctx, service.Operator())); !slices.EqualFunc(problems, []string{"503", `no cluster named "prod"`, "nobody can manage people"}, strings.Contains) {
		t.Errorf("got %q", problems)
	}
}

func TestFailedReturnsAreSlowedAndKeepNobodyElseOut(t *testing.T) {
	t.Parallel()
	f, ctx := newFirm(t, config.AddAtOnce), t.Context()
	slowed := func(kind service.Kind, words string, attempt func(i int) (accounts.Arrival, error)) {
		t.Helper()
		for i := range 31 {
			if i == 30 {
				kind, words = service.TooMany, "try again"
			}
			_, err := attempt(i)
			f.fails(err, kind, words)
		}
	}
	// Everyone here signs in from this address too.
	slowed(service.Unauthenticated, "wasn't begun", func(int) (accounts.Arrival, error) {
		return f.FinishSSO(ctx, url.Values{"state": {"guess"}}, "", "192.0.2.1")
	})
	slowed(service.Forbidden, "gives access here", func(int) (accounts.Arrival, error) {
		_, err := f.try("u-2", "bea", "sales")
		return accounts.Arrival{}, err
	})
	slowed(service.Unauthenticated, "has no code", func(i int) (accounts.Arrival, error) {
		departure := must(f.BeginSSO(ctx, "/", false))
		return f.FinishSSO(ctx, url.Values{"state": {departure.State}}, departure.Sealed, fmt.Sprintf("2001:db8::%x", i))
	})
	f.logged("session.login", slices.Repeat([]string{"(unknown) refused"}, 90)...)
	for range 32 {
		f.signIn("u-1", "ada", "shop")
	}
}
