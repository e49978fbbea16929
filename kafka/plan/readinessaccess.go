package plan

import (
	"fmt"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
)

// Access is whether the readers of a stream's topics can go on reading on its destination.
type Access struct {
	// Unknown is why that can't be told, or empty.
	Unknown string
	authz.Readers
	// Own are the console's logins on the source. They are listed, and don't count.
	Own []string
	// Hidden counts the readers that were taken out for someone whose grants don't cover their bindings.
	Hidden int
	// Lacking and Unsure count readers, hidden ones too.
	Lacking, Unsure int
}

// CompareAccess takes states with their ACLs read.
func CompareAccess(stream kafka.Stream, topics []string, source, destination *kafka.State, own []string) *Access {
	for _, side := range []struct {
		name string
		*kafka.State
	}{{stream.Source, source}, {stream.Destination, destination}} {
		switch side.ACLAccess {
		case kafka.ACLsListed:
		case kafka.ACLsNoAuthorizer:
			return &Access{Unknown: side.name + " has no authorizer, so no ACLs say who reads there"}
		default:
			return &Access{Unknown: fmt.Sprintf("the login %s may not list the ACLs of %s, which takes describe on the cluster", side.Principal, side.name)}
		}
	}
	move := authz.Move{Source: source, Destination: destination, Copies: map[string]string{}, Groups: stream.Groups}
	for _, topic := range topics {
		move.Copies[topic] = stream.CopyOf(topic)
	}
	access := &Access{Readers: move.Readers(), Own: own}
	for _, reader := range access.All {
		switch {
		case access.IsOwn(reader):
		case reader.Unsure():
			access.Unsure++
		case len(reader.Gaps) > 0:
			access.Lacking++
		}
	}
	return access
}

// IsOwn reports whether a reader is a login of the console's.
func (a *Access) IsOwn(reader authz.Reader) bool {
	return slices.Contains(a.Own, reader.Principal)
}

// NarrowTo takes out what bindings outside someone's grants would tell them. Such a DENY becomes an empty one.
func (a *Access) NarrowTo(onSource, onDestination grants.Names) {
	all := len(a.All)
	coversAny := func(names grants.Names, patterns []kafka.Resource) bool {
		return slices.ContainsFunc(patterns, func(pattern kafka.Resource) bool { return names.Cover(grants.NameOf(pattern)) })
	}
	a.All = slices.DeleteFunc(a.All, func(reader authz.Reader) bool {
		for _, mention := range reader.Mentions {
			if !coversAny(onSource, mention.Source) && !coversAny(onDestination, mention.Destination) {
				return true
			}
		}
		return slices.ContainsFunc(reader.Through, func(pattern kafka.Resource) bool { return !onSource.Cover(grants.NameOf(pattern)) })
	})
	a.Hidden = all - len(a.All)
	for _, reader := range a.All {
		for i, gap := range reader.Gaps {
			if gap.DeniedBy != nil && !onDestination.Cover(grants.NameOf(gap.DeniedBy.Resource)) {
				reader.Gaps[i].DeniedBy = &kafka.ACL{}
			}
		}
	}
}

// Missing are the bindings that the listed readers lack.
func (a *Access) Missing() (missing []kafka.ACL) {
	for _, reader := range a.All {
		if !a.IsOwn(reader) {
			missing = append(missing, reader.Missing...)
		}
	}
	slices.SortFunc(missing, kafka.CompareACLs)
	return slices.Compact(missing)
}

// judge names no principal, since its words are for everyone who sees the stream.
func (a *Access) judge(cs *Concerns, stream kafka.Stream) {
	if a.Unknown != "" {
		cs.mention(Doubt, "whether the readers of %s may read on %s is unknown: %s", stream.Source, stream.Destination, a.Unknown)
	}
	if a.Lacking > 0 {
		cs.mention(Trouble, "ACLs are missing: %s that may read on %s would be refused on %s", usertext.Count(a.Lacking, "principal"), stream.Source, stream.Destination)
	}
	if a.Unsure > 0 {
		cs.mention(Doubt, "no ACL on %s lets in %s of %s, which only works if allow.everyone.if.no.acl.found is true there",
			stream.Destination, usertext.Count(a.Unsure, "reader"), stream.Source)
	}
	if len(a.Unguarded) > 0 {
		names := make([]string, len(a.Unguarded))
		for i, resource := range a.Unguarded {
			names[i] = resource.String()
		}
		cs.mention(Doubt, "no ACL on %s is about %s, and that cluster may be open to everyone, so its readers are unknown", stream.Source, usertext.JoinSome(names, 3))
	}
}
