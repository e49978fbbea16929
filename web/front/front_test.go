package front

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"kastellan/handlers"
	"kastellan/store/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var proxies = Proxies{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("fd00::/8")}

// from takes pairs of header names and values.
func from(t *testing.T, peer, target string, headers ...string) *http.Request {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
	r.RemoteAddr = peer
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return r
}

func through(door Door, r *http.Request, routes http.HandlerFunc) *httptest.ResponseRecorder {
	if door.Log == nil {
		door.Log = slog.New(slog.DiscardHandler)
	}
	door.IsRoutine = func(route string, _ int) bool { return route == "/healthz" }
	answer := httptest.NewRecorder()
	door.Before(routes).ServeHTTP(answer, r)
	return answer
}

func TestOnlyATrustedProxyNamesTheClient(t *testing.T) {
	for _, c := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:1", "198.51.100.1", "192.0.2.1"},
		{"10.0.0.1:1", "", "10.0.0.1"},
		{"10.0.0.1:1", "198.51.100.1", "198.51.100.1"},
		{"10.0.0.1:1", "203.0.113.9, 198.51.100.1", "198.51.100.1"},
		{"10.0.0.1:1", "10.0.0.3, 198.51.100.1 ,10.0.0.2", "198.51.100.1"},
		{"10.0.0.1:1", "203.0.113.9\n198.51.100.1\n10.0.0.2", "198.51.100.1"},
		{"10.0.0.1:1", "10.0.0.3, 10.0.0.2", "10.0.0.3"},
		{"10.0.0.1:1", "198.51.100.1, unknown", "10.0.0.1"},
		{"10.0.0.1:1", "198.51.100.1, <b>, 10.0.0.2", "10.0.0.2"},
		{"10.0.0.1:1", "198.51.100.1:4711", "198.51.100.1"},
		{"[::ffff:10.0.0.1]:1", "::ffff:198.51.100.1", "198.51.100.1"},
		{"[fd00::1%eth0]:1", "[2001:DB8::1]:4711", "2001:db8::1"},
		{"[fd00::1]:1", "[2001:db8::1]", "2001:db8::1"},
		{"10.0.0.1:1", "2001:db8::1%any text", "2001:db8::1"},
	} {
		r := from(t, c.peer, "/")
		r.Header["X-Forwarded-For"] = strings.Split(c.forwarded, "\n")
		var got string
		through(Door{Proxies: proxies}, r, func(_ http.ResponseWriter, r *http.Request) { got = handlers.Address(r) })
		if got != c.want {
			t.Errorf("from %s for %q: got %s, want %s", c.peer, c.forwarded, got, c.want)
		}
	}
}

func FuzzAClientCannotChooseItsAddress(f *testing.F) {
	f.Add("10.0.0.2, [::1]:80,,")
	f.Fuzz(func(t *testing.T, sent string) {
		if got := proxies.client(from(t, "10.0.0.1:1", "/", "X-Forwarded-For", sent+", 198.51.100.1")); got != "198.51.100.1" {
			t.Errorf("got %q", got)
		}
		if got := proxies.client(from(t, "10.0.0.1:1", "/", "X-Forwarded-For", sent)); got != "" && must(netip.ParseAddr(got)).Zone() != "" {
			t.Errorf("got %q", got)
		}
	})
}

func TestOnlyATrustedProxysSaneIDIsKept(t *testing.T) {
	for _, c := range []struct {
		peer, id string
		kept     bool
	}{
		{"10.0.0.1:1", "7f3c9a52-1b0e-4c8e-9d55-0a6d7e1f2b34", true},
		{"10.0.0.1:1", strings.Repeat("a", 128), true},
		{"10.0.0.1:1", strings.Repeat("a", 129), false},
		{"10.0.0.1:1", "a level=ERROR", false},
		{"10.0.0.1:1", "a\n", false},
		{"10.0.0.1:1", "", false},
		{"192.0.2.1:1", "abc", false},
	} {
		got := through(Door{Proxies: proxies}, from(t, c.peer, "/", requestIDHeader, c.id), http.NotFound).Header().Get(requestIDHeader)
		if got == c.id != c.kept || !saneID.MatchString(got) {
			t.Errorf("%q from %s became %q", c.id, c.peer, got)
		}
	}
}

type line struct {
	Level, Msg, Method, Route, Person, Address, Stream string
	Status                                             int
	Aborted                                            bool
	RequestID                                          string `json:"request_id"`
}

func linesOf(t *testing.T, log *bytes.Buffer) (lines []line) {
	for text := range strings.Lines(log.String()) {
		var l line
		if err := json.Unmarshal([]byte(text), &l); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, l)
	}
	log.Reset()
	return lines
}

func TestEachLineOfARequestHasItsID(t *testing.T) {
	var out bytes.Buffer
	door := Door{Log: WithRequestIDs(NewLog(&out, config.Log{JSON: true}))}
	id := through(door, from(t, "192.0.2.1:1", "/links/sesame?code=sesame"), func(w http.ResponseWriter, r *http.Request) {
		visit := handlers.VisitOf(r.Context())
		visit.Route, visit.Person = "/links/:secret", "ada"
		door.Log.With("stream", "s").WarnContext(r.Context(), "on the way")
		w.WriteHeader(http.StatusConflict)
	}).Header().Get(requestIDHeader)
	if text := out.String(); strings.Contains(text, "sesame") || strings.Count(text, id) != 2 || !strings.Contains(text, `"duration_ms":`) {
		t.Errorf("the log is %s", text)
	}
	want := [2]line{
		{Level: "WARN", Msg: "on the way", Stream: "s", RequestID: id},
		{Level: "INFO", Msg: "request", Method: "GET", Route: "/links/:secret", Person: "ada", Address: "192.0.2.1", Status: http.StatusConflict, RequestID: id},
	}
	if got := [2]line(linesOf(t, &out)); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestProbesAreLoggedOnlyAtDebug(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	for level, want := range map[slog.Level]int{slog.LevelInfo: 0, slog.LevelDebug: 2} {
		var out bytes.Buffer
		log := NewLog(&out, config.Log{Level: level})
		through(Door{Log: log}, from(t, "192.0.2.1:1", "/healthz"), routes.ServeHTTP)
		ServerLog(log).Print("http: TLS handshake error from 192.0.2.1:1: EOF")
		ServerLog(log).Print("http: TLS handshake error from 192.0.2.1:1: remote error: tls: bad certificate")
		if text := out.String(); strings.Count(text, "level=DEBUG") != want || strings.Count(text, "\n") != want+1 {
			t.Errorf("at %s, the log is %s", level, text)
		}
	}
}

func TestAnAnswerThatIsCutOffIsLogged(t *testing.T) {
	var out bytes.Buffer
	defer func() {
		if cause, lines := recover(), linesOf(t, &out); cause == nil || len(lines) != 1 || !lines[0].Aborted {
			t.Errorf("after %v, the log is %+v", cause, lines)
		}
	}()
	through(Door{Log: NewLog(&out, config.Log{JSON: true})}, from(t, "192.0.2.1:1", "/"), func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
}
