package specs

import (
	"cmp"
	"context"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Scope is a scope as it is asked for. With no clusters, it is all on which the actor may edit its prefix.
type Scope grants.Scope

func (s Scope) within(actor service.Actor) grants.Scope {
	if len(s.Clusters) > 0 {
		return grants.Scope{Clusters: slices.Compact(slices.Sorted(slices.Values(s.Clusters))), Prefix: s.Prefix}
	}
	widest, _ := actor.Rights.Widest(grants.Editor, s.Prefix)
	return widest
}

// entry is a topic, an ACL entry, a stream, a quota or a subject, with the name that a grant or scope must cover.
type entry struct {
	what, needs string
	kafka.Position
}

func entries(parsed *spec.Spec) []entry {
	all := make([]entry, 0, len(parsed.Topics)+len(parsed.ACLs))
	for _, topic := range parsed.Topics {
		all = append(all, entry{"topic " + topic.Name, topic.Name, topic.Position})
	}
	for _, acl := range parsed.ACLs {
		all = append(all, entry{"an ACL on " + acl.Resource.String(), grants.NameOf(acl.Resource), acl.Position})
	}
	for _, stream := range parsed.Streams {
		// A disabled one may name no topic. The step that deletes it is checked like any other.
		if copies := grants.NamesOf(stream.Resolve("", "", "")).Written(); len(copies) > 0 {
			all = append(all, entry{"what stream " + stream.Name + " writes", grants.CommonPrefix(copies), stream.Position})
		}
	}
	for _, quota := range parsed.Quotas {
		all = append(all, entry{"the quota of " + quota.String(), grants.All, quota.Position})
	}
	for _, schema := range parsed.Schemas {
		all = append(all, entry{"subject " + kafka.Visible(schema.Subject), schema.Subject, schema.Position})
		for _, referred := range schema.Names()[1:] {
			all = append(all, entry{"the reference to subject " + kafka.Visible(referred), referred, schema.Position})
		}
	}
	return all
}

// mostOutside is more errors of one kind than anyone reads.
const mostOutside = 200

// outside finds the entries that can match a name outside a scope.
func outside(parsed *spec.Spec, scope grants.Scope) kafka.Findings {
	var findings kafka.Findings
	if scope.Prefix == grants.All {
		return nil
	}
	for _, entry := range entries(parsed) {
		switch {
		case len(findings) == mostOutside:
			return findings
		case entry.needs == grants.All:
			findings.Add(kafka.Error, entry.Position, "%s takes a scope and a grant with no prefix, and this spec's scope is %s", entry.what, scope.Names())
		case !scope.HasName(entry.needs):
			findings.Add(kafka.Error, entry.Position, "%s reaches outside this spec's scope, which is %s", entry.what, scope.Names())
		}
	}
	return findings
}

// mustFit refuses a text with names outside the scope. That is a want of rights, unless the actor could widen the scope.
func mustFit(actor service.Actor, parsed *spec.Spec, scope grants.Scope) error {
	findings := outside(parsed, scope)
	if len(findings) == 0 {
		return nil
	}
	if needed := describe(parsed, scope).Prefix; actor.Rights.Cover(grants.Editor, grants.Scope{Clusters: scope.Clusters, Prefix: needed}) {
		return refusal(service.Invalid, findings)
	}
	return refusal(service.Forbidden, findings)
}

// newScope is the scope that a new spec with this text gets.
func (s *Service) newScope(actor service.Actor, asked *Scope, parsed *spec.Spec) (grants.Scope, error) {
	if asked != nil {
		return asked.within(actor), s.checkScope(actor, *asked, grants.Scope{})
	}
	scopes := actor.Rights.Scopes(grants.Editor)
	if len(scopes) == 0 {
		return grants.Scope{}, actor.Require(grants.Editor)
	}
	all := entries(parsed)
	// Of the scopes that leave out the fewest entries, the one on most clusters wins, and then the shortest prefix.
	misfit := func(scope grants.Scope) (count int) {
		for _, entry := range all {
			if !scope.HasName(entry.needs) {
				count++
			}
		}
		return count
	}
	reach := func(scope grants.Scope) int {
		return len(slices.DeleteFunc(s.clusters(actor), func(c string) bool { return !scope.HasCluster(c) }))
	}
	best, fewest := scopes[0], misfit(scopes[0])
	for _, scope := range scopes[1:] {
		if count := misfit(scope); cmp.Or(cmp.Compare(count, fewest), cmp.Compare(reach(best), reach(scope))) < 0 {
			best, fewest = scope, count
		}
	}
	return best, nil
}

// checkScope lets a scope keep a cluster that it has, even if the console no longer does.
func (s *Service) checkScope(actor service.Actor, asked Scope, had grants.Scope) error {
	if err := grants.CheckPrefix(asked.Prefix); err != nil {
		return service.BadField("prefix", "%v", err)
	}
	for _, name := range asked.Clusters {
		if err := service.CheckCluster("clusters", name, s.clusters(actor)); err != nil && !slices.Contains(had.Clusters, name) {
			return err
		}
	}
	if err := actor.RequireOn(grants.Editor, asked.within(actor)); err != nil {
		return &service.Error{Kind: service.Forbidden, Field: "prefix", Message: err.Error()}
	}
	return nil
}

// scopeOf is the scope of the spec that a draft edits, or that it would make.
func (s *Service) scopeOf(ctx context.Context, actor service.Actor, draft Draft, parsed *spec.Spec) (grants.Scope, error) {
	if draft.Base == NoBase {
		return s.newScope(actor, draft.Scope, parsed)
	}
	latest, err := s.Revision(ctx, actor, draft.Name, store.Latest)
	return latest.Scope, err
}

// ParseDraft is Parse for a text that must also fit its scope, which the actor may read.
func (s *Service) ParseDraft(ctx context.Context, actor service.Actor, draft Draft) (*spec.Spec, kafka.Findings, grants.Scope, error) {
	parsed, warnings, err := s.Parse(ctx, draft.Text)
	if err != nil {
		return nil, nil, grants.Scope{}, err
	}
	scope, err := s.scopeOf(ctx, actor, draft, parsed)
	if err == nil {
		err = mustFit(actor, parsed, scope)
	}
	return parsed, warnings, scope, err
}

// MapClusters replaces names in a text's clusters lists and sources with those of registered clusters. It saves nothing.
func (s *Service) MapClusters(ctx context.Context, actor service.Actor, text string, names map[string]string) (string, error) {
	if err := actor.Require(grants.Editor); err != nil {
		return text, err
	}
	if len(names) == 0 {
		return text, service.Errorf(service.Invalid, "choose a cluster for at least one of the names")
	}
	for from, to := range names {
		if !slices.Contains(s.clusters(actor), to) {
			return text, service.Errorf(service.Invalid, "%s can't be replaced: %s", usertext.Quote(from), service.NoSuchCluster(to, s.clusters(actor)))
		}
	}
	mapped := text
	err := s.queued(ctx, len(text), func() (err error) {
		if mapped, err = spec.RenameClusters(text, names); err != nil {
			mapped, err = text, service.Errorf(service.Invalid, "%v", err)
		}
		return err
	})
	return mapped, err
}
