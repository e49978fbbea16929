package whocan

import (
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// Implied is a describe that is covered by an operation of the same principal on the same pattern. The shorthands of specs
// and of Kafka's tool write so many that they would bury the other covered bindings.
const Implied authz.FlawKind = "implied"

func kindOf(flaw authz.Flaw) authz.FlawKind {
	if flaw.Kind != authz.Covered || flaw.By == nil || flaw.By.Operation == kafka.OpAll {
		return flaw.Kind
	}
	twin := *flaw.By
	if twin.Operation = flaw.ACL.Operation; twin == flaw.ACL {
		return Implied
	}
	return flaw.Kind
}

// FlawKinds lists the kinds, those that open access first.
func FlawKinds() []authz.FlawKind {
	return []authz.FlawKind{authz.ToEveryone, authz.Overridden, authz.MatchesNothing, authz.Covered, Implied}
}

// Flaw is a binding to look at.
type Flaw struct {
	Binding
	Says string
	// By covers or overrides it. Outside stands for one that the person may not see.
	By      *kafka.ACL
	Outside bool
}

// FlawGroup is the flaws of one kind.
type FlawGroup struct {
	Kind authz.FlawKind
	Page[Flaw]
}

// Checkup is the hygiene of a cluster's bindings.
type Checkup struct {
	Basis
	// Groups has every kind.
	Groups []FlawGroup
	// Bindings counts those that were checked.
	Bindings int
	// Unsettled counts the patterns that match no listed topic, but may match one that the console's login can't see.
	Unsettled int
	// GroupsProblem says why the groups couldn't be listed.
	GroupsProblem string
}

// Survey is what the cluster said beyond the state.
type Survey struct {
	// Absent are those of the Probes that it doesn't have.
	Absent map[string]bool
	// Groups are all its groups, sorted, unless there is a problem.
	Groups        []string
	GroupsProblem string
}

const probeSuffix = "kastellan-probe"

// probe is a name that a broker calls absent only if the login may describe a pattern's topics.
func probe(r kafka.Resource) string {
	if r.Pattern == kafka.Prefixed {
		return r.Name + probeSuffix
	}
	return r.Name
}

// Probes lists the topics to ask for by name. A listing leaves out what the login may not describe, so it proves no absence.
func (v View) Probes() []string {
	topics, names := v.topics(), map[string]bool{}
	var probes []string
	for acl := range v.State.ACLs {
		if acl.Type != kafka.ResourceTopic || !v.Sees(acl.Resource) {
			continue
		}
		i, listed := slices.BinarySearch(topics, acl.Name)
		if listed || acl.Pattern == kafka.Prefixed && i < len(topics) && strings.HasPrefix(topics[i], acl.Name) {
			continue
		}
		if name := probe(acl.Resource); !names[name] && kafka.CheckTopicName(name) == nil {
			names[name], probes = true, append(probes, name)
		}
	}
	return probes
}

// hiding lists the patterns on which a DENY may hide topics from the console. It counts those of every principal,
// since brokers can know the console by another name than its login.
func (v View) hiding() (patterns []kafka.Resource) {
	for acl := range v.State.ACLs {
		if acl.Type == kafka.ResourceTopic && acl.Permission == kafka.Deny && (acl.Operation == kafka.OpDescribe || acl.Operation == kafka.OpAll) {
			patterns = append(patterns, acl.Resource)
		}
	}
	slices.SortFunc(patterns, func(a, b kafka.Resource) int { return strings.Compare(a.Name, b.Name) })
	return patterns
}

func hasInside(patterns []kafka.Resource, prefix kafka.Resource) bool {
	i, _ := slices.BinarySearchFunc(patterns, prefix.Name, func(r kafka.Resource, name string) int { return strings.Compare(r.Name, name) })
	for i < len(patterns) && patterns[i] == prefix {
		i++
	}
	return i < len(patterns) && strings.HasPrefix(patterns[i].Name, prefix.Name)
}

// showsOnlyProbe reports whether a narrower binding fits a prefix's probe, and so may show the console that name and no other.
func showsOnlyProbe(bound map[kafka.Resource]bool, prefix kafka.Resource) bool {
	for end := range len(probeSuffix) {
		if bound[kafka.Resource{Type: prefix.Type, Pattern: kafka.Prefixed, Name: prefix.Name + probeSuffix[:end+1]}] {
			return true
		}
	}
	return bound[kafka.Resource{Type: prefix.Type, Pattern: kafka.Literal, Name: probe(prefix)}]
}

// Hygiene gives a page of each kind. It leaves the owners to the caller.
func (v View) Hygiene(survey Survey, text string, page func(authz.FlawKind) int) Checkup {
	return v.Examine(survey).Checkup(text, page)
}

// Examination is all the flaws that a person sees. It is safe for concurrent use.
type Examination struct {
	view   View
	byKind map[authz.FlawKind][]authz.Flaw
	// totals has no groups.
	totals Checkup
}

// Examine is the slow part of Hygiene.
func (v View) Examine(survey Survey) Examination {
	hiding, bound, unsettled := v.hiding(), map[kafka.Resource]bool{}, map[kafka.Resource]bool{}
	for acl := range v.State.ACLs {
		bound[acl.Resource] = true
	}
	inventory := authz.Inventory{Topics: authz.Listing{Names: v.topics(), Whole: func(r kafka.Resource) bool {
		whole := survey.Absent[probe(r)] && (r.Pattern != kafka.Prefixed || !hasInside(hiding, r) && !showsOnlyProbe(bound, r))
		if !whole && v.Sees(r) {
			unsettled[r] = true
		}
		return whole
	}}}
	if survey.GroupsProblem == "" {
		inventory.Groups = authz.Listing{Names: survey.Groups, Whole: func(kafka.Resource) bool { return true }}
	}
	byKind := map[authz.FlawKind][]authz.Flaw{}
	for _, flaw := range v.Index.Hygiene(inventory) {
		if v.Sees(flaw.ACL.Resource) {
			byKind[kindOf(flaw)] = append(byKind[kindOf(flaw)], flaw)
		}
	}
	totals := Checkup{Basis: v.Basis(), Unsettled: len(unsettled), GroupsProblem: survey.GroupsProblem}
	v.eachSeen(func(*kafka.ACL) { totals.Bindings++ })
	return Examination{v, byKind, totals}
}

// Checkup gives a page of each kind, of the flaws whose name or principal contains a text.
func (e Examination) Checkup(text string, page func(authz.FlawKind) int) Checkup {
	checkup, contains := e.totals, searchFor(text)
	for _, kind := range FlawKinds() {
		flaws := e.byKind[kind]
		if text != "" {
			flaws = keep(flaws, func(flaw authz.Flaw) bool { return contains(flaw.ACL.Name) || contains(flaw.ACL.Principal) })
		}
		checkup.Groups = append(checkup.Groups, FlawGroup{kind, convert(pageOf(flaws, page(kind)), e.view.flaw)})
	}
	return checkup
}

func (v View) flaw(whole authz.Flaw) Flaw {
	flaw := Flaw{Binding: Binding{ACL: whole.ACL}, Says: whole.Says, By: whole.By}
	switch {
	case kindOf(whole) == Implied:
		flaw.Says, flaw.By = "It comes with the principal's "+string(whole.By.Operation)+" on the same pattern.", nil
	case whole.By != nil && !v.Sees(whole.By.Resource):
		flaw.By, flaw.Outside = nil, true
	case v.partial && whole.Kind == authz.Covered && whole.By == nil:
		// What is said of it names a super user.
		flaw.Says, flaw.Outside = "It makes no difference to its principal.", true
		if whole.Guards {
			flaw.Says += " " + authz.Opens
		}
	}
	return flaw
}
