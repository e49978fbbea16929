package whocan

import (
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// MostHints bounds each list of names that a form suggests.
const MostHints = 200

// Hints help someone to ask.
type Hints struct {
	Basis
	// These are the first names, sorted. The groups and transactional ids are those that bindings name.
	Principals, Topics, Groups, TransactionalIDs []string
	AllPrincipals, AllTopics, AllBindings        int
	// Examples are a few inquiries about what is there.
	Examples []Inquiry
}

// Hints has only the names that contain a text.
func (v View) Hints(text string) Hints {
	principals, topics, contains := v.principals(), v.seenTopics(), searchFor(text)
	first := func(names []string) []string {
		names = keep(names, contains)
		return names[:min(len(names), MostHints)]
	}
	h := Hints{Basis: v.Basis(), AllPrincipals: len(principals), AllTopics: len(topics), Topics: first(topics)}
	groups, ids := map[string]bool{}, map[string]bool{}
	v.eachSeen(func(acl *kafka.ACL) {
		switch h.AllBindings++; {
		case acl.Name == kafka.Wildcard:
		case acl.Type == kafka.ResourceGroup:
			groups[acl.Name] = true
		case acl.Type == kafka.ResourceTransactionalID:
			ids[acl.Name] = true
		}
	})
	h.Principals, h.Groups, h.TransactionalIDs = first(slices.Sorted(maps.Keys(principals))), first(slices.Sorted(maps.Keys(groups))), first(slices.Sorted(maps.Keys(ids)))
	h.Examples = v.examples(h.Topics)
	return h
}

// examples ask what some bindings on the topics are about, each of another principal.
func (v View) examples(topics []string) (examples []Inquiry) {
	const most = 5
	asked := map[string]bool{kafka.Everyone: true}
	for _, topic := range topics {
		for _, acl := range v.seen(v.Index.Fitting(kafka.ResourceTopic, topic)) {
			q := Inquiry{Client: authz.Client{Principal: acl.Principal, Host: kafka.Wildcard}}
			switch {
			case asked[acl.Principal] || acl.Name == kafka.Wildcard:
				continue
			case acl.Operation == kafka.OpWrite || acl.Operation == kafka.OpAll:
				q.Job = authz.Job{Kind: authz.Produce, Topic: topic}
			case acl.Operation == kafka.OpRead:
				q.Operation, q.Type, q.Name = kafka.OpRead, kafka.ResourceTopic, topic
			default:
				continue
			}
			asked[acl.Principal], examples = true, append(examples, q)
			break
		}
		if len(examples) == most {
			break
		}
	}
	return examples
}
