package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// Declaration is what one entry of a spec says of one object. Its JSON is stored.
type Declaration struct {
	Clusters spec.Clusters     `json:"clusters,omitzero"`
	Fields   map[string]string `json:"fields,omitempty"`
}

func (d Declaration) same(other Declaration) bool {
	return (d.Clusters == nil) == (other.Clusters == nil) && slices.Equal(d.Clusters, other.Clusters) && maps.Equal(d.Fields, other.Fields)
}

// declared names a topic, a stream, a binding or a quota.
type declared struct {
	kind  plan.Kind
	name  string
	acl   kafka.ACL
	quota kafka.QuotaEntity
}

func (d declared) step() plan.Step {
	switch d.kind {
	case plan.KindACL:
		return plan.Step{Kind: d.kind, Name: d.acl.String(), ACL: &d.acl}
	case plan.KindQuota:
		return plan.Step{Kind: d.kind, Name: d.quota.String(), Quota: &d.quota}
	default:
		return plan.Step{Kind: d.kind, Name: d.name}
	}
}

// Declarations are all that a revision says, by object.
type Declarations map[declared][]Declaration

// Declare takes a spec apart.
func Declare(parsed *spec.Spec) Declarations {
	all := Declarations{}
	add := func(object declared, clusters spec.Clusters, disabled bool, fields map[string]string) {
		if disabled {
			fields = map[string]string{"disabled": "true"}
		}
		all[object] = append(all[object], Declaration{clusters, fields})
	}
	for _, topic := range parsed.Topics {
		fields := TopicFields(topic)
		if topic.Recreate {
			fields["recreate"] = "true"
		}
		add(declared{kind: plan.KindTopic, name: topic.Name}, topic.Clusters, topic.Disabled, fields)
	}
	for _, entry := range parsed.ACLs {
		for binding := range entry.Bindings() {
			add(declared{kind: plan.KindACL, acl: binding.ACL}, binding.Clusters, binding.Disabled, nil)
		}
	}
	for _, quota := range parsed.Quotas {
		add(declared{kind: plan.KindQuota, quota: quota.QuotaEntity}, quota.Clusters, quota.Disabled, QuotaFields(quota.Values))
	}
	for _, stream := range parsed.Streams {
		resolved := stream.Resolve("", "", "")
		resolved.GroupID = stream.GroupID
		add(declared{kind: plan.KindStream, name: stream.Name}, stream.Clusters, stream.Disabled, StreamFields(resolved))
	}
	for _, schema := range parsed.Schemas {
		add(declared{kind: plan.KindSchema, name: schema.Subject}, schema.Clusters, schema.Disabled, SchemaFields(schema))
	}
	return all
}

// SchemaFields are the values that an entry gives a subject, as steps have them.
func SchemaFields(schema spec.Schema) map[string]string {
	fields := plan.SchemaValues(schema.Schema)
	if schema.Compatibility != "" {
		fields[spec.Compatibility] = string(schema.Compatibility)
	}
	return fields
}

// TopicFields are the values that an entry gives, by the names that steps have for them.
func TopicFields(topic spec.Topic) map[string]string {
	fields := make(map[string]string, len(topic.Configs)+2)
	maps.Copy(fields, topic.Configs)
	for name, count := range map[string]int{spec.Partitions: topic.Partitions, spec.ReplicationFactor: topic.ReplicationFactor} {
		if count > 0 {
			fields[name] = strconv.Itoa(count)
		}
	}
	return fields
}

// QuotaFields are limits as steps have them.
func QuotaFields(values kafka.QuotaValues) map[string]string {
	fields := make(map[string]string, len(values))
	for key, value := range values {
		fields[string(key)] = kafka.QuotaText(value)
	}
	return fields
}

// StreamFields are a stream as a diff shows it.
func StreamFields(stream kafka.Stream) map[string]string {
	fields := map[string]string{}
	for _, row := range (&plan.Plan{Same: plan.Same{Streams: []kafka.Stream{stream}}}).Diff().Streams[0].Rows {
		fields[row.Name] = row.After.Text
	}
	return fields
}

// Edit is what a revision changes about one object, on any cluster. Its JSON is stored.
type Edit struct {
	Kind   plan.Kind     `json:"kind"`
	Name   string        `json:"name"`
	Before []Declaration `json:"before,omitempty"`
	After  []Declaration `json:"after,omitempty"`
}

// EditsByKey files what differs between two revisions under the histories that it belongs to.
func EditsByKey(was, is Declarations) map[string][]Edit {
	filed := map[string][]Edit{}
	file := func(object declared) {
		step := object.step()
		for _, key := range KeysOf(step) {
			filed[key] = append(filed[key], Edit{step.Kind, step.Name, was[object], is[object]})
		}
	}
	for object := range is {
		if !slices.EqualFunc(was[object], is[object], Declaration.same) {
			file(object)
		}
	}
	for object := range was {
		if is[object] == nil {
			file(object)
		}
	}
	return filed
}

// SameOn reports whether two revisions ask the same of each of some clusters.
func SameOn(clusters []string, a, b *spec.Spec) bool {
	edits := slices.Concat(slices.Collect(maps.Values(EditsByKey(Declare(a), Declare(b))))...)
	return len(a.Conflicts()) == len(b.Conflicts()) && !slices.ContainsFunc(clusters, func(cluster string) bool {
		return a.AppliesTo(cluster) != b.AppliesTo(cluster) || len(Edited(edits, []string{cluster})) > 0
	})
}

// on is the declaration that holds under the first of a cluster's names that has one.
func on(declarations []Declaration, names []string) (fields map[string]string, found bool) {
	for _, name := range names {
		if i := slices.IndexFunc(declarations, func(d Declaration) bool { return d.Clusters.Has(name) }); i >= 0 {
			return declarations[i].Fields, true
		}
	}
	return nil, false
}

// Edited says what edits come to on the cluster with these names. The topic or stream itself comes before bindings and quotas.
func Edited(edits []Edit, names []string) []Difference {
	var all []Difference
	for _, edit := range edits {
		was, had := on(edit.Before, names)
		is, has := on(edit.After, names)
		d := Difference{Kind: edit.Kind, Name: edit.Name, Verdict: plan.Changed, Fields: Compare(was, is)}
		switch {
		case has && !had:
			d.Verdict = plan.Added
		case had && !has:
			d.Verdict = plan.Removed
		case len(d.Fields) == 0:
			continue
		}
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b Difference) int { return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name)) })
	return all
}
