package plan

import (
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// liveFields are the fields that are set on the topic.
func (t *topicPlanner) liveFields() map[string]string {
	fields := map[string]string{}
	for name, value := range t.live.Overrides {
		// Throttles come and go, and name the replicas of the old topic.
		if !kafka.IsThrottle(name) {
			fields[name] = value
		}
	}
	fields[spec.Partitions] = strconv.Itoa(t.live.Partitions)
	fields[spec.ReplicationFactor] = strconv.Itoa(t.live.ReplicationFactor)
	return fields
}

// recreate replaces the topic. What the spec doesn't name is carried over.
func (t *topicPlanner) recreate() {
	if !t.mayDestroy() {
		return
	}
	fields := t.liveFields()
	for _, name := range t.dropped() {
		if t.removes(name) {
			delete(fields, name)
		}
	}
	maps.Copy(fields, t.lostFields(true))
	maps.Copy(fields, t.named)
	t.delete(true)
	t.create(fields, true)
	if t.State.AutoCreates {
		t.find(kafka.Warning, t.want.Position, "this cluster may auto-create topics, so a running client can bring %s back with the broker's "+
			"defaults between the delete and the create; stop its clients first", t.want.Name)
	}
}

// carried are the fields that an unfinished replacement was to carry over from the topic that
// it deleted, and that the spec still doesn't name.
func (t *topicPlanner) carried() []Field {
	step := t.Unfinished[t.want.Name]
	return slices.DeleteFunc(slices.Clone(step.Fields), func(field Field) bool {
		_, wasNamed := step.Owns[field.Name]
		_, isNamed := t.named[field.Name]
		return wasNamed || isNamed
	})
}

// lostFields are the carried fields that the topic doesn't have now. Only a create can restore the shape.
func (t *topicPlanner) lostFields(withShape bool) map[string]string {
	lost := map[string]string{}
	for _, field := range t.carried() {
		if _, isSet := t.live.Overrides[field.Name]; !isSet && (withShape || field.IsConfig()) {
			lost[field.Name] = field.After.Text
		}
	}
	if len(lost) > 0 {
		t.find(kafka.Note, t.want.Position, "an earlier change deleted topic %s and failed before it was created again; this restores its %s",
			t.want.Name, usertext.Join(sortedFields(lost)))
	}
	return lost
}

// lostShape says in words how the topic's shape differs from what an unfinished replacement was to carry over.
func (t *topicPlanner) lostShape() string {
	var lost []string
	for _, field := range t.carried() {
		if !field.IsConfig() && liveValue(t.live, field.Name).Text != field.After.Text {
			lost = append(lost, field.Name+" "+field.After.Text)
		}
	}
	return usertext.Join(lost)
}

// checkTicks refuses a request to recreate a topic that the spec doesn't allow to be recreated.
func (p *planner) checkTicks(declared []spec.Topic) {
	allowed := map[string]bool{}
	for _, topic := range declared {
		allowed[topic.Name] = topic.Recreate && !topic.Disabled
	}
	for _, name := range p.Options.Recreate {
		if !allowed[name] {
			p.find(kafka.Error, kafka.Position{}, "topic %s can't be recreated: the spec doesn't declare it with recreate: true", usertext.Quote(name))
		}
	}
}
