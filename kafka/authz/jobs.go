package authz

import (
	"slices"

	"kastellan/kafka"
)

// JobKind is a thing that a client does, which takes several operations.
type JobKind string

// The jobs.
const (
	// Produce is with or without idempotence, which write on any topic allows.
	Produce JobKind = "produce"
	Consume JobKind = "consume"
	// Transact is producing in transactions.
	Transact JobKind = "transact"
)

// Job is on one topic. Consume needs a Group, and Transact a TransactionalID.
type Job struct {
	Kind                          JobKind
	Topic, Group, TransactionalID string
}

// Questions lists what brokers ask while a client does the job. A client describes each resource before it uses it,
// to find its leader or coordinator, so a DENY of describe alone stops it.
func (j Job) Questions(client Client) []Question {
	use := func(operation kafka.Operation, kind kafka.ResourceType, name string) []Question {
		return []Question{{client, operation, kind, name}, {client, kafka.OpDescribe, kind, name}}
	}
	switch j.Kind {
	case Produce:
		return use(kafka.OpWrite, kafka.ResourceTopic, j.Topic)
	case Consume:
		return slices.Concat(use(kafka.OpRead, kafka.ResourceTopic, j.Topic), use(kafka.OpRead, kafka.ResourceGroup, j.Group))
	case Transact:
		return slices.Concat(use(kafka.OpWrite, kafka.ResourceTopic, j.Topic), use(kafka.OpWrite, kafka.ResourceTransactionalID, j.TransactionalID))
	}
	return nil
}

// Verdict is the answer to a job, or to one operation.
type Verdict struct {
	Allowed bool
	Answers []Answer
	// Missing are the least bindings to add. They are enough only if nothing is Blocking.
	Missing []kafka.ACL
	// Blocking are all the DENY bindings in the way.
	Blocking []kafka.ACL
	// OtherHosts are those that bindings name, and from which the verdict is the opposite. They are sorted, and may include the wildcard.
	OtherHosts []string
	Assumed    Assumptions
}

// Check judges a job.
func (x *Index) Check(client Client, job Job) Verdict {
	return x.judge(job.Questions(client))
}

// CheckOne judges one operation.
func (x *Index) CheckOne(q Question) Verdict {
	return x.judge(q.each())
}

func (x *Index) judge(questions []Question) Verdict {
	if len(questions) == 0 {
		return Verdict{}
	}
	v := Verdict{Allowed: true}
	for _, q := range questions {
		answer := x.Can(q)
		v.Answers, v.Allowed, v.Assumed = append(v.Answers, answer), v.Allowed && answer.Allowed, v.Assumed|answer.Assumed
		if !answer.Allowed {
			x.explainRefusal(&v, q)
		}
	}
	v.OtherHosts = slices.DeleteFunc(x.hostsFor(questions), func(host string) bool {
		refused := slices.ContainsFunc(questions, func(q Question) bool {
			q.Host = host
			return !x.Can(q).Allowed
		})
		return refused == !v.Allowed
	})
	return v
}

func (x *Index) explainRefusal(v *Verdict, q Question) {
	wanted := setOf(q.Operation)
	hasAllow := slices.ContainsFunc(v.Missing, func(acl kafka.ACL) bool { return acl.Type == q.Type && gives(acl, q.Operation) })
	for r := range x.narrowest(q.Type, q.Name).holding(q.Principal) {
		switch {
		case r.reach&wanted == 0 || !x.fits(r.Host, q.Host):
		case r.Permission == kafka.Allow:
			hasAllow = true
		case !slices.Contains(v.Blocking, r.ACL):
			v.Blocking = append(v.Blocking, r.ACL)
		}
	}
	if hasAllow {
		return
	}
	needed := kafka.ACL{Resource: q.Resource(), Principal: q.Principal, Host: q.Host, Operation: q.Operation, Permission: kafka.Allow}
	if q.Name == kafka.Wildcard {
		// As a literal, it would stand for every name.
		needed.Pattern = kafka.Prefixed
	}
	v.Missing = append(slices.DeleteFunc(v.Missing, func(acl kafka.ACL) bool { return acl.Type == q.Type && gives(needed, acl.Operation) }), needed)
}

// hostsFor lists the wildcard, and the hosts that could change an answer.
func (x *Index) hostsFor(questions []Question) []string {
	hosts := []string{kafka.Wildcard}
	for _, q := range questions {
		chains := []*pattern{x.narrowest(q.Type, q.Name)}
		if q.Type == kafka.ResourceTopic && (q.Operation == kafka.OpCreate || q.Operation == kafka.OpDelete) {
			chains = append(chains, x.narrowest(kafka.ResourceCluster, kafka.ClusterResourceName))
		}
		for _, chain := range chains {
			for r := range chain.holding(q.Principal) {
				hosts = append(hosts, r.Host)
			}
		}
	}
	return x.distinctHosts(hosts)
}

// distinctHosts sorts hosts, and drops those that no client has.
func (x *Index) distinctHosts(hosts []string) []string {
	slices.Sort(hosts)
	return slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return x.WhyNoClientHas(host) != "" })
}
