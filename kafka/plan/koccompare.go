package plan

import (
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// Comparison is where a cluster differs from some entries, by effective values, and what it has besides.
type Comparison struct {
	Topics []TopicDifference
	// Bindings are those that are missing, and the disabled ones that exist.
	Bindings []spec.Binding
	// OtherTopics and OtherBindings are what no entry names, sorted. Internal topics are left out.
	OtherTopics   []string
	OtherBindings []kafka.ACL
}

// TopicDifference is an entry that the cluster doesn't match.
type TopicDifference struct {
	Want   spec.Topic
	Exists bool
	// Fields are those that differ, on a topic that exists and should.
	Fields []string
}

// CompareForKoc takes entries as MakeForKoc does, and a state that knows all that they name.
func CompareForKoc(entries spec.Desired, state *kafka.State) Comparison {
	var c Comparison
	desired := new(planner).mergeRepeats(entries)
	otherTopics, otherBindings := maps.Clone(state.Topics), maps.Clone(state.ACLs)
	for _, want := range desired.Topics {
		live, exists := state.Topics[want.Name]
		difference := TopicDifference{Want: want, Exists: exists}
		if exists && !want.Disabled {
			difference.Fields = differingFields(want, live)
		}
		if exists == want.Disabled || len(difference.Fields) > 0 {
			c.Topics = append(c.Topics, difference)
		}
		delete(otherTopics, want.Name)
	}
	for _, binding := range desired.ACLs {
		if state.ACLs[binding.ACL] == binding.Disabled {
			c.Bindings = append(c.Bindings, binding)
		}
		delete(otherBindings, binding.ACL)
	}
	maps.DeleteFunc(otherTopics, func(name string, topic kafka.Topic) bool { return topic.Internal || kafka.IsInternalTopic(name) })
	c.OtherTopics, c.OtherBindings = slices.Sorted(maps.Keys(otherTopics)), slices.SortedFunc(maps.Keys(otherBindings), kafka.CompareACLs)
	return c
}
