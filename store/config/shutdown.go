package config

import (
	"time"

	"kastellan/kafka/usertext"
)

func (r *reader) shutdownGrace(p pair) time.Duration {
	text := r.text(p)
	grace, err := time.ParseDuration(text)
	if text != "" && (err != nil || grace < time.Second || grace > time.Hour) {
		r.fail(p.value, "shutdown_grace is %s, but must be from 1s to 1h, such as 20s", usertext.Quote(text))
	}
	return grace
}
