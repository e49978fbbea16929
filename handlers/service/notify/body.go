package notify

import (
	"encoding/json"
	"strings"
	"time"

	"kastellan/kafka/plan"
	"kastellan/store"
)

// TestEvent is what an admin sends to try a webhook. No filter stops it.
const TestEvent = "webhook.test"

// Body is what a webhook is sent. Slack and Mattermost read Text, and programs the rest.
type Body struct {
	Text string `json:"text"`
	ID   string `json:"id"`
	// Event is what Standard Webhooks calls "type". Mattermost takes a field of that name for the type of its post, and refuses one that it doesn't know.
	Event     string    `json:"event"`
	Timestamp time.Time `json:"timestamp"`
	Data      Data      `json:"data"`
}

// json escapes nothing needlessly, since people read it too.
func (b Body) json() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(b) // It has only texts, numbers and a time of the store's.
	return strings.TrimSpace(text.String())
}

// Data has the part for its event.
type Data struct {
	Cluster string `json:"cluster,omitempty"`
	// Actor is who proposed, applied or sent the test.
	Actor string `json:"actor,omitempty"`
	URL   string `json:"url,omitempty"`
	// Partial is set if the webhook's prefixes cover only some of a change or a stream, so that its texts are left out.
	Partial bool    `json:"partial,omitempty"`
	Change  *Change `json:"change,omitempty"`
	Drift   *Drift  `json:"drift,omitempty"`
	Stream  *Stream `json:"stream,omitempty"`
}

// Change is a change as it was at the event.
type Change struct {
	ID       int64       `json:"id"`
	State    store.State `json:"state"`
	Author   string      `json:"author"`
	Spec     string      `json:"spec,omitempty"`
	Revision int         `json:"revision,omitempty"`
	// Request is what a change without a spec asks for.
	Request string      `json:"request,omitempty"`
	Reason  string      `json:"reason,omitempty"`
	Counts  plan.Counts `json:"counts,omitempty"`
	// Names are the first of the NameCount that it touches.
	Names     []string `json:"names"`
	NameCount int      `json:"name_count"`
	// Destroys are the first of the DestroyCount topics that it deletes or recreates.
	Destroys     []string `json:"destroys,omitempty"`
	DestroyCount int      `json:"destroy_count,omitempty"`
	// DeletesSubjects are the first of the SubjectCount subjects that it deletes.
	DeletesSubjects []string `json:"deletes_subjects,omitempty"`
	SubjectCount    int      `json:"deletes_subject_count,omitempty"`
	ApprovalsNeeded int      `json:"approvals_needed"`
	Emergency       bool     `json:"emergency"`
	EmergencyReason string   `json:"emergency_reason,omitempty"`
	Problem         string   `json:"problem,omitempty"`
}

// Drift is what one check has newly found. Items are the first of Count.
type Drift struct {
	Count int         `json:"count"`
	Items []DriftItem `json:"items"`
}

// DriftItem is an object that differs from what was applied.
type DriftItem struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

// Stream is a stream that has halted.
type Stream struct {
	Name        string   `json:"name"`
	Source      string   `json:"source"`
	Destination string   `json:"destination"`
	Causes      []string `json:"causes"`
	Problem     string   `json:"problem,omitempty"`
}

// These keep a body small, whatever people write and however much a change touches.
const (
	mostListed   = 20
	longestName  = 255
	longestProse = 1000
)

// clip cuts a text to a number of characters.
func clip(text string, most int) string {
	for offset := range text {
		if most--; most < 0 {
			return text[:offset] + "…"
		}
	}
	return text
}
