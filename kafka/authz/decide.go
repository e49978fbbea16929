package authz

import (
	"strings"

	"kastellan/kafka"
)

// Question is one operation on one resource.
type Question struct {
	Client
	Operation kafka.Operation
	Type      kafka.ResourceType
	Name      string
}

// Ground is what decided an answer.
type Ground string

// The grounds.
const (
	SuperUser Ground = "super-user"
	// ByRule is a DENY, or else an ALLOW.
	ByRule Ground = "rule"
	// NoAllow is a resource that bindings fit, none of which allows this.
	NoAllow Ground = "no-allow"
	// NoBindings is a resource that none fits, so that allow.everyone.if.no.acl.found decides.
	NoBindings Ground = "no-bindings"
)

// Answer is the authorizer's decision.
type Answer struct {
	Question
	Allowed bool
	Ground  Ground
	// Rule is the binding that decided: of several, one with the narrowest pattern. It belongs to the index.
	// A caller may set it to nil for someone who may not see it.
	Rule *kafka.ACL
	// ThroughCluster is set if the same operation on the cluster allows it, whatever the topic's bindings say.
	ThroughCluster bool
	Assumed        Assumptions
}

// Decide answers as StandardAuthorizer does.
func (x *Index) Decide(q Question) Answer {
	return x.decide(x.narrowest(q.Type, q.Name), q)
}

func (x *Index) decide(chain *pattern, q Question) Answer {
	if x.IsSuperUser(q.Principal) {
		return Answer{Question: q, Allowed: true, Ground: SuperUser}
	}
	answer := Answer{Question: q, Ground: NoAllow}
	var inRange Assumptions
	if chain == nil {
		answer.Allowed, answer.Ground, answer.Assumed = x.settings.AllowEveryone.Value, NoBindings, x.assumedOfUnguarded()
	} else if answer.Rule, inRange = x.deciding(chain, q); answer.Rule != nil {
		answer.Allowed, answer.Ground = answer.Rule.Permission == kafka.Allow, ByRule
	}
	if answer.Assumed |= inRange; !answer.Allowed {
		answer.Assumed |= x.assumedOfRefusal()
	}
	return answer
}

// deciding also says whether the answer would be another if ranges were known to count.
func (x *Index) deciding(chain *pattern, q Question) (decider *kafka.ACL, assumed Assumptions) {
	wanted, rangeAllows, rangeDenies := setOf(q.Operation), false, false
	for r := range chain.holding(q.Principal) {
		switch denies := r.Permission == kafka.Deny; {
		case r.reach&wanted == 0:
		case !x.fits(r.Host, q.Host):
			if x.settings.HostRanges.From == kafka.Assumed && isRange(r.Host) && contains(r.Host, q.Host) {
				rangeAllows, rangeDenies = rangeAllows || !denies, rangeDenies || denies
			}
		case denies:
			return &r.ACL, 0
		case decider == nil:
			decider = &r.ACL
		}
	}
	if allowed := decider != nil; allowed != ((allowed || rangeAllows) && !rangeDenies) {
		assumed = NoRanges
	}
	return decider, assumed
}

func isRange(host string) bool {
	return strings.Contains(host, "/")
}

// fits reports whether a binding's host matches all of another, which may be the wildcard or a range too.
func (x *Index) fits(bound, host string) bool {
	if isRange(bound) {
		return x.settings.HostRanges.Value && contains(bound, host)
	}
	return bound == kafka.Wildcard || bound == host
}

func (x *Index) assumedOfRefusal() Assumptions {
	if x.settings.SuperUsers.From == kafka.Assumed {
		return NoSuperUser
	}
	return 0
}

func (x *Index) assumedOfUnguarded() Assumptions {
	switch open := x.settings.AllowEveryone; {
	case open.From != kafka.Assumed:
		return 0
	case open.Hidden:
		return ClosedThoughSet
	}
	return ClosedByDefault
}

// Can is Decide as a client finds it: the controller lets create and delete on the cluster stand for those on any
// topic. The operation all asks for every one.
func (x *Index) Can(q Question) Answer {
	if q.Operation == kafka.OpAll {
		return x.canAll(q)
	}
	answer := x.Decide(q)
	if answer.Allowed || q.Type != kafka.ResourceTopic || q.Operation != kafka.OpCreate && q.Operation != kafka.OpDelete {
		return answer
	}
	wide := x.Decide(Question{q.Client, q.Operation, kafka.ResourceCluster, kafka.ClusterResourceName})
	if !wide.Allowed {
		answer.Assumed |= wide.Assumed
		return answer
	}
	wide.Question, wide.ThroughCluster = q, true
	return wide
}

// canAll gives the answer to the first operation that is refused, or else to the first of all.
func (x *Index) canAll(q Question) Answer {
	first := x.Decide(q)
	for i, one := range q.each() {
		answer := x.Can(one)
		if !answer.Allowed {
			return answer
		}
		if i == 0 {
			first = answer
		}
		first.Assumed |= answer.Assumed
	}
	first.Question = q
	return first
}

// each has a question for every operation that q stands for.
func (q Question) each() (questions []Question) {
	if q.Operation != kafka.OpAll {
		return []Question{q}
	}
	for _, q.Operation = range reported(q.Type).list() {
		questions = append(questions, q)
	}
	return questions
}

// Operations is what a broker reports as a client's authorized operations on a resource.
func (x *Index) Operations(client Client, kind kafka.ResourceType, name string) []kafka.Operation {
	chain := x.narrowest(kind, name)
	if x.IsSuperUser(client.Principal) || chain == nil && x.settings.AllowEveryone.Value {
		return reported(kind).list()
	}
	allowed, _ := x.sets(chain, client)
	return (allowed & reported(kind)).list()
}

// sets is what a chain's bindings let a client do, and what they deny it.
func (x *Index) sets(chain *pattern, client Client) (allowed, denied operationSet) {
	for r := range chain.holding(client.Principal) {
		switch {
		case !x.fits(r.Host, client.Host):
		case r.Permission == kafka.Deny:
			denied |= r.reach
		default:
			allowed |= r.reach
		}
	}
	return allowed &^ denied, denied
}
