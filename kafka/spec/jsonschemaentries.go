package spec

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
)

const topicNameLetters = `^[A-Za-z0-9._-]+$`

func documentRule() rule {
	root := mapping("", map[string]rule{
		"clusters":     defined("clusters").saying("The clusters that this document may be applied to. By default, any."),
		"defaults":     defined("defaults").saying("The replication factor and configs of this document's topics, where they name none."),
		"expectations": defined("expectations").saying("What this document's ACLs are checked against."),
		"topics":       entriesOf(defined("topic")).saying("Topics. Leaving one out never deletes it."),
		"acls":         entriesOf(defined("acl")).saying("ACLs. An entry stands for one binding for each principal, host and operation."),
		"quotas":       entriesOf(defined("quota")).saying("Limits for users, client ids and addresses. They hold on each broker."),
		"schemas":      entriesOf(defined("subject")).saying("Subjects in the cluster's Schema Registry."),
		"streams":      entriesOf(defined("stream")).saying("Streams that copy topics to the cluster that the spec is applied to."),
	})
	root.Draft, root.Title = "http://json-schema.org/draft-07/schema#", "kastellan spec"
	root.Description = "One YAML document of a kastellan spec. kastellan validate has the last word."
	root.Type = append(root.Type, "null")
	expectations := mapping("/definitions/expectations", map[string]rule{
		"principals": anyNumberOf(defined("principal")).saying("The principals that ACLs may name. An ACL for anyone else blocks the plan."),
	})
	expectations.Type = root.Type
	root.Definitions = map[string]rule{
		"topic": topicRule(), "configs": configsRule(), "defaults": defaultsRule(), "expectations": expectations, "acl": aclRule(),
		"quota": quotaRule(), "subject": subjectRule(), "reference": referenceRule(), "stream": streamRule(),
		"clusters":   oneOrMore(anyText()),
		"flag":       yesOrNo(),
		"disabled":   is("disabled", yes()),
		"principal":  matching(`^\s*[A-Za-z][\w.-]*\s*:[\s\S]`),
		"operation":  oneWordOf(operationWords...),
		"topic-name": topicNameRule(),
	}
	return root
}

// entryRule adds the keys that every kind of entry has.
func entryRule(name, whenDisabled string, keys map[string]rule, conditions ...rule) rule {
	keys["disabled"] = orBlank(defined("flag")).saying("true means that " + whenDisabled)
	keys["clusters"] = defined("clusters").saying("Narrows the document's list of clusters for this entry.")
	return mapping("/definitions/"+name, keys, conditions...)
}

func topicNameRule() rule {
	name := textLike(topicNameLetters)
	name.MaxLength, name.Not = kafka.MaxTopicNameLength, &rule{Enum: []string{".", ".."}}
	return name
}

func topicRule() rule {
	return entryRule("topic", "the topic must not exist. Deleting it takes its name at apply.", map[string]rule{
		"name":            defined("topic-name").saying(`The topic's name: ASCII letters, digits, ".", "_" and "-".`),
		Partitions:        orBlank(wholeNumber(32, true)).saying("The number of partitions, which can grow in place. By default, a new topic gets the broker's."),
		ReplicationFactor: orBlank(wholeNumber(16, true)).saying("The number of replicas. A change moves replicas, unless the topic has recreate."),
		"others":          defined("configs").saying("Topic configs. Their names are exact."),
		"recreate":        orBlank(defined("flag")).saying("true lets a plan delete and create the topic when its partitions or replication factor differ. Its data is lost."),
	}, has("name"))
}

func aclRule() rule {
	var ofEachType []rule
	for _, kind := range kafka.ResourceTypes() {
		operations := slices.DeleteFunc(slices.Clone(operationWords), func(word kafka.Operation) bool {
			// The parser is asked, so that what it takes with a warning passes too.
			return newParser().expand(new(yaml.Node), word, kind, false) == nil
		})
		then := where("operations", oneOrMore(oneWordOf(operations...)))
		if kind == kafka.ResourceCluster {
			maps.Copy(then.Spellings, where("mask", rule{Enum: []string{kafka.ClusterResourceName}}).Spellings)
		}
		ofEachType = append(ofEachType, when(is("resource-type", matching(spellings(kind))), then))
	}
	return entryRule("acl", "the bindings must not exist.", map[string]rule{
		"resource-type":    oneWordOf(kafka.ResourceTypes()...).saying("The kind of resource."),
		"mask":             anyText().saying(`The resource's name, or "*" for all. For a cluster it is kafka-cluster.`),
		"resource-pattern": oneWordOf(kafka.Literal, kafka.Prefixed).saying("Whether the mask is a whole name (the default) or a prefix. Kafka has no globs."),
		"principals":       oneOrMore(defined("principal")).saying("Each is Type:name, and User:* is everyone. Quote a name that has commas."),
		"operations":       oneOrMore(defined("operation")).saying("What is allowed or denied. On a topic, producer is write, describe and create, and consumer is read and describe."),
		"hosts":            anyNumberOf(anyText()).saying("The clients' IP addresses. By default, all."),
		"permission":       oneWordOf(kafka.Allow, kafka.Deny).saying("ALLOW by default. A DENY wins over any ALLOW."),
	}, has("resource-type"), has("mask"), has("principals"), has("operations"), unlessDisabled(ofEachType...))
}

