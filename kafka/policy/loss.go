package policy

import (
	"fmt"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

const remoteStorage = "remote.storage.enable"

// keepingConfigs decide which records a topic keeps.
var keepingConfigs = []string{kafka.CleanupPolicy, kafka.RetentionMs, kafka.RetentionBytes, kafka.MinCompactionLagMs, kafka.DeleteRetentionMs, remoteStorage}

// Losses lists the topics in which steps delete records, or let Kafka delete some that it would have kept.
// A deleted subject counts too, under its own name. What isn't known counts as a loss, so the steps alone are enough for a cautious answer. It is never nil.
func Losses(steps []plan.Step, topics map[string]kafka.Topic, defaults Defaults) []plan.RecordLoss {
	losses := []plan.RecordLoss{}
	for _, edit := range editsOf(steps, topics, defaults) {
		if _, how := edit.loss(); how != "" {
			losses = append(losses, plan.RecordLoss{Topic: edit.name, How: how})
		}
	}
	for _, step := range steps {
		if step.DeletesSubject() {
			losses = append(losses, plan.RecordLoss{Topic: step.Name, How: "deletes subject " + kafka.Visible(step.Name) + ", whose records may become unreadable"})
		}
	}
	return losses
}

// loss gives the spec's key that is to blame, and words that complete "this".
func (e *topicEdit) loss() (key, how string) {
	switch {
	case e.deletes && e.creates:
		return "recreate", "recreates topic " + e.name
	case e.deletes:
		return "disabled", "deletes topic " + e.name
	}
	for _, field := range keepingConfigs {
		if _, writes := e.fields[field]; !writes || e.creates || !e.keepsLess(field) {
			continue
		}
		to := "the broker's default, which can't be read"
		if after := e.after(field); after.known {
			to = inWords(field, after.text)
		}
		if before := e.before(field); before.known {
			return field, fmt.Sprintf("changes %s of topic %s from %s to %s", field, e.name, inWords(field, before.text), to)
		}
		return field, fmt.Sprintf("changes %s of topic %s to %s", field, e.name, to)
	}
	return "", ""
}

func (v value) mayHave(item string) bool { return !v.known || slices.Contains(items(v.text), item) }
func (v value) has(item string) bool     { return v.known && v.mayHave(item) }

func (e *topicEdit) keepsLess(field string) bool {
	before, after, cleanup := e.before(field), e.after(field), e.after(kafka.CleanupPolicy)
	lowered := !e.keepsForEver(field) && (!before.known || !after.known || less(field, after.text, before.text))
	switch field {
	case kafka.CleanupPolicy:
		expires := !e.keepsForEver(kafka.RetentionMs) || !e.keepsForEver(kafka.RetentionBytes)
		return after.mayHave("compact") && !before.has("compact") || after.mayHave("delete") && !before.has("delete") && expires
	case kafka.RetentionMs, kafka.RetentionBytes:
		return lowered && cleanup.mayHave("delete")
	case remoteStorage:
		return before.has("true") && !after.has("true")
	}
	return lowered && cleanup.mayHave("compact")
}

func (e *topicEdit) keepsForEver(field string) bool {
	return isRetention(field) && same(field, e.after(field).text, "-1")
}

// Demand is how many approvals a change needs for its losses, and why. The zero value asks for none.
type Demand struct {
	Approvals int
	// Why completes "because".
	Why string
}

// Demand is that of the strictest rule which covers one of the losses.
func (s Set) Demand(losses []plan.RecordLoss) (most Demand) {
	for i := range s {
		rule := &s[i]
		if rule.Approvals <= most.Approvals {
			continue
		}
		covered := slices.DeleteFunc(slices.Clone(losses), func(loss plan.RecordLoss) bool { return !rule.covers(loss.Topic) })
		if len(covered) == 0 {
			continue
		}
		how := covered[0].How
		if len(covered) > 1 {
			how += ", and loses records of " + usertext.Count(len(covered)-1, "more topic")
		}
		most = Demand{rule.Approvals, rule.advise(fmt.Sprintf("policy %q asks for %s of a change that loses records, and this %s", rule.Name, usertext.Count(rule.Approvals, "approval"), how))}
	}
	return most
}
