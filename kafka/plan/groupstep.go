package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Reset sets a group's offsets.
const Reset Action = "reset"

// The forms of groups.
const (
	OffsetResetForm   Form = "offset reset"
	GroupDeletionForm Form = "group deletion"
)

// OffsetTo is a kind of place in a partition.
type OffsetTo string

// ToBefore is where the group was before an earlier change.
const (
	ToEarliest OffsetTo = "earliest"
	ToLatest   OffsetTo = "latest"
	ToTime     OffsetTo = "time"
	ToOffset   OffsetTo = "offset"
	ToBefore   OffsetTo = "before"
)

// OffsetTarget is where a reset is meant to go. It enters the digest as it is, and becomes offsets at apply.
type OffsetTarget struct {
	To     OffsetTo  `json:"to,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	Offset int64     `json:"offset,omitempty"`
	Change int64     `json:"change,omitempty"`
}

func (t OffsetTarget) String() string {
	switch t.To {
	case ToEarliest:
		return "the oldest record"
	case ToLatest:
		return "the end"
	case ToTime:
		return "the first record at or after " + t.Time.UTC().Format("2006-01-02 15:04:05.999") + " UTC"
	case ToOffset:
		return "offset " + strconv.FormatInt(t.Offset, 10)
	}
	return fmt.Sprintf("where it was before change %d", t.Change)
}

// GroupOptions are what a person asks of a group. A deletion has no target.
type GroupOptions struct {
	OffsetTarget
	// Whole asks for all the group's topics. Topics is then filled in, and Pinned set, when the change is proposed,
	// so that it doesn't shrink when the consumers leave.
	Whole  bool     `json:"whole,omitempty"`
	Pinned bool     `json:"pinned,omitempty"`
	Topics []string `json:"topics,omitempty"`
	// Partitions are of the only topic, sorted. None means all.
	Partitions []int32 `json:"partitions,omitempty"`
}

// GroupStep is what a reset or a deletion does. It has nothing that moves while consumers run.
type GroupStep struct {
	OffsetTarget
	Topics []GroupTopic `json:"topics,omitempty"`
	// Creates is set if the group doesn't exist yet.
	Creates bool `json:"creates,omitempty"`
	// Checkpoints is the stream that keeps its place in the group, if any.
	Checkpoints string `json:"checkpoints,omitempty"`
}

// GroupTopic is a topic that a step on a group touches. A deletion has only its name.
type GroupTopic struct {
	Name       string  `json:"name"`
	ID         string  `json:"id,omitempty"`
	Partitions []int32 `json:"partitions,omitempty"`
}

// TopicNames are sorted.
func (g *GroupStep) TopicNames() []string {
	names := make([]string, len(g.Topics))
	for i, topic := range g.Topics {
		names[i] = topic.Name
	}
	return names
}

// AboutGroup reports whether the request resets or deletes a group.
func (r Request) AboutGroup() bool {
	return r.Kind == KindGroup
}

func (r Request) groupInWords() string {
	if r.Form == GroupDeletionForm {
		return "the deletion of group " + kafka.Visible(r.Name)
	}
	return "the offset reset of group " + kafka.Visible(r.Name)
}

// Overtakes reports whether carrying out a request leaves another, about the same object, without the ground that it was reviewed on.
func (r Request) Overtakes(other Request) bool {
	switch {
	case r.Kind == KindScramUser && r.Form != RotationForm:
		// A user who is made again under the name is another one.
		return true
	case !r.AboutGroup():
		return r.Form == other.Form
	case r.Form == GroupDeletionForm || other.Form == GroupDeletionForm:
		return true
	}
	a, b := r.Group, other.Group
	return shareAny(a.Topics, b.Topics) && (a.Partitions == nil || b.Partitions == nil || shareAny(a.Partitions, b.Partitions))
}

func shareAny[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

// Ranges writes sorted partitions as "0-3, 7".
func Ranges(partitions []int32) string {
	var runs []string
	for i := 0; i < len(partitions); i++ {
		first := i
		for i+1 < len(partitions) && partitions[i+1] == partitions[i]+1 {
			i++
		}
		if run := strconv.Itoa(int(partitions[first])); i == first {
			runs = append(runs, run)
		} else {
			runs = append(runs, run+"-"+strconv.Itoa(int(partitions[i])))
		}
	}
	return strings.Join(runs, ", ")
}

func partitionsInWords(partitions []int32) string {
	if len(partitions) == 1 {
		return "partition " + Ranges(partitions)
	}
	return "partitions " + Ranges(partitions)
}

// difference says why a step on a group is no longer the one that was reviewed.
func (g *GroupStep) difference(now *GroupStep) string {
	switch {
	case g.Creates && !now.Creates:
		return "the group didn't exist when this was proposed, and does now"
	case now.Creates && !g.Creates:
		return "the group has been deleted or has expired, and this would create it again"
	case g.Checkpoints != now.Checkpoints:
		return "which stream keeps its checkpoints in the group has changed"
	}
	for _, was := range g.Topics {
		switch i := slices.IndexFunc(now.Topics, func(t GroupTopic) bool { return t.Name == was.Name }); {
		case i < 0 || now.Topics[i].ID == "" && was.ID != "":
			return "topic " + was.Name + " was deleted"
		case now.Topics[i].ID != was.ID:
			return "topic " + was.Name + " was deleted and created again"
		case !reflect.DeepEqual(was.Partitions, now.Topics[i].Partitions):
			return fmt.Sprintf("reviewed for %s of topic %s, which has %d now", usertext.Count(len(was.Partitions), "partition"), was.Name, len(now.Topics[i].Partitions))
		}
	}
	return "it would touch other topics than those that were reviewed"
}
