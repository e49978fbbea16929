package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// StepsByObject groups the steps of a plan.
func StepsByObject(steps []Step) map[Object][]Step {
	grouped := map[Object][]Step{}
	for _, step := range steps {
		object := step.Transfer().Object
		grouped[object] = append(grouped[object], step)
	}
	return grouped
}

// ClearedBy reports whether steps on the object, planned with the drift in view, leave none of it.
// Those of another spec can only by writing.
func (d Drift) ClearedBy(specName string, steps []Step) bool {
	return d.PutBackBy(steps) || specName == d.Spec && d.settledBy(steps)
}

// PutBackBy reports whether steps on the object write all of it back to what was applied.
func (d Drift) PutBackBy(steps []Step) bool {
	if d.How == DriftBack {
		return len(steps) == 1 && steps[0].Kind == d.Kind && steps[0].Action == Delete
	}
	d = d.withoutVersion(steps)
	created := slices.ContainsFunc(steps, func(s Step) bool { return s.Action == Create })
	return (created || d.How == DriftChanged) && !slices.ContainsFunc(d.Fields, func(field Field) bool {
		return !slices.ContainsFunc(steps, func(s Step) bool {
			written, _ := fieldNamed(s.Fields, field.Name)
			return isSetTo(field.Name, written.After, field.Before.Text) && (created || sameOverride(field.Name, written.Before, field.After))
		})
	})
}

// Overshoots reports whether steps on the object write more than it takes to put it back.
func (d Drift) Overshoots(steps []Step) bool {
	if d.How != DriftChanged {
		return false
	}
	stands := func(name string) bool { _, drifted := d.field(name); return !drifted && !kafka.IsThrottle(name) }
	if !d.recreatedBy(steps) {
		return slices.ContainsFunc(steps, func(s Step) bool {
			if s.Registers() {
				return stands(SchemaVersion) && stands(SchemaID)
			}
			return slices.ContainsFunc(s.Fields, func(f Field) bool { return stands(f.Name) })
		})
	}
	deleted, created := steps[0].Fields, steps[len(steps)-1].Fields
	return slices.ContainsFunc(slices.Concat(deleted, created), func(f Field) bool {
		was, _ := fieldNamed(deleted, f.Name)
		is, _ := fieldNamed(created, f.Name)
		return stands(f.Name) && !sameOverride(f.Name, was.Before, is.After)
	})
}

func (d Drift) recreatedBy(steps []Step) bool {
	return d.How == DriftChanged && slices.ContainsFunc(steps, Step.Destructive)
}

// settledBy is for the spec's own steps, after which it owns what they wrote or found.
func (d Drift) settledBy(steps []Step) bool {
	if d.How == DriftBack {
		return slices.ContainsFunc(steps, func(s Step) bool { return s.Action != Create && !s.Transfer().DropAll })
	}
	if slices.ContainsFunc(steps, func(s Step) bool { return s.Action == Release && s.Transfer().DropAll || s.Action == Create }) {
		return true
	}
	return d.How == DriftChanged && !slices.ContainsFunc(d.withoutVersion(steps).Fields, func(field Field) bool {
		return !slices.ContainsFunc(steps, func(s Step) bool {
			if written, writes := fieldNamed(s.Fields, field.Name); writes {
				return sameOverride(field.Name, written.Before, field.After)
			}
			value, owns := s.Owns[field.Name]
			return owns && isSetTo(field.Name, field.After, value) || slices.Contains(s.Releases, field.Name) || s.Transfer().DropAll
		})
	})
}

// OnlyAdopts reports whether a step does nothing but take the drift into the spec.
func (d Drift) OnlyAdopts(step Step) bool {
	if step.Writes() || d.How != DriftChanged {
		return !step.Writes()
	}
	return !slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(step.Owns)), step.Releases), func(name string) bool {
		_, drifted := d.field(name)
		// A version and its id are claimed together.
		return !drifted && (d.Latest == nil || name == spec.Compatibility)
	})
}

// OnlyThrottles reports whether a step just sets throttles, which a spec can name although they never count as drift.
func (s Step) OnlyThrottles() bool {
	return s.Action == Alter && s.Kind == KindTopic && !slices.ContainsFunc(s.Fields, func(f Field) bool { return !kafka.IsThrottle(f.Name) })
}

// InFull is the step in words, with the values that it alters.
func (s Step) InFull() string {
	if s.Action == Create || s.Action == Delete || s.Action == Register || len(s.Fields) == 0 {
		return s.String()
	}
	return s.String() + ": " + fieldChanges(s.Fields)
}

func fieldChanges(fields []Field) string {
	var words []string
	for _, field := range fields {
		words = append(words, field.Name+" from "+field.Before.String()+" to "+field.After.String())
	}
	return usertext.JoinSome(words, 5)
}

