package authz

import (
	"fmt"
	"strconv"
	"strings"

	"kastellan/kafka"
)

// Assumptions is a set of things that aren't known, and that would change an answer.
type Assumptions uint8

// The assumptions.
const (
	NoSuperUser Assumptions = 1 << iota
	ClosedByDefault
	NoRanges
	// ClosedThoughSet takes the place of ClosedByDefault if a broker says that the key is set, and hides its value.
	ClosedThoughSet
)

// Clauses has each in words that follow "This assumes that".
func (a Assumptions) Clauses() (clauses []string) {
	for i, clause := range [...]string{
		"the principal is not in super.users",
		"allow.everyone.if.no.acl.found is false",
		"a range of hosts matches no client, as before Kafka 4.4",
		"allow.everyone.if.no.acl.found is false, though the broker has it set to a hidden value, which may well be true",
	} {
		if a&(1<<i) != 0 {
			clauses = append(clauses, clause)
		}
	}
	return clauses
}

// String is a sentence, or empty if nothing is assumed.
func (a Assumptions) String() string {
	if a == 0 {
		return ""
	}
	return "This assumes that " + strings.Join(a.Clauses(), ", and that ") + "."
}

// Resource is the one that is asked about.
func (q Question) Resource() kafka.Resource {
	return kafka.Resource{Type: q.Type, Pattern: kafka.Literal, Name: q.Name}
}

// Reason is Why, and then what was assumed.
func (a Answer) Reason() string {
	return strings.TrimSpace(a.Why() + " " + a.Assumed.String())
}

// Why says what decided.
func (a Answer) Why() string {
	resource, shortcut := a.Resource().String(), ""
	if a.ThroughCluster {
		resource = "the cluster"
		shortcut = fmt.Sprintf(" Who may %[1]s on the cluster may %[1]s any topic, whatever the topic's ACLs say.", a.Operation)
	}
	switch {
	case a.Ground == SuperUser:
		return kafka.Visible(a.Principal) + " is a super user, so no ACL holds for it."
	case a.Ground == NoBindings && a.Allowed:
		return "No ACL fits " + resource + ", and allow.everyone.if.no.acl.found lets everyone in." + shortcut
	case a.Ground == NoBindings:
		return fmt.Sprintf("No ACL fits %s, so nothing allows %s.", resource, a.Operation)
	case a.Ground == NoAllow:
		return fmt.Sprintf("No ACL allows %s to %s %s%s.", kafka.Visible(a.Principal), Verb(a.Operation), resource, fromHost(a.Host))
	case a.Rule == nil && a.Allowed:
		return "Allowed by an ACL outside your grants." + shortcut
	case a.Rule == nil:
		return "Denied by an ACL outside your grants. A DENY wins over every ALLOW."
	case !a.Allowed:
		return "Denied by " + FullStop(a.Rule.String(), a.Rule.Name) + " A DENY wins over every ALLOW."
	case a.Rule.Operation != a.Operation && a.Rule.Operation != kafka.OpAll && a.Operation != kafka.OpAll:
		return fmt.Sprintf("Allowed by %s, which implies %s.", a.Rule, a.Operation)
	case a.Rule.Operation != a.Operation && a.Operation == kafka.OpAll:
		return "Every operation is allowed, the first by " + FullStop(a.Rule.String(), a.Rule.Name)
	}
	return "Allowed by " + FullStop(a.Rule.String(), a.Rule.Name) + shortcut
}

// FullStop ends a sentence. If its last word is a name that ends in a dot, as prefixes often do, quotes tell the two dots apart.
func FullStop(words, name string) string {
	if before, last := strings.CutSuffix(words, name); last && strings.HasSuffix(name, ".") {
		return before + strconv.Quote(name) + "."
	}
	return words + "."
}

// Verb is an operation in words that a resource follows.
func Verb(operation kafka.Operation) string {
	switch operation {
	case kafka.OpRead, kafka.OpCreate, kafka.OpDelete, kafka.OpAlter, kafka.OpDescribe:
		return string(operation)
	case kafka.OpWrite:
		return "write to"
	default:
		return "do " + string(operation) + " on"
	}
}

func fromHost(host string) string {
	if host == kafka.Wildcard {
		return " from every host"
	}
	return " from " + kafka.Visible(host)
}
