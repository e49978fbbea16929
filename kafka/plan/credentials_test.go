package plan_test

import (
	"fmt"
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
