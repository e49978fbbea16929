package usertext

import "fmt"

// Duration puts milliseconds in a unit for people. It doesn't use time.Duration, which ends at 292 years.
func Duration(millis int64) string {
	const day = 24 * 3_600_000
	units := []struct {
		name        string
		size, least int64
	}{{"year", 365 * day, 730 * day}, {"day", day, day}, {"hour", 3_600_000, 3_600_000}, {"minute", 60_000, 60_000}, {"second", 1000, 0}}
	for len(units) > 1 && millis < units[0].least {
		units = units[1:]
	}
	if unit := units[0]; millis%unit.size != 0 {
		return fmt.Sprintf("%.1f %ss", float64(millis)/float64(unit.size), unit.name)
	}
	return Count(int(millis/units[0].size), units[0].name)
}
