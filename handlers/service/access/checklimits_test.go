package access

import (
	"testing"

	"kastellan/handlers/service"
)

func TestAPersonOpensStoresOneAtATime(t *testing.T) {
	limits, nothing := newCheckLimits(), func() error { return nil }
	err := limits.open("vic", func() error {
		if err := limits.open("vic", nothing); !service.Is(err, service.TooMany) {
			t.Errorf("a second at once gives %v", err)
		}
		return limits.open("ada", nothing)
	})
	if again := limits.open("vic", nothing); err != nil || again != nil {
		t.Errorf("someone else gets %v, and the same person afterwards %v", err, again)
	}
}
