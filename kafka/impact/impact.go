// Package impact says what a plan's steps will do to records, clients and access. It is pure: what it needs
// beyond the state is read by its caller, and what couldn't be read is told as unknown.
package impact

import (
	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// Input is all that the consequences of a plan depend on.
type Input struct {
	Steps []plan.Step
	// State covers plan.ScopeOf(Steps). It may be of a later day than the steps.
	State *kafka.State
	// Streams are all that the console has, on any cluster, before the steps. CutOver marks those that copy nothing.
	Streams []kafka.Stream
	CutOver map[string]bool
	// Facts answer DefaultsNeeded and FactsNeeded. Without them, only what follows from the state is told.
	Facts *kafka.Facts
	// Places are where the spec declares topics.
	Places map[string]kafka.Position
}
