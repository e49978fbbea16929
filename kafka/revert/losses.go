package revert

import (
	"cmp"
	"slices"
	"strings"

	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// keepers are the configs under which a lower value has the broker drop records sooner. Below zero, each has no limit of its own.
var keepers = []string{"retention.ms", "retention.bytes", "delete.retention.ms", "min.compaction.lag.ms", "max.compaction.lag.ms"}

// noteLosses says what the change itself did to a topic that no revert undoes.
func (s *subject) noteLosses(was, left values, deleted bool) {
	if deleted {
		s.note(Lost, "the records that %s had before the original change don't come back, nor do the offsets that groups had committed in it", s)
		return
	}
	if s.did(plan.AddPartitions) {
		s.note(Lost, "%s keeps the partitions that the original change added (%s to %s): Kafka can't remove any, so keys stay where they moved",
			s, was[spec.Partitions], left[spec.Partitions])
	}
	for _, step := range s.done {
		for _, field := range step.Fields {
			if field.Before == nil {
				continue
			}
			// An override that was removed fell back to the broker's value, which the step doesn't have.
			from, to := field.Before.Text, cmp.Or(left.get(field.Name), values(s.State.Topics[s.step.Name].Inherited).get(field.Name))
			if dropsMore(field.Name, from, to) {
				s.note(Lost, "records that %s has dropped since its %s went from %s to %s don't come back", s, field.Name, from, cmp.Or(left[field.Name], "the broker's value"))
			}
		}
	}
}

// dropsMore takes a value that isn't known for one that may.
func dropsMore(name, from string, to *string) bool {
	switch {
	case name == "cleanup.policy":
		return to == nil || slices.ContainsFunc([]string{"delete", "compact"}, func(policy string) bool {
			return strings.Contains(*to, policy) && !strings.Contains(from, policy)
		})
	case slices.Contains(keepers, name):
		return to == nil || number(*to) >= 0 && (number(from) < 0 || number(*to) < number(from))
	}
	return false
}
