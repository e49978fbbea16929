// Package front is what lies between the network and the routes: HTTPS, proxies, the path prefix and the log of requests.
package front

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
)

// Door is how requests reach one listener's routes.
type Door struct {
	// Prefix is the path that the routes are under, or empty.
	Prefix  string
	Proxies Proxies
	Log     *slog.Logger
	// IsRoutine tells the answers that come too often to be logged above debug.
	IsRoutine func(route string, status int) bool
}

// Before puts the door before the routes. Each request gets an id, and a line in the log when it has been answered.
func (d Door) Before(routes http.Handler) http.Handler {
	if d.Prefix != "" {
		routes = underPrefix(routes)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, visit := d.Proxies.requestID(r), &handlers.Visit{Prefix: d.Prefix, Address: d.Proxies.client(r)}
		r = r.WithContext(handlers.WithVisit(service.WithRequestID(r.Context(), id), visit))
		w.Header().Set(requestIDHeader, id)
		answer := &answer{ResponseWriter: w, began: time.Now()}
		defer d.record(r, answer)
		routes.ServeHTTP(answer, r)
		answer.whole = true
	})
}

// record logs the route's pattern, and never the path or the query, which can hold a one-time link or a sign-in's code.
func (d Door) record(r *http.Request, answer *answer) {
	visit := handlers.VisitOf(r.Context())
	route, status, level := cmp.Or(visit.Route, patternPath(r.Pattern), "(none)"), cmp.Or(answer.status, http.StatusOK), slog.LevelInfo
	if d.IsRoutine(route, status) {
		level = slog.LevelDebug
	}
	facts := []slog.Attr{
		slog.String("method", usertext.Shorten(r.Method)), slog.String("route", route), slog.Int("status", status),
		slog.Float64("duration_ms", float64(time.Since(answer.began).Microseconds())/1000), slog.String("address", handlers.Address(r)),
	}
	if visit.Person != "" {
		facts = append(facts, slog.String("person", visit.Person))
	}
	if !answer.whole {
		facts = append(facts, slog.Bool("aborted", true))
	}
	d.Log.LogAttrs(r.Context(), level, "request", facts...)
}

// patternPath takes the method off an http.ServeMux's pattern.
func patternPath(pattern string) string {
	return pattern[strings.IndexByte(pattern, ' ')+1:]
}

// answer notes how a request was answered.
type answer struct {
	http.ResponseWriter
	began  time.Time
	status int
	// whole is unset if the handler cut the connection.
	whole bool
}

func (a *answer) WriteHeader(status int) {
	a.status = cmp.Or(a.status, status)
	a.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }
