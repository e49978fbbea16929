package api

import (
	"time"

	"kastellan/kafka"
)

// each converts a list. The result is never nil, which JSON would have as null.
func each[S, T any](items []S, convert func(S) T) []T {
	converted := make([]T, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// orEmpty makes a list that is [] in JSON, and never null.
func orEmpty[T any](items []T) []T {
	return append([]T{}, items...)
}

// orNull is null in JSON for what is not known.
func orNull[T any](value T, known bool) *T {
	if !known {
		return nil
	}
	return &value
}

func nullable[T any](fact kafka.Fact[T]) *T {
	return orNull(fact.Value, fact.Known)
}

func timeOrNull(at time.Time) *time.Time {
	return orNull(at.UTC(), !at.IsZero())
}
