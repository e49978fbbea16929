package kafka

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// ResourceType is what an ACL protects.
type ResourceType string

// The resource types, spelled as in a spec.
const (
	ResourceTopic           ResourceType = "topic"
	ResourceGroup           ResourceType = "group"
	ResourceCluster         ResourceType = "cluster"
	ResourceTransactionalID ResourceType = "transactional-id"
	ResourceDelegationToken ResourceType = "delegation-token"
	ResourceUser            ResourceType = "user"
)

// Operation is what an ACL allows or denies.
type Operation string

// The operations, spelled as in a spec.
const (
	OpAll             Operation = "all"
	OpRead            Operation = "read"
	OpWrite           Operation = "write"
	OpCreate          Operation = "create"
	OpDelete          Operation = "delete"
	OpAlter           Operation = "alter"
	OpDescribe        Operation = "describe"
	OpClusterAction   Operation = "clusteraction"
	OpDescribeConfigs Operation = "describeconfigs"
	OpAlterConfigs    Operation = "alterconfigs"
	OpIdempotentWrite Operation = "idempotentwrite"
	OpCreateTokens    Operation = "createtokens"
	OpDescribeTokens  Operation = "describetokens"
	OpTwoPhaseCommit  Operation = "twophasecommit"
)

// Pattern says how an ACL's name matches resources.
type Pattern string

// The patterns that a stored ACL can have.
const (
	Literal  Pattern = "LITERAL"
	Prefixed Pattern = "PREFIXED"
)

// Permission says whether an ACL grants or refuses.
type Permission string

// The permissions.
const (
	Allow Permission = "ALLOW"
	Deny  Permission = "DENY"
)

const (
	// ClusterResourceName is the only name that the cluster resource has.
	ClusterResourceName = "kafka-cluster"
	// Wildcard is every host, or, as a LITERAL name, every resource of a type.
	Wildcard = "*"
	// Everyone is the principal that matches all principals.
	Everyone = "User:*"
)

// ResourceTypes lists every resource type, in the order of its wire id from 2.
func ResourceTypes() []ResourceType {
	return []ResourceType{
		ResourceTopic, ResourceGroup, ResourceCluster,
		ResourceTransactionalID, ResourceDelegationToken, ResourceUser,
	}
}

// Operations lists every operation, in the order of its wire id from 2.
func Operations() []Operation {
	return []Operation{
		OpAll, OpRead, OpWrite, OpCreate, OpDelete, OpAlter, OpDescribe, OpClusterAction,
		OpDescribeConfigs, OpAlterConfigs, OpIdempotentWrite, OpCreateTokens, OpDescribeTokens, OpTwoPhaseCommit,
	}
}

// Operations lists the operations that mean something on this type. A cluster can hold
// other pairs, since only Kafka's ACL tool checks them.
func (t ResourceType) Operations() []Operation {
	switch t {
	case ResourceTopic:
		return []Operation{OpAll, OpRead, OpWrite, OpCreate, OpDelete, OpAlter, OpDescribe, OpDescribeConfigs, OpAlterConfigs}
	case ResourceGroup:
		return []Operation{OpAll, OpRead, OpDelete, OpDescribe, OpDescribeConfigs, OpAlterConfigs}
	case ResourceCluster:
		return []Operation{OpAll, OpCreate, OpAlter, OpDescribe, OpClusterAction, OpDescribeConfigs, OpAlterConfigs, OpIdempotentWrite}
	case ResourceTransactionalID:
		return []Operation{OpAll, OpWrite, OpDescribe, OpTwoPhaseCommit}
	case ResourceDelegationToken:
		return []Operation{OpAll, OpDescribe}
	case ResourceUser:
		return []Operation{OpAll, OpCreateTokens, OpDescribeTokens}
	}
	return nil
}

// Resource is the set of resources that an ACL is about.
type Resource struct {
	Type    ResourceType `json:"resource_type"`
	Pattern Pattern      `json:"pattern"`
	Name    string       `json:"name"`
}

func (r Resource) String() string {
	if r.Pattern == Prefixed {
		return string(r.Type) + " prefix " + Visible(r.Name)
	}
	return string(r.Type) + " " + Visible(r.Name)
}

// Covering lists the patterns that match every resource that r matches, r included.
func (r Resource) Covering() []Resource {
	all := Resource{r.Type, Literal, Wildcard}
	covering := []Resource{all}
	if r == all {
		return covering
	}
	if r.Pattern == Literal {
		covering = append(covering, r)
	}
	for end := 1; end <= len(r.Name); end++ {
		covering = append(covering, Resource{r.Type, Prefixed, r.Name[:end]})
	}
	return covering
}

// ACL is one binding. It is comparable: equal values are the same binding.
type ACL struct {
	Resource
	Principal  string     `json:"principal"`
	Host       string     `json:"host"`
	Operation  Operation  `json:"operation"`
	Permission Permission `json:"permission"`
}

// String is the binding in words, for people. Key is for storage.
func (a ACL) String() string {
	words := string(a.Permission) + " " + Visible(a.Principal) + " " + string(a.Operation) + " on " + a.Resource.String()
	if a.Host != Wildcard {
		words += " from " + Visible(a.Host)
	}
	return words
}

// Key is a text that stands for exactly this binding. Databases hold it, so it never changes.
func (a ACL) Key() string {
	parts := [...]string{string(a.Type), string(a.Pattern), a.Name, a.Principal, a.Host, string(a.Operation), string(a.Permission)}
	key := make([]byte, 0, 128)
	for _, part := range parts {
		key = strconv.AppendInt(key, int64(len(part)), 10)
		key = append(append(key, ':'), part...)
	}
	return string(key)
}

// ParseACLKey reverses ACL.Key.
func ParseACLKey(key string) (ACL, error) {
	var parts [7]string
	rest := key
	for i := range parts {
		digits, tail, found := strings.Cut(rest, ":")
		length, err := strconv.Atoi(digits)
		if !found || err != nil || length < 0 || length > len(tail) {
			return ACL{}, fmt.Errorf("%q is not an ACL key", key)
		}
		parts[i], rest = tail[:length], tail[length:]
	}
	if rest != "" {
		return ACL{}, fmt.Errorf("%q is not an ACL key", key)
	}
	return ACL{
		Resource:  Resource{ResourceType(parts[0]), Pattern(parts[1]), parts[2]},
		Principal: parts[3], Host: parts[4], Operation: Operation(parts[5]), Permission: Permission(parts[6]),
	}, nil
}

// CompareACLs orders bindings by principal, then resource, so that a list reads as who can do what.
func CompareACLs(a, b ACL) int {
	if order := cmp.Compare(a.Principal, b.Principal); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(b.Type, a.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pattern, b.Pattern),
		cmp.Compare(a.Permission, b.Permission), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Operation, b.Operation),
	)
}

// Visible quotes a name whose edges or characters can't be seen, so that it is never
// taken for the name without them.
func Visible(name string) string {
	hidden := name == "" || name != strings.TrimSpace(name) || strings.HasPrefix(name, `"`) ||
		strings.Contains(name, "  ") || strings.Contains(name, ": ") ||
		strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) })
	if hidden {
		return strconv.Quote(name)
	}
	return name
}
