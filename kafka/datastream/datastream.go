// Package datastream reads and writes Brooklin's description of a stream, and converts between that and a spec's.
package datastream

import (
	"strings"

	"kastellan/kafka"
)

// Datastream is Brooklin's JSON for one stream.
type Datastream struct {
	Name                  string       `json:"name"`
	ConnectorName         string       `json:"connectorName"`
	TransportProviderName string       `json:"transportProviderName,omitempty"`
	Source                *Source      `json:"source,omitempty"`
	Destination           *Destination `json:"destination,omitempty"`
	Status                Status       `json:"Status,omitempty"`
	Metadata              Metadata     `json:"metadata,omitempty"`
	// Unknown are the fields that the text had and Brooklin doesn't, which it ignores.
	Unknown []string `json:"-"`
}

// Source says what is read.
type Source struct {
	ConnectionString string `json:"connectionString"`
	Partitions       int    `json:"partitions,omitempty"`
}

// Destination says what is written.
type Destination struct {
	ConnectionString string `json:"connectionString,omitempty"`
	Partitions       int    `json:"partitions,omitempty"`
	KeySerDe         string `json:"keySerDe,omitempty"`
	PayloadSerDe     string `json:"payloadSerDe,omitempty"`
	EnvelopeSerDe    string `json:"envelopeSerDe,omitempty"`
}

// Status is where a stream stands, in Brooklin's words. It says what was asked for, and not whether that works.
type Status string

// The statuses.
const (
	Initializing Status = "INITIALIZING"
	Ready        Status = "READY"
	Paused       Status = "PAUSED"
	Stopping     Status = "STOPPING"
	Stopped      Status = "STOPPED"
	Deleting     Status = "DELETING"
)

// Mode is what a stream with this status has been told to do.
func (s Status) Mode() kafka.RunMode {
	switch Status(strings.ToUpper(strings.TrimSpace(string(s)))) {
	case Paused:
		return kafka.ModePaused
	case Stopping, Stopped, Deleting:
		return kafka.ModeStopped
	default:
		return kafka.ModeRunning
	}
}

// StatusOf is the status of a stream that exists. It is settled once no worker has yet to acknowledge its mode.
func StatusOf(mode kafka.RunMode, settled bool) Status {
	switch {
	case mode == kafka.ModePaused:
		return Paused
	case mode == kafka.ModeStopped && settled:
		return Stopped
	case mode == kafka.ModeStopped:
		return Stopping
	}
	return Ready
}

// Metadata holds settings and people's notes alike.
type Metadata map[string]string

// The keys of Metadata that Brooklin gives a meaning.
const (
	KeyOwner            = "owner"
	KeyGroupID          = "group.id"
	KeyOffsetReset      = "system.auto.offset.reset"
	KeyIdentity         = "system.destination.identityPartitioningEnabled"
	KeyPaused           = "system.pausedSourcePartitions"
	KeyPrefix           = "system.destination.destinationTopicPrefix"
	KeyMaxTasks         = "maxTasks"
	KeyNumTasks         = "numTasks"
	KeyReuse            = "system.reuseExistingDestination"
	KeyUserManaged      = "system.IsUserManagedDestination"
	KeyConnectorManaged = "system.IsConnectorManagedDestination"
	KeyTaskPrefix       = "system.taskPrefix"
	KeyCreated          = "system.creation.ms"
	KeyBrokers          = "system.destination.KafkaBrokers"
)

// These keys stand for settings that Brooklin lacks.
const (
	KeyGroups            = "kastellan.groups"
	KeyMaxBytesPerSecond = "kastellan.maxBytesPerSecond"
)

// These keys report on a stream, and are ignored when they are sent back.
const (
	KeyState   = "kastellan.state"
	KeyProblem = "kastellan.problem"
	KeyPending = "kastellan.pendingWorkers"
	KeyLag     = "kastellan.lag"
	KeySpec    = "kastellan.spec"
	KeyChange  = "kastellan.change"
)
