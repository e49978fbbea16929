package front

import (
	"context"
	"io"
	"log"
	"log/slog"
	"strings"

	"kastellan/handlers/service"
	"kastellan/store/config"
)

// NewLog makes the log of a console or a worker.
func NewLog(out io.Writer, settings config.Log) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.Level}
	if settings.JSON {
		return WithRequestIDs(slog.New(slog.NewJSONHandler(out, options)))
	}
	return WithRequestIDs(slog.New(slog.NewTextHandler(out, options)))
}

// WithRequestIDs has each line that is logged with a request's context carry that request's id.
func WithRequestIDs(logger *slog.Logger) *slog.Logger {
	if _, has := logger.Handler().(identifying); has {
		return logger
	}
	return slog.New(identifying{logger.Handler()})
}

type identifying struct{ slog.Handler }

func (h identifying) Handle(ctx context.Context, record slog.Record) error {
	if id := service.RequestID(ctx); id != "" {
		record = record.Clone()
		record.AddAttrs(slog.String("request_id", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h identifying) WithAttrs(attrs []slog.Attr) slog.Handler {
	return identifying{h.Handler.WithAttrs(attrs)}
}

func (h identifying) WithGroup(name string) slog.Handler {
	return identifying{h.Handler.WithGroup(name)}
}

// ServerLog is for an http.Server's own complaints.
func ServerLog(logger *slog.Logger) *log.Logger {
	return log.New(complaints{logger}, "", 0)
}

type complaints struct{ log *slog.Logger }

func (c complaints) Write(line []byte) (int, error) {
	text := strings.TrimSuffix(string(line), "\n")
	// A balancer's check of the port connects and hangs up, every few seconds.
	if strings.Contains(text, "TLS handshake error") && (strings.HasSuffix(text, "EOF") || strings.HasSuffix(text, "connection reset by peer")) {
		c.log.Debug(text)
	} else {
		c.log.Warn(text)
	}
	return len(line), nil
}
