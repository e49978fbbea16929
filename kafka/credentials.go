package kafka

import (
	"slices"
	"time"
)

// ScramMechanism is the hash of a SCRAM credential.
type ScramMechanism string

// The mechanisms.
const (
	ScramSHA256 ScramMechanism = "SCRAM-SHA-256"
	ScramSHA512 ScramMechanism = "SCRAM-SHA-512"
)

// ScramMechanisms lists them in the order of their ids, which start at 1.
func ScramMechanisms() []ScramMechanism {
	return []ScramMechanism{ScramSHA256, ScramSHA512}
}

// Kafka's bounds on the iterations of a credential.
const (
	MinIterations = 4096
	MaxIterations = 16384
)

// ScramCredential is all that Kafka tells of a password.
type ScramCredential struct {
	Mechanism  ScramMechanism `json:"mechanism"`
	Iterations int            `json:"iterations"`
}

// ScramUser has a credential for each of its mechanisms. One with none doesn't exist.
type ScramUser struct {
	Name        string
	Credentials []ScramCredential
}

// UserPrincipal is who the brokers take a SCRAM user for, under Kafka's default rules.
func UserPrincipal(name string) string {
	return "User:" + name
}

// Iterations is 0 if the user lacks the mechanism.
func (u ScramUser) Iterations(mechanism ScramMechanism) int {
	for _, credential := range u.Credentials {
		if credential.Mechanism == mechanism {
			return credential.Iterations
		}
	}
	return 0
}

// Obstacle is why a cluster that answers doesn't list its credentials. The zero value is none.
type Obstacle struct {
	// Forbidden tells what the console's login may not do from what the cluster can't.
	Forbidden bool
	// Message says what to do about it, too.
	Message string
}

// Exists reports whether there is an obstacle.
func (o Obstacle) Exists() bool {
	return o.Message != ""
}

// ScramUsers are those of a cluster, by name.
type ScramUsers struct {
	Obstacle Obstacle
	All      []ScramUser
	// ReadOnly is set if the broker says that the login may not alter the cluster.
	ReadOnly bool
}

// Named gives a user without credentials if there is none.
func (us ScramUsers) Named(name string) ScramUser {
	if i := slices.IndexFunc(us.All, func(u ScramUser) bool { return u.Name == name }); i >= 0 {
		return us.All[i]
	}
	return ScramUser{Name: name}
}

// DelegationToken is a token without its HMAC.
type DelegationToken struct {
	ID    string `json:"id"`
	Owner string `json:"owner"`
	// Requester is empty before Kafka 3.3.
	Requester string    `json:"requester"`
	Renewers  []string  `json:"renewers"`
	IssuedAt  time.Time `json:"issued_at"`
	ExpiresAt time.Time `json:"expires_at"`
	// EndsAt is the end of its max life, past which no renewal takes it.
	EndsAt time.Time `json:"max_life_ends_at"`
}

// Obeys reports whether a principal may renew and expire the token. No ACL gives that, and a super user doesn't have it.
func (t DelegationToken) Obeys(principal string) bool {
	return t.Owner == principal || slices.Contains(t.Renewers, principal)
}

// DelegationTokens are those that a login may describe, newest first.
type DelegationTokens struct {
	Obstacle Obstacle
	All      []DelegationToken
	// OwnOnly is set if the brokers make a token only for whoever asks, as they do before Kafka 3.3.
	OwnOnly bool
}

// Find looks for a token by its id.
func (ts DelegationTokens) Find(id string) (token DelegationToken, found bool) {
	if i := slices.IndexFunc(ts.All, func(t DelegationToken) bool { return t.ID == id }); i >= 0 {
		return ts.All[i], true
	}
	return token, false
}

// OwnedBy picks the tokens that log in as a principal.
func (ts DelegationTokens) OwnedBy(principal string) []DelegationToken {
	return slices.DeleteFunc(slices.Clone(ts.All), func(t DelegationToken) bool { return t.Owner != principal })
}

// OwnLogin is one of the console's ways into a cluster.
type OwnLogin struct {
	// Role is empty for the console's own, and else says which of a stream's it is.
	Role      LoginRole
	Principal string
	ClientID  string
	// Scram is set if it logs in with a SCRAM password, and TokenID if with a delegation token.
	Scram   bool
	TokenID string
	// Elsewhere is set if it belongs to another name of the cluster.
	Elsewhere bool
}
