package authz

import (
	"slices"
	"strings"

	"kastellan/kafka"
)

// Word is one side's answer to a question.
type Word int

// The words.
const (
	Unsaid Word = iota
	Yes
	No
)

func wordOf(allowed bool) Word {
	if allowed {
		return Yes
	}
	return No
}

// Pair is the broker's word on a question, and what the ACLs predict.
type Pair struct {
	Question
	Broker, ACLs Word
}

// Differs reports whether both sides have answered, and not the same.
func (p Pair) Differs() bool {
	return p.Broker != Unsaid && p.ACLs != Unsaid && p.Broker != p.ACLs
}

// Compared is a resource with a pair for each of its operations.
type Compared struct {
	kafka.Authorized
	Pairs []Pair
}

// Comparison sets what a broker told a client beside what the ACLs predict.
type Comparison struct {
	Client
	Resources []Compared
	// Causes are the likely ones of the differences, as sentences, if there are any.
	Causes []string
}

// Compare leaves the ACLs' side unsaid if there is no index.
func Compare(x *Index, client Client, told []kafka.Authorized) Comparison {
	c := Comparison{Client: client}
	for _, resource := range told {
		compared := Compared{Authorized: resource}
		for _, operation := range reported(resource.Type).list() {
			pair := Pair{Question: Question{client, operation, resource.Type, resource.Name}}
			if allowed, said := resource.Told[operation]; said {
				pair.Broker = wordOf(allowed)
			}
			if x != nil {
				pair.ACLs = wordOf(slices.Contains(x.Operations(client, resource.Type, resource.Name), operation))
			}
			compared.Pairs = append(compared.Pairs, pair)
		}
		c.Resources = append(c.Resources, compared)
	}
	if len(c.Differences()) > 0 {
		c.Causes = c.causes(x)
	}
	return c
}

func (c Comparison) pairs() (all []Pair) {
	for _, resource := range c.Resources {
		all = append(all, resource.Pairs...)
	}
	return all
}

// Differences are the pairs that differ.
func (c Comparison) Differences() []Pair {
	return slices.DeleteFunc(c.pairs(), func(p Pair) bool { return !p.Differs() })
}

const notSuper = "Not a super user: "

// HideSuperUsers is for someone who may not know who they are. Anyone can be stated as the principal.
func (c *Comparison) HideSuperUsers() {
	c.Causes = slices.DeleteFunc(c.Causes, func(cause string) bool { return strings.HasPrefix(cause, notSuper) })
}

// causes leaves out those that the answers rule out.
func (c Comparison) causes(x *Index) (causes []string) {
	add := func(likely bool, cause string) {
		if likely {
			causes = append(causes, cause)
		}
	}
	differences, who := c.Differences(), kafka.Visible(c.Principal)
	unguarded := func(p Pair) bool { return x.Decide(p.Question).Ground == NoBindings }
	byHost := func(p Pair) bool {
		return slices.ContainsFunc(x.Fitting(p.Type, p.Name), func(acl kafka.ACL) bool {
			return acl.Host != kafka.Wildcard && (acl.Principal == c.Principal || acl.Principal == kafka.Everyone)
		})
	}
	refusesNothing := !slices.ContainsFunc(c.pairs(), func(p Pair) bool { return p.Broker == No })
	add(refusesNothing, "A super user: the broker refuses "+who+" nothing, as if it were in super.users. An admin can list the super users in the cluster's settings.")
	add(x.IsSuperUser(c.Principal), notSuper+"the console takes "+who+" for one, but this broker's super.users may not have it.")
	add(x.Settings().AllowEveryone.From != kafka.FromBroker && slices.ContainsFunc(differences, unguarded),
		"Open by default: allow.everyone.if.no.acl.found decides where no ACL fits a resource, and may not be what the console takes it for. An admin can give it in the cluster's settings.")
	add(slices.ContainsFunc(differences, byHost),
		"NAT or a proxy: an ACL here names a host, and the broker may see the console at another address than "+c.Host+".")
	add(true, "Principal mapping: the broker may know this client by another name than "+who+", through ssl.principal.mapping.rules or a principal builder. Check again with that principal stated.")
	add(x.Settings().Class == "", "Another authorizer: the broker doesn't tell which it has, and one that isn't Kafka's own may know roles or groups.")
	add(x.Settings().IsForeign(), "Another authorizer: the broker has "+x.Settings().Class+", whose rules may not be Kafka's.")
	return causes
}

// Prospect says whether the client may do a job.
type Prospect struct {
	Job
	// Word is the broker's if Certain. If not, the ACLs have filled in what the broker left out.
	Word    Word
	Certain bool
	// Open are the questions that are refused or, if none is, those that the broker left out.
	Open []Question
}

// Prospect judges a job by the resources that were asked about. The ACLs don't fill in once they have been wrong.
func (c Comparison) Prospect(job Job) Prospect {
	needed := job.Questions(c.Client)
	pairs := slices.DeleteFunc(c.pairs(), func(p Pair) bool { return !slices.Contains(needed, p.Question) })
	where := func(holds func(Pair) bool) (questions []Question) {
		for _, p := range pairs {
			if holds(p) {
				questions = append(questions, p.Question)
			}
		}
		return questions
	}
	untold := where(func(p Pair) bool { return p.Broker == Unsaid })
	refused := where(func(p Pair) bool { return p.Broker == No })
	predicted := where(func(p Pair) bool { return p.Broker == Unsaid && p.ACLs == No })
	switch {
	case refused != nil:
		return Prospect{job, No, true, refused}
	case untold == nil:
		return Prospect{job, Yes, true, nil}
	case len(c.Causes) > 0 || pairs[0].ACLs == Unsaid:
		return Prospect{job, Unsaid, false, untold}
	case predicted != nil:
		return Prospect{job, No, false, predicted}
	}
	return Prospect{job, Yes, false, untold}
}

// Checked is all that a check of a client found.
type Checked struct {
	kafka.ClientCheck
	Comparison Comparison
	Prospects  []Prospect
	// Stated is set if the person named the principal, and Unpredicted says why the ACLs' side is empty, if it is.
	Stated      bool
	Unpredicted string
	// Unconfirmed is set if the console doesn't know the cluster's id.
	Unconfirmed bool
}
