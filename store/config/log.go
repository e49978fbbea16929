package config

import (
	"log/slog"
	"strings"

	"kastellan/kafka/usertext"
)

// Log says how a console or a worker logs. The zero value is text, from info up.
type Log struct {
	JSON  bool
	Level slog.Level
}

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError}

func (r *reader) log(p pair) (log Log) {
	for _, field := range r.mapping(p.value, "log", "format", "level") {
		text := r.text(field)
		word := strings.ToLower(strings.TrimSpace(text))
		level, isLevel := logLevels[word]
		switch {
		case text == "":
		case field.name == "level" && isLevel:
			log.Level = level
		case field.name == "level":
			r.fail(field.value, "level is %s, but must be debug, info, warn or error", usertext.Quote(text))
		case word == "text" || word == "json":
			log.JSON = word == "json"
		default:
			r.fail(field.value, "format is %s, but must be text or json", usertext.Quote(text))
		}
	}
	return log
}
