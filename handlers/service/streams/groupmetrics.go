package streams

import (
	"github.com/prometheus/client_golang/prometheus"

	"kastellan/kafka"
)

var (
	groupFailingSeries = describe("group_failing", "1 if the last round couldn't read or write the group's offsets.", "group")
	groupCheckedSeries = describe("group_checked_timestamp_seconds", "When both clusters last answered about the group.", "group")
	groupMembersSeries = describe("group_members", "The group's members, on the source and on the destination.", "group", "side")
	groupFitSeries     = describe("group_partitions", "Partitions in which the group has committed on the source, by how well the offset is translated.", "group", "fit")
	groupLagSeries     = describe("group_lag_records", "Offsets that the group has yet to read on the source. Missing while that isn't known.", "group")
	groupMissingSeries = describe("group_uncopied_records", "Offsets that the group has yet to read, and that the copy lacks. Missing while that isn't known.", "group")
)

// untranslated is the fit of an offset that has no place in the copy yet.
const untranslated kafka.Fit = "none"

func collectGroups(gauge func(*prometheus.Desc, float64, ...string), groups []kafka.CarriedGroup) {
	for _, group := range groups {
		gauge(groupFailingSeries, float64(min(len(group.Problem), 1)), group.Name)
		if group.CheckedAt.IsZero() {
			continue
		}
		gauge(groupCheckedSeries, float64(group.CheckedAt.Unix()), group.Name)
		gauge(groupMembersSeries, float64(group.SourceMembers), group.Name, "source")
		gauge(groupMembersSeries, float64(group.DestinationMembers), group.Name, "destination")
		fits := map[kafka.Fit]float64{}
		var lag, uncopied int64
		// In a round that failed in part, a partition that wasn't read must not pass for one with nothing left.
		lagKnown, uncopiedKnown := true, true
		for _, offset := range group.Offsets {
			if offset.Translated == kafka.NoOffset {
				offset.Fit = untranslated
			}
			if group.Problem != "" {
				lagKnown = lagKnown && offset.SourceEnd != kafka.NoOffset
				uncopiedKnown = uncopiedKnown && offset.Fit != untranslated
			}
			fits[offset.Fit]++
			lag, uncopied = lag+max(offset.SourceEnd-offset.Source, 0), uncopied+offset.Uncopied
		}
		for _, fit := range []kafka.Fit{kafka.FitExact, kafka.FitBehind, kafka.FitEarlier, untranslated} {
			gauge(groupFitSeries, fits[fit], group.Name, string(fit))
		}
		if lagKnown {
			gauge(groupLagSeries, float64(lag), group.Name)
		}
		if uncopiedKnown {
			gauge(groupMissingSeries, float64(uncopied), group.Name)
		}
	}
}
