package policy

import (
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// Defaults are what a topic gets where it has no value of its own, as far as that is known.
type Defaults struct {
	// Values are by field, as a plan names them.
	Values map[string]string
	// Absent are the configs that the cluster doesn't have.
	Absent map[string]bool
}

// Learn fills in, from the topics of a read, the configs that the broker didn't tell. It gives those that are still unknown.
func (d *Defaults) Learn(state *kafka.State, fields []string) (unknown []string) {
	d.Values, d.Absent = orEmpty(d.Values), orEmpty(d.Absent)
	unknown = slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		_, known := d.Values[field]
		return known || d.Absent[field] || isShape(field)
	})
	if len(unknown) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(state.Topics)) {
		topic := state.Topics[name]
		unknown = slices.DeleteFunc(unknown, func(field string) bool {
			if _, set := topic.Overrides[field]; set || topic.Overrides == nil {
				return false
			}
			if text, inherited := topic.Inherited[field]; inherited {
				d.Values[field] = text
			} else {
				d.Absent[field] = true
			}
			return true
		})
	}
	return unknown
}

func orEmpty[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}

// value is a field's value in effect.
type value struct {
	text string
	// known is false for a default that can't be read, and set is true for a value on the topic itself.
	known, set bool
}

// topicEdit is all that a plan does to one topic.
type topicEdit struct {
	name     string
	live     kafka.Topic
	defaults Defaults
	// A recreate both deletes and creates.
	deletes, creates bool
	fields           map[string]plan.Field
	// named are the fields of a new topic that its spec gives.
	named map[string]string
}

// editsOf joins the steps of each topic, since one value can depend on another. It leaves out topics that are only released.
func editsOf(steps []plan.Step, topics map[string]kafka.Topic, defaults Defaults) []*topicEdit {
	var edits []*topicEdit
	byName := map[string]*topicEdit{}
	for _, step := range steps {
		if step.Kind != plan.KindTopic || step.Action == plan.Release {
			continue
		}
		edit := byName[step.Name]
		if edit == nil {
			edit = &topicEdit{name: step.Name, live: topics[step.Name], defaults: defaults, fields: map[string]plan.Field{}}
			byName[step.Name], edits = edit, append(edits, edit)
		}
		if step.Action == plan.Delete {
			edit.deletes = true
			continue
		}
		if step.Action == plan.Create {
			edit.creates, edit.named = true, step.Owns
		}
		for _, field := range step.Fields {
			edit.fields[field.Name] = field
		}
	}
	return edits
}

func (e *topicEdit) before(field string) value {
	text, set := e.live.Overrides[field]
	inherited, inherits := e.live.Inherited[field]
	switch was := e.fields[field].Before; {
	case e.creates:
		return value{}
	case field == spec.Partitions:
		return value{strconv.Itoa(e.live.Partitions), true, true}
	case field == spec.ReplicationFactor:
		return value{strconv.Itoa(e.live.ReplicationFactor), true, true}
	case was != nil:
		return value{was.Text, true, !was.Inherited}
	case set:
		return value{text, true, true}
	}
	return value{inherited, inherits, false}
}

func (e *topicEdit) after(field string) value {
	written, writes := e.fields[field]
	switch {
	case written.After != nil:
		return value{written.After.Text, true, true}
	case !writes && !e.creates:
		return e.before(field)
	}
	text, known := e.defaults.Values[field]
	return value{text, known, false}
}

// followed has the configs that, at -2, take another's value.
var followed = map[string]string{localRetentionMs: kafka.RetentionMs, localRetentionBytes: kafka.RetentionBytes}

func inEffect(field string, of func(string) value) value {
	own := of(field)
	if other, follows := followed[field]; follows && own.text == "-2" {
		theirs := of(other)
		own.text, own.known = theirs.text, theirs.known
	}
	return own
}

// inherits reports whether the edit leaves a field to a default that the topic doesn't show yet.
func (e *topicEdit) inherits(field string) bool {
	written, writes := e.fields[field]
	return written.After == nil && (writes || e.creates)
}

// Needs lists the fields whose defaults the rules need for judging some steps.
func (s Set) Needs(steps []plan.Step) []string {
	needed := map[string]bool{}
	for _, edit := range editsOf(steps, nil, Defaults{}) {
		for i := range s {
			for _, field := range s[i].fields(edit) {
				if edit.inherits(field) && s[i].covers(edit.name) {
					needed[field] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(needed))
}

// fields are those whose values the rule looks at.
func (r *Rule) fields(edit *topicEdit) (fields []string) {
	for _, bound := range r.Bounds {
		if other, follows := followed[bound.Field]; follows && bound.limitsValue() {
			fields = append(fields, other)
		}
		if bound.limitsValue() {
			fields = append(fields, bound.Field)
		}
	}
	if (r.Protected || r.Approvals > 0) && !edit.creates {
		fields = append(fields, keepingConfigs...)
	}
	return fields
}
