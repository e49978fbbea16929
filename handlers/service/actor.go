package service

import (
	"context"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"kastellan/kafka/usertext"
	"kastellan/store"
)

// The ways in.
const (
	ViaBrowser = "browser"
	ViaToken   = "token"
	ViaCommand = "command"
	ViaConsole = "console"
)

// Actor is who is asking, and from where.
type Actor struct {
	store.Person
	Via     string
	Address string
}

// Operator runs a command on the server. Whoever can do that can also write the database.
// The brackets keep the name apart from any person's.
func Operator() Actor {
	return Actor{Person: store.Person{Name: "(operator)", Role: store.Admin}, Via: ViaCommand}
}

// Console is kastellan acting by itself.
func Console() Actor {
	return Actor{Person: store.Person{Name: "(console)"}, Via: ViaConsole}
}

// Origin is the actor as the audit log has it.
func (a Actor) Origin() store.Origin {
	return store.Origin{Actor: a.Name, Via: a.Via, Address: a.Address}
}

// Entry starts an audit entry.
func (a Actor) Entry(action, object string) store.Entry {
	return store.Entry{Origin: a.Origin(), Action: action, Object: object}
}

// Require refuses an actor whose role is too low.
func (a Actor) Require(role store.Role) error {
	if a.Role.Includes(role) {
		return nil
	}
	return Errorf(Forbidden, "this takes the %s role, and yours is %s", role, a.Role)
}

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

// RecordRefusal audits err if it refuses someone a right or a change's state, and returns it.
func RecordRefusal(ctx context.Context, db *store.Store, attempt store.Entry, err error) error {
	if !Is(err, Forbidden) && !Is(err, Unauthenticated) && !Is(err, Conflict) {
		return err
	}
	attempt.Outcome, attempt.Detail, attempt.Before, attempt.After = store.OutcomeRefused, err.Error(), "", ""
	attempt.Object, attempt.Cluster = usertext.Shorten(attempt.Object), usertext.Shorten(attempt.Cluster)
	// Hanging up must not keep a refusal out of the log.
	ctx = context.WithoutCancel(ctx)
	if auditErr := db.Write(ctx, func(tx *store.Tx) error { return tx.Audit(ctx, attempt) }); auditErr != nil {
		return auditErr
	}
	return err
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

// MaxProse is the length of a reason, message or comment, in characters.
const MaxProse = 10_000

// Prose tidies a reason, message or comment.
func Prose(what, text string) (string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\x00", "").Replace(strings.ToValidUTF8(text, usertext.Unreadable))
	if text = strings.TrimSpace(text); utf8.RuneCountInString(text) > MaxProse {
		return "", Errorf(Invalid, "the %s is longer than %s characters", what, usertext.Number(MaxProse))
	}
	return text, nil
}

// RequiredProse is Prose that can't be left out.
func RequiredProse(what, text string) (string, error) {
	text, err := Prose(what, text)
	if err == nil && text == "" {
		err = Errorf(Invalid, "a %s is required", what)
	}
	return text, err
}
