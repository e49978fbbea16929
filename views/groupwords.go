package views

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

func offsetText(offset int64) string {
	return usertext.Number(int(offset))
}

func groupStateLabel(state string) (string, tone) {
	switch state {
	case "Stable":
		return state, good
	case kafka.GroupEmpty:
		return state, neutral
	case "":
		return "Unknown", neutral
	}
	return state, caution
}

// groupStates keeps the chosen state on offer when no group has it.
func groupStates(counts map[string]int, chosen string) []string {
	states := append(slices.Collect(maps.Keys(counts)), chosen)
	slices.Sort(states)
	return slices.DeleteFunc(slices.Compact(states), func(state string) bool { return state == "" })
}

var groupTypeWords = map[kafka.GroupType]struct{ label, about string }{
	kafka.ClassicGroup:  {"Classic", ""},
	kafka.ConsumerGroup: {"Consumer", ""},
	kafka.ShareGroup: {"Share", "This is a share group: its members take single records from the same partitions, as from a queue. " +
		"It commits no offsets, so the console shows no lag for it, and leaves resetting and deleting it to Kafka's kafka-share-groups tool."},
	kafka.StreamsGroup: {"Streams", "This is a Kafka Streams application on the streams protocol. A partition's owner is the member with its active task."},
	kafka.ConnectGroup: {"Connect", "These are the workers of a Kafka Connect cluster, which share out connectors and read no topic as this group. " +
		"Each sink connector has a group of its own, named connect- and the connector's name."},
	kafka.OtherGroup: {"Other", "The members of this group are no consumers: they use it to coordinate, as Schema Registry does to elect a leader. The console shows no lag for it."},
}

func groupTypeLabel(kind kafka.GroupType) string {
	return cmp.Or(groupTypeWords[kind].label, capital(string(kind)))
}

// lagCaveats say what a group's lag leaves out.
func lagCaveats(lag kafka.GroupLag, noOffsets string) string {
	var parts []string
	if noOffsets != "" {
		parts = append(parts, "its offsets, which can't be read since "+noOffsets)
	} else if lag.Unknown > 0 {
		parts = append(parts, usertext.Count(lag.Unknown, "partition")+" whose lag is unknown")
	}
	if lag.Uncommitted > 0 {
		parts = append(parts, usertext.Count(lag.Uncommitted, "partition")+" with records and no commit")
	}
	if lag.Hidden {
		parts = append(parts, "topics outside your grants")
	}
	if len(parts) == 0 {
		return ""
	}
	return "The lag leaves out " + strings.Join(parts, ", and ") + "."
}

func lagText(lag kafka.GroupLag) string {
	switch {
	case !lag.Known() && lag.Unknown == 0 && !lag.Hidden:
		return "no commit"
	case !lag.Known():
		return "unknown"
	case lag.Partial():
		return "≥ " + offsetText(lag.Records)
	}
	return offsetText(lag.Records)
}

func groupTopics(group kafka.GroupSummary) string {
	names := make([]string, len(group.Topics))
	for i, topic := range group.Topics {
		names[i] = topic.Topic
	}
	return usertext.JoinSome(names, 3)
}

// assignedInWords has a line for each topic of a member.
func assignedInWords(member kafka.Consumer) (lines [][2]string) {
	partitions := map[string][]int32{}
	for _, at := range member.Assigned {
		partitions[at.Topic] = append(partitions[at.Topic], at.Partition)
	}
	for _, topic := range member.Topics() {
		lines = append(lines, [2]string{kafka.Visible(topic), cmp.Or(plan.Ranges(partitions[topic]), "no partition")})
	}
	return lines
}

// memberHost drops the slash that Java puts before an address.
func memberHost(member kafka.Consumer) string {
	return strings.TrimPrefix(member.Host, "/")
}

// byLag orders a group's partitions with the unknown ones first, since those may be the worst.
func byLag(positions []kafka.GroupPosition) []kafka.GroupPosition {
	rank := func(p kafka.GroupPosition) uint64 {
		if lag, known := p.Lag(); known {
			return uint64(lag) //nolint:gosec // A known lag is never below 0.
		}
		return 1 << 63
	}
	return slices.SortedStableFunc(slices.Values(positions), func(a, b kafka.GroupPosition) int { return cmp.Compare(rank(b), rank(a)) })
}

// groupFormURL is the form that made a change to a group, filled in as it was.
func groupFormURL(request plan.Request) string {
	if request.Form == plan.GroupDeletionForm {
		return GroupURL(request.Cluster, request.Name, "/delete")
	}
	asked := request.Group
	pairs := []string{"to", string(asked.To), "partitions", plan.Ranges(asked.Partitions)}
	switch asked.To {
	case plan.ToBefore:
		return groupUndoURL(request, asked.Change)
	case plan.ToTime:
		pairs = append(pairs, "time", asked.Time.UTC().Format(time.DateTime+".999"), "zone", "UTC")
	case plan.ToOffset:
		pairs = append(pairs, "offset", strconv.FormatInt(asked.Offset, 10))
	default:
	}
	if !asked.Whole {
		pairs = append(pairs, "topic", asked.Topics[0])
	}
	return GroupURL(request.Cluster, request.Name, "/reset", pairs...)
}

// groupUndoURL previews the reset that takes a group back to where a change found it.
func groupUndoURL(request plan.Request, change int64) string {
	return GroupURL(request.Cluster, request.Name, "/reset", "to", string(plan.ToBefore), "change", strconv.FormatInt(change, 10))
}

// standsAt says where an offset is in its partition.
func standsAt(offset int64, move plan.OffsetMove) string {
	switch {
	case move.End == kafka.None:
		return "lag unknown"
	case offset > move.End:
		return "past the end"
	case offset < move.Oldest:
		return "before the oldest record"
	}
	return "lag " + offsetText(move.End-offset)
}

func shiftInWords(move plan.OffsetMove) string {
	switch shift, known := move.Shift(); {
	case move.From == kafka.None:
		return "first commit"
	case !known || shift == 0:
		return ""
	case shift > 0:
		return "skips " + offsetText(shift)
	default:
		return fmt.Sprintf("reads %s again", offsetText(-shift))
	}
}
