package impact

import (
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// fate is what the steps do to a need, the better first.
type fate int

const (
	kept fate = iota
	// lapses is a right that is gone between two calls of the apply, and back at its end.
	lapses
	lost
)

// harm is a need's fate, and what that rests on.
type harm struct {
	fate
	// certain is unset if it befalls the login only from some hosts, or under some other name. unless says which.
	certain bool
	unless  string
	// ifOpen is set if it takes a cluster that is open by default, and that is not known.
	ifOpen bool
	// closes is set if it comes only of the resource's first ACL, and no DENY there holds for the login.
	closes bool
}

type harmed struct {
	need
	harm
}

// lockouts judges each login by the bindings alone, and asks the broker about those that they may harm.
func (a *access) lockouts(own Own) (findings kafka.Findings) {
	needs, judged := a.needsOf(own), map[string]bool{}
	for _, login := range own.Logins {
		if len(needs[login]) == 0 {
			continue
		}
		h := a.newHearing(login, own, needs[login])
		harms := h.harms()
		// Only the broker can tell that it knows the console by another name, which may be the one that loses the cluster.
		if len(harms) == 0 && (login.Role != "" || !a.Touches(theCluster)) {
			continue
		}
		h.hear(own.Ask(login, h.questions(harms)))
		if h.isStatedSuper() {
			continue
		}
		if harms = h.harms(); h.isAbove() && len(harms) == 0 {
			for i := range a.settings {
				supers := &a.settings[i].SuperUsers
				supers.Value = append(slices.Clone(supers.Value), login.Principal)
			}
		}
		for _, finding := range h.findings(harms) {
			// Two names may have one login.
			if key := login.Principal + strings.Replace(finding.Message, h.who(), "", 1); !judged[key] {
				judged[key], findings = true, append(findings, finding)
			}
		}
	}
	return findings
}

// harms takes the login for whom it says it is, unless the broker's answers rule that out.
func (h *hearing) harms() (all []harmed) {
	if guises := h.guisesOf(h.Principal, true); len(guises) > 0 {
		return h.harmsTo(guises, h.needs)
	}
	// It is a super user, or brokers know it by another name, as they do the owner of a token or a mapped certificate.
	onCluster, aliases := slices.DeleteFunc(slices.Clone(h.needs), func(n need) bool { return n.Type != kafka.ResourceCluster }), 0
	for _, alias := range h.aliases() {
		guises := h.guisesOf(alias, true)
		if len(guises) == 0 {
			continue
		}
		aliases++
		for _, one := range h.harmsTo(guises, onCluster) {
			one.certain, one.unless = false, "if brokers know it as "+strings.Replace(kafka.Visible(alias), kafka.Everyone, "a principal that no ACL names", 1)
			all = append(all, one)
		}
	}
	if !h.refused() {
		return all
	}
	if aliases == 0 {
		return h.harmsTo(h.guisesOf(h.Principal, false), h.needs)
	}
	for _, same := range folded(slices.Clone(all), func(one harmed) need { return one.need }) {
		for i := range all {
			all[i].certain = all[i].certain || all[i].need == same[0].need && len(same) == aliases
		}
	}
	return all
}

// harmsTo is certain of a loss that befalls the login from wherever it has the right now, or from the console's own address.
func (h *hearing) harmsTo(guises []guise, needs []need) (all []harmed) {
	stages := h.stagesFor(guises[0].Principal)
	ways := folded(guises, func(g guise) int { return g.way })
	staged := make([][]*authz.Index, len(ways))
	for i, way := range ways {
		for _, stage := range stages {
			staged[i] = append(staged[i], stage.With(h.ways[way[0].way]))
		}
	}
	for _, wanted := range needs {
		var worst harm
		for i, way := range ways {
			one := h.harmIn(staged[i], way, wanted)
			one.ifOpen = len(h.settings) > 1 && !h.ways[ways[0][0].way].AllowEveryone.Value && h.ways[way[0].way].AllowEveryone.Value
			if one.fate > worst.fate || one.fate == worst.fate && one.certain && !worst.certain {
				worst = one
			}
		}
		if worst.fate != kept {
			all = append(all, harmed{wanted, worst})
		}
	}
	return all
}

func (h *hearing) harmIn(stages []*authz.Index, guises []guise, wanted need) (result harm) {
	var struck, spared []string
	for _, g := range guises {
		has := func(x *authz.Index) bool { return x.Can(wanted.askedBy(g.Principal, g.Host)).Allowed }
		switch {
		case !has(stages[0]):
		case !has(stages[len(stages)-1]):
			result.fate, struck = lost, append(struck, g.Host)
		case slices.ContainsFunc(stages, func(x *authz.Index) bool { return !has(x) }):
			result.fate, struck = max(result.fate, lapses), append(struck, g.Host)
		default:
			spared = append(spared, g.Host)
		}
	}
	result.closes = len(struck) > 0 && onlyCloses(stages, guises[0].Principal, wanted)
	switch result.certain = len(spared) == 0 || slices.Contains(struck, h.from); {
	case len(spared) == 0 || len(struck) == 0:
	case result.certain:
		result.unless = "from " + h.from + ", its address at this end"
	case slices.Contains(struck, kafka.Wildcard):
		result.unless = "unless brokers see it at " + strings.Replace(andSome(spared, 3), " and ", " or ", 1)
	default:
		result.unless = "if brokers see it at " + strings.Replace(andSome(struck, 3), " and ", " or ", 1)
	}
	return result
}

func onlyCloses(stages []*authz.Index, principal string, wanted need) bool {
	return stages[0].Decide(wanted.askedBy(principal, kafka.Wildcard)).Ground == authz.NoBindings &&
		!slices.ContainsFunc(stages[len(stages)-1].Fitting(wanted.Type, wanted.Name), func(acl kafka.ACL) bool {
			return acl.Permission == kafka.Deny && (acl.Principal == principal || acl.Principal == kafka.Everyone)
		})
}

func (h *hearing) who() string {
	who := "the console's login "
	if h.Role != "" {
		who = "the " + string(h.Role) + " login "
	}
	if who += kafka.Visible(h.Principal); h.Cluster != h.own.Cluster {
		who += ", of another name of this cluster,"
	}
	return who
}

func (h *hearing) findings(harms []harmed) (findings kafka.Findings) {
	type together struct {
		purpose
		harm
		kind kafka.ResourceType
	}
	// The console can mend what it loses as long as it can change ACLs.
	inDoubt := h.Role == "" && h.mayBeSuper() && !slices.ContainsFunc(harms, func(one harmed) bool {
		return one.Type == kafka.ResourceCluster && (one.operation == kafka.OpAlter || one.operation == kafka.OpDescribe)
	})
	for _, group := range folded(harms, func(one harmed) together { return together{one.purpose, one.harm, one.Type} }) {
		// Each sentence has the resources that lose the same operations.
		byResource := folded(group, func(one harmed) kafka.Resource { return one.Resource })
		for _, alike := range folded(byResource, operationsOf) {
			var resources []kafka.Resource
			for _, ones := range alike {
				resources = append(resources, ones[0].Resource)
			}
			findings = append(findings, h.finding(group[0], operationsOf(alike[0]), resources, inDoubt && group[0].closes))
		}
	}
	return findings
}

func operationsOf(ones []harmed) string {
	var operations []kafka.Operation
	for _, one := range ones {
		if !slices.Contains(operations, one.operation) {
			operations = append(operations, one.operation)
		}
	}
	return andSome(operations, len(operations))
}

// finding only warns of a loss that is doubtful, since a super user wouldn't suffer it.
func (h *hearing) finding(one harmed, operations string, resources []kafka.Resource, doubtful bool) kafka.Finding {
	f := kafka.Finding{Severity: kafka.Warning, Streams: one.stream}
	loses, rest := fmt.Sprintf("loses %s on %s", operations, h.resourcesIn(resources)), ""
	if one.fate == lapses {
		loses += " between two calls of the apply"
	}
	if one.ifOpen {
		loses += ", if allow.everyone.if.no.acl.found is true, which is not known"
	}
	if doubtful {
		loses += ", unless it is a super user"
	}
	switch blocks := one.vital && one.certain && (one.fate == lost || one.meanwhile); {
	case blocks && doubtful:
		rest = ". Whether it is one is unknown: the broker hides super.users, and no ACL yet tells it from other logins. " +
			"Give it an ALLOW there, or if it is one, list it under super_users in the cluster's settings"
	case blocks:
		f.Severity, rest = kafka.Error, h.wayOut(one)
	case one.stream != "" && h.own.Stopped[one.stream]:
		rest = ", once it is resumed"
	}
	sentence := func(whose, hosts string) string {
		needs := "it needs"
		if whose != "" {
			needs = whose + " needs"
		}
		start := ""
		if f.Severity == kafka.Error {
			start = "lockout: "
		}
		return fmt.Sprintf("%s%s %s%s; %s that %s%s", start, h.who(), loses, hosts, needs, one.does, rest)
	}
	whose, hosts := "", ""
	if one.stream != "" {
		whose = "stream " + one.stream
	}
	if one.unless != "" {
		// Bindings of any pattern may have named these hosts.
		hosts, f.Wider = ", "+one.unless, kafka.Wildcard
	}
	if f.Message = sentence(whose, hosts); f.Wider != "" || f.Streams != "" {
		if whose != "" {
			whose = "a stream"
		}
		if hosts != "" {
			hosts = ", at least from some hosts"
		}
		f.Brief = sentence(whose, hosts)
	}
	return f
}

// wayOut says how to get a plan that isn't blocked.
func (h *hearing) wayOut(one harmed) string {
	words := ". Keep it allowed"
	switch {
	case one.fate == lapses:
		words = ". Apply its ALLOW first, in a change of its own, and remove that last"
	case one.stream != "":
		words += ", or stop the stream first"
	}
	if h.State.Authorizer.SuperUsers.From == kafka.Assumed && !h.refused() {
		words += ". If it is a super user, which the broker hides, list it under super_users in the cluster's settings and plan again"
	}
	return words
}
