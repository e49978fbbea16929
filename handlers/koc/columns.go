package koc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// The two-column JSON of a diff, laid out as koc prints it.

const (
	leftWidth      = 77
	separatorWidth = 149
)

var nothing = object(member("comment", "There is no comparable definition."))

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSpace(quoted.String())
}

func member(name, value string) string {
	return quote(name) + " : " + quote(value)
}

// object takes members that may have several lines.
func object(members ...string) []string {
	if len(members) == 0 {
		return []string{"{ }"}
	}
	return strings.Split("{\n  "+strings.ReplaceAll(strings.Join(members, ",\n"), "\n", "\n  ")+"\n}", "\n")
}

func writeLegend(text *strings.Builder, what string) {
	text.WriteString(" There are differences in " + what + ".\nLEGEND:\n < [INPUT]\n > [ACTUAL]\n----------------------------------\n")
}

// writePair widens the left column for a long name, rather than cutting it.
func writePair(text *strings.Builder, left, right []string) {
	width := leftWidth
	for _, line := range left {
		width = max(width, utf8.RuneCountInString(line)+1)
	}
	for i := range max(len(left), len(right)) {
		line := ""
		if i < len(left) {
			line = left[i]
		}
		if i < len(right) {
			line = fmt.Sprintf("%-*s| %s", width, line, right[i])
		}
		text.WriteString("  " + line + "\n")
	}
	text.WriteString("\n" + strings.Repeat("-", separatorWidth) + "\n\n")
}

func aclMembers(acl kafka.ACL) []string {
	return []string{
		member("resourceType", string(acl.Type)), member("mask", acl.Name), member("patternType", string(acl.Pattern)), member("principal", acl.Principal),
		member("operation", string(acl.Operation)), member("host", acl.Host), member("permissionType", string(acl.Permission)),
	}
}

// topicView is one side of a topic. A number that isn't known is -1.
type topicView struct {
	name               string
	factor, partitions int
	configs            map[string]string
}

// liveTopic has the effective values of koc's four configs, and of any other that the entry names.
func liveTopic(topic kafka.Topic, want spec.Topic) topicView {
	view := topicView{topic.Name, topic.ReplicationFactor, topic.Partitions, map[string]string{}}
	if want.ReplicationFactor == topic.ReplicationFactor {
		// Where partitions have different numbers of replicas, show the one that differs.
		view.factor = topic.MostReplicas
	}
	for _, name := range slices.AppendSeq(spec.KocConfigs(), maps.Keys(want.Configs)) {
		for _, values := range []map[string]string{topic.Inherited, topic.Overrides} {
			if value, set := values[name]; set {
				view.configs[name] = value
			}
		}
	}
	return view
}

// with lays an entry over the view, so that what the entry doesn't name shows as equal.
func (v topicView) with(want spec.Topic) topicView {
	configs := map[string]string{}
	maps.Copy(configs, v.configs)
	maps.Copy(configs, want.Configs)
	return topicView{want.Name, cmp.Or(want.ReplicationFactor, v.factor), cmp.Or(want.Partitions, v.partitions), configs}
}

func (v topicView) lines() []string {
	var others []string
	for _, name := range slices.Sorted(maps.Keys(v.configs)) {
		if name != kafka.MaxMessageBytes {
			others = append(others, member(name, v.configs[name]))
		}
	}
	return object(
		member("name", v.name), fmt.Sprintf(`"replicationFactor" : %d`, v.factor), fmt.Sprintf(`"partitions" : %d`, v.partitions),
		`"others" : `+strings.Join(object(others...), "\n"), `"maxMessageSize" : `+cmp.Or(v.configs[kafka.MaxMessageBytes], "-1"),
	)
}

// jsonFields names differing fields as the JSON has them, in its order.
func jsonFields(fields []string) []string {
	names := map[string]string{spec.ReplicationFactor: "replicationFactor", spec.Partitions: "partitions", kafka.MaxMessageBytes: "maxMessageSize"}
	return slices.DeleteFunc([]string{"replicationFactor", "partitions", "others", "maxMessageSize"}, func(name string) bool {
		return !slices.ContainsFunc(fields, func(field string) bool { return cmp.Or(names[field], "others") == name })
	})
}