func quotaRule() rule {
	keys := map[string]rule{
		kafka.QuotaUser:                      anyText().saying(`The user whom the quota is for, without "User:".`),
		kafka.QuotaClientID:                  anyText().saying("The client id that the quota is for."),
		kafka.QuotaIP:                        anyText().saying("The address that the quota is for, in place of a user and a client id."),
		string(kafka.ProducerByteRate):       wholeNumber(64, true).saying("Bytes written a second."),
		string(kafka.ConsumerByteRate):       wholeNumber(64, true).saying("Bytes read a second."),
		string(kafka.RequestPercentage):      realNumber(true).saying("The share of one broker thread's time, in percent."),
		string(kafka.ControllerMutationRate): realNumber(true).saying("Partitions created or deleted a second."),
		string(kafka.ConnectionCreationRate): wholeNumber(32, true).saying("Connections a second. It is the only limit of an ip."),
	}
	var entities, limits []string
	for _, kind := range []string{kafka.QuotaUser, kafka.QuotaClientID, kafka.QuotaIP} {
		keys[defaultOf+kind] = defined("flag").saying(fmt.Sprintf("true stands for every %s that has no quota of its own.", kind))
		entities = append(entities, kind, defaultOf+kind)
	}
	for _, key := range kafka.QuotaKeys() {
		limits = append(limits, string(key))
	}
	return entryRule("quota", "all limits of this user, client id or address are removed, whoever set them.", keys, has(entities...), unlessDisabled(has(limits...)))
}

func subjectRule() rule {
	return entryRule("subject", "the subject is deleted. That takes its name at apply.", map[string]rule{
		"subject":     anyText().saying("The subject's name. The values of a topic usually have TOPIC-value."),
		SchemaType:    oneWordOf(kafka.Avro, kafka.JSONSchema, kafka.Protobuf).saying("The schema's format. By default, avro."),
		Compatibility: oneWordOf(kafka.CompatibilityLevels...).saying("The subject's compatibility level. Without it, the level is left alone."),
		SchemaText:    rule{Type: append(anyText().Type, "object", "array"), MinLength: 1}.saying("The schema of the latest version, as text. Avro and JSON Schema can also be written as YAML."),
		References:    entriesOf(defined("reference")).saying("The other subjects that the schema refers to."),
	}, has("subject"), unlessDisabled(has(SchemaText)))
}

func referenceRule() rule {
	return mapping("/definitions/reference", map[string]rule{
		"name":    anyText().saying("The Avro type, imported file or $ref that the reference stands for."),
		"subject": anyText().saying("The subject that holds it."),
		"version": wholeNumber(32, true).saying("Its version. By default, the one with this spec's text for that subject, or else the latest."),
	}, has("name"), has("subject"))
}

func streamRule() rule {
	groups := entriesOf(anyText())
	groups.MaxItems = MaxGroups
	return entryRule("stream", "the stream must not exist. Only its name is needed then.", map[string]rule{
		"name":            textLike(streamName.String()).saying(`Up to 100 letters, digits, ".", "_" and "-". It is unique in the console.`),
		"source":          anyText().saying("The name of the cluster to copy from."),
		"topics":          oneOrMore(defined("topic-name")).saying("The topics to copy, in place of a pattern."),
		"pattern":         anyText().saying("An RE2 expression that must match a topic's whole name, in place of topics."),
		"prefix":          textLike(topicNameLetters).saying("Goes before the name of each copy."),
		"rename":          defined("topic-name").saying("The copy's name, for a stream with exactly one topic and no prefix."),
		"partitioning":    oneWordOf(kafka.ByIdentity, kafka.ByKey).saying("identity, the default, keeps the partition's number. key hashes as Kafka's Java producer does."),
		"start":           oneWordOf(kafka.Earliest, kafka.Latest, kafka.NoStart).saying("Where a partition with no checkpoint starts. By default, earliest. With none, it halts."),
		MaxBytesPerSecond: orBlank(wholeNumber(64, true)).saying("A limit for the whole stream."),
		MaxWorkers:        orBlank(wholeNumber(32, true)).saying("How many workers have its partitions at once. By default, all."),
		GroupID:           anyText().saying("The consumer group on the source that holds the checkpoints."),
		"groups":          anyOf(groups, anyText()).saying("The consumer groups whose offsets are carried over. It takes partitioning by identity."),
		"labels": rule{Type: []string{"object", "null"}, Others: ofType(anyText().Type...), MaxProperties: MaxLabels}.
			saying("Notes of your own, which show on the stream's page."),
	}, has("name"), unlessDisabled(has("source"), has("topics", "pattern")), neverBoth("topics", "pattern"), neverBoth("prefix", "rename"), neverBoth("pattern", "rename"))
}
