package kraft

import (
	"errors"
	"fmt"

	"kastellan/kafka"
)

// A record is decoded whole before it is applied, since a transaction may yet drop it.
type record interface {
	// apply reports false if the record is about something that the cluster lacks.
	apply(*state) bool
}

// recordType is a type of metadata/src/main/resources/common/metadata in Apache Kafka.
type recordType struct {
	name string
	// newest is the last version whose layout is known.
	newest int
	// read is nil for a type that nothing here needs.
	read func(f *fields, version int) record
}

var recordTypes = [...]recordType{
	0:  {"RegisterBroker", 4, readRegisterBroker},
	1:  {"UnregisterBroker", 0, func(f *fields, _ int) record { return unregisterBroker(readBrokerID(f)) }},
	2:  {"Topic", 0, readTopic},
	3:  {"Partition", 2, readPartition},
	4:  {"Config", 0, readConfig},
	5:  {"PartitionChange", 2, readPartitionChange},
	7:  {"FenceBroker", 0, func(f *fields, _ int) record { return brokerChange{id: readBrokerID(f), fenced: 1} }},
	8:  {"UnfenceBroker", 0, func(f *fields, _ int) record { return brokerChange{id: readBrokerID(f), fenced: -1} }},
	9:  {"RemoveTopic", 0, func(f *fields, _ int) record { return ended(f, removeTopic(f.uuid())) }},
	10: {name: "DelegationToken"},
	11: {"UserScramCredential", 0, readCredential},
	12: {"FeatureLevel", 0, func(f *fields, _ int) record { return ended(f, featureLevel{f.string(), f.int16()}) }},
	14: {"ClientQuota", 0, readQuota},
	15: {name: "ProducerIds"},
	17: {"BrokerRegistrationChange", 3, readBrokerChange},
	18: {"AccessControlEntry", 0, readACL},
	19: {"RemoveAccessControlEntry", 0, func(f *fields, _ int) record { return ended(f, removeACL(f.uuid())) }},
	20: {name: "NoOp"},
	21: {name: "ZkMigrationState"},
	22: {"RemoveUserScramCredential", 0, func(f *fields, _ int) record { return ended(f, removeCredential(readCredentialKey(f))) }},
	23: {"BeginTransaction", 0, func(f *fields, _ int) record { return ended(f, begin) }},
	24: {"EndTransaction", 0, func(f *fields, _ int) record { return ended(f, commit) }},
	25: {"AbortTransaction", 0, func(f *fields, _ int) record { return ended(f, abort) }},
	26: {name: "RemoveDelegationToken"},
	27: {name: "RegisterController"},
	28: {"ClearElr", 0, func(f *fields, _ int) record { return ended(f, clearEligible(f.string())) }},
}

var errNotMetadata = errors.New("it is not a metadata record; is this the folder of a topic, not __cluster_metadata-0?")

// decode gives nil for a record that changes nothing of an Image.
func decode(f *fields) (record, error) {
	frame, id, version := f.uvarint(), f.uvarint(), f.uvarint()
	if f.failed || frame != 1 {
		return nil, errNotMetadata
	}
	if id >= len(recordTypes) || recordTypes[id].name == "" {
		return unknownType(id), nil
	}
	kind := recordTypes[id]
	if kind.read == nil {
		return nil, nil
	}
	// Most new versions only add tagged fields. To skip one that has another layout would give a wrong cluster.
	switch decoded := kind.read(f, version); {
	case !f.failed && len(f.rest) == 0:
		return decoded, nil
	case version > kind.newest:
		return nil, fmt.Errorf("it is a %sRecord of version %d, and this release of kastellan reads those up to %d", kind.name, version, kind.newest)
	}
	return nil, fmt.Errorf("it is a malformed %sRecord", kind.name)
}

// ended reads the end of a record that has no tagged field of use.
func ended(f *fields, r record) record {
	f.skipTags()
	return r
}

func readTopic(f *fields, _ int) record {
	return ended(f, newTopic{name: f.string(), id: f.uuid()})
}

