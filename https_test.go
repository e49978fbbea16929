package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"kastellan/kafka/kafkatest"
)

// secured is a folder with a private CA, and a certificate of it for loopback.
type secured struct {
	t         *testing.T
	dir       string
	authority kafkatest.Identity
	client    *http.Client
}

func newSecured(t *testing.T) *secured {
	s, roots := &secured{t: t, dir: t.TempDir(), authority: kafkatest.NewAuthority("A private CA")}, x509.NewCertPool()
	roots.AddCert(s.authority.Chain[0])
	s.client = &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	s.write("ca.pem", s.authority.ChainPEM())
	s.renew()
	return s
}

func (s *secured) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *secured) renew() *x509.Certificate {
	own := s.authority.Issue(x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	s.write("cert.pem", own.ChainPEM())
	s.write("key.pem", own.KeyPEM())
	return own.Chain[0]
}

type exchange struct {
	*http.Response
	body string
}

func (s *secured) send(method, address string, form url.Values) exchange {
	request := must(http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response := must(s.client.Do(request)) //nolint:bodyclose // It is closed on the next line.
	defer response.Body.Close()
	return exchange{response, string(must(io.ReadAll(response.Body)))}
}

func (s *secured) run(args ...string) (string, error) {
	output, err := exec.CommandContext(s.t.Context(), "kastellan", args...).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// workerSays starts a worker, and waits for a text in its first line of log.
func (s *secured) workerSays(token, want string, args ...string) {
	s.t.Helper()
	file := s.write("worker.yaml", "log: {format: json}\nclusters: [{name: a, properties: {bootstrap.servers: '127.0.0.1:1'}}]")
	worker := exec.CommandContext(s.t.Context(), "kastellan", append([]string{"worker", "--name", "w", "--config", file}, args...)...)
	worker.Env = append(os.Environ(), "KASTELLAN_TOKEN="+token)
	log := bufio.NewReader(must(worker.StderrPipe()))
	if err := worker.Start(); err != nil {
		s.t.Fatal(err)
	}
	if line, _ := log.ReadBytes('\n'); !json.Valid(line) || !strings.Contains(string(line), want) {
		s.t.Errorf("with %v, the worker says %s", args, line)
	}
	_ = worker.Process.Kill()
	_ = worker.Wait()
}

func TestHTTPSUnderAPrefix(t *testing.T) {
	t.Parallel()
	s := newSecured(t)
	const rest = "\npath_prefix: /k\ntls: {cert_file: cert.pem, key_file: key.pem}\nlog: {format: json}\nmetrics: {listen: '127.0.0.1:0'}\nbrooklin: {listen: '127.0.0.1:0', tls: true}"
	console := start(t, "serve", "--config", s.write("k.yaml", "listen: 127.0.0.1:0"+rest))
	renewed := s.renew()
	var printed []string
	for len(printed) < 3 {
		printed = append(printed, regexp.MustCompile(`https?://\S+`).FindAllString(must(console.output.ReadString('\n')), 1)...)
	}
	metrics, brooklin, link := printed[0], printed[1], printed[2]
	base, secret, _ := strings.Cut(link, "/welcome?")

	welcomed := s.send(http.MethodPost, link, url.Values{"name": {"root"}, "password": {"correct horse"}, "again": {"correct horse"}})
	if cookies := welcomed.Cookies(); len(cookies) != 1 || !cookies[0].Secure || cookies[0].Path != "/k" || welcomed.ProtoMajor != 2 {
		t.Errorf("%s answers %+v", link, welcomed.Response)
	}
	plain := strings.Replace(base, "https", "http", 1)
	if got := s.send(http.MethodGet, plain, nil); got.StatusCode != http.StatusBadRequest || !strings.Contains(got.body, "HTTP request to an HTTPS server") {
		t.Errorf("plain HTTP gets %s", got.body)
	}
	if got := s.send(http.MethodGet, metrics, nil); got.TLS != nil || got.StatusCode != http.StatusOK {
		t.Errorf("%s answers %s", metrics, got.Status)
	}
	if got := s.send(http.MethodGet, brooklin, nil); got.TLS == nil || got.StatusCode != http.StatusUnauthorized {
		t.Errorf("%s answers %s", brooklin, got.Status)
	}

	file := s.write("k.yaml", fmt.Sprintf("listen: '%s'%s", must(url.Parse(base)).Host, rest))
	if output, err := s.run("health", "--config", file); err != nil || output != "ready" {
		t.Errorf("health says %s, %v", output, err)
	}
	token := must(s.run("token", "create", "east", "--worker", "--config", file))
	s.workerSays(token, "the console answers", "--console", base, "--ca-file", filepath.Join(s.dir, "ca.pem"))
	s.workerSays(token, "as --ca-file", "--console", base)
	s.workerSays(token, "must start with https://", "--console", plain)

	for deadline := time.Now().Add(time.Minute); !s.send(http.MethodGet, base+"/healthz", nil).TLS.PeerCertificates[0].Equal(renewed); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the renewal isn't taken up")
		}
	}
	console.stop(t)
	if output, err := s.run("health", "--config", file); err == nil || !strings.Contains(output, "not ready: no console answers at "+base) {
		t.Errorf("after the stop, health says %s, %v", output, err)
	}
	for line := range strings.Lines(console.log.String()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, secret[len(secret)-20:]) || strings.Contains(line, token) {
			t.Errorf("the log has %s", line)
		}
	}
	for _, route := range []string{"/welcome", "/datastream"} {
		if !strings.Contains(console.log.String(), `"route":"`+route+`"`) {
			t.Errorf("no %s in %s", route, &console.log)
		}
	}
}
