package koc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// input is the valid entries of all files, in order, with the counts that the statistics need.
type input struct {
	spec.Desired
	lines, invalid, exceptions   int
	ignoredACLs, topicDuplicates int
}

// requests counts one for each topic, each config that is set on it, and each binding.
func (in input) requests() int {
	count := len(in.Topics) + len(in.ACLs)
	for _, topic := range in.Topics {
		if !topic.Disabled {
			count += len(topic.Configs)
		}
	}
	return count
}

type inputReader struct {
	input
	options
	report *report
	// first has the place of each topic and ACL entry so far, for the check of duplicates.
	first map[string]string
	// skipped has the names of the topic entries that are invalid.
	skipped map[string]bool
}

func readInput(o options, r *report) input {
	reader := inputReader{options: o, report: r, first: map[string]string{}, skipped: map[string]bool{}}
	for i, name := range o.files {
		reader.read(name, shown(name, i))
	}
	// A delete beside a create is how koc's users write a replacement, and half of that would lose the topic.
	reader.Topics = slices.DeleteFunc(reader.Topics, func(topic spec.Topic) bool {
		half := topic.Disabled && reader.skipped[topic.Name]
		if half {
			r.fail("topic %s is not deleted, since another entry for it is invalid", topic.Name)
		}
		return half
	})
	return reader.input
}

func isCSV(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".csv")
}

func hasKnownExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".csv"}, strings.ToLower(filepath.Ext(name)))
}

func load(name string) ([]byte, error) {
	if !hasKnownExtension(name) {
		return nil, errors.New("only files that end in .yaml, .yml or .csv are read")
	}
	file, err := os.Open(name) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return spec.ReadFile(file)
}

// shown keeps out of the output what names no file, since it may be a piece of a JAAS line that lacks its quotes.
func shown(name string, index int) string {
	if _, err := os.Stat(name); err != nil && !hasKnownExtension(name) {
		return fmt.Sprintf("input %d, which is no file", index+1)
	}
	return kafka.Visible(name)
}

func (r *inputReader) read(path, name string) {
	content, err := load(path)
	if err != nil {
		r.exceptions++
		r.report.fail("%s: %v", name, err)
		return
	}
	parse := spec.ParseForKoc
	if isCSV(path) {
		parse = func(file []byte) (*spec.Spec, kafka.Findings) { return spec.ParseCSV(file, r.csv) }
	}
	parsed, findings := parse(content)
	for _, finding := range findings {
		r.report.finding(finding.In(name)+": ", finding)
	}
	if parsed.Tally.Unusable {
		r.exceptions++
		r.report.fail("%s: nothing of this file is used", name)
		return
	}
	r.lines, r.invalid, r.ignoredACLs = r.lines+parsed.Tally.Entries, r.invalid+parsed.Tally.Invalid, r.ignoredACLs+parsed.Tally.InvalidACLs
	// As in koc, the stricter checks are for YAML only: CSV rows repeat a topic to give it several grants.
	strict := r.validate && !isCSV(path)
	for _, topic := range parsed.Skipped {
		r.skipped[topic] = true
	}
	for _, topic := range parsed.Topics {
		r.addTopic(topic, topic.In(name), strict)
	}
	for _, entry := range parsed.ACLs {
		r.addACL(entry, entry.In(name), strict)
	}
}

// repeats gives the place of an earlier entry with this key, or remembers this one's.
func (r *inputReader) repeats(key, at string) (string, bool) {
	first, repeated := r.first[key]
	if !repeated {
		r.first[key] = at
	}
	return first, repeated
}

func (r *inputReader) addTopic(topic spec.Topic, at string, strict bool) {
	if strict {
		if first, repeated := r.repeats("topic "+topic.Name, at); repeated {
			r.topicDuplicates++
			r.report.fail("%s: topic %s is a duplicate of the one at %s, and is dropped", at, topic.Name, first)
			return
		}
	}
	if topic.ReplicationFactor == 0 {
		topic.ReplicationFactor = r.factor
	}
	// A diff needs none, so an export without them compares as it is.
	if topic.ReplicationFactor == 0 && !topic.Disabled && r.mode == executing {
		r.invalid, r.skipped[topic.Name] = r.invalid+1, true
		r.report.fail("%s: topic %s has no replication factor; give it in the entry, in defaults, in the configuration or with -r", at, topic.Name)
		return
	}
	r.Topics = append(r.Topics, topic)
}

func (r *inputReader) addACL(entry spec.ACLEntry, at string, strict bool) {
	if strict && len(entry.Unexpected) > 0 {
		r.ignoredACLs++
		r.report.fail("%s: expectations.principals doesn't list %s, so this ACL is dropped", at, usertext.JoinSome(entry.Unexpected, 5))
		return
	}
	if strict {
		if first, repeated := r.repeats(entryKey(entry), at); repeated {
			r.ignoredACLs++
			r.report.fail("%s: this ACL on %s is a duplicate of the one at %s, and is dropped", at, entry.Resource, first)
			return
		}
	}
	r.ACLs = slices.AppendSeq(r.ACLs, entry.Bindings())
}

// entryKey is equal for entries that differ at most in disabled, and in the order of their lists.
func entryKey(e spec.ACLEntry) string {
	return fmt.Sprintf("%q %q %q %q %q %q %q", e.Resource.Type, e.Resource.Pattern, e.Resource.Name, e.Permission,
		slices.Sorted(slices.Values(e.Principals)), slices.Sorted(slices.Values(e.Hosts)), slices.Sorted(slices.Values(e.Operations)))
}
