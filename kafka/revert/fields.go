package revert

import (
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/timeline"
	"kastellan/kafka/usertext"
)

// patch is the edit of a topic's or a quota's fields.
type patch struct {
	set   values
	unset []string
}

func (p *patch) put(name string, value *string) {
	if value == nil {
		p.unset = append(p.unset, name)
		return
	}
	if p.set == nil {
		p.set = values{}
	}
	p.set[name] = *value
}

func (p *patch) isEmpty() bool {
	return len(p.set)+len(p.unset) == 0
}

func isShape(name string) bool {
	return !plan.Field{Name: name}.IsConfig()
}

// mayReturn reports whether a field is still as the change left it, on the cluster and in the spec, or is to be overwritten.
func (s *subject) mayReturn(name string, was, left, live *string) bool {
	asked := s.now.names(name)
	switch edited := !same(name, asked, s.after.names(name)) && !same(name, asked, was); {
	case !same(name, live, left) && !same(name, live, was):
		return s.conflict(name, "%s of %s is %s by now, as %s left it; the original change had taken it from %s to %s",
			name, s, inWords(live), s.writer(name, live), inWords(was), inWords(left))
	case edited && asked == nil && same(name, live, was):
		return false
	case edited:
		return s.conflict(name, "%s of %s is %s in the spec's latest revision; the original change had taken it from %s to %s",
			name, s, inWords(asked), inWords(was), inWords(left))
	}
	return true
}

// giveBack asks for a field's earlier value.
func (s *subject) giveBack(p *patch, name string, was, live *string) {
	if p.put(name, was); !same(name, live, was) {
		s.aim(name, was)
		s.removes = s.removes || was == nil
	}
}

// returnOwnership takes back what the done steps did to fields that they didn't write.
func (s *subject) returnOwnership(p *patch, live values) {
	var stay, differ []string
	was, left := sides(s.done)
	written := changed(was, left)
	for _, step := range s.done {
		for _, name := range values(step.Owns).names() {
			switch earlier := s.before.names(name); {
			case slices.Contains(written, name), same(name, earlier, s.after.names(name)), !same(name, s.now.names(name), s.after.names(name)):
			case earlier != nil:
				s.note(Left, "%s of %s stays %s, which the cluster had before the original change too; the spec said %s then, and only an edit sets that",
					name, s, inWords(s.after.names(name)), inWords(earlier))
			case s.Options.Release || isShape(name) || s.shared[item{s.object, name}]:
				p.put(name, nil)
				s.givesUp[item{s.object, name}] = true
			default:
				s.adopted, stay = true, append(stay, name)
			}
		}
		for _, name := range step.Releases {
			if !slices.Contains(written, name) && !s.declareAgain(p, name, live) {
				differ = append(differ, name)
			}
		}
	}
	if len(stay) > 0 {
		s.note(Left, "the spec goes on owning %s of %s: leaving that out would remove it from the cluster, which had it before the original change", usertext.Join(stay), s)
	}
	s.noteUndeclared(differ)
}

// declareAgain names a released field as the spec did, unless that would write to the cluster.
func (s *subject) declareAgain(p *patch, name string, live values) bool {
	earlier := s.before.names(name)
	if earlier == nil || s.now.names(name) != nil {
		return true
	}
	if !same(name, earlier, live.get(name)) {
		return false
	}
	p.put(name, earlier)
	return true
}

func (s *subject) noteUndeclared(names []string) {
	if len(names) > 0 {
		s.note(Left, "the spec doesn't name %s of %s again: the cluster no longer has what it said", usertext.Join(names), s)
	}
}

// forgetUndone takes out of the spec what the steps that weren't done asked for, or the revert would carry them out.
func (s *subject) forgetUndone(p *patch) {
	for _, step := range s.undone {
		names := slices.Concat(values(step.Owns).names(), step.Releases)
		for _, name := range names {
			if same(name, s.now.names(name), s.after.names(name)) {
				p.put(name, s.before.names(name))
			}
		}
	}
}

// asBefore is the patch that gives the whole entry as the spec had it.
func (s *subject) asBefore() patch {
	if !s.before.declared {
		return patch{}
	}
	return patch{set: s.before.fields, unset: s.now.fields.without(s.before.fields)}
}

func (s *subject) invertQuota() {
	edit := func(to spec.Presence, p patch) {
		s.Edits.Quotas = append(s.Edits.Quotas, spec.QuotaEdit{Entity: *s.step.Quota, To: to, Set: p.set, Unset: p.unset})
	}
	if len(s.done) == 0 {
		if s.now.same(s.after) {
			edit(s.before.presence(), s.asBefore())
		}
		return
	}
	var p patch
	live := values(timeline.QuotaFields(s.State.Quotas[*s.step.Quota]))
	was, left := sides(s.done)
	for _, name := range changed(was, left) {
		if !slices.Contains(kafka.QuotaKeys(), kafka.QuotaKey(name)) {
			s.note(Lost, "%s of %s was %s, and a spec can't name that limit; set it with Kafka's tools", kafka.Visible(name), s, was[name])
		} else if s.mayReturn(name, was.get(name), left.get(name), live.get(name)) {
			s.giveBack(&p, name, was.get(name), live.get(name))
		}
	}
	s.returnOwnership(&p, live)
	switch {
	case p.isEmpty(), s.now.disabled && len(p.set) == 0:
	case s.now.disabled && !s.after.disabled && !s.conflict("", "%s is disabled in the spec's latest revision", s):
	default:
		edit(spec.Declared, p)
	}
}
