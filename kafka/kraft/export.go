package kraft

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// Selection is the part of an image to export.
type Selection struct {
	// Clusters is the spec's clusters list, if any.
	Clusters []string
	Prefix   string
	// WithQuotas also takes quotas, which no prefix covers.
	WithQuotas bool
}

// Export writes the topics and ACLs as the console's export of the live cluster would have, under a heading of its own.
func (i *Image) Export(asked Selection) (spec.Exported, error) {
	heading := []string{"Exported from a metadata log, " + i.Moment() + "."}
	if asked.Prefix != grants.All {
		heading = append(heading, "It has "+grants.Scope{Prefix: asked.Prefix}.Names()+".", "Wider ACLs may allow or deny more.")
	}
	var topics []kafka.Topic
	var withheld []string
	for _, topic := range i.Topics {
		if strings.HasPrefix(topic.Name, asked.Prefix) {
			described, sensitive := i.describe(topic)
			topics = append(topics, described)
			for _, name := range sensitive {
				withheld = append(withheld, fmt.Sprintf("Config %s of topic %s is left out, since it may be a secret.", kafka.Visible(name), kafka.Visible(topic.Name)))
			}
		}
	}
	acls := slices.DeleteFunc(slices.Clone(i.ACLs), func(acl kafka.ACL) bool { return !strings.HasPrefix(grants.NameOf(acl.Resource), asked.Prefix) })
	options := spec.ExportOptions{Clusters: asked.Clusters, Heading: strings.Join(slices.Concat(heading, i.Warnings, i.beyondSpec(asked), withheld), "\n")}
	if asked.WithQuotas {
		options.Quotas = i.Quotas
	}
	exported, err := spec.Export(topics, acls, options)
	exported.LeftOut = append(withheld, exported.LeftOut...)
	return exported, err
}

// Moment says in words where the reading ended.
func (i *Image) Moment() string {
	if i.At.IsZero() {
		return fmt.Sprintf("before offset %d", i.End)
	}
	return fmt.Sprintf("before offset %d, as of %s", i.End, i.At.Format(TimeLayout))
}

// describe gives a topic as a read of the live cluster would, and the names of the configs that it leaves out.
func (i *Image) describe(topic *Topic) (described kafka.Topic, sensitive []string) {
	described = kafka.Topic{Name: topic.Name, ID: kafka.TopicIDText(topic.ID), Overrides: map[string]string{}}
	for _, partition := range topic.Partitions {
		described.CountPartition(len(partition.Replicas) - len(partition.Leaving))
	}
	for name, value := range i.Configs[Resource{TopicResource, topic.Name}] {
		if value == nil {
			sensitive = append(sensitive, name)
		} else {
			described.Overrides[name] = *value
		}
	}
	slices.Sort(sensitive)
	return described, sensitive
}

// beyondSpec says what else a rebuilt cluster needs. Without the defaults, its topics could drop records that these keep.
func (i *Image) beyondSpec(asked Selection) (sentences []string) {
	for resource, set := range i.Configs {
		if resource.Type != BrokerResource {
			continue
		}
		var defaults []string
		for _, name := range slices.Sorted(maps.Keys(set)) {
			if inheritedBy[name] != "" {
				defaults = append(defaults, name+"="+kafka.Visible(*set[name]))
			}
		}
		whose := "the brokers"
		if resource.Name != "" {
			whose = resource.String()
		}
		if len(defaults) > 0 {
			sentences = append(sentences, "Topics inherit these defaults of "+whose+", which a spec can't hold: "+usertext.Join(defaults)+".")
		}
	}
	slices.Sort(sentences)
	if len(i.Quotas) > 0 && !asked.WithQuotas {
		sentences = append(sentences, "Left out: "+usertext.Count(len(i.Quotas), "quota")+".")
	}
	if len(i.ScramUsers) > 0 {
		sentences = append(sentences, "Left out, since passwords can't be exported: "+usertext.Count(len(i.ScramUsers), "SCRAM user")+".")
	}
	return sentences
}
