package kafka

// Source is where the console has a setting of the authorizer from.
type Source string

// A setting that is Assumed has Kafka's default.
const (
	Assumed      Source = ""
	FromBroker   Source = "broker"
	FromSettings Source = "settings"
)

// Setting is a value, and how it is known.
type Setting[T any] struct {
	Value T
	From  Source
	// Hidden is set if a broker says that the key is set, and doesn't say to what.
	Hidden bool
}

// Or is s if it is known, and else the other.
func (s Setting[T]) Or(other Setting[T]) Setting[T] {
	if s.From == Assumed {
		other.Hidden = other.Hidden || s.Hidden
		return other
	}
	return s
}

// Authorizer is what decides a request besides the ACLs. The zero value assumes all of it.
type Authorizer struct {
	// SuperUsers are super.users.
	SuperUsers Setting[[]string]
	// AllowEveryone is allow.everyone.if.no.acl.found.
	AllowEveryone Setting[bool]
	// HostRanges says whether a host such as 10.0.0.0/8 stands for its addresses, as it does from Kafka 4.4.
	HostRanges Setting[bool]
	// Class is authorizer.class.name, if a broker tells it.
	Class string
}

// Or fills in what a doesn't know.
func (a Authorizer) Or(other Authorizer) Authorizer {
	a.SuperUsers, a.AllowEveryone, a.HostRanges = a.SuperUsers.Or(other.SuperUsers), a.AllowEveryone.Or(other.AllowEveryone), a.HostRanges.Or(other.HostRanges)
	return a
}

// IsForeign reports whether the broker names an authorizer that isn't one of Apache Kafka's, and so may have other rules.
func (a Authorizer) IsForeign() bool {
	switch TrimAsJava(a.Class) {
	case "", "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "kafka.security.authorizer.AclAuthorizer", "kafka.security.auth.SimpleAclAuthorizer":
		return false
	}
	return true
}
