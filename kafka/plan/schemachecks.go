package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
)

const noChecks kafka.CompatibilityLevel = "NONE"

// implies reports whether all that passes under one level passes under the other. An unknown level is empty.
func implies(strict, loose kafka.CompatibilityLevel) bool {
	direction := func(level kafka.CompatibilityLevel) string { return strings.TrimSuffix(string(level), "_TRANSITIVE") }
	return strict == loose || loose == noChecks ||
		loose != "" && (direction(strict) == direction(loose) || direction(strict) == "FULL") && (strict.Transitive() || !loose.Transitive())
}

func levelInWords(level kafka.CompatibilityLevel) string {
	return cmp.Or(string(level), "the registry's default")
}

// levels are the one in force, and the one after a step on it, if that has fields.
func (s *schemaPlanner) levels(step Step) (now, then kafka.CompatibilityLevel) {
	now = cmp.Or(s.live.Level, s.State.Subjects.Default)
	if step.Fields == nil {
		return now, now
	}
	return now, cmp.Or(step.Level(), s.State.Subjects.Default)
}

func (s *schemaPlanner) warnOfLevel(step Step) {
	switch now, then := s.levels(step); {
	case implies(then, now):
	case then == noChecks:
		s.say(kafka.Warning, "subject %s goes from %s to NONE: the registry will take any schema, also one that breaks its producers or consumers", s.name, levelInWords(now))
	case now == "" || then == "":
		s.say(kafka.Warning, "subject %s goes from %s to %s, which may be looser: the login may not read the default", s.name, levelInWords(now), levelInWords(then))
	default:
		s.say(kafka.Warning, "subject %s goes from %s to %s: the registry will take versions that it refuses now", s.name, now, then)
	}
}

// warnOfMatch is for a schema that the registry has already, but not as the spec means it.
func (s *schemaPlanner) warnOfMatch(schema kafka.Schema, version int) {
	lacks := func(reference kafka.SchemaReference) bool {
		return !slices.Contains(s.live.Latest.References, reference)
	}
	switch latest := s.live.Version(); {
	case version == latest && slices.ContainsFunc(schema.References, lacks):
		s.say(kafka.Warning, "the registry takes the schema of subject %s for its version %d, which has other references; change the text too, to get a new version", s.name, version)
	case version != latest:
		s.say(kafka.Warning, "the schema of subject %s is its version %d, and the latest is version %d. Registering a schema that a subject has already does nothing, "+
			"so version %[3]d stays the latest; to go back, declare a schema that differs from all its versions", s.name, version, latest)
	}
}

// referencesHold reports whether an earlier step makes each version that the registry lacks.
func (s *schemaPlanner) referencesHold(awaited []kafka.SchemaReference) bool {
	for _, reference := range awaited {
		target, name := s.State.Subjects.ByName[reference.Subject], kafka.Visible(reference.Subject)
		switch comes := s.registered[reference.Subject]; {
		case comes && reference.Version == 0:
			continue
		case comes && reference.Version > target.Version():
			s.say(kafka.Error, "subject %s refers to version %d of %s, which the registry doesn't have yet; leave the version out to mean the one that this change registers", s.name, reference.Version, name)
		case reference.Version == 0 && target.Trial != nil:
			s.say(kafka.Error, "subject %s refers to %s, which can't be registered as it is declared", s.name, name)
		case target.Version() == 0:
			s.say(kafka.Error, "subject %s refers to %s, which neither the registry nor this spec has", s.name, name)
		default:
			s.say(kafka.Error, "subject %s refers to version %d of %s, which the registry doesn't have; the latest is version %d", s.name, reference.Version, name, target.Version())
		}
		return false
	}
	return true
}

// judge tells the registry's verdict on a new version. That is always under the level in force, which the plan may change first.
func (s *schemaPlanner) judge(trial kafka.SchemaTrial, awaited []kafka.SchemaReference, level Step) {
	const atApply = "The registry decides when the change is applied, and a refusal fails the change after its earlier steps"
	now, then := s.levels(level)
	against := fmt.Sprintf("version %d", s.live.Version())
	if now.Transitive() && len(s.live.Versions) > 1 {
		against = fmt.Sprintf("its %d versions", len(s.live.Versions))
	}
	verdict := fmt.Sprintf("the registry finds the new schema of subject %s compatible with %s under %s", s.name, against, levelInWords(now))
	if !trial.Compatible {
		verdict = fmt.Sprintf("the registry finds the new schema of subject %s incompatible with %s under %s (%s)",
			s.name, against, levelInWords(now), cmp.Or(strings.Join(trial.Messages, "; "), "it gives no reason"))
	}
	switch {
	case trial.Invalid != "":
		s.say(kafka.Error, "the schema of subject %s is not valid: %s", s.name, trial.Invalid)
	case s.live.Version() == 0 && trial.Judged && !trial.Compatible:
		s.say(kafka.Error, "the registry refuses the schema of subject %s: %s", s.name, cmp.Or(strings.Join(trial.Messages, "; "), "it gives no reason"))
	case s.live.Version() == 0:
	case trial.Judged && !trial.Compatible && implies(then, now):
		s.say(kafka.Error, "%s", verdict)
	case then == noChecks && trial.Judged && !trial.Compatible:
		s.say(kafka.Warning, "%s. This change first sets NONE, under which it is taken all the same", verdict)
	case then == noChecks:
		s.say(kafka.Warning, "the new schema of subject %s is not checked against its earlier versions, since its level is NONE", s.name)
	case len(awaited) > 0:
		s.say(kafka.Warning, "the compatibility of subject %s was not checked, since it refers to a version of %s that this change registers first. %s",
			s.name, kafka.Visible(awaited[0].Subject), atApply)
	case !trial.Judged:
		s.say(kafka.Error, "the registry was not asked about the new schema of subject %s", s.name)
	case trial.Compatible && now == then:
		s.say(kafka.Note, "%s", verdict)
	case trial.Compatible && implies(now, then):
		s.say(kafka.Note, "%s, and so it is under %s, which this change sets first", verdict, then)
	default:
		if now == noChecks {
			verdict = fmt.Sprintf("subject %s has the level NONE, so the registry takes any schema for now", s.name)
		}
		s.say(kafka.Warning, "%s. It was not checked under %s, which this change sets first. %s; to see the verdict before, apply the level by itself", verdict, levelInWords(then), atApply)
	}
}

func (s *schemaPlanner) refuseDeletion(referrers []string) {
	const advice = "a registry deletes no subject while a version of another refers to it"
	names := make([]string, len(referrers))
	for i, referrer := range referrers {
		names[i] = kafka.Visible(referrer)
	}
	finding := s.say(kafka.Error, "subject %s can't be deleted, since it is referred to by %s; %s", s.name, usertext.JoinSome(names, 5), advice)
	finding.Wider = cmp.Or(grants.CommonPrefix(referrers), kafka.Wildcard)
	finding.Brief = fmt.Sprintf("subject %s can't be deleted, since it is referred to by %s; %s", s.name, usertext.Count(len(names), "other subject"), advice)
}

func (s *schemaPlanner) warnOfDeletion() {
	s.say(kafka.Warning, "subject %s is deleted with its %s: softly on Confluent's registry, but for good on some others, such as Apicurio 2.3. Producers can no longer look its schemas up, and records with their ids may become unreadable",
		s.name, usertext.Count(len(s.live.Versions), "version"))
}
