package revert

import (
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

func (s *subject) invertACL() {
	acl := *s.step.ACL
	edit := func(to spec.Presence) { s.Edits.ACLs = append(s.Edits.ACLs, spec.ACLEdit{ACL: acl, To: to}) }
	exists, shared := s.State.ACLs[acl], s.shared[item{s.object, ""}]
	switch action := s.step.Action; {
	case len(s.done) == 0:
		if s.now.same(s.after) {
			edit(s.before.presence())
		}
	case action == plan.Create && (!exists || s.notRedone()):
		if s.before.disabled && !shared {
			edit(spec.Disabled)
		} else if !s.now.disabled {
			edit(spec.LeftOut)
			s.removes = s.removes || exists && !shared
		}
		if exists {
			s.aim("", nil)
		}
	case action == plan.Delete && !slices.Contains(acl.Type.Operations(), acl.Operation) && acl.Operation != kafka.OpIdempotentWrite:
		s.note(Lost, "%s doesn't come back: a spec can't declare it, since that operation means nothing on a %s", s, acl.Type)
	case action == plan.Delete && (exists || s.notRedone()):
		if edit(spec.Declared); !exists {
			s.aim("", new(string))
		}
	case action == plan.Adopt && s.now.declared && (s.Options.Release || shared):
		edit(spec.LeftOut)
	case action == plan.Adopt && s.now.declared:
		s.adopted = true
		s.note(Left, "the spec goes on owning %s: leaving it out would delete it from the cluster, which had it before the original change", s)
	case action == plan.Release && !exists:
		s.note(Left, "%s is not declared again, since the cluster doesn't have it", s)
	case action == plan.Release && (!s.now.disabled || s.conflict("", "the spec's latest revision %s", s.otherwise())):
		edit(spec.Declared)
	}
}

// notRedone makes a conflict of what was taken back and then done again, since the later change wants it so.
func (s *subject) notRedone() bool {
	by := s.lastBy(func(step plan.Step) bool { return step.Action == s.step.Action })
	return by == "" || s.conflict("", "%s has been %sd once more, by %s", s, s.step.Action, by)
}
