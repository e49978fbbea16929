package kafka

import (
	"slices"
	"time"
)

// Stage is a step on a client's way to a broker.
type Stage int

// The stages, in order.
const (
	StageNetwork Stage = iota
	StageTLS
	StageLogin
	// StageIdentity asks the broker which cluster it belongs to.
	StageIdentity
	StageOperations
)

func (s Stage) String() string {
	return [...]string{"network", "TLS", "SASL", "cluster id", "authorized operations"}[s]
}

// Listener is an address of a cluster that the console knows, with all about it that may be shown.
type Listener struct {
	// Name is a name of the cluster, with the role of a login for streams after it.
	Name    string
	Servers []string
	TLS     bool
	// Mechanism is the one that the console uses there, and ClientCertificate whether it has one.
	Mechanism         string
	ClientCertificate bool
	// PrivateAuthority is set if the system's authorities won't do, and AnyHost if host names aren't checked.
	PrivateAuthority, AnyHost bool
}

// Protocol is its security.protocol.
func (l Listener) Protocol() string {
	protocol := "PLAINTEXT"
	if l.TLS {
		protocol = "SSL"
	}
	if l.Mechanism != "" {
		return "SASL_" + protocol
	}
	return protocol
}

// Way is the kind of credentials that a client is checked with.
type Way string

// The ways.
const (
	WithPassword    Way = "password"
	WithToken       Way = "token"
	WithCertificate Way = "certificate"
	WithProperties  Way = "properties"
	WithNothing     Way = "nothing"
)

// Handshake is what a broker showed of itself in TLS, trusted or not.
type Handshake struct {
	// Version is empty if the handshake didn't finish.
	Version         string
	Subject, Issuer string
	Hosts           []string
	Expires         time.Time
}

// Contact is how far one connection got.
type Contact struct {
	Address string
	// Broker is the id of an advertised broker.
	Broker int
	// From is the IP address at this end.
	From string
	// Reached is the first stage that it didn't pass. Problem is set if it failed there.
	Reached   Stage
	Problem   string
	Handshake *Handshake
	// Mechanisms are those that the listener offers.
	Mechanisms []string
}

// FailedAt reports whether it failed at this very stage.
func (c Contact) FailedAt(stage Stage) bool {
	return c.Problem != "" && c.Reached == stage
}

// Authorized is a broker's word on what a client may do to one resource.
type Authorized struct {
	Type ResourceType
	Name string
	// Told lacks the operations that the broker said nothing of, and Untold says why.
	Told   map[Operation]bool
	Untold string
	// Absent is a topic that doesn't exist.
	Absent bool
}

// ClientCheck is how a client's settings fared. It holds no secret.
type ClientCheck struct {
	// Protocol has the mechanism too.
	Protocol  string
	TLS, SASL bool
	// AnyHost is set if host names weren't checked, and LentTrust if the console's authorities stood in for the client's.
	AnyHost, LentTrust bool
	// Principal is who the brokers take the client for under Kafka's default rules. It is empty for a delegation token.
	Principal string
	// Entry is the one of the Bootstrap servers that got furthest, and the only one that was logged in to.
	Bootstrap []Contact
	Entry     Contact
	ClusterID string
	Brokers   []Contact
	Resources []Authorized
}

// LoggedIn reports whether a broker took the credentials.
func (c ClientCheck) LoggedIn() bool {
	return c.Entry.Reached > StageLogin
}

// Failure is the connection that would stop or hold up the client. A bootstrap server doesn't while another answers.
func (c ClientCheck) Failure() (failed Contact, found bool) {
	contacts := append([]Contact{c.Entry}, c.Brokers...)
	if i := slices.IndexFunc(contacts, func(contact Contact) bool { return contact.Problem != "" }); i >= 0 {
		return contacts[i], true
	}
	return Contact{}, false
}
