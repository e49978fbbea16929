package clusters

import (
	"context"
	"errors"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/plan"
	"kastellan/kafka/registry"
	"kastellan/kafka/usertext"
	"kastellan/store/config"
)

// registryMember is a cluster's Schema Registry with one set of settings. It never changes: an edit makes a new one.
type registryMember struct {
	settings conn.Registry
	// client is nil if the settings can't be used. Then problem says why.
	client  *registry.Client
	problem string
	// sealed is what the database has of one that was set in the browser.
	sealed []byte
}

func newRegistryMember(settings conn.Registry) *registryMember {
	client, err := registry.Open(settings)
	if err != nil {
		return &registryMember{settings: settings, problem: err.Error()}
	}
	return &registryMember{settings: settings, client: client}
}

func registriesOf(clusters []config.Cluster) map[string]*registryMember {
	registries := map[string]*registryMember{}
	for _, c := range clusters {
		if c.Registry != nil {
			registries[c.Name] = newRegistryMember(*c.Registry)
		} else if c.RegistryProblem != "" {
			registries[c.Name] = &registryMember{problem: c.RegistryProblem}
		}
	}
	return registries
}

func (r *registryMember) close() {
	if r != nil && r.client != nil {
		r.client.Close()
	}
}

func (s *Service) closeRegistries() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.registries {
		r.close()
	}
}

func (r *registryMember) describe() *kafka.Registry {
	switch {
	case r == nil:
		return nil
	case r.client == nil:
		return &kafka.Registry{URLs: r.settings.URLs, Status: kafka.NoLogin, Problem: r.problem}
	}
	return new(r.client.Describe())
}

// registryOf gives nil for a cluster that has none.
func (s *Service) registryOf(name string) *registryMember {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.registries[name]
}

// HasRegistry reports whether a Schema Registry is set for a cluster, whether or not it answers.
func (s *Service) HasRegistry(name string) bool {
	return s.registryOf(name) != nil
}

// Registry describes a cluster's registry as it was last seen, or gives nil. The caller has authorized it.
func (s *Service) Registry(name string) *kafka.Registry {
	return s.registryOf(name).describe()
}

// ShareRegistry reports whether two clusters have registries at one address.
func (s *Service) ShareRegistry(name, other string) bool {
	a, b := s.registryOf(name), s.registryOf(other)
	return a != nil && b != nil && a.settings.SharesAddress(b.settings)
}

// RegistrySharers are the other clusters whose registry is that of a name, and that ask at least as many approvals
// of a change with these losses. Each comes once, under the first of its names that has the registry.
func (s *Service) RegistrySharers(name, clusterID string, losses []plan.RecordLoss) (sharers []plan.Reach) {
	own, seen := s.Rules(name, clusterID).Approvals, map[string]bool{}
	for _, other := range s.Names() {
		s.mu.Lock()
		m, id := s.find(other), s.ids[other]
		apart := m != nil && other != name && !s.isCluster(m, clusterID)
		s.mu.Unlock()
		if apart && !seen[id] && s.ShareRegistry(name, other) && s.RulesWith(other, id, losses).Approvals >= own {
			sharers, seen[id] = append(sharers, plan.Reach{Cluster: other, ClusterID: id}), id != ""
		}
	}
	return sharers
}

// UseRegistry lends the client of a cluster's registry. The caller has authorized it. A cluster that has none gives
// NotFound. A registry's error that work returns becomes a service.Error too: NotFound, Conflict or Unavailable.
func (s *Service) UseRegistry(name string, work func(*registry.Client) error) error {
	return s.useRegistry(name, s.registryOf(name), work)
}

func (s *Service) useRegistry(name string, r *registryMember, work func(*registry.Client) error) error {
	switch {
	case r == nil && !slices.Contains(s.Names(), name):
		return service.Errorf(service.NotFound, noSuchCluster, usertext.Quote(name))
	case r == nil:
		return service.Errorf(service.NotFound, noRegistry, name)
	case r.client == nil:
		return service.Errorf(service.Unavailable, registryDown, name, r.problem)
	}
	err := work(r.client)
	if _, failed := errors.AsType[*registry.Error](err); !failed || !service.Is(err, service.Internal) {
		return err
	}
	switch {
	case errors.Is(err, registry.ErrNotFound):
		return registryFailure{service.Errorf(service.NotFound, "%v", err), err}
	case errors.Is(err, registry.ErrRejected):
		return registryFailure{service.Errorf(service.Conflict, "%v", err), err}
	}
	return registryFailure{service.Errorf(service.Unavailable, registryDown, name, err), err}
}

const (
	noRegistry   = "cluster %s has no Schema Registry"
	registryDown = "the Schema Registry of %s can't be used: %v"
)

// registryFailure is both an error for a person, and the registry's that caused it.
type registryFailure struct{ told, cause error }

func (f registryFailure) Error() string   { return f.told.Error() }
func (f registryFailure) Unwrap() []error { return []error{f.told, f.cause} }

func (s *Service) probeRegistry(ctx context.Context, name string) {
	if r := s.registryOf(name); r != nil && r.client != nil {
		_ = r.client.Probe(ctx) // Its status now says it.
	}
}

// NewRegistrySnapshots is NewSnapshots for what the clusters' registries hold. It never contacts Kafka.
func NewRegistrySnapshots[T any](s *Service, every time.Duration, read func(context.Context, *registry.Client) (*T, error)) *Snapshots[T] {
	return &Snapshots[T]{service: s, every: every, slots: map[string]*slot[T]{}, sight: s.registrySighting, read: func(of sighting) (value *T, _ string, err error) {
		ctx, done := s.beginBackground()
		if ctx == nil {
			return nil, "", service.Errorf(service.Unavailable, "the console is shutting down")
		}
		defer done()
		err = s.useRegistry(of.member.Name, of.registry, func(client *registry.Client) (err error) {
			value, err = read(ctx, client)
			return err
		})
		return value, "", err
	}}
}

func (s *Service) registrySighting(name string) (sighting, error) {
	of, err := s.sighting(name)
	r := s.registryOf(name)
	if err == nil && r == nil {
		err = service.Errorf(service.NotFound, noRegistry, name)
	}
	return sighting{member: of.member, written: of.written, registry: r}, err
}
