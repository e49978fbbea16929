package groups_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/groups"
	"kastellan/kafka/plan"
)

var times = []struct{ text, zone, want string }{
	{"2026-03-01 14:30", "UTC", "2026-03-01T14:30:00Z"},
	{"2026-07-01T14:30:00.2509", "Europe/Berlin", "2026-07-01T12:30:00.25Z"},
	{"2026-03-01T14:30:00-05:00", "Europe/Berlin", "2026-03-01T19:30:00Z"},
	{"2026-03-29 03:00:00", "Europe/Berlin", "2026-03-29T01:00:00Z"},
	{"2026-03-29 02:30:00", "Europe/Berlin", "never comes"},
	{"2026-10-25 02:30:00", "Europe/Berlin", "as 2026-10-25 00:30:00 or 2026-10-25 01:30:00"},
	{"2026-03-01 14:30", "", "no time zone"},
	{"2026-03-01 14:30", "Local", "no time zone"},
	{"1969-12-31 23:59", "UTC", "outside the years"},
	{"1772375400000", "UTC", "must be like"},
}

func TestATimeIsNeverGuessed(t *testing.T) {
	for _, c := range times {
		at, err := groups.ParseTime(c.text, c.zone)
		if err == nil && at.Format(time.RFC3339Nano) != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %q is %v, %v; want %s", c.text, c.zone, at, err, c.want)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	for _, c := range times {
		f.Add(c.text, c.zone)
	}
	f.Fuzz(func(t *testing.T, text, zone string) {
		at, err := groups.ParseTime(text, zone)
		if service.Is(err, service.Invalid) {
			return
		}
		if again, err := groups.ParseTime(at.Format(time.RFC3339Nano), ""); err != nil || !again.Equal(at) {
			t.Errorf("%q gives %v, and that %v, %v", text, at, again, err)
		}
	})
}

func TestPartitionsAreNumbersAndRanges(t *testing.T) {
	if got := must(groups.ParsePartitions(" 7,0 - 2, 1 ")); !slices.Equal(got, []int32{0, 1, 2, 7}) || plan.Ranges(got) != "0-2, 7" {
		t.Errorf("got %v", got)
	}
	for _, text := range []string{",", "1,", "-1", "3-1", "1-2-3", "1 2", "all", "0-2147483647", "2147483648"} {
		if got, err := groups.ParsePartitions(text); !service.Is(err, service.Invalid) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func FuzzParsePartitions(f *testing.F) {
	for _, text := range []string{"0-3, 7", "2147483647", "0--0", " "} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		partitions, err := groups.ParsePartitions(text)
		if service.Is(err, service.Invalid) {
			return
		}
		again, err := groups.ParsePartitions(plan.Ranges(partitions))
		if err != nil || !slices.Equal(again, partitions) || partitions == nil && strings.TrimSpace(text) != "" {
			t.Errorf("%q gives %v, and that %v, %v", text, partitions, again, err)
		}
	})
}
