package plan

import (
	"cmp"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// ResolveReferences gives each reference of a declared schema its version, from the subjects that have been tried so far.
// Awaited are the references that the registry lacks as yet. Without a version in the spec, they keep version 0.
func ResolveReferences(want spec.Schema, subjects kafka.SubjectStates) (schema kafka.Schema, awaited []kafka.SchemaReference) {
	schema = want.Schema
	schema.References = slices.Clone(want.References)
	for i := range schema.References {
		reference := &schema.References[i]
		target := subjects.ByName[reference.Subject]
		if reference.Version == 0 && target.Trial != nil {
			reference.Version = target.Trial.Version
		} else if reference.Version == 0 {
			reference.Version = target.Version()
		}
		if !slices.Contains(target.Versions, reference.Version) {
			awaited = append(awaited, *reference)
		}
	}
	return schema, awaited
}

// schemaPlanner plans one declared subject.
type schemaPlanner struct {
	*planner
	want   spec.Schema
	object Object
	live   kafka.SubjectState
	name   string
	// registered are the subjects that earlier steps give a version.
	registered map[string]bool
}

func (p *planner) planSchemas() {
	declared := map[string]bool{}
	for _, want := range p.Desired.Schemas {
		declared[want.Subject] = true
	}
	var dropped []string
	for object := range p.owners.mine {
		if object.Kind == KindSchema && !declared[object.Key] {
			dropped = append(dropped, object.Key)
		}
	}
	slices.Sort(dropped)
	for _, name := range dropped {
		p.add(Step{Action: Release, Kind: KindSchema, Name: name, Schema: &SubjectStep{}})
	}
	if len(declared) == 0 || !p.hasRegistry() {
		return
	}
	registered, doomed := map[string]bool{}, map[string]*schemaPlanner{}
	for _, want := range p.Desired.Schemas {
		s := &schemaPlanner{p, want, Object{KindSchema, want.Subject}, p.State.Subjects.ByName[want.Subject], kafka.Visible(want.Subject), registered}
		switch {
		case !s.isRead():
		case !want.Disabled:
			s.update()
		case s.mayDelete():
			doomed[want.Subject] = s
		}
	}
	done := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(doomed)) {
		doomed[name].delete(doomed, done)
	}
}

// hasRegistry keeps a registry that can't be read from looking like an empty one.
func (p *planner) hasRegistry() bool {
	switch subjects, at := p.State.Subjects, p.Desired.Schemas[0].Position; {
	case subjects.Problem != "":
		p.find(kafka.Error, at, "the cluster's Schema Registry can't be read, so its subjects can't be planned: %s", subjects.Problem)
	case subjects.Registry == "":
		p.find(kafka.Error, at, "the cluster has no Schema Registry; an admin can set one, or limit the schemas to other clusters")
	default:
		return true
	}
	return false
}

func (s *schemaPlanner) say(severity kafka.Severity, format string, args ...any) *kafka.Finding {
	finding := s.find(severity, s.want.Position, format, args...)
	finding.Subject = s.want.Subject
	return finding
}

func (s *schemaPlanner) isRead() bool {
	for _, name := range s.want.Names() {
		if problem := s.State.Subjects.Unread(name); problem != "" {
			s.say(kafka.Error, "subject %s can't be read: %s", kafka.Visible(name), problem)
			return false
		}
	}
	return true
}

func (s *schemaPlanner) step(action Action, fields ...Field) Step {
	return Step{
		Action: action, Kind: KindSchema, Name: s.want.Subject, Fields: fields,
		Schema: &SubjectStep{Registry: s.State.Subjects.Registry, Version: s.live.Version(), ID: s.live.ID},
	}
}

func (s *schemaPlanner) value(field string) *Value {
	return subjectValue(s.State.Subjects, s.want.Subject, field)
}

func (s *schemaPlanner) update() {
	schema, awaited := ResolveReferences(s.want, s.State.Subjects)
	trial := *cmp.Or(s.live.Trial, &kafka.SchemaTrial{})
	registers := trial.Version == 0
	if !s.referencesHold(awaited) || !s.agreesWithOwners(registers) {
		return
	}
	var steps []Step
	level, same := s.planLevel()
	if level.Fields != nil {
		steps = append(steps, level)
		s.warnOfLevel(level)
	}
	if registers {
		step := s.step(Register)
		changed, kept := schemaFields(s.live.Latest, schema)
		step.Schema.Text, step.Fields, same, s.registered[s.want.Subject] = &schema, changed, append(same, kept...), true
		// A level is set first, so that the registry holds the new version to it. A first version is held to none.
		if steps = append(steps, step); s.live.Version() == 0 {
			steps[len(steps)-1].Action = Create
			slices.Reverse(steps)
		}
		s.judge(trial, awaited, level)
	} else {
		_, kept := schemaFields(s.live.Latest, s.live.Latest)
		same = slices.Concat(same, kept, []Field{{SchemaVersion, s.value(SchemaVersion), s.value(SchemaVersion)}})
		s.warnOfMatch(schema, trial.Version)
	}
	s.plan.Same.Schemas = append(s.plan.Same.Schemas, SameSchema{s.want.Subject, same})
	s.plan.Steps = append(s.plan.Steps, s.withOwnership(steps, trial.Version)...)
}

