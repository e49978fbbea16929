package groups_test

import (
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/groups"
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
