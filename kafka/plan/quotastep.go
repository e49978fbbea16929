package plan

import (
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
)

// QuotaDiff is the quota of one entity, which reads as a topic does.
type QuotaDiff = TopicDiff

// Limits are the keys that a step on a quota sets, and those that it removes.
func (s Step) Limits() (set kafka.QuotaValues, remove []kafka.QuotaKey) {
	set = kafka.QuotaValues{}
	for _, field := range s.Fields {
		if key := kafka.QuotaKey(field.Name); field.After == nil {
			remove = append(remove, key)
		} else {
			// The text is kafka.QuotaText's. Brokers would refuse the zero that any other gave.
			set[key], _ = strconv.ParseFloat(field.After.Text, 64)
		}
	}
	return set, remove
}

func (s Step) quotaEffectIn(state *kafka.State) Effect {
	if state.QuotaAccess != kafka.QuotasListed {
		return Hidden
	}
	for _, field := range s.Fields {
		if !sameLimit(quotaValue(state.Quotas[*s.Quota], kafka.QuotaKey(field.Name)), field.After) {
			return Missing
		}
	}
	return Present
}

func (p *Plan) quotaDiffs() []QuotaDiff {
	same, diffs := map[string][]Field{}, map[string]QuotaDiff{}
	for _, quota := range p.Same.Quotas {
		name := quota.Entity.String()
		same[name], diffs[name] = quota.Fields, QuotaDiff{Name: name, Verdict: Unchanged, Rows: fieldRows(nil, quota.Fields)}
	}
	for _, step := range p.Steps {
		if step.Kind == KindQuota {
			diffs[step.Name] = QuotaDiff{Name: step.Name, Verdict: step.verdict(), Rows: fieldRows([]Step{step}, same[step.Name])}
		}
	}
	return slices.SortedFunc(maps.Values(diffs), worstFirst)
}