// planLevel gives a step with no fields if the level stays.
func (s *schemaPlanner) planLevel() (step Step, same []Field) {
	field := Field{Name: spec.Compatibility, Before: s.value(spec.Compatibility), After: textValue(string(s.want.Compatibility))}
	_, owned := s.owners.mine[s.object][spec.Compatibility]
	_, shared := s.owners.other(s.object, spec.Compatibility)
	writes := field.After != nil && s.live.Level != s.want.Compatibility
	if field.After == nil && owned && !shared && s.live.Level != "" {
		s.plan.Offers.Release, writes = true, !s.Options.Release
	}
	if writes {
		return s.step(Alter, field), nil
	}
	if field.After = field.Before; field.Before != nil {
		same = append(same, field)
	}
	return Step{}, same
}

// withOwnership has adopting and releasing ride on a write. The number of a new version is claimed once it is known.
func (s *schemaPlanner) withOwnership(steps []Step, found int) []Step {
	mine, owns := s.owners.mine[s.object], map[string]string{}
	// A version from outside stays drift for as long as the spec has an older text.
	if claims := VersionClaims(s.live.Version(), s.live.ID); found > 0 && (found == s.live.Version() || mine[SchemaVersion] == "") &&
		(mine[SchemaVersion] != claims[SchemaVersion] || mine[SchemaID] != claims[SchemaID]) {
		owns = claims
	}
	carrier := slices.IndexFunc(steps, func(step Step) bool { return step.Action == Alter })
	var releases []string
	if level := string(s.want.Compatibility); level != "" && (carrier >= 0 || s.live.Version() == 0 || mine[spec.Compatibility] != level) {
		owns[spec.Compatibility] = level
	} else if level == "" && mine[spec.Compatibility] != "" {
		releases = []string{spec.Compatibility}
	}
	switch {
	case len(steps) > 0:
	case len(owns) > 0:
		steps = []Step{s.step(Adopt)}
	case len(releases) > 0:
		steps = []Step{s.step(Release)}
	default:
		return nil
	}
	steps[max(0, carrier)].Owns, steps[max(0, carrier)].Releases = owns, releases
	return steps
}

// agreesWithOwners lets specs share a subject for as long as none would change it.
func (s *schemaPlanner) agreesWithOwners(registers bool) bool {
	const advice = "remove it from one of the two specs, and apply that first"
	if claim, shared := s.owners.other(s.object, ""); shared && registers {
		s.say(kafka.Error, "subject %s would get a new version here, but spec %s owns it; %s", s.name, claim.Spec, advice).Owner = claim.Spec
		return false
	}
	if claim, shared := s.owners.other(s.object, spec.Compatibility); shared && s.want.Compatibility != "" && claim.Value != string(s.want.Compatibility) {
		s.say(kafka.Error, "the compatibility of subject %s is %s here, but spec %s owns it with the value %s; %s", s.name, s.want.Compatibility, claim.Spec, claim.Value, advice).Owner = claim.Spec
		return false
	}
	return true
}

func (s *schemaPlanner) mayDelete() bool {
	claim, shared := s.owners.other(s.object, "")
	switch {
	case shared:
		s.say(kafka.Error, "subject %s is disabled here, but spec %s owns it; remove it there first", s.name, claim.Spec).Owner = claim.Spec
	case s.live.Version() == 0 && s.owners.isMine(s.object):
		s.add(s.step(Release))
	}
	return !shared && s.live.Version() > 0
}

// delete comes after that of each subject that refers to this one.
func (s *schemaPlanner) delete(doomed map[string]*schemaPlanner, done map[string]bool) {
	if _, seen := done[s.want.Subject]; seen {
		return
	}
	done[s.want.Subject] = false
	var staying []string
	for _, referrer := range s.live.Referrers {
		if other := doomed[referrer]; other != nil {
			other.delete(doomed, done)
		}
		if !done[referrer] {
			staying = append(staying, referrer)
		}
	}
	if len(staying) > 0 {
		s.refuseDeletion(staying)
		return
	}
	fields, _ := schemaFields(s.live.Latest, kafka.Schema{})
	step := s.step(Delete, append(fields, Field{Name: SchemaVersion, Before: s.value(SchemaVersion)})...)
	if s.live.Level != "" {
		step.Fields = append(step.Fields, Field{Name: spec.Compatibility, Before: s.value(spec.Compatibility)})
	}
	step.Schema.Text, done[s.want.Subject] = new(s.live.Latest), true
	s.add(step)
	s.warnOfDeletion()
}

// SameSchemas reports whether two schemas differ in nothing but layout. A registry may take yet more for the same.
func SameSchemas(a, b kafka.Schema) bool {
	return a.Type == b.Type && slices.Equal(a.References, b.References) && readableSchema(a) == readableSchema(b)
}
