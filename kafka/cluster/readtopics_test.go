package cluster

import (
	"errors"
	"testing"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func TestOnlyAReadWhoseBrokerLeftIsRepeated(t *testing.T) {
	left, late := confluent.NewError(confluent.ErrDestroyBroker, "", false), confluent.NewError(confluent.ErrTimedOut, "", false)
	for name, answers := range map[string][]error{
		"answered":        {nil},
		"left once":       {left, nil},
		"timed out":       {late},
		"left every time": {left, left, left},
	} {
		calls := 0
		_, err := despiteLeavers(func() (int, error) {
			calls++
			return 0, answers[min(calls, len(answers))-1]
		})
		if calls != len(answers) || !errors.Is(err, answers[len(answers)-1]) {
			t.Errorf("%s: %d calls gave %v", name, calls, err)
		}
	}
}
