package embedded

import (
	"crypto/rand"
	"encoding/base64"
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
	r.Registry = srfake.New(srfake.WithAuth("Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+r.password))))
	r.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		if !r.hangs.Load() {
			return false
		}
		select {
		case <-request.Context().Done():
		case <-r.closed:
		}
		panic(http.ErrAbortHandler)
	})
	return r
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
