package policy

import (
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// judgeAccess looks only at what lets someone in. A DENY opens nothing, and a deletion is the way out of a breach.
func (j *judge) judgeAccess() {
	type grant struct {
		kafka.Resource
		principal string
		action    plan.Action
	}
	var entries map[kafka.ACL]kafka.Position
	judged := map[grant]bool{}
	for _, step := range j.Steps {
		if step.Kind == plan.KindScramUser && step.Action == plan.Create {
			j.judgeUser(step)
		}
		if step.Group != nil && step.Group.Creates {
			j.judgeNewGroup(step.Name)
		}
		if step.ACL == nil || step.ACL.Permission != kafka.Allow || step.Action != plan.Create && step.Action != plan.Adopt {
			continue
		}
		key := grant{step.ACL.Resource, step.ACL.Principal, step.Action}
		if judged[key] {
			continue
		}
		if judged[key] = true; entries == nil {
			entries = make(map[kafka.ACL]kafka.Position, len(j.Desired.ACLs))
			for _, binding := range j.Desired.ACLs {
				entries[binding.ACL] = binding.Position
			}
		}
		for i := range j.rules {
			j.judgeGrant(site{&j.rules[i], step.Needs(), entries[*step.ACL]}, *step.ACL, step.Action == plan.Adopt)
		}
	}
}

func (j *judge) judgeGrant(at site, acl kafka.ACL, old bool) {
	breach := func(key, asks string) {
		if at.coversResource(acl.Resource) {
			j.breach(site{at.Rule, at.subject, j.Places.Of(at.at, key)}, old, "an ACL allows "+kafka.Visible(acl.Principal)+" on "+acl.Resource.String(), asks)
		}
	}
	if at.NoWildcards && acl.Principal == kafka.Everyone {
		breach("principals", "forbids access for everyone")
	} else if at.PrincipalNames != nil && !at.PrincipalNames.Match(acl.Principal) {
		breach("principals", "asks for principals that match "+at.PrincipalNames.String())
	}
	if at.GroupNames == nil || acl.Type != kafka.ResourceGroup {
		return
	}
	// A prefix names no group, so it is wrong only if no group under it could be right.
	if prefix, many := prefixOf(acl.Resource); many && !at.GroupNames.matchSome(prefix) || !many && !at.GroupNames.Match(acl.Name) {
		breach("mask", "asks for groups that match "+at.GroupNames.String())
	}
}

// judgeUser leaves out the rules for some resources only, since a user has none.
func (j *judge) judgeUser(step plan.Step) {
	for i := range j.rules {
		if rule := &j.rules[i]; rule.Only == nil && rule.PrincipalNames != nil && !rule.PrincipalNames.Match(step.Credential.Principal) {
			j.breach(site{Rule: rule, subject: step.Needs()}, false,
				"this gives a new password to "+kafka.Visible(step.Credential.Principal), "asks for principals that match "+rule.PrincipalNames.String())
		}
	}
}

func (j *judge) judgeNewGroup(name string) {
	for i := range j.rules {
		if rule := &j.rules[i]; rule.GroupNames != nil && !rule.GroupNames.Match(name) && rule.covers(name) {
			j.breach(site{Rule: rule, subject: name}, false, "this creates group "+kafka.Visible(name), "asks for groups that match "+rule.GroupNames.String())
		}
	}
}

func (j *judge) judgeStreams() {
	entries := map[string]kafka.Position{}
	for _, stream := range j.Desired.Streams {
		entries[stream.Name] = stream.Position
	}
	for _, step := range j.Steps {
		if step.Kind != plan.KindStream || step.Action != plan.Create && step.Action != plan.Alter {
			continue
		}
		for i := range j.rules {
			j.judgeStream(site{&j.rules[i], step.Needs(), entries[step.Name]}, step)
		}
	}
}

func (j *judge) judgeStream(at site, step plan.Step) {
	if at.StreamNames != nil && !at.StreamNames.Match(step.Name) && at.covers(step.Name) {
		j.breach(at, step.Action == plan.Alter, "a stream is named "+step.Name, "asks for names that match "+at.StreamNames.String())
	}
	for _, group := range step.Stream.Groups {
		if at.GroupNames != nil && !at.GroupNames.Match(group) && at.covers(group) {
			j.breach(at, step.Was != nil && slices.Contains(step.Was.Groups, group),
				"stream "+step.Name+" carries over group "+kafka.Visible(group), "asks for groups that match "+at.GroupNames.String())
		}
	}
}
