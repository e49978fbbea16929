package service

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka/usertext"
)

// MostPartitions bounds what a list of ranges may expand to.
const MostPartitions = 100_000

// ParsePartitions reads numbers and ranges such as "0-3, 7", and gives them sorted. It gives nil only for a blank text.
func ParsePartitions(text string) ([]int32, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var partitions []int32
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseInt(strings.TrimSpace(from), 10, 32)
		last, lastErr := strconv.ParseInt(strings.TrimSpace(to), 10, 32)
		if cmp.Or(firstErr, lastErr) != nil || last < first {
			return nil, BadField("partitions", "%s is no partition and no range of them; write them like 0-3, 7", usertext.Quote(strings.TrimSpace(part)))
		}
		if int64(len(partitions))+last-first >= MostPartitions {
			return nil, BadField("partitions", "that is more than %s; leave it empty for all", usertext.Count(MostPartitions, "partition"))
		}
		for partition := first; partition <= last; partition++ {
			partitions = append(partitions, int32(partition)) //nolint:gosec // Both ends were parsed as 32 bits.
		}
	}
	slices.Sort(partitions)
	return slices.Compact(partitions), nil
}
