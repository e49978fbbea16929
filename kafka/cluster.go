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
	Unreachable   Status = "unreachable"
)

// Cluster is a name for a cluster, with all about it that may be shown.
type Cluster struct {
	Name      string
	Servers   []string
	Protocol  string
	Principal string
	// Ignored are client properties that were given and are not used.
	Ignored []string
	// ID is the Kafka cluster id that the name last answered with. It is empty if it never has.
	ID string
	// Aliases are the other names with that id.
	Aliases []string
	// Approvals is what a change needs: the most that any of these names asks for.
	Approvals int

	Status Status
	// Problem says why the cluster can't be read.
	Problem   string
	CheckedAt time.Time
}
