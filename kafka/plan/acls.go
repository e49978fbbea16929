package plan

import (
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

func (p *planner) planACLs() {
	if len(p.Desired.ACLs) == 0 && !slices.ContainsFunc(p.Claims, func(c Claim) bool { return c.Kind == KindACL && c.Spec == p.Spec }) {
		return
	}
	if p.State.ACLAccess != kafka.ACLsListed {
		p.refuseACLs()
		return
	}
	first := len(p.plan.Steps)
	declared := make(map[string]bool, len(p.Desired.ACLs))
	for _, binding := range p.Desired.ACLs {
		key := binding.Key()
		declared[key] = true
		p.planBinding(binding, Object{KindACL, key})
	}
	for object := range p.owners.mine {
		if object.Kind == KindACL && !declared[object.Key] {
			p.planDropped(object)
		}
	}
	steps := p.plan.Steps[first:]
	slices.SortFunc(steps, func(a, b Step) int { return kafka.CompareACLs(*a.ACL, *b.ACL) })
	p.checkAccess(steps)
}

// refuseACLs keeps a list that can't be read from looking like an empty one.
func (p *planner) refuseACLs() {
	var at kafka.Position
	if len(p.Desired.ACLs) > 0 {
		at = p.Desired.ACLs[0].Position
	}
	switch p.State.ACLAccess {
	case kafka.ACLsNoAuthorizer:
		p.find(kafka.Error, at, "the cluster has no authorizer, so it can't hold ACLs; set authorizer.class.name on its brokers, or limit the ACLs to other clusters")
	case kafka.ACLsDenied:
		p.find(kafka.Error, at, "the login %s is not authorized to list ACLs; it needs describe on the cluster, and alter to change them", p.State.Principal)
	default:
		p.find(kafka.Error, at, "the cluster's ACLs were not read")
	}
}

func (p *planner) addACL(action Action, acl kafka.ACL) {
	p.add(Step{Action: action, Kind: KindACL, Name: acl.String(), ACL: &acl, Gone: action == Release && !p.State.ACLs[acl]})
}

func (p *planner) planBinding(binding spec.Binding, object Object) {
	exists, mine := p.State.ACLs[binding.ACL], p.owners.isMine(object)
	if binding.Disabled {
		switch claim, shared := p.owners.other(object, ""); {
		case shared:
			p.find(kafka.Error, binding.Position, "%s is disabled here, but spec %s owns it; remove it there first", binding.ACL, claim.Spec).Owner = claim.Spec
		case exists:
			p.addACL(Delete, binding.ACL)
		case mine:
			p.addACL(Release, binding.ACL)
		}
		return
	}
	switch {
	case !exists:
		p.addACL(Create, binding.ACL)
	case !mine:
		p.addACL(Adopt, binding.ACL)
	default:
		p.plan.Same.ACLs = append(p.plan.Same.ACLs, binding.ACL)
	}
}

// planDropped handles a binding that the spec owns and no longer declares.
func (p *planner) planDropped(object Object) {
	acl, err := kafka.ParseACLKey(object.Key)
	if err != nil {
		p.find(kafka.Error, kafka.Position{}, "the ownership table is damaged: %v", err)
		return
	}
	_, shared := p.owners.other(object, "")
	removable := p.State.ACLs[acl] && !shared
	p.plan.Offers.Release = p.plan.Offers.Release || removable
	if removable && !p.Options.Release {
		p.addACL(Delete, acl)
	} else {
		p.addACL(Release, acl)
	}
}
