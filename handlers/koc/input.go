package koc

import (
	"errors"
	"fmt"
	"io"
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
}

func readInput(o options, r *report) input {
	reader := inputReader{options: o, report: r, first: map[string]string{}}
	for _, name := range o.files {
		reader.read(name)
	}
	return reader.input
}

func place(file string, at kafka.Position) string {
	if at.Line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d:%d", file, at.Line, at.Column)
}

func isCSV(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".csv")
}

func load(name string) ([]byte, error) {
	if extension := strings.ToLower(filepath.Ext(name)); !isCSV(name) && extension != ".yaml" && extension != ".yml" {
		// What isn't a file's name is most likely a piece of an unquoted JAAS line.
		return nil, errors.New("only files that end in .yaml, .yml or .csv are read")
	}
	file, err := os.Open(name) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	// The parser refuses what is this long, in any encoding.
	return io.ReadAll(io.LimitReader(file, 4*spec.MaxBytes+8))
}

// shown keeps out of the output an argument that may be part of a login.
func shown(name string) string {
	if _, err := os.Stat(name); err != nil && strings.ContainsAny(name, "=;\"'") { //nolint:gosec // The user names the file.
		return "an argument that looks like part of an unquoted option"
	}
	return kafka.Visible(name)
}

func (r *inputReader) read(name string) {
	content, err := load(name)
	if name = shown(name); err != nil {
		r.exceptions++
		r.report.fail("%s: %v", name, err)
		return
	}
	parse := spec.ParseForKoc
	if isCSV(name) {
		parse = func(file []byte) (*spec.Spec, kafka.Findings) { return spec.ParseCSV(file, r.csv) }
	}
	parsed, findings := parse(content)
	for _, finding := range findings {
		r.report.finding(place(name, finding.Position)+": ", finding)
	}
	if parsed.Tally.Unusable {
		r.exceptions++
		r.report.fail("%s: nothing of this file is used", name)
		return
	}
	r.lines, r.invalid, r.ignoredACLs = r.lines+parsed.Tally.Entries, r.invalid+parsed.Tally.Invalid, r.ignoredACLs+parsed.Tally.InvalidACLs
	// As in koc, the stricter checks are for YAML only: CSV rows repeat a topic to give it several grants.
	strict := r.validate && !isCSV(name)
	for _, topic := range parsed.Topics {
		r.addTopic(topic, place(name, topic.Position), strict)
	}
	for _, entry := range parsed.ACLs {
		r.addACL(entry, place(name, entry.Position), strict)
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
		r.invalid++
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
