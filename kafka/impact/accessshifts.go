package impact

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/usertext"
)

// The ranks. What reaches everyone comes before what reaches someone.
const (
	rankOpens = iota
	rankCloses
	rankSweeping
	rankLoses
	rankInVain
	rankGains
)

// clause is all of a sentence but its principals and resources. Shifts with the same one are told together.
type clause struct {
	severity                  kafka.Severity
	rank                      int
	lost, everyone, byDefault bool
	kind                      kafka.ResourceType
	condition, operations     string
	// rest is the hosts, the exceptions and what follows. restInBrief is for readers whose grants don't cover wider.
	rest, restInBrief, wider string
	// unnamed is set if they may not know of the principal either.
	unnamed bool
}

type line struct {
	clause
	principal string
	resource  kafka.Resource
}

// shifts tells plainly what holds however the authorizer is set, and the rest with its condition.
func (a *access) shifts(differences []authz.Difference) (all []told) {
	var lines []line
	ways := map[line]int{}
	for i, difference := range differences {
		for _, shift := range difference.Shifts {
			l := a.lineOf(shift, a.After.With(a.settings[i]))
			if ways[l] |= 1 << i; ways[l] == 1<<i {
				lines = append(lines, l)
			}
		}
	}
	for i, l := range lines {
		if way := ways[l]; len(differences) > 1 && way != 3 {
			lines[i].condition = fmt.Sprintf("if allow.everyone.if.no.acl.found is %t, which is not known, ", way == 2)
		}
	}
	type sentence struct {
		line
		resources []kafka.Resource
	}
	var sentences []sentence
	for _, group := range folded(lines, func(l line) line { return line{clause: l.clause, principal: l.principal} }) {
		s := sentence{line: group[0]}
		for _, l := range group {
			s.resources = append(s.resources, l.resource)
		}
		sentences = append(sentences, s)
	}
	type alike struct {
		clause
		resources string
	}
	for _, group := range folded(sentences, func(s sentence) alike { return alike{s.clause, fmt.Sprintf("%q", s.resources)} }) {
		var principals []string
		for _, s := range group {
			principals = append(principals, kafka.Visible(s.principal))
		}
		all = append(all, a.tell(group[0].clause, principals, group[0].resources))
	}
	return all
}

func (a *access) lineOf(shift authz.Shift, after *authz.Index) line {
	everyone := shift.Principal == kafka.Everyone
	c := clause{
		severity: kafka.Warning, lost: shift.Lost, everyone: everyone, kind: shift.Type,
		byDefault: shift.ByDefault && everyone && shift.Host == kafka.Wildcard, operations: operationsIn(shift.Type, shift.Operations),
	}
	switch {
	case shift.Lost && shift.Type == kafka.ResourceTopic && shift.Pattern == kafka.Literal && a.vacant[shift.Name]:
		c.severity, c.rank = kafka.Note, rankGains+1
	case everyone && !shift.Lost:
		c.rank = rankOpens
	case everyone:
		c.rank = rankCloses
	case shift.Lost:
		c.rank = rankLoses
	case isAll(shift.Resource) || shift.Type == kafka.ResourceCluster && slices.ContainsFunc(shift.Operations, isMighty):
		c.rank = rankSweeping
	default:
		c.severity, c.rank = kafka.Note, rankGains
	}
	patterns := slices.Clone(shift.NamedBy)
	for _, exception := range shift.Except {
		patterns = append(patterns, exception.NamedBy...)
	}
	c.wider, c.unnamed = wider(patterns), len(shift.NamedBy) > 0 && !everyone
	follows := whatFollows(shift, after)
	if c.rest = a.hostsAndExceptions(shift, false) + follows; c.wider != "" {
		c.restInBrief = a.hostsAndExceptions(shift, true) + follows
	}
	return line{c, shift.Principal, shift.Resource}
}

func isAll(r kafka.Resource) bool {
	return r.Pattern == kafka.Literal && r.Name == kafka.Wildcard
}

func isMighty(onCluster kafka.Operation) bool {
	return onCluster != kafka.OpDescribe && onCluster != kafka.OpDescribeConfigs && onCluster != kafka.OpIdempotentWrite
}

func operationsIn(kind kafka.ResourceType, operations []kafka.Operation) string {
	if len(operations) > 1 && len(operations) == len(authz.Honoured(kind)) {
		return "every operation"
	}
	return andSome(operations, len(operations))
}

func (a *access) from(host string) string {
	switch {
	case host == kafka.Wildcard:
		return ""
	case strings.Contains(host, "/") && a.State.Authorizer.HostRanges.From == kafka.Assumed:
		return " from " + host + " (a range, which brokers before Kafka 4.4 ignore)"
	}
	return " from " + host
}

