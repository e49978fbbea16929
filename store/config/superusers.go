package config

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// superUsers reads a list, or one value as a broker's file has it.
func (r *reader) superUsers(p pair) []string {
	items := p.value.Content
	if p.value.Kind != yaml.SequenceNode {
		items = []*yaml.Node{p.value}
	}
	var all []string
	for _, item := range items {
		if item = usertext.Resolve(item); item.Kind == yaml.MappingNode {
			r.fail(item, `%s takes principals such as User:admin, with no space after the ":"`, p.name)
			continue
		}
		users, err := kafka.ParseSuperUsers(r.text(pair{name: p.name, key: item, value: item}))
		if err != nil {
			r.fail(item, "%v", err)
		}
		all = append(all, users...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
