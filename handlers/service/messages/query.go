package messages

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
	"kastellan/kafka/serde"
	"kastellan/kafka/usertext"
)

// Query says which records to read and how, in the words of an address.
type Query struct {
	// From is end, start, offset or time, and At the offset or the time.
	From, At string
	// Before and After are cursors, which stand in for From.
	Before, After string
	// Partitions is a list such as "0,3-5", or empty for all.
	Partitions string
	// Isolation is "committed", which it is if empty, or "uncommitted".
	Isolation              string
	KeyFormat, ValueFormat string
}

// Continued is the query from a cursor on, in its own direction.
func (q Query) Continued(cursor string) Query {
	if wanted, _, _ := q.parse(); cursor != "" && wanted.From.Backward() {
		q.Before, q.After = cursor, ""
	} else if cursor != "" {
		q.Before, q.After = "", cursor
	}
	return q
}

func (q Query) parse() (r records.Range, formats message.Formats, err error) {
	var formatsErr, partitionsErr error
	formats, formatsErr = q.formats()
	r.Partitions, partitionsErr = service.ParsePartitions(q.Partitions)
	if r.Uncommitted = q.Isolation == "uncommitted"; !r.Uncommitted && q.Isolation != "" && q.Isolation != "committed" {
		err = service.BadField("isolation", "isolation is %s, but must be committed or uncommitted", usertext.Quote(q.Isolation))
	}
	startErr := q.parseStart(&r)
	return r, formats, cmp.Or(startErr, partitionsErr, err, formatsErr)
}

func (q Query) formats() (formats message.Formats, err error) {
	if formats.Key, err = serde.ParseFormat(q.KeyFormat); err != nil {
		return formats, service.BadField("key", "%v", err)
	}
	if formats.Value, err = serde.ParseFormat(q.ValueFormat); err != nil {
		return formats, service.BadField("value", "%v", err)
	}
	return formats, nil
}

func (q Query) parseStart(r *records.Range) (err error) {
	at := strings.TrimSpace(q.At)
	offset, offsetErr := strconv.ParseInt(strings.ReplaceAll(at, ",", ""), 10, 64)
	switch r.From = records.From(q.From); {
	case q.Before != "" && q.After != "":
		return service.BadField("cursor", "give before or after, not both")
	case q.Before != "":
		r.From, r.Cursor = records.BeforeCursor, records.Cursor(q.Before)
	case q.After != "":
		r.From, r.Cursor = records.AfterCursor, records.Cursor(q.After)
	case r.From == "" && at != "":
		return service.BadField("from", "at goes with from=offset or from=time")
	case r.From == "":
		r.From = records.FromEnd
	case r.From == records.FromEnd, r.From == records.FromStart:
	case r.From == records.FromOffset && (offsetErr != nil || offset < 0):
		return service.BadField("at", "the offset is %s, but must be a whole number, 0 or more", usertext.Quote(at))
	case r.From == records.FromOffset:
		r.Offset = offset
	case r.From == records.FromTime:
		r.Time, err = parseTime(at, time.Now())
	default:
		return service.BadField("from", "from is %s, but must be end, start, offset or time", usertext.Quote(q.From))
	}
	return err
}

// parseTime takes UTC unless the text has a zone.
func parseTime(text string, now time.Time) (time.Time, error) {
	const millisecondDigits = 12
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) >= millisecondDigits && millis > 0 {
		return time.UnixMilli(millis), nil
	}
	if ago, err := time.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil && ago != 0 {
		return now.Add(-ago.Abs()), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(strings.TrimSuffix(text, " UTC"), " ", "T", 1)); err == nil {
			return at, nil
		}
	}
	return time.Time{}, service.BadField("at", "the time is %s; write it as 2026-03-01 14:30:00, which is UTC, as milliseconds since 1970, or as 15m ago", usertext.Quote(text))
}

// inWords is a range as the audit log has it.
func inWords(r records.Range) string {
	words := map[records.From]string{
		records.FromEnd: "from the end", records.FromStart: "from the start", records.BeforeCursor: "on to older records", records.AfterCursor: "on to newer records",
		records.FromOffset: fmt.Sprintf("from offset %d", r.Offset), records.FromTime: "from " + r.Time.UTC().Format(time.RFC3339),
	}[r.From]
	if len(r.Partitions) > 0 {
		names := make([]string, len(r.Partitions))
		for i, partition := range r.Partitions {
			names[i] = strconv.Itoa(int(partition))
		}
		words += ", in partitions " + usertext.JoinSome(names, 20)
	}
	if r.Uncommitted {
		words += ", uncommitted too"
	}
	return words
}
