package revert

import (
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/timeline"
)

// entry is what a revision says of an object on the cluster. The zero value leaves it out.
type entry struct {
	declared, disabled, recreate bool
	fields                       values
	stream                       spec.Stream
	schema                       kafka.Schema
}

func entriesOf(desired spec.Desired) map[plan.Object]entry {
	entries := map[plan.Object]entry{}
	add := func(kind plan.Kind, key string, disabled bool, e entry) {
		e.declared, e.disabled = !disabled, disabled
		entries[plan.Object{Kind: kind, Key: key}] = e
	}
	for _, topic := range desired.Topics {
		add(plan.KindTopic, topic.Name, topic.Disabled, entry{recreate: topic.Recreate, fields: timeline.TopicFields(topic)})
	}
	for _, binding := range desired.ACLs {
		add(plan.KindACL, binding.Key(), binding.Disabled, entry{})
	}
	for _, quota := range desired.Quotas {
		add(plan.KindQuota, quota.Key(), quota.Disabled, entry{fields: timeline.QuotaFields(quota.Values)})
	}
	for _, stream := range desired.Streams {
		add(plan.KindStream, stream.Name, stream.Disabled, entry{stream: stream})
	}
	for _, schema := range desired.Schemas {
		add(plan.KindSchema, schema.Subject, schema.Disabled, entry{fields: timeline.SchemaFields(schema), schema: schema.Schema})
	}
	return entries
}

func (e entry) presence() spec.Presence {
	switch {
	case e.declared:
		return spec.Declared
	case e.disabled:
		return spec.Disabled
	}
	return spec.LeftOut
}

func (e entry) same(other entry) bool {
	return e.presence() == other.presence() &&
		(!e.declared || e.fields.same(other.fields) && e.stream.Resolve("", "", "").Equal(other.stream.Resolve("", "", "")))
}

// names gives the value that the entry asks for. What stands under a disabled one asks for nothing.
func (e entry) names(field string) *string {
	if !e.declared {
		return nil
	}
	return e.fields.get(field)
}

// values are the fields that are set on a topic or a quota.
type values map[string]string

func (v values) get(name string) *string {
	if text, set := v[name]; set {
		return &text
	}
	return nil
}

func (v values) names() []string {
	return slices.Sorted(maps.Keys(v))
}

// without lists the names that another lacks.
func (v values) without(other values) []string {
	return slices.DeleteFunc(v.names(), func(name string) bool { return other.get(name) != nil })
}

func (v values) same(other values) bool {
	return len(v) == len(other) && !slices.ContainsFunc(v.names(), func(name string) bool { return !same(name, v.get(name), other.get(name)) })
}

// same takes nil for a field that isn't set.
func same(field string, a, b *string) bool {
	return a == nil && b == nil || a != nil && b != nil && plan.SameValue(field, *a, *b)
}

// setValue is nil for what is only inherited.
func setValue(value *plan.Value) *string {
	if value == nil || value.Inherited {
		return nil
	}
	return &value.Text
}

func inWords(value *string) string {
	if value == nil {
		return "not set"
	}
	return kafka.Visible(*value)
}

// sides are what steps found set, and what they left.
func sides(steps []plan.Step) (was, left values) {
	was, left = values{}, values{}
	for _, step := range steps {
		for _, field := range step.Fields {
			if value := setValue(field.Before); value != nil {
				was[field.Name] = *value
			}
			if value := setValue(field.After); value != nil {
				left[field.Name] = *value
			}
		}
	}
	return was, left
}

// changed lists the fields that differ.
func changed(was, left values) []string {
	names := slices.Concat(was.names(), left.without(was))
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return same(name, was.get(name), left.get(name)) })
}
