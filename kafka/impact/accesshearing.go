package impact

import (
	"cmp"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/plan"
)

// hearing is what is known of how brokers see one login. They tell neither its principal, nor its address, nor
// whether it is a super user; but what they allow it now rules out some of the ways that it could be.
type hearing struct {
	*access
	Login
	own   Own
	needs []need
	// ways are those in which the authorizer may be set. None has a super user.
	ways []kafka.Authorizer
	// now has every binding of the cluster that bears on the login.
	now *authz.Index
	// from is empty until the broker has been asked.
	from string
	told []kafka.Authorized
	// answered is set if the broker has answered every question.
	answered bool
}

// guise is one way in which brokers may see a login.
type guise struct {
	authz.Client
	way int
}

func (a *access) newHearing(login Login, own Own, needs []need) *hearing {
	h := &hearing{access: a, Login: login, own: own, needs: needs}
	for _, way := range a.settings {
		way.SuperUsers = kafka.Setting[[]string]{}
		if h.ways = append(h.ways, way); way.HostRanges.From == kafka.Assumed && slices.ContainsFunc(a.Steps, hasRange) {
			way.HostRanges.Value = false
			h.ways = append(h.ways, way)
		}
	}
	if login.Role == "" && login.Cluster == own.Cluster {
		h.told = []kafka.Authorized{{Type: kafka.ResourceCluster, Name: kafka.ClusterResourceName, Told: map[kafka.Operation]bool{kafka.OpDescribe: true}}}
	}
	h.now = authz.NewIndex(h.bearingOn(login.Principal), kafka.Authorizer{})
	return h
}

func hasRange(step plan.Step) bool {
	return step.ACL != nil && slices.Contains([]byte(step.ACL.Host), '/')
}

// bearingOn picks the bindings that hold for a principal, those on the cluster, and enough others to show which resources have any.
func (h *hearing) bearingOn(principal string) map[kafka.ACL]bool {
	acls, guarded := map[kafka.ACL]bool{}, map[kafka.Resource]bool{}
	for _, acl := range h.deleted {
		if h.State.ACLs[acl] {
			acls[acl] = true
		}
	}
	for acl := range h.State.ACLs {
		if acl.Principal == principal || acl.Principal == kafka.Everyone || acl.Type == kafka.ResourceCluster {
			acls[acl] = true
		} else if h.State.MayBeOpen && !guarded[acl.Resource] && !acls[acl] {
			acls[acl], guarded[acl.Resource] = true, true
		}
	}
	return acls
}

// stagesFor has the bindings before the apply, and after each of its calls that bears on a principal.
func (h *hearing) stagesFor(principal string) []*authz.Index {
	acls := h.bearingOn(principal)
	stages := []*authz.Index{authz.NewIndex(acls, kafka.Authorizer{})}
	steps := slices.DeleteFunc(slices.Clone(h.Steps), func(step plan.Step) bool { return step.ACL == nil || !step.Writes() })
	for _, phase := range folded(steps, plan.Step.Phase) {
		// The calls within a phase matter to what the apply itself needs, which is on the cluster.
		for call := range slices.Chunk(phase, h.own.StepsPerCall) {
			onCluster := false
			for _, step := range call {
				if onCluster = onCluster || step.ACL.Type == kafka.ResourceCluster; step.Action == plan.Delete {
					delete(acls, *step.ACL)
				} else if h.State.MayBeOpen || step.ACL.Principal == principal || step.ACL.Principal == kafka.Everyone {
					acls[*step.ACL] = true
				}
			}
			if onCluster || &call[len(call)-1] == &phase[len(phase)-1] {
				stages = append(stages, authz.NewIndex(acls, kafka.Authorizer{}))
			}
		}
	}
	return stages
}

// guisesOf lists the ways and addresses that bindings tell apart for a principal, and if heeding only those that fit what the broker told.
func (h *hearing) guisesOf(principal string, heeding bool) (guises []guise) {
	acls, now := h.bearingOn(principal), h.now
	if principal != h.Principal {
		now = authz.NewIndex(acls, kafka.Authorizer{})
	}
	maps.Copy(acls, h.created)
	hosts := map[string]bool{kafka.Wildcard: true, h.from: true}
	for acl := range acls {
		if acl.Principal == principal || acl.Principal == kafka.Everyone {
			hosts[acl.Host] = true
		}
	}
	for way, settings := range h.ways {
		x := now.With(settings)
		for _, host := range slices.Sorted(maps.Keys(hosts)) {
			if client := (authz.Client{Principal: principal, Host: host}); x.WhyNoClientHas(host) == "" && (!heeding || h.fits(x, client)) {
				guises = append(guises, guise{client, way})
			}
		}
	}
	return guises
}

