package embedded

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// Registry imitates a Schema Registry on loopback. It calls every schema compatible. Tests inject faults with Intercept.
type Registry struct {
	*srfake.Registry
	password string
	hangs    atomic.Bool
	closed   chan struct{}
	closing  atomic.Bool
}

// StartRegistry runs an empty registry, with one user whose password is random.
func StartRegistry() *Registry {
	r := &Registry{password: rand.Text(), closed: make(chan struct{})}
	r.Registry = srfake.New()
	r.Intercept(r.guard)
	return r
}

// guard checks the login itself, since srfake calls a wrong password forbidden.
func (r *Registry) guard(w http.ResponseWriter, request *http.Request) (handled bool) {
	if r.hangs.Load() {
		select {
		case <-request.Context().Done():
		case <-r.closed:
		}
		panic(http.ErrAbortHandler)
	}
	if name, password, _ := request.BasicAuth(); name != user || password != r.password {
		http.Error(w, `{"error_code":401,"message":"Unauthorized"}`, http.StatusUnauthorized)
		return true
	}
	return false
}

// Settings are those of its user, as a cluster's configuration takes them.
func (r *Registry) Settings() *conn.Registry {
	return &conn.Registry{URLs: []string{r.URL()}, Username: user, Password: conn.Secret(r.password)}
}

// Hang has it take requests and never answer them, or answer new ones again.
func (r *Registry) Hang(hangs bool) {
	r.hangs.Store(hangs)
}

// Close stops it, so that it refuses connections. It can be called twice.
func (r *Registry) Close() {
	if !r.closing.Swap(true) {
		close(r.closed)
		r.Registry.Close()
	}
}

// Add registers a schema as the subject's next version.
func (r *Registry) Add(subject string, schema kafka.Schema) (kafka.RegisteredSchema, error) {
	added := kafka.RegisteredSchema{SubjectVersion: kafka.SubjectVersion{Subject: subject}, Schema: schema}
	wire := sr.Schema{Schema: schema.Text}
	for _, reference := range schema.References {
		wire.References = append(wire.References, sr.SchemaReference(reference))
	}
	err := wire.Type.UnmarshalText([]byte(strings.ToUpper(string(schema.Type))))
	if err == nil {
		added.ID, added.Version, err = r.RegisterSchema(subject, wire)
	}
	if err != nil {
		return added, fmt.Errorf("registering %s: %w", subject, err)
	}
	return added, nil
}

// SetLevel gives a subject a compatibility level of its own.
func (r *Registry) SetLevel(subject string, level kafka.CompatibilityLevel) error {
	var known sr.CompatibilityLevel
	if err := known.UnmarshalText([]byte(level)); err != nil {
		return err
	}
	return r.SetCompat(subject, known)
}
