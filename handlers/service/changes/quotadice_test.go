package changes_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/spec"
)

// quotaEntities has none that would reach the clients of other tests.
func quotaEntities(prefix string) []kafka.QuotaEntity {
	name := kafka.QuotaName{Name: prefix + "a"}
	return []kafka.QuotaEntity{{User: name}, {ClientID: name}, {User: name, ClientID: name}, {User: name, ClientID: kafka.Unlisted}, {User: kafka.Unlisted, ClientID: name}}
}

func (d dice) limits() kafka.QuotaValues {
	values := kafka.QuotaValues{kafka.RequestPercentage: []float64{0.1, 200}[d.IntN(2)]}
	for _, key := range some(d, kafka.ClientQuotaKeys(), 2) {
		values[key] = []float64{1024, 1 << 60}[d.IntN(2)]
	}
	return values
}

func (d dice) quotaText() string {
	var text strings.Builder
	text.WriteString("quotas:\n")
	for _, entity := range some(d, d.quotas, 2) {
		fmt.Fprintf(&text, "- disabled: %v\n", d.IntN(4) == 0)
		for _, part := range entity.Parts() {
			if part.Default {
				fmt.Fprintf(&text, "  default-%s: true\n", part.Type)
			} else {
				fmt.Fprintf(&text, "  %s: %s\n", part.Type, part.Name)
			}
		}
		for key, value := range d.limits() {
			fmt.Fprintf(&text, "  %s: %v\n", key, value)
		}
	}
	return text.String()
}

func (d dice) quotaWrites() []cluster.QuotaWrite {
	var writes []cluster.QuotaWrite
	for _, entity := range append(some(d, d.quotas[1:], 2), d.quotas[0]) {
		writes = append(writes, cluster.QuotaWrite{Entity: entity, Set: d.limits()})
	}
	return writes
}

// wrongQuotas works out by itself what each quota must now be.
func (d dice) wrongQuotas(earlier, desired spec.Desired, before, after *kafka.State) (wrong []string) {
	for _, entity := range d.quotas {
		in := func(desired spec.Desired) (quota spec.Quota) {
			if i := slices.IndexFunc(desired.Quotas, func(q spec.Quota) bool { return q.QuotaEntity == entity }); i >= 0 {
				quota = desired.Quotas[i]
			}
			return quota
		}
		want := kafka.QuotaValues{}
		maps.Copy(want, before.Quotas[entity])
		maps.DeleteFunc(want, func(key kafka.QuotaKey, _ float64) bool { return in(desired).Disabled || in(earlier).Values[key] != 0 })
		if maps.Copy(want, in(desired).Values); !maps.Equal(want, after.Quotas[entity]) {
			wrong = append(wrong, fmt.Sprintf("the quota of %s went from %v to %v", entity, before.Quotas[entity], after.Quotas[entity]))
		}
	}
	return wrong
}
