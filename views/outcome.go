package views

import "net/url"

// Outcome is what a page says as the answer to one of its forms.
type Outcome struct {
	Sent   Sent
	Secret Secret
}

// Sent is a form that comes back as it was filled in.
type Sent struct {
	// Form is its id. It is empty for a form that is only a button.
	Form   string
	Values url.Values
	// Problem is why it was refused, and Field the input that is to blame, if one is.
	Field, Problem string
}

// Secret is shown once.
type Secret struct {
	Heading, Text, Advice string
}

// Deed is something that a form has done, for the page after the redirect to confirm.
type Deed string

// The deeds.
const (
	PasswordChanged Deed = "password"
	TokenRevoked    Deed = "revoked"
	TeamDeleted     Deed = "deleted"
	GrantAdded      Deed = "granted"
	GrantWithdrawn  Deed = "withdrawn"
	ClusterAdded    Deed = "added"
	ConnectionSaved Deed = "connection"
	AuthorizerSaved Deed = "authorizer"
	LoginRotated    Deed = "login"
	ClusterRemoved  Deed = "removed"
	RegistrySaved   Deed = "registry"
	RegistryRemoved Deed = "no-registry"
	SpecRenamed     Deed = "renamed"
	ScopeSaved      Deed = "scope"
	Moved           Deed = "moved"
	PartitionsReset Deed = "reset"
	WorkerForgotten Deed = "forgotten"

	MessageDelivered Deed = "delivered"
	MessageUnderWay  Deed = "under-way"

	IdentityLinked    Deed = "linked"
	IdentityForgotten Deed = "unlinked"
)

// The address holds only the key, so that a link can't make the console say something.
var deedWords = map[Deed]string{ //nolint:gosec // These only speak of passwords.
	PasswordChanged: "Your password is changed, and your other sessions have ended.",
	TokenRevoked:    "The token is revoked.",
	TeamDeleted:     "The team and its grants are deleted.",
	GrantAdded:      "The grant is added, and holds from now.",
	GrantWithdrawn:  "The grant is withdrawn. Proposals and approvals that rested on it no longer count.",
	ClusterAdded:    "The cluster is added.",
	ConnectionSaved: "The connection is saved.",
	AuthorizerSaved: "The authorizer's settings are saved. Nothing on the cluster has changed.",
	LoginRotated:    "The new login is in use.",
	ClusterRemoved:  "The cluster is removed from the console. Nothing on it has changed.",
	RegistrySaved:   "The Schema Registry's settings are saved.",
	RegistryRemoved: "The Schema Registry is removed from the console. Nothing in it has changed.",
	SpecRenamed:     "The spec is renamed. Scripts must use the new name from now.",
	ScopeSaved:      "The scope is saved.",
	Moved:           "Moved. Both specs have a new revision, and nothing was written to any cluster.",
	WorkerForgotten: "The worker is forgotten. If it reports again, it is listed again.",
	PartitionsReset: "The partitions are reset, and go on as you chose.",

	MessageDelivered: "The receiver has taken the message.",
	MessageUnderWay:  "The message is on its way. Its row below will say how it went.",

	IdentityLinked:    "They can sign in with single sign-on now, as this person.",
	IdentityForgotten: "The identity is forgotten. If it signs in again, it counts as a new one.",
}

// Done is the address of a page that confirms a deed.
func Done(path string, deed Deed) string {
	return address(path, url.Values{}, "done", string(deed))
}

// form is one form of a page.
type form struct {
	Frame
	id string
	// fields are those that can show a problem beside them.
	fields []string
}

func (f Frame) form(id string, fields ...string) form {
	return form{f, id, fields}
}

func (f form) wasSent() bool {
	return f.Sent.Form == f.id
}

// value is what was typed into a field or, on a form that hasn't been sent, what it starts with.
func (f form) value(name, initial string) string {
	if f.wasSent() {
		return f.Sent.Values.Get(name)
	}
	return initial
}

func (f form) values(name string, initial []string) []string {
	if f.wasSent() {
		return f.Sent.Values[name]
	}
	return initial
}

func (f form) isBad(name string) bool {
	return f.wasSent() && f.Sent.Field == name
}
