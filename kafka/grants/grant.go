// Package grants decides what a person of the console may do with which names on which
// clusters. It has nothing to do with Kafka's own ACLs, and it is pure.
package grants

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Role is what a person may do. Each includes those before it.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Editor   Role = "editor"
	Approver Role = "approver"
	Admin    Role = "admin"
)

// Roles lists the roles, the least first.
func Roles() []Role {
	return []Role{Viewer, Editor, Approver, Admin}
}

// rank is -1 for a text that is no role.
func (r Role) rank() int {
	switch r {
	case Viewer:
		return 0
	case Editor:
		return 1
	case Approver:
		return 2
	case Admin:
		return 3
	}
	return -1
}

// Includes reports whether this role may do what another may.
func (r Role) Includes(other Role) bool {
	return other.rank() >= 0 && r.rank() >= other.rank()
}

// Check says why a text is no role.
func (r Role) Check() error {
	if r.rank() < 0 {
		return fmt.Errorf("%s is not a role; the roles are %s", usertext.Quote(string(r)), usertext.Join(Roles()))
	}
	return nil
}

// All stands for every cluster, and for every name. Only a grant for All covers All.
const All = ""

// Grant is a role on a cluster or All, on the names that start with a prefix.
type Grant struct {
	Role    Role
	Cluster string
	Prefix  string
	// Messages is the right to read the records of these topics, which an admin has without it.
	Messages bool
	// Produce is the right to write test records to them, which an admin also has without it.
	Produce bool
}

// Everything is a role on all names of all clusters.
func Everything(role Role) Grant {
	return Grant{Role: role}
}

// ReadsMessages reports whether the grant gives the right to read records.
func (g Grant) ReadsMessages() bool {
	return g.Messages || g.Role == Admin
}

// Produces reports whether the grant gives the right to write test records.
func (g Grant) Produces() bool {
	return g.Produce || g.Role == Admin
}

func (g Grant) String() string {
	words := string(g.Role) + " on " + ScopeOn(g.Cluster, g.Prefix).String()
	if g.Messages && g.Role != Admin {
		words += ", with messages"
	}
	if g.Produce && g.Role != Admin {
		words += ", with test records"
	}
	return words
}

// CheckPrefix says why a text can't be a prefix. The empty one is All.
func CheckPrefix(prefix string) error {
	switch before, _, starred := strings.Cut(prefix, kafka.Wildcard); {
	case starred && before == "":
		return errors.New("a prefix is plain text, with no *; leave it empty to mean all names")
	case starred:
		return fmt.Errorf("a prefix is plain text, with no *; did you mean %s?", usertext.Quote(before))
	case strings.ContainsAny(prefix, ", "):
		return errors.New("a prefix has no spaces or commas; give one at a time")
	case prefix != All && kafka.Visible(prefix) != prefix, strings.Contains(prefix, usertext.Unreadable), strings.ToValidUTF8(prefix, "") != prefix:
		return fmt.Errorf("the prefix %s has quotes or hidden characters", usertext.Quote(prefix))
	case len(prefix) > kafka.MaxTopicNameLength:
		return fmt.Errorf("a prefix has at most %d characters", kafka.MaxTopicNameLength)
	}
	return nil
}

// NameOf is what a grant's prefix must start for it to cover all that a pattern can match.
// What isn't a topic, group or transactional id belongs to no team, and neither does "*".
func NameOf(r kafka.Resource) string {
	named := r.Type == kafka.ResourceTopic || r.Type == kafka.ResourceGroup || r.Type == kafka.ResourceTransactionalID
	if !named || r.Name == kafka.Wildcard {
		return All
	}
	return r.Name
}

// CommonPrefix is the longest prefix that covers all the names, of which there is at least one.
func CommonPrefix(names []string) string {
	first, last := slices.Min(names), slices.Max(names)
	end := 0
	for end < len(first) && first[end] == last[end] {
		end++
	}
	return strings.ToValidUTF8(first[:end], "")
}
