package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// KindSchema is a subject of a cluster's Schema Registry. Create registers its first version, Alter sets or removes its level.
const KindSchema Kind = "schema"

// Register adds a version to a subject that has some.
const Register Action = "register"

// What a spec owns of a subject besides its level: the latest version as it left it, and that schema's id.
const (
	SchemaVersion = "version"
	SchemaID      = "schema id"
)

// SubjectStep is what a step on a subject was reviewed against, and what it writes.
type SubjectStep struct {
	// Registry tells the registry from any other. It is empty for a release, which reads none.
	Registry string `json:"registry,omitempty"`
	// Version and ID are the latest when the plan was made, or 0.
	Version int `json:"version,omitempty"`
	ID      int `json:"id,omitempty"`
	// Text is the schema to register, or the latest of a subject to delete. A reference
	// with version 0 is to what an earlier step of the plan registers.
	Text *kafka.Schema `json:"schema,omitempty"`
}

// SameSchema has the fields of a subject that stay as they are, also if it has steps.
type SameSchema struct {
	Subject string  `json:"subject"`
	Fields  []Field `json:"fields,omitempty"`
}

// Registers reports whether the step adds a version to a subject.
func (s Step) Registers() bool {
	return s.Kind == KindSchema && (s.Action == Create || s.Action == Register)
}

// DeletesSubject reports whether the step deletes a subject.
func (s Step) DeletesSubject() bool {
	return s.Kind == KindSchema && s.Action == Delete
}

// DeletedSubjects names the subjects that the plan deletes.
func (p *Plan) DeletedSubjects() (names []string) {
	for _, step := range p.Steps {
		if step.DeletesSubject() {
			names = append(names, step.Name)
		}
	}
	return names
}

// ToConfirm names the topics and subjects that whoever applies the plan must type.
func (p *Plan) ToConfirm() []string {
	return append(p.Destroys(), p.DeletedSubjects()...)
}

// Level is the one that an Alter gives a subject. It is empty if it removes the subject's own.
func (s Step) Level() kafka.CompatibilityLevel {
	if field, _ := fieldNamed(s.Fields, spec.Compatibility); field.After != nil {
		return kafka.CompatibilityLevel(field.After.Text)
	}
	return ""
}

func (s Step) schemaString() string {
	subject := "subject " + kafka.Visible(s.Name)
	switch {
	case s.Action == Register:
		return "register a new version of " + subject
	case s.Action == Alter && s.Level() == "":
		return "remove the compatibility of " + subject
	case s.Action == Alter:
		return "set the compatibility of " + subject
	}
	return string(s.Action) + " " + subject
}

// schemaNeeds adds the subjects that a new version refers to, whose content it takes in.
func (s Step) schemaNeeds() []string {
	if !s.Registers() {
		return []string{s.Name}
	}
	return spec.Schema{Subject: s.Name, Schema: *s.Schema.Text}.Names()
}

// schemaDifference is empty if the two were planned against the same.
func schemaDifference(was, is *SubjectStep) string {
	switch {
	case was.Registry != is.Registry:
		return "the cluster has another Schema Registry than the one that was reviewed"
	case was.Version != is.Version:
		return fmt.Sprintf("it was reviewed against version %d, and the latest is now version %d", was.Version, is.Version)
	case was.ID != is.ID:
		return "the subject was deleted and created again"
	case was.Text != nil && is.Text != nil && !slices.Equal(was.Text.References, is.Text.References):
		return "its references now come to " + referencesText(is.Text.References) + ", and not to " + referencesText(was.Text.References)
	}
	return ""
}

// SubjectsOf names the subjects that steps are about.
func SubjectsOf(steps []Step) (names []string) {
	for _, step := range steps {
		if step.Kind == KindSchema {
			names = append(names, step.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// VersionClaims are what a spec owns of a subject whose latest version this is.
func VersionClaims(version, id int) map[string]string {
	return map[string]string{SchemaVersion: strconv.Itoa(version), SchemaID: strconv.Itoa(id)}
}

// SchemaValues are a schema as diffs and histories show it. It takes the zero value.
func SchemaValues(schema kafka.Schema) map[string]string {
	values := map[string]string{}
	if schema.Text != "" {
		values[spec.SchemaType], values[spec.SchemaText] = string(schema.Type), readableSchema(schema)
	}
	if len(schema.References) > 0 {
		values[spec.References] = referencesText(schema.References)
	}
	return values
}

func referencesText(references []kafka.SchemaReference) string {
	words := make([]string, len(references))
	for i, reference := range references {
		version := "version " + strconv.Itoa(reference.Version)
		if reference.Version == 0 {
			version = "as the spec leaves it"
		}
		words[i] = reference.Name + " = " + reference.Subject + " " + version
	}
	return strings.Join(words, ", ")
}

// schemaFields compares two schemas, of which one may be the zero value.
func schemaFields(before, after kafka.Schema) (changed, same []Field) {
	was, is := SchemaValues(before), SchemaValues(after)
	for _, name := range []string{spec.SchemaType, spec.References, spec.SchemaText} {
		if field := (Field{Name: name, Before: textValue(was[name]), After: textValue(is[name])}); was[name] != is[name] {
			changed = append(changed, field)
		} else if was[name] != "" {
			same = append(same, field)
		}
	}
	return changed, same
}

// subjectValue is a field of a subject as its registry has it, or nil.
func subjectValue(subjects kafka.SubjectStates, name, field string) *Value {
	live := subjects.ByName[name]
	switch {
	case field == spec.Compatibility && live.Level == "" && subjects.Default != "":
		return &Value{Text: string(subjects.Default), Inherited: true}
	case field == spec.Compatibility:
		return textValue(string(live.Level))
	case live.Version() == 0:
		return nil
	}
	return textValue(VersionClaims(live.Version(), live.ID)[field])
}

// SchemaDiff is one subject. Its row of spec.SchemaText has whole texts, to be compared line by line.
type SchemaDiff = TopicDiff

func (p *Plan) schemaDiffs() (diffs []SchemaDiff) {
	steps, same := map[string][]Step{}, map[string][]Field{}
	for _, schema := range p.Same.Schemas {
		steps[schema.Subject], same[schema.Subject] = nil, schema.Fields
	}
	for _, step := range p.Steps {
		if step.Kind == KindSchema {
			steps[step.Name] = append(steps[step.Name], step)
		}
	}
	order := []string{SchemaVersion, spec.SchemaType, spec.Compatibility, spec.References, spec.SchemaText}
	for name, own := range steps {
		diff := SchemaDiff{Name: name, Verdict: Unchanged, Rows: fieldRows(own, same[name])}
		if len(own) > 0 {
			diff.Verdict = own[0].verdict()
		}
		if i := slices.IndexFunc(own, func(s Step) bool { return s.Action == Register }); i >= 0 {
			diff.Rows = append(diff.Rows, FieldRow{Field{SchemaVersion, textValue(strconv.Itoa(own[i].Schema.Version)), textValue("the next")}, Changed})
		}
		slices.SortFunc(diff.Rows, func(a, b FieldRow) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
		diffs = append(diffs, diff)
	}
	slices.SortFunc(diffs, worstFirst)
	return diffs
}
