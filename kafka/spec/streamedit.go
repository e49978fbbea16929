package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// AddStream adds an entry to a spec's text, whose comments and layout stay. An empty text
// gives a new spec. The stream needn't be valid: the error then says what is wrong with it.
func AddStream(text string, stream Stream) (string, error) {
	alone := "streams:\n" + reindent(stream.entry(), 0, 2)
	parsed, findings := Parse([]byte(alone))
	if mistakes := findings.Of(kafka.Error); len(mistakes) > 0 {
		return "", errors.New(mistakes[0].Message)
	}
	if strings.TrimSpace(text) == "" {
		return alone, nil
	}
	from, fromErr := newOutline(alone, "new")
	to, err := newOutline(text, "chosen")
	if err := cmp.Or(fromErr, err); err != nil {
		return "", err
	}
	if err := checkArrivals(to.spec, parsed); err != nil {
		return "", fmt.Errorf("the spec already has a stream named %s", stream.Name)
	}
	added, ok := to.with(from.parcels(selection{streamList: {true}}))
	if !ok {
		return "", errors.New("the stream can't be added without changing the rest of the spec; add it in the editor")
	}
	return added, nil
}

// entry writes a stream as an item of a block list, without the keys that have their defaults.
func (s Stream) entry() string {
	var lines []string
	scalar := func(key, value, fallback string, style yaml.Style) {
		if value != "" && value != fallback {
			lines = append(lines, key+": "+spelled(value, style, false))
		}
	}
	list := func(key string, values []string) {
		items := make([]string, len(values))
		for i, value := range values {
			items[i] = spelled(value, 0, true)
		}
		if len(items) > 0 {
			lines = append(lines, key+": ["+strings.Join(items, ", ")+"]")
		}
	}
	lines = append(lines, "name: "+spelled(s.Name, 0, false))
	scalar("source", s.Source, "", 0)
	list("clusters", s.Clusters)
	list("topics", s.Topics)
	scalar("pattern", s.Pattern, "", yaml.SingleQuotedStyle)
	scalar("prefix", s.Prefix, "", 0)
	scalar("rename", s.Rename, "", 0)
	scalar("partitioning", string(s.Partitioning), string(kafka.ByIdentity), 0)
	scalar("start", string(s.Start), string(kafka.Earliest), 0)
	scalar(MaxBytesPerSecond, strconv.FormatInt(s.MaxBytesPerSecond, 10), "0", 0)
	scalar(MaxWorkers, strconv.Itoa(s.MaxWorkers), "0", 0)
	scalar(GroupID, s.GroupID, "", 0)
	list("groups", s.Groups)
	if len(s.Labels) > 0 {
		lines = append(lines, "labels:")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		lines = append(lines, "  "+spelled(name, 0, true)+": "+spelled(s.Labels[name], 0, true))
	}
	scalar("disabled", strconv.FormatBool(s.Disabled), "false", 0)
	return "- " + strings.Join(lines, "\n  ") + "\n"
}

// DisableStream puts "disabled: true" into each entry of a stream, and changes nothing else of the text.
func DisableStream(text, name string) (string, error) {
	o, err := newOutline(text, "stream's")
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(o.spec.Streams, func(s Stream) bool { return s.Name == name }) {
		return "", fmt.Errorf("the spec has no stream named %s", usertext.Quote(name))
	}
	want := *o.spec
	want.Streams = slices.Clone(want.Streams)
	var edits []edit
	for _, s := range o.sections {
		list := s.lists[streamList]
		for i, entry := range list.entries {
			if stream := &want.Streams[list.first+i]; stream.Name == name && !stream.Disabled {
				stream.Disabled = true
				if e := o.disabling(usertext.Resolve(entry)); !slices.Contains(edits, e) {
					edits = append(edits, e)
				}
			}
		}
	}
	if disabled := o.apply(edits); want.reads(disabled) {
		return disabled, nil
	}
	return "", fmt.Errorf("stream %s can't be disabled without changing the rest of the spec; do it in the editor", name)
}

// disabling is the edit for one entry. A new key goes after the first, which is mostly the name.
func (g *page) disabling(entry *yaml.Node) edit {
	for i := 0; i+1 < len(entry.Content); i += 2 {
		if key, value := entry.Content[i], entry.Content[i+1]; streamKeys.spell(key.Value) == "disabled" {
			if value.Value == "" {
				colon := g.skip(g.start(key), keyAndColon)
				return edit{colon, colon, " true"}
			}
			return edit{g.valueStart(value), g.end(value), "true"}
		}
	}
	first := entry.Content[0]
	if isFlow(entry) {
		end, pair := g.end(entry.Content[1]), ", disabled: true"
		if first.Style&yaml.DoubleQuotedStyle != 0 {
			pair = `, "disabled": true`
		}
		return edit{end, end, pair}
	}
	if value := entry.Content[1]; value.Kind != yaml.ScalarNode && value.Kind != yaml.AliasNode {
		return edit{g.start(first), g.start(first), "disabled: true\n" + strings.Repeat(" ", first.Column-1)}
	}
	next := g.lineStart(g.lineAt(g.end(entry.Content[1])-1) + 1)
	return edit{next, next, reindent("disabled: true", 0, first.Column-1)}
}
