package kraft

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"kastellan/kafka/usertext"
)

// Until is an offset or a time. What was written there or later is not read. The zero value reads all.
type Until struct {
	// offset is one more than it stands for.
	offset uint64
	time   time.Time
}

// UntilOffset stops before an offset, which isn't negative.
func UntilOffset(offset int64) Until {
	return Until{offset: uint64(offset) + 1} //nolint:gosec // It isn't negative.
}

// ParseUntil reads an offset, or a time with its zone. The empty text reads all.
func ParseUntil(text string) (Until, error) {
	if text = strings.TrimSpace(text); text == "" {
		return Until{}, nil
	}
	if offset, err := strconv.ParseInt(text, 10, 64); err == nil && offset >= 0 {
		return UntilOffset(offset), nil
	}
	joined := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if at, err := time.Parse(layout, joined); err == nil && at.Unix() > 0 {
			return Until{time: at}, nil
		}
	}
	return Until{}, fmt.Errorf("%s is neither an offset, such as 5120, nor a time with its zone, such as 2026-03-01T09:30:00Z or 2026-03-01T10:30:00+01:00", usertext.Quote(text))
}

// TimeLayout is how times are shown. ParseUntil reads it.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

func (u Until) String() string {
	if u.offset > 0 {
		return "offset " + strconv.FormatUint(u.offset-1, 10)
	}
	return u.time.UTC().Format(TimeLayout)
}

// excludes reports whether the record at an offset, written at a time, is not to be read.
func (u Until) excludes(offset int64, at time.Time) bool {
	return u.excludesOffset(offset) || !u.time.IsZero() && !at.Before(u.time)
}

func (u Until) excludesOffset(offset int64) bool {
	return u.offset > 0 && offset >= 0 && uint64(offset) >= u.offset-1
}
