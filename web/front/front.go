// Package front is what lies between the network and the routes: HTTPS, proxies, the path prefix and the log of requests.
package front

import (
	"net/http"

	"kastellan/handlers"
)

// Door is how requests reach one listener's routes.
type Door struct {
	// Prefix is the path that the routes are under, or empty.
	Prefix string
}

// Before puts the door before the routes.
func (d Door) Before(routes http.Handler) http.Handler {
	if d.Prefix != "" {
		routes = underPrefix(routes)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		visit := &handlers.Visit{Prefix: d.Prefix}
		routes.ServeHTTP(w, r.WithContext(handlers.WithVisit(r.Context(), visit)))
	})
}
