package impact

import (
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// letdown is why steps on ACLs do less than they seem to. Steps with the same one are told together.
type letdown struct {
	severity            kafka.Severity
	verb, outcome       string
	why, inBrief, wider string
}

type letDown struct {
	letdown
	acl kafka.ACL
}

// inVain tells of the bindings that change no answer, and of the ALLOWs whose removal leaves what they allowed.
func (a *access) inVain(differences []authz.Difference) (all []told) {
	idleIn := map[kafka.ACL]int{}
	for _, difference := range differences {
		for _, acl := range difference.Idle {
			idleIn[acl]++
		}
	}
	t := a.With(a.settings[0])
	var found []letDown
	for _, acl := range differences[0].Idle {
		if idleIn[acl] == len(differences) {
			found = append(found, letDown{a.whyIdle(t, acl), acl})
		}
	}
	for _, acl := range a.deleted {
		if acl.Permission != kafka.Allow || idleIn[acl] == len(differences) || !a.State.ACLs[acl] {
			continue
		}
		// That describe outlasts a read is no surprise.
		if kept, rule := allowedBy(t.After, acl); rule != nil && (acl.Operation == kafka.OpAll || slices.Contains(kept, acl.Operation)) && !a.created[*rule] {
			l := letdown{severity: kafka.Warning, verb: "removing", outcome: "deletes that one binding only"}
			found = append(found, letDown{a.because(l, kafka.Visible(acl.Principal)+" keeps "+operationsIn(acl.Type, kept)+" there, as through ", *rule, ""), acl})
		}
	}
	for _, group := range folded(found, func(l letDown) letdown { return l.letdown }) {
		var bindings, principals []string
		for _, l := range group {
			bindings, principals = append(bindings, l.acl.String()), append(principals, kafka.Visible(l.acl.Principal))
		}
		l := group[0]
		start := l.verb + " " + andSome(bindings, 3) + " " + l.outcome
		sentence := told{Finding: kafka.Finding{Severity: l.severity, Message: start + l.why, Wider: l.wider}, rank: rankInVain, principals: principals}
		if l.wider != "" {
			sentence.Brief = start + l.inBrief
		}
		all = append(all, sentence)
	}
	return all
}

func regionOf(acl kafka.ACL) authz.Region {
	region := authz.Region{Resource: acl.Resource, Client: authz.Client{Principal: acl.Principal, Host: acl.Host}}
	if acl.Type == kafka.ResourceCluster {
		region.Resource = theCluster
	}
	return region
}

// allowedBy gives those of a binding's operations that other bindings allow, and the first of these.
func allowedBy(x *authz.Index, acl kafka.ACL) (operations []kafka.Operation, rule *kafka.ACL) {
	for _, operation := range authz.Reaches(acl) {
		if answer := x.Within(regionOf(acl), operation); answer.Allowed && answer.Rule != nil {
			if operations = append(operations, operation); rule == nil {
				rule = answer.Rule
			}
		}
	}
	return operations, rule
}

// because gives a binding as the reason, which only some readers may know of.
func (a *access) because(l letdown, before string, rule kafka.ACL, after string) letdown {
	l.why = ": " + before + rule.String() + after
	if !a.Touches(rule.Resource) {
		l.wider, l.inBrief = wider([]kafka.Resource{rule.Resource}), ": "+before+"an ACL outside your grants"+after
	}
	return l
}

// whyIdle warns where a step fails at what it is for, and notes where that is done already.
func (a *access) whyIdle(t authz.Transition, acl kafka.ACL) letdown {
	l, creates := letdown{severity: kafka.Note, verb: "removing", outcome: "takes nothing away"}, a.created[acl]
	widens := creates == (acl.Permission == kafka.Allow)
	if creates {
		l.verb = "adding"
	}
	if widens {
		l.outcome = "gives nothing new"
	}
	operations := authz.Reaches(acl)
	if never := t.After.WhyNoClientHas(acl.Host); never != "" || len(operations) == 0 || acl.Type == kafka.ResourceCluster && !slices.Contains(theCluster.Covering(), acl.Resource) {
		if l.why = ": " + never; never == "" {
			l.why = ": brokers never ask for that"
		}
		if creates {
			l.severity = kafka.Warning
		}
		return l
	}
	answer := t.After.Within(regionOf(acl), operations[0])
	if answer.Allowed == widens {
		answer = t.Before.Within(regionOf(acl), operations[0])
	} else if answer.Rule == nil || !a.created[*answer.Rule] {
		l.severity = kafka.Warning
	}
	switch {
	case answer.Ground == authz.SuperUser:
		l.why, l.wider, l.inBrief = ": "+kafka.Visible(acl.Principal)+" is a super user", kafka.Wildcard, ": a rule outside your grants decides"
	case answer.Rule != nil && answer.Allowed:
		return a.because(l, "", *answer.Rule, " allows the same")
	case answer.Rule != nil:
		return a.because(l, "", *answer.Rule, " denies it")
	case answer.Allowed:
		l.why = ": with no ACL, that is open to all"
	default:
		l.why = ": no ACL allows that"
	}
	return l
}
