package authz_test

import (
	"math/rand/v2"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// The vocabularies are small, so that bindings meet each other and the questions.
var (
	principals = []string{"User:a", "User:A", "User:b", "User:b ", "User:CN=x,OU=y", "User:a:b", "Group:a", "Group:*", "User:a*", kafka.Everyone}
	addresses  = []string{"10.0.0.1", "10.0.0.2", "10.1.0.1", "192.168.0.1", "::1", "2001:db8::5", "2001:db9::5", "::ffff:10.0.0.1"}
	boundHosts = []string{
		"10.0.0.1", "10.0.0.2", "0:0:0:0:0:0:0:1", "::1", "2001:db8:0:0:0:0:0:5", "localhost",
		"10.0.0.0/8", "10.0.0.0/24", "10.0.0.77/24", "10.0.0.2/32", "0.0.0.0/0", "2001:db8::/32", "::/0",
	}
	letters = []string{"a", "a", "b", "b", ".", "*", "é", "😀", "\uffee"}
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, from []T) T {
	return from[d.IntN(len(from))]
}

func (d dice) name(kind kafka.ResourceType) string {
	if kind == kafka.ResourceCluster && d.IntN(5) > 0 {
		return kafka.ClusterResourceName
	}
	var name strings.Builder
	for range 1 + d.IntN(3) {
		name.WriteString(pick(d, letters[:2+d.IntN(len(letters)-1)]))
	}
	return name.String()
}

func (d dice) kind() kafka.ResourceType {
	return pick(d, kafka.ResourceTypes()[:1+d.IntN(6)])
}

func (d dice) operation(kind kafka.ResourceType) kafka.Operation {
	if d.IntN(10) == 0 {
		return pick(d, kafka.Operations())
	}
	return pick(d, kind.Operations())
}

func (d dice) principal() string {
	return pick(d, []string{principals[0], principals[0], kafka.Everyone, pick(d, principals)})
}

func (d dice) binding() kafka.ACL {
	kind := d.kind()
	acl := kafka.ACL{
		Resource:  kafka.Resource{Type: kind, Pattern: pick(d, []kafka.Pattern{kafka.Literal, kafka.Prefixed}), Name: d.name(kind)},
		Principal: d.principal(), Host: pick(d, []string{kafka.Wildcard, pick(d, boundHosts)}), Operation: d.operation(kind),
		Permission: pick(d, []kafka.Permission{kafka.Allow, kafka.Allow, kafka.Deny}),
	}
	if d.IntN(20) == 0 {
		acl.Pattern, acl.Name = kafka.Literal, kafka.Wildcard
	}
	return acl
}

// world is a random cluster, whose settings are all known.
type world struct {
	dice
	acls     []kafka.ACL
	settings kafka.Authorizer
	*authz.Index
}

func newWorld(seed uint64, ranges bool) world {
	w := world{dice: dice{rand.New(rand.NewPCG(seed, 7))}}
	for range w.IntN(80) {
		if acl := w.binding(); !slices.Contains(w.acls, acl) {
			w.acls = append(w.acls, acl)
		}
	}
	w.settings = kafka.Authorizer{
		SuperUsers:    kafka.Setting[[]string]{Value: pick(w.dice, [][]string{nil, {"User:b"}, {kafka.Everyone, "User:CN=x,OU=y"}}), From: kafka.FromSettings},
		AllowEveryone: kafka.Setting[bool]{Value: seed%2 == 0, From: kafka.FromSettings},
		HostRanges:    kafka.Setting[bool]{Value: ranges, From: kafka.FromBroker},
	}
	return w.with(w.acls)
}

func (w world) with(acls []kafka.ACL) world {
	w.acls, w.Index = acls, authz.NewIndex(setOf(acls), w.settings)
	return w
}

func (w world) without(gone ...kafka.ACL) world {
	return w.with(slices.DeleteFunc(slices.Clone(w.acls), func(acl kafka.ACL) bool { return slices.Contains(gone, acl) }))
}

func setOf(acls []kafka.ACL) map[kafka.ACL]bool {
	set := map[kafka.ACL]bool{}
	for _, acl := range acls {
		set[acl] = true
	}
	return set
}

// question also gives the address as someone might type it.
func (w world) question() (q authz.Question, typed string) {
	q.Type, q.Principal, typed = w.kind(), w.principal(), pick(w.dice, addresses)
	q.Name, q.Operation = w.name(q.Type), w.operation(q.Type)
	q.Host, _ = authz.Host(typed)
	return q, typed
}

// parse reads bindings such as "ALLOW User:a * read topic orders", parted by semicolons. A name that ends in + is a prefix.
func parse(text string) (acls []kafka.ACL) {
	for line := range strings.SplitSeq(text, ";") {
		if w := strings.Fields(line); len(w) > 0 {
			resource := kafka.Resource{Type: kafka.ResourceType(w[4]), Pattern: kafka.Literal, Name: strings.TrimSuffix(w[5], "+")}
			if resource.Name != w[5] {
				resource.Pattern = kafka.Prefixed
			}
			acls = append(acls, kafka.ACL{Resource: resource, Permission: kafka.Permission(w[0]), Principal: w[1], Host: w[2], Operation: kafka.Operation(w[3])})
		}
	}
	return acls
}

// ask reads a question such as "User:a * read topic orders".
func ask(text string) authz.Question {
	acl := parse("ALLOW " + text)[0]
	return authz.Question{Client: authz.Client{Principal: acl.Principal, Host: acl.Host}, Operation: acl.Operation, Type: acl.Type, Name: acl.Name}
}
