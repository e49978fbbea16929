package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// topicPlanner plans one declared topic.
type topicPlanner struct {
	*planner
	want spec.Topic
	// named are the fields that the spec gives a value.
	named  map[string]string
	object Object
	live   kafka.Topic
}

func (p *planner) planTopics() {
	declared := slices.Clone(p.Desired.Topics)
	slices.SortFunc(declared, func(a, b spec.Topic) int { return cmp.Compare(a.Name, b.Name) })
	isDeclared := make(map[string]bool, len(declared))
	for _, want := range declared {
		isDeclared[want.Name] = true
		t := topicPlanner{planner: p, want: want, named: namedFields(want), object: Object{KindTopic, want.Name}}
		t.planTopic()
	}
	p.checkCollisions(declared)
	p.checkTicks(declared)

	var leftOut []string
	for object := range p.owners.mine {
		if object.Kind == KindTopic && !isDeclared[object.Key] {
			leftOut = append(leftOut, object.Key)
		}
	}
	slices.Sort(leftOut)
	for _, name := range leftOut {
		p.add(Step{Action: Release, Kind: KindTopic, Name: name, TopicID: p.State.Topics[name].ID})
	}
}

func namedFields(topic spec.Topic) map[string]string {
	named := make(map[string]string, len(topic.Configs)+2)
	maps.Copy(named, topic.Configs)
	if topic.Partitions > 0 {
		named[spec.Partitions] = strconv.Itoa(topic.Partitions)
	}
	if topic.ReplicationFactor > 0 {
		named[spec.ReplicationFactor] = strconv.Itoa(topic.ReplicationFactor)
	}
	return named
}

// fieldOrder puts the shape before the configs.
func fieldOrder(a, b string) int {
	rank := func(name string) int { return slices.Index([]string{spec.ReplicationFactor, spec.Partitions}, name) }
	return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a, b))
}

func sortedFields(fields map[string]string) []string {
	return slices.SortedFunc(maps.Keys(fields), fieldOrder)
}

func (t *topicPlanner) find(severity kafka.Severity, at kafka.Position, format string, args ...any) *kafka.Finding {
	finding := t.planner.find(severity, at, format, args...)
	finding.Subject = t.want.Name
	return finding
}

func (t *topicPlanner) refuse(format string, args ...any) *kafka.Finding {
	return t.find(kafka.Error, t.want.Position, format, args...)
}

func (t *topicPlanner) step(action Action) Step {
	return Step{Action: action, Kind: KindTopic, Name: t.want.Name, TopicID: t.live.ID}
}

func (t *topicPlanner) planTopic() {
	name := t.want.Name
	live, exists := t.State.Topics[name]
	t.live = live
	switch {
	case !t.isReadable():
	case t.want.Disabled:
		t.planDisabled(exists)
	case !t.agreesWithOwners():
	case !exists && kafka.IsInternalTopic(name):
		t.refuse("topic %s is internal: Kafka creates it itself", name)
	case !exists:
		fields := t.lostFields(true)
		maps.Copy(fields, t.named)
		t.create(fields, false)
	default:
		t.planExisting()
	}
}

func (t *topicPlanner) isReadable() bool {
	switch name := t.want.Name; {
	case t.State.Denied[name]:
		t.refuse("the login %s may not read topic %s, so it can't tell what is there; it needs describe and describeconfigs on it", t.State.Principal, name)
	case !t.State.Knows(name):
		t.refuse("topic %s was not read from the cluster", name)
	default:
		return true
	}
	return false
}

func (t *topicPlanner) agreesWithOwners() bool {
	agrees := true
	for _, claim := range t.owners.others[t.object] {
		if value, named := t.named[claim.Field]; named && !SameValue(claim.Field, value, claim.Value) {
			agrees = false
			t.refuse("%s of topic %s is %s here, but spec %s owns it with the value %s; remove it from one of the two specs, and apply that first",
				claim.Field, t.want.Name, kafka.Visible(value), claim.Spec, kafka.Visible(claim.Value)).Owner = claim.Spec
		}
	}
	return agrees
}

// mayDestroy refuses to delete what is Kafka's or another spec's.
func (t *topicPlanner) mayDestroy() bool {
	if t.live.Internal || kafka.IsInternalTopic(t.want.Name) {
		t.refuse("topic %s is internal to Kafka, and is never deleted", t.want.Name)
		return false
	}
	if claim, shared := t.owners.other(t.object, ""); shared {
		t.refuse("topic %s can't be deleted while spec %s owns it; remove it there first", t.want.Name, claim.Spec).Owner = claim.Spec
		return false
	}
	return true
}

func (t *topicPlanner) planDisabled(exists bool) {
	switch {
	case !t.mayDestroy():
	case exists:
		t.delete(false)
	case t.owners.isMine(t.object):
		t.add(t.step(Release))
	}
}

func (t *topicPlanner) delete(recreate bool) {
	step := t.step(Delete)
	step.Recreate = recreate
	for _, name := range sortedFields(t.liveFields()) {
		step.Fields = append(step.Fields, Field{Name: name, Before: liveValue(t.live, name)})
	}
	t.add(step)
	if t.State.Lacks.TopicIDs {
		t.find(kafka.Warning, t.want.Position, "topic %s has no id, as none has before Kafka 2.8, so it is deleted by name; "+
			"if someone creates it again with the same settings before the apply, that new topic is deleted", t.want.Name)
	}
}

func (t *topicPlanner) create(fields map[string]string, recreate bool) {
	step := t.step(Create)
	step.Recreate, step.Owns = recreate, t.named
	for _, name := range sortedFields(fields) {
		step.Fields = append(step.Fields, Field{Name: name, After: &Value{Text: fields[name]}})
	}
	t.add(step)
	t.checkMinInsync(fields)
}

