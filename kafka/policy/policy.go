// Package policy judges the steps of a plan by the rules that a platform team sets for a cluster. It is pure.
package policy

import (
	"slices"

	"kastellan/kafka"
)

// Rule is one entry of policies. It may ask for several things, which share its names, severity and message.
type Rule struct {
	Name string
	// At is its place in the configuration, which tells it from another cluster's rule of the same name.
	At       kafka.Position
	Severity kafka.Severity
	// Message is the platform team's own advice.
	Message string
	// Only and Except limit it by the name of the topic, the stream, or the resource of an ACL.
	Only, Except Patterns

	TopicNames, StreamNames, GroupNames, PrincipalNames Patterns

	Bounds []Bound
	// NoWildcards refuses an ALLOW for every principal.
	NoWildcards bool
	// Protected refuses any loss of records, and Approvals is how many a change with one needs.
	Protected bool
	Approvals int
}

func (r *Rule) covers(name string) bool {
	return (r.Only == nil || r.Only.Match(name)) && !r.Except.Match(name)
}

// reaches reports whether the rule covers any name that starts with a prefix.
func (r *Rule) reaches(prefix string) bool {
	return (r.Only == nil || r.Only.matchSome(prefix)) && !r.Except.matchAll(prefix)
}

// coversResource takes a prefix or a wildcard for every name that it stands for.
func (r *Rule) coversResource(resource kafka.Resource) bool {
	if prefix, many := prefixOf(resource); many {
		return r.reaches(prefix)
	}
	return r.covers(resource.Name)
}

func prefixOf(resource kafka.Resource) (prefix string, many bool) {
	if resource.Pattern == kafka.Literal && resource.Name == kafka.Wildcard {
		return "", true
	}
	return resource.Name, resource.Pattern == kafka.Prefixed
}

// Set is the rules of a cluster. All of them hold, so a further rule never loosens one.
type Set []Rule

// With adds the rules that the set lacks.
func (s Set) With(rules ...Rule) Set {
	for _, rule := range rules {
		if !slices.ContainsFunc(s, func(had Rule) bool { return had.Name == rule.Name && had.At == rule.At }) {
			s = append(slices.Clip(s), rule)
		}
	}
	return s
}

// Within keeps what bears on the names that start with one of some prefixes, since a pattern can name another team's topics.
func (s Set) Within(prefixes []string) Set {
	if slices.Contains(prefixes, "") {
		return s
	}
	isOthers := func(pattern Pattern) bool { return !slices.ContainsFunc(prefixes, Patterns{pattern}.matchSome) }
	var kept Set
	for _, rule := range s {
		if slices.ContainsFunc(prefixes, rule.reaches) {
			rule.Only, rule.Except = slices.DeleteFunc(slices.Clone(rule.Only), isOthers), slices.DeleteFunc(slices.Clone(rule.Except), isOthers)
			kept = append(kept, rule)
		}
	}
	return kept
}

// Shared is a rule for several clusters. With neither list, it is for all.
type Shared struct {
	Rule
	// Clusters are names in the configuration file, and InBrowser match the names of the others.
	Clusters  []string
	InBrowser Patterns
}

// HoldsOn reports whether the rule is for a cluster's name.
func (s Shared) HoldsOn(name string, inFile bool) bool {
	switch {
	case s.Clusters == nil && s.InBrowser == nil:
		return true
	case inFile:
		return slices.Contains(s.Clusters, name)
	}
	return s.InBrowser.Match(name)
}
