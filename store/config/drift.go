package config

import (
	"time"

	"kastellan/kafka/usertext"
)

// DefaultDriftEvery is the time between a cluster's checks for drift.
const DefaultDriftEvery = 5 * time.Minute

// driftEvery gives 0 for off.
func (r *reader) driftEvery(p pair) time.Duration {
	every := DefaultDriftEvery
	for _, field := range r.mapping(p.value, "drift", "every") {
		text := r.text(field)
		if text == "off" || text == "0" {
			return 0
		}
		var err error
		if every, err = time.ParseDuration(text); text != "" && (err != nil || every < time.Second) {
			r.fail(field.value, "every is %s, but must be off, or a second or more, such as 30s or 5m", usertext.Quote(text))
		}
	}
	return every
}
