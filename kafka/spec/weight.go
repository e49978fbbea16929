package spec

import "kastellan/kafka"

// bytesPerValue is how much text costs as much as reading one value. An alias or a product can repeat a long text millions of times.
const bytesPerValue = 64

// Weight is the size of a plain text that would take about as much memory to plan as this spec, with its aliases and ACLs expanded.
func (s *Spec) Weight() int {
	objects, text := len(s.Topics)+len(s.Quotas)+len(s.Schemas), 0
	for _, topic := range s.Topics {
		text += configsLength(topic.Configs)
	}
	for _, entry := range s.ACLs {
		objects, text = objects+entry.size(), text+entry.length()
	}
	for _, stream := range s.Streams {
		objects += 1 + len(stream.Topics) + len(stream.Groups)
	}
	// Text is only copied, where an object becomes a step.
	return objects*(MaxBytes/MaxObjects) + text/8
}

func configsLength(configs map[string]string) (length int) {
	for name, value := range configs {
		length += bytesPerValue + len(name) + len(value)
	}
	return length
}

// length is that of the names in all of the entry's bindings.
func (e ACLEntry) length() int {
	total := func(names []string) (length int) {
		for _, name := range names {
			length += len(name)
		}
		return length
	}
	return e.size()*len(e.Resource.Name) + (total(e.Principals)*len(e.Hosts)+total(e.Hosts)*len(e.Principals))*len(e.Operations)
}

// CountBindings is len(s.Bindings()), without making them.
func (s *Spec) CountBindings() (count int) {
	type subject struct {
		kafka.Resource
		permission kafka.Permission
		disabled   bool
		clusters   string
	}
	// Only entries on one subject can repeat a binding.
	groups := map[subject][]*ACLEntry{}
	for i, entry := range s.ACLs {
		key := subject{entry.Resource, entry.Permission, entry.Disabled, entry.Clusters.key()}
		groups[key] = append(groups[key], &s.ACLs[i])
	}
	for _, entries := range groups {
		if len(entries) == 1 {
			count += entries[0].size()
			continue
		}
		seen := map[[3]string]struct{}{}
		for _, entry := range entries {
			for binding := range entry.Bindings() {
				seen[[3]string{binding.Principal, binding.Host, string(binding.Operation)}] = struct{}{}
			}
		}
		count += len(seen)
	}
	return count
}
