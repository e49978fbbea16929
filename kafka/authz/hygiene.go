package authz

import (
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
)

// FlawKind is a reason to look at a binding.
type FlawKind string

// The kinds. A binding has at most one of the first three.
const (
	MatchesNothing FlawKind = "matches-nothing"
	Overridden     FlawKind = "overridden"
	Covered        FlawKind = "covered"
	ToEveryone     FlawKind = "everyone"
)

// Flaw is a binding that does nothing, less than it seems to, or more.
type Flaw struct {
	Kind FlawKind
	ACL  kafka.ACL
	// By is the binding that covers or overrides it. Says never names that, since not everyone may see it.
	By   *kafka.ACL
	Says string
	// Guards is set if its removal may open a resource to everyone, though it decides nothing itself. Says then ends in Opens.
	Guards bool
}

// Opens warns of what even a binding that decides nothing does.
const Opens = "With allow.everyone.if.no.acl.found, removing a resource's last ACL opens it to everyone."

// Inventory is what exists on a cluster.
type Inventory struct {
	Topics, Groups Listing
}

// Listing is the names of one resource type. The zero value knows nothing.
type Listing struct {
	// Names are sorted.
	Names []string
	// Whole reports whether Names has every resource that a pattern matches. Brokers leave out what the login may not describe.
	Whole func(kafka.Resource) bool
}

func (l Listing) lacks(r kafka.Resource) bool {
	if l.Whole == nil || r.Pattern == kafka.Literal && r.Name == kafka.Wildcard {
		return false
	}
	i, found := slices.BinarySearch(l.Names, r.Name)
	return !found && (r.Pattern != kafka.Prefixed || i == len(l.Names) || !strings.HasPrefix(l.Names[i], r.Name)) && l.Whole(r)
}

// Hygiene lists the flaws, in the order of their bindings.
func (x *Index) Hygiene(inventory Inventory) (flaws []Flaw) {
	for principal, patterns := range x.naming {
		for _, p := range patterns {
			rules := p.rulesOf(principal)
			for i := range rules {
				flaws = append(flaws, x.flawsOf(p, &rules[i], inventory)...)
			}
		}
	}
	slices.SortStableFunc(flaws, func(a, b Flaw) int { return kafka.CompareACLs(a.ACL, b.ACL) })
	return flaws
}

func (x *Index) flawsOf(p *pattern, r *rule, inventory Inventory) (flaws []Flaw) {
	if !slices.Contains(knownOperations, r.Operation) || honoured(r.Type) == 0 || r.Pattern != kafka.Literal && r.Pattern != kafka.Prefixed {
		// It is of a later Kafka.
		return nil
	}
	add := func(kind FlawKind, by *kafka.ACL, says string) {
		flaws = append(flaws, Flaw{Kind: kind, ACL: r.ACL, By: by, Says: says})
	}
	// addAlone is for a binding that no other one makes needless.
	addAlone := func(kind FlawKind, says string) {
		flaw := Flaw{Kind: kind, ACL: r.ACL, Says: says, Guards: x.mayGuardAlone(p)}
		if flaw.Guards {
			flaw.Says += " " + Opens
		}
		flaws = append(flaws, flaw)
	}
	if why := x.whyInert(r); why != "" {
		addAlone(MatchesNothing, "It matches nothing: "+why+".")
		return flaws
	}
	deny, left := x.overriding(p, r)
	cover := x.covering(p, r)
	switch mistyped, unused := whyMistyped(r), whyUnused(r, inventory); {
	case x.IsSuperUser(r.Principal):
		addAlone(Covered, "The principal is a super user, so no ACL holds for it.")
	case deny != nil && left == 0:
		add(Overridden, deny, "A DENY refuses all that it allows.")
	case deny != nil:
		add(Overridden, deny, fmt.Sprintf("A DENY refuses %s. It still allows %s, which that implies.", r.Operation, left.list()[0]))
	case cover != nil:
		add(Covered, cover, "A wider "+string(r.Permission)+" does all that it does, for as long as that stays.")
	case mistyped != "":
		addAlone(MatchesNothing, mistyped)
	case unused != "":
		add(MatchesNothing, nil, unused)
	}
	if r.Principal == kafka.Everyone && r.Permission == kafka.Allow && (deny == nil || left != 0) {
		add(ToEveryone, nil, "It allows every client"+strings.TrimSuffix(fromHost(r.Host), " from every host")+", also one that doesn't log in if a listener lets it connect.")
	}
	return flaws
}

