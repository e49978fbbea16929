package service

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Audited runs an action that fills in its own audit entry. The entry is written in the
// action's transaction or, if the action is refused, in one of its own.
func Audited(ctx context.Context, db *store.Store, entry *store.Entry, action func(*store.Tx) error) error {
	err := db.Write(ctx, func(tx *store.Tx) error {
		if err := action(tx); err != nil {
			return err
		}
		return tx.Audit(ctx, *entry)
	})
	return RecordRefusal(ctx, db, *entry, err)
}

// Record audits what has happened outside the database. Hanging up doesn't keep it out of the log.
func Record(ctx context.Context, db *store.Store, entry store.Entry) error {
	ctx = context.WithoutCancel(ctx)
	return db.Write(ctx, func(tx *store.Tx) error { return tx.Audit(ctx, entry) })
}

// RecordRefusal audits err if it refuses someone a right or a change's state, and returns it.
func RecordRefusal(ctx context.Context, db *store.Store, attempt store.Entry, err error) error {
	if !Is(err, Forbidden) && !Is(err, Unauthenticated) && !Is(err, Conflict) && !AsError(err).Hidden {
		return err
	}
	attempt.Outcome, attempt.Detail, attempt.Before, attempt.After = store.OutcomeRefused, err.Error(), "", ""
	if AsError(err).Hidden {
		attempt.Detail = "outside their grants, so they were told: " + attempt.Detail
	}
	attempt.Object, attempt.Cluster = usertext.Shorten(attempt.Object), usertext.Shorten(attempt.Cluster)
	return cmp.Or(Record(ctx, db, attempt), err)
}

// AsAdmin is Audited for an action that takes an admin of everything.
func AsAdmin(ctx context.Context, db *store.Store, actor Actor, entry *store.Entry, action func(*store.Tx) error) error {
	if err := actor.RequireAdmin(); err != nil {
		return RecordRefusal(ctx, db, *entry, err)
	}
	return Audited(ctx, db, entry, action)
}

// Values are the before or after of an audit entry.
type Values map[string]string

// JSON is the values as they are stored. They are searched as text, so nothing is escaped needlessly.
func (v Values) JSON() string {
	if len(v) == 0 {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // A map of strings always encodes.
	return strings.TrimSpace(text.String())
}

// AddFields puts what a step changes into the two sides of its audit entry.
func AddFields(before, after Values, fields []plan.Field) {
	for _, field := range fields {
		if field.Before != nil {
			before[field.Name] = field.Before.String()
		}
		if field.After != nil {
			after[field.Name] = field.After.String()
		}
	}
}

// BindingValues are an ACL binding as audit entries have it, under the keys of a spec.
func BindingValues(acl kafka.ACL) Values {
	return Values{
		"resource-type": string(acl.Type), "resource-pattern": string(acl.Pattern), "mask": acl.Name, "principal": acl.Principal,
		"host": acl.Host, "operation": string(acl.Operation), "permission": string(acl.Permission),
	}
}

// Binding is the reverse of BindingValues.
func (v Values) Binding() (acl kafka.ACL, found bool) {
	return kafka.ACL{
		Resource:  kafka.Resource{Type: kafka.ResourceType(v["resource-type"]), Pattern: kafka.Pattern(v["resource-pattern"]), Name: v["mask"]},
		Principal: v["principal"], Host: v["host"], Operation: kafka.Operation(v["operation"]), Permission: kafka.Permission(v["permission"]),
	}, v["resource-type"] != ""
}
