package plan

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/replicas"
)

// Moved says, a sentence each, how a new plan differs from the one that was reviewed.
func Moved(reviewed, now *Plan) []string {
	if reviewed.ClusterID != now.ClusterID {
		return []string{"the address now answers as cluster " + now.ClusterID + ", not " + reviewed.ClusterID}
	}
	var moved []string
	for _, finding := range now.Findings.Of(kafka.Error) {
		moved = append(moved, finding.Message)
	}
	for _, resource := range now.Opens {
		if _, warned := slices.BinarySearch(reviewed.Opens, resource); !warned {
			moved = append(moved, "this would now remove the last ACL on "+resource+", which may open it to everyone")
		}
	}
	current := make(map[string]Step, len(now.Steps))
	for _, step := range now.Steps {
		current[step.String()] = step
		if step.Widens() && slices.Contains(now.TakesOver, step.Name) && !slices.Contains(reviewed.TakesOver, step.Name) {
			moved = append(moved, "stream "+step.Name+" would now take over group "+kafka.Visible(step.Stream.GroupID)+" on "+step.Stream.Source+
				", which has appeared since, and go on from its offsets")
		}
	}
	for _, was := range reviewed.Steps {
		is, still := current[was.String()]
		delete(current, was.String())
		if !still {
			moved = append(moved, "no longer in the plan: "+was.String())
		} else if difference := stepDifference(was, is); difference != "" {
			moved = append(moved, was.String()+": "+difference)
		}
	}
	for _, step := range now.Steps {
		if _, added := current[step.String()]; added {
			moved = append(moved, "now also needed: "+step.String()+describeFields(step))
		}
	}
	return moved
}

func stepDifference(was, is Step) string {
	if was.TopicID != is.TopicID {
		return "the topic was deleted and created again"
	}
	if was.Schema != nil && is.Schema != nil && schemaDifference(was.Schema, is.Schema) != "" {
		return schemaDifference(was.Schema, is.Schema)
	}
	// Stored steps lose their empty maps, so compare them as they are stored.
	wasJSON, _ := json.Marshal(was)
	isJSON, _ := json.Marshal(is)
	switch {
	case string(wasJSON) == string(isJSON):
		return ""
	case was.Group != nil && is.Group != nil:
		return was.Group.difference(is.Group)
	case !reflect.DeepEqual(was.Returns, is.Returns):
		return "it would start from another cut-over than the one that was reviewed"
	case was.Throttle != nil && is.Throttle != nil && *was.Throttle != *is.Throttle:
		return "reviewed with the throttle " + replicas.RateText(*was.Throttle) + ", but the cluster's is now " + replicas.RateText(*is.Throttle)
	case describeFields(was) == describeFields(is) && was.Kind == KindStream:
		return "the stream, or the cluster that its source stands for, has changed"
	case describeFields(was) == describeFields(is):
		return "what the spec owns of it has changed"
	}
	return "reviewed as" + describeFields(was) + ", but it would now be" + describeFields(is)
}

func describeFields(step Step) string {
	if len(step.Fields) == 0 || step.Registers() || step.DeletesSubject() {
		return ""
	}
	changes := make([]string, len(step.Fields))
	for i, field := range step.Fields {
		changes[i] = field.Name + " " + field.Before.String() + " → " + field.After.String()
	}
	return " (" + strings.Join(changes, "; ") + ")"
}

// String is the value in words. It takes nil.
func (v *Value) String() string {
	switch {
	case v == nil:
		return "not set"
	case v.Inherited:
		return v.Text + " inherited"
	case v.Text == "":
		return strconv.Quote("")
	}
	return v.Text
}
