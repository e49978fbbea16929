package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kastellan/kafka"
)

// Verdict is what happens to an object as a whole.
type Verdict string

// The verdicts.
const (
	Removed   Verdict = "removed"
	Recreated Verdict = "recreated"
	Changed   Verdict = "changed"
	Added     Verdict = "added"
	Adopted   Verdict = "adopted"
	Released  Verdict = "released"
	Unchanged Verdict = "unchanged"
)

// Verdicts lists the verdicts, the most harmful first.
func Verdicts() []Verdict {
	return []Verdict{Removed, Recreated, Changed, Added, Adopted, Released, Unchanged}
}

// Counts has the number of topics, streams, quotas and bindings with each verdict.
type Counts map[Verdict]int

// Diff is a plan arranged for reading: a block for each topic, stream, quota and principal.
type Diff struct {
	Topics     []TopicDiff
	Streams    []StreamDiff
	Groups     []GroupDiff
	Principals []PrincipalDiff
	Quotas     []QuotaDiff
	Schemas    []SchemaDiff

	Users, Tokens []CredentialDiff
}

// TopicDiff is one topic, before and after.
type TopicDiff struct {
	Name    string
	Verdict Verdict
	Rows    []FieldRow
}

// StreamDiff is one stream, which reads as a topic does.
type StreamDiff = TopicDiff

// GroupDiff is one consumer group.
type GroupDiff = TopicDiff

// FieldRow is one field of a topic or a stream.
type FieldRow struct {
	Field
	Verdict Verdict
}

// PrincipalDiff is the access of one principal.
type PrincipalDiff struct {
	Principal string
	Rows      []AccessRow
}

// AccessRow is the bindings of a principal that differ only in their operation.
type AccessRow struct {
	Resource   kafka.Resource
	Permission kafka.Permission
	Host       string
	Operations []OperationDiff
}

// OperationDiff is one binding.
type OperationDiff struct {
	Operation kafka.Operation
	Verdict   Verdict
	// Before and After say whether the cluster has it now, and will have it.
	Before, After bool
}

// Same reports whether no binding of the row has a step.
func (r AccessRow) Same() bool {
	return !slices.ContainsFunc(r.Operations, func(o OperationDiff) bool { return o.Verdict != Unchanged })
}

// Same reports whether no binding of the principal has a step.
func (d PrincipalDiff) Same() bool {
	return !slices.ContainsFunc(d.Rows, func(r AccessRow) bool { return !r.Same() })
}

// Diff arranges the plan for reading.
func (p *Plan) Diff() Diff {
	diff := Diff{Topics: p.topicDiffs(), Streams: p.streamDiffs(), Groups: p.groupDiffs(), Principals: p.principalDiffs(), Quotas: p.quotaDiffs()}
	diff.Users, diff.Tokens = p.credentialDiffs(KindScramUser), p.credentialDiffs(KindToken)
	diff.Schemas = p.schemaDiffs()
	return diff
}

// Counts counts topics, streams, quotas and bindings.
func (d Diff) Counts() Counts {
	counts := Counts{}
	for _, objects := range [][]TopicDiff{d.Topics, d.Quotas, d.Schemas, d.Streams, d.Users, d.Tokens, d.Groups} {
		for _, object := range objects {
			counts[object.Verdict]++
		}
	}
	for _, principal := range d.Principals {
		for _, row := range principal.Rows {
			for _, operation := range row.Operations {
				counts[operation.Verdict]++
			}
		}
	}
	return counts
}

func (s Step) verdict() Verdict {
	switch {
	case s.Recreate:
		return Recreated
	case s.Action == Create:
		return Added
	case s.Action == Delete:
		return Removed
	case s.Action == Adopt:
		return Adopted
	case s.Action == Release:
		return Released
	}
	return Changed
}

func (p *Plan) topicDiffs() []TopicDiff {
	steps := map[string][]Step{}
	for name := range p.Same.Topics {
		steps[name] = nil
	}
	for _, step := range p.Steps {
		if step.Kind == KindTopic {
			steps[step.Name] = append(steps[step.Name], step)
		}
	}
	diffs := make([]TopicDiff, 0, len(steps))
	for name, own := range steps {
		diff := TopicDiff{Name: name, Verdict: Unchanged, Rows: fieldRows(own, p.Same.Topics[name])}
		if len(own) > 0 {
			diff.Verdict = own[0].verdict()
		}
		diffs = append(diffs, diff)
	}
	slices.SortFunc(diffs, worstFirst)
	return diffs
}

func worstFirst(a, b TopicDiff) int {
	order := Verdicts()
	return cmp.Or(cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict)), cmp.Compare(a.Name, b.Name))
}

