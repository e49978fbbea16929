package datastream

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"kastellan/kafka"
)

// Facts are what a datastream says beyond a stream's definition.
type Facts struct {
	// Source and Destination give the schemes and the brokers. Their topics are not used.
	Source, Destination Connection
	Status              Status
	CreatedAt           time.Time
	// Paused is nil if no partition was ever paused.
	Paused []kafka.TopicPartition
	// Owner is for a stream that has no such label, since a datastream must have one.
	Owner string
}

// FromStream describes a stream as Brooklin would. ToStream gives the same stream back.
func FromStream(s kafka.Stream, facts Facts) Datastream {
	metadata := Metadata{
		KeyGroupID: s.GroupID, KeyOffsetReset: string(s.Start), KeyIdentity: strconv.FormatBool(s.Partitioning == kafka.ByIdentity),
		KeyReuse: "false", KeyConnectorManaged: "true", KeyTaskPrefix: s.Name,
		KeyCreated: strconv.FormatInt(facts.CreatedAt.UnixMilli(), 10), KeyBrokers: strings.Join(facts.Destination.Brokers, ","),
	}
	for key, value := range s.Labels {
		if !isReserved(key) {
			metadata[key] = value
		}
	}
	optional := func(key, value string, present bool) {
		if present {
			metadata[key] = value
		}
	}
	optional(KeyOwner, facts.Owner, strings.TrimSpace(metadata[KeyOwner]) == "" && facts.Owner != "")
	optional(KeyPrefix, s.Prefix, s.Prefix != "")
	optional(KeyUserManaged, "true", s.Rename != "")
	optional(KeyMaxTasks, strconv.Itoa(s.MaxWorkers), s.MaxWorkers > 0)
	optional(KeyPaused, FormatPaused(facts.Paused), facts.Paused != nil)
	optional(KeyGroups, strings.Join(s.Groups, ","), len(s.Groups) > 0)
	optional(KeyMaxBytesPerSecond, strconv.FormatInt(s.MaxBytesPerSecond, 10), s.MaxBytesPerSecond > 0)
	facts.Source.Topic, facts.Destination.Topic = expression(s), cmp.Or(s.Rename, "*")
	return Datastream{
		Name: s.Name, ConnectorName: s.Source, TransportProviderName: s.Destination, Status: facts.Status, Metadata: metadata,
		Source: &Source{ConnectionString: facts.Source.String()}, Destination: &Destination{ConnectionString: facts.Destination.String()},
	}
}
