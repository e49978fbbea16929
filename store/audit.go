package store

import (
	"context"
	"strings"
	"time"
)

// Origin is who did something, and from where.
type Origin struct {
	Actor string
	// Via is the way in: browser, token, command or console.
	Via     string
	Address string
}

// The outcomes of an audit entry. A step's entry can also be in doubt.
const (
	OutcomeOK      = "ok"
	OutcomeRefused = "refused"
	OutcomeFailed  = "failed"
)

// EmergencyMark is in the detail of every entry of an emergency apply, so that one search finds them all.
const EmergencyMark = " (emergency apply)"

// Entry is one row of the audit log.
type Entry struct {
	ID int64
	At time.Time
	Origin
	// Action is a subject and a verb, such as topic.create.
	Action  string
	Outcome string
	Cluster string
	// Object names the topic, spec or person. For an ACL it names the resource.
	Object   string
	ChangeID int64
	// Reason is why, in the person's words; Detail is what, in the console's.
	Reason string
	Detail string
	// Before and After are JSON objects of texts, or empty.
	Before, After string
	Hash          string

	// SpecID and Prefix say who may read the entry: the spec that it is about, if it is about
	// no cluster, and what the names in it start with.
	SpecID int64
	Prefix string
}

const (
	entryFields = "id, at, actor, via, address, action, outcome, cluster, object, change_id, reason, detail, before, after, hash, spec_id, prefix"
	// searchText is what a search looks through.
	searchText = "actor || ' ' || address || ' ' || action || ' ' || outcome || ' ' || cluster || ' ' || object || ' ' || " +
		"reason || ' ' || detail || ' ' || before || ' ' || after"
)

func entryColumns(e *Entry) []any {
	return []any{
		&e.ID, micros{&e.At}, &e.Actor, &e.Via, &e.Address, &e.Action, &e.Outcome, &e.Cluster, &e.Object, &e.ChangeID,
		&e.Reason, &e.Detail, &e.Before, &e.After, &e.Hash, &e.SpecID, &e.Prefix,
	}
}

// HasWords is the search of AuditFilter.Text, for an entry of which only a part may be shown.
func (e Entry) HasWords(text string) bool {
	searched := strings.ToLower(strings.Join([]string{e.Actor, e.Address, e.Action, e.Outcome, e.Cluster, e.Object, e.Reason, e.Detail, e.Before, e.After}, " "))
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		if !strings.Contains(searched, word) {
			return false
		}
	}
	return true
}

// Audit appends an entry. It sets the id, the time and the hash, and an empty outcome is OK.
func (t *Tx) Audit(ctx context.Context, e Entry) error {
	if t.auditHead == nil {
		head, err := t.chainHead(ctx)
		if err != nil {
			return err
		}
		t.auditStart, t.auditHead = head.id, &head
	}
	if e.Outcome == "" {
		e.Outcome = OutcomeOK
	}
	// An export must hash as the row does, and JSON can't carry broken UTF-8.
	for _, text := range []*string{&e.Actor, &e.Address, &e.Cluster, &e.Object, &e.Reason, &e.Detail} {
		*text = strings.ReplaceAll(strings.ToValidUTF8(*text, "\ufffd"), "\x00", "\ufffd")
	}
	e.ID, e.At = t.auditHead.id+1, t.Now
	e.Hash = e.hashAfter(t.auditHead.hash)
	err := t.run(ctx, "INSERT INTO audit ("+entryFields+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		e.ID, e.At.UnixMicro(), e.Actor, e.Via, e.Address, e.Action, e.Outcome, e.Cluster, e.Object, e.ChangeID,
		e.Reason, e.Detail, e.Before, e.After, e.Hash, e.SpecID, e.Prefix)
	if err == nil {
		*t.auditHead = chainLink{e.ID, e.Hash}
	}
	return err
}

// indexAudit makes the transaction's entries searchable. One statement for all is much
// faster than one each, since the index writes a segment whenever a statement ends.
func (t *Tx) indexAudit(ctx context.Context) error {
	if t.auditHead == nil {
		return nil
	}
	return t.run(ctx, "INSERT INTO audit_text (rowid, text) SELECT id, "+searchText+" FROM audit WHERE id > ?", t.auditStart)
}

// AuditActions lists the actions that the log has, sorted.
func (r Reader) AuditActions(ctx context.Context) ([]string, error) {
	// Hopping through the index reads one row for each action, where DISTINCT would read them all.
	return all(ctx, r, single[string], `WITH RECURSIVE hop (action) AS (
			SELECT min(action) FROM audit
			UNION ALL SELECT (SELECT min(action) FROM audit WHERE action > hop.action) FROM hop WHERE hop.action IS NOT NULL)
		SELECT action FROM hop WHERE action IS NOT NULL`)
}
