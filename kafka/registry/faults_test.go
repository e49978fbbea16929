package registry_test

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/registry"
)

const secret = "s3cret-word"

func open(t testing.TB, settings conn.Registry) *registry.Client {
	client := must(registry.Open(settings))
	t.Cleanup(client.Close)
	return client
}

// server gives the address of a handler, and the count of its requests.
func server(t testing.TB, handle http.HandlerFunc) (string, *atomic.Int64) {
	requests := new(atomic.Int64)
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handle(w, r)
	}))
	t.Cleanup(running.Close)
	return running.URL, requests
}

func clientOf(t testing.TB, handle http.HandlerFunc) (*registry.Client, *atomic.Int64) {
	address, requests := server(t, handle)
	return open(t, conn.Registry{URLs: []string{address}, Username: "app", Password: secret, Timeout: time.Minute}), requests
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestFailuresAreToldApart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		handle http.HandlerFunc
		kind   error
		status kafka.Status
		words  string
	}{
		{answer(401, `{"error_code":401,"message":"Unauthorized"}`), registry.ErrLogin, kafka.WrongPassword, "refused the login (user app)"},
		{answer(403, `{"error_code":40301,"message":"denied"}`), registry.ErrForbidden, kafka.NotAuthorized, "doesn't allow this"},
		{answer(404, "<html>private words</html>"), registry.ErrNotARegistry, kafka.WrongProtocol, "404 Not Found, not as a Schema Registry does"},
		{answer(400, `{"message":"private words"}`), registry.ErrNotARegistry, kafka.WrongProtocol, "400 Bad Request"},
		{answer(200, "<html>private words</html>"), registry.ErrNotARegistry, kafka.WrongProtocol, "not as a Schema Registry does"},
		{answer(200, `{"private words":1}`), registry.ErrNotARegistry, kafka.WrongProtocol, "not as a Schema Registry does"},
		{answer(503, "private words"), registry.ErrUnreachable, kafka.Unreachable, "503 Service Unavailable"},
		{answer(429, ""), registry.ErrFailed, kafka.Unreachable, "fewer requests"},
		{answer(500, `{"error_code":50001,"message":"store\nof app:`+secret+`"}`), registry.ErrFailed, kafka.Unreachable, "a fault: store of app:******"},
		{hangUp, registry.ErrUnreachable, kafka.Unreachable, "closed the connection"},
	} {
		client, _ := clientOf(t, c.handle)
		same(t, client.Describe().Status, kafka.NotChecked)
		err := client.Probe(t.Context())
		fails(t, err, c.kind, c.words)
		same(t, client.Describe().Status, c.status)
		if told := fmt.Sprint(err, client.Describe()); strings.Contains(told, secret) || strings.Contains(told, "private") {
			t.Errorf("it tells too much: %s", told)
		}
	}
}

// Were one of these taken for an answer, a plan would create a subject that exists, or a schema would pass unchecked.
func TestAnotherServersAnswerIsNeitherAbsenceNorAVerdict(t *testing.T) {
	t.Parallel()
	for _, handle := range []http.HandlerFunc{answer(404, "Not Found"), answer(404, `{"error_code":404,"message":"HTTP 404 Not Found"}`), answer(200, "{}")} {
		client, _ := clientOf(t, handle)
		ctx, schema := t.Context(), record("A")
		for _, err := range []error{
			errorOf(client.Versions(ctx, "a")), errorOf(client.Version(ctx, "a", 1)), errorOf(client.Lookup(ctx, "a", schema)), errorOf(client.Resolve(ctx, 1)),
			errorOf(client.Check(ctx, "a", schema)), errorOf(client.Register(ctx, "a", schema)), errorOf(client.Compatibility(ctx, "a")),
		} {
			fails(t, err, registry.ErrNotARegistry, "")
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	elsewhere, arrived := server(t, answer(200, "[]"))
	client, _ := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	fails(t, client.Probe(t.Context()), registry.ErrNotARegistry, "redirects")
	same(t, arrived.Load(), 0)
}

func TestAnAnswerThatUnpacksToTooMuchIsCutOff(t *testing.T) {
	t.Parallel()
	client, _ := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := must(gzip.NewWriterLevel(w, gzip.BestSpeed))
		_, _ = io.WriteString(packed, strings.Repeat(" ", 17<<20)+"[]")
		_ = packed.Close()
	})
	fails(t, errorOf(client.Subjects(t.Context())), registry.ErrFailed, "larger than 16 MiB")
}

