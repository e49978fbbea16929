package config

import (
	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/policy"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// configBounds refuses a name that Apache Kafka doesn't have, unless the bound says that it is meant.
func (r *reader) configBounds(p pair) (bounds []policy.Bound) {
	for _, config := range r.mapping(p.value, p.name) {
		switch nearest, _ := usertext.Nearest(config.name, kafka.ConfigNames()); {
		case config.name == spec.Partitions, usertext.Fold(config.name) == usertext.Fold(spec.ReplicationFactor):
			r.fail(config.key, "%s is not a config; partitions and replication_factor go beside configs", config.name)
		case kafka.TypeOfConfig(config.name) == kafka.ConfigUnknown && !isCustom(config):
			r.fail(config.key, "%s is not a topic config of Apache Kafka; did you mean %q? A vendor's config takes custom: true", usertext.Quote(config.name), nearest)
		default:
			bounds = append(bounds, r.bound(config.name, config))
		}
	}
	return bounds
}

// isCustom leaves mistakes for bound to report.
func isCustom(p pair) bool {
	var lenient reader
	for _, field := range lenient.mapping(p.value, p.name) {
		if field.name == "custom" {
			return lenient.flag(field)
		}
	}
	return false
}

func (r *reader) bound(field string, p pair) policy.Bound {
	bound, before := policy.Bound{Field: field}, len(r.mistakes)
	if p.value.Kind != yaml.MappingNode {
		r.fail(p.key, "%s takes min, max, allowed or required, as in {min: 1, max: 10} or {allowed: [a, b]}", p.name)
		return bound
	}
	read := func(part pair, parse func(field, text string) (string, error)) string {
		text := r.text(part)
		value, err := parse(field, text)
		if text != "" && err != nil {
			r.fail(part.value, "%s of %s is %s, but %v", part.name, p.name, usertext.Quote(text), err)
		}
		return value
	}
	for _, part := range r.mapping(p.value, p.name, "min", "max", "allowed", "required", "custom") {
		switch part.name {
		case "min":
			bound.Min = read(part, policy.Limit)
		case "max":
			bound.Max = read(part, policy.Limit)
		case "allowed":
			for _, item := range r.items(part) {
				bound.Allowed = append(bound.Allowed, read(item, policy.Choice))
			}
		case "required":
			bound.Required = r.flag(part)
		case "custom":
			r.flag(part)
		}
	}
	if err := bound.Check(); err != nil && len(r.mistakes) == before {
		r.fail(p.key, "%v", err)
	}
	return bound
}