// fieldRows joins the steps of a topic, so that a replacement reads as one before and after.
func fieldRows(steps []Step, same []Field) []FieldRow {
	rows := make(map[string]FieldRow, len(same))
	for _, step := range steps {
		for _, field := range step.Fields {
			field.Before = cmp.Or(field.Before, rows[field.Name].Before)
			rows[field.Name] = FieldRow{field, fieldVerdict(field)}
		}
	}
	for _, field := range same {
		row := FieldRow{field, Unchanged}
		for _, step := range steps {
			if _, owns := step.Owns[field.Name]; owns {
				row.Verdict = Adopted
			} else if slices.Contains(step.Releases, field.Name) {
				row.Verdict = Released
			}
		}
		rows[field.Name] = row
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b FieldRow) int { return fieldOrder(a.Name, b.Name) })
}

func fieldVerdict(field Field) Verdict {
	switch {
	case field.Before == nil:
		return Added
	case field.After == nil:
		return Removed
	case !field.Before.Inherited && SameValue(field.Name, field.Before.Text, field.After.Text):
		return Unchanged
	}
	return Changed
}

func (p *Plan) principalDiffs() []PrincipalDiff {
	type binding struct {
		*kafka.ACL
		verdict Verdict
		gone    bool
	}
	bindings := make([]binding, 0, len(p.Same.ACLs)+len(p.Steps))
	for i := range p.Same.ACLs {
		bindings = append(bindings, binding{&p.Same.ACLs[i], Unchanged, false})
	}
	for _, step := range p.Steps {
		if step.ACL != nil {
			bindings = append(bindings, binding{step.ACL, step.verdict(), step.Gone})
		}
	}
	slices.SortFunc(bindings, func(a, b binding) int { return kafka.CompareACLs(*a.ACL, *b.ACL) })

	var diffs []PrincipalDiff
	for _, b := range bindings {
		if len(diffs) == 0 || diffs[len(diffs)-1].Principal != b.Principal {
			diffs = append(diffs, PrincipalDiff{Principal: b.Principal})
		}
		diff := &diffs[len(diffs)-1]
		if n := len(diff.Rows) - 1; n < 0 || diff.Rows[n].Resource != b.Resource || diff.Rows[n].Permission != b.Permission || diff.Rows[n].Host != b.Host {
			diff.Rows = append(diff.Rows, AccessRow{Resource: b.Resource, Permission: b.Permission, Host: b.Host})
		}
		row := &diff.Rows[len(diff.Rows)-1]
		row.Operations = append(row.Operations, OperationDiff{
			Operation: b.Operation, Verdict: b.verdict, Before: b.verdict != Added && !b.gone, After: b.verdict != Removed && !b.gone,
		})
	}
	return diffs
}

// Filter keeps the topics, streams, quotas and access rows that contain text, in any letter case, and that
// have the verdict. An empty argument keeps everything.
func (d Diff) Filter(text string, verdict Verdict) Diff {
	text = strings.ToLower(strings.TrimSpace(text))
	has := func(name string) bool { return strings.Contains(strings.ToLower(name), text) }
	keep := func(objects []TopicDiff, matches func(TopicDiff) bool) []TopicDiff {
		return slices.DeleteFunc(slices.Clone(objects), func(o TopicDiff) bool { return verdict != "" && o.Verdict != verdict || !matches(o) })
	}
	named := func(o TopicDiff) bool { return has(o.Name) }
	changes := func(r FieldRow) bool { return r.Verdict != Unchanged && has(r.Name) }
	// A search for a topic also finds the streams that list it.
	lists := func(r FieldRow) bool {
		return strings.HasPrefix(r.Name, streamTopics) && has(cmp.Or(r.After, r.Before).Text)
	}
	kept := Diff{
		Topics:  keep(d.Topics, func(o TopicDiff) bool { return named(o) || slices.ContainsFunc(o.Rows, changes) }),
		Quotas:  keep(d.Quotas, func(o TopicDiff) bool { return has("quota "+o.Name) || slices.ContainsFunc(o.Rows, changes) }),
		Streams: keep(d.Streams, func(o TopicDiff) bool { return named(o) || slices.ContainsFunc(o.Rows, lists) }),
		Schemas: keep(d.Schemas, func(o TopicDiff) bool { return has("subject " + o.Name) }),
		Groups:  keep(d.Groups, named), Users: keep(d.Users, named), Tokens: keep(d.Tokens, named),
	}
	for _, principal := range d.Principals {
		var rows []AccessRow
		whole := has(principal.Principal)
		for _, row := range principal.Rows {
			judged := verdict == "" || slices.ContainsFunc(row.Operations, func(o OperationDiff) bool { return o.Verdict == verdict })
			if judged && (whole || has(row.Resource.Name)) {
				rows = append(rows, row)
			}
		}
		if len(rows) > 0 {
			kept.Principals = append(kept.Principals, PrincipalDiff{principal.Principal, rows})
		}
	}
	return kept
}
