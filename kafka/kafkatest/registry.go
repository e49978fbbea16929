package kafkatest

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"kastellan/kafka/conn"
	"kastellan/kafka/registry"
)

//go:embed registry.pom.xml
var registryPom []byte

// Registry is a real Schema Registry: Apicurio's, through its API that is compatible with Confluent's.
// Its default level is NONE, so a test of verdicts gives its subject a level. Tests keep apart by Prefix,
// and don't write in parallel, which its database in memory can't bear.
type Registry struct {
	// URL is the address of that API.
	URL string

	process *Process
	dir     string
}

var sharedRegistry struct {
	sync.Mutex
	*Registry
}

// SharedRegistry is the package's registry, started at its first use.
func SharedRegistry(tb testing.TB) *Registry {
	tb.Helper()
	needBrokers(tb)
	sharedRegistry.Lock()
	defer sharedRegistry.Unlock()
	if sharedRegistry.Registry == nil {
		jar, err := unpackRegistry(tb.Context(), Need(tb, "tar"), jarsOf(tb, registryPom))
		if err == nil {
			sharedRegistry.Registry, err = startRegistry(jar)
		}
		if err != nil {
			tb.Fatalf("starting Apicurio Registry: %v", err)
		}
	}
	return sharedRegistry.Registry
}

// unpackRegistry gives the server's jar. The archive is unpacked once, beside the folder that Maven put it in.
func unpackRegistry(ctx context.Context, tar, fetched string) (string, error) {
	dir := filepath.Join(filepath.Dir(filepath.Dir(fetched)), "server")
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err != nil {
		partial := dir + ".partial"
		if err := os.MkdirAll(partial, 0o750); err != nil {
			return "", err
		}
		if output, err := exec.CommandContext(ctx, tar, "-xzf", expand(fetched+".tar.gz"), "-C", partial).CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, output)
		}
		if err := os.Rename(partial, dir); err != nil {
			return "", err
		}
	}
	return expand(filepath.Join(dir, "*-runner.jar")), nil
}

var listeningOn = regexp.MustCompile(`Listening on: (http://127\.0\.0\.1:\d+)\s`)

func startRegistry(jar string) (r *Registry, err error) {
	r = &Registry{}
	if r.dir, err = os.MkdirTemp("", "kastellan-registry-"); err != nil {
		return nil, err
	}
	command := exec.CommandContext(context.Background(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx384m", "-Djava.io.tmpdir="+r.dir,
		"-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port=0", "-Dquarkus.oidc.tenant-enabled=false",
		"-Dquarkus.datasource.jdbc.url=jdbc:h2:mem:registry;LOCK_TIMEOUT=60000", "-Dquarkus.datasource.jdbc.initial-size=2", "-Dquarkus.datasource.jdbc.min-size=2",
		"-jar", jar)
	command.Dir = r.dir
	log := filepath.Join(r.dir, "output")
	if r.process, err = spawn(command, log); err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.dir))
	}
	defer func(started *Registry) {
		if err != nil {
			started.stop()
		}
	}(r)
	for deadline := time.After(patience); ; {
		output, _ := os.ReadFile(log)
		if found := listeningOn.FindSubmatch(output); found != nil {
			r.URL = string(found[1]) + "/apis/ccompat/v6"
			if r.ready() {
				return r, nil
			}
		}
		select {
		case <-r.process.Exited:
			return nil, fmt.Errorf("it ended: %s", r.process.Output())
		case <-deadline:
			return nil, fmt.Errorf("it doesn't listen: %s", r.process.Output())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// ready reports whether it has made its tables, which it does after it listens.
func (r *Registry) ready() bool {
	client, err := registry.Open(*r.Settings())
	if err != nil {
		return false
	}
	defer client.Close()
	return client.Probe(context.Background()) == nil
}

func (r *Registry) stop() {
	if r != nil {
		r.process.Kill()
		_ = os.RemoveAll(r.dir)
	}
}

// Settings are as a cluster's configuration takes them. They are patient, since a new JVM's first answers are slow.
func (r *Registry) Settings() *conn.Registry {
	return &conn.Registry{URLs: []string{r.URL}, Timeout: time.Minute}
}

// Open makes a client that lasts as long as the test.
func (r *Registry) Open(tb testing.TB) *registry.Client {
	tb.Helper()
	client, err := registry.Open(*r.Settings())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(client.Close)
	return client
}

// Ask makes a call without the console's client, to check on that. It gives the status and the body.
func (r *Registry) Ask(tb testing.TB, method, path, body string) (int, string) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, r.URL+path, strings.NewReader(body))
	if err != nil {
		tb.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	response, err := new(http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		tb.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		tb.Fatal(err)
	}
	return response.StatusCode, string(answer)
}
