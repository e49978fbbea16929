package plan

import (
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
)

// aclIndex finds bindings by what they are about.
type aclIndex map[kafka.Resource][]kafka.ACL

func (x aclIndex) add(acl kafka.ACL) {
	x[acl.Resource] = append(x[acl.Resource], acl)
}

// covering lists the bindings that Kafka consults for every resource that r matches.
func (x aclIndex) covering(r kafka.Resource) []kafka.ACL {
	var found []kafka.ACL
	for _, pattern := range r.Covering() {
		found = append(found, x[pattern]...)
	}
	return found
}

// checkAccess warns where ACL steps do less, or more, than they seem to.
func (p *planner) checkAccess(steps []Step) {
	var created, revoked []kafka.ACL
	deleted := map[kafka.ACL]bool{}
	for _, step := range steps {
		switch step.Action {
		case Create:
			created = append(created, *step.ACL)
			if step.ACL.Type == kafka.ResourceUser && p.State.Lacks.UserACLs {
				p.find(kafka.Error, kafka.Position{}, "the cluster can't hold the ACL %s: bindings on a user take Kafka 3.3", step.Name).Subject = step.Subject()
			}
		case Delete:
			deleted[*step.ACL] = true
			if !p.TellsAccess {
				revoked = append(revoked, *step.ACL)
			}
		}
	}
	opensOrCloses := p.State.MayBeOpen && len(created)+len(deleted) > 0
	for _, binding := range p.Desired.ACLs {
		// The entry is meant to take access away, even if it finds no binding to delete.
		if binding.Disabled && !p.State.ACLs[binding.ACL] {
			revoked = append(revoked, binding.ACL)
		}
	}
	if len(revoked) == 0 && !opensOrCloses {
		return
	}
	remaining := slices.Clone(created)
	for acl := range p.State.ACLs {
		if !deleted[acl] {
			remaining = append(remaining, acl)
		}
	}
	p.warnOfKeptAccess(revoked, remaining)
	if opensOrCloses {
		p.warnOfOpenDefault(created, deleted, remaining)
	}
}

// warnOfKeptAccess covers the usual surprise: all is one binding, not a wildcard.
func (p *planner) warnOfKeptAccess(revoked, remaining []kafka.ACL) {
	allowed := map[string]aclIndex{}
	for _, acl := range revoked {
		allowed[acl.Principal] = aclIndex{}
	}
	for _, acl := range remaining {
		if index, affected := allowed[acl.Principal]; affected && acl.Permission == kafka.Allow {
			index.add(acl)
		}
	}
	warned := map[string]bool{}
	for _, gone := range revoked {
		if gone.Permission != kafka.Allow {
			continue
		}
		var kept []string
		for _, acl := range allowed[gone.Principal].covering(gone.Resource) {
			sameHost := acl.Host == gone.Host || acl.Host == kafka.Wildcard || gone.Host == kafka.Wildcard
			if sameHost && (gone.Operation == kafka.OpAll || acl.Operation == kafka.OpAll) {
				kept = append(kept, string(acl.Operation)+" on "+acl.Resource.String())
			}
		}
		slices.Sort(kept)
		who := kafka.Visible(gone.Principal)
		if list := usertext.JoinSome(slices.Compact(kept), 10); list != "" && !warned[who+list] {
			warned[who+list] = true
			p.find(kafka.Warning, kafka.Position{}, "removing %s on %s deletes that one binding only: %s keeps %s",
				gone.Operation, gone.Resource, who, list).Subject = grants.NameOf(gone.Resource)
		}
	}
}

// warnOfOpenDefault covers clusters where a resource with no ACL is open to everyone.
func (p *planner) warnOfOpenDefault(created []kafka.ACL, deleted map[kafka.ACL]bool, remaining []kafka.ACL) {
	before, after := aclIndex{}, aclIndex{}
	for acl := range p.State.ACLs {
		before.add(acl)
	}
	for _, acl := range remaining {
		after.add(acl)
	}
	closed, lockedOut, opened := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, acl := range created {
		if name := acl.Resource.String(); !closed[name] && len(before.covering(acl.Resource)) == 0 {
			closed[name] = true
			if p.losesSight(acl.Resource, after) {
				lockedOut[name] = true
			}
		}
	}
	for acl := range deleted {
		if len(after.covering(acl.Resource)) == 0 {
			opened[acl.Resource.String()] = true
		}
	}
	if p.plan.Opens = slices.Sorted(maps.Keys(opened)); p.TellsAccess {
		return
	}
	// These name only resources that have steps, so any step's name tells who may read them.
	subject := ""
	for _, acl := range slices.AppendSeq(slices.Clone(created), maps.Keys(deleted)) {
		subject = max(subject, grants.NameOf(acl.Resource))
	}
	certainty := "may be true on this cluster; if so,"
	if p.State.Authorizer.AllowEveryone.Value {
		certainty = "is true on this cluster, so"
	}
	warn := func(resources map[string]bool, before, after string) {
		if len(resources) > 0 {
			p.find(kafka.Warning, kafka.Position{}, "allow.everyone.if.no.acl.found %s %s %s%s",
				certainty, before, usertext.JoinSome(slices.Sorted(maps.Keys(resources)), 5), after).Subject = subject
		}
	}
	warn(closed, "the first ACL on", " takes access from everyone whom it doesn't name")
	warn(lockedOut, "the login "+p.State.Principal+" is locked out of", ", unless it is a super user")
	warn(opened, "removing the last ACL on", " opens it to everyone")
}

// losesSight reports whether the console needs a resource and no binding lets it in.
func (p *planner) losesSight(r kafka.Resource, after aclIndex) bool {
	return (r.Type == kafka.ResourceTopic || r.Type == kafka.ResourceCluster) && !slices.Contains(p.State.Authorizer.SuperUsers.Value, p.State.Principal) &&
		!slices.ContainsFunc(after.covering(r), func(acl kafka.ACL) bool {
			return acl.Permission == kafka.Allow && (acl.Principal == p.State.Principal || acl.Principal == kafka.Everyone)
		})
}
