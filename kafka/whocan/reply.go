package whocan

import (
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// The grounds besides the authorizer's.
const (
	// OutsideGrants stands for a binding or a super user that the person may not know of.
	OutsideGrants authz.Ground = "outside-grants"
	NoAuthorizer  authz.Ground = "no-authorizer"
)

const noAuthorizerWhy = "The cluster has no authorizer, so every client may do anything."

// Reply answers an inquiry. Its verdict has only the bindings and hosts that the person may see.
type Reply struct {
	Basis
	Inquiry Inquiry
	authz.Verdict
	// HiddenBlocks and HiddenHosts count what is left out of Blocking and OtherHosts.
	HiddenBlocks, HiddenHosts int
	// Notes are sentences on what may be wrong with the question.
	Notes []string
}

// Blocked reports whether a DENY is in the way, so that the missing bindings aren't enough.
func (r Reply) Blocked() bool {
	return len(r.Blocking)+r.HiddenBlocks > 0
}

// Doubtful reports whether a refusal rests on a setting that may well be otherwise.
func (r Reply) Doubtful() bool {
	return !r.Allowed && !slices.ContainsFunc(r.Answers, func(a authz.Answer) bool { return !a.Allowed && a.Assumed&authz.ClosedThoughSet == 0 })
}

// Summary is the verdict in a sentence.
func (r Reply) Summary() string {
	may := " may "
	if !r.Allowed {
		may = " may not "
	}
	who, questions := kafka.Visible(r.Inquiry.Principal), r.Inquiry.Questions()
	if r.Inquiry.Principal == kafka.Everyone {
		who = "A principal that no ACL names"
	}
	return authz.FullStop(who+may+r.Inquiry.Deed(), questions[len(questions)-1].Name)
}

// Decisive lists the answers that explain the verdict: those that agree with it, and the first of each resource.
func (r Reply) Decisive() []authz.Answer {
	return slices.CompactFunc(keep(r.Answers, func(a authz.Answer) bool { return a.Allowed == r.Allowed }),
		func(a, b authz.Answer) bool { return a.Resource() == b.Resource() })
}

// Reason says what decided, and what that rests on.
func (r Reply) Reason() string {
	var sentences []string
	for _, answer := range r.Decisive() {
		sentences = append(sentences, Why(answer))
	}
	sentences = append(slices.Compact(sentences), r.Assumed.String(), r.Caveat)
	return strings.Join(keep(sentences, func(sentence string) bool { return sentence != "" }), " ")
}

// Why is Answer.Why for the answers of a Reply.
func Why(a authz.Answer) string {
	switch {
	case a.Ground == NoAuthorizer:
		return noAuthorizerWhy
	case a.Ground == OutsideGrants && a.Allowed:
		return "A rule outside your grants allows it."
	case a.Ground == OutsideGrants:
		return "A rule outside your grants denies it. A DENY wins over every ALLOW."
	}
	return a.Why()
}

// Answer is for an inquiry about resources that the person sees.
func (v View) Answer(q Inquiry) Reply {
	r := Reply{Basis: v.Basis(), Inquiry: q, Notes: v.notes(q)}
	if r.NoAuthorizer {
		r.Allowed = true
		for _, question := range q.Questions() {
			r.Answers = append(r.Answers, authz.Answer{Question: question, Allowed: true, Ground: NoAuthorizer})
		}
		return r
	}
	whole := q.Judge(v.Index)
	if r.Verdict = whole; q.WhyNoRemedy() != "" {
		r.Missing = nil
	}
	if !v.partial {
		return r
	}
	for i, a := range r.Answers {
		if a.Ground == authz.SuperUser || a.ThroughCluster || a.Rule != nil && !v.Sees(a.Rule.Resource) {
			r.Answers[i] = authz.Answer{Question: a.Question, Allowed: a.Allowed, Ground: OutsideGrants, Assumed: a.Assumed}
		}
	}
	named := map[string]bool{kafka.Wildcard: true}
	for _, question := range q.Questions() {
		for _, acl := range v.seen(v.Index.Fitting(question.Type, question.Name)) {
			if acl.Principal == q.Principal || acl.Principal == kafka.Everyone {
				named[acl.Host] = true
			}
		}
	}
	r.Blocking, r.OtherHosts = v.seen(whole.Blocking), keep(whole.OtherHosts, func(host string) bool { return named[host] })
	r.HiddenBlocks, r.HiddenHosts = len(whole.Blocking)-len(r.Blocking), len(whole.OtherHosts)-len(r.OtherHosts)
	return r
}

func (v View) notes(q Inquiry) (notes []string) {
	first := q.Questions()[0]
	if lacks := v.lacksTopic(first.Type, first.Name); lacks != "" {
		notes = append(notes, lacks)
	}
	if kind, found := q.starred(); found {
		notes = append(notes, fmt.Sprintf("Here * is one name, so this is no answer about every %[1]s: ACLs on other names may allow or deny more. Ask about one %[1]s.", kind))
	}
	if q.Principal == kafka.Everyone {
		notes = append(notes, "Only the ACLs for User:* count here, and a principal's own may allow or deny more. Ask about one principal to see what it lacks.")
	} else if odd := authz.WhyOdd(q.Principal); odd != "" {
		notes = append(notes, odd)
	}
	if first.Operation != kafka.OpAll && !slices.Contains(authz.Honoured(first.Type), first.Operation) {
		notes = append(notes, fmt.Sprintf("Kafka never checks %s on a %s, so this answer affects no client.", first.Operation, first.Type))
	}
	if twin := v.twinOf(q.Principal, first); twin != "" {
		notes = append(notes, fmt.Sprintf("An ACL on this %s names %s, which Kafka takes for another principal than %s.", first.Type, kafka.Visible(twin), kafka.Visible(q.Principal)))
	}
	return notes
}

// twinOf finds, among the bindings of a resource, a principal that differs only in spaces or letter case.
func (v View) twinOf(principal string, q authz.Question) string {
	plain := func(name string) string { return strings.ReplaceAll(name, " ", "") }
	for _, acl := range v.seen(v.Index.Fitting(q.Type, q.Name)) {
		if acl.Principal != principal && strings.EqualFold(plain(acl.Principal), plain(principal)) {
			return acl.Principal
		}
	}
	return ""
}