func readPartition(f *fields, version int) record {
	r := new(newPartition)
	r.Number, r.topic = f.int32(), f.uuid()
	r.Replicas, r.InSync, r.Leaving, r.Joining = f.brokers(), f.brokers(), f.brokers(), f.brokers()
	r.Leader, r.LeaderEpoch = f.int32(), f.int32()
	f.int32() // The partition epoch.
	if version >= 1 {
		r.directories = f.uuids()
	}
	f.tags(func(tag int) {
		switch tag {
		case 1:
			r.Eligible = f.brokers()
		case 2:
			r.LastKnown = f.brokers()
		}
	})
	if r.Number < 0 {
		f.fail()
	}
	return r
}

func readPartitionChange(f *fields, _ int) record {
	r := new(partitionChange)
	r.Number, r.topic, r.Leader = f.int32(), f.uuid(), sameLeader
	f.tags(func(tag int) {
		switch tag {
		case 0:
			r.InSync = f.brokers()
		case 1:
			r.Leader = f.int32()
		case 2:
			r.Replicas = f.brokers()
		case 3:
			r.Leaving = f.brokers()
		case 4:
			r.Joining = f.brokers()
		case 6:
			r.Eligible = f.brokers()
		case 7:
			r.LastKnown = f.brokers()
		case 8:
			r.directories = f.uuids()
		}
	})
	return r
}

func readConfig(f *fields, _ int) record {
	r := configChange{resource: Resource{f.int8(), f.string()}, name: f.string()}
	value := f.nullableString()
	if r.removed = value == nil; !r.removed {
		r.value = Shown(r.resource.Type, r.name, *value)
	}
	return ended(f, r)
}

func readACL(f *fields, _ int) record {
	r := newACL{id: f.uuid()}
	r.Type, r.Name, r.Pattern = kafka.WireResourceTypes.Word(f.int8()), f.string(), kafka.WirePatterns.Word(f.int8())
	r.Principal, r.Host = f.string(), f.string()
	r.Operation, r.Permission = kafka.WireOperations.Word(f.int8()), kafka.WirePermissions.Word(f.int8())
	return ended(f, r)
}

func readRegisterBroker(f *fields, version int) record {
	r := registerBroker{ID: f.int32()}
	if version >= 2 {
		f.bool() // Whether it is moving from ZooKeeper.
	}
	f.take(16 + 8) // Its incarnation and epoch.
	f.structs(func() {
		f.bytes() // A listener's name and host, and then its port and protocol.
		f.bytes()
		f.take(2 + 2)
	})
	f.structs(func() {
		f.bytes() // A feature, and the levels that it supports.
		f.take(2 + 2)
	})
	r.Rack, r.Fenced = f.nullableString(), f.bool()
	if version >= 1 {
		f.bool() // Whether it is shutting down.
	}
	f.tags(func(tag int) {
		if tag == 0 {
			r.directories = f.uuids()
		}
	})
	return r
}

// readBrokerID reads a record that has only an id and an epoch.
func readBrokerID(f *fields) int32 {
	id := f.int32()
	f.take(8)
	f.skipTags()
	return id
}

func readBrokerChange(f *fields, _ int) record {
	r := brokerChange{id: f.int32()}
	f.take(8)
	f.tags(func(tag int) {
		switch tag {
		case 0:
			r.fenced = f.int8()
		case 2:
			r.directories = f.uuids()
		}
	})
	return r
}

func readCredentialKey(f *fields) credentialKey {
	return credentialKey{f.string(), kafka.WireScramMechanisms.Word(f.int8())}
}

func readCredential(f *fields, _ int) record {
	key := readCredentialKey(f)
	for range 3 {
		f.bytes() // The salt and the two keys are passed over, never copied.
	}
	return ended(f, newCredential{key, int(f.int32())})
}

func readQuota(f *fields, _ int) record {
	var r quotaChange
	parts := 0
	f.structs(func() {
		// Kafka has three types of parts, and With would take quadratic time over a million.
		if parts++; parts > 8 {
			f.fail()
		}
		r.entity = r.entity.With(kafka.QuotaPartOf(f.string(), f.nullableString()))
	})
	r.key, r.value, r.removed = kafka.QuotaKeyOf(f.string()), f.float64(), f.bool()
	return ended(f, r)
}
