package kafka

import "time"

// Status is how the last contact with a cluster went. Each one calls for another remedy.
type Status string

// The statuses.
const (
	NotChecked Status = "not-checked"
	Connected  Status = "connected"
	// NotAuthorized is a login that works, but may not describe the cluster.
	NotAuthorized Status = "not-authorized"
	WrongPassword Status = "wrong-password"
	// WrongProtocol is a listener that wants another security protocol or mechanism.
	WrongProtocol Status = "wrong-protocol"
	// BadCertificate is a broker's certificate that isn't trusted, or a client certificate that is missing or refused.
	BadCertificate Status = "bad-certificate"
	// NoToken is an OAuth token endpoint that can't be reached, or refuses the client.
	NoToken     Status = "no-token"
	Unreachable Status = "unreachable"
	// OtherCluster is an address that answers with another cluster id than before.
	OtherCluster Status = "other-cluster"
	// NoLogin is a stored login that can't be decrypted.
	NoLogin Status = "no-login"
)

// Cluster is a name for a cluster, with all about it that may be shown.
type Cluster struct {
	Name      string
	Servers   []string
	Protocol  string
	Principal string
	// Ignored are client properties that were given and are not used.
	Ignored []string
	// Logins are those that streams use in place of the console's own.
	Logins []Login
	// Registry is nil if it has no Schema Registry.
	Registry *Registry
	// ID is the Kafka cluster id that the name stands for. It is empty if it has never answered.
	ID string
	// AnswersAs is the id of the OtherCluster.
	AnswersAs string
	// Aliases are the other names with that id.
	Aliases []string
	// Approvals is what a change needs: the most that any of these names asks for.
	Approvals int
	// Emergency says whether an admin may apply without them.
	Emergency bool
	// InFile tells a cluster of the configuration file from one that was added in the browser.
	InFile bool
	// LowerBy, if set, has asked for the approvals to be LowerTo, which waits for a second admin.
	LowerBy string
	LowerTo int
	// FormerName is set if the approvals are those of a name that the cluster had before.
	FormerName string

	Status Status
	// Problem says why the cluster can't be read.
	Problem   string
	CheckedAt time.Time
}

// LoginRole is what streams use a login for.
type LoginRole string

// ReadLogin reads a stream's source, and WriteLogin writes records to its destination.
const (
	ReadLogin  LoginRole = "read"
	WriteLogin LoginRole = "write"
)

// Login is one that a cluster has for streams, with all about it that may be shown.
type Login struct {
	Role      LoginRole
	Servers   []string
	Protocol  string
	Principal string
	Ignored   []string
	Status    Status
	// Problem says why it can't be used.
	Problem string
}

// Contents is the part of what a cluster holds that one person may see.
type Contents struct {
	Brokers []Broker
	// Topics are sorted by name.
	Topics    []ListedTopic
	ACLAccess ACLAccess
	Bindings  int
	// Authorizer has no names of super users if the contents are Partial.
	Authorizer Authorizer
	// Disagreements say where the cluster's settings differ from the broker's word, or from each other.
	Disagreements []string
	// Partial is set if the person's grants cover only some names.
	Partial bool
}

// ListedTopic is a topic in a list.
type ListedTopic struct {
	Topic
	// Owners are the specs that own it, of those that the person may know of. Managed counts the others too.
	Owners  []string
	Managed bool
}

// Trial is how a test of connection settings went.
type Trial struct {
	Status    Status
	Problem   string
	Principal string
	Ignored   []string
	// The rest is set if the cluster answered.
	ID        string
	Brokers   int
	ACLAccess ACLAccess
	// SameAs are the other names that the cluster has, and Was is the id that the tested name stands for, if any.
	SameAs []string
	Was    string
}
