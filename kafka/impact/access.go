package impact

import (
	"cmp"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// mostTold is how many sentences on access a reviewer gets of each severity. The rest are counted.
const mostTold = 25

// Access tells who gains and loses what through the steps on ACLs, and which of the console's logins they lock out, worst first.
func Access(in Input, own Own) kafka.Findings {
	var created, deleted []kafka.ACL
	for _, step := range in.Steps {
		if step.ACL != nil && step.Action == plan.Create {
			created = append(created, *step.ACL)
		} else if step.ACL != nil && step.Action == plan.Delete {
			deleted = append(deleted, *step.ACL)
		}
	}
	if len(created)+len(deleted) == 0 {
		return nil
	}
	a := newAccess(in, created, deleted)
	var findings kafka.Findings
	if in.State.ACLAccess != kafka.ACLsListed {
		findings.Add(kafka.Warning, kafka.Position{}, "who gains and loses access is unknown, since the cluster's ACLs can't be listed")
	} else {
		findings = a.lockouts(own)
		findings = append(findings, a.sentences()...)
	}
	for i := range findings {
		findings[i].Ground, findings[i].Subject = kafka.Consequence, cmp.Or(findings[i].Subject, a.subject)
	}
	return findings.WorstFirst()
}

type access struct {
	Input
	authz.Transition
	created map[kafka.ACL]bool
	deleted []kafka.ACL
	// settings has the one way in which the authorizer is set, or else the closed and the open way.
	settings []kafka.Authorizer
	// subject is the name of some step, which all who see the steps may know of.
	subject string
	// topics are those that the console lists, sorted. vacant has those that aren't there, or that the plan deletes for good.
	topics []string
	vacant map[string]bool
}

func newAccess(in Input, created, deleted []kafka.ACL) *access {
	a := &access{
		Input: in, Transition: authz.NewTransition(in.State.ACLs, created, deleted), created: map[kafka.ACL]bool{}, deleted: deleted,
		topics: slices.Sorted(maps.Keys(in.State.Topics)), vacant: map[string]bool{},
	}
	for _, acl := range created {
		a.created[acl] = true
	}
	maps.Copy(a.vacant, in.State.Absent)
	for _, step := range in.Steps {
		if step.ACL != nil {
			a.subject = max(a.subject, step.Needs())
		} else if step.Destructive() && !step.Recreate {
			a.vacant[step.Name] = true
		}
	}
	known := in.State.Authorizer
	if known.HostRanges.From == kafka.Assumed {
		// A sentence on a range then says that older brokers ignore it.
		known.HostRanges.Value = true
	}
	a.settings = []kafka.Authorizer{known}
	if in.State.MayBeOpen && !known.AllowEveryone.Value {
		known.AllowEveryone.Value = true
		a.settings = append(a.settings, known)
	}
	return a
}

// told is a sentence, with what is needed to rank and count it.
type told struct {
	kafka.Finding
	// rank orders those of one severity, the lowest first.
	rank int
	// principals are those whom it is about and whom any reader may know of.
	principals []string
}

func (a *access) sentences() kafka.Findings {
	var differences []authz.Difference
	for _, settings := range a.settings {
		differences = append(differences, a.With(settings).Difference())
	}
	all := slices.Concat(a.shifts(differences), a.inVain(differences))
	slices.SortStableFunc(all, func(x, y told) int { return cmp.Compare(x.rank, y.rank) })
	var findings kafka.Findings
	for _, severity := range []kafka.Severity{kafka.Warning, kafka.Note} {
		some := slices.DeleteFunc(slices.Clone(all), func(t told) bool { return t.Severity != severity })
		var others []string
		for i, t := range some {
			if i < mostTold {
				findings = append(findings, t.Finding)
			} else {
				others = append(others, t.principals...)
			}
		}
		if len(some) > mostTold {
			rest := findings.Add(severity, kafka.Position{}, "there is no room for %s on access", usertext.Count(len(some)-mostTold, "more "+string(severity)))
			if len(others) > 0 {
				rest.Message += ", about " + andSome(slices.Compact(slices.Sorted(slices.Values(others))), 10)
			}
			rest.Message += "; a smaller change is told in full"
		}
	}
	named := func(d authz.Difference) bool {
		return slices.ContainsFunc(d.Shifts, func(s authz.Shift) bool { return s.Lost && s.Principal != kafka.Everyone })
	}
	if a.State.Authorizer.SuperUsers.From == kafka.Assumed && slices.ContainsFunc(differences, named) {
		findings.Add(kafka.Note, kafka.Position{}, "this cluster's super.users are not known; a principal that is among them loses nothing")
	}
	return findings
}

// wider is what Finding.Wider takes for a sentence that draws on the bindings of some patterns.
func wider(patterns []kafka.Resource) string {
	if len(patterns) == 0 {
		return ""
	}
	names := make([]string, len(patterns))
	for i, pattern := range patterns {
		names[i] = grants.NameOf(pattern)
	}
	return cmp.Or(grants.CommonPrefix(names), kafka.Wildcard)
}

// andSome lists words as a sentence does, and counts those beyond the first few.
func andSome[S ~string](words []S, most int) string {
	switch last := len(words) - 1; {
	case last <= 0:
		return usertext.Join(words)
	case len(words) > most:
		return usertext.Join(words[:most]) + " and " + usertext.Number(len(words)-most) + " more"
	default:
		return usertext.Join(words[:last]) + " and " + string(words[last])
	}
}

// folded groups values by a key, in the order in which the keys first come.
func folded[T any, K comparable](values []T, keyOf func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, value := range values {
		key := keyOf(value)
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], value)
	}
	return groups
}
