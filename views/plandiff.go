package views

import (
	"cmp"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

const (
	// rowsPerPage keeps a page of a 10,000-step plan as quick as any other.
	rowsPerPage = 400
	// rowsPerBlock splits a principal with very many bindings, so that it can span pages.
	rowsPerBlock = 100
)

// DiffQuery is how a reader narrows a diff.
type DiffQuery struct {
	Text string
	Show plan.Verdict
}

// block is one topic, one stream, one quota, or bindings of one principal. Rows with no step are folded.
type block struct {
	// topic is a stream or a quota if kind says so.
	topic     *plan.TopicDiff
	kind      plan.Kind
	principal string
	access    folded[plan.AccessRow]
	historyOn string
}

type folded[T any] struct {
	shown, hidden []T
}

func fold[T any](rows []T, same func(T) bool) folded[T] {
	if !slices.ContainsFunc(rows, same) || !slices.ContainsFunc(rows, func(row T) bool { return !same(row) }) {
		return folded[T]{shown: rows}
	}
	var f folded[T]
	for _, row := range rows {
		if same(row) {
			f.hidden = append(f.hidden, row)
		} else {
			f.shown = append(f.shown, row)
		}
	}
	return f
}

// fields are folded only for the page that is shown.
func (b block) fields() folded[plan.FieldRow] {
	return fold(b.topic.Rows, func(r plan.FieldRow) bool { return r.Verdict == plan.Unchanged })
}

func (b block) rows() int {
	if b.topic == nil {
		return 2 + len(b.access.shown) + len(b.access.hidden)
	}
	lines := 0
	if b.kind == plan.KindSchema {
		for _, row := range b.topic.Rows {
			if isSchemaText(b.kind, row.Name) {
				lines += strings.Count(cmp.Or(row.After, row.Before).Text, "\n")
			}
		}
	}
	return 2 + lines + len(b.topic.Rows)
}

// pagedBlocks counts the pages of the blocks that are added. It keeps only the wanted page, or else the last.
type pagedBlocks struct {
	wanted, pages, rows int
	kept                []block
}

func (p *pagedBlocks) add(b block) {
	if p.pages == 0 || p.rows >= rowsPerPage {
		if p.pages, p.rows = p.pages+1, 0; p.pages <= p.wanted {
			p.kept = p.kept[:0]
		}
	}
	if p.rows += b.rows(); p.pages <= p.wanted {
		p.kept = append(p.kept, b)
	}
}

func (p *pagedBlocks) addAccess(principal plan.PrincipalDiff) {
	rows := fold(principal.Rows, plan.AccessRow.Same)
	for ; len(rows.shown) > rowsPerBlock; rows.shown = rows.shown[rowsPerBlock:] {
		p.add(block{principal: principal.Principal, access: folded[plan.AccessRow]{shown: rows.shown[:rowsPerBlock]}})
	}
	p.add(block{principal: principal.Principal, access: rows})
}

// diffLayout is one page of a diff.
type diffLayout struct {
	counts plan.Counts
	// same is the objects with no step, whose first page a reader unfolds.
	changed, same pagedBlocks
	// sameObjects and samePrincipals count them all.
	sameObjects    map[plan.Kind]int
	samePrincipals int
}

func layOut(diff plan.Diff, query DiffQuery, page int) diffLayout {
	layout := diffLayout{counts: diff.Counts(), changed: pagedBlocks{wanted: page}, same: pagedBlocks{wanted: 1}, sameObjects: map[plan.Kind]int{}}
	// Whoever searches wants to see what matches, changed or not.
	unfold := query.Text != "" || query.Show != ""
	if unfold {
		diff = diff.Filter(query.Text, query.Show)
	}
	add := func(kind plan.Kind, objects []plan.TopicDiff) {
		for i := range objects {
			b := block{topic: &objects[i], kind: kind}
			if b.topic.Verdict == plan.Unchanged && !unfold {
				layout.same.add(b)
				layout.sameObjects[kind]++
			} else {
				layout.changed.add(b)
			}
		}
	}
	// Streams are few, and send data elsewhere, so they are never on a later page.
	add(plan.KindStream, diff.Streams)
	add(plan.KindScramUser, diff.Users)
	add(plan.KindToken, diff.Tokens)
	add(plan.KindTopic, diff.Topics)
	add(plan.KindGroup, diff.Groups)
	add(plan.KindQuota, diff.Quotas)
	add(plan.KindSchema, diff.Schemas)
	for _, principal := range diff.Principals {
		if principal.Same() && !unfold {
			layout.same.addAccess(principal)
			layout.samePrincipals++
		} else {
			layout.changed.addAccess(principal)
		}
	}
	return layout
}

// operationsOn lists the bindings of a row that one column shows.
func operationsOn(row plan.AccessRow, after bool) []plan.OperationDiff {
	return slices.DeleteFunc(slices.Clone(row.Operations), func(o plan.OperationDiff) bool {
		if after {
			// A binding that is released and gone is on neither side, but its step must show.
			return !o.After && o.Before
		}
		return !o.Before
	})
}

func hasVerdict(row plan.AccessRow, verdict plan.Verdict) bool {
	return slices.ContainsFunc(row.Operations, func(o plan.OperationDiff) bool { return o.Verdict == verdict })
}

func (l diffLayout) sameInWords() string {
	var parts []string
	for _, kind := range []plan.Kind{plan.KindTopic, plan.KindStream, plan.KindQuota, plan.KindSchema} {
		if count := l.sameObjects[kind]; count > 0 {
			parts = append(parts, usertext.Count(count, string(kind)))
		}
	}
	if l.samePrincipals > 0 {
		parts = append(parts, "the access of "+usertext.Count(l.samePrincipals, "principal"))
	}
	return cmp.Or(andList(parts), "the rest")
}

// unset is what holds for a field that loses its value.
func (b block) unset(field string) string {
	switch {
	case b.kind == plan.KindTopic:
		return "the broker's default"
	case b.kind == plan.KindQuota:
		return "no limit of its own"
	case b.kind == plan.KindSchema && field == spec.Compatibility:
		return "the registry's default"
	case field == spec.MaxBytesPerSecond:
		return "no limit"
	}
	return ""
}

func (b block) note() string {
	topic := b.topic
	if b.kind == plan.KindStream && topic.Verdict == plan.Removed {
		return "delete; what it copied stays"
	}
	if b.kind == plan.KindScramUser && topic.Verdict == plan.Removed {
		return "delete; its ACLs stay"
	}
	if b.kind == plan.KindToken && topic.Verdict == plan.Removed {
		return "expire now"
	}
	if b.kind == plan.KindQuota && topic.Verdict == plan.Removed {
		return "delete all its limits"
	}
	if b.kind == plan.KindSchema && topic.Verdict == plan.Removed {
		return "delete, with all its versions"
	}
	switch topic.Verdict {
	case plan.Added:
		return "new"
	case plan.Removed:
		return "delete, with all its data"
	case plan.Recreated:
		return "delete with all its data, then create again"
	case plan.Adopted:
		return "adopted: nothing is written"
	case plan.Released:
		if len(topic.Rows) == 0 {
			return "released: the spec stops managing it"
		}
		return "fields released: nothing is written"
	default:
		return string(topic.Verdict)
	}
}

// name leaves a quota's alone, whose parts are quoted already where they need it.
func (b block) name() string {
	if b.kind == plan.KindQuota {
		return b.topic.Name
	}
	return kafka.Visible(b.topic.Name)
}
