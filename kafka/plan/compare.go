package plan

import (
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// SameValue compares two values of a field by its type. A broker parses a config and
// prints it again, so 0.0001 comes back as 1.0E-4.
func SameValue(name, a, b string) bool {
	a, b = kafka.TrimConfig(a), kafka.TrimConfig(b)
	if a == b {
		return true
	}
	if name == spec.SchemaText {
		return false
	}
	switch kafka.TypeOfConfig(name) {
	case kafka.ConfigString:
		return false
	case kafka.ConfigBool:
		return sameBool(a, b)
	case kafka.ConfigInt, kafka.ConfigLong, kafka.ConfigDouble:
		return sameNumber(a, b)
	case kafka.ConfigList:
		return slices.Equal(asSet(a), asSet(b))
	default:
		// The order of an unknown list may matter.
		return sameBool(a, b) || sameNumber(a, b) || slices.Equal(asList(a), asList(b))
	}
}

func sameBool(a, b string) bool {
	return strings.EqualFold(a, b) && (strings.EqualFold(a, "true") || strings.EqualFold(a, "false"))
}

// sameNumber keeps whole numbers out of float64, which can't tell large ones apart.
func sameNumber(a, b string) bool {
	wholeA, errA := strconv.ParseInt(a, 10, 64)
	wholeB, errB := strconv.ParseInt(b, 10, 64)
	if errA == nil && errB == nil {
		return wholeA == wholeB
	}
	realA, errA := strconv.ParseFloat(a, 64)
	realB, errB := strconv.ParseFloat(b, 64)
	return errA == nil && errB == nil && realA == realB
}

func asList(value string) []string {
	items := strings.Split(value, ",")
	for i, item := range items {
		items[i] = kafka.TrimConfig(item)
	}
	return items
}

func asSet(value string) []string {
	items := asList(value)
	slices.Sort(items)
	return slices.Compact(items)
}

// Effect says whether a cluster shows what a step was to do.
type Effect int

// Hidden means that the read can't tell, because the login may not see the object.
const (
	Missing Effect = iota
	Present
	Hidden
)

// EffectIn looks for the step's result in a state that was read with ScopeOf.
func (s Step) EffectIn(state *kafka.State) Effect {
	if s.Kind == KindQuota {
		return s.quotaEffectIn(state)
	}
	// A step on a subject shows only in its registry.
	if s.Kind == KindSchema || s.Kind == KindACL && state.ACLAccess != kafka.ACLsListed || s.Kind == KindTopic && state.Denied[s.Name] {
		return Hidden
	}
	if s.holdsIn(state) {
		return Present
	}
	return Missing
}

func (s Step) holdsIn(state *kafka.State) bool {
	if s.Kind == KindACL {
		return state.ACLs[*s.ACL] == (s.Action == Create)
	}
	topic, exists := state.Topics[s.Name]
	sameTopic := exists && topic.ID == s.TopicID
	switch s.Action {
	case Delete:
		return !sameTopic
	case Create:
		return exists && (!sameTopic || topic.ID == "") && s.fieldsHoldIn(topic)
	case Reassign:
		return sameTopic && !topic.Reassigning && s.fieldsHoldIn(topic)
	default:
		return sameTopic && s.fieldsHoldIn(topic)
	}
}

func (s Step) fieldsHoldIn(topic kafka.Topic) bool {
	for _, field := range s.Fields {
		live := liveValue(topic, field.Name)
		isSet := live != nil && !live.Inherited
		if isSet != (field.After != nil) || isSet && !SameValue(field.Name, live.Text, field.After.Text) {
			return false
		}
	}
	return true
}

// liveValue is a field as the cluster has it, or nil.
func liveValue(topic kafka.Topic, name string) *Value {
	switch name {
	case spec.Partitions:
		return &Value{Text: strconv.Itoa(topic.Partitions)}
	case spec.ReplicationFactor:
		text := strconv.Itoa(topic.ReplicationFactor)
		if topic.MostReplicas > topic.ReplicationFactor {
			text += " to " + strconv.Itoa(topic.MostReplicas)
		}
		return &Value{Text: text}
	}
	if text, set := topic.Overrides[name]; set {
		return &Value{Text: text}
	}
	if text, inherited := topic.Inherited[name]; inherited {
		return &Value{Text: text, Inherited: true}
	}
	return nil
}
