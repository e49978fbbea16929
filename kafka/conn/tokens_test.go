package conn

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func tokensAt(endpoint string) *Tokens {
	return Settings{Username: "a", Password: "hunter2", Timeout: time.Minute, OAuth: &OAuth{Endpoint: endpoint}}.Tokens()
}

func TestATokenIsKeptUntilItIsDue(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := calls.Add(1); n <= 2 {
			fmt.Fprintf(w, `{"access_token":"t%d","expires_in":"3600"}`, n)
		} else {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	}))
	defer server.Close()
	tokens := tokensAt(server.URL)
	for i, want := range []Secret{"t1", "t1", "t2", "t2"} {
		if i >= 2 {
			tokens.current.Load().renew = time.Time{}
		}
		if got, err := tokens.get(t.Context()); err != nil || got.value != want {
			t.Fatalf("call %d gave %s, %v", i, string(got.value), err)
		}
	}
	tokens.current.Load().expires = time.Time{}
	if _, err := tokens.get(t.Context()); err == nil || !strings.Contains(err.Error(), "HTTP 307") || calls.Load() != 4 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}

func TestACommonNameStandsInForMissingHostNames(t *testing.T) {
	file, err := os.ReadFile("testdata/certificate.pem")
	if err != nil {
		t.Fatal(err)
	}
	d := dialer{tls: &TLS{}, roots: authorities(string(file))}
	chain := []*x509.Certificate{decodeCertificates(string(file))[0]}
	if right, wrong := d.verify("test-only", chain), d.verify("other", chain); right != nil || wrong == nil {
		t.Errorf("got %v and %v", right, wrong)
	}
}

func FuzzTokenAnswer(f *testing.F) {
	f.Add(200, `{"access_token":"e30.eyJzdWIiOiJhIiwiZXhwIjoxZTk5fQ.","expires_in":-1}`)
	f.Add(401, `{"error":"hunter2"}`)
	f.Fuzz(func(t *testing.T, status int, body string) {
		now := time.Now()
		got, err := tokensAt("http://localhost:1").read(status, []byte(body), now)
		if err == nil && (got.value == "" || got.expires.Before(now)) || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}
