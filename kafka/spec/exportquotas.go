package spec

import (
	"maps"
	"slices"

	"kastellan/kafka"
)

// pickQuotas keeps what a spec would read as the same. Older brokers, and other vendors', hold more than that.
func (e *exporter) pickQuotas() {
	for _, quota := range e.Quotas.Sorted() {
		if quota.Foreign != "" || !readsBack(kafka.Quota{QuotaEntity: quota.QuotaEntity, Values: kafka.QuotaValues{keysOf(quota.QuotaEntity)[0]: 1}}) {
			e.leaveOut("The quota of %s is left out, since a spec can't name that.", quota.QuotaEntity)
			continue
		}
		kept := kafka.QuotaValues{}
		for _, key := range quota.Values.Keys() {
			text := kafka.QuotaText(quota.Values[key])
			if value, err := parseQuota(key, text); err == nil && value == quota.Values[key] && slices.Contains(keysOf(quota.QuotaEntity), key) {
				kept[key] = value
			} else {
				e.leaveOut("The quota of %s has %s %s, which is left out, since Apache Kafka doesn't take it.", quota.QuotaEntity, key, text)
			}
		}
		if len(kept) > 0 {
			e.quotas = append(e.quotas, kafka.Quota{QuotaEntity: quota.QuotaEntity, Values: kept})
		}
	}
}

func readsBack(quota kafka.Quota) bool {
	var w exportWriter
	w.quotas([]kafka.Quota{quota})
	parsed, _ := Parse([]byte(w.String()))
	return declaresQuotas(parsed, []kafka.Quota{quota})
}

func declaresQuotas(parsed *Spec, quotas []kafka.Quota) bool {
	return slices.EqualFunc(parsed.Quotas, quotas, func(got Quota, want kafka.Quota) bool {
		return got.QuotaEntity == want.QuotaEntity && maps.Equal(got.Values, want.Values) && !got.Disabled
	})
}

func (w *exportWriter) quotas(quotas []kafka.Quota) {
	w.section("quotas:")
	for _, quota := range quotas {
		indent := "  - "
		for _, part := range quota.Parts() {
			if part.Default {
				w.line("%s%s%s: true", indent, defaultOf, part.Type)
			} else {
				w.line("%s%s: %s", indent, part.Type, exportText(part.Name))
			}
			indent = "    "
		}
		for _, key := range quota.Values.Keys() {
			w.line("%s%s: %s", indent, key, kafka.QuotaText(quota.Values[key]))
		}
	}
}
