package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/plan"
)

func stateWith(acls ...kafka.ACL) *kafka.State {
	state := &kafka.State{ClusterID: "id", Principal: "User:console", ACLAccess: kafka.ACLsListed, ACLs: map[kafka.ACL]bool{}}
	for _, acl := range acls {
		state.ACLs[acl] = true
	}
	return state
}

func bindingOn(kind kafka.ResourceType, name, principal string, permission kafka.Permission, operation kafka.Operation) kafka.ACL {
	return kafka.ACL{Resource: kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: name}, Principal: principal, Host: "*", Operation: operation, Permission: permission}
}

func TestANewPasswordSaysWhatItOpens(t *testing.T) {
	open, denied, unguarded := stateWith(), stateWith(), stateWith()
	open.Authorizer.AllowEveryone = kafka.Setting[bool]{Value: true, From: kafka.FromBroker}
	denied.ACLAccess, unguarded.ACLAccess = kafka.ACLsDenied, kafka.ACLsNoAuthorizer
	for want, state := range map[string]*kafka.State{
		"may do already: write, describe on topic a":         stateWith(bindingOn(kafka.ResourceTopic, "a", kafka.Everyone, kafka.Allow, kafka.OpWrite)),
		"User:app may alter the cluster, so it can give":     stateWith(bindingOn(kafka.ResourceCluster, kafka.ClusterResourceName, "User:app", kafka.Allow, kafka.OpAlter)),
		"may do anything to a resource that no ACL fits":     open,
		"can't tell what whoever logs in as User:app may do": denied,
		"no authorizer, so whoever logs in may do anything":  unguarded,
	} {
		p := plan.ForCredential(plan.CredentialInput{Request: plan.Request{Form: plan.CreationForm, Kind: plan.KindScramUser, Name: "app"}, State: state})
		if found := fmt.Sprint(p.Findings); !strings.Contains(found, want) || p.Blocked() {
			t.Errorf("no %q in %s", want, found)
		}
	}
}

func TestARotationThatWouldLeaveAnOldPasswordIsBlocked(t *testing.T) {
	user := kafka.ScramUser{Name: "app", Credentials: []kafka.ScramCredential{{Mechanism: kafka.ScramSHA512, Iterations: 4096}, {Mechanism: "unknown-3", Iterations: 4096}}}
	request := plan.Request{Form: plan.RotationForm, Kind: plan.KindScramUser, Name: "app"}
	if p := plan.ForCredential(plan.CredentialInput{Request: request, State: stateWith(), Users: kafka.ScramUsers{All: []kafka.ScramUser{user}}}); !p.Blocked() {
		t.Errorf("the findings are %v", p.Findings)
	}
}

func TestADenyMakesAListOfTokensPartial(t *testing.T) {
	all := bindingOn(kafka.ResourceDelegationToken, "*", "User:console", kafka.Allow, kafka.OpDescribe)
	one := bindingOn(kafka.ResourceDelegationToken, "one", kafka.Everyone, kafka.Deny, kafka.OpDescribe)
	if whole, partial := plan.SeesEveryToken(stateWith(all)), plan.SeesEveryToken(stateWith(all, one)); !whole || partial {
		t.Errorf("it sees every token: %v without the DENY, %v with it", whole, partial)
	}
}

func withSuperUsers(state *kafka.State, principals ...string) *kafka.State {
	state.Authorizer.SuperUsers = kafka.Setting[[]string]{Value: principals, From: kafka.FromSettings}
	return state
}

func TestWhoMayBeASuperUserOrTheBrokersIsWarnedOf(t *testing.T) {
	const (
		maybeSuper, isSuper   = "if User:app is among them", "User:app is a super user, so"
		maybeBroker, isBroker = "can't tell whether User:app is the brokers' own login", "so it may be the brokers' own login"
	)
	denied, unguarded := stateWith(), withSuperUsers(stateWith())
	denied.ACLAccess, unguarded.ACLAccess = kafka.ACLsDenied, kafka.ACLsNoAuthorizer
	replicates := bindingOn(kafka.ResourceCluster, kafka.ClusterResourceName, "User:app", kafka.Allow, kafka.OpClusterAction)
	replicates.Host = "10.0.0.1"
	users := kafka.ScramUsers{All: []kafka.ScramUser{{Name: "app", Credentials: []kafka.ScramCredential{{Mechanism: kafka.ScramSHA512, Iterations: 4096}}}}}
	tokens := kafka.DelegationTokens{All: []kafka.DelegationToken{{ID: "one", Owner: "User:app"}}}
	for name, c := range map[string]struct {
		state               *kafka.State
		super, broker, deny string
	}{
		"hidden super users": {stateWith(), maybeSuper, maybeBroker, "stops them at once, unless it is a super user"},
		"hidden ACLs":        {denied, maybeSuper, maybeBroker, "unless it is a super user"},
		"no authorizer":      {unguarded, "", maybeBroker, "no ACL can stop them"},
		"a super user":       {withSuperUsers(stateWith(), "User:app"), isSuper, isBroker, "no ACL can stop them"},
		"a broker by ACL":    {withSuperUsers(stateWith(replicates)), "", isBroker, "stops them at once"},
		"an ordinary user":   {withSuperUsers(stateWith(), "User:root"), "", "", "stops them at once"},
	} {
		warns := func(kind plan.Kind, form plan.Form, about, want string, others ...string) {
			request := plan.Request{Form: form, Kind: kind, Name: about}
			found := fmt.Sprint(plan.ForCredential(plan.CredentialInput{Request: request, State: c.state, Users: users, Tokens: tokens}).Findings.Of(kafka.Warning))
			if !strings.Contains(found, want) || slices.ContainsFunc(others, func(other string) bool { return other != want && strings.Contains(found, other) }) {
				t.Errorf("with %s, %s warns %s, want %q", name, request, found, want)
			}
		}
		warns(plan.KindToken, plan.CreationForm, "User:app", c.super, maybeSuper, isSuper)
		warns(plan.KindScramUser, plan.RotationForm, "app", c.super, maybeSuper, isSuper)
		warns(plan.KindScramUser, plan.RotationForm, "app", c.broker, maybeBroker, isBroker)
		warns(plan.KindScramUser, plan.DeletionForm, "app", c.broker, maybeBroker, isBroker)
		warns(plan.KindToken, plan.ExpiryForm, "one", c.deny)
	}
}
