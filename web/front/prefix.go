package front

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"kastellan/handlers"
)

// underPrefix serves routes that know of no prefix. It takes requests with the prefix or without, since a proxy may strip it.
func underPrefix(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		visit := handlers.VisitOf(r.Context())
		inside, address := *r, *r.URL
		inside.URL, address.Path, address.RawPath = &address, visit.Inside(address.Path), visit.Inside(address.RawPath)
		answer := &prefixer{ResponseWriter: w, prefix: visit.Prefix}
		routes.ServeHTTP(answer, &inside)
		answer.finish()
	})
}

// CheckPrefix refuses a prefix that a route's own paths can start with, since it couldn't be told whether a proxy has stripped it.
// Routes are written as Echo has them.
func CheckPrefix(prefix string, routes []string) error {
	for _, route := range routes {
		if prefix != "" && canStartWith(strings.Split(route, "/"), strings.Split(prefix, "/")) {
			return fmt.Errorf("path_prefix can't be %s, since the console's own route %s starts that way; choose another, such as /kastellan", prefix, route)
		}
	}
	return nil
}

func canStartWith(route, prefix []string) bool {
	for i, segment := range prefix {
		switch {
		case i == len(route):
			return false
		case route[i] == "*":
			return true
		case route[i] != segment && !strings.HasPrefix(route[i], ":"):
			return false
		}
	}
	return true
}

// prefixed leaves alone what is relative, or names a host.
func prefixed(prefix, address string) string {
	if !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") {
		return address
	}
	return prefix + address
}

// prefixer puts the prefix on an answer's redirect, cookies and HTML. Every other body passes through untouched.
type prefixer struct {
	http.ResponseWriter
	prefix  string
	started bool
	// page holds HTML that is yet to be sent. It is nil for other bodies.
	page *bytes.Buffer
}

func (p *prefixer) WriteHeader(status int) {
	if !p.started {
		p.start()
	}
	p.ResponseWriter.WriteHeader(status)
}

func (p *prefixer) start() {
	p.started = true
	header := p.Header()
	if location := header.Get("Location"); location != "" {
		header.Set("Location", prefixed(p.prefix, location))
	}
	for i, line := range header["Set-Cookie"] {
		// Browsers take a __Host- cookie only for the whole host.
		if cookie, err := http.ParseSetCookie(line); err == nil && cookie.Path != "" && !strings.HasPrefix(cookie.Name, "__Host-") {
			cookie.Path = p.prefix + strings.TrimSuffix(cookie.Path, "/")
			header["Set-Cookie"][i] = cookie.String()
		}
	}
	if strings.HasPrefix(header.Get("Content-Type"), "text/html") && header.Get("Content-Encoding") == "" && header.Get("Content-Disposition") == "" {
		p.page = new(bytes.Buffer)
		header.Del("Content-Length")
	}
}

func (p *prefixer) Write(body []byte) (int, error) {
	if !p.started {
		p.WriteHeader(http.StatusOK)
	}
	if p.page != nil {
		return p.page.Write(body)
	}
	return p.ResponseWriter.Write(body)
}

// FlushError holds a page back until it is whole, since a tag may be cut in two.
func (p *prefixer) FlushError() error {
	if !p.started {
		p.WriteHeader(http.StatusOK)
	}
	return http.NewResponseController(p.ResponseWriter).Flush()
}

// Unwrap is for http.ResponseController.
func (p *prefixer) Unwrap() http.ResponseWriter { return p.ResponseWriter }

func (p *prefixer) finish() {
	if !p.started {
		p.start()
	}
	if p.page != nil {
		_, _ = p.ResponseWriter.Write(prefixLinks(p.prefix, p.page.Bytes())) // The client has gone.
	}
}
