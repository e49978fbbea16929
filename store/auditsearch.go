package store

import (
	"context"
	"math"
	"strings"
	"time"
)

// AuditFilter picks entries. A zero field picks all.
type AuditFilter struct {
	// Text is words that must all occur, each anywhere in the entry and in any letter case.
	Text  string
	Actor string
	// Action is a whole action, or a subject such as topic.
	Action   string
	Cluster  string
	Object   string
	ChangeID int64
	// From is included and Until is not.
	From, Until time.Time
	Below       int64
	Limit       int
}

// facet is a condition that an index answers newest first.
type facet struct {
	index, clause string
	value         any
}

func (f AuditFilter) facets() (facets []facet) {
	addIf := func(wanted bool, index, clause string, value any) {
		if wanted {
			facets = append(facets, facet{index, clause, value})
		}
	}
	whole := strings.Contains(f.Action, ".")
	addIf(f.ChangeID != 0, "audit_by_change", "change_id = ?", f.ChangeID)
	addIf(f.Object != "", "audit_by_object", "object = ?", f.Object)
	addIf(f.Actor != "", "audit_by_actor", "actor = ? COLLATE NOCASE", f.Actor)
	addIf(whole, "audit_by_action", "action = ?", f.Action)
	addIf(f.Action != "" && !whole, "audit_by_subject", "substr(action, 1, instr(action, '.')) = ?", f.Action+".")
	addIf(f.Cluster != "", "audit_by_cluster", "cluster = ?", f.Cluster)
	return facets
}

// idSpan includes both its ends.
type idSpan struct{ first, last int64 }

func spanColumns(s *idSpan) []any { return []any{&s.first, &s.last} }

const microsPerDay = int64(24 * time.Hour / time.Microsecond)

// spanOf holds the entries of a filter's days that are below its cursor.
func (r Reader) spanOf(ctx context.Context, f AuditFilter) (span idSpan, err error) {
	span = idSpan{1, math.MaxInt64}
	if !f.From.IsZero() || !f.Until.IsZero() {
		lastDay := int64(math.MaxInt64)
		if !f.Until.IsZero() {
			lastDay = (f.Until.UnixMicro() - 1) / microsPerDay
		}
		span, err = one(ctx, r, spanColumns, "SELECT ifnull(min(first_id), 1), ifnull(max(last_id), 0) FROM audit_days WHERE day BETWEEN ? AND ?",
			f.From.UnixMicro()/microsPerDay, lastDay)
	}
	if f.Below > 0 {
		span.last = min(span.last, f.Below-1)
	}
	return span, err
}

// fewEntries are quicker to read through than to look up by their words.
const fewEntries = 1000

// rarest finds the facet whose newest entries reach furthest back, and reports whether it has only a few.
// SQLite can't know that, and would read all of a cluster to find one object.
func (r Reader) rarest(ctx context.Context, facets []facet, span idSpan) (rarest facet, few bool, err error) {
	var furthest int64 = math.MaxInt64
	for _, f := range facets {
		ids, err := all(ctx, r, single[int64], "SELECT id FROM audit INDEXED BY "+f.index+" WHERE "+f.clause+" AND id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1 OFFSET ? + 0",
			f.value, span.first, span.last, fewEntries)
		if err != nil || len(ids) == 0 {
			return f, true, err
		}
		if ids[0] < furthest {
			rarest, furthest = f, ids[0]
		}
	}
	return rarest, false, nil
}

// narrow cuts a span down to the oldest and the newest entry of a facet in it.
func (r Reader) narrow(ctx context.Context, span idSpan, f facet) (idSpan, error) {
	from := " FROM audit INDEXED BY " + f.index + " WHERE " + f.clause + " AND id BETWEEN ? AND ?)"
	return one(ctx, r, spanColumns, "SELECT ifnull((SELECT min(id)"+from+", 1), ifnull((SELECT max(id)"+from+", 0)",
		f.value, span.first, span.last, f.value, span.first, span.last)
}

// Entries lists audit entries, newest first. Each way of reading them hands them out in that order, so a page needn't find them all.
func (r Reader) Entries(ctx context.Context, f AuditFilter) ([]Entry, error) {
	span, err := r.spanOf(ctx, f)
	if err != nil {
		return nil, err
	}
	var c conditions
	from, id, err := r.wayThrough(ctx, f, &span, &c)
	if err != nil || span.first > span.last {
		return nil, err
	}
	c.add(id+" BETWEEN ? AND ?", span.first, span.last)
	return r.entriesFrom(ctx, f, from, id, c)
}

// EntriesAmong is Entries for some ids only, and with no cursor.
func (r Reader) EntriesAmong(ctx context.Context, ids []int64, f AuditFilter) ([]Entry, error) {
	var c conditions
	c.add("id IN (SELECT value FROM json_each(?))", toJSON(ids))
	wordsOf(f.Text).checkEach(&c)
	return r.entriesFrom(ctx, f, "audit NOT INDEXED", "id", c)
}

func (r Reader) entriesFrom(ctx context.Context, f AuditFilter, from, id string, c conditions) ([]Entry, error) {
	for _, facet := range f.facets() {
		c.add(facet.clause, facet.value)
	}
	c.addIf(!f.From.IsZero(), "at >= ?", f.From.UnixMicro())
	c.addIf(!f.Until.IsZero(), "at < ?", f.Until.UnixMicro())
	return all(ctx, r, entryColumns, "SELECT "+entryFields+" FROM "+from+c.where()+" ORDER BY "+id+" DESC"+limitTo, append(c.args, f.Limit)...)
}

// wayThrough chooses what to read, and the column that has its ids. It adds the conditions for the words, and may narrow the span.
func (r Reader) wayThrough(ctx context.Context, f AuditFilter, span *idSpan, c *conditions) (from, id string, err error) {
	words := wordsOf(f.Text)
	rarest, few, err := r.rarest(ctx, f.facets(), *span)
	var match string
	if err == nil && !few {
		match, err = r.matchOf(ctx, words)
	}
	switch {
	case err != nil:
		return "", "", err
	case match == "" && rarest.index == "":
		words.checkEach(c)
		return "audit", "id", nil
	case match == "":
		words.checkEach(c)
		return "audit INDEXED BY " + rarest.index, "id", nil
	case rarest.index != "":
		// The text has most facets too, and the index skips ahead where a join would read each entry.
		if value, isText := rarest.value.(string); isText && len(wordsOf(value).long) > 0 {
			match += " AND " + sampled(wordsOf(value).long)
		}
		*span, err = r.narrow(ctx, *span, rarest)
	}
	c.add("audit_text MATCH ?", match)
	words.checkUnsettled(c)
	return "audit_text CROSS JOIN audit ON audit.id = audit_text.rowid", "audit_text.rowid", err
}