// differs reports whether the spec names a field and the topic doesn't have that value set.
func (t *topicPlanner) differs(name string) bool {
	value, named := t.named[name]
	live := liveValue(t.live, name)
	return named && (live == nil || live.Inherited || !SameValue(name, live.Text, value))
}

func (t *topicPlanner) planExisting() {
	name := t.want.Name
	reshaped := t.differs(spec.Partitions) || t.differs(spec.ReplicationFactor)
	if lost := t.lostShape(); lost != "" {
		t.find(kafka.Warning, t.want.Position, "an earlier change deleted topic %s, and something else created it again; it had %s, which only a recreate restores", name, lost)
		reshaped = reshaped || t.want.Recreate
	}
	if t.want.Recreate && !reshaped {
		t.plan.Offers.Recreate = append(t.plan.Offers.Recreate, name)
	}
	recreates := t.want.Recreate && (reshaped || slices.Contains(t.Options.Recreate, name))
	switch {
	case t.live.MayBeReassigning && (reshaped || recreates):
		t.refuse("topic %s has replicas that are out of sync, and the cluster doesn't tell whether they are being reassigned, so its replication factor isn't known; "+
			"plan again when they are in sync. Telling takes Kafka 2.4, and describe on the cluster", name)
	case recreates:
		t.recreate()
	case reshaped && t.live.Internal:
		t.refuse("topic %s is internal to Kafka; its partitions and replication factor can't be changed from a spec", name)
	case reshaped && !t.canReshape():
	default:
		if t.want.Recreate {
			t.find(kafka.Note, t.want.Position,
				"topic %s has recreate: true, but its partitions and replication factor are right, so it is kept", name)
		}
		t.update()
	}
}

func (t *topicPlanner) canReshape() bool {
	fewer := t.want.Partitions > 0 && t.want.Partitions < t.live.Partitions
	if fewer {
		t.refuse("topic %s has %d partitions and Kafka can't lower that to %d; recreate: true would, by deleting the topic and all its data",
			t.want.Name, t.live.Partitions, t.want.Partitions)
	}
	if t.differs(spec.ReplicationFactor) && t.live.Reassigning {
		t.refuse("topic %s is being reassigned already; change its replication factor when that has ended", t.want.Name)
		return false
	}
	// Kafka gives new partitions as many replicas as partition 0 has at that moment, old and new together.
	if !fewer && t.live.Reassigning {
		t.refuse("topic %s is being reassigned, so new partitions could get the wrong number of replicas; add them when that has ended", t.want.Name)
		return false
	}
	return !fewer
}

// dropped lists the fields that the spec owns and no longer names.
func (t *topicPlanner) dropped() []string {
	return slices.DeleteFunc(sortedFields(t.owners.mine[t.object]), func(name string) bool {
		_, named := t.named[name]
		return named
	})
}

// removes reports whether a dropped field goes from the cluster, rather than being released.
func (t *topicPlanner) removes(name string) bool {
	_, set := t.live.Overrides[name]
	if _, shared := t.owners.other(t.object, name); !set || shared {
		return false
	}
	t.plan.Offers.Release = true
	if !t.Options.Release {
		t.warnOfFallback(name)
	}
	return !t.Options.Release
}

// update changes an existing topic in place. Adopting and releasing ride on the first write.
func (t *topicPlanner) update() {
	alter, grow, ownership := t.step(Alter), t.step(AddPartitions), t.step(Adopt)
	alter.Owns, grow.Owns, ownership.Owns = map[string]string{}, map[string]string{}, map[string]string{}
	var same []Field
	for _, name := range sortedFields(t.named) {
		value := t.named[name]
		field := Field{Name: name, Before: liveValue(t.live, name), After: &Value{Text: value}}
		switch {
		case !t.differs(name):
			same = append(same, field)
			if owned, mine := t.owners.mine[t.object][name]; !mine || !SameValue(name, owned, value) {
				ownership.Owns[name] = value
			}
		case name == spec.Partitions:
			grow.Fields, grow.Owns[name] = []Field{field}, value
		default:
			alter.Fields, alter.Owns[name] = append(alter.Fields, field), value
		}
	}
	for _, name := range t.dropped() {
		live := liveValue(t.live, name)
		if t.removes(name) {
			alter.Fields, alter.Releases = append(alter.Fields, Field{Name: name, Before: live}), append(alter.Releases, name)
		} else {
			same, ownership.Releases = append(same, Field{Name: name, Before: live, After: live}), append(ownership.Releases, name)
		}
	}
	lost := t.lostFields(false)
	for _, name := range sortedFields(lost) {
		alter.Fields = append(alter.Fields, Field{Name: name, Before: liveValue(t.live, name), After: &Value{Text: lost[name]}})
	}
	t.plan.Same.Topics[t.want.Name] = same
	t.addUpdates(t.withMove(alter, grow), ownership)
	if len(alter.Fields) > 0 {
		after := t.liveFields()
		maps.Copy(after, t.named)
		_, removed := alter.Configs()
		for _, name := range removed {
			delete(after, name)
		}
		t.checkMinInsync(after)
	}
}

func (t *topicPlanner) addUpdates(writes []Step, ownership Step) {
	writes = slices.DeleteFunc(writes, func(s Step) bool { return len(s.Fields) == 0 })
	switch {
	case len(writes) > 0:
		maps.Copy(writes[0].Owns, ownership.Owns)
		writes[0].Releases = append(writes[0].Releases, ownership.Releases...)
		t.plan.Steps = append(t.plan.Steps, writes...)
	case len(ownership.Owns) > 0 || !t.owners.isMine(t.object):
		t.add(ownership)
	case len(ownership.Releases) > 0:
		ownership.Action = Release
		t.add(ownership)
	}
}
