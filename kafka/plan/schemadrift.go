package plan

import (
	"fmt"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// Subjects is what must be read of the cluster's registry to compare it.
func (a Applied) Subjects() (names []string) {
	for _, claims := range [][]Claim{a.Claims, a.Disabled} {
		for _, claim := range claims {
			if claim.Kind == KindSchema {
				names = append(names, claim.Key)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// addSubjects takes sorted names.
func (u *Unread) addSubjects(subjects kafka.SubjectStates, names []string) {
	for _, name := range names {
		if problem := subjects.Unread(name); problem != "" {
			u.Subjects, u.Registry = append(u.Subjects, name), problem
		}
	}
}

// HasNewVersion reports whether a subject has a later version than was applied, which no spec can take away.
func (d Drift) HasNewVersion() bool {
	field, drifted := d.field(SchemaVersion)
	if d.Kind != KindSchema || d.How != DriftChanged || !drifted {
		return false
	}
	applied, live := field.Before.Text, field.After.Text
	return len(live) > len(applied) || len(live) == len(applied) && live > applied
}

// withoutVersion leaves out a subject's version if one of the steps registers its schema, whatever number that gets.
func (d Drift) withoutVersion(steps []Step) Drift {
	if slices.ContainsFunc(steps, Step.Registers) {
		d.Fields = slices.DeleteFunc(slices.Clone(d.Fields), func(f Field) bool {
			// A registry can keep the level of a subject that is gone.
			return f.Name != spec.Compatibility || d.How == DriftGone
		})
	}
	return d
}

func (d Drift) schemaCaveat() string {
	switch {
	case d.How == DriftGone:
		return fmt.Sprintf("if it is put back, %s returns with the spec's schema alone, perhaps under another version and id", d.Target)
	case d.How == DriftBack:
		return fmt.Sprintf("putting back deletes %s, and records with its ids may become unreadable", d.Target)
	case d.HasNewVersion():
		return fmt.Sprintf("the console deletes no single version, so the new version of %s can only be adopted, or be followed by another", d.Target)
	}
	return ""
}

func (d Drift) schemaEdit(to spec.Presence) spec.SchemaEdit {
	edit := spec.SchemaEdit{Subject: d.Name, To: to}
	if d.Latest != nil {
		edit.Schema = &kafka.Schema{Type: d.Latest.Type, Text: LayOut(*d.Latest), References: d.Latest.References}
	}
	if field, drifted := d.field(spec.Compatibility); drifted || d.How == DriftBack {
		edit.Compatibility = new(kafka.CompatibilityLevel)
		if field.After != nil && !field.After.Inherited {
			*edit.Compatibility = kafka.CompatibilityLevel(field.After.Text)
		}
	}
	return edit
}

// PairSubjects compares the latest schemas and the levels. Numbers of versions and ids differ between registries, and don't count.
func PairSubjects(sides [2]Side, names []string) (pairs []Pair) {
	for _, name := range names {
		pair := Pair{Kind: KindSchema, Name: name}
		for i, side := range sides {
			subjects := side.State.Subjects
			pair.Presence[i] = presenceOf(side.Covers(name), subjects.Unread(name) == "", subjects.ByName[name].Version() > 0)
		}
		pair = pair.judged([]string{spec.SchemaType, spec.Compatibility, spec.References, spec.SchemaText}, func(side int, field string) *Value {
			subjects := sides[side].State.Subjects
			if field == spec.Compatibility {
				return subjectValue(subjects, name, field)
			}
			latest := subjects.ByName[name].Latest
			if field == spec.References {
				return &Value{Text: referredSubjects(latest)}
			}
			return textValue(SchemaValues(latest)[field])
		})
		pair.Fields = slices.DeleteFunc(pair.Fields, func(f FieldPair) bool {
			return !slices.ContainsFunc(f.Values[:], func(v *Value) bool { return v != nil && v.Text != "" })
		})
		if pair.Likeness == Differs && len(pair.Fields) == 0 {
			pair.Likeness = Alike
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

func referredSubjects(schema kafka.Schema) (text string) {
	for i, reference := range schema.References {
		if i > 0 {
			text += ", "
		}
		text += reference.Name + " = " + reference.Subject
	}
	return text
}