func (a *access) hostsAndExceptions(shift authz.Shift, inBrief bool) string {
	words := a.from(shift.Host)
	if inBrief && len(shift.NamedBy) > 0 && words != "" {
		words = " from some hosts"
	}
	var exceptions []string
	hidden := 0
	for _, exception := range shift.Except {
		if inBrief && len(exception.NamedBy) > 0 {
			hidden++
			continue
		}
		var part string
		if len(exception.Operations) < len(shift.Operations) {
			part = " " + andSome(exception.Operations, len(exception.Operations))
		}
		if exception.Principal != shift.Principal {
			part += " for " + kafka.Visible(exception.Principal)
		}
		if exception.Resource != shift.Resource {
			part += " on " + exception.String()
		}
		if exception.Host != shift.Host {
			part += a.from(exception.Host)
		}
		exceptions = append(exceptions, strings.TrimPrefix(part, " "))
	}
	const most = 4
	if more := len(exceptions) - most; more > 0 {
		exceptions = append(exceptions[:most], "in "+usertext.Count(more, "more case"))
	}
	if hidden > 0 {
		exceptions = append(exceptions, "in "+usertext.Count(hidden, "case")+" that ACLs outside your grants name")
	}
	if len(exceptions) == 0 {
		return words
	}
	return words + ", except " + strings.Join(exceptions, "; ")
}

// whatFollows adds what brokers make of a right beyond the authorizer's answer.
func whatFollows(shift authz.Shift, after *authz.Index) (words string) {
	has := func(operation kafka.Operation) bool { return slices.Contains(shift.Operations, operation) }
	keeps := func(operation kafka.Operation) bool { return after.Within(shift.Region, operation).Allowed }
	onCluster := authz.Region{Resource: theCluster, Client: shift.Client}
	var shortcuts []kafka.Operation
	for _, operation := range []kafka.Operation{kafka.OpCreate, kafka.OpDelete} {
		if has(operation) && (shift.Type == kafka.ResourceCluster || shift.Type == kafka.ResourceTopic && shift.Lost && after.Within(onCluster, operation).Allowed) {
			shortcuts = append(shortcuts, operation)
		}
	}
	switch {
	case len(shortcuts) > 0 && shift.Type == kafka.ResourceCluster:
		words = "; that is the right to " + andSome(shortcuts, 2) + " any topic, whatever the topic's ACLs say"
	case len(shortcuts) > 0:
		words = "; a right on the cluster still allows " + andSome(shortcuts, 2) + " on any topic"
	}
	switch {
	case shift.Type == kafka.ResourceCluster && has(kafka.OpAlter) && !shift.Lost:
		words += "; alter is the right to change any ACL"
	case shift.Type != kafka.ResourceCluster && shift.Lost && has(kafka.OpDescribe) && (keeps(kafka.OpRead) || keeps(kafka.OpWrite)):
		words += "; without describe, clients can't use the rights that are left"
	}
	return words
}

var theCluster = kafka.Resource{Type: kafka.ResourceCluster, Pattern: kafka.Literal, Name: kafka.ClusterResourceName}

func (a *access) tell(c clause, principals []string, resources []kafka.Resource) told {
	verb, where := "gain", a.resourcesIn(resources)
	if c.lost {
		verb = "lose"
	}
	if len(principals) == 1 {
		verb += "s"
	}
	sentence := func(who, rest string) string {
		switch {
		case c.byDefault && c.lost:
			return fmt.Sprintf("%sthe first ACL on %s ends what was open to all: %s %s %s there%s", c.condition, where, who, verb, c.operations, rest)
		case c.byDefault:
			return fmt.Sprintf("%sremoving the last ACL on %s opens it to all: %s %s %s there%s", c.condition, where, who, verb, c.operations, rest)
		}
		return fmt.Sprintf("%s%s %s %s on %s%s", c.condition, who, verb, c.operations, where, rest)
	}
	who := andSome(principals, 5)
	if c.everyone && c.lost {
		who = "everyone but super users"
	} else if c.everyone {
		who = "everyone"
	}
	t := told{Finding: kafka.Finding{Severity: c.severity, Message: sentence(who, c.rest), Wider: c.wider}, rank: c.rank, principals: principals}
	if c.unnamed {
		who, t.principals = usertext.Count(len(principals), "principal")+" that ACLs outside your grants name", nil
	}
	if c.wider != "" {
		t.Brief = sentence(who, c.restInBrief)
	}
	return t
}

// resourcesIn takes patterns of one type.
func (a *access) resourcesIn(resources []kafka.Resource) string {
	kind := strings.ReplaceAll(string(resources[0].Type), "-", " ")
	var parts, names, prefixes []string
	for _, r := range resources {
		switch {
		case r.Type == kafka.ResourceCluster:
			parts = append(parts, "the cluster")
		case isAll(r):
			parts = append(parts, "every "+kind)
		case r.Pattern == kafka.Literal:
			names = append(names, kafka.Visible(r.Name))
		case r.Type == kafka.ResourceTopic:
			prefixes = append(prefixes, usertext.Quote(r.Name)+" ("+usertext.Number(a.topicsWith(r.Name))+" listed now)")
		default:
			prefixes = append(prefixes, usertext.Quote(r.Name))
		}
	}
	if len(names) == 1 {
		parts = append(parts, kind+" "+names[0])
	} else if len(names) > 1 {
		parts = append(parts, kind+"s "+andSome(names, 5))
	}
	if len(prefixes) > 0 {
		parts = append(parts, kind+"s that start with "+andSome(prefixes, 3))
	}
	return strings.Join(parts, ", and on ")
}

func (a *access) topicsWith(prefix string) int {
	first, _ := slices.BinarySearch(a.topics, prefix)
	return sort.Search(len(a.topics)-first, func(i int) bool { return !strings.HasPrefix(a.topics[first+i], prefix) })
}