func TestARegistryThatHangsFailsFastForAWhile(t *testing.T) {
	t.Parallel()
	var hangs atomic.Bool
	hangs.Store(true)
	address, requests := server(t, func(w http.ResponseWriter, r *http.Request) {
		if hangs.Load() {
			<-r.Context().Done()
		}
		answer(200, "[]")(w, r)
	})
	client := open(t, conn.Registry{URLs: []string{address}, Timeout: time.Second})
	impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	fails(t, errorOf(client.Subjects(impatient)), context.DeadlineExceeded, "")
	same(t, client.Describe().Status, kafka.NotChecked)

	fails(t, errorOf(client.Subjects(t.Context())), registry.ErrUnreachable, "didn't answer in time")
	before := requests.Load()
	hangs.Store(false)
	fails(t, errorOf(client.Resolve(t.Context(), 1)), registry.ErrUnreachable, "didn't answer in time")
	same(t, requests.Load(), before)
	client.Skip(11 * time.Second)
	same(t, errorOf(client.Subjects(t.Context())), nil)
	same(t, client.Describe().Status, kafka.Connected)
}

func TestTheAddressThatAnsweredIsAskedFirst(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(nil)
	gone.Close()
	failing, failed := server(t, answer(502, ""))
	working, _ := server(t, func(w http.ResponseWriter, r *http.Request) {
		answer(200, `["`+r.URL.Path+" "+r.Header.Get("Authorization")+`"]`)(w, r)
	})
	client := open(t, conn.Registry{URLs: []string{gone.URL, failing, working + "/apis/v7"}, Token: "abc"})
	for range 3 {
		same(t, must(client.Subjects(t.Context())), []string{"/apis/v7/subjects Bearer abc"})
	}
	same(t, failed.Load(), 1)
	fails(t, open(t, conn.Registry{URLs: []string{gone.URL}}).Probe(t.Context()), registry.ErrUnreachable, "refused the connection")
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	authority, stranger := kafkatest.NewAuthority("ours"), kafkatest.NewAuthority("theirs")
	own := authority.Issue(x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	running := httptest.NewUnstartedServer(answer(200, "[]"))
	running.Config.ErrorLog = log.New(io.Discard, "", 0)
	running.TLS = &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair([]byte(own.ChainPEM()), []byte(own.KeyPEM())))}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	running.TLS.ClientCAs.AddCert(authority.Chain[0])
	running.StartTLS()
	t.Cleanup(running.Close)
	plain, _ := server(t, answer(200, "[]"))
	probe := func(address string, trusted, issuer kafkatest.Identity) error {
		form := conn.RegistryForm{URL: address, CA: trusted.ChainPEM()}
		if issuer.Chain != nil {
			identity := issuer.Issue(x509.Certificate{})
			form.Certificate, form.Key = identity.ChainPEM(), conn.Secret(identity.KeyPEM())
		}
		return open(t, must(form.Registry())).Probe(t.Context())
	}
	same(t, probe(running.URL, authority, authority), nil)
	fails(t, probe(running.URL, stranger, authority), registry.ErrUnreachable, `is not trusted: it was issued by "CN=ours"`)
	fails(t, probe(running.URL, authority, kafkatest.Identity{}), registry.ErrUnreachable, "wants a client certificate")
	fails(t, probe(running.URL, authority, stranger), registry.ErrUnreachable, "refused the client certificate")
	fails(t, probe(strings.Replace(plain, "http:", "https:", 1), authority, authority), registry.ErrNotARegistry, "doesn't speak TLS")
}

// graph serves schemas that refer to the subjects that next gives. Subjects are numbers, and every id is subject 0.
func graph(t *testing.T, text string, next func(int) []int) (*registry.Client, *atomic.Int64) {
	return clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(strings.Split(r.URL.Path, "/")[2])
		var references []kafka.SchemaReference
		for _, other := range next(number) {
			references = append(references, kafka.SchemaReference{Name: fmt.Sprint("n", other), Subject: strconv.Itoa(other), Version: 1})
		}
		fmt.Fprintf(w, `{"schema":%q,"references":%s}`, text, must(json.Marshal(references)))
	})
}

