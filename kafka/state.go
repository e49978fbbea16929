package kafka

import "time"

// Scope is what a read must cover beyond the list of topics.
type Scope struct {
	// Topics are read with their configs, and asked for by name if the list lacks them.
	Topics []string
	ACLs   bool
	Quotas bool
}

// ACLAccess says whether State.ACLs can be believed.
type ACLAccess string

// Only ACLsListed means that an empty set is "no ACLs".
const (
	ACLsNotRead      ACLAccess = ""
	ACLsListed       ACLAccess = "listed"
	ACLsNoAuthorizer ACLAccess = "no-authorizer"
	ACLsDenied       ACLAccess = "denied"
)

// Broker is one live broker.
type Broker struct {
	ID      int
	Address string
}

// State is what a cluster held at one time. It is not changed once it has been read.
type State struct {
	ClusterID string
	ReadAt    time.Time
	Brokers   []Broker
	// Principal is who the cluster takes the console for.
	Principal string

	// Topics are all that the login may describe.
	Topics map[string]Topic
	// Absent are the topics in scope that the cluster said it doesn't have.
	Absent map[string]bool
	// Denied are the topics in scope that the login may not read. They may exist.
	Denied map[string]bool

	ACLAccess ACLAccess
	ACLs      map[ACL]bool

	QuotaAccess QuotaAccess
	Quotas      Quotas

	// Subjects come from the cluster's registry, in a read of their own.
	Subjects SubjectStates

	// DefaultReplicationFactor is 0 when the broker doesn't tell.
	DefaultReplicationFactor int
	// AutoCreates is set if a broker says that auto.create.topics.enable is true, or can't be asked.
	AutoCreates bool
	// MayBeOpen is set if a broker says that allow.everyone.if.no.acl.found is set, unless to false, or can't be asked.
	// Brokers say that it is set, but most hide its value.
	MayBeOpen bool
	// Authorizer is what a broker tells of it.
	Authorizer Authorizer

	Lacks Lacks
}

// Knows reports whether the read settled what there is to know of a topic.
func (s *State) Knows(topic string) bool {
	return s.Absent[topic] || s.Denied[topic] || s.Topics[topic].Overrides != nil
}