// whyInert is set for a binding that no request can meet.
func (x *Index) whyInert(r *rule) string {
	switch {
	case !matchesAResource(r.Resource):
		return "the cluster's name in ACLs is always " + kafka.ClusterResourceName
	case r.reach&honoured(r.Type) == 0:
		return fmt.Sprintf("Kafka never checks %s on a %s", r.Operation, r.Type)
	case r.Type == kafka.ResourceTopic && strings.Contains(r.Name, kafka.Wildcard) && (r.Name != kafka.Wildcard || r.Pattern == kafka.Prefixed):
		return "a * stands for any name only when it is all of a LITERAL name, and no topic's name has one"
	case r.Type == kafka.ResourceTopic && r.Name != kafka.Wildcard && strings.Trim(r.Name, topicLetters) != "":
		return "a topic's name has only ASCII letters, digits, dots, underscores and dashes"
	}
	return x.WhyNoClientHas(r.Host)
}

const topicLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

// whyMistyped is set for a binding whose operation or principal was probably meant otherwise.
func whyMistyped(r *rule) string {
	if r.Operation != kafka.OpAll && setOf(r.Operation)&honoured(r.Type) == 0 {
		return fmt.Sprintf("Kafka never checks %s on a %s. The ACL allows only %s, which that implies.", r.Operation, r.Type, (r.reach & honoured(r.Type)).list()[0])
	}
	return WhyOdd(r.Principal)
}

// WhyOdd is a sentence for a principal that was probably meant otherwise.
func WhyOdd(principal string) string {
	switch kind, name, _ := strings.Cut(principal, ":"); {
	case kind != "User" && strings.EqualFold(strings.TrimSpace(kind), "User"):
		return "Kafka compares principals exactly, and gives its own the type User."
	case name != strings.TrimSpace(name):
		return "The principal's name starts or ends with a space, and Kafka compares it exactly."
	case principal != kafka.Everyone && strings.HasSuffix(name, kafka.Wildcard) && !strings.Contains(name, "="):
		return "Only User:* stands for other principals. This one matches a name that has the * in it."
	}
	return ""
}

// whyUnused is set for a binding whose pattern fits nothing today.
func whyUnused(r *rule, inventory Inventory) string {
	switch {
	case r.Type == kafka.ResourceTopic && inventory.Topics.lacks(r.Resource):
		return "No such topic exists now. The ACL will hold for one that is created."
	case r.Type == kafka.ResourceGroup && inventory.Groups.lacks(r.Resource):
		return "No such group exists now. A group appears when its first consumer joins, and goes when its offsets expire."
	case r.Name != kafka.Wildcard && strings.HasSuffix(r.Name, kafka.Wildcard) || r.Name == kafka.Wildcard && r.Pattern == kafka.Prefixed:
		return "A * stands for any name only when it is all of a LITERAL name. This one matches a name that has the * in it."
	}
	return ""
}

// mayGuardAlone reports whether a pattern's resources may be open to everyone without its bindings.
func (x *Index) mayGuardAlone(p *pattern) bool {
	open := x.settings.AllowEveryone
	return p.wider == nil && (open.Value || open.From == kafka.Assumed)
}

// overriding finds a DENY of an ALLOW's own operation, for all its names, principals and hosts. Left is what it still implies.
func (x *Index) overriding(p *pattern, r *rule) (deny *kafka.ACL, left operationSet) {
	if r.Permission != kafka.Allow {
		return nil, 0
	}
	own := honoured(r.Type)
	if r.Operation != kafka.OpAll {
		own = setOf(r.Operation)
	}
	left = r.reach & honoured(r.Type)
	for other := range p.holding(r.Principal) {
		if other.Permission == kafka.Deny && x.fits(other.Host, r.Host) {
			if left &^= other.reach; deny == nil && other.reach&own != 0 {
				deny = &other.ACL
			}
		}
	}
	if left&own != 0 {
		return nil, 0
	}
	return deny, left
}

// covering finds another binding that does all that one does. Of two that cover each other, only the later is covered.
func (x *Index) covering(p *pattern, r *rule) *kafka.ACL {
	for other := range p.holding(r.Principal) {
		if other == r || other.Permission != r.Permission || r.reach&^other.reach != 0 || !x.fits(other.Host, r.Host) {
			continue
		}
		twin := other.Resource == r.Resource && other.Principal == r.Principal && other.reach == r.reach && x.fits(r.Host, other.Host)
		if !twin || other.Host < r.Host {
			return &other.ACL
		}
	}
	return nil
}
