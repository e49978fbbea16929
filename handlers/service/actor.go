package service

import (
	"kastellan/kafka/grants"
	"kastellan/store"
)

// The ways in.
const (
	ViaBrowser = "browser"
	ViaToken   = "token"
	ViaCommand = "command"
	ViaConsole = "console"
	// ViaAnonymous is a call of Brooklin's API with no token.
	ViaAnonymous = "anonymous"
)

// Actor is who is asking, and from where.
type Actor struct {
	store.Person
	// Rights are as they were when the request came in.
	Rights  grants.Rights
	Via     string
	Address string
	// Credential is the id of the session or token.
	Credential int64
	// Confirmed is set once the owner of a token has given their password too.
	Confirmed bool
}

// Operator runs a command on the server. Whoever can do that can also write the database.
// The brackets keep the name apart from any person's.
func Operator() Actor {
	return Actor{Person: store.Person{Name: "(operator)"}, Rights: grants.Of(grants.Everything(grants.Admin)), Via: ViaCommand}
}

// Console is kastellan acting by itself.
func Console() Actor {
	return Actor{Person: store.Person{Name: "(console)"}, Via: ViaConsole}
}

// Origin is the actor as the audit log has it.
func (a Actor) Origin() store.Origin {
	return store.Origin{Actor: a.Name, Via: a.Via, Address: a.Address}
}

// Entry starts an audit entry.
func (a Actor) Entry(action, object string) store.Entry {
	return store.Entry{Origin: a.Origin(), Action: action, Object: object}
}

// Require refuses an actor who has a role nowhere.
func (a Actor) Require(role grants.Role) error {
	switch highest := a.Rights.Highest(); {
	case highest.Includes(role):
		return nil
	case highest == "":
		return Errorf(Forbidden, "this takes the %s role, and you have no grants; ask an admin for one", role)
	default:
		return Errorf(Forbidden, "this takes the %s role, and yours is %s", role, highest)
	}
}

// RequireOn refuses an actor who doesn't have a role on all of a scope.
func (a Actor) RequireOn(role grants.Role, scope grants.Scope) error {
	if err := a.Require(role); err != nil || a.Rights.Cover(role, scope) {
		return err
	}
	return Errorf(Forbidden, "this takes the %s role on %s, which your grants don't cover", role, scope)
}

// RequireAdmin refuses an actor who may not manage people and clusters. A narrower admin could give themselves the rest.
func (a Actor) RequireAdmin() error {
	return a.RequireOn(grants.Admin, grants.Scope{})
}

// Reads reports whether the actor may read a revision. With the newest, that is whether they may know of its spec.
func (a Actor) Reads(revision store.Revision) bool {
	return a.Rights.Cover(grants.Viewer, revision.Needs())
}
