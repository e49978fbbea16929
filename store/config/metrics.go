package config

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"kastellan/kafka/usertext"
)

// CSVReporter appends the values of the brooklin_* series to files. It is off without Dir.
type CSVReporter struct {
	Dir   string
	Every time.Duration
	// MaxFileSize is the bytes at which a file is set aside for a new one.
	MaxFileSize int64
}

var bearerToken = regexp.MustCompile(`^[!-~]+$`)

func (r *reader) metrics(p pair) (metrics Metrics) {
	for _, field := range r.mapping(p.value, "metrics", "listen", "tls", "token", "per_topic", "csv") {
		switch field.name {
		case "listen":
			metrics.Listen = r.address(field)
		case "tls":
			metrics.TLS = r.flag(field)
		case "per_topic":
			metrics.NoTopics = !r.flag(field)
		case "csv":
			metrics.CSV = r.csvReporter(field)
		case "token":
			// A secret from a file often ends in a line break.
			text := r.text(field)
			if metrics.Token = strings.TrimSpace(text); text != "" && !bearerToken.MatchString(metrics.Token) {
				r.fail(field.value, "token goes into an HTTP header, so it must be one word of ASCII letters, digits and punctuation")
			}
		}
	}
	return metrics
}

func (r *reader) csvReporter(p pair) CSVReporter {
	reporter := CSVReporter{Every: time.Minute, MaxFileSize: 1 << 20}
	before := len(r.mistakes)
	for _, field := range r.mapping(p.value, "csv", "dir", "every", "max_file_size") {
		switch text := r.text(field); {
		case text == "":
		case field.name == "dir":
			reporter.Dir = r.resolve(text)
		case field.name == "every":
			// A row's time is in whole seconds.
			every, err := time.ParseDuration(text)
			if reporter.Every = every; err != nil || every < time.Second {
				r.fail(field.value, "every is %s, but must be a second or more, such as 30s or 5m", usertext.Quote(text))
			}
		default:
			size, err := humanize.ParseBytes(text)
			if reporter.MaxFileSize = int64(min(size, math.MaxInt64)); err != nil || size < 1000 { //nolint:gosec // min bounds it.
				r.fail(field.value, "max_file_size is %s, but must be 1kB or more, such as 10MiB", usertext.Quote(text))
			}
		}
	}
	if reporter.Dir == "" && len(r.mistakes) == before {
		r.fail(p.key, "csv needs dir, the folder for its files")
	}
	return reporter
}
