package plan

import (
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/replicas"
	"kastellan/kafka/spec"
)

// Reassign gives a topic another replication factor. Which brokers that takes is settled at apply.
const Reassign Action = "reassign"

// Goals lists the replication factors that the plan changes in place.
func (p *Plan) Goals() []replicas.Goal {
	var goals []replicas.Goal
	for _, step := range p.Steps {
		if step.Action == Reassign {
			goals = append(goals, replicas.Goal{Topic: step.Name, TopicID: step.TopicID, Factor: step.Count(spec.ReplicationFactor)})
		}
	}
	return goals
}

// Throttle is the rate at which the plan's moves copy, if any of them does.
func (p *Plan) Throttle() (rate int64, copies bool) {
	for _, step := range p.Steps {
		if step.Throttle != nil {
			return *step.Throttle, true
		}
	}
	return replicas.Unthrottled, false
}

// withMove adds the steps for another replication factor to a topic's writes. If partitions gain replicas, a
// min.insync.replicas that may rise is taken out of alter: the old replicas alone may be too few for it.
func (t *topicPlanner) withMove(alter, grow Step) []Step {
	if !t.differs(spec.ReplicationFactor) {
		return []Step{alter, grow}
	}
	move, later := t.step(Reassign), t.step(Alter)
	alter.Fields, alter.Owns = slices.Clone(alter.Fields), maps.Clone(alter.Owns)
	handOver(&alter, &move, spec.ReplicationFactor)
	if t.want.ReplicationFactor > t.live.ReplicationFactor {
		move.Throttle = new(t.Throttle)
		if t.Options.Throttle != nil {
			move.Throttle = new(*t.Options.Throttle)
		}
		if slices.ContainsFunc(alter.Fields, mayRaiseMinInsync) {
			later.AfterMove = true
			handOver(&alter, &later, kafka.MinInsyncReplicas)
		}
	}
	return []Step{alter, grow, move, later}
}

// mayRaiseMinInsync also holds for a removal, since the broker's value doesn't show beneath an override.
func mayRaiseMinInsync(field Field) bool {
	return field.Name == kafka.MinInsyncReplicas && (field.After == nil || number(field.After) > number(field.Before))
}

// number is 0 for a value that isn't set.
func number(value *Value) int {
	if value == nil {
		return 0
	}
	n, _ := strconv.Atoi(value.Text)
	return n
}

// handOver gives a field to another step, with what it does to ownership.
func handOver(from, to *Step, name string) {
	at := slices.IndexFunc(from.Fields, func(f Field) bool { return f.Name == name })
	to.Fields, to.Owns = []Field{from.Fields[at]}, map[string]string{}
	from.Fields = slices.Delete(from.Fields, at, at+1)
	if value, owns := from.Owns[name]; owns {
		to.Owns[name] = value
		delete(from.Owns, name)
	}
	if at := slices.Index(from.Releases, name); at >= 0 {
		to.Releases, from.Releases = []string{name}, slices.Delete(slices.Clone(from.Releases), at, at+1)
	}
}

// MovedAfterMove is Moved for the steps that have waited for a move. Only their topics count.
func MovedAfterMove(reviewed, now *Plan) []string {
	waiting := map[string]bool{}
	was, is := Plan{ClusterID: reviewed.ClusterID}, Plan{ClusterID: now.ClusterID}
	bare := func(s Step) Step {
		return Step{Action: s.Action, Kind: s.Kind, Name: s.Name, TopicID: s.TopicID, Fields: s.Fields}
	}
	for _, step := range reviewed.Steps {
		if step.AfterMove {
			waiting[step.Name], was.Steps = true, append(was.Steps, bare(step))
		}
	}
	for _, step := range now.Steps {
		if step.Kind == KindTopic && waiting[step.Name] {
			is.Steps = append(is.Steps, bare(step))
		}
	}
	for _, finding := range now.Findings {
		if waiting[finding.Subject] {
			is.Findings = append(is.Findings, finding.InBrief().WithoutOwner())
		}
	}
	return Moved(&was, &is)
}
