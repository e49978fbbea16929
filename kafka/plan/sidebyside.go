package plan

import (
	"maps"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
)

// Presence is what is known of an object on one of two clusters.
type Presence string

// Only Absent says that the cluster doesn't have it.
const (
	There  Presence = "present"
	Absent Presence = "absent"
	// Ungranted is outside the reader's grants, and Unreadable is kept from the console's login.
	Ungranted  Presence = "hidden"
	Unreadable Presence = "unreadable"
	// ShapeOnly is a topic whose configs the login may not read.
	ShapeOnly Presence = "configs-unreadable"
)

// Likeness is how an object compares.
type Likeness string

// The likenesses, in the order in which they are listed.
const (
	Differs   Likeness = "differs"
	LeftOnly  Likeness = "left-only"
	RightOnly Likeness = "right-only"
	Untold    Likeness = "unknown"
	Alike     Likeness = "same"
)

// Likenesses lists them all.
func Likenesses() []Likeness {
	return []Likeness{Differs, LeftOnly, RightOnly, Untold, Alike}
}

// ShownAs reports whether a filter for a likeness lets this one through. An empty one takes all that aren't alike.
func (l Likeness) ShownAs(show Likeness) bool {
	return l == show || show == "" && l != Alike
}

// Pair is one object on two clusters. The arrays have the left one first.
type Pair struct {
	Kind Kind
	// Name is as a step has it.
	Name     string
	Likeness Likeness
	Presence [2]Presence
	// Fields are those that differ if both have the object, and otherwise all that it has.
	Fields []FieldPair
}

// FieldPair has nil for a value that is not set, or not known.
type FieldPair struct {
	Name   string
	Values [2]*Value
}

// Side is a cluster as one reader may see it.
type Side struct {
	State  *kafka.State
	Covers func(name string) bool
}

// Matches reports whether a name has a text in it, in any letter case.
func Matches(name, text string) bool {
	return text == "" || strings.Contains(strings.ToLower(name), strings.ToLower(text))
}

// TopicsToPair names the topics that either side lists to the reader, sorted. Kafka's own are left out.
func TopicsToPair(sides [2]Side, text string) (names []string) {
	for _, side := range sides {
		for name, topic := range side.State.Topics {
			if side.Covers(name) && !topic.Internal && !kafka.IsInternalTopic(name) && Matches(name, text) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// PairTopics compares shapes and overrides. Each state was read with those of the names that its side covers.
func PairTopics(sides [2]Side, names []string) (pairs []Pair) {
	for _, name := range names {
		pair, overridden := Pair{Kind: KindTopic, Name: name}, map[string]string{}
		var topics [2]kafka.Topic
		for i, side := range sides {
			topic, listed := side.State.Topics[name]
			switch {
			case !side.Covers(name):
				pair.Presence[i] = Ungranted
			case side.State.Absent[name]:
				pair.Presence[i] = Absent
			case !listed:
				pair.Presence[i] = Unreadable
			case topic.Overrides == nil:
				pair.Presence[i], topics[i] = ShapeOnly, topic
			default:
				pair.Presence[i], topics[i] = There, topic
				maps.Copy(overridden, topic.Overrides)
			}
		}
		if topics[0].Name == "" && topics[1].Name == "" {
			continue
		}
		fields := []string{spec.Partitions, spec.ReplicationFactor}
		if !slices.Contains(pair.Presence[:], ShapeOnly) {
			// A throttle belongs to a reassignment, and not to the topic.
			fields = append(fields, slices.DeleteFunc(slices.Sorted(maps.Keys(overridden)), kafka.IsThrottle)...)
		}
		pairs = append(pairs, pair.judged(fields, func(side int, field string) *Value { return liveValue(topics[side], field) }))
	}
	return pairs
}

// PairACLs compares bindings, which are the same or else two.
func PairACLs(sides [2]Side, text string) (pairs []Pair) {
	var acls []kafka.ACL
	for _, side := range sides {
		for acl := range side.State.ACLs {
			if side.Covers(grants.NameOf(acl.Resource)) && (text == "" || Matches(acl.String(), text)) {
				acls = append(acls, acl)
			}
		}
	}
	slices.SortFunc(acls, kafka.CompareACLs)
	for _, acl := range slices.Compact(acls) {
		pair := Pair{Kind: KindACL, Name: acl.String()}
		for i, side := range sides {
			pair.Presence[i] = presenceOf(side.Covers(grants.NameOf(acl.Resource)), side.State.ACLAccess == kafka.ACLsListed, side.State.ACLs[acl])
		}
		pairs = append(pairs, pair.judged(nil, nil))
	}
	return pairs
}

// PairQuotas compares limits.
func PairQuotas(sides [2]Side, text string) (pairs []Pair) {
	either := kafka.Quotas{}
	for _, side := range sides {
		for entity, values := range side.State.Quotas {
			if side.Covers(grants.All) && Matches(entity.String(), text) {
				if either[entity] == nil {
					either[entity] = kafka.QuotaValues{}
				}
				maps.Copy(either[entity], values)
			}
		}
	}
	for _, quota := range either.Sorted() {
		pair := Pair{Kind: KindQuota, Name: quota.String()}
		for i, side := range sides {
			pair.Presence[i] = presenceOf(side.Covers(grants.All), side.State.QuotaAccess == kafka.QuotasListed, len(side.State.Quotas[quota.QuotaEntity]) > 0)
		}
		var keys []string
		for _, key := range quota.Values.Keys() {
			keys = append(keys, string(key))
		}
		pairs = append(pairs, pair.judged(keys, func(side int, key string) *Value {
			if limit, set := sides[side].State.Quotas[quota.QuotaEntity][kafka.QuotaKey(key)]; set {
				return &Value{Text: kafka.QuotaText(limit)}
			}
			return nil
		}))
	}
	return pairs
}

func presenceOf(covered, listed, there bool) Presence {
	switch {
	case !covered:
		return Ungranted
	case !listed:
		return Unreadable
	case there:
		return There
	}
	return Absent
}

// Has reports whether the cluster is known to have the object.
func (p Presence) Has() bool {
	return p == There || p == ShapeOnly
}

// judged takes an override for different from an inherited value, as plans do.
func (p Pair) judged(fields []string, valueOf func(side int, field string) *Value) Pair {
	both := p.Presence[0].Has() && p.Presence[1].Has()
	for _, name := range fields {
		field := FieldPair{Name: name}
		for side, presence := range p.Presence {
			if presence.Has() {
				field.Values[side] = valueOf(side, name)
			}
		}
		if a, b := field.Values[0], field.Values[1]; a == nil || b == nil || a.Inherited != b.Inherited || !SameValue(name, a.Text, b.Text) {
			p.Fields = append(p.Fields, field)
		}
	}
	switch {
	case both && len(p.Fields) > 0:
		p.Likeness = Differs
	case p.Presence == [2]Presence{There, There}:
		p.Likeness = Alike
	case p.Presence[1] == Absent:
		p.Likeness = LeftOnly
	case p.Presence[0] == Absent:
		p.Likeness = RightOnly
	default:
		p.Likeness = Untold
	}
	return p
}
