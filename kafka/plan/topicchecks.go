package plan

import (
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// checkCollisions refuses a new topic whose name Kafka takes for that of one that stays.
func (p *planner) checkCollisions(declared []spec.Topic) {
	isNew := map[string]spec.Topic{}
	disabled := map[string]bool{}
	for _, topic := range declared {
		if topic.Disabled {
			disabled[topic.Name] = true
		} else if p.State.Absent[topic.Name] {
			isNew[kafka.CollisionKey(topic.Name)] = topic
		}
	}
	if len(isNew) == 0 {
		return
	}
	taken := map[string]string{}
	for name := range p.State.Topics {
		if topic, collides := isNew[kafka.CollisionKey(name)]; collides && !disabled[name] {
			taken[topic.Name] = name
		}
	}
	for _, topic := range declared {
		if existing, collides := taken[topic.Name]; collides {
			p.find(kafka.Error, topic.Position,
				`topic %s collides with the existing topic %s: Kafka takes "." and "_" for the same character`, topic.Name, existing).Subject = topic.Name
		}
	}
}

// checkMinInsync takes the fields that the topic will have.
func (t *topicPlanner) checkMinInsync(fields map[string]string) {
	minimum, _ := strconv.Atoi(fields[kafka.MinInsyncReplicas])
	replicas, _ := strconv.Atoi(fields[spec.ReplicationFactor])
	if replicas == 0 {
		replicas = t.State.DefaultReplicationFactor
	}
	if replicas > 0 && minimum > replicas {
		t.find(kafka.Warning, t.want.Position,
			"topic %s would have min.insync.replicas %d but replication factor %d; writes with acks=all then need every replica, "+
				"and brokers before 3.7 refuse them", t.want.Name, minimum, replicas).Ground = kafka.Consequence
	}
}

// warnOfFallback speaks up for the overrides whose removal can delete records.
func (t *topicPlanner) warnOfFallback(name string) {
	if name == kafka.RetentionMs || name == kafka.RetentionBytes || name == kafka.CleanupPolicy {
		t.find(kafka.Warning, t.want.Position,
			"%s of topic %s goes back to the broker's default, which may delete records that are kept now", name, t.want.Name).Ground = kafka.Consequence
	}
}
