package timeline

import (
	"maps"
	"slices"

	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// Step is a step of a plan with its place there. Its JSON is stored.
type Step struct {
	Index int `json:"index"`
	plan.Step
	// Outcome is filled in from the journal.
	Outcome string `json:"-"`
}

// StepsByKey files each step under the histories that it belongs to. All of a cut-over is its stream's.
func StepsByKey(request plan.Request, steps []plan.Step) map[string][]Step {
	filed := map[string][]Step{}
	for i, step := range steps {
		keys := KeysOf(step)
		if request.Kind == plan.KindStream {
			keys = []string{Object{plan.KindStream, request.Name}.Key()}
		}
		for _, key := range keys {
			filed[key] = append(filed[key], Step{Index: i, Step: step})
		}
	}
	return filed
}

const done = "done"

// Differences says what steps do. The steps on a topic or a subject read as one, unless they ended differently.
func Differences(steps []Step) []Difference {
	var all []Difference
	replaced := map[string]int{}
	for _, step := range steps {
		d := Difference{Kind: step.Kind, Name: step.Name, Verdict: verdictOf(step.Action), Fields: fieldsOf(step.Step), Says: step.Says, Outcome: step.Outcome}
		if i, found := replaced[step.Name]; found && step.Recreate && all[i].Outcome == step.Outcome {
			all[i].Verdict, all[i].Fields = plan.Recreated, Compare(side(all[i].Fields, before), side(d.Fields, after))
			continue
		}
		if last := len(all) - 1; last >= 0 && d.continues(all[last]) {
			all[last].Fields = slices.Concat(all[last].Fields, d.Fields)
			continue
		}
		if step.Recreate {
			replaced[step.Name] = len(all)
		}
		all = append(all, d)
	}
	return all
}

// continues reports whether a difference only adds fields to the one before it. A new subject gets its level in a second step.
func (d Difference) continues(last Difference) bool {
	return d.Verdict == plan.Changed && last.Kind == d.Kind && last.Name == d.Name && last.Outcome == d.Outcome &&
		(d.Kind == plan.KindSchema || d.Kind == plan.KindTopic && last.Verdict == d.Verdict)
}

func verdictOf(action plan.Action) plan.Verdict {
	switch action {
	case plan.Create:
		return plan.Added
	case plan.Delete, plan.Expire:
		return plan.Removed
	case plan.Adopt:
		return plan.Adopted
	case plan.Release:
		return plan.Released
	default:
		return plan.Changed
	}
}

// fieldsOf has the values that an adoption takes over, which it doesn't change.
func fieldsOf(step plan.Step) []plan.Field {
	if step.Action == plan.Adopt {
		return Compare(nil, step.Owns)
	}
	return step.Fields
}

func before(f plan.Field) *plan.Value { return f.Before }
func after(f plan.Field) *plan.Value  { return f.After }

func side(fields []plan.Field, of func(plan.Field) *plan.Value) map[string]string {
	values := map[string]string{}
	for _, field := range fields {
		if value := of(field); value != nil {
			values[field.Name] = value.Text
		}
	}
	return values
}

// Compare lists the fields that differ, a topic's shape first.
func Compare(was, is map[string]string) []plan.Field {
	names := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	slices.Sort(names)
	var shape, others []plan.Field
	for _, name := range slices.Compact(names) {
		switch field := (plan.Field{Name: name, Before: valueIn(was, name), After: valueIn(is, name)}); {
		case field.Before != nil && field.After != nil && plan.SameValue(name, field.Before.Text, field.After.Text):
		case field.IsConfig():
			others = append(others, field)
		default:
			shape = append(shape, field)
		}
	}
	return append(shape, others...)
}

func valueIn(values map[string]string, name string) *plan.Value {
	if text, set := values[name]; set {
		return &plan.Value{Text: text}
	}
	return nil
}

// Ends reports whether the steps deleted a topic.
func Ends(steps []Step) bool {
	return slices.ContainsFunc(steps, func(s Step) bool { return s.Destructive() && s.Outcome == done })
}

// Summary names what differences come to, as in "topic changed, 2 bindings added".
func Summary(differences []Difference) string {
	type sort struct {
		kind    plan.Kind
		verdict plan.Verdict
	}
	var order []sort
	names := map[sort]map[string]bool{}
	for _, d := range differences {
		key := sort{d.Kind, d.Verdict}
		if names[key] == nil {
			order, names[key] = append(order, key), map[string]bool{}
		}
		names[key][d.Name] = true
	}
	words := make([]string, len(order))
	for i, key := range order {
		noun, verb := string(key.kind), string(key.verdict)
		switch key.kind {
		case plan.KindACL:
			noun = usertext.Count(len(names[key]), "binding")
		case plan.KindQuota:
			noun = usertext.Count(len(names[key]), "quota")
		case plan.KindTopic, plan.KindStream, plan.KindSchema:
			if key.kind == plan.KindSchema {
				noun = "subject"
			}
			if other, has := map[plan.Verdict]string{plan.Added: "created", plan.Removed: "deleted"}[key.verdict]; has {
				verb = other
			}
		default:
		}
		words[i] = noun + " " + verb
	}
	return usertext.Join(words)
}
