package revert

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

func (s *subject) editTopic(to spec.Presence, p patch) {
	s.Edits.Topics = append(s.Edits.Topics, spec.TopicEdit{Name: s.step.Name, To: to, Set: p.set, Unset: p.unset})
}

// liveTopic is nil if there is no such topic.
func (s *subject) liveTopic() values {
	topic, exists := s.State.Topics[s.step.Name]
	if !exists {
		return nil
	}
	live := values{spec.Partitions: strconv.Itoa(topic.Partitions), spec.ReplicationFactor: strconv.Itoa(topic.ReplicationFactor)}
	for name, value := range topic.Overrides {
		if !kafka.IsThrottle(name) || s.after.names(name) != nil || s.before.names(name) != nil {
			live[name] = value
		}
	}
	return live
}

func (s *subject) invertTopic() {
	live := s.liveTopic()
	created := s.did(plan.Create)
	deleted := s.did(plan.Delete)
	was, left := sides(s.done)
	if fewest, _, uneven := strings.Cut(was[spec.ReplicationFactor], " to "); uneven {
		s.note(Lost, "the partitions of %s had %s replicas, and a spec gives them all the same number: %s", s, was[spec.ReplicationFactor], fewest)
		was[spec.ReplicationFactor] = fewest
	}
	s.noteLosses(was, left, deleted)
	switch {
	case len(s.done) == 0:
		if s.now.same(s.after) {
			s.editTopic(s.before.presence(), s.asBefore())
		}
	case created && !deleted:
		s.uncreate(left, live)
	case deleted && !created:
		s.undelete(was, live)
	case live == nil:
		s.note(Left, "%s doesn't exist now, so there is nothing to put back on it", s)
	case s.step.Action == plan.Release && len(s.step.Releases) == 0:
		s.unrelease(live)
	case s.step.Action == plan.Adopt && !s.before.declared:
		if s.now.declared && (s.now.same(s.after) || s.conflict("", "the entry of %s has been edited since the original change adopted it", s)) {
			s.editTopic(spec.LeftOut, patch{})
		}
	default:
		s.unalter(was, left, live, deleted)
	}
}

func (s *subject) uncreate(made, live values) {
	if live == nil {
		if s.now.declared && (s.now.same(s.after) || s.conflict("", "%s is gone, and its entry has been edited since", s)) {
			s.editTopic(spec.LeftOut, patch{})
		}
		return
	}
	s.OffersKeep = true
	if s.KeepTopics {
		if s.now.declared && !s.now.same(s.after) && !s.conflict("", "the entry of %s has been edited since the original change created it", s) {
			return
		}
		s.editTopic(spec.LeftOut, patch{})
		s.note(Left, "%s stays on the cluster with its records, and the spec gives it up", s)
		return
	}
	if since := s.sinceCreation(made, live); since != "" && !s.conflict("", "%s, and reverting its creation deletes it as it is now", since) {
		return
	}
	s.editTopic(spec.Disabled, patch{})
	s.aim("", nil)
	s.note(Lost, "%s is deleted, with every record that was written to it since the original change created it", s)
}

// sinceCreation says what makes a topic more than what the change created, or is empty.
func (s *subject) sinceCreation(made, live values) string {
	if by := s.lastBy(func(step plan.Step) bool { return step.Action == plan.Create || step.Action == plan.Delete }); by != "" {
		return s.String() + " is no longer the one that the original change created, after " + by
	}
	for _, name := range changed(made, live) {
		// Where the spec gave no shape, the broker chose it.
		if made.get(name) != nil || !isShape(name) {
			return name + " of " + s.String() + " is " + inWords(live.get(name)) + " by now, as " + s.writer(name, live.get(name)) + " left it"
		}
	}
	if !s.now.disabled && !s.now.same(s.after) {
		return "the spec's latest revision " + s.otherwise()
	}
	return ""
}

// otherwise says how the latest revision differs from the change's.
func (s *subject) otherwise() string {
	switch {
	case s.now.disabled:
		return "disables " + s.String()
	case !s.now.declared && s.shared[item{s.object, ""}]:
		return "no longer has " + s.String() + ", which another spec owns"
	case !s.now.declared:
		return "no longer has " + s.String()
	}
	return "has another entry for " + s.String()
}

func (s *subject) undelete(was, live values) {
	switch {
	case live != nil && !live.same(was):
		by := cmp.Or(s.lastBy(func(step plan.Step) bool { return step.Action == plan.Create }), "a client or someone outside the console")
		if !s.conflict("", "%s has been created again by %s, and differs from the deleted one in %s", s, by, strings.Join(changed(was, live), ", ")) {
			return
		}
	case s.now.declared && !s.now.same(s.after) && !s.now.fields.same(was):
		if !s.conflict("", "the spec's latest revision declares %s again, and not as the deleted one was", s) {
			return
		}
	}
	p := patch{unset: s.now.fields.without(was)}
	if live == nil {
		s.aim("", new(string))
	}
	for _, name := range slices.Concat(was.names(), live.without(was)) {
		if live == nil || s.mayReshape(name, was.get(name), live.get(name), false) {
			s.giveBack(&p, name, was.get(name), live.get(name))
		}
	}
	s.editTopic(spec.Declared, p)
}

func (s *subject) unrelease(live values) {
	if s.now.declared || s.now.disabled && !s.conflict("", "the spec's latest revision %s", s.otherwise()) {
		return
	}
	p := patch{unset: s.now.fields.without(nil)}
	s.noteUndeclared(slices.DeleteFunc(s.before.fields.names(), func(name string) bool { return s.declareAgain(&p, name, live) }))
	s.editTopic(spec.Declared, p)
}

func (s *subject) unalter(was, left, live values, recreated bool) {
	if !s.now.declared {
		if !s.conflict("", "the spec's latest revision %s", s.otherwise()) {
			return
		}
		s.now = entry{declared: true, fields: s.after.fields, recreate: s.now.recreate}
	}
	var p patch
	for _, name := range changed(was, left) {
		if name == spec.Partitions && !recreated {
			continue
		}
		if s.mayReturn(name, was.get(name), left.get(name), live.get(name)) && s.mayReshape(name, was.get(name), live.get(name), recreated) {
			s.giveBack(&p, name, was.get(name), live.get(name))
		}
	}
	s.returnOwnership(&p, live)
	if s.forgetUndone(&p); !p.isEmpty() {
		s.editTopic(spec.Declared, p)
	}
	if !s.before.declared {
		s.note(Left, "%s stays in the spec, which didn't have it before the original change; leave it out afterwards to release it", s)
	}
}

// mayReshape keeps the revert from deleting records, unless the change did so too and the person hasn't chosen to keep them.
func (s *subject) mayReshape(name string, was, live *string, recreated bool) bool {
	if !isShape(name) || same(name, was, live) {
		return true
	}
	s.OffersKeep = s.OffersKeep || recreated && s.now.recreate
	switch {
	case recreated && s.now.recreate && !s.KeepTopics:
		if !s.replaces {
			s.replaces = true
			s.aim(replaced, new(string))
			s.note(Lost, "%s is recreated once more to get its shape back, which deletes every record that was written to it since", s)
		}
		return true
	case s.now.recreate:
		s.note(Left, "%s of %s stays %s: its entry has recreate: true, so going back to %s would delete its records", name, s, *live, *was)
	case name == spec.Partitions && number(*was) < number(*live):
		s.note(Lost, "%s keeps its %s partitions: Kafka can't go back to %s without deleting it", s, *live, *was)
	default:
		return true
	}
	return false
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}