func TestReferencesAreBounded(t *testing.T) {
	t.Parallel()
	wide := make([]int, 600)
	for i := range wide {
		wide[i] = i + 1
	}
	for words, next := range map[string]func(int) []int{
		"in a circle":          func(n int) []int { return []int{n%3 + 1} },
		"more than 32 deep":    func(n int) []int { return []int{n + 1} },
		"more than 500 others": func(n int) []int { return map[int][]int{0: wide}[n] },
	} {
		client, _ := graph(t, "x", next)
		fails(t, errorOf(client.Resolve(t.Context(), 1)), registry.ErrFailed, words)
	}
	// Each refers to all after it, which is a million paths.
	client, requests := graph(t, "x", func(n int) []int { return wide[n:20] })
	imports := must(client.Resolve(t.Context(), 1)).Imports
	same(t, []any{len(imports), imports[0].Name, imports[19].Name, requests.Load()}, []any{20, "n20", "n1", int64(21)})
}

func TestSchemasAreCachedWithinABound(t *testing.T) {
	t.Parallel()
	client, requests := graph(t, strings.Repeat("x", 3<<20), func(int) []int { return nil })
	must(client.Resolve(t.Context(), 1))
	must(client.Resolve(t.Context(), 1))
	same(t, requests.Load(), 1)
	client.Skip(11 * time.Minute)
	for id := 1; id <= 12; id++ {
		must(client.Resolve(t.Context(), id))
	}
	same(t, requests.Load(), 13)
	if held, most := client.CachedBytes(); held > most || held < most-(4<<20) {
		t.Errorf("it holds %d bytes, of %d", held, most)
	}
}

func TestAMissingIDIsRememberedUntilItIsRegistered(t *testing.T) {
	t.Parallel()
	fake := embedded.StartRegistry()
	t.Cleanup(fake.Close)
	client := open(t, *fake.Settings())
	fails(t, errorOf(client.Resolve(t.Context(), 1)), registry.ErrNotFound, "id 1")
	same(t, must(client.Register(t.Context(), "a", record("A"))), 1)
	same(t, must(client.Resolve(t.Context(), 1)).Schema, record("A"))

	same(t, must(client.Compatibility(t.Context(), "a")), kafka.SubjectCompatibility{Level: "BACKWARD"})
	same(t, client.SetCompatibility(t.Context(), "a", "FULL"), nil)
	same(t, must(client.Compatibility(t.Context(), "a")), kafka.SubjectCompatibility{Level: "FULL", Own: true})
	for range 2 {
		same(t, client.ResetCompatibility(t.Context(), "a"), nil)
	}
	same(t, must(client.Compatibility(t.Context(), "a")).Own, false)
}

func TestALongListIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	names := make([]string, 2500)
	for i := range names {
		names[i] = fmt.Sprintf("s%04d", i)
	}
	for _, pages := range []bool{true, false} {
		client, _ := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			page := names
			if offset, _ := strconv.Atoi(r.URL.Query().Get("offset")); pages {
				page = names[offset:min(len(names), offset+1000)]
			}
			_ = json.NewEncoder(w).Encode(page)
		})
		same(t, must(client.Subjects(t.Context())), names)
	}
}

func TestAnOverviewTakesFewCallsAndKeepsTheNamesThatItCannotRead(t *testing.T) {
	t.Parallel()
	fake := embedded.StartRegistry()
	t.Cleanup(fake.Close)
	for i := range 450 {
		must(fake.Add(fmt.Sprintf("s%03d", i), record("A")))
	}
	var requests atomic.Int64
	var refuses atomic.Bool
	fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		requests.Add(1)
		refused := refuses.Load() && (r.URL.Path == "/schemas" || strings.Contains(r.URL.Path, "s007"))
		if refused {
			w.WriteHeader(http.StatusForbidden)
		}
		return refused
	})
	client := open(t, *fake.Settings())
	same(t, must(client.Overview(t.Context()))[449], kafka.ListedSubject{Name: "s449", Version: 1, ID: 1, Type: kafka.Avro})
	same(t, requests.Load(), 4)
	refuses.Store(true)
	same(t, must(client.Overview(t.Context()))[7:9], []kafka.ListedSubject{{Name: "s007"}, {Name: "s008", Version: 1, ID: 1, Type: kafka.Avro}})
	same(t, client.Describe().Status, kafka.Connected)
}