// Caveat says what putting the object back can't restore, or costs. It is empty if there is nothing to say.
func (d Drift) Caveat() string {
	switch {
	case d.Kind == KindSchema:
		return d.schemaCaveat()
	case d.Kind != KindTopic:
	case d.How == DriftGone:
		return fmt.Sprintf("if it is put back, topic %s returns empty: its records, and the offsets of its groups, are gone", d.Name)
	case d.How == DriftBack:
		return fmt.Sprintf("putting back deletes topic %s, with all its records", d.Name)
	case d.HasGrown():
		return fmt.Sprintf("Kafka can't take partitions away, so topic %s can only be adopted, or be recreated without its records", d.Name)
	}
	return ""
}

// CaveatOf is Caveat once the steps that put the object back are known.
func (d Drift) CaveatOf(steps []Step) string {
	if d.recreatedBy(steps) {
		return fmt.Sprintf("putting back deletes topic %s, with all its records, and creates it again, since its entry has recreate: true", d.Name)
	}
	return d.Caveat()
}

// HasGrown reports whether a topic has more partitions than were applied.
func (d Drift) HasGrown() bool {
	field, drifted := d.field(spec.Partitions)
	if !drifted || d.How != DriftChanged {
		return false
	}
	applied, _ := strconv.Atoi(field.Before.Text)
	live, _ := strconv.Atoi(field.After.Text)
	return live > applied
}

// declaration is what a spec says of one object.
type declaration struct {
	disabled bool
	fields   map[string]string
}

func declarations(desired spec.Desired) map[Object]declaration {
	all := map[Object]declaration{}
	for _, topic := range desired.Topics {
		all[Object{KindTopic, topic.Name}] = declaration{topic.Disabled, namedFields(topic)}
	}
	for _, binding := range desired.ACLs {
		all[Object{KindACL, binding.Key()}] = declaration{disabled: binding.Disabled}
	}
	for _, quota := range desired.Quotas {
		fields := map[string]string{}
		for key, value := range quota.Values {
			fields[string(key)] = kafka.QuotaText(value)
		}
		all[Object{KindQuota, quota.Key()}] = declaration{quota.Disabled, fields}
	}
	for _, schema := range desired.Schemas {
		fields := map[string]string{}
		if schema.Compatibility != "" {
			fields[spec.Compatibility] = string(schema.Compatibility)
		}
		all[Object{KindSchema, schema.Subject}] = declaration{schema.Disabled, fields}
	}
	return all
}

// Adoption is the edits that make a spec's latest revision say what the cluster has. It never disables anything.
// Replaced says which edits of that revision, not applied here yet, they overwrite.
func Adoption(items []Drift, latest spec.Desired) (edits spec.Edits, replaced []string, err error) {
	declared := declarations(latest)
	for _, item := range items {
		says, named := declared[item.Object()]
		replaced = append(replaced, item.replaces(says, named)...)
		to := spec.Declared
		if item.How == DriftGone {
			to = spec.LeftOut
		}
		set, unset := item.liveFields(says)
		if factor, given := set[spec.ReplicationFactor]; given {
			if _, err := strconv.Atoi(factor); err != nil {
				return edits, nil, fmt.Errorf("the partitions of topic %s have %s replicas, and a spec has one replication factor for all; even them out first", item.Name, factor)
			}
		}
		switch {
		case item.How == DriftGone && says.disabled, item.How == DriftChanged && (says.disabled || !named):
			// The revision has let go of the object, which clears the item as it is.
		case item.Kind == KindTopic:
			edits.Topics = append(edits.Topics, spec.TopicEdit{Name: item.Name, To: to, Set: set, Unset: unset})
		case item.Kind == KindSchema:
			edits.Schemas = append(edits.Schemas, item.schemaEdit(to))
		case item.Kind == KindQuota:
			edits.Quotas = append(edits.Quotas, spec.QuotaEdit{Entity: *item.Quota, To: to, Set: set, Unset: unset})
		default:
			edits.ACLs = append(edits.ACLs, spec.ACLEdit{ACL: *item.ACL, To: to})
		}
	}
	return edits, replaced, nil
}

func (d Drift) liveFields(says declaration) (set map[string]string, unset []string) {
	if d.How == DriftGone {
		return nil, nil
	}
	set = map[string]string{}
	for _, field := range d.Fields {
		if field.After == nil || field.After.Inherited {
			unset = append(unset, field.Name)
		} else {
			set[field.Name] = field.After.Text
		}
	}
	if d.How == DriftBack {
		// A disabled entry can still name values, or get them from its document's defaults.
		unset = slices.DeleteFunc(sortedFields(says.fields), func(name string) bool { _, isSet := set[name]; return isSet })
	}
	return set, unset
}

func (d Drift) replaces(says declaration, named bool) (replaced []string) {
	if !named || says.disabled {
		return nil
	}
	for _, name := range sortedFields(says.fields) {
		field, drifted := d.field(name)
		value := says.fields[name]
		if (drifted || d.How != DriftChanged) && !kafka.IsThrottle(name) && !isSetTo(name, field.Before, value) && !isSetTo(name, field.After, value) {
			replaced = append(replaced, fmt.Sprintf("overwrite %s %s of %s, which was saved and not applied here", name, kafka.Visible(value), d.Target))
		}
	}
	return replaced
}
