package api

import (
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// Diff is a plan as the two columns of a review: the cluster now, and after the change.
type Diff struct {
	Counts  plan.Counts  `json:"counts" doc:"How many objects and ACL bindings have each verdict in the whole plan"`
	Objects []ObjectDiff `json:"objects" doc:"All but ACLs, by kind and then the most harmful first"`
	Access  []AccessDiff `json:"access" doc:"The ACLs, by principal"`
}

// ObjectDiff is one topic, stream, quota, subject, group or credential.
type ObjectDiff struct {
	Kind    plan.Kind    `json:"kind" enum:"stream,scram-user,delegation-token,topic,group,quota,schema"`
	Name    string       `json:"name"`
	Verdict plan.Verdict `json:"verdict"`
	Rows    []FieldDiff  `json:"rows" doc:"Its fields, the unchanged ones too"`
}

// FieldDiff is one row of an object.
type FieldDiff struct {
	Name    string       `json:"name"`
	Verdict plan.Verdict `json:"verdict"`
	Before  *plan.Value  `json:"before,omitempty" doc:"The left column. Missing if the field has no value now"`
	After   *plan.Value  `json:"after,omitempty" doc:"The right column. Missing if it will have none of its own"`
	Diff    string       `json:"diff,omitempty" doc:"Only for a schema's text that changes: its lines, as a unified diff"`
}

// AccessDiff is the ACLs of one principal.
type AccessDiff struct {
	Principal string     `json:"principal"`
	Rows      []RuleDiff `json:"rows"`
}

// RuleDiff is the bindings of a principal that differ only in their operation.
type RuleDiff struct {
	kafka.Resource
	Permission kafka.Permission `json:"permission"`
	Host       string           `json:"host"`
	Operations []OperationDiff  `json:"operations"`
}

// OperationDiff is one binding.
type OperationDiff struct {
	Operation kafka.Operation `json:"operation"`
	Verdict   plan.Verdict    `json:"verdict"`
	Before    bool            `json:"before" doc:"Whether the cluster has it now"`
	After     bool            `json:"after" doc:"Whether the cluster will have it"`
}

// diffOf has the objects in the order of the change's page. Those with no step are left out unless unchanged is set.
func diffOf(p *plan.Plan, unchanged bool) Diff {
	whole := p.Diff()
	diff := Diff{Counts: whole.Counts(), Objects: []ObjectDiff{}, Access: []AccessDiff{}}
	add := func(kind plan.Kind, objects []plan.TopicDiff) {
		for _, object := range objects {
			if unchanged || object.Verdict != plan.Unchanged {
				diff.Objects = append(diff.Objects, objectDiffOf(kind, object))
			}
		}
	}
	add(plan.KindStream, whole.Streams)
	add(plan.KindScramUser, whole.Users)
	add(plan.KindToken, whole.Tokens)
	add(plan.KindTopic, whole.Topics)
	add(plan.KindGroup, whole.Groups)
	add(plan.KindQuota, whole.Quotas)
	add(plan.KindSchema, whole.Schemas)
	for _, principal := range whole.Principals {
		if unchanged || !principal.Same() {
			diff.Access = append(diff.Access, AccessDiff{Principal: principal.Principal, Rows: each(principal.Rows, ruleDiffOf)})
		}
	}
	return diff
}

func objectDiffOf(kind plan.Kind, object plan.TopicDiff) ObjectDiff {
	return ObjectDiff{Kind: kind, Name: object.Name, Verdict: object.Verdict, Rows: each(object.Rows, func(row plan.FieldRow) FieldDiff {
		field := FieldDiff{Name: row.Name, Verdict: row.Verdict, Before: row.Before, After: row.After}
		if kind == plan.KindSchema && row.Name == spec.SchemaText {
			field.Diff = schemaDiff(row.Field)
		}
		return field
	})}
}

func ruleDiffOf(row plan.AccessRow) RuleDiff {
	operations := each(row.Operations, func(o plan.OperationDiff) OperationDiff { return OperationDiff(o) })
	return RuleDiff{Resource: row.Resource, Permission: row.Permission, Host: row.Host, Operations: operations}
}
