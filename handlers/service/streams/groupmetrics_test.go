package streams

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"kastellan/kafka"
)

func seriesOf(groups []kafka.CarriedGroup) map[string]float64 {
	names := map[*prometheus.Desc]string{
		groupFailingSeries: "failing", groupCheckedSeries: "checked", groupMembersSeries: "members",
		groupFitSeries: "partitions", groupLagSeries: "lag", groupMissingSeries: "uncopied",
	}
	got := map[string]float64{}
	collectGroups(func(series *prometheus.Desc, value float64, labels ...string) {
		got[names[series]+" "+strings.Join(labels, " ")] = value
	}, groups)
	return got
}

func TestTheSeriesOfCarriedGroups(t *testing.T) {
	t.Parallel()
	got := seriesOf([]kafka.CarriedGroup{
		{Name: "denied", Problem: "the login may not describe it"},
		{Name: "g", CheckedAt: time.Unix(1700000000, 0), SourceMembers: 3, Offsets: []kafka.CarriedOffset{
			{Source: 5, SourceEnd: 9, Translated: 5, Fit: kafka.FitExact},
			{Source: 2, SourceEnd: 12, Translated: 0, Fit: kafka.FitExact, Uncopied: 6},
			{Source: 7, SourceEnd: kafka.NoOffset, Translated: 3, Fit: kafka.FitBehind},
			{Source: 1, SourceEnd: 1, Translated: kafka.NoOffset, Fit: kafka.FitBehind},
		}},
	})
	want := map[string]float64{
		"failing denied": 1, "failing g": 0, "checked g": 1700000000, "members g source": 3, "members g destination": 0, "lag g": 14, "uncopied g": 6,
		"partitions g exact": 2, "partitions g behind": 1, "partitions g earlier": 0, "partitions g none": 1,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestALagThatWasNotReadIsNoZero(t *testing.T) {
	t.Parallel()
	for unread, offset := range map[string]kafka.CarriedOffset{
		"lag":      {Source: 7, SourceEnd: kafka.NoOffset, Translated: 3},
		"uncopied": {Source: 7, SourceEnd: 9, Translated: kafka.NoOffset},
	} {
		got := seriesOf([]kafka.CarriedGroup{{Name: "g", CheckedAt: time.Now(), Problem: "a partition has no leader", Offsets: []kafka.CarriedOffset{offset}}})
		for _, series := range []string{"lag", "uncopied"} {
			if _, given := got[series+" g"]; given == (series == unread) {
				t.Errorf("with %s unread, the series are %v", unread, got)
			}
		}
	}
}
