package replicas

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"kastellan/kafka/usertext"
)

// A rate is in bytes a second, for each broker and each direction.
const (
	Unthrottled int64 = 0
	DefaultRate int64 = 50_000_000
	leastRate   int64 = 1000
	mostRate    int64 = 1_000_000_000_000
)

// rateText has no comma, which may be a decimal one, and no "Mb", which may be bits.
var rateText = regexp.MustCompile(`^(\d+(?:\.\d+)? ?(?:[kKMG]i?B|B)?)(?:/s)?$`)

// ParseRate reads a throttle as people write it.
func ParseRate(text string) (int64, error) {
	if text = strings.TrimSpace(text); strings.EqualFold(text, "none") {
		return Unthrottled, nil
	}
	if match := rateText.FindStringSubmatch(text); match != nil {
		if rate, err := humanize.ParseBytes(match[1]); err == nil && rate >= uint64(leastRate) && rate <= uint64(mostRate) {
			return int64(rate), nil
		}
	}
	return 0, fmt.Errorf("%s is no throttle: write bytes a second from 1 kB to 1000 GB, such as 50 MB or 512 KiB/s, or none", usertext.Quote(text))
}

// CheckRate says why a number is no throttle.
func CheckRate(rate int64) error {
	if rate != Unthrottled && (rate < leastRate || rate > mostRate) {
		return fmt.Errorf("a throttle is from %d to %d bytes a second, or 0 for none, not %d", leastRate, mostRate, rate)
	}
	return nil
}

// RateText is exact: ParseRate reads it back.
func RateText(rate int64) string {
	if rate == Unthrottled {
		return "none"
	}
	for _, unit := range []struct {
		size int64
		name string
	}{{1e9, "GB"}, {1 << 30, "GiB"}, {1e6, "MB"}, {1 << 20, "MiB"}, {1e3, "kB"}, {1 << 10, "KiB"}} {
		if rate%unit.size == 0 {
			return fmt.Sprintf("%d %s/s", rate/unit.size, unit.name)
		}
	}
	return fmt.Sprintf("%d B/s", rate)
}

// Faster reports whether a throttle lets more through than another.
func Faster(rate, than int64) bool {
	return than != Unthrottled && (rate == Unthrottled || rate > than)
}

// Bytes is a size, rounded for reading.
func Bytes(size int64) string {
	return usertext.Bytes(size)
}
