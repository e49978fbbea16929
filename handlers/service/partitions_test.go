package service_test

import (
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/kafka/plan"
)

func TestPartitionsAreNumbersAndRanges(t *testing.T) {
	if got, err := service.ParsePartitions(" 7,0 - 2, 1 "); err != nil || !slices.Equal(got, []int32{0, 1, 2, 7}) || plan.Ranges(got) != "0-2, 7" {
		t.Errorf("got %v", got)
	}
	for _, text := range []string{",", "1,", "-1", "3-1", "1-2-3", "1 2", "all", "0-2147483647", "2147483648"} {
		if got, err := service.ParsePartitions(text); !service.Is(err, service.Invalid) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func FuzzParsePartitions(f *testing.F) {
	for _, text := range []string{"0-3, 7", "2147483647", "0--0", " "} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		partitions, err := service.ParsePartitions(text)
		if service.Is(err, service.Invalid) {
			return
		}
		again, err := service.ParsePartitions(plan.Ranges(partitions))
		if err != nil || !slices.Equal(again, partitions) || partitions == nil && strings.TrimSpace(text) != "" {
			t.Errorf("%q gives %v, and that %v, %v", text, partitions, again, err)
		}
	})
}
