package revert

import (
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// editSchema takes nil for a text that stays, and for a level that the spec isn't to name.
func (s *subject) editSchema(to spec.Presence, schema *kafka.Schema, level *string) {
	edit := spec.SchemaEdit{Subject: s.step.Name, To: to, Schema: schema}
	if to == spec.Declared {
		if edit.Compatibility = new(kafka.CompatibilityLevel); level != nil {
			*edit.Compatibility = kafka.CompatibilityLevel(*level)
		}
	}
	s.Edits.Schemas = append(s.Edits.Schemas, edit)
}

func (s *subject) schemaAsBefore() {
	if s.before.declared {
		s.editSchema(spec.Declared, &s.before.schema, s.before.names(spec.Compatibility))
	} else {
		s.editSchema(s.before.presence(), nil, nil)
	}
}

func (s *subject) invertSchema() {
	live := s.State.Subjects.ByName[s.step.Name]
	switch {
	case len(s.done) == 0:
		if s.now.same(s.after) {
			s.schemaAsBefore()
		}
	case s.did(plan.Delete):
		s.undeleteSubject(live)
	case s.did(plan.Create):
		s.uncreateSubject(live)
	case live.Version() == 0:
		s.note(Left, "%s doesn't exist now, so there is nothing to put back on it", s)
	case s.step.Action == plan.Release && len(s.step.Releases) == 0:
		if !s.now.declared && (!s.now.disabled || s.conflict("", "the spec's latest revision %s", s.otherwise())) {
			s.schemaAsBefore()
		}
	case s.step.Action == plan.Adopt && !s.before.declared:
		if s.now.declared && (s.now.same(s.after) || s.conflict("", "the entry of %s has been edited since the original change adopted it", s)) {
			s.editSchema(spec.LeftOut, nil, nil)
		}
	default:
		s.unalterSubject(live)
	}
}

func (s *subject) uncreateSubject(live kafka.SubjectState) {
	s.OffersKeep = s.OffersKeep || live.Version() > 0
	switch {
	case s.now.declared && !s.now.same(s.after) && !s.conflict("", "the entry of %s has been edited since the original change created it", s):
	case live.Version() == 0:
		if s.now.declared {
			s.editSchema(spec.LeftOut, nil, nil)
		}
	case s.KeepTopics:
		s.editSchema(spec.LeftOut, nil, nil)
		s.note(Left, "%s stays in the registry, and the spec gives it up", s)
	case len(live.Versions) > 1 && !s.conflict("", "%s has %d versions by now, and reverting its creation deletes them all", s, len(live.Versions)):
	case !s.now.declared && !s.now.disabled && !s.conflict("", "the spec's latest revision %s", s.otherwise()):
	default:
		s.editSchema(spec.Disabled, nil, nil)
		s.aim("", nil)
		s.note(Lost, "%s is deleted, and the records that were written with it since may become unreadable", s)
	}
}

func (s *subject) undeleteSubject(live kafka.SubjectState) {
	switch {
	case live.Version() > 0:
		s.note(Left, "%s has been created again since, and stays as it is now", s)
	case s.now.declared && !s.conflict("", "the spec's latest revision declares %s again", s):
	default:
		was, _ := sides(s.done)
		s.editSchema(spec.Declared, s.step.Schema.Text, was.get(spec.Compatibility))
		s.aim("", new(string))
		s.note(Lost, "%s comes back with the schema of its version %d alone, perhaps under another version and id; any earlier versions stay deleted", s, s.step.Schema.Version)
	}
}

func (s *subject) unalterSubject(live kafka.SubjectState) {
	if s.did(plan.Register) {
		s.note(Lost, "the version of %s that the original change registered stays, and so does its text in the spec: records may use it, and registering "+
			"the earlier text again does nothing. To undo it, declare a schema that differs from all its versions", s)
	}
	if !s.now.declared {
		s.note(Left, "the spec's latest revision %s", s.otherwise())
		return
	}
	var p patch
	levels := values{}
	if live.Level != "" {
		levels[spec.Compatibility] = string(live.Level)
	}
	was, left := sides(s.done)
	if name := spec.Compatibility; s.did(plan.Alter) && s.mayReturn(name, was.get(name), left.get(name), levels.get(name)) {
		s.giveBack(&p, name, was.get(name), levels.get(name))
	}
	s.returnOwnership(&p, levels)
	s.forgetUndone(&p)
	var text *kafka.Schema
	// A version that the registry refused would be tried again.
	for _, step := range s.undone {
		if step.Registers() && s.now.same(s.after) {
			text = &live.Latest
			if s.before.declared {
				text = &s.before.schema
			}
		}
	}
	level := s.now.names(spec.Compatibility)
	if p.set.get(spec.Compatibility) != nil || slices.Contains(p.unset, spec.Compatibility) {
		level = p.set.get(spec.Compatibility)
	}
	s.editSchema(spec.Declared, text, level)
}
