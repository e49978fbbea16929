package views

import (
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// tone picks a status colour. The words beside it always say the same.
type tone string

const (
	neutral tone = "neutral"
	accent  tone = "accent"
	good    tone = "good"
	caution tone = "caution"
	bad     tone = "bad"
)

func (t tone) class() string {
	return "tone-" + string(t)
}

func stateLabel(change store.Change) (string, tone) {
	switch {
	case change.State.Pending() && change.Blocked:
		return "Blocked", bad
	case change.State.Pending() && change.Steps == 0:
		return "Nothing to do", neutral
	}
	switch change.State {
	case store.StateOpen:
		return "Needs review", caution
	case store.StateApproved:
		return "Ready to apply", accent
	case store.StateApplying:
		return "Applying", accent
	case store.StateApplied:
		return "Applied", good
	case store.StateFailed:
		return "Failed", bad
	case store.StateStale:
		return "Stale", caution
	case store.StateRejected:
		return "Changes requested", bad
	default:
		return "Withdrawn", neutral
	}
}

func statusLabel(status kafka.Status) (string, tone) {
	switch status {
	case kafka.Connected:
		return "Connected", good
	case kafka.NotAuthorized:
		return "Not authorized", caution
	case kafka.WrongPassword:
		return "Wrong password", bad
	case kafka.WrongProtocol:
		return "Wrong protocol", bad
	case kafka.BadCertificate:
		return "Certificate refused", bad
	case kafka.NoToken:
		return "No token", bad
	case kafka.Unreachable:
		return "Unreachable", bad
	case kafka.OtherCluster:
		return "Another cluster", bad
	case kafka.NoLogin:
		return "Login lost", bad
	default:
		return "Not checked yet", neutral
	}
}

// outcomeTone takes the outcome of a step or of an audit entry.
func outcomeTone[S ~string](outcome S) tone {
	switch outcome {
	case "done", store.OutcomeOK:
		return good
	case store.OutcomeFailed, store.OutcomeRefused:
		return bad
	case "in-doubt":
		return caution
	case "sent":
		return accent
	}
	return neutral
}

func severityTone(severity kafka.Severity) tone {
	switch severity {
	case kafka.Error:
		return bad
	case kafka.Warning:
		return caution
	default:
		return neutral
	}
}

func verdictSign(verdict plan.Verdict) string {
	switch verdict {
	case plan.Added:
		return "+"
	case plan.Removed:
		return "−"
	case plan.Changed:
		return "~"
	case plan.Recreated:
		return "±"
	case plan.Adopted:
		return "→"
	case plan.Released:
		return "←"
	default:
		return "="
	}
}

func eventWords(event store.Event) string {
	switch store.State(event.Kind) {
	case store.StateApproved:
		return "approved"
	case store.StateRejected:
		return "requested changes"
	case store.StateWithdrawn:
		if event.Person == "" {
			return "Withdrawn"
		}
		return "withdrew this"
	case store.StateApplying:
		return "started the apply"
	case store.StateApplied:
		return "Applied"
	case store.StateFailed:
		return "Failed"
	case store.StateStale:
		return "Turned stale"
	case store.State(store.Emergency):
		return "started an emergency apply"
	case store.State(store.Reviewed):
		return "reviewed the emergency apply"
	case store.State(store.Cancelled):
		return "cancelled the move"
	case store.State(store.GaveUp):
		return "gave up waiting for the cluster"
	case store.State(store.PutOff):
		return "Put off, with nothing written"
	case store.State(store.Restored):
		return "Restored from a backup"
	case store.State(store.Throttled):
		return "changed the throttle"
	default:
		return string(event.Kind)
	}
}

// sentence starts a message with a capital and ends it with a full stop. It leaves a name
// such as retention.ms as it is.
func sentence(message string) string {
	first, size := utf8.DecodeRuneInString(message)
	if word, _, _ := strings.Cut(message, " "); size > 0 && !strings.ContainsAny(word, ".-_") {
		message = string(unicode.ToUpper(first)) + message[size:]
	}
	if strings.HasSuffix(message, ".") || strings.HasSuffix(message, "?") {
		return message
	}
	return message + "."
}

// title is the first line of a reason or message.
func title(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	if utf8.RuneCountInString(first) > 140 {
		return string([]rune(first)[:140]) + "…"
	}
	return first
}

func ago(at time.Time) string {
	if time.Since(at) < 5*time.Second {
		return "just now"
	}
	return humanize.Time(at)
}

func exactTime(at time.Time) string {
	return at.UTC().Format(time.DateTime)
}

// A value reads the same on a page as in a pipeline's output.
var readable, readableLimit = plan.InUnits, plan.LimitInUnits

var kindLabels = map[plan.Kind]string{
	plan.KindTopic: "Topic", plan.KindACL: "ACL", plan.KindStream: "Stream", plan.KindQuota: "Quota of", plan.KindSchema: "Subject",
	plan.KindScramUser: "SCRAM user", plan.KindToken: "Delegation token", plan.KindGroup: "Group",
}

// kindLabel stands before an object's name.
func kindLabel(kind plan.Kind) string {
	return cmp.Or(kindLabels[kind], capital(string(kind)))
}

func capital(word string) string {
	return strings.TrimSuffix(sentence(word), ".")
}

const unknown = "–"

// andList is "a, b and c".
func andList(words []string) string {
	if last := len(words) - 1; last > 0 {
		return usertext.Join(words[:last]) + " and " + words[last]
	}
	return usertext.Join(words)
}