func (h *hearing) fits(x *authz.Index, client authz.Client) bool {
	for _, resource := range h.told {
		for operation, allowed := range resource.Told {
			if x.Decide(authz.Question{Client: client, Operation: operation, Type: resource.Type, Name: resource.Name}).Allowed != allowed {
				return false
			}
		}
	}
	return true
}

// aliases are the principals that the console's login could be, having listed the ACLs. User:* is one that they don't name.
func (h *hearing) aliases() []string {
	if h.Role != "" || !h.Touches(theCluster) {
		return nil
	}
	var names []string
	for _, acl := range h.now.Fitting(kafka.ResourceCluster, kafka.ClusterResourceName) {
		if acl.Permission == kafka.Allow && acl.Principal != h.Principal && slices.Contains(authz.Reaches(acl), kafka.OpAlter) {
			names = append(names, acl.Principal)
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	// Each takes a pass over the bindings, and few clusters have more administrators.
	return names[:min(len(names), 10)]
}

// unusedName stands for resources that nobody has thought of, alone or after a prefix.
const unusedName = "kastellan-probe"

// questions are about the cluster, about some resources that the ACLs keep from the login, and about some that it may lose.
func (h *hearing) questions(harms []harmed) []kafka.Authorized {
	asked := []kafka.Resource{theCluster}
	for _, kind := range []kafka.ResourceType{kafka.ResourceTopic, kafka.ResourceGroup, kafka.ResourceTransactionalID} {
		asked = append(asked, kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: unusedName})
	}
	open := h.now.With(h.ways[len(h.ways)-1])
	// The value is 0 where the login has no right at all, which any answer shows, and 1 where it lacks only some.
	lacking := map[kafka.Resource]int{}
	for acl := range h.bearingOn(h.Principal) {
		r := kafka.Resource{Type: acl.Type, Pattern: kafka.Literal, Name: acl.Name}
		if acl.Pattern == kafka.Prefixed {
			r.Name += unusedName
		}
		switch {
		case isAll(r) || !slices.ContainsFunc(asked[1:], func(sort kafka.Resource) bool { return sort.Type == r.Type }):
		case open.Reacher(h.Principal, r.Type)(r.Name).Empty():
			lacking[r] = 0
		case !open.Can(need{Resource: r, operation: kafka.OpAll}.askedBy(h.Principal, kafka.Wildcard)).Allowed:
			lacking[r] = 1
		}
	}
	withheld := slices.SortedFunc(maps.Keys(lacking), func(a, b kafka.Resource) int {
		return cmp.Or(lacking[a]-lacking[b], kafka.CompareACLs(kafka.ACL{Resource: a}, kafka.ACL{Resource: b}))
	})
	asked = append(asked, withheld[:min(len(withheld), 2)]...)
	for _, one := range harms {
		if len(asked) < 9 && !slices.Contains(asked, one.Resource) {
			asked = append(asked, one.Resource)
		}
	}
	questions := make([]kafka.Authorized, len(asked))
	for i, r := range asked {
		questions[i] = kafka.Authorized{Type: r.Type, Name: r.Name}
	}
	return questions
}

func (h *hearing) hear(standing kafka.Standing) {
	h.told = append(h.told, standing.Resources...)
	h.answered = len(standing.Resources) > 0 && !slices.ContainsFunc(standing.Resources, func(r kafka.Authorized) bool { return len(r.Told) == 0 && !r.Absent })
	if standing.From != "" {
		h.from, _ = authz.Host(standing.From) // An address with a zone stays unknown.
	}
}

// refused reports whether the broker refuses the login anything, as it never does a super user.
func (h *hearing) refused() bool {
	return slices.ContainsFunc(h.told, func(resource kafka.Authorized) bool {
		return slices.Contains(slices.Collect(maps.Values(resource.Told)), false)
	})
}

// mayBeSuper reports whether neither the settings nor the broker's answers can rule out that the login is a super user.
func (h *hearing) mayBeSuper() bool {
	return h.State.Authorizer.SuperUsers.From == kafka.Assumed && h.answered && !h.refused()
}

// isStatedSuper believes the cluster's settings, unless the broker shows them wrong.
func (h *hearing) isStatedSuper() bool {
	return slices.Contains(h.State.Authorizer.SuperUsers.Value, h.Principal) && !h.refused()
}

// isAbove reports whether the broker allows the login all that was asked, and more than its ACLs could.
func (h *hearing) isAbove() bool {
	return !h.refused() && len(h.guisesOf(h.Principal, true)) == 0
}
