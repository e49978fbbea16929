package authz

import (
	"slices"

	"kastellan/kafka"
)

// operationSet has a bit for each of kafka.Operations, and one for those of a later Kafka.
type operationSet uint16

var knownOperations = kafka.Operations()

const everyOperation = ^operationSet(0)

func setOf(operations ...kafka.Operation) (set operationSet) {
	for _, operation := range operations {
		i := slices.Index(knownOperations, operation)
		if i < 0 {
			i = len(knownOperations)
		}
		set |= 1 << i
	}
	return set
}

// reachOf is the operations that a binding allows or denies.
func reachOf(acl kafka.ACL) operationSet {
	if acl.Operation == kafka.OpAll {
		return everyOperation
	}
	var set operationSet
	for _, operation := range [...]kafka.Operation{acl.Operation, kafka.OpDescribe, kafka.OpDescribeConfigs} {
		if slices.Contains(knownOperations, operation) && gives(acl, operation) {
			set |= setOf(operation)
		}
	}
	return set
}

// reported is the operations that brokers report for a type.
func reported(kind kafka.ResourceType) operationSet {
	return setOf(kind.Operations()...) &^ setOf(kafka.OpAll)
}

// honoured is those that have an effect. Kafka's tables lack delete on the cluster, which deletes any topic.
func honoured(kind kafka.ResourceType) operationSet {
	if kind == kafka.ResourceCluster {
		return reported(kind) | setOf(kafka.OpDelete)
	}
	return reported(kind)
}

// Honoured lists the operations that have an effect on a type.
func Honoured(kind kafka.ResourceType) []kafka.Operation {
	return honoured(kind).list()
}

func (s operationSet) list() (operations []kafka.Operation) {
	for i, operation := range knownOperations {
		if s&(1<<i) != 0 {
			operations = append(operations, operation)
		}
	}
	return operations
}
