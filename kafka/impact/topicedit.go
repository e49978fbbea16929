package impact

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// topicEdit is what all the steps on one topic make of it together.
type topicEdit struct {
	// Topic is as it is now. Only the name is set if it doesn't exist.
	kafka.Topic
	deleted, created bool
	// outdated is set if the cluster no longer has the topic that the steps were planned for.
	outdated bool
	// minimumWaits is set if min.insync.replicas changes only after the replicas have moved.
	minimumWaits bool
	// fields are the values that the steps give. That of a removed override is nil.
	fields map[string]*plan.Value
	// fallback is the broker's value for a config, if that is known.
	fallback func(name string) (string, bool)
}

func topicEdits(in Input) []*topicEdit {
	var edits []*topicEdit
	byName, fallback := map[string]*topicEdit{}, fallbacks(in)
	for _, step := range in.Steps {
		if step.Kind != plan.KindTopic || !step.Writes() {
			continue
		}
		e := byName[step.Name]
		if e == nil {
			e = &topicEdit{Topic: in.State.Topics[step.Name], fields: map[string]*plan.Value{}, fallback: fallback}
			if e.outdated = e.Name != ""; step.Action != plan.Create {
				e.outdated = e.Name == "" || e.ID != step.TopicID || in.State.Denied[step.Name]
			}
			e.Name, byName[step.Name], edits = step.Name, e, append(edits, e)
		}
		if step.Destructive() {
			e.deleted = true
			continue
		}
		e.created = e.created || step.Action == plan.Create
		e.minimumWaits = e.minimumWaits || step.AfterMove
		for _, field := range step.Fields {
			e.fields[field.Name] = field.After
		}
	}
	return edits
}

// fallbacks looks in the facts, and else at a topic of the state that inherits the config.
func fallbacks(in Input) func(string) (string, bool) {
	inherited := sync.OnceValue(func() map[string]string {
		values, from := map[string]string{}, map[string]string{}
		for _, topic := range in.State.Topics {
			for _, name := range judgedConfigs {
				if value, inherits := topic.Inherited[name]; inherits && (from[name] == "" || topic.Name < from[name]) {
					values[name], from[name] = value, topic.Name
				}
			}
		}
		if in.Facts != nil {
			maps.Copy(values, in.Facts.Defaults)
		}
		return values
	})
	return func(name string) (string, bool) {
		value, known := inherited()[name]
		return value, known
	}
}

// judgedConfigs are those whose default matters once a topic has no override.
var judgedConfigs = []string{
	kafka.RetentionMs, kafka.RetentionBytes, kafka.CleanupPolicy, kafka.MinCompactionLagMs, kafka.DeleteRetentionMs, kafka.MaxMessageBytes, kafka.MinInsyncReplicas,
}

// inPlace reports whether the topic is there before and after.
func (e *topicEdit) inPlace() bool { return !e.deleted && !e.created && !e.outdated }

func (e *topicEdit) touches(name string) bool {
	_, touched := e.fields[name]
	return touched
}

// fallsBack reports whether the steps leave a config to the broker, where the topic didn't before.
func (e *topicEdit) fallsBack(name string) bool {
	return e.fields[name] == nil && (e.created || e.touches(name))
}

// before is a config's present value, or blank if the broker has no such config.
func (e *topicEdit) before(name string) string {
	if value, set := e.Overrides[name]; set {
		return value
	}
	return e.Inherited[name]
}

// after is the value that will hold, if that is known.
func (e *topicEdit) after(name string) (string, bool) {
	switch {
	case e.fields[name] != nil:
		return e.fields[name].Text, true
	case e.fallsBack(name):
		return e.fallback(name)
	}
	return e.before(name), true
}

// numbers are a config's values before and after. One that is missing, unknown or no number is -1, which to Kafka is no limit.
func (e *topicEdit) numbers(name string) (before, after int64) {
	parse := func(text string) int64 {
		number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return -1
		}
		return max(number, -1)
	}
	text, _ := e.after(name)
	return parse(e.before(name)), parse(text)
}

// lowered reports whether a limit gets tighter.
func (e *topicEdit) lowered(name string) bool {
	before, after := e.numbers(name)
	return after >= 0 && (before < 0 || after < before)
}

// shape is the partitions or the replication factor afterwards, or otherwise if the steps don't say.
func (e *topicEdit) shape(name string, otherwise int) int {
	if value := e.fields[name]; value != nil {
		if count, err := strconv.Atoi(value.Text); err == nil && count > 0 {
			return count
		}
	}
	return otherwise
}

func (e *topicEdit) grows() bool {
	return e.inPlace() && e.shape(spec.Partitions, 0) > e.Partitions
}

// cleanup is a cleanup.policy. A blank one does neither.
type cleanup struct{ deletes, compacts bool }

func parseCleanup(text string) cleanup {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	return cleanup{deletes: slices.Contains(words, "delete"), compacts: slices.Contains(words, "compact")}
}

// cleanups are the policies before and after. An unknown one is taken to stay, and is told apart.
func (e *topicEdit) cleanups() (before, after cleanup) {
	before = parseCleanup(e.before(kafka.CleanupPolicy))
	if text, known := e.after(kafka.CleanupPolicy); known {
		return before, parseCleanup(text)
	}
	return before, before
}

// tightened gives the limits on age, in milliseconds, and on each partition's bytes that are new or lower. The others are -1.
func (e *topicEdit) tightened() (age, size int64) {
	before, after := e.cleanups()
	limit := func(name string) int64 {
		if !e.inPlace() || !after.deletes || before.deletes && !e.lowered(name) {
			return -1
		}
		_, value := e.numbers(name)
		return value
	}
	return limit(kafka.RetentionMs), limit(kafka.RetentionBytes)
}

func (e *topicEdit) trims() bool {
	age, size := e.tightened()
	return age >= 0 || size >= 0
}

func (e *topicEdit) startsCompacting() bool {
	before, after := e.cleanups()
	return e.inPlace() && after.compacts && !before.compacts
}

func (e *topicEdit) refusesMore() bool { return e.inPlace() && e.lowered(kafka.MaxMessageBytes) }

func (e *topicEdit) tiered() bool {
	return plan.SameValue(remoteStorage, e.before(remoteStorage), "true")
}

const remoteStorage = "remote.storage.enable"
