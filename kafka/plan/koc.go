package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// KocPlan is a plan by kafka-object-creator's rules: nothing is owned, nothing that is left out
// is removed, and an error finding stands for one object that has no steps, not for the whole plan.
type KocPlan struct {
	Plan
	// These count the requests that have no step, as koc does.
	IgnoredCreates, IgnoredDeletes, IgnoredAlters int
}

// MakeForKoc plans entries that may repeat an object. Within each phase they keep their order.
func MakeForKoc(entries spec.Desired, state *kafka.State) *KocPlan {
	k := &KocPlan{}
	p := planner{Input: Input{State: state}, plan: Plan{ClusterID: state.ClusterID}}
	p.Desired = p.mergeRepeats(entries)
	disabled := map[string]bool{}
	for _, entry := range entries.Topics {
		// Every entry counts as ignored, until planning finds that it is needed.
		if entry.Disabled {
			k.IgnoredDeletes, disabled[entry.Name] = k.IgnoredDeletes+1, true
		} else {
			k.IgnoredCreates++
		}
	}
	for _, want := range p.Desired.Topics {
		t := topicPlanner{planner: &p, want: want, named: namedFields(want), live: state.Topics[want.Name]}
		_, exists := state.Topics[want.Name]
		if disabled[want.Name] && (exists || state.Denied[want.Name]) {
			k.IgnoredDeletes--
		}
		if !want.Disabled && (!exists || want.Recreate || state.Denied[want.Name]) {
			k.IgnoredCreates--
		}
		k.IgnoredAlters += t.planForKoc(exists)
	}
	p.checkCollisions(p.Desired.Topics)
	p.checkNewCollisions()
	p.planBindingsForKoc()
	k.Plan = p.plan
	k.Drop(k.Findings)
	slices.SortStableFunc(k.Steps, func(a, b Step) int { return cmp.Compare(a.Phase(), b.Phase()) })
	return k
}

// checkNewCollisions refuses the second of two new names that Kafka takes for one. The broker would pass each alone.
func (p *planner) checkNewCollisions() {
	first := map[string]string{}
	for _, step := range p.plan.Steps {
		if key := kafka.CollisionKey(step.Name); step.Action == Create && first[key] == "" {
			first[key] = step.Name
		} else if step.Action == Create {
			p.find(kafka.Error, kafka.Position{}, `topic %s collides with %s: Kafka takes "." and "_" for the same character`, step.Name, first[key]).Subject = step.Name
		}
	}
}

// Drop takes out the steps of each topic that an error finding is about. For a replacement that is also its delete.
func (k *KocPlan) Drop(findings kafka.Findings) {
	refused := map[string]bool{}
	for _, finding := range findings.Of(kafka.Error) {
		refused[finding.Subject] = true
	}
	k.Steps = slices.DeleteFunc(k.Steps, func(step Step) bool { return step.Kind == KindTopic && refused[step.Name] })
}

// mergeRepeats gives each object once, as it ends up when all deletes of topics run before
// the creates, and all creates of bindings before the deletes.
func (p *planner) mergeRepeats(entries spec.Desired) spec.Desired {
	var merged spec.Desired
	topics := make(map[string]int, len(entries.Topics))
	for _, topic := range entries.Topics {
		i, repeated := topics[topic.Name]
		if !repeated {
			topics[topic.Name], merged.Topics = len(merged.Topics), append(merged.Topics, topic)
			continue
		}
		switch first := &merged.Topics[i]; {
		case first.Disabled != topic.Disabled:
			p.find(kafka.Warning, topic.Position, "topic %s is both deleted and created, so every run replaces it and its data", topic.Name)
			if first.Disabled {
				*first = topic
			}
			first.Recreate = true
		case !topic.Disabled && (first.Recreate != topic.Recreate || !maps.Equal(namedFields(*first), namedFields(topic))):
			p.find(kafka.Warning, topic.Position, "topic %s is declared again with other values; the first entry counts", topic.Name)
		}
	}
	bindings := make(map[kafka.ACL]int, len(entries.ACLs))
	merged.ACLs = make([]spec.Binding, 0, len(entries.ACLs))
	for _, binding := range entries.ACLs {
		if i, repeated := bindings[binding.ACL]; !repeated {
			bindings[binding.ACL], merged.ACLs = len(merged.ACLs), append(merged.ACLs, binding)
		} else if merged.ACLs[i].Disabled != binding.Disabled {
			p.find(kafka.Warning, binding.Position, "%s is both created and deleted; it is deleted", binding.ACL)
			merged.ACLs[i].Disabled = true
		}
	}
	return merged
}

// planForKoc returns how many alterations it ignores.
func (t *topicPlanner) planForKoc(exists bool) int {
	switch {
	case !t.isReadable():
	case t.want.Disabled:
		if exists && t.mayDestroy() {
			t.delete(false)
		}
	case !exists && kafka.IsInternalTopic(t.want.Name):
		t.refuse("topic %s is internal: Kafka creates it itself", t.want.Name)
	case !exists:
		t.create(t.named, false)
	case !t.want.Recreate:
		return t.alterForKoc()
	case t.mayDestroy():
		t.delete(true)
		t.create(t.named, true)
	}
	return 0
}

// alterForKoc compares effective values, so one that the topic inherits is left unpinned.
func (t *topicPlanner) alterForKoc() (ignored int) {
	alter := t.step(Alter)
	for _, name := range differingFields(t.want, t.live) {
		field := Field{Name: name, Before: liveValue(t.live, name), After: &Value{Text: t.named[name]}}
		switch {
		case !field.IsConfig():
			t.find(kafka.Warning, t.want.Position, "topic %s exists with %s %s, and keeps that; only recreate: true, which deletes its data, makes it %s",
				t.want.Name, name, field.Before.Text, field.After.Text)
		case name == kafka.MaxMessageBytes && lowers(field):
			ignored++
			t.find(kafka.Warning, t.want.Position, "%s of topic %s is not lowered from %s to %s, since that could break its producers",
				name, t.want.Name, field.Before.Text, field.After.Text)
		default:
			alter.Fields = append(alter.Fields, field)
		}
	}
	if len(alter.Fields) > 0 {
		t.add(alter)
	}
	return ignored
}

func lowers(field Field) bool {
	if field.Before == nil {
		return false
	}
	before, _ := strconv.Atoi(field.Before.Text)
	after, _ := strconv.Atoi(field.After.Text)
	return after < before
}

// differingFields lists the fields that an entry names and that have another effective value on the topic.
func differingFields(want spec.Topic, live kafka.Topic) []string {
	named := namedFields(want)
	return slices.DeleteFunc(sortedFields(named), func(name string) bool {
		value := liveValue(live, name)
		return value != nil && SameValue(name, value.Text, named[name])
	})
}

func (p *planner) planBindingsForKoc() {
	if len(p.Desired.ACLs) == 0 {
		return
	}
	if p.State.ACLAccess != kafka.ACLsListed {
		p.refuseACLs()
		return
	}
	first := len(p.plan.Steps)
	p.plan.Steps = slices.Grow(p.plan.Steps, len(p.Desired.ACLs))
	for _, binding := range p.Desired.ACLs {
		switch exists := p.State.ACLs[binding.ACL]; {
		case binding.Disabled && exists:
			p.addACL(Delete, binding.ACL)
		case !binding.Disabled && !exists:
			p.addACL(Create, binding.ACL)
		}
	}
	p.checkAccess(p.plan.Steps[first:])
}
